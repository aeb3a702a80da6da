// Package lacemem keeps one conversation in a SQLite file, in three layers.
//
//   - Raw holds every turn verbatim. Answers are written from it.
//   - Index holds atomic tuples, several a turn, which an [Extractor] draws.
//   - Edge links the tuples of one turn, and tuples that mean nearly the same.
//
// A [Memory] grows turn by turn, resumes a build that was interrupted, and may
// be shared by several processes. The Python EviMem's databases open read-only.
package lacemem

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Options say how a memory is filled and searched.
type Options struct {
	// Extractor draws the tuples of new turns. Without one a memory can only be searched.
	Extractor Extractor
	// AnyExtractor lets the Extractor go on from tuples that another one drew.
	AnyExtractor bool
	// Embedder makes the vectors. Without one the search is by keywords alone,
	// and new turns wait for [Precompute] or an Add that has one.
	Embedder model.Embedder
	// EmbedderNamed says that the user chose the Embedder, which is then trusted
	// to be the one behind a Python database. Otherwise [PythonEmbedder] is assumed.
	EmbedderNamed bool
	// Reranker sharpens the hybrid search. It may be nil.
	Reranker model.Reranker
	// Search is [DefaultSearch] if left zero.
	Search SearchConfig

	// Source, if set, is a fingerprint of the data that the memory is built
	// from. A file built from anything else is refused.
	Source string
	// MustExist makes a missing file an error instead of creating it.
	MustExist bool
	// Concurrency is how many model calls a build has in flight; 0 means 1.
	// What is built does not depend on it.
	Concurrency int
	// Progress may be nil.
	Progress Progress
}

// A Memory is an open database. It is safe for concurrent use.
type Memory struct {
	file *file
	opts Options

	addTurn             chan struct{} // held by the one change that may run
	adding, buildFailed atomic.Bool

	mu       sync.RWMutex
	snapshot *snapshot // nil until the first search
}

var _ memory.Store = (*Memory)(nil)

// Open opens the memory at path, creating it and its folder if need be. A file
// built from other data or with other models is refused with a [memory.MismatchError].
// A file that is refused for any reason is left as it was.
func Open(ctx context.Context, path string, opts Options) (*Memory, error) {
	if opts.Search == (SearchConfig{}) {
		opts.Search = DefaultSearch()
	}
	if err := opts.Search.Validate(); err != nil {
		return nil, err
	}
	how := create
	if opts.MustExist {
		how = update
	}
	f, err := openFile(ctx, path, how)
	if err != nil {
		return nil, err
	}
	m := &Memory{file: f, opts: opts, addTurn: make(chan struct{}, 1)}
	if err := f.read(ctx, m.checkOrigin); err != nil {
		_ = f.close() // nothing was written
		return nil, err
	}
	return m, nil
}

// checkOrigin refuses a file that these options would not have built.
func (m *Memory) checkOrigin(tx *transaction) error {
	if err := tx.checkEmbedder(m.opts.Embedder, m.opts.EmbedderNamed); err != nil || m.file.python {
		return err
	}
	if err := tx.checkSource(m.opts.Source); err != nil {
		return err
	}
	return m.checkExtractor(tx)
}

// Info describes the file as it is now.
func (m *Memory) Info(ctx context.Context) (Info, error) { return m.file.info(ctx) }

// Turns returns the Raw layer, in conversation order.
func (m *Memory) Turns(ctx context.Context) ([]memory.Turn, error) {
	var turns []memory.Turn
	err := m.file.read(ctx, func(tx *transaction) error {
		s := newSnapshot(false)
		err := s.loadTurns(tx)
		turns = inOrderSpoken(s.turns)
		return err
	})
	return turns, err
}

// Lacking counts the turns that the memory does not hold under their ID and
// speaker. It tells how much a Python database, which takes no turns, leaves out.
func (m *Memory) Lacking(ctx context.Context, turns []memory.Turn) (int, error) {
	stored, err := m.Turns(ctx)
	if err != nil {
		return 0, err
	}
	return len(notAmong(stored, turns)), nil
}

// Unsearchable returns the IDs of those turns that no search can lead to: the
// ones that the memory lacks and, under [MethodTuples], the ones with no tuple.
func (m *Memory) Unsearchable(ctx context.Context, turns []memory.Turn) ([]string, error) {
	s, err := m.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer m.mu.RUnlock()
	var searchable []memory.Turn
	for i, t := range s.turns {
		if m.opts.Search.Method != MethodTuples || len(s.tuplesOf[i]) > 0 {
			searchable = append(searchable, t)
		}
	}
	return notAmong(searchable, turns), nil
}

// notAmong compares speakers too, since every LoCoMo conversation has a D1:1.
// Texts cannot be compared: the Python version rewrites them.
func notAmong(stored, turns []memory.Turn) (ids []string) {
	speakers := make(map[string]string, len(stored))
	for _, t := range stored {
		speakers[t.ID] = t.Speaker
	}
	for _, t := range turns {
		if speaker, ok := speakers[t.ID]; !ok || speaker != t.Speaker {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// Close releases the file.
func (m *Memory) Close() error {
	if err := m.file.close(); err != nil {
		return fmt.Errorf("closing %s: %w", m.file.path, err)
	}
	return nil
}
