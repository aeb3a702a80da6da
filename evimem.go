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
// No API key is needed. By default four small models run in process,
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
	"slices"
	"sync"
	"time"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
)

// The vocabulary of package [memory], so that one import is enough.
type (
	// A Turn is one message. Only its Text is needed; see [Memory.Add].
	Turn = memory.Turn
	// A Question is what [Memory.Ask] takes.
	Question = memory.Question
	// A Query is what [Memory.Search] takes.
	Query = memory.Query
	// A Filter narrows a Question or a Query to some speakers, sources or days.
	Filter = memory.Filter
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
	// Now dates the questions that have no date. It is [time.Now] if nil.
	Now func() time.Time

	// Source, if set, is a fingerprint of the fixed data that the memory is built
	// from. A file built from other data, or by another extractor, is refused.
	Source string
	// EmbedderNamed is as in [lacemem.Options].
	EmbedderNamed bool
}

// A Memory is an open file of turns. It is safe for concurrent use, and several
// processes may have the same file open.
type Memory struct {
	store    *lacemem.Memory
	strategy memory.Strategy
	opts     Options
}

// Open opens the memory at path, creating the file and its folder if need be.
// A file whose vectors another embedder made is refused with a
// [memory.MismatchError], which names that embedder.
func Open(ctx context.Context, path string, opts Options) (_ *Memory, err error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.Models == nil {
		if opts.Models, err = sharedModels(ctx); err != nil {
			return nil, err
		}
	}
	m := &Memory{opts: opts}
	if m.strategy, err = opts.Models.strategy(); err != nil {
		return nil, err
	}
	if m.store, err = lacemem.Open(ctx, path, opts.forStore()); err != nil {
		return nil, err
	}
	if opts.User != "" {
		if err := m.SetUser(ctx, opts.User); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	return m, nil
}

// SetModels replaces the models, for a caller that chooses them by what the file
// says. It must come before any search or change. After an error, close the memory.
func (m *Memory) SetModels(ctx context.Context, models *Models) (err error) {
	m.opts.Models = models
	if m.strategy, err = models.strategy(); err != nil {
		return err
	}
	return m.store.Configure(ctx, m.opts.forStore())
}

func (o Options) forStore() lacemem.Options {
	m := o.Models
	return lacemem.Options{
		Extractor: m.ChosenExtractor(), AnyExtractor: o.Source == "", Embedder: m.Embedder, EmbedderNamed: o.EmbedderNamed,
		Reranker: m.Reranker, Search: m.Search, Concurrency: m.Concurrency,
		Source: o.Source, MustExist: o.MustExist, Progress: o.Progress,
	}
}

// Store returns the store underneath. Closing either closes both.
func (m *Memory) Store() *lacemem.Memory { return m.store }

// Close releases the file. All that was added is in it already.
func (m *Memory) Close() error { return m.store.Close() }

// Models are what a memory works with. Many memories may share them.
//
// Each may be left out. The zero value downloads nothing: it searches by
// keywords and answers by rules, which finds less.
type Models struct {
	Embedder model.Embedder // finds turns by meaning
	Reranker model.Reranker // puts the best finds first
	Reader   model.Reader   // picks the words of an answer when there is no Chat
	Checker  model.Checker  // weighs the Reader's answers
	// Chat draws facts from turns, judges the evidence and writes the answers.
	// Without it rules do, which read only English.
	Chat model.Chat
	// Roles gives single roles a chat model of their own. The roles are
	// "extract", "entities", "assess", "refine", "reason" and "answer".
	Roles map[string]model.Caller
	// OneCall has the "answer" role judge the evidence in the same call, as Chat
	// does anyway unless Roles has one of the last four.
	OneCall bool

	// Extractor and Strategy, if set, replace what Chat or the rules would do
	// in drawing facts and in answering.
	Extractor lacemem.Extractor
	Strategy  memory.Strategy
	// Search is [lacemem.DefaultSearch] if left zero.
	Search lacemem.SearchConfig
	// Concurrency is how many model calls an Add has in flight; 0 means 1.
	Concurrency int
}

// LocalModels returns the default embedder, reranker, reader and checker, which run in
// process. It downloads those that are not on disk; if it cannot, the error
// wraps [bert.ErrUnavailable]. Those for other languages than English are
// downloaded when first needed. Nothing of what they read is written to disk.
func LocalModels(ctx context.Context, opts bert.Options) (*Models, error) {
	return CachedModels(ctx, opts, cache.InMemory()) // the rounds of a question read the same passages
}

// CachedModels is [LocalModels] with a cache of the caller's for their outputs.
func CachedModels(ctx context.Context, opts bert.Options, memo *cache.Cache) (*Models, error) {
	embedder, err := bert.OpenEmbedder(ctx, bert.DefaultEmbedder, opts)
	if err != nil {
		return nil, err
	}
	reranker, err := bert.OpenReranker(ctx, bert.DefaultReranker, opts)
	if err != nil {
		return nil, err
	}
	reader, err := bert.OpenReader(ctx, bert.DefaultReader, opts)
	if err != nil {
		return nil, err
	}
	checker, err := bert.OpenChecker(ctx, bert.DefaultChecker, opts)
	if err != nil {
		return nil, err
	}
	return &Models{
		Embedder: bert.EmbedderByLanguage(embedder, opts, memo.Embedder),
		Reranker: bert.RerankerByLanguage(reranker, opts, memo.Reranker),
		Reader:   memo.Reader(reader),
		Checker:  memo.Checker(checker),
	}, nil
}

var shared struct {
	sync.Mutex
	models *Models
}

// sharedModels is no sync.OnceValues, since a download that failed is to be tried again.
func sharedModels(ctx context.Context) (_ *Models, err error) {
	shared.Lock()
	defer shared.Unlock()
	if shared.models == nil {
		shared.models, err = LocalModels(ctx, bert.Options{})
	}
	return shared.models, err
}

// Caller returns the chat model of a role. Its Chat is nil if rules fill the role.
func (m *Models) Caller(role string) model.Caller {
	// Rules find entities well enough to save the call.
	if caller, ok := m.Roles[role]; ok || role == "entities" {
		return caller
	}
	return model.Caller{Chat: m.Chat}
}

// ChosenExtractor returns what draws the facts: Extractor, a chat model or the rules.
func (m *Models) ChosenExtractor() lacemem.Extractor {
	if m.Extractor != nil {
		return m.Extractor
	}
	if caller := m.Caller("extract"); caller.Chat != nil {
		return lacemem.ChatExtractor{Caller: caller}
	}
	return lacemem.LocalExtractor{}
}

// LocalRoles returns the loop's roles as rules and the Reader fill them.
func (m *Models) LocalRoles() iris.Roles {
	local := iris.Local{}
	return iris.Roles{Entities: local, Assessor: local, Refiner: local, Reasoner: local, Answerer: answer.Local{Reader: m.Reader, Checker: m.Checker}}
}

// WithChat replaces each of the roles that has a chat model.
func (m *Models) WithChat(roles iris.Roles) iris.Roles {
	if caller := m.Caller("entities"); caller.Chat != nil {
		roles.Entities = iris.Chat{Caller: caller}
	}
	if caller := m.Caller("assess"); caller.Chat != nil {
		roles.Assessor = iris.Chat{Caller: caller}
	}
	if caller := m.Caller("refine"); caller.Chat != nil {
		roles.Refiner = iris.Chat{Caller: caller}
	}
	if caller := m.Caller("reason"); caller.Chat != nil {
		roles.Reasoner = iris.Chat{Caller: caller}
	}
	if caller := m.Caller("answer"); caller.Chat != nil {
		roles.Answerer = answer.Chat{Caller: caller}
		apart := slices.ContainsFunc([]string{"assess", "refine", "reason", "answer"}, func(role string) bool { return m.Roles[role].Chat != nil })
		if m.OneCall || !apart {
			roles.Assessor = iris.Decider{Caller: caller}
		}
	}
	return roles
}

func (m *Models) strategy() (memory.Strategy, error) {
	if m.Strategy != nil {
		return m.Strategy, nil
	}
	loop, err := iris.New(iris.Default(), m.WithChat(m.LocalRoles()))
	if err != nil {
		return nil, err
	}
	return loop.Ask, nil
}
