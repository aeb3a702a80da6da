package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/bench/clones"
	"github.com/evimem-go/evimem/bench/longmemeval"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems"
	"github.com/evimem-go/evimem/systems/external"
)

const (
	strategyIris = "iris"
	strategyOnce = "once"
)

// Strategies lists what --strategy can name.
var Strategies = []string{strategyIris, strategyOnce}

// registered holds what --system can name.
var registered = lo.KeyBy(systems.BuiltIn(), func(s systems.System) string { return s.Name })

// systemName is safe in a folder's name, a list with commas and a setting's key.
var systemName = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)

// AddSystem lets --system name one more. No command may be running.
func AddSystem(s systems.System) error {
	key, config := configKey(s.Name), reflect.TypeOf(s.Config)
	shadows := func(f field) bool { return f.key == key || strings.HasPrefix(f.key, key+".") }
	plain := s.Config == nil || config.Kind() == reflect.Struct && config.Comparable()
	err := cmp.Or(
		Refuse(!systemName.MatchString(s.Name), "a system's name has small letters, digits and hyphens, unlike %q", s.Name),
		Refuse(slices.Contains(Systems(), s.Name) || slices.ContainsFunc(new(Settings).fields(), shadows), "the name %s is taken", s.Name),
		Refuse(s.Open == nil && !s.UpperBound, "the system %s has no Open", s.Name),
		Refuse(!plain, "the Config of %s must be a struct of strings, numbers and booleans, unlike %T", s.Name, s.Config),
		Refuse(len(names.Union(s.Roles, chatRoles)) > len(chatRoles), "the roles of %s must be among %s", s.Name, strings.Join(chatRoles, ", ")),
	)
	if err == nil {
		registered[s.Name] = s
	}
	return err
}

// Systems lists what --system can name.
func Systems() []string { return slices.Sorted(maps.Keys(registered)) }

func (s Settings) system() systems.System { return registered[s.System] }

// drawsTuples reports whether the system has all of LaceMem, with the extract role's tuples.
func (s Settings) drawsTuples() bool {
	return s.system().Database != nil && s.system().Extractor == nil
}

func configKey(system string) string { return strings.ReplaceAll(system, "-", "_") }

// config returns a system's own settings, or nil if it has none.
func (s Settings) config(system string) systems.Config {
	if config, ok := s.Configs[configKey(system)]; ok {
		return reflect.ValueOf(config).Elem().Interface().(systems.Config)
	}
	return nil
}

// memoryServer is where a system keeps its memory, if another program does, and whether that answers too.
func (s Settings) memoryServer(system string) (url string, answers bool) {
	if server := registered[system].Server; server != nil {
		return server(s.config(system))
	}
	return "", false
}

// strategy is the one that was asked for, or else the system's own.
func (s Settings) strategy() string {
	if s.system().Loops {
		return cmp.Or(s.Strategy, strategyIris)
	}
	return cmp.Or(s.Strategy, strategyOnce)
}

// applyDefaults sets the constants of the preset and of every system.
func (s *Settings) applyDefaults() {
	s.Iris, s.Search = presets[s.Preset]()
	s.Iris.TopK = cmp.Or(s.system().TopK, s.Iris.TopK)
	s.applyConfigs()
}

func (s *Settings) applyConfigs() {
	s.Configs = map[string]any{}
	for name, system := range registered {
		if system.Config != nil {
			config := reflect.New(reflect.TypeOf(system.Config))
			config.Elem().Set(reflect.ValueOf(system.Config))
			s.Configs[configKey(name)] = config.Interface()
		}
	}
}

