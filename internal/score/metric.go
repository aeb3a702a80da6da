package score

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/judge"
)

// The usual sizes at which evidence is measured.
const (
	DefaultK      = 10
	DefaultTokens = 2500
)

// A Metric scores items from 0 to 1.
type Metric struct {
	Name string `json:"name"`
	// Of returns false if the metric does not apply to the item, and NaN if it
	// applies but is not known yet, which leaves the item's groups without a score.
	Of    func(Item) (value float64, applies bool) `json:"-"`
	About string                                   `json:"about"` // a sentence, for one of the [Result.MainMetrics]
}

// The metrics that need only the gold and the answer.
var (
	F1     = Metric{"F1", func(i Item) (float64, bool) { return i.F1, true }, "The F1 of the stemmed words of answer and gold."}
	BLEU1  = overlap("BLEU-1", judge.BLEU1)
	RougeL = overlap("ROUGE-L", judge.RougeL)
	// Refusal is right on unanswerable questions and wrong on the others. Those of
	// the others that got no reply are left out, or failing would lower the rate of false refusals.
	Refusal = Metric{Name: "refused", Of: func(i Item) (float64, bool) {
		return fitted.Flag(i.Status == Refused), i.Replied() || i.Gold.Unanswerable
	}}
	RightRefusal = Metric{Name: "rightly refused", Of: Refusal.Of} // is compared over the unanswerable questions
	WrongRefusal = Metric{Name: "wrongly refused", Of: Refusal.Of} // and this over the others
)

func overlap(name string, measure func(datasets.Case, string) float64) Metric {
	return Metric{Name: name, Of: func(i Item) (float64, bool) { return measure(i.Case, i.Answer), !i.Gold.Unanswerable }}
}

// BERTScore encodes the result's answers and returns a metric for its items.
func (r *Result) BERTScore(ctx context.Context, encoder judge.TokenEmbedder) (m Metric, err error) {
	scores := map[string]float64{}
	for _, item := range r.Select(r.Headline().And(Item.Replied)) {
		if scores[item.ID], err = judge.BERTScore(ctx, encoder, item.Case, item.Answer); err != nil {
			return m, err
		}
	}
	return overlap("BERTScore ("+encoder.Name()+")", func(c datasets.Case, _ string) float64 { return scores[c.ID] }), nil
}

// A measure sets the first k of a ranking against the gold.
type measure func(gold, ranked []string, k int) float64

// byTurn applies, like every metric of evidence, only to questions that name a gold turn.
func byTurn(name string, m measure, k int) Metric {
	return Metric{Name: fmt.Sprint(name, "@", k), Of: func(i Item) (float64, bool) { return m(i.Gold.Turns, i.Turns, k), len(i.Gold.Turns) > 0 }}
}

func bySession(name string, m measure, k int) Metric {
	return Metric{Name: fmt.Sprint("session ", name, "@", k), Of: func(i Item) (float64, bool) {
		gold := i.SessionsOf(i.Gold.Turns)
		return m(gold, i.SessionsOf(i.Turns), k), len(gold) > 0
	}}
}

// Recall is the share of the gold turns among the first k.
func Recall(k int) Metric {
	m := byTurn("recall", judge.Recall, k)
	m.About = fmt.Sprintf("The share of the gold turns among the best %d found, over the questions that name any.", k)
	return m
}

// WithinTokens is the share of the gold turns that a reader would see if given
// the evidence in order, as "Speaker: content", until the budget is spent. It
// makes systems that return more or longer turns comparable.
func WithinTokens(budget int) Metric { return withinTokens("recall", judge.Recall, budget) }

func withinTokens(name string, m measure, budget int) Metric {
	return Metric{Name: fmt.Sprintf("%s in %d tokens", name, budget), Of: func(i Item) (float64, bool) {
		var fitting []string
		spent := 0
		for _, id := range i.Turns {
			turn, exists := i.Turn(id)
			if !exists || slices.Contains(fitting, id) {
				continue
			}
			if spent += english.EstimateTokens(turn.Speaker + ": " + turn.Content()); spent > budget {
				break
			}
			fitting = append(fitting, id)
		}
		return m(i.Gold.Turns, fitting, len(fitting)), len(i.Gold.Turns) > 0
	}}
}

// RecallAfter is [Recall] as it stood after a round, counted from 1. A question
// that stopped earlier keeps what it had.
func RecallAfter(round, k int) Metric {
	recall := Recall(k)
	return Metric{Name: fmt.Sprint(recall.Name, " after round ", round), Of: func(i Item) (float64, bool) {
		if rounds := i.Record.Rounds; i.Replied() && round < len(rounds) {
			i.Turns = rounds[round-1].Pool
		}
		return recall.Of(i)
	}}
}

// MaxRounds is the most rounds recorded for any question.
func (r *Result) MaxRounds() int {
	return lo.Max(lo.Map(r.Items, func(i Item, _ int) int { return len(i.Record.Rounds) }))
}

