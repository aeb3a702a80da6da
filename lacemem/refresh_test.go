package lacemem_test

import (
	"os"
	"testing"
	"time"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

func TestVectorsOfOtherPassagesAreMadeAgain(t *testing.T) {
	path := built(t, fakes(), chatter("t", 5))
	want := layers(t, path)
	execute(t, path, `UPDATE lacemem_note SET value = 'older' WHERE key = 'lacemem.passages';
		UPDATE raw_memory SET embedding = (SELECT embedding FROM raw_memory WHERE position = 1)`)
	embedder := newEmbedder()
	must(t, open(t, path, lacemem.Options{Extractor: &splitter{}, Embedder: embedder}).Add(t.Context(), nil))
	equal(t, "texts embedded", len(embedder.Texts()), 5)
	equal(t, "layers", layers(t, path), want)
}

func TestLargeMemoryWaitsForAnotherBuild(t *testing.T) {
	opts := lacemem.Options{Extractor: &splitter{}, Search: lacemem.PaperSearch()}
	path := built(t, opts, saying(make([]string, 2000)...))
	reader, late, writer := open(t, path, opts), open(t, path, opts), open(t, path, opts)
	holds := func(m *lacemem.Memory, id string) bool {
		turn := []memory.Turn{{ID: id, Speaker: "Ilse"}}
		lacking, err := m.Unsearchable(t.Context(), turn)
		must(t, err)
		return len(lacking) == 0
	}
	equal(t, "before", []bool{holds(reader, "a"), holds(late, "a")}, []bool{false, false})

	// The first batch of an Add is left undone.
	turns := chatter("late", 40)
	failing := open(t, path, lacemem.Options{Extractor: &splitter{before: func(b lacemem.Batch) error {
		return map[bool]error{true: model.ErrUnreadable}[b.Turns[0].ID == "late0"]
	}}})
	must(t, writer.Add(t.Context(), []memory.Turn{{ID: "a", Speaker: "Ilse", Text: "done."}}))
	refused(t, failing.Add(t.Context(), turns), "extracting failed")
	equal(t, "meanwhile", []bool{holds(reader, "a"), holds(reader, "late30")}, []bool{true, false})

	long := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(path, long, long))
	equal(t, "once nobody is at work", holds(late, "late30"), true)

	must(t, writer.Add(t.Context(), nil))
	equal(t, "afterwards, with edges", retrieve(t, reader, "late30", 5), retrieve(t, open(t, path, opts), "late30", 5))
}
