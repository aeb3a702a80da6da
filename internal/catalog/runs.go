package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/systems"
)

// Work is the conversations and questions that a command is to go through.
type Work struct {
	Plans     []*Plan // more than one in a sweep
	Data      *datasets.Data
	Selection run.Selection
	Shard     run.Shard
	All       []datasets.Sample // of the whole run, which every shard must describe alike
	Mine      []datasets.Sample // those of this shard
	Rebuild   bool
	NoEmbed   bool
	Baseline  string // names a row of a sweep, if the user did
	Against   []int  // for each plan, the one that it is measured against
}

// Prepare admits the plans for a use, and chooses the work that the first one's
// settings ask for. The use ToAsk takes questions, and ToAdd samples alone. ToSearch,
// which is precompute's, takes samples only if the settings name some data.
func (m *Models) Prepare(ctx context.Context, w *Work, use Use) (err error) {
	s := w.Plans[0].Settings
	w.Shard, err = run.ParseShard(s.Shard, os.Getenv)
	if err := cmp.Or(w.chooseBaselines(), err); err != nil {
		return AsUsage(err)
	}
	if use&ToAsk == 0 {
		w.Plans = []*Plan{w.Plans[0].forUse(use)}
	} else if err := checkEffects(ctx, w.Plans); err != nil {
		return err
	}
	if err := m.admit(ctx, w.Plans...); err != nil || use == ToSearch && !s.Sample && s.Data == "" {
		return err
	}
	if w.Data, err = LoadData(ctx, s.Source(), s.Offline, m.progress.Writer()); err != nil {
		return err
	}
	if err = w.choose(s, use&ToAsk != 0); err == nil && use&ToAsk != 0 {
		m.progress.Warn(w.Data.Warnings...)
	}
	return AsUsage(err)
}

func (w *Work) choose(s Settings, withQuestions bool) error {
	ids := s.SampleIDs()
	named := slices.DeleteFunc(slices.Clone(w.Data.Samples), func(s datasets.Sample) bool { return len(ids) > 0 && !slices.ContainsFunc(ids, s.Is) })
	named = run.Part(named, run.Shard{Count: s.Every})
	w.Selection = run.Selection{Category: s.Category, Offset: s.Offset, Limit: python.Limit(s.Limit)}
	for _, sample := range named {
		if sample.Cases = selected(sample.Cases, w.Selection); !withQuestions {
			sample.Cases = nil
		}
		if !withQuestions || len(sample.Cases) > 0 {
			w.All = append(w.All, sample)
		}
	}
	w.Mine = run.Part(w.All, w.Shard)
	return cmp.Or(
		w.Data.Check(ids, s.Category),
		Refuse(len(named) > 1 && s.DB != "" && !strings.Contains(s.DB, samplePlaceholder),
			"--db names one file for %d samples: put %s in it, or choose one sample with --indices", len(named), samplePlaceholder),
		Refuse(len(w.All) == 0, "no question is selected: check --indices, --category and --question-offset"),
	)
}

// selected keeps the cases of the selection's category, and then its slice of them.
func selected(cases []datasets.Case, s run.Selection) []datasets.Case {
	cases = slices.DeleteFunc(slices.Clone(cases), func(c datasets.Case) bool { return s.Category != "" && c.Gold.Category.ID != s.Category })
	cases = cases[min(s.Offset, len(cases)):]
	return cases[:min(cmp.Or(s.Limit, len(cases)), len(cases))]
}