// A Table is metrics that are shown together, as a [datasets.MetricTable] describes.
type Table struct {
	Title, Over, Prefix string
	Metrics             []Metric
	OfAnswers           bool
}

// Tables returns the benchmark's own tables that the result has figures for.
func (r *Result) Tables() []Table { return r.adopt(r.Data.Benchmark.Tables) }

func (r *Result) adopt(theirs []datasets.MetricTable) (tables []Table) {
	for _, their := range theirs {
		if len(their.Metrics) == 0 || their.OfAnswers && !r.HasAnswers() || !their.OfAnswers && !r.HasEvidence() {
			continue
		}
		t := Table{Title: their.Title, Over: their.Over, Prefix: their.Prefix, OfAnswers: their.OfAnswers}
		for _, m := range their.Metrics {
			t.Metrics = append(t.Metrics, Metric{m.Name, func(i Item) (float64, bool) {
				if i.Sessions == nil {
					i.Sessions = i.SessionsOf(i.Turns)
				}
				value, applies := m.Of(i.Outcome)
				return value * fitted.Flag(i.Replied()), applies
			}, m.About})
		}
		tables = append(tables, t)
	}
	return tables
}

// EvidenceTables measure retrieval at each k: by turn and within a budget of
// tokens, and then by session or in the benchmark's own way.
func (r *Result) EvidenceTables(ks []int, tokens int) []Table {
	if !r.HasEvidence() {
		return nil
	}
	all := func(by func(string, measure, int) Metric) (metrics []Metric) {
		for _, k := range ks {
			metrics = append(metrics, by("recall", judge.Recall, k), by("any", judge.Any, k), by("all", judge.All, k), by("nDCG", judge.NDCG, k))
		}
		return metrics
	}
	tables := []Table{{Title: "Evidence by turn", Metrics: append(all(byTurn), WithinTokens(tokens), withinTokens("all", judge.All, tokens))}}
	if theirs := r.Data.Benchmark.Evidence; theirs != nil {
		return append(tables, r.adopt(theirs(ks))...)
	}
	return append(tables, Table{Title: "Evidence by session", Metrics: all(bySession)})
}

// Retrieval is the measure of evidence that the benchmark is known by.
func (r *Result) Retrieval() Metric {
	if t, found := lo.Find(r.Tables(), func(t Table) bool { return !t.OfAnswers }); found {
		return t.Metrics[0]
	}
	return Recall(r.K)
}

// MainMetrics returns whichever the result has of F1, the judges, the first
// metric of each of the benchmark's tables, and recall at k.
func (r *Result) MainMetrics(k int) (metrics []Metric) {
	if r.HasAnswers() {
		metrics = append([]Metric{F1}, r.JudgeMetrics()...)
	}
	for _, t := range r.Tables() {
		metrics = append(metrics, t.Metrics[0])
	}
	if r.HasEvidence() {
		metrics = append(metrics, Recall(k))
	}
	return metrics
}

// everyMetric lists all that the result has, with evidence at each k and within a budget of tokens.
func (r *Result) everyMetric(ks []int, tokens int) []Metric {
	metrics := r.JudgeMetrics()
	if r.HasAnswers() {
		metrics = append(metrics, F1, BLEU1, RougeL, Refusal)
		for _, j := range r.Judgements {
			metrics = append(metrics, j.Rating())
		}
	}
	for _, t := range slices.Concat(r.Tables(), r.EvidenceTables(ks, tokens)) {
		metrics = append(metrics, t.Metrics...)
	}
	for round := 1; round <= r.MaxRounds() && r.HasEvidence(); round++ {
		metrics = append(metrics, RecallAfter(round, ks[0]))
	}
	return metrics
}

// Names that stand for whichever metric a result has.
const (
	Accuracy  = "accuracy" // the first judge's
	Retrieved = "recall"   // [Result.Retrieval]
)

// MetricNames are the usual things to ask [Result.Metric] for.
var MetricNames = []string{"f1", Accuracy, Retrieved, "bleu-1", "rouge-l", "all@5", "ndcg@10", "rightly-refused", "wrongly-refused"}

var sizeInName = regexp.MustCompile(`(?:@|in[ -])([1-9]\d{0,6})`)

// Metric finds a metric by its name, in any case, with hyphens for spaces, and at any k or budget.
func (r *Result) Metric(name string) (_ Metric, has bool) {
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, " ", "-")) }
	k, tokens := r.K, DefaultTokens
	if m := sizeInName.FindStringSubmatch(name); m != nil {
		k, _ = strconv.Atoi(m[1]) // it is all digits
		tokens = k
	}
	metrics := r.everyMetric([]int{k}, tokens)
	if r.HasAnswers() {
		metrics = append(metrics, RightRefusal, WrongRefusal)
	}
	switch judges := r.JudgeMetrics(); {
	case fold(name) == Accuracy && len(judges) > 0:
		return judges[0], true
	case fold(name) == Retrieved:
		return r.Retrieval(), r.HasEvidence()
	}
	return lo.Find(metrics, func(m Metric) bool { return fold(m.Name) == fold(name) })
}

