package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/ollama"
	"github.com/evimem-go/evimem/model/openai"
	"github.com/evimem-go/evimem/systems"
)

// Models opens each model once, behind the cache, for all the configurations of
// a command. What it returns is safe for concurrent use; it is not.
type Models struct {
	execution Execution
	meter     *model.Meter // of the whole command
	progress  *run.Progress

	cache     *cache.Cache // nil until a model needs it
	results   map[any]any  // see once
	announced map[string]bool
	rebuilt   sync.Map   // the databases that this command has deleted already
	opening   sync.Mutex // held while the models of a person's own memory are opened
	closers   []io.Closer
}

type client interface {
	Chat(name string) model.Chat
	Embedder(name string, dimensions int) model.Embedder
}

// NewModels returns the models of a command, whose calls the meter counts.
func NewModels(e Execution, meter *model.Meter, progress *run.Progress) *Models {
	return &Models{execution: e, meter: meter, progress: progress, results: map[any]any{}, announced: map[string]bool{}}
}

// once returns what open gave when the command first asked for this key.
func once[T any](m *Models, key any, open func() (T, error)) (T, error) {
	if m.results[key] == nil {
		m.results[key] = sync.OnceValues(open)
	}
	return m.results[key].(func() (T, error))()
}

// admit comes before any of the plans' models is used. It settles which they
// are, sets the cost limit, and says where a person's own text is about to go.
func (m *Models) admit(ctx context.Context, plans ...*Plan) error {
	for _, p := range plans {
		for _, role := range p.hostedRoles() {
			if p.roles[role].Model == "" {
				return Usagef("ollama has no default embedder: name one that it has pulled with --embed-model")
			}
			if err := m.replaceRetired(ctx, p, role); err != nil {
				return err
			}
			if err := m.limitCost(p.roles[role].Model); err != nil {
				return AsUsage(err)
			}
		}
	}
	for _, p := range plans {
		notice := run.OneLine(p.notice())
		switch {
		case m.announced[notice]:
		case p.Private && len(p.servers()) > 0:
			m.progress.Printf("%s", notice)
		case len(m.announced) == 0:
			m.progress.Preface(notice)
		}
		m.announced[notice] = true
		m.progress.Warn(p.Warnings...)
	}
	return nil
}

// limitCost refuses a model with no price, if there is a limit to keep.
func (m *Models) limitCost(name string) error {
	if m.execution.MaxCost == 0 || m.execution.Offline {
		return nil
	}
	return m.meter.SetLimit(m.execution.MaxCost, name)
}

