package lacemem_test

import "testing"

func TestNotesAreKeptApartFromTheMemorysOwn(t *testing.T) {
	m := open(t, built(t, fakes(), chatter("t", 2)), fakes())
	for _, value := range []string{"Ilse", "Bram", ""} {
		must(t, m.SetNote(t.Context(), "owner", value))
		got, err := m.Note(t.Context(), "owner")
		must(t, err)
		equal(t, "the note", got, value)
	}
	refused(t, m.SetNote(t.Context(), "lacemem.passages", ""), "reserved")
}
