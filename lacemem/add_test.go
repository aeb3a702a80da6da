package lacemem_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

func TestAddingAgainChangesNothing(t *testing.T) {
	turns := saying("The ferry left", "ok", "It rained", "ok", "We walked", "Home late", "Fed the goat", "Slept")
	extractor, embedder, path := &splitter{}, newEmbedder(), newPath(t)
	m := open(t, path, lacemem.Options{Extractor: extractor, Embedder: embedder})
	must(t, m.Add(t.Context(), turns[:6]))

	check, texts := unchanged(t, path), len(embedder.Texts())
	must(t, m.Add(t.Context(), turns[:6]))
	check()
	equal(t, "model calls", []int{len(extractor.seen()), len(embedder.Texts())}, []int{1, texts})
	equal(t, "turns", inspect(t, path).Turns, 6)

	must(t, m.Add(t.Context(), append(turns, turns[7])))
	stored, err := m.Turns(t.Context())
	must(t, err)
	equal(t, "turns", stored, turns)
	equal(t, "second batch", extractor.seen()[1], lacemem.Batch{Context: turns[2:6], Turns: turns[6:], Speakers: []string{"Ilse"}})
}

func TestRawIsVerbatim(t *testing.T) {
	turns := []memory.Turn{
		{ID: "a'; DROP TABLE raw_memory; --", Speaker: " Zoë ", Text: "\ufeff  two\r\nlines\x00 and \xff bytes 🪁 ", Session: "007"},
		{ID: "old", Text: "1.0", At: time.Date(1890, 1, 1, 0, 0, 0, 0, time.FixedZone("", 1172))},
		{ID: "late", Text: "Look!", Caption: "a red kite on a beach", At: time.Date(2021, 3, 10, 23, 30, 0, 123, time.FixedZone("", -8*3600))},
		{ID: "long", Text: strings.Repeat("é", 70_000)},
		{ID: "blank"},
	}
	m := open(t, built(t, fakes(), turns), lacemem.Options{Search: lacemem.SearchConfig{Method: lacemem.MethodRawBM25}})
	stored, err := m.Turns(t.Context())
	must(t, err)
	equal(t, "turns", stored, turns)
	equal(t, "time", stored[2].At.Format(time.RFC3339), "2021-03-10T23:30:00-08:00")
	equal(t, "found by caption", ids(retrieve(t, m, "What colour are the kites?", 5)), []string{"late"})
}

func TestBadTurnsStoreNothing(t *testing.T) {
	path := built(t, fakes(), saying("The ferry left"))
	defer unchanged(t, path)()
	m := open(t, path, fakes())
	good := memory.Turn{ID: "good", Text: "fine"}
	for words, bad := range map[string]memory.Turn{
		`"t0": the id is taken by a different turn (its text differs)`: {ID: "t0", Speaker: "Ilse", Text: "The ferry sank"},
		"its speaker differs":   {ID: "t0", Speaker: "Bram", Text: "The ferry left"},
		"its time differs":      {ID: "t0", Speaker: "Ilse", Text: "The ferry left", At: time.Unix(0, 0)},
		`"good"`:                {ID: "good", Text: "not the same"},
		"turn 2 of 2 has no id": {Text: "who am I"},
		"the limit is 16 MiB":   {ID: "huge", Text: strings.Repeat("x", memory.MaxTurnBytes)},
		"cannot be stored":      {ID: "far", At: time.Date(53000, 1, 1, 0, 0, 0, 0, time.UTC)},
	} {
		refused(t, m.Add(t.Context(), []memory.Turn{good, bad}), words)
	}
	refused(t, open(t, path, lacemem.Options{}).Add(t.Context(), []memory.Turn{good}), "without an extractor")
}

func TestBatchesCostAtMostOneCallPerTenTurns(t *testing.T) {
	for _, size := range []int{10, 700, 5000} {
		for n := 1; n <= 120; n++ {
			turns := chatter("t", n)
			for i := range turns {
				turns[i].Text = strings.Repeat("x", size)
			}
			batches := lacemem.Batches(turns)
			var covered []string
			for _, batch := range batches {
				if limit := map[int]int{10: 29, 700: 27, 5000: 19}[size]; len(batch.Turns) > limit {
					t.Fatalf("%d turns of %d bytes: a batch of %d", n, size, len(batch.Turns))
				}
				for _, turn := range batch.Turns {
					covered = append(covered, turn.ID)
				}
			}
			same := slices.EqualFunc(covered, turns, func(id string, turn memory.Turn) bool { return id == turn.ID })
			if !same || len(batches) > max(1, n/10) {
				t.Fatalf("%d turns of %d bytes: %d batches that cover %v", n, size, len(batches), covered)
			}
		}
	}
}