// Close releases the cache and the clients.
func (m *Models) Close() (err error) {
	for _, c := range m.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (m *Models) chat(ctx context.Context, e endpoint) (model.Chat, error) {
	c, err := m.client(ctx, e)
	if err != nil {
		return nil, err
	}
	if m.execution.DryRun {
		return countingChat{name: c.Chat(e.Model).Name()}, nil
	}
	return m.memo().Chat(c.Chat(e.Model)), nil
}

// replaceRetired gives --model to a role whose default model the server no longer
// knows. It asks before any work is done, so that one run never mixes two models.
func (m *Models) replaceRetired(ctx context.Context, p *Plan, role string) error {
	e := p.roles[role]
	if e.successor == "" || p.callsNothing() {
		return nil
	}
	e.sampling = model.Sampling{}
	c, err := m.client(ctx, e)
	if err != nil {
		return err
	}
	_, err = once(m, e, func() (model.Reply, error) {
		return c.Chat(e.Model).Complete(ctx, model.Request{Role: "test", User: "Say OK.", MaxTokens: 16})
	})
	if errors.Is(err, model.ErrUnknownModel) { // any other failure meets the first real call too, which reports it
		m.progress.Warn(fmt.Sprintf("%s no longer knows the default model %s, so its roles go to %s; --small-model names another", e.server(), e.Model, e.successor))
		e.Model, e.successor, e.sampling = e.successor, "", p.roles[role].sampling
		p.roles[role] = e
	}
	return nil
}

// Advise adds to the error that ended a command what the user can do about it.
func Advise(ctx context.Context, err error) error {
	mismatch, mismatched := errors.AsType[*memory.MismatchError](err)
	switch {
	case errors.Is(err, model.ErrCostLimit):
		return fmt.Errorf("%w; the same command goes on from here", err)
	case errors.Is(err, model.ErrUnknownModel):
		return fmt.Errorf("%w; name another with --model, --small-model, --role-model, --embed-model or --judge, whichever stands for it", err)
	case !mismatched:
		return err
	}
	var ways []string
	info, notLaceMem := lacemem.Inspect(ctx, mismatch.Path)
	if notLaceMem == nil && mismatch.What == "embedder" {
		ways = []string{"name its embedder with --embed-model", "replace its vectors with precompute --force"}
		if info.Personal() {
			ways[0] = "name no embedder, to use its own"
		}
	}
	if notLaceMem != nil || info.Source != "" {
		ways = append(ways, "build it again with --rebuild")
	}
	return fmt.Errorf("%w: %s", err, strings.Join(append(ways, "name another --db"), ", or "))
}

func (m *Models) client(ctx context.Context, e endpoint) (client, error) {
	how := model.Endpoint{
		BaseURL: e.BaseURL, APIKey: e.key, Offline: m.execution.Offline || m.execution.DryRun, Warn: func(message string) { m.progress.Warn(message) },
		Timeout: m.execution.timeout(), Retries: m.execution.Retries, RequestsPerMinute: m.execution.RateLimit,
	}
	return once(m, endpoint{Provider: e.Provider, BaseURL: e.BaseURL, key: e.key}, func() (client, error) {
		switch e.Provider {
		case Google:
			c, err := gemini.New(ctx, how)
			if err == nil {
				m.closers = append(m.closers, c)
			}
			return c, err
		case Ollama:
			return ollama.New(how)
		}
		return openai.New(how)
	})
}

// memo opens the cache. Work goes on without its file, only at more cost.
func (m *Models) memo() *cache.Cache {
	if m.cache == nil && !m.execution.NoCache && !m.execution.DryRun {
		dir, err := fetch.CacheDir()
		if err == nil {
			if m.execution.Private {
				dir = filepath.Join(dir, "private") // the other cache may be shared
			}
			m.cache, err = cache.Open(dir)
		}
		if err != nil {
			m.progress.Warn(fmt.Sprintf("replies are not cached, as the cache cannot be opened (%v); IRIS_CACHE names another folder", err))
		} else {
			m.closers = append(m.closers, m.cache)
		}
	}
	if m.cache == nil {
		m.cache = cache.InMemory()
	}
	return m.cache
}

// Judge opens a chat model as a judge, on the plan's provider, under a rubric's name or file.
// In a dry run the judge only meters its requests, and its verdicts mean nothing.
func (m *Models) Judge(ctx context.Context, p *Plan, name, rubricName string) (judge.Judge, error) {
	rubric, badRubric := judge.LoadRubric(rubricName)
	e, err := p.hosted("judge", Role{Model: name})
	if err := cmp.Or(badRubric, err, m.limitCost(name)); err != nil {
		return nil, err
	}
	chat, err := m.chat(ctx, e)
	if err != nil {
		return nil, err
	}
	if p.DryRun && !p.NoCache {
		chat = countingChat{chat.Name(), new(sync.Map)} // an answer that several runs gave is paid for once
	}
	return judge.NewChat(model.Caller{Chat: chat, Overrides: p.overrides}, rubric)
}

// TokenEmbedder opens an in-process encoder for BERTScore. The empty name is the default embedder.
func (m *Models) TokenEmbedder(ctx context.Context, name string) (judge.TokenEmbedder, error) {
	options := bert.Options{Offline: m.execution.Offline, Progress: m.progress.Writer(), Precision: bert.Float32}
	return bert.OpenEmbedder(ctx, inProcess(name, bert.DefaultEmbedder).Model, options)
}

// A loader hands one configuration its models, and notes each that it must do without.
type loader struct {
	*Models
	plan      *Plan
	fallbacks []string
	skimmer   *systems.Skimmer // set if the local roles need one
}

// fallBack warns with the cause, and records the fallback without it, since the
// record is repeated beside every score.
func (l *loader) fallBack(fallback string, cause any) {
	l.progress.Warn(fmt.Sprintf("%s: %v", fallback, cause))
	l.fallbacks = names.Distinct(append(l.fallbacks, fallback))
}

// embedder returns nil if there is to be none, or none can be had.
func (l *loader) embedder(ctx context.Context, e endpoint) (model.Embedder, error) {
	if l.execution.DryRun && e.Model != none && !isFolder(e.Model) {
		return randomEmbedder{e}, nil
	}
	if e.Provider != Local {
		c, err := l.client(ctx, e)
		if err := cmp.Or(err, l.limitCost(e.Model)); err != nil { // a file may have chosen it, since admit
			return nil, err
		}
		return l.memo().Embedder(c.Embedder(e.Model, e.dimensions)), nil
	}
	return openInProcess(ctx, l, bert.OpenEmbedder, "embedder", e, func(embedder *bert.Embedder) model.Embedder {
		if e.named || e.Model != bert.DefaultEmbedder {
			return l.memo().Embedder(embedder)
		}
		return bert.EmbedderByLanguage(embedder, l.bertOptions(), l.memo().Embedder)
	})
}

func (l *loader) reranker(ctx context.Context) (model.Reranker, error) {
	e := inProcess(l.plan.RerankModel, bert.DefaultReranker)
	return openInProcess(ctx, l, bert.OpenReranker, "reranker", e, func(reranker *bert.Reranker) model.Reranker {
		if e.named {
			return l.memo().Reranker(reranker)
		}
		return bert.RerankerByLanguage(reranker, l.bertOptions(), l.memo().Reranker)
	})
}

func (l *loader) bertOptions() bert.Options {
	return bert.Options{Offline: l.execution.Offline, Progress: l.progress.Writer(), Precision: bert.Precision(l.plan.Precision)}
}

func inProcess(name, usual string) endpoint {
	if name == Local {
		name = usual
	}
	return endpoint{Provider: Local, Model: cmp.Or(name, usual), named: name != ""}
}

// withoutModel says what is done for want of each kind of in-process model.
var withoutModel = map[string]string{
	"embedder": "searching by KEYWORDS ALONE", "reranker": "going on WITHOUT RERANKING",
	"reader": "answering by RULES ALONE", "checker": "answering WITHOUT THE CHECKER",
}

// openInProcess returns a model behind the cache. It is nil if it is switched off, or its
// weights cannot be had when nobody asked for them by name. A dry run downloads none.
func openInProcess[T, M any](ctx context.Context, l *loader, open func(context.Context, string, bert.Options) (T, error), kind string, e endpoint, cached func(T) M) (absent M, _ error) {
	if e.Model == none || l.execution.DryRun && !isFolder(e.Model) {
		return absent, nil
	}
	opened, err := once(l.Models, [...]string{kind, e.Model, l.plan.Precision}, func() (T, error) { return open(ctx, e.Model, l.bertOptions()) })
	switch {
	case err == nil:
		return cached(opened), nil
	case e.named || ctx.Err() != nil || !errors.Is(err, bert.ErrUnavailable):
		return absent, err
	}
	l.fallBack(fmt.Sprintf("no %s, so %s", kind, withoutModel[kind]), err)
	return absent, nil
}

// parts is the one assembly, for runs, dry runs and a person's own memories
// alike. It opens all that a use takes but the embedder, which depends on the file.
func (l *loader) parts(ctx context.Context, use Use) (_ systems.Parts, err error) {
	p := l.plan
	parts := systems.Parts{Config: p.config(p.System), Timeout: p.timeout(), Models: evimem.Models{
		Roles: map[string]model.Caller{}, OneCall: p.oneCall(), Extractor: p.system().Extractor, Search: p.Search, Concurrency: p.Concurrency,
	}}
	for _, role := range chatRoles {
		if e := p.roles[role]; p.prompted(role) {
			chat, err := l.chat(ctx, e)
			if err != nil {
				return parts, err
			}
			parts.Roles[role] = model.Caller{Chat: chat, Overrides: p.overrides, Sampling: e.sampling}
		}
	}
	if use&(ToSearch|ToAsk) != 0 && p.system().UsesSearch && p.Search.Method == lacemem.MethodHybrid && p.Search.Hybrid.RerankDepth > 0 {
		if parts.Reranker, err = l.reranker(ctx); err != nil {
			return parts, err
		}
	}
	if use&ToAsk == 0 {
		return parts, nil
	}
	local, err := l.localRoles(ctx, &parts)
	if err == nil {
		parts.Strategy, err = p.strategyWith(parts, p.withOutside(parts.WithChat(local)))
	}
	return parts, err
}

// localRoles opens the reader if a local role is to read. Evidence that our search
// has not ranked is skimmed first.
func (l *loader) localRoles(ctx context.Context, parts *systems.Parts) (_ iris.Roles, err error) {
	p := l.plan
	answers := p.roles["answer"].Provider == Local && !p.Iris.NoAnswer
	if answers {
		parts.Reader, err = openInProcess(ctx, l, bert.OpenReader, "reader", inProcess(p.ReaderModel, bert.DefaultReader),
			func(reader *bert.Reader) model.Reader { return l.memo().Reader(reader) })
	}
	if parts.Reader != nil { // without which a checker is of no use
		parts.Checker, err = openInProcess(ctx, l, bert.OpenChecker, "checker", inProcess(p.CheckerModel, bert.DefaultChecker),
			func(checker *bert.Checker) model.Checker { return l.memo().Checker(checker) })
	}
	reads := answers || p.strategy() == strategyIris && (p.roles["assess"].Provider == Local || p.roles["answer"].Provider == Local)
	if err != nil || !reads || p.system().UsesSearch {
		return parts.LocalRoles(), err
	}
	l.skimmer = &systems.Skimmer{Checker: parts.Checker}
	if l.skimmer.Reranker, err = l.reranker(ctx); err == nil && p.roles["embed"].Provider == Local {
		l.skimmer.Embedder, err = l.embedder(ctx, p.roles["embed"])
	}
	return l.skimmer.Roles(parts.Reader), err
}

// A combiningAssessor overrules the loop on whether the verdict is to carry the next query.
type combiningAssessor struct {
	iris.Assessor
	combine bool
}

func (a combiningAssessor) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	s.Config.CombineCalls = a.combine
	return a.Assessor.Assess(ctx, s)
}

