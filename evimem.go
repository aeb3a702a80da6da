// Package evimem is a long-term memory for conversations that cites its evidence.
//
// A [Memory] is one SQLite file. Add turns to it as they happen, then ask: the
// [Answer] comes with the turns that support it, or says "Not mentioned" and
// what is lacking.
//
//	m, err := evimem.Open(ctx, "memory.db", evimem.Options{})
//	if err != nil {
//		log.Fatal(err)
//	}
//	defer m.Close()
//	_, err = m.Add(ctx, evimem.Turn{Speaker: "user", Text: "I adopted a beagle named Biscuit.", At: time.Now()})
//	...
//	answer, err := m.Ask(ctx, evimem.Question{Text: "What is my beagle called?"})
//
// # Models
//
// No API key is needed. By default three small English models run in process,
// without cgo; they are downloaded once. Set [Models.Chat] to have a chat model
// draw the facts and write the answers. This package reads no key from the
// environment, so text leaves the machine only through a model that you pass in.
//
// # Underneath
//
// The package pairs the store of [lacemem] with the search loop of [iris]. Use
// those directly to change more than [Options] allows.
package evimem

import (
	"context"
	"errors"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// The vocabulary of package [memory], so that one import is enough.
type (
	// A Turn is one message. Only its Text is needed; see [Memory.Add].
	Turn = memory.Turn
	// A Question is what [Memory.Ask] takes.
	Question = memory.Question
	// A Query is what [Memory.Search] takes.
	Query = memory.Query
	// An Answer is a reply with everything that led to it. [Report] sums it up.
	Answer = memory.Answer
)

// ErrNotFound is wrapped by the error for an ID that no turn has.
var ErrNotFound = lacemem.ErrNotFound

// Options say how a memory is opened. The zero value is ready to use.
type Options struct {
	// Models are [LocalModels] if nil, loaded once for the process.
	Models *Models
	// User, if not empty, is passed to [Memory.SetUser].
	User string
	// MustExist makes a missing file an error that wraps [io/fs.ErrNotExist],
	// instead of creating it.
	MustExist bool
	// Progress, if not nil, hears how far a long Add has got.
	Progress lacemem.Progress
}

// A Memory is an open file of turns. It is safe for concurrent use, and several
// processes may have the same file open.
type Memory struct {
	store    *lacemem.Memory
	strategy memory.Strategy
}

// Open opens the memory at path, creating the file and its folder if need be.
// A file whose vectors another embedder made is refused with a
// [memory.MismatchError], which names that embedder.
func Open(ctx context.Context, path string, opts Options) (*Memory, error) {
	models := opts.Models
	if models == nil {
		var err error
		if models, err = sharedModels(ctx); err != nil {
			return nil, err
		}
	}
	strategy, err := models.strategy()
	if err != nil {
		return nil, err
	}
	store, err := lacemem.Open(ctx, path, lacemem.Options{
		Extractor: models.extractor(), AnyExtractor: true, Embedder: models.Embedder, Reranker: models.Reranker,
		Search: models.Search, Concurrency: models.Concurrency, MustExist: opts.MustExist, Progress: opts.Progress,
	})
	if err != nil {
		return nil, err
	}
	m := &Memory{store, strategy}
	if opts.User != "" {
		if err := m.SetUser(ctx, opts.User); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

// Store returns the store underneath. Closing either closes both.
func (m *Memory) Store() *lacemem.Memory { return m.store }

// Close releases the file. All that was added is in it already.
func (m *Memory) Close() error { return m.store.Close() }