func TestMemoryDoesNotDependOnHowItWasBuilt(t *testing.T) {
	turns := chatter("t", 130)
	plain := fakes()
	want := layers(t, built(t, plain, turns))
	equal(t, "batches", plain.Extractor.(*splitter).seen(), lacemem.Batches(turns))

	t.Run("last batch first", func(t *testing.T) {
		opts, last := fakes(), make(chan struct{})
		opts.Concurrency = 16
		opts.Extractor = &splitter{before: func(b lacemem.Batch) error {
			if b.Turns[0].ID == "t0" {
				<-last
			}
			return nil
		}}
		opts.Progress = func(stage lacemem.Stage, done, total int) {
			if stage == lacemem.Extracting && done == total-20 {
				close(last)
			}
		}
		equal(t, "layers", layers(t, built(t, opts, turns)), want)
	})
	t.Run("a few turns at a time", func(t *testing.T) {
		path := newPath(t)
		m := open(t, path, fakes())
		for some := range slices.Chunk(turns, 23) {
			must(t, m.Add(t.Context(), some))
			retrieve(t, m, "old kettle", 5)
		}
		equal(t, "layers", layers(t, path), want)
		equal(t, "search", retrieve(t, m, "old kettle", 5), retrieve(t, open(t, path, fakes()), "old kettle", 5))
	})
	t.Run("embedded later", func(t *testing.T) {
		path := built(t, lacemem.Options{Extractor: &splitter{}}, turns)
		precompute(t, path, lacemem.PrecomputeOptions{Embedder: newEmbedder(), BatchSize: 33, Concurrency: 4})
		equal(t, "layers", layers(t, path), want)
	})
	t.Run("interrupted after every batch", func(t *testing.T) {
		path, extractor := newPath(t), &splitter{}
		for err := context.Canceled; err != nil; {
			ctx, interrupt := context.WithCancel(t.Context())
			extractor.before = func(lacemem.Batch) error { interrupt(); return nil }
			m := open(t, path, lacemem.Options{Extractor: extractor, Embedder: newEmbedder(), Search: lacemem.PaperSearch()})
			if err = m.Add(ctx, turns); !errors.Is(err, context.Canceled) {
				must(t, err)
			}
			interrupt()
		}
		equal(t, "batches", extractor.seen(), lacemem.Batches(turns))
		equal(t, "layers", layers(t, path), want)
	})
	t.Run("one batch failed", func(t *testing.T) {
		path, opts := newPath(t), fakes()
		extractor := &splitter{before: func(b lacemem.Batch) error {
			if b.Turns[0].ID == "t20" {
				return model.ErrUnreadable
			}
			return nil
		}}
		opts.Extractor = extractor
		m := open(t, path, opts)
		refused(t, m.Add(t.Context(), turns), `extracting failed for 20 of 130 turns, which a rerun takes up: turns "t20" to "t39": unreadable`)
		info := inspect(t, path)
		equal(t, "left", []int{info.Turns, info.Unextracted, info.Unembedded}, []int{130, 20, 0})
		equal(t, "later turn", turnIDs(retrieve(t, m, "counted t99 sheep", 1))[0], "t99")

		extractor.before = nil
		must(t, m.Add(t.Context(), turns))
		equal(t, "batches redone", extractor.seen()[7:], lacemem.Batches(turns)[1:2])
		equal(t, "layers", layers(t, path), want)
		equal(t, "search", retrieve(t, m, "old kettle", 9), retrieve(t, open(t, path, fakes()), "old kettle", 9))
	})
}

func TestHopelessExtractionStopsEarly(t *testing.T) {
	for cause, calls := range map[error]int{model.ErrBadKey: 1, model.ErrUnreadable: 10} {
		path, extractor := newPath(t), &splitter{before: func(lacemem.Batch) error { return cause }}
		err := open(t, path, lacemem.Options{Extractor: extractor}).Add(t.Context(), chatter("t", 400))
		equal(t, "wraps the cause", errors.Is(err, cause), true)
		equal(t, "calls", len(extractor.seen()), calls)
		equal(t, "info", inspect(t, path), lacemem.Info{Format: lacemem.Format, Turns: 400, Unextracted: 400, Unembedded: 400})
		// Nothing came of that extractor, so another may take over.
		open(t, path, lacemem.Options{Extractor: &splitter{name: "-2"}})
	}
}

