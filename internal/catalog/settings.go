// Package catalog turns names into things: it holds the settings and the lists of
// systems and benchmarks, and assembles from them the data, the models and the
// memories. It is the only package that knows the providers.
//
// The files follow that order:
//
//   - settings, assign: [Settings] from flags and files
//   - registry: the systems and benchmarks that --system and --data can name
//   - provider, plan: a [Plan], which has settled the server and model of every role
//   - models: the [Models] that a plan names, put together for one system
//   - memories, runs, build: a benchmark's memories, the runs and sweeps over them, and their building ahead of time
//   - personal: a user's own memory
//   - rehearsal: which settings would have an effect, and what a run would cost
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/systems"
)

// Settings is all that a flag, the environment or a file can set, except API
// keys. A setting's key is its path of JSON names, such as iris.top_k.
type Settings struct {
	System   string `json:"system"`
	Strategy string `json:"strategy"` // empty is the system's own
	Preset   string `json:"preset"`
	// Label names a run, and sets it apart from any other with the same settings.
	Label string `json:"label"`
	Questions
	ModelSettings
	Iris   iris.Config          `json:"iris"`
	Search lacemem.SearchConfig `json:"search"`

	// Configs points to each system's own settings, by their key.
	Configs map[string]any `json:"-"`

	Execution
}

// Questions says what is to be asked.
type Questions struct {
	Data     string `json:"data"`
	Sample   bool   `json:"sample"`
	Indices  string `json:"indices"`
	Every    int    `json:"every"` // keeps the first of each so many samples
	Category string `json:"category"`
	Offset   int    `json:"question_offset"`
	Limit    int    `json:"questions_per_case"`

	// File holds the user's own questions. Data is then their conversation, which the rest say how to read.
	File      string `json:"questions"`
	DateOrder string `json:"date_order"`
	Timezone  string `json:"timezone"`
	Encoding  string `json:"encoding"`
	User      string `json:"user"`
}

// ModelSettings names the models. An empty name means the provider's default.
type ModelSettings struct {
	Provider   string `json:"provider"`
	BaseURL    string `json:"base_url"`
	Model      string `json:"model"`       // answers
	SmallModel string `json:"small_model"` // fills the other chat roles
	EmbedModel string `json:"embed_model"`
	// EmbedDimensions asks a hosted embedder for shorter vectors; 0 does not.
	EmbedDimensions int            `json:"embed_dimensions"`
	RerankModel     string         `json:"rerank_model"`
	ReaderModel     string         `json:"reader_model"`
	CheckerModel    string         `json:"checker_model"`
	Precision       string         `json:"precision"`
	Prompts         string         `json:"prompts"` // a folder of templates that replace built-in ones
	Sampling        model.Sampling `json:",inline"` // of every chat role
	Roles           Roles          `json:"roles"`
}

// Roles holds what sets each role apart from the rest.
type Roles struct {
	Extract  Role `json:"extract"`
	Entities Role `json:"entities"`
	Assess   Role `json:"assess"`
	Refine   Role `json:"refine"`
	Reason   Role `json:"reason"`
	Answer   Role `json:"answer"`
	Embed    Role `json:"embed"`
}

// all lists the chat roles in their order, and then the embedder.
func (r *Roles) all() []*Role {
	return []*Role{&r.Extract, &r.Entities, &r.Assess, &r.Refine, &r.Reason, &r.Answer, &r.Embed}
}

// A Role is one role's own model, endpoint and sampling.
type Role struct {
	Model     string         `json:"model"`
	Provider  string         `json:"provider"`
	BaseURL   string         `json:"base_url"`
	APIKeyEnv string         `json:"api_key_env"` // the variable that holds the key
	Sampling  model.Sampling `json:",inline"`
}

// namesModel reports whether the role says anything of its model or server.
func (r Role) namesModel() bool { return r != Role{Sampling: r.Sampling} }

