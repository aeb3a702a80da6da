package lacemem_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestABatchIsSplitToFitTheServer(t *testing.T) {
	turns := chatter("a", 25)
	turns[7].Text = strings.Repeat("Long. ", 300) + "Its end."
	within := func(bytes int) lacemem.Options {
		opts := fakes()
		opts.Extractor = &splitter{before: func(b lacemem.Batch) error {
			size := 0
			for _, turn := range slices.Concat(b.Context, b.Turns) {
				size += len(turn.Text)
			}
			if size > bytes {
				return &model.TooLongError{Share: 0.5}
			}
			return nil
		}}
		return opts
	}
	equal(t, "layers", layers(t, built(t, within(500), turns)), layers(t, built(t, fakes(), turns)))
	if err := open(t, newPath(t), within(10)).Add(t.Context(), turns); !errors.As(err, new(*model.TooLongError)) {
		t.Errorf("with no room: got %v", err)
	}
}

func TestABlockedTurnIsIndexedLocallyAndCounted(t *testing.T) {
	turns := chatter("a", 45)
	turns[18].Text = "I bought a forbidden kite."
	turns[30].Speaker, turns[30].Text = "assistant", "Fly the kite, which is illicit."
	embedder := newEmbedder()
	embedder.Fail = func(text string) error {
		if strings.Contains(text, "forbidden") || strings.Contains(text, "illicit") {
			return model.ErrBlocked
		}
		return nil
	}
	path := newPath(t)
	m := open(t, path, lacemem.Options{Embedder: embedder, Extractor: &splitter{before: func(b lacemem.Batch) error {
		if slices.ContainsFunc(slices.Concat(b.Context, b.Turns), func(t memory.Turn) bool { return t.ID == "a18" }) {
			return model.ErrBlocked
		}
		return nil
	}}})
	must(t, m.Add(t.Context(), turns[:40]))
	must(t, m.Add(t.Context(), turns))

	info := inspect(t, path)
	equal(t, "blocked and unfinished", []any{info.BlockedTurns, info.BlockedTexts >= 2, info.Unextracted, info.Unembedded}, []any{1, true, 0, 0})
	equal(t, "tuples of the model", len(rows(t, path, `SELECT id FROM memory_index WHERE predicate LIKE 'mended%'`)), 43)
	equal(t, "tuples of the rules", len(rows(t, path, `SELECT id FROM memory_index WHERE predicate = 'bought'`)), 1)
	for _, query := range []string{"kite", "forbidden kite"} {
		if found := turnIDs(retrieve(t, m, query, 8)); !slices.Contains(found, "a18") || !slices.Contains(found, "a30") {
			t.Errorf("%q finds %q", query, found)
		}
	}
}

func TestAMemoryBuiltWithoutPrefixesKeepsToThat(t *testing.T) {
	opts := fakes()
	path := built(t, opts, chatter("a", 4))
	opts.Embedder = modeltest.NewEmbedder("model-a"+model.Prefixed, 256)
	must(t, open(t, path, opts).Add(t.Context(), chatter("a", 8)))
	precompute(t, path, lacemem.PrecomputeOptions{Embedder: opts.Embedder})
	equal(t, "embedder", inspect(t, path).Embedder, "model-a")

	precompute(t, path, lacemem.PrecomputeOptions{Embedder: opts.Embedder, Force: true})
	_, err := lacemem.Open(t.Context(), path, fakes())
	mismatch(t, err, "embedder", model.Prefixed)
}
