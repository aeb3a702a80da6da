// Package systems says what the harness needs to know of a memory system, and
// lists the built-in ones. Nothing that a system is given can hold a gold answer.
package systems

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/dumf"
	"github.com/evimem-go/evimem/systems/external"
	"github.com/evimem-go/evimem/systems/nemori"
	"github.com/evimem-go/evimem/systems/remo"
)

// A System is what --system can name. Only Name and Open are required.
type System struct {
	Name string
	// Open opens or creates the store of one conversation. It must be cheap, and
	// call no model or server. With an empty path it keeps nothing on disk.
	//
	// A store that is also a [memory.System] answers for itself. One with a method
	// Recipe() string gets other files whenever that text changes.
	Open func(ctx context.Context, path string, p Parts) (memory.Store, error)
	// Remove deletes a store for --rebuild. Left nil, it is [base.Remove].
	Remove func(ctx context.Context, path string) error

	// Roles are the chat roles that the store uses: "extract" as it is built, and
	// "refine" as it is searched. Prompts holds their templates, for --prompts.
	Roles   []string
	Prompts fs.FS
	// Config holds the defaults of its own settings. It is a struct, whose fields
	// --set and --grid know by their JSON names.
	Config Config
	// TopK, if set, replaces the preset's.
	TopK int
	// Adjust, if set, overrules the settings that the system cannot follow.
	Adjust func(*iris.Config, *lacemem.SearchConfig)

	// Loops makes IRIS its usual strategy, in place of one search.
	Loops bool
	// NoLoop, if set, says why IRIS cannot run over it.
	NoLoop string
	// Answerer, if set, returns what answers from one search, in place of the usual.
	Answerer func(p Parts, usual answer.Answerer) answer.Answerer

	Keywords  bool // it needs no embedder
	NeedsChat bool // only a chat model can answer from its evidence
	Unranked  bool // its evidence is in no order of merit, so it has no recall
	// UpperBound says that it has no store. Its strategy is handed each question's
	// labelled turns, and its results are marked as such.
	UpperBound bool
	// UsesSearch says that it follows the Search and the Reranker of its Parts, so
	// that the local roles need not skim its evidence.
	UsesSearch bool

	// Server, if set, says that its memory is another program's, which a dry run leaves
	// alone. It returns where that listens, and whether it also writes the answers.
	Server func(Config) (url string, answers bool)
	// Database, if set, says that its files are LaceMem databases, which precompute
	// can complete. It returns the one under a store that Open gave.
	Database func(memory.Store) *lacemem.Memory
	// Extractor, if set, draws such a database's tuples in place of the extract role.
	Extractor lacemem.Extractor
}

// A Config is a system's own settings.
type Config interface{ Validate() error }

// Parts are what a store is made from.
type Parts struct {
	// Models are those that the command chose. Any may be missing; see [evimem.Models.Caller].
	evimem.Models
	// EmbedderNamed says that the user chose the embedder.
	EmbedderNamed bool
	// Config has the type of [System.Config], with the user's settings.
	Config Config
	// Source is a fingerprint of the conversation.
	Source string
	// Timeout bounds one request to a server; 0 leaves it to the system.
	Timeout time.Duration
	// Progress, if set, hears how far each stage of a build has got.
	Progress func(stage string, done, total int)
}

// Base returns the options for a store that stands on package base.
func (p Parts) Base() base.Options {
	return base.Options{Embedder: p.Embedder, Source: p.Source, Concurrency: p.Concurrency, Progress: p.Progress}
}

// EviMem is the name of the default system.
const EviMem = "evimem"