// Run answers the questions under each plan, one after another, once all their
// models and files have been found good. Failed questions do not stop it.
func (m *Models) Run(ctx context.Context, w Work) (logs []*run.Log, err error) {
	plans, baseline := w.Plans, w.Against[0]
	var jobs []run.Job
	var changed []string
	for _, p := range plans {
		repeats, err := m.jobs(ctx, p, w)
		if err != nil {
			return nil, err
		}
		for _, pair := range [][2]string{{"refine", "assess"}, {"reason", "answer"}} {
			if p.calledApart(pair[0], pair[1]) {
				m.progress.Warn(fmt.Sprintf("%s is usually a part of the %s call; with a model, prompt or sampling of its own it gets a call of its own", pair[0], pair[1]))
			}
		}
		jobs, changed = append(jobs, repeats...), append(changed, p.edited...)
	}
	base := jobs[baseline*plans[0].Repeats].Header
	for i := range jobs { // two rows may share a folder
		jobs[i].Header.Baseline = len(plans) > 1 && jobs[i].Header.Series == base.Series
	}
	inUse := maps.Clone(base.Models)
	if called, _, err := plans[baseline].consulted(ctx); err == nil {
		maps.DeleteFunc(inUse, func(role, _ string) bool { return slices.Contains(loopRoles, role) && !slices.Contains(called, role) })
	}
	m.progress.Printf("Models: %s.", describeModels(inUse))
	if len(changed) > 0 {
		m.progress.Printf("Changed prompts: %s.", strings.Join(names.Split(changed...), ", "))
	} else if plans[0].Prompts != "" {
		m.progress.Warn("--prompts changes nothing: none of this system's templates there differs from the built-in one")
	}
	logs = make([]*run.Log, len(jobs))
	for i := 0; i < len(jobs) && err == nil; i++ {
		if len(jobs) > 1 {
			m.progress.Printf("Run %d of %d: %s", i+1, len(jobs), run.OneLine(jobs[i].Header.Label))
		}
		logs[i], err = run.Run(ctx, jobs[i])
	}
	return logs, err
}

// RulesVersion is the version of the local rules that a run records. Tests change it.
var RulesVersion = iris.Version()

// jobs assembles a plan's system and returns a job for each repeat.
func (m *Models) jobs(ctx context.Context, p *Plan, w Work) ([]run.Job, error) {
	if m.execution.NoCache {
		m.cache = nil // or a row would be timed on the work of those before it
	}
	ms, err := m.memories(ctx, p, w, ToAdd|ToAsk)
	if err != nil {
		return nil, err
	}
	header, configuration, err := ms.describe()
	if err != nil {
		return nil, err
	}
	job := run.Job{
		OutputDir: p.OutputDir, Samples: w.Mine, Open: ms.open, ContextTokens: p.Iris.ContextTokens,
		Concurrency: p.Concurrency, Prices: p.Pricing, Afresh: w.Rebuild, Progress: m.progress,
	}
	if p.row.Label == "" {
		job.Export = python.Writer{Data: w.Data, Config: p.Iris}.Write
	}
	if header.Label = p.label(); header.UpperBound {
		job.OnGold = ms.parts.Strategy
		header.Label += " (upper bound)"
	}
	if run.SideBySide(w.Mine) {
		// One call a build keeps the calls in flight within --concurrency.
		ms.parts.Concurrency, ms.quiet = 1, true
	}
	jobs := make([]run.Job, p.Repeats)
	for repeat := range jobs {
		h := header
		if h.Repeat = repeat; len(jobs) > 1 {
			h.Label += fmt.Sprintf(" #%d", repeat+1)
		}
		jobs[repeat] = job
		jobs[repeat].Header = run.Describe(h, p.Label, configuration, w.All, w.Shard)
	}
	return jobs, nil
}

// describe returns what run.json is to say, and a digest of all in the system that can change an answer.
func (ms *memories) describe() (h run.Header, configuration string, err error) {
	p := ms.plan
	h = run.Header{
		System: p.System, Strategy: p.strategy(), Preset: p.Preset, Provider: p.Provider, Models: ms.modelNames(ms.parts),
		UpperBound: p.system().UpperBound, Unranked: p.system().Unranked, Fallbacks: ms.fallbacks, Kernel: bert.Kernel(), Build: run.Build{Rules: RulesVersion},
		Data: ms.work.Data.Source, Selection: ms.work.Selection,
	}
	var origins []string
	byRole := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(ms.files)) {
		f := ms.files[id]
		extractor, origin, embedder := cmp.Or(f.builder, h.Models["extract"]), cmp.Or(f.checksum, ms.recipe), noEmbedder
		if f.embedder != nil {
			embedder = endpoint{Model: f.embedder.Name(), BaseURL: f.embed.BaseURL}
		}
		origins, byRole["embed"] = append(origins, origin), append(byRole["embed"], embedder.String())
		if extractor != "" {
			byRole["extract"] = append(byRole["extract"], extractor)
		}
	}
	for role, models := range byRole {
		h.Models[role] = strings.Join(slices.Compact(slices.Sorted(slices.Values(models))), " and ")
	}
	if p.usesChat() {
		if h.Prompts, err = model.PromptHashes(p.overrides, promptsOf(p.System)...); err != nil {
			return h, "", err
		}
	}
	h.Settings, err = json.Marshal(p.public())
	configuration = names.Digest(p.Iris, p.Search, ms.parts.Config, h.Strategy, systems.SkimVersion, slices.Compact(origins), h.Models, h.Prompts, h.Build.Rules)
	if refine, reason := p.calledApart("refine", "assess"), p.calledApart("reason", "answer"); refine || reason {
		configuration = names.Digest(configuration, refine, reason)
	}
	return h, configuration, err
}

