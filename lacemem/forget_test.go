package lacemem_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A gossip leaks all that it may: each turn's tuple quotes the whole batch and its context.
type gossip struct{}

func (gossip) Name() string { return "gossip" }

func (gossip) Extract(_ context.Context, batch lacemem.Batch) (tuples []lacemem.Tuple, _ error) {
	var heard strings.Builder
	for _, t := range slices.Concat(batch.Context, batch.Turns) {
		heard.WriteString(t.Text)
	}
	for _, t := range batch.Turns {
		tuples = append(tuples, lacemem.Tuple{TurnID: t.ID, Fact: memory.Fact{Subject: t.Speaker, Predicate: "heard", Object: heard.String()}})
	}
	return tuples, nil
}

// onDisk reports whether any byte of the file or those beside it spells the text.
func onDisk(t testing.TB, path, text string) bool {
	files, err := filepath.Glob(path + "*")
	must(t, err)
	return slices.ContainsFunc(files, func(file string) bool { return bytes.Contains(contents(t, file), []byte(text)) })
}

func secret(i int) string { return fmt.Sprintf("hush%dx", i) }

func TestForgottenTextIsInNoByte(t *testing.T) {
	for seed := range uint64(8) {
		random, path := rand.New(rand.NewPCG(seed, 0)), newPath(t)
		m := open(t, path, lacemem.Options{Extractor: gossip{}})
		turns := chatter("t", 60)
		for i := range turns {
			turns[i].Text, turns[i].Metadata = secret(i), secret(i)
		}
		random.Shuffle(len(turns), func(i, j int) { turns[i], turns[j] = turns[j], turns[i] })
		for some := range slices.Chunk(turns, 3+random.IntN(60)) {
			must(t, m.Add(t.Context(), some))
		}
		gone := random.Perm(len(turns))[:4]
		for two := range slices.Chunk(gone, 2) {
			must(t, m.Forget(t.Context(), []string{turns[two[0]].ID, turns[two[1]].ID}))
		}
		for i, turn := range turns {
			equal(t, fmt.Sprint("seed ", seed, ": ", turn.ID, " on disk"), onDisk(t, path, turn.Text), !slices.Contains(gone, i))
		}
	}
}

func TestForgettingReachesTheNextBatch(t *testing.T) {
	turns := chatter("t", 40)
	turns[16].Text = "The shed is ochre." // the furthest back that the second batch looks
	opts := lacemem.Options{Extractor: gossip{}}
	path := built(t, opts, turns)
	equal(t, "tuples that quote it", rows(t, path, `SELECT count(*) FROM memory_index WHERE object LIKE '%ochre%'`), []string{"40"})
	must(t, open(t, path, opts).Forget(t.Context(), []string{"t16"}))
	equal(t, "on disk", onDisk(t, path, "ochre"), false)
}

// The other turns are left as if the forgotten ones had never been said.
func TestForgettingLeavesNoTraceInVectorsOrEdges(t *testing.T) {
	// The texts are compared, as the ids keep the gaps.
	derived := func(path string) []string {
		return slices.Concat(
			rows(t, path, `SELECT dia_id, hex(embedding) FROM raw_memory ORDER BY position`),
			rows(t, path, `SELECT dia_id, fingerprint, hex(embedding) FROM memory_index ORDER BY position`),
			rows(t, path, `SELECT a.dia_id, a.fingerprint, b.dia_id, b.fingerprint, edge_type FROM memory_index_edge e
				JOIN memory_index a ON a.id = src_id JOIN memory_index b ON b.id = dst_id ORDER BY e.id`))
	}
	turns := chatter("t", 70)
	turns[30].Text += " Is the shed ochre?"
	path := built(t, fakes(), turns)
	m, reader := open(t, path, fakes()), open(t, path, fakes())
	equal(t, "found", turnIDs(retrieve(t, reader, "Ilse shed ochre", 1))[0], "t30")

	must(t, m.Forget(t.Context(), []string{"t30", "t69", "t0"}))
	extra := chatter("more", 70)[69:]
	must(t, m.Add(t.Context(), extra))
	want := built(t, fakes(), slices.Concat(turns[1:30], turns[31:69], extra))
	equal(t, "derived", derived(path), derived(want))
	equal(t, "dangling edges", rows(t, path, `PRAGMA foreign_key_check`), nil)
	equal(t, "found by another process", slices.Contains(turnIDs(retrieve(t, reader, "Ilse shed ochre", 200)), "t30"), false)
}

