package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/openai"
)

// Models opens each model once, behind the cache, for all the configurations of
// a command. What it returns is safe for concurrent use; it is not.
type Models struct {
	execution Execution
	progress  io.Writer
	warn      func(string)

	cache     *cache.Cache // nil until a model needs it
	clients   map[endpoint]client
	inProcess map[string]opened
	rebuilt   sync.Map // the databases that this command has deleted already
	closers   []io.Closer
}

type client interface {
	Chat(name string) model.Chat
	Embedder(name string, dimensions int) model.Embedder
}

type opened struct {
	model any
	err   error
}

// NewModels shows downloads on progress, and passes each distinct warning to warn once.
func NewModels(e Execution, progress io.Writer, warn func(string)) *Models {
	var warned sync.Map
	return &Models{
		execution: e, progress: progress,
		warn: func(message string) {
			if _, again := warned.LoadOrStore(message, true); !again {
				warn(message)
			}
		},
		clients: map[endpoint]client{}, inProcess: map[string]opened{},
	}
}

// Close releases the cache and the clients.
func (m *Models) Close() (err error) {
	for _, c := range m.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

// Chat opens a chat model by name, on the plan's provider, for a role outside
// the memory system, such as a judge.
func (m *Models) Chat(ctx context.Context, p *Plan, role, name string) (model.Chat, error) {
	e, err := p.hosted(role, Role{Model: name})
	if err != nil {
		return nil, err
	}
	return m.chat(ctx, e)
}

func (m *Models) chat(ctx context.Context, e endpoint) (model.Chat, error) {
	c, err := m.client(ctx, e)
	if err != nil {
		return nil, err
	}
	return m.memo().Chat(c.Chat(e.Model)), nil
}

func (m *Models) client(ctx context.Context, e endpoint) (c client, err error) {
	server := endpoint{Provider: e.Provider, BaseURL: e.BaseURL, key: e.key}
	if c, ok := m.clients[server]; ok {
		return c, nil
	}
	how := model.Endpoint{
		BaseURL: e.BaseURL, APIKey: e.key, Offline: m.execution.Offline || m.execution.DryRun, Warn: m.warn,
		Timeout: time.Duration(m.execution.Timeout * float64(time.Second)),
		Retries: m.execution.Retries, RequestsPerMinute: m.execution.RateLimit,
	}
	if e.Provider == Google {
		c, err = gemini.New(ctx, how)
	} else {
		c, err = openai.New(how)
	}
	if err != nil {
		return nil, err
	}
	if closer, ok := c.(io.Closer); ok {
		m.closers = append(m.closers, closer)
	}
	m.clients[server] = c
	return c, nil
}

// memo opens the cache. Work goes on without its file, only at more cost.
func (m *Models) memo() *cache.Cache {
	if m.cache == nil && !m.execution.NoCache {
		dir, err := fetch.CacheDir()
		if err == nil {
			m.cache, err = cache.Open(dir)
		}
		if err != nil {
			m.warn(fmt.Sprintf("replies are not cached, as the cache cannot be opened (%v); IRIS_CACHE names another folder", err))
		} else {
			m.closers = append(m.closers, m.cache)
		}
	}
	if m.cache == nil {
		m.cache = cache.InMemory()
	}
	return m.cache
}

// A kit hands one configuration its models, and notes each that it must do without.
type kit struct {
	*Models
	plan      *Plan
	fallbacks []string
	private   bool // the texts are a person's own, and nothing made from them is cached on disk
}

func (k *kit) memo() *cache.Cache {
	if k.private {
		return cache.InMemory()
	}
	return k.Models.memo()
}

func (k *kit) fallBack(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	k.warn(message)
	if !slices.Contains(k.fallbacks, message) {
		k.fallbacks = append(k.fallbacks, message)
	}
}

// embedder returns nil if there is to be none, or none can be had.
func (k *kit) embedder(ctx context.Context, e endpoint) (model.Embedder, error) {
	if e.Provider != Local {
		c, err := k.client(ctx, e)
		if err != nil {
			return nil, err
		}
		return k.memo().Embedder(c.Embedder(e.Model, k.plan.EmbedDimensions)), nil
	}
	embedder, err := openInProcess(ctx, k, bert.OpenEmbedder, "embedder", e, "searching by KEYWORDS ALONE")
	if embedder == nil {
		return nil, err
	}
	return k.memo().Embedder(embedder), nil
}

func (k *kit) reranker(ctx context.Context) (model.Reranker, error) {
	reranker, err := openInProcess(ctx, k, bert.OpenReranker, "reranker", inProcess(k.plan.RerankModel, bert.DefaultReranker), "going on WITHOUT RERANKING")
	if reranker == nil {
		return nil, err
	}
	return k.memo().Reranker(reranker), nil
}

func (k *kit) reader(ctx context.Context) (model.Reader, error) {
	reader, err := openInProcess(ctx, k, bert.OpenReader, "reader", inProcess(k.plan.ReaderModel, bert.DefaultReader), "answering by RULES ALONE")
	if reader == nil {
		return nil, err
	}
	return k.memo().Reader(reader), nil
}

func inProcess(name, usual string) endpoint {
	if name == Local {
		name = usual
	}
	return endpoint{Provider: Local, Model: cmp.Or(name, usual), named: name != ""}
}

// openInProcess returns nil for a model that is switched off, or whose weights
// cannot be had when nobody asked for them by name.
func openInProcess[T any](ctx context.Context, k *kit, open func(context.Context, string, bert.Options) (*T, error), kind string, e endpoint, instead string) (*T, error) {
	if e.Model == none {
		return nil, nil
	}
	id := kind + " " + k.plan.Precision + " " + e.Model
	result, ok := k.inProcess[id]
	if !ok {
		result.model, result.err = open(ctx, e.Model, bert.Options{
			Offline: k.execution.Offline, Progress: k.progress, Precision: bert.Precision(k.plan.Precision),
		})
		k.inProcess[id] = result
	}
	switch {
	case result.err == nil:
		return result.model.(*T), nil
	case e.named || ctx.Err() != nil || !errors.Is(result.err, bert.ErrUnavailable):
		return nil, result.err
	}
	k.fallBack("no %s, so %s, with lower scores: %v", kind, instead, result.err)
	return nil, nil
}