func (p *Plan) strategyWith(parts systems.Parts, roles iris.Roles) (memory.Strategy, error) {
	if p.strategy() == strategyIris {
		config := p.Iris
		config.CombineCalls = config.CombineCalls && !p.calledApart("reason", "answer")
		roles.Assessor = combiningAssessor{roles.Assessor, p.Iris.CombineCalls && !p.calledApart("refine", "assess")}
		loop, err := iris.New(config, roles)
		return loop.Ask, err
	}
	if answerer := p.system().Answerer; answerer != nil {
		roles.Answerer = answerer(parts, roles.Answerer)
	}
	return answer.Once{Answerer: roles.Answerer, TopK: p.Iris.TopK, ContextTokens: p.Iris.ContextTokens, NoAnswer: p.Iris.NoAnswer}.Ask, nil
}

// modelNames says what fills each role of the parts, but for the files' own models.
func (l *loader) modelNames(parts systems.Parts) map[string]string {
	p := l.plan
	byRole := map[string]string{"read": nameOf(parts.Reader), "check": nameOf(parts.Checker)}
	for _, role := range slices.Concat(p.system().Roles, p.strategyRoles()) {
		byRole[role] = p.roles[role].String()
	}
	if extractor := p.system().Extractor; extractor != nil {
		byRole["extract"] = extractor.Name()
	}
	if p.system().UsesSearch {
		byRole["rerank"] = nameOf(parts.Reranker)
	} else if l.skimmer != nil {
		byRole["skim"], byRole["rerank"] = nameOf(l.skimmer.Embedder), nameOf(l.skimmer.Reranker)
	}
	return byRole
}

func nameOf(m interface{ Name() string }) string {
	if m == nil {
		return none
	}
	return m.Name()
}

// describeModels says on one line which model fills which roles.
func describeModels(byRole map[string]string) string {
	var order []string
	roles := map[string][]string{}
	for _, role := range slices.Concat(allRoles, []string{"skim", "rerank", "read", "check"}) {
		if name, ok := byRole[role]; ok && name != none {
			order, roles[name] = names.Distinct(append(order, name)), append(roles[name], role)
		}
	}
	for i, name := range order {
		order[i] = name + " (" + strings.Join(roles[name], ", ") + ")"
	}
	return strings.Join(order, "; ")
}