// fitSystem drops the models that the system and its strategy have no use for.
func (p *Plan) fitSystem() error {
	system := p.system()
	used := slices.Concat(system.Roles, p.strategyRoles())
	// Local roles skim with the in-process embedder, whatever the store does.
	if p.storeEmbeds() || p.roles["embed"].Provider == Local {
		used = append(used, "embed")
	}
	p.roles = p.only(used...).roles
	if system.Adjust != nil {
		system.Adjust(&p.Iris, &p.Search)
	}
	if server, answers := p.memoryServer(p.System); answers {
		p.roles["answer"] = endpoint{Provider: external.Name, Model: external.Name, BaseURL: server}
		return Refuse(p.strategy() == strategyIris || p.Iris.NoAnswer || p.Roles.Answer != (Role{}),
			"the server of %s is set to search and answer by itself: give --strategy once, and neither --no-answer nor a model for the answer role", p.System)
	}
	return Refuse(system.NeedsChat && p.roles["answer"].Provider == Local,
		"--system %s needs a chat model to read its evidence: set an API key, or give --base-url and --model", p.System)
}

func (s Settings) strategyRoles() []string {
	if s.strategy() == strategyIris {
		return loopRoles
	}
	return []string{"answer"}
}

func (s Settings) storeEmbeds() bool { return !s.system().Keywords && s.system().Server == nil }

// promptsOf returns the templates that the systems' chat roles can use.
func promptsOf(names ...string) []fs.FS {
	files := []fs.FS{iris.Prompts(), answer.Prompts()}
	for _, name := range names {
		if prompts := registered[name].Prompts; prompts != nil {
			files = append(files, prompts)
		}
	}
	return files
}

// changedPrompts names the system's templates that the user's differ from.
func (p *Plan) changedPrompts() []string {
	if p.overrides == nil {
		return nil
	}
	// The run reports a template that cannot be read.
	builtIn, _ := model.PromptHashes(nil, promptsOf(p.System)...)
	inEffect, _ := model.PromptHashes(p.overrides, promptsOf(p.System)...)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(inEffect)), func(name string) bool { return inEffect[name] == builtIn[name] })
}

// WritePrompts writes the built-in prompts into a folder. It keeps any that are
// there, and says of each file which it did.
func WritePrompts(dir string, report func(path string, kept bool)) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, files := range promptsOf(Systems()...) {
		templates, _ := fs.Glob(files, "*") // fails only for a bad pattern
		for _, name := range templates {
			path := filepath.Join(dir, name)
			text, err := fs.ReadFile(files, name)
			_, absent := os.Lstat(path)
			if err == nil && absent != nil {
				err = input.WriteFile(path, text)
			}
			if err != nil {
				return err
			}
			report(path, absent == nil)
		}
	}
	return nil
}

// outsideRoles are those that another program can fill, as the model "external".
var outsideRoles = []string{"assess", "refine", "answer"}

func (e endpoint) isOutside() bool { return e.Model == external.Name }

func (p *Plan) outsideEndpoint(name string, role Role) (endpoint, error) {
	e, err := p.hosted(name, role)
	return e, cmp.Or(
		Refuse(!slices.Contains(outsideRoles, name), "an outside program cannot fill the %s role, only %s", name, strings.Join(outsideRoles, ", ")),
		Refuse(role.BaseURL == "" || (external.Config{URL: role.BaseURL}).Validate() != nil,
			"say where the outside program listens, with no password or query: --role-base-url %s=http://HOST:PORT", name),
		err,
	)
}

// withOutside hands the roles that other programs fill over to them.
func (p *Plan) withOutside(roles iris.Roles) iris.Roles {
	if e := p.roles["assess"]; e.isOutside() {
		roles.Assessor = external.NewRole(e.BaseURL, e.key, p.timeout())
	}
	if e := p.roles["refine"]; e.isOutside() {
		roles.Refiner = external.NewRole(e.BaseURL, e.key, p.timeout())
	}
	if e := p.roles["answer"]; e.isOutside() {
		roles.Answerer = external.NewRole(e.BaseURL, e.key, p.timeout())
	}
	return roles
}

// benchmarks are asked in this order whether they recognise a source. The first
// takes whatever comes with --questions, and the last is the default.
var benchmarks = []datasets.Benchmark{
	questions.Benchmark(), questions.Everyday(), longmemeval.Benchmark(), clones.RealTalk(), clones.BEAM(), clones.RHELM(), locomo.Benchmark(),
}

func defaultBenchmark() datasets.Benchmark { return benchmarks[len(benchmarks)-1] }