// CheckMetrics refuses a name that stands for no metric of any of the results.
func CheckMetrics(results []*Result, names ...string) error {
	lacking := func(name string) bool {
		return !slices.ContainsFunc(results, func(r *Result) bool { _, has := r.Metric(name); return has })
	}
	if name, found := lo.Find(names, lacking); found {
		usual := strings.Join(slices.DeleteFunc(slices.Clone(MetricNames), lacking), ", ")
		return SelectionError{fmt.Errorf("these runs have no metric %q: name one that iris score --json gives, such as %s", name, usual)}
	}
	return nil
}

// GroupsFor returns the groups over which a metric is compared: the headline, or each category too.
func (r *Result) GroupsFor(m Metric, byCategory bool) []Group {
	switch {
	case m.Name == RightRefusal.Name:
		return []Group{r.Unanswerable()}
	case byCategory:
		return r.Groups()
	}
	return []Group{r.Headline()}
}

// Scores holds estimates by metric and then by group. One that has no score is absent.
type Scores map[string]map[string]Estimate

// Scores estimates every metric over every group.
func (r *Result) Scores(groups []Group, metrics ...Metric) Scores {
	scores := Scores{}
	for _, m := range metrics {
		byGroup := lo.SliceToMap(groups, func(g Group) (string, Estimate) { return g.Name, r.Estimate(m, g) })
		if maps.DeleteFunc(byGroup, func(_ string, e Estimate) bool { return e.N == 0 }); len(byGroup) > 0 {
			scores[m.Name] = byGroup
		}
	}
	return scores
}

// WithUnanswerable returns the groups of a benchmark that counts unanswerable questions within their categories.
func (r *Result) WithUnanswerable() []Group {
	if !r.Data.Benchmark.CountsUnanswerable || len(r.JudgeMetrics()) == 0 {
		return nil
	}
	groups, abstention := append(r.ByCategory(All), All), r.Unanswerable().Called("abstention")
	if slices.ContainsFunc(groups, func(g Group) bool { return g.Name == abstention.Name }) {
		return groups
	}
	return append(groups, abstention)
}

// Figures are all of a result's, for scripts. Scores lie between 0 and 1.
type Figures struct {
	Name       string `json:"name"`
	DataSHA256 string `json:"data_sha256,omitempty"`
	Headline   string `json:"headline"` // the name of the group of all answerable questions

	Counts map[string]Counts `json:"counts"` // by group
	Scores Scores            `json:"scores"`
	// ByType is each judge's accuracy over [Result.WithUnanswerable].
	ByType Scores `json:"accuracy_by_type,omitempty"`

	Failed    []string `json:"failed"`
	Missing   []string `json:"missing"`
	Duplicate []string `json:"duplicate"`
	Unknown   []string `json:"unknown"`
	Warnings  []string `json:"warnings,omitempty"`

	Judges     []Progress  `json:"judges,omitempty"`
	Agreements []Agreement `json:"agreements,omitempty"`
	Diagnosis  Diagnosis   `json:"diagnosis"`
	Summary    Summary     `json:"summary"`
	Effort     Effort      `json:"effort"` // over the headline
	// Corrected is set from errata. Its groups include [Result.Sound].
	Corrected Scores `json:"with_errata,omitempty"`
}

// Figures gathers every figure that the result has, with evidence at each k and
// within a budget of tokens, and any further metrics.
func (r *Result) Figures(ks []int, tokens int, further ...Metric) Figures {
	f := Figures{
		Name: r.Name, DataSHA256: r.Data.Source.SHA256, Headline: r.Headline().Name, Counts: map[string]Counts{},
		Failed: r.IDs(Failed), Missing: r.IDs(Missing), Duplicate: r.duplicates(), Unknown: append([]string{}, r.Unknown...),
		Warnings: r.Warnings, Agreements: r.Agreements(), Diagnosis: r.Diagnose(), Summary: r.Summarise(ks[0], tokens),
	}
	var err error
	if f.Effort, err = r.Effort(r.Headline()); err != nil {
		f.Warnings = append(slices.Clip(f.Warnings), fmt.Sprintf("Costs are left out: %v.", err))
	}
	groups := append(r.Groups(), r.UnanswerableGroups()...)
	for _, g := range groups {
		if r.Count(g) > 0 {
			f.Counts[g.Name] = r.Counts(g)
		}
	}
	f.Judges = lo.Map(r.Judgements, func(j *Judgement, _ int) Progress { return r.Progress(j) })
	metrics := slices.Concat(further, r.everyMetric(ks, tokens))
	f.Scores, f.ByType = r.Scores(groups, metrics...), r.Scores(r.WithUnanswerable(), r.JudgeMetrics()...)
	for _, m := range r.JudgeMetrics() {
		if mean := r.CategoryMean(m); mean.N > 0 && f.ByType[m.Name] != nil {
			f.ByType[m.Name]["mean of types"] = mean
		}
	}
	return f
}