// BuiltIn returns the systems that every program has.
func BuiltIn() []System {
	return []System{{
		Name: EviMem, Open: openEviMem, Remove: lacemem.Remove, Database: databaseOf, UsesSearch: true,
		Roles: []string{"extract"}, Prompts: lacemem.Prompts(), Loops: true,
	}, {
		Name: "hybrid", Open: openEviMem, Remove: lacemem.Remove, Database: databaseOf, UsesSearch: true, Extractor: noTuples{},
		Adjust: func(_ *iris.Config, search *lacemem.SearchConfig) { search.Method = lacemem.MethodHybrid },
	}, {
		Name: "bm25", Open: OpenBM25, Keywords: true,
	}, {
		Name: "dense", Open: openDense,
	}, {
		Name: "full-context", Open: openFullContext, Config: fullContext{Window: 128_000}, // gpt-4o's
		Keywords: true, NeedsChat: true, Unranked: true, NoLoop: "there is nothing left to search for",
		Adjust: func(loop *iris.Config, _ *lacemem.SearchConfig) { loop.ContextTokens = 0 },
	}, {
		Name: "gold", UpperBound: true, Keywords: true, NoLoop: "it is handed its evidence",
	}, {
		Name: "nemori", Config: nemori.Default(), Roles: []string{"extract"}, Prompts: nemori.Prompts(), TopK: 10,
		Open: func(ctx context.Context, path string, p Parts) (memory.Store, error) {
			return nemori.Open(ctx, path, nemori.Options{Options: p.Base(), Config: p.Config.(nemori.Config), Writer: p.Caller("extract")})
		},
		Answerer: func(p Parts, usual answer.Answerer) answer.Answerer {
			if caller := p.Caller("answer"); caller.Chat != nil {
				return nemori.Answerer{Caller: caller}
			}
			return usual
		},
	}, {
		Name: "dumf", Config: dumf.Default(), Roles: []string{"extract", "refine"}, Prompts: dumf.Prompts(), TopK: 80,
		Open: func(ctx context.Context, path string, p Parts) (memory.Store, error) {
			return dumf.Open(ctx, path, dumf.Options{Options: p.Base(), Config: p.Config.(dumf.Config), Writer: p.Caller("extract"), Expander: p.Caller("refine")})
		},
		Answerer: func(p Parts, usual answer.Answerer) answer.Answerer {
			return dumf.Answerer{Config: p.Config.(dumf.Config), Caller: p.Caller("answer"), Helper: p.Caller("refine"), Local: usual}
		},
	}, {
		Name: "remo", Config: remo.Default(), Roles: []string{"extract"}, Prompts: remo.Prompts(),
		Open: func(ctx context.Context, path string, p Parts) (memory.Store, error) { return OpenRemo(ctx, path, p) },
	}, {
		Name: external.Name, Config: external.Default(),
		Server: func(c Config) (string, bool) { return c.(external.Config).URL, c.(external.Config).Answers },
		Open: func(ctx context.Context, path string, p Parts) (memory.Store, error) {
			opts := external.Options{Options: p.Base(), Config: p.Config.(external.Config), Key: os.Getenv(external.KeyVariable), Timeout: p.Timeout}
			if opts.Config.Answers {
				return external.OpenSystem(ctx, path, opts)
			}
			return external.Open(ctx, path, opts)
		},
	}}
}

// OpenRemo opens a REMO tree, for a run or for the server.
func OpenRemo(ctx context.Context, path string, p Parts) (*remo.Store, error) {
	return remo.Open(ctx, path, remo.Options{Options: p.Base(), Config: p.Config.(remo.Config), Writer: p.Caller("extract")})
}

// eviMem is the library's memory, so a run measures what a program gets.
type eviMem struct{ *evimem.Memory }

var _ memory.System = eviMem{}

func openEviMem(ctx context.Context, path string, p Parts) (memory.Store, error) {
	// A run must not depend on the day, so only the data dates a question.
	opts := evimem.Options{Models: &p.Models, Source: p.Source, EmbedderNamed: p.EmbedderNamed, Now: func() time.Time { return time.Time{} }}
	if p.Progress != nil {
		opts.Progress = func(stage lacemem.Stage, done, total int) { p.Progress(string(stage), done, total) }
	}
	m, err := evimem.Open(ctx, path, opts)
	return eviMem{m}, err
}

func databaseOf(store memory.Store) *lacemem.Memory { return store.(eviMem).Store() }

// Add stores every turn under the ID that the gold knows it by, or none.
func (m eviMem) Add(ctx context.Context, turns []memory.Turn) error { return m.Store().Add(ctx, turns) }

func (m eviMem) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	return m.Store().Retrieve(ctx, q)
}