// AddBenchmark registers a benchmark, ahead of the built-in ones.
func AddBenchmark(b datasets.Benchmark) error {
	if b.Name == "" || b.Recognise == nil || b.Read == nil || b.Chat != nil && b.Prompts == nil {
		return errors.New("a benchmark needs a Name, Recognise and Read, and Prompts if it has a Chat")
	}
	for _, other := range benchmarks {
		if strings.EqualFold(other.Name, b.Name) || slices.ContainsFunc(b.Downloads, func(d datasets.Download) bool { return downloadOf(other, d.Name) != nil }) {
			return fmt.Errorf("the benchmark %s, or one of its downloads, has a name that %s has", b.Name, other.Name)
		}
	}
	benchmarks = slices.Insert(benchmarks, 1, b)
	return nil
}

// DownloadNames lists the names that --data knows, the default first.
func DownloadNames() (names []string) {
	for _, b := range slices.Backward(benchmarks) {
		for _, d := range b.Downloads {
			names = append(names, d.Name)
		}
		names = append(names, b.Builtins...)
	}
	return names
}

// downloadOf finds the download that --data names, if any.
func downloadOf(b datasets.Benchmark, name string) *datasets.Download {
	for _, d := range b.Downloads {
		if d.Name == name || d.Copy != "" && filepath.Clean(name) == filepath.FromSlash(d.Copy) {
			return &d
		}
	}
	return nil
}

// QuestionsAlone is the refusal of questions without a conversation.
const QuestionsAlone = "--questions needs --data, which names the export or the memory that they are about"

// Source is the data that the settings name, as they name it.
func (q Questions) Source() datasets.Source {
	return datasets.Source{
		Path: q.Data, Builtin: q.Sample,
		Questions: datasets.QuestionFile{Path: q.File, DateOrder: q.DateOrder, Timezone: q.Timezone, Encoding: q.Encoding, User: q.User},
	}
}

// LoadData reads a source. A download's name stands for its files, unless a
// file or a clone has that name too, and no name at all for the default benchmark's.
func LoadData(ctx context.Context, s datasets.Source, offline bool, progress io.Writer) (_ *datasets.Data, err error) {
	if s.Questions.Path == "" {
		s.Questions = datasets.QuestionFile{} // the rest is about them
	}
	if s.Path == "" && !s.Builtin {
		s.Path = defaultBenchmark().Downloads[0].Name
	}
	info, absent := os.Stat(s.Path)
	for _, b := range benchmarks {
		if slices.Contains(b.Builtins, s.Path) && (s.Builtin || absent != nil || info.IsDir()) && s.Questions.Path == "" {
			return b.Load(ctx, datasets.Source{Path: s.Path, Builtin: true})
		}
		if d := downloadOf(b, s.Path); d != nil && (absent != nil || info.IsDir()) && !b.Recognise(s) {
			if s.Path, err = d.Fetch(ctx, offline, progress); err != nil {
				return nil, err
			}
			break
		}
	}

	var data *datasets.Data
	switch i := slices.IndexFunc(benchmarks, func(b datasets.Benchmark) bool { return b.Recognise(s) }); {
	case i >= 0:
		data, err = benchmarks[i].Load(ctx, s)
	case errors.Is(absent, fs.ErrNotExist):
		err = fmt.Errorf("the data file %s does not exist", s.Path)
	case absent != nil:
		err = absent
	default:
		err = fmt.Errorf("the folder %s is no benchmark's: name a file in it", s.Path)
	}
	if err != nil && s.Questions.Path == "" && questions.IsConversation(s.Path) {
		err = fmt.Errorf("%s is a conversation, not a benchmark: give your questions about it with --questions FILE", s.Path)
	}
	return data, err
}

// ReadErrata reads corrections in the benchmark's own form. Without one they are in
// that of locomo-audit, which takes the question IDs of any benchmark.
func ReadErrata(b datasets.Benchmark, path string) ([]datasets.Erratum, error) {
	if b.ReadErrata == nil {
		return locomo.ReadErrata(path)
	}
	return b.ReadErrata(path)
}
