package evimem

import (
	"context"
	"sync"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
)

// Models are what a memory works with. Many memories may share them.
//
// Each may be left out. The zero value downloads nothing: it searches by
// keywords and answers by rules, which finds less.
type Models struct {
	Embedder model.Embedder // finds turns by meaning
	Reranker model.Reranker // puts the best finds first
	Reader   model.Reader   // picks the words of an answer when there is no Chat
	// Chat draws facts from turns, judges the evidence and writes the answers.
	// Without it rules do, which read only English.
	Chat model.Chat

	// Extractor and Strategy, if set, replace what Chat or the rules would do
	// in drawing facts and in answering.
	Extractor lacemem.Extractor
	Strategy  memory.Strategy
	// Search is [lacemem.DefaultSearch] if left zero.
	Search lacemem.SearchConfig
	// Concurrency is how many model calls an Add has in flight; 0 means 1.
	Concurrency int
}

// LocalModels returns the default embedder, reranker and reader, which run in
// process. It downloads those that are not on disk; if it cannot, the error
// wraps [bert.ErrUnavailable]. Nothing of what they read is written to disk.
func LocalModels(ctx context.Context, opts bert.Options) (*Models, error) {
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
	memo := cache.InMemory() // the rounds of a question read the same passages
	return &Models{Embedder: memo.Embedder(embedder), Reranker: memo.Reranker(reranker), Reader: memo.Reader(reader)}, nil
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

func (m *Models) extractor() lacemem.Extractor {
	switch {
	case m.Extractor != nil:
		return m.Extractor
	case m.Chat != nil:
		return lacemem.ChatExtractor{Caller: model.Caller{Chat: m.Chat}}
	}
	return lacemem.LocalExtractor{}
}

func (m *Models) strategy() (memory.Strategy, error) {
	if m.Strategy != nil {
		return m.Strategy, nil
	}
	local := iris.Local{Reader: m.Reader}
	roles := iris.Roles{Entities: local, Assessor: local, Refiner: local, Reasoner: local, Answerer: answer.Local{Reader: m.Reader}}
	if m.Chat != nil {
		caller := model.Caller{Chat: m.Chat}
		chat := iris.Chat{Caller: caller}
		roles.Assessor, roles.Refiner, roles.Reasoner, roles.Answerer = chat, chat, chat, answer.Chat{Caller: caller}
	}
	loop, err := iris.New(iris.Default(), roles)
	if err != nil {
		return nil, err
	}
	return loop.Ask, nil
}
