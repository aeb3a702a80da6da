package questions

import (
	"slices"
	"testing"

	"github.com/evimem-go/evimem/internal/input"
)

func TestWhatIsNestedInAListIsNoItemOfIt(t *testing.T) {
	for text, want := range map[string][]string{
		`[" red ", 7, "", null]`:                 {"red", "7"},
		`["red", {"note": "unsure"}, ["green"]]`: {"red"},
		`{"note": "unsure"}`:                     nil,
		`"red"`:                                  {"red"},
	} {
		if got := items(input.FieldOf([]byte(text))); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