// Execution is how the work is done. None of it changes an answer.
type Execution struct {
	DB          string  `json:"db"`
	OutputDir   string  `json:"output_dir"`
	Concurrency int     `json:"concurrency"`
	Shard       string  `json:"shard"`
	Repeats     int     `json:"repeats"`
	Offline     bool    `json:"offline"`
	DryRun      bool    `json:"-"` // only ever a flag
	Private     bool    `json:"-"` // a Plan takes it from its Environment
	NoCache     bool    `json:"no_cache"`
	MaxCost     float64 `json:"max_cost"`   // dollars; 0 is no limit
	Prices      string  `json:"prices"`     // a file of prices that replace built-in ones
	RateLimit   float64 `json:"rate_limit"` // requests a minute to each endpoint; 0 is no limit
	Timeout     float64 `json:"timeout"`    // seconds for one request; 0 is the providers' default
	Retries     int     `json:"retries"`    // after a server fault; 0 is the providers' default, and -1 none
}

// Defaults that the command line's help shows.
const (
	DefaultOutputDir   = "results/memory_retrieval/irr_v5"
	DefaultConcurrency = 8
)

// Limits far above any use, so that a slip of the keyboard is refused.
const (
	maxConcurrency = 4096
	maxLabel       = 60
	maxRepeats     = 1000
	maxTimeout     = 24 * 60 * 60
)

var presets = map[string]func() (iris.Config, lacemem.SearchConfig){
	"default":   func() (iris.Config, lacemem.SearchConfig) { return iris.Default(), lacemem.DefaultSearch() },
	"paper":     func() (iris.Config, lacemem.SearchConfig) { return iris.Paper(), lacemem.PaperSearch() },
	"reference": func() (iris.Config, lacemem.SearchConfig) { return iris.Reference(), lacemem.ReferenceSearch() },
}

// What --preset and --precision can name.
var (
	Presets    = slices.Sorted(maps.Keys(presets))
	Precisions = []string{string(bert.Int8), string(bert.Int16), string(bert.Float32)}
)

// NewSettings applies assignments, in order, to the preset that the last of
// them to name one chose, and checks the result.
func NewSettings(assignments []Assignment) (Settings, error) {
	s := Settings{
		System: systems.EviMem, Preset: "default",
		Questions: Questions{Every: 1, Limit: python.NoLimit},
		Execution: Execution{OutputDir: DefaultOutputDir, Concurrency: DefaultConcurrency, Repeats: 1},
	}
	s.applyConfigs()
	// The first pass finds the preset and the system, whose constants the second then overrides.
	err := s.assign(assignments)
	if err = cmp.Or(err, oneOf("preset", s.Preset, Presets)); err != nil {
		return Settings{}, err
	}
	if s.applyDefaults(); s.Provider == Ollama {
		s.Concurrency = 1 // it answers one request at a time, and keeps only the last one's prefix
	}
	_ = s.assign(assignments) // as it did the first time
	return s, s.validate()
}

// Assigned returns what the assignments alone say, with no default and no check.
func Assigned(assignments []Assignment) (s Settings) {
	s.applyConfigs()
	_ = s.assign(assignments) // NewSettings reports it
	return s
}

