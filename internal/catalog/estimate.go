package catalog

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
)

// An Estimate is the usage to expect if every question is settled in its first
// round, and if every one takes all its rounds. It is made by rehearsing: the
// real requests are written, over a scratch memory, and counted instead of sent.
type Estimate struct {
	Least, Most *model.Meter
	built       map[string]bool // the databases whose building is counted already
}

// NewEstimate returns an estimate of nothing.
func NewEstimate(prices model.Prices) *Estimate {
	return &Estimate{model.NewMeter(prices), model.NewMeter(prices), map[string]bool{}}
}

// Certain returns a context whose calls count towards both the least and the most.
func (e *Estimate) Certain(ctx context.Context) context.Context {
	return model.WithMeter(model.WithMeter(ctx, e.Least), e.Most)
}

// questionsRehearsed of each conversation stand for all of them.
const questionsRehearsed = 8

// Guesses at what only a real model can tell.
const (
	replyShare        = 0.25 // of the room that a request leaves for its reply
	tupleTokensToTurn = 1.5  // the text of a turn's tuples against its own
)

// Add counts the building of the needed memories that do not exist yet, and
// the asking of their cases. It calls no model and leaves no file.
func (e *Estimate) Add(ctx context.Context, m *Models, p *Plan, need Need) error {
	addBuilding, err := e.builder(ctx, &kit{Models: m, plan: p}, need)
	if err != nil {
		return err
	}
	if len(p.HostedModels()) == 0 {
		return ctx.Err()
	}
	for _, sample := range need.Own {
		history, err := sample.History()
		if err != nil {
			return err
		}
		sample.Turns = history.Turns
		if err := addBuilding(e.Certain(ctx), sample); err != nil {
			return err
		}
		if len(sample.Cases) > 0 {
			if err := e.addAsking(ctx, p, sample); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// builder returns what counts the building of one sample's memory.
func (e *Estimate) builder(ctx context.Context, k *kit, need Need) (func(context.Context, datasets.Sample) error, error) {
	p := k.plan
	if p.System == gold {
		return func(context.Context, datasets.Sample) error { return nil }, nil
	}
	if !p.onLaceMem() {
		s, err := k.dryShelf(ctx, need)
		return func(ctx context.Context, sample datasets.Sample) error {
			e.addShelved(ctx, s, sample)
			return nil
		}, err
	}
	ms, err := k.locateAll(ctx, need)
	if err != nil {
		return nil, err
	}
	if role := p.chat["extract"]; role.Provider != Local {
		chat, err := k.counter(ctx, role)
		if err != nil {
			return nil, err
		}
		ms.extractor = lacemem.ChatExtractor{Caller: model.Caller{Chat: chat, Overrides: p.overrides}}
	}
	return func(ctx context.Context, sample datasets.Sample) error { return e.addBuilding(ctx, ms, sample) }, nil
}

func (e *Estimate) addBuilding(ctx context.Context, ms *laceMems, sample datasets.Sample) (err error) {
	db := ms.databases[sample.ID]
	if db.path == "" {
		if db.path, err = ms.defaultPath(ctx, sample.ID); err != nil {
			return err
		}
	}
	info, err := lacemem.Inspect(ctx, db.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info.Python || e.built[db.path] {
		return nil
	}
	e.built[db.path] = true
	fresh := info.Turns == 0 || ms.need.Rebuild
	batches := lacemem.Batches(sample.Turns)
	if !fresh {
		batches = lacemem.Batches(sample.Turns[max(0, len(sample.Turns)-info.Unextracted):])
	}
	for _, batch := range batches {
		if _, err := ms.extractor.Extract(ctx, batch); err != nil && !errors.Is(err, errCounted) {
			return err
		}
	}
	if db.embed.Provider != Local && !ms.need.NoEmbed && (fresh || info.Unembedded > 0) {
		const textsPerTurn = 3
		calls := 1 + textsPerTurn*len(sample.Turns)/lacemem.DefaultBatchSize
		countEmbedding(ctx, db.embed, calls, int(float64(tokensOf(sample.Turns))*(1+tupleTokensToTurn)))
	}
	return nil
}

func countEmbedding(ctx context.Context, e endpoint, calls, tokens int) {
	model.Record(ctx, model.Usage{Role: model.EmbedRole, Model: e.Model, Calls: calls, Tokens: model.Tokens{Input: tokens}})
}

func (e *Estimate) addAsking(ctx context.Context, p *Plan, sample datasets.Sample) error {
	dir, err := os.MkdirTemp("", "iris-dry-run-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	store, err := p.scratchStore(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	if err := store.Add(ctx, sample.Turns); err != nil {
		return err
	}
	w, err := p.parts(func(role string) (model.Chat, error) { return counter{p.chat[role].Model}, nil })
	if err != nil {
		return err
	}
	rehearsed := min(len(sample.Cases), questionsRehearsed)
	scale := func(n int) int { return n * len(sample.Cases) * p.Repeats / rehearsed }
	for meter, rounds := range map[*model.Meter]int{e.Least: 1, e.Most: p.Iris.MaxIterations} {
		r := rehearsal{w.roles(localRoles(nil)), rounds}
		strategy, err := w.strategyWith(iris.Roles{Entities: r, Assessor: r, Refiner: r, Reasoner: r, Answerer: r})
		if err != nil {
			return err
		}
		once := model.NewMeter(nil)
		ctx := model.WithMeter(ctx, once)
		for i := range rehearsed {
			c := sample.Cases[i*len(sample.Cases)/rehearsed]
			// A system's own prompt for the answer ends the rehearsal once it is counted.
			a, err := strategy(ctx, store, c.Question)
			if err != nil && !errors.Is(err, errCounted) {
				return err
			}
			searches := max(1, len(a.Rounds))
			if asking := p.entry().asking; asking != nil {
				asking(&p.Settings).record(ctx, "refine", p.chat["refine"], 2*searches-1) // with the anchor searches
			}
			if p.embed.Provider != Local && p.Search.Method != lacemem.MethodRawBM25 {
				countEmbedding(ctx, p.embed, searches, searches*nlp.EstimateTokens(c.Question.Text))
			}
		}
		for _, u := range once.Usage() {
			u.Calls, u.Tokens = scale(u.Calls), model.Tokens{Input: scale(u.Tokens.Input), Output: scale(u.Tokens.Output)}
			meter.Add(u)
		}
	}
	return nil
}
