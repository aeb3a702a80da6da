package score

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/internal/table"
	"github.com/evimem-go/evimem/judge"
)

// IsLongMemEval reports whether the questions are that benchmark's, which has metrics of its own.
func (r *Result) IsLongMemEval() bool {
	return len(r.Items) > 0 && r.Items[0].Case.Gold.Rule != ""
}

// A grain is one of LongMemEval's ways to set what was found against the gold.
type grain struct {
	name, title, over string
	lists             func(Item) (gold, ranked []string)
}

var (
	// answerSessions is the form in which memory systems publish their figures.
	answerSessions = grain{"session", "Retrieval by session", "that are not abstentions; the gold is answer_session_ids",
		func(i Item) (gold, ranked []string) { return i.Case.Gold.Sessions, i.sessions() }}
	// The benchmark's own script indexes only what the user said.
	userSessions = grain{"user session", "Retrieval by session, as in the paper", "that have evidence in a user's turn; the gold is the sessions of those turns",
		func(i Item) (gold, ranked []string) {
			return i.conversation.sessions(i.byAsker(i.Case.Gold.Turns)), i.sessions()
		}}
	userTurns = grain{"user turn", "Retrieval by turn, as in the paper", "that have evidence in a user's turn; the assistant's turns are left out of gold and ranking",
		func(i Item) (gold, ranked []string) { return i.byAsker(i.Case.Gold.Turns), i.byAsker(i.evidence()) }}
)

// AllSessions is LongMemEval's headline measure of retrieval.
var AllSessions = answerSessions.metric("recall_all", 5, allOf)

// AboutAllSessions explains [AllSessions].
const AboutAllSessions = "The share of the answerable questions with all their answer sessions among the first five sessions found."

// sessions is those found, best first.
func (i Item) sessions() []string {
	if i.Replied() && i.Record.EvidenceSessions != nil {
		return i.Record.EvidenceSessions
	}
	return i.conversation.sessions(i.evidence())
}

// byAsker keeps the turns that the asker spoke, and any that the data lacks.
func (i Item) byAsker(turnIDs []string) []string {
	return slices.DeleteFunc(slices.Clone(turnIDs), func(id string) bool {
		turn, known := i.Turn(id)
		return known && turn.Speaker != i.Case.Question.Asker
	})
}

func (g grain) metric(name string, k int, measure func(gold, ranked []string, k int) float64) Metric {
	return Metric{at(g.name+" "+name, k), func(i Item) (float64, bool) {
		gold, ranked := g.lists(i)
		return measure(gold, ranked, k), len(gold) > 0 && !i.Case.Gold.Unanswerable
	}}
}

func (g grain) metrics(ks []int) []Metric {
	var metrics []Metric
	for _, k := range ks {
		metrics = append(metrics, g.metric("recall_all", k, allOf), g.metric("recall_any", k, anyOf), g.metric("ndcg_any", k, judge.NDCGAny))
	}
	return metrics
}

func (r *Result) grainTable(g grain, metrics []Metric) table.Table {
	t := r.MetricTable(g.title, r.Groups(), metrics...)
	for i := range metrics {
		t.Header[len(t.Header)-len(metrics)+i] = metrics[i].Name[len(g.name)+1:]
	}
	t.Notef("Over the %d of %d questions %s.", r.Estimate(metrics[0], r.Headline()).N, len(r.Items), g.over)
	return t
}

// withHeadline adds the k of [AllSessions].
func withHeadline(ks []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(append([]int{5}, ks...))))
}

func (r *Result) retrievalTables(ks []int) []table.Table {
	var tables []table.Table
	for _, g := range []grain{answerSessions, userSessions, userTurns} {
		tables = append(tables, r.grainTable(g, g.metrics(withHeadline(ks))))
	}
	return tables
}

func (r *Result) sessionMetrics(ks []int) []Metric {
	if !r.IsLongMemEval() {
		return EvidenceMetrics(BySession, ks)
	}
	ks = withHeadline(ks)
	return slices.Concat(answerSessions.metrics(ks), userSessions.metrics(ks), userTurns.metrics(ks))
}

// longMemEvalTables are its part of the overview.
func (r *Result) longMemEvalTables() []table.Table {
	if !r.IsLongMemEval() {
		return nil
	}
	var tables []table.Table
	if r.HasEvidence() && len(r.Groups()) > 0 {
		tables = append(tables, r.grainTable(answerSessions, answerSessions.metrics([]int{5})))
	}
	if len(r.Judgements) == 0 || !r.HasAnswers() {
		return tables
	}
	t := r.MetricTable("Accuracy as LongMemEval counts it", r.typeGroups(), r.JudgeMetrics()...)
	t.Notef("Abstention questions count within their types and in the overall figure.")
	for _, j := range r.Judgements {
		if mean := r.typeMean(j.Accuracy()); mean.N > 0 {
			t.Notef("%s: the unweighted mean of the %d types is %s.", j.Name(), len(r.types()), table.Percent(mean))
		}
		if j.Judge.Model == judge.LocalName {
			t.Notef("%s is unofficial: it follows each type's rule by word matching.", j.Name())
		}
	}
	return append(tables, t)
}

// types has a group for each question type, with its abstention questions.
func (r *Result) types() []Group {
	var groups []Group
	for _, category := range r.allCategories() {
		groups = append(groups, Group{category.String(), func(i Item) bool { return i.Case.Gold.Category == category }})
	}
	return groups
}

func (r *Result) typeGroups() []Group {
	return append(r.types(), Group{"overall", func(Item) bool { return true }}, Group{"abstention", r.Unanswerable().Has})
}

// typeMean weighs the types alike. It has no score if one of them has none.
func (r *Result) typeMean(m Metric) stats.Estimate {
	var mean stats.Estimate
	var below, above float64 // the types' margins, which add as independent errors do
	types := r.types()
	weight := 1 / float64(len(types))
	for _, g := range types {
		e := r.Estimate(m, g)
		if e.N == 0 {
			return stats.Estimate{}
		}
		mean.Mean, mean.N, mean.Clusters = mean.Mean+weight*e.Mean, mean.N+e.N, mean.Clusters+e.Clusters
		below, above = math.Hypot(below, weight*(e.Mean-e.Interval.Lo)), math.Hypot(above, weight*(e.Interval.Hi-e.Mean))
	}
	mean.Interval = stats.Interval{Lo: mean.Mean - below, Hi: mean.Mean + above}
	return mean
}

func (r *Result) accuracyByType() Scores {
	if !r.IsLongMemEval() || !r.HasAnswers() {
		return nil
	}
	scores := r.Scores(r.typeGroups(), r.JudgeMetrics()...)
	for _, m := range r.JudgeMetrics() {
		if mean := r.typeMean(m); mean.N > 0 {
			scores[m.Name]["mean of types"] = mean
		}
	}
	return scores
}