func TestNoTransactionIsOpenDuringAModelCall(t *testing.T) {
	path, embedder := newPath(t), newEmbedder()
	var calls atomic.Int32
	lock := func() error {
		calls.Add(1)
		// The wait lets the read of the next batch end; a transaction around this call never would.
		execute(t, path, `PRAGMA busy_timeout = 10000; BEGIN EXCLUSIVE; COMMIT`)
		return nil
	}
	embedder.Fail = func(text string) error {
		if strings.HasPrefix(text, "Ilse ") || text == "query" { // the last batch, which runs alone
			return lock()
		}
		return nil
	}
	opts := fakes()
	opts.Extractor, opts.Embedder = &splitter{before: func(lacemem.Batch) error { return lock() }}, embedder
	m := open(t, path, opts)
	must(t, m.Add(t.Context(), saying("The ferry left")))
	retrieve(t, m, "query", 1)
	equal(t, "calls checked", calls.Load(), 3)
}

func TestProgress(t *testing.T) {
	var heard []string
	opts := fakes()
	opts.Progress = func(stage lacemem.Stage, done, total int) { heard = append(heard, fmt.Sprint(stage, " ", done, total)) }
	built(t, opts, chatter("t", 40))
	equal(t, "progress", heard, []string{
		"extracting 0 40", "extracting 20 40", "extracting 40 40",
		"embedding 0 120", "embedding 40 120", "embedding 120 120", "linking 0 40", "linking 40 40",
	})
}

func TestAFailedStatementUndoesTheWholeImport(t *testing.T) {
	for _, write := range []string{"INSERT ON lacemem_source", "INSERT ON lacemem_seen", "INSERT ON raw_memory WHEN new.dia_id = 'b2'"} {
		path := built(t, fakes(), chatter("a", 3))
		execute(t, path, `CREATE TRIGGER fault BEFORE `+write+` BEGIN SELECT RAISE(ABORT, 'no room'); END`)
		stored := func() []string {
			return slices.Concat(layers(t, path), rows(t, path, `SELECT * FROM lacemem_seen`), rows(t, path, `SELECT * FROM lacemem_source`))
		}
		before := stored()
		in, err := lacemem.ReadIncoming(func(yield func(memory.Message) error) (err error) {
			for i, text := range []string{"Tea?", "Gladly.", "At four, then.", "Bring scones."} {
				turn := memory.Turn{ID: fmt.Sprint("b", i), Source: "letters", Session: "s", Speaker: "Bo", Text: text}
				err = errors.Join(err, yield(memory.Message{Turn: turn}))
			}
			return err
		})
		testenv.Must(t, err)
		counts, err := open(t, path, fakes()).Import(t.Context(), in, lacemem.ImportOptions{})
		refused(t, err, "no room")
		equal(t, "counts", counts, lacemem.Imported{})
		equal(t, "rows after a failed "+write, stored(), before)
		testenv.Must(t, in.Close())
	}
}

func TestOthersReadWhileALargeImportIsStored(t *testing.T) {
	const messages = 1000 // of 40 KB, which is more than SQLite's cache holds
	path := built(t, fakes(), chatter("a", 3))
	in, err := lacemem.ReadIncoming(func(yield func(memory.Message) error) (err error) {
		for i := range messages {
			turn := memory.Turn{ID: fmt.Sprint("b", i), Source: "letters", Speaker: "Bo", Text: fmt.Sprint(i, strings.Repeat("z", 40_000))}
			err = errors.Join(err, yield(memory.Message{Turn: turn}))
		}
		return err
	})
	testenv.Must(t, err)
	t.Cleanup(func() { _ = in.Close() })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen []string
	opts := fakes()
	opts.Progress = func(stage lacemem.Stage, done, _ int) {
		if stage == lacemem.Storing && done == messages {
			seen = rows(t, path, `SELECT count(*) FROM raw_memory`)
			cancel()
		}
	}
	_, err = open(t, path, opts).Import(ctx, in, lacemem.ImportOptions{})
	refused(t, err, "canceled")
	equal(t, "turns that another connection saw", seen, []string{"3"})
}