func TestForgettingRelinksOnlyTheWindow(t *testing.T) {
	turns := chatter("t", 160)
	for i := range turns { // 20 tuples a turn, so that the window is about 100 turns
		for n := range 18 {
			turns[i].Text += fmt.Sprintf(" w%d x%d.", n, i)
		}
	}
	opts := fakes()
	opts.Embedder = modeltest.NewEmbedder("narrow", 16)
	path := built(t, opts, turns)
	late := `SELECT * FROM memory_index_edge WHERE dst_id >= 'mi_0000008c' ORDER BY id`
	before := rows(t, path, late)
	execute(t, path, `DELETE FROM memory_index_edge WHERE id = '`+strings.Fields(before[0])[0]+`'`)

	must(t, open(t, path, opts).Forget(t.Context(), []string{"t2"}))
	equal(t, "edges past the window", rows(t, path, late), before[1:])
	_, err := lacemem.Verify(t.Context(), path)
	must(t, err)
}

func TestForgetOvertakesABuild(t *testing.T) {
	path, turns := newPath(t), saying("The shed is ochre. ", "It needs a new roof. ")
	// Having no extractor, it leaves the other turn undone, for the stale tuples to fill.
	other := open(t, path, lacemem.Options{})
	var once sync.Once
	slow := interrupted{gossip{}, func() { once.Do(func() { must(t, other.Forget(t.Context(), []string{"t0"})) }) }}
	must(t, open(t, path, lacemem.Options{Extractor: slow}).Add(t.Context(), turns))
	equal(t, "tuples", rows(t, path, `SELECT object FROM memory_index`), []string{"It needs a new roof."})
	equal(t, "on disk", onDisk(t, path, "ochre"), false)
}

// An interrupted extractor lets something happen while it works.
type interrupted struct {
	lacemem.Extractor
	meanwhile func()
}

func (e interrupted) Extract(ctx context.Context, batch lacemem.Batch) ([]lacemem.Tuple, error) {
	e.meanwhile()
	return e.Extractor.Extract(ctx, batch)
}

func TestForgetNeedsNoWorkingModel(t *testing.T) {
	path := built(t, fakes(), saying("The shed is ochre", "The ferry left"))
	opts := fakes()
	opts.Extractor = &splitter{before: func(lacemem.Batch) error { return model.ErrBadKey }}
	m := open(t, path, opts)

	check := unchanged(t, path)
	err := m.Forget(t.Context(), []string{"t0", "t7"})
	equal(t, "not found", errors.Is(err, lacemem.ErrNotFound), true)
	check()

	_, gone := errors.AsType[*lacemem.RebuildError](m.Forget(t.Context(), []string{"t0"}))
	equal(t, "gone, and on disk", []bool{gone, onDisk(t, path, "ochre")}, []bool{true, false})
	must(t, open(t, path, fakes()).Add(t.Context(), nil))
	equal(t, "tuples", rows(t, path, `SELECT predicate FROM memory_index`), []string{"The ferry left"})
}

func TestKilledForgetIsFinished(t *testing.T) {
	path := built(t, fakes(), saying("The ferry left"))
	execute(t, path, `PRAGMA secure_delete = 0; INSERT INTO lacemem_source VALUES (9, 'ochre, and a few more words');
		DELETE FROM lacemem_source WHERE id = 9; INSERT INTO lacemem_note VALUES ('lacemem.unscrubbed', '1')`)
	equal(t, "on disk before", onDisk(t, path, "ochre"), true)
	must(t, open(t, path, fakes()).Add(t.Context(), nil))
	equal(t, "on disk after", onDisk(t, path, "ochre"), false)
}