// A Variant is one row of a sweep: what it changes, and its name.
type Variant struct {
	Label       string
	Assignments []Assignment
}

// An Axis is a setting and the values to try for it.
type Axis struct {
	Key    string
	Values []string
	From   string
}

// A Sweep says which rows there are to be.
type Sweep struct {
	Runs               []Variant
	Ablations, Signals bool
	Systems            []string
	Grid               []Axis // crossed with all of those
}

// Plans checks every row before any of them runs. The function plans the base
// settings with a row's changes.
func (s Sweep) Plans(base Settings, plan func(changes ...Assignment) (*Plan, error)) ([]*Plan, error) {
	rows, signals := s.Runs, signalRows(base)
	switch {
	case s.Ablations && (!base.drawsTuples() || base.strategy() != strategyIris):
		return nil, errors.New("--ablations takes apart evimem and its loop: for another system, give --strategy iris and a --grid such as diagnosis=true,false")
	case s.Signals && len(signals) == 0:
		return nil, fmt.Errorf("--signals needs the hybrid search, which is evimem's or hybrid's; these settings have %s and search by %s", base.System, base.Search.Method)
	case s.Ablations:
		rows = append(rows, Ablations()...)
	case s.Signals:
		rows = append(rows, full)
	}
	if s.Signals {
		rows = append(rows, signals...)
	}
	if rows = append(rows, systemRows(s.Systems, base.Strategy)...); len(rows)+len(s.Grid) == 0 {
		return nil, errors.New("nothing to sweep: give --ablations, --signals, --systems A,B, --grid KEY=A,B or a file with a grid")
	}
	rows, err := cross(rows, s.Grid)
	plans := make([]*Plan, len(rows))
	for i, row := range rows {
		if slices.ContainsFunc(rows[:i], func(v Variant) bool { return v.Label == row.Label }) {
			return nil, fmt.Errorf("two rows are named %q", row.Label)
		}
		p, err := plan(row.Assignments...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", row.Label, err)
		}
		if base.Private = p.Private; p.Questions != base.Questions || p.Execution != base.Execution {
			return nil, fmt.Errorf("%s: a sweep varies the method and the models, not the questions or how they are run", row.Label)
		}
		p.row, plans[i] = row, p
	}
	return plans, err
}

// withLoop ends the label of a row that stands beside the same system's single pass.
const withLoop = " + IRIS"

// chooseBaselines finds, for each row of a sweep, the row that it is measured against,
// which may be itself. That is the named one. With no name, a sweep over systems sets
// each loop against its own single pass, and any other goes by the row that changes
// nothing, or else the first.
func (w *Work) chooseBaselines() error {
	var labels []string
	for _, p := range w.Plans {
		labels = append(labels, p.row.Label)
	}
	paired := slices.ContainsFunc(labels, func(label string) bool { return strings.Contains(label, withLoop) })
	for _, label := range labels {
		row := slices.Index(labels, cmp.Or(w.Baseline, strings.Replace(label, withLoop, "", 1)))
		if w.Baseline == "" && (!paired || row < 0) {
			row = max(0, slices.IndexFunc(w.Plans, func(p *Plan) bool { return len(p.row.Assignments) == 0 }))
		}
		w.Against = append(w.Against, row)
	}
	return Refuse(w.Against[0] < 0, "no row is named %q; the choices are %q", w.Baseline, labels)
}

// maxVariants refuses a grid that could never finish.
const maxVariants = 1000