// validate returns the first fault.
func (s Settings) validate() error {
	_, unreadable := questions.Options(s.Source().Questions)
	err := cmp.Or(
		oneOf("system", s.System, Systems()),
		oneOf("strategy", s.strategy(), Strategies),
		Refuse(s.system().NoLoop != "" && s.strategy() == strategyIris, "--system %s cannot go with --strategy iris: %s", s.System, s.system().NoLoop),

		Refuse(s.Sample && s.Data != "", "--sample and --data each name the data: give only one"),
		Refuse(s.File != "" && s.Data == "", QuestionsAlone),
		Refuse(s.Every < 1, "--every must be at least 1"),
		Refuse(s.Offset < 0, "--question-offset cannot be negative"),
		Refuse(s.Limit < 1, "--questions-per-case must be at least 1"),
		Refuse(s.Indices != "" && len(s.SampleIDs()) == 0, "--indices names no sample"),
		unreadable,

		Refuse(s.Concurrency < 1 || s.Concurrency > maxConcurrency, "--concurrency must be from 1 to %d", maxConcurrency),
		Refuse(s.Repeats < 1 || s.Repeats > maxRepeats, "--repeats must be from 1 to %d", maxRepeats),
		Refuse(s.Timeout < 0 || s.Timeout > maxTimeout, "--timeout must be from 0 to %d seconds", maxTimeout),
		Refuse(s.MaxCost < 0 || s.RateLimit < 0, "--max-cost and --rate-limit cannot be negative"),
		Refuse(s.Offline && s.NoCache, "--offline replays cached replies, so it cannot go with --no-cache"),
		Refuse(s.OutputDir == "", "--output-dir is empty"),
		Refuse(strings.ContainsAny(s.Label, "#[") || len(s.Label) > maxLabel, "a label has at most %d bytes, and neither # nor [", maxLabel),

		Refuse(s.EmbedDimensions < 0, "embed_dimensions cannot be negative"),
		oneOf("precision", s.Precision, Precisions, ""),
		s.Iris.Validate(), s.Search.Validate(), s.Sampling.Validate(),
	)
	if config := s.config(s.System); config != nil {
		err = cmp.Or(err, config.Validate())
	}
	for i, role := range s.Roles.all() {
		fault := role.Sampling.Or(s.Sampling).Validate()
		err = cmp.Or(err, Refuse(fault != nil, "the role %s: %w", allRoles[i], fault))
	}
	return err
}

// SampleIDs lists the samples that Indices names.
func (q Questions) SampleIDs() []string { return names.Split(q.Indices) }

// A UsageError is a mistake in the command rather than a failure of the work.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// AsUsage marks an error, if there is one, as wrong usage.
func AsUsage(err error) error { return Refuse(err != nil, "%w", err) }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Refuse is [Usagef] if something is wrong, and else nil, so that checks can be listed in [cmp.Or].
func Refuse(wrong bool, format string, args ...any) error {
	if !wrong {
		return nil
	}
	return Usagef(format, args...)
}

// oneOf refuses a name that is neither among the choices nor among those that go unsaid.
func oneOf(what, name string, choices []string, unsaid ...string) error {
	if slices.Contains(choices, name) || slices.Contains(unsaid, name) {
		return nil
	}
	return unknown(what, name, choices)
}

func unknown(what, name string, choices []string) error {
	guess := ""
	if nearest := names.Nearest(name, choices); nearest != "" {
		guess = " (did you mean " + nearest + "?)"
	}
	return Usagef("unknown %s %q%s; the choices are %s", what, name, guess, strings.Join(choices, ", "))
}

func (e Execution) timeout() time.Duration { return time.Duration(e.Timeout * float64(time.Second)) }

// WriteYAML writes the settings as a file that [ReadFile] reads back.
func (s Settings) WriteYAML(w io.Writer) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(s.public()), encoder.Close())
}

// public returns the settings as nested maps, without the secrets that a URL can hold.
func (s Settings) public() map[string]any {
	tree := map[string]any{}
	for _, f := range s.fields() {
		if strings.HasPrefix(f.key, "roles.") && f.value.IsZero() {
			continue
		}
		group, path := tree, strings.Split(f.key, ".")
		for ; len(path) > 1; path = path[1:] {
			if group[path[0]] == nil {
				group[path[0]] = map[string]any{}
			}
			group = group[path[0]].(map[string]any)
		}
		if group[path[0]] = f.value.Interface(); isURL(f.key) {
			group[path[0]] = names.PublicURL(fmt.Sprint(f.value))
		}
	}
	return tree
}

func isURL(key string) bool { return strings.HasSuffix(key, "url") }