// cross returns every variant with every combination of the axes' values, the
// last axis varying fastest.
func cross(variants []Variant, axes []Axis) ([]Variant, error) {
	if len(variants) == 0 {
		variants = []Variant{{}}
	}
	for _, axis := range axes {
		if len(axis.Values) == 0 {
			return nil, fmt.Errorf("%s: %s has no values", axis.From, axis.Key)
		}
		if len(variants)*len(axis.Values) > maxVariants {
			return nil, fmt.Errorf("the sweep has more than %d configurations", maxVariants)
		}
		var crossed []Variant
		for _, v := range variants {
			for _, value := range axis.Values {
				a := []Assignment{{axis.Key, strings.TrimSpace(value), axis.From}}
				label := strings.TrimPrefix(v.Label+", "+describe(a), ", ")
				crossed = append(crossed, Variant{label, slices.Concat(v.Assignments, a)})
			}
		}
		variants = crossed
	}
	return variants, nil
}

func describe(assignments []Assignment) string {
	var parts []string
	for _, a := range assignments {
		if isURL(a.Key) {
			a.Value = names.PublicURL(a.Value)
		}
		parts = append(parts, a.Key+"="+a.Value)
	}
	return cmp.Or(strings.Join(parts, ", "), full.Label)
}

// full is the row that changes nothing, against which ablations are measured.
var full = Variant{Label: "full"}

// row is a variant that a flag asks for. Its settings are written KEY=VALUE.
func row(flag, label string, settings ...string) Variant {
	v := Variant{Label: label}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		v.Assignments = append(v.Assignments, Assignment{key, value, flag})
	}
	return v
}

// Ablations are the rows of the paper's tables. The first four build the loop
// up; entity tracking then makes it full. The rest each take one part away.
func Ablations() []Variant {
	const flag, noEntities, noTemporal = "--ablations", "iris.entity_tracking=false", "iris.temporal_rules=false"
	return []Variant{
		row(flag, "single pass", "iris.single_pass=true", noTemporal, noEntities),
		row(flag, "+ loop, no tiers", "iris.tiers=false", noTemporal, noEntities),
		row(flag, "+ tiers", noTemporal, noEntities),
		row(flag, "+ temporal rules", noEntities),
		row(flag, "+ entity tracking (full)"),
		row(flag, "raw turns, BM25", "search.method=raw-bm25"),
		row(flag, "no edges", "search.edges=false"),
		row(flag, "generic re-query", "iris.diagnosis=false"),
		row(flag, "no anchor path", "iris.dual_retrieval=false"),
	}
}

// Place sorts rows by their labels. Those of the paper's tables come first and in its
// order, as each builds on the one before. The full system leads any other sweep.
func Place(label string) int {
	rows := append(Ablations(), full, Variant{Label: label})
	return slices.IndexFunc(rows, func(v Variant) bool { return v.Label == label })
}

// systemRows has two rows for each system: one pass, and the loop where it
// applies. If a strategy is named, it has one.
func systemRows(systems []string, strategy string) (rows []Variant) {
	for _, name := range systems {
		rows = append(rows, row("--systems", name, "system="+name, "strategy="+cmp.Or(strategy, strategyOnce)))
		if strategy == "" && registered[name].NoLoop == "" {
			rows = append(rows, row("--systems", name+withLoop, "system="+name, "strategy="+strategyIris))
		}
	}
	return rows
}

// signalRows has a row for each signal of the hybrid search and each move that is on in s, switched off.
func signalRows(s Settings) (rows []Variant) {
	if s.Search.Method != lacemem.MethodHybrid || !s.system().UsesSearch {
		return nil
	}
	switchOff := func(switches any, prefix, kind string) {
		for _, f := range fields(reflect.ValueOf(switches), "") {
			if f.value.Kind() == reflect.Bool && f.value.Bool() {
				rows = append(rows, row("--signals", "no "+f.key+" "+kind, prefix+f.key+"=false"))
			}
		}
	}
	switchOff(s.Search.Hybrid, "search.hybrid.", "signal")
	if s.RerankModel != none && s.Search.Hybrid.RerankDepth > 0 {
		rows = append(rows, row("--signals", "no reranker signal", "search.hybrid.rerank_depth=0"))
	}
	switchOff(s.Iris.Moves, "iris.moves.", "move")
	return rows
}
