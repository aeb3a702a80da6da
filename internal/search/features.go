package search

import (
	"math"
	"slices"
	"sort"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
)

// A feature is one term of the weighted sum that ranks document i. Its weight
// is in weights.json, under its name.
type feature struct {
	name  string
	value func(f *fit, i int) float64
}

// features lists those of the signals that are switched on.
func (c Config) features() []feature {
	all := slices.Concat(matchFeatures, queryFeatures)
	for _, group := range []struct {
		on       bool
		features []feature
	}{
		{c.Speaker, speakerFeatures},
		{c.Dates, dateFeatures},
		{c.Neighbours, neighbourFeatures},
		{c.Session, sessionFeatures},
		{c.Priors, plainFeatures},
		{c.Priors, priorFeatures},
	} {
		if group.on {
			all = append(all, group.features...)
		}
	}
	return all
}

// laterFeatures go with a later stage's own. It builds on the first stage's result, and would only count the rest twice.
var laterFeatures = slices.Concat(queryFeatures, plainFeatures, []feature{{"assistant", flagged(byAssistant)}})

// These are 0 when their signal is off, as the fit then leaves them empty.
var matchFeatures = []feature{
	{"words", words},
	{"pairs", func(f *fit, i int) float64 { return float64(f.pairs[i]) }},
	{"coverage", func(f *fit, i int) float64 { return f.coverage(i, 0, 0) }},
	{"coverage_in_all", func(f *fit, i int) float64 { all, _ := f.termsIn(i); return f.shareOf(all) }},
	{"dense", func(f *fit, i int) float64 { return float64(f.dense[i]) }},
	{"whole", whole},
	{"fact_words", func(f *fit, i int) float64 { return float64(f.factWords[i]) }},
	{"alike", func(f *fit, i int) float64 { return math.Log(min(50, f.alike(i))) }},
	{"coverage_alone", func(f *fit, i int) float64 { return f.coverage(i, 0, 0) / f.alike(i) }},
	placeBy("words", words), placeBy("dense", dense), placeBy("whole", whole),
}

// These are the same for every document, and so only change what the others count for.
var queryFeatures = []feature{
	{"query_terms", func(f *fit, _ int) float64 { return math.Log1p(float64(len(f.terms))) }},
	{"query_covered", func(f *fit, _ int) float64 { return f.bestCoverage }},
	{"query_gathers", func(f *fit, _ int) float64 { return fitted.Flag(f.Gathers()) }},
	{"query_when", asking(question.When)},
	{"query_amount", asking(question.Count)},
	{"query_who", asking(question.Who)},
	{"query_why", asking(question.Why)},
	{"query_closed", asking(question.YesNo)},
	{"query_tense", func(f *fit, _ int) float64 { return float64(f.Tense) }},
	{"query_dated", func(f *fit, _ int) float64 { return fitted.Flag(len(f.Times) > 0) }},
	{"query_present", func(f *fit, _ int) float64 {
		return fitted.Flag(f.Version == question.Current || f.Version == question.Latest)
	}},
}

var speakerFeatures = []feature{
	{"assistant", flagged(byAssistant)},
	{"assistant_unasked", func(f *fit, i int) float64 { return fitted.Flag(!f.counts(i)) }},
	{"assistant_after", at(1, flagged(byAssistant))},
	{"speaker", ifNamed(func(f *fit, i int) bool { return f.Subject != "" && f.speaker(i) == f.Subject })},
	{"speaker_other", ifNamed(func(f *fit, i int) bool { return len(f.People) > 0 && !slices.Contains(f.People, f.speaker(i)) })},
	{"speaker_asks", ifNamed(func(f *fit, _ int) bool { return f.Subject != "" && f.Subject == f.Asker })},
	{"names_subject", ifNamed(func(f *fit, i int) bool { _, names := slices.BinarySearch(f.mentions, i); return names })},
	{"goes_on", sameSpeaker(-1)},
	{"goes_on_after", sameSpeaker(1)},
}

func asking(kind question.Kind) func(*fit, int) float64 {
	return func(f *fit, _ int) float64 { return fitted.Flag(f.Kind == kind) }
}

func sameSpeaker(offset int) func(*fit, int) float64 {
	return func(f *fit, i int) float64 {
		j, ok := f.beside(i, offset)
		return fitted.Flag(ok && f.speaker(j) == f.speaker(i))
	}
}

func ifNamed(holds func(*fit, int) bool) func(*fit, int) float64 {
	return func(f *fit, i int) float64 { return fitted.Flag(f.named() && holds(f, i)) }
}

var dateFeatures = []feature{
	{"said_then", func(f *fit, i int) float64 { return fitted.Flag(f.dayOf(i).known && f.dayOf(i).after == 0) }},
	{"said_soon_after", func(f *fit, i int) float64 { return soon(f.dayOf(i).after) }},
	{"said_soon_before", func(f *fit, i int) float64 { return soon(-f.dayOf(i).after) }},
	{"happened_then", (*fit).happenedThen},
	{"dates_an_event", flagged(timed)},
	{"answers_when", func(f *fit, i int) float64 { return fitted.Flag(f.Kind == question.When && f.docs[i].is(timed)) }},
	{"answers_how_long", func(f *fit, i int) float64 {
		return fitted.Flag(f.Kind == question.Duration && f.docs[i].is(lasting|timed))
	}},
}

var neighbourFeatures = []feature{
	{"dense_2_before", at(-2, dense)},
	{"dense_before", at(-1, dense)},
	{"dense_after", at(1, dense)},
	{"whole_before", at(-1, whole)},
	{"whole_after", at(1, whole)},
	{"dense_2_after", at(2, dense)},
	{"words_before", at(-1, words)},
	{"words_after", at(1, words)},
	{"words_leading_up", fading(-1, words)},
	{"words_following", fading(1, words)},
	{"dense_leading_up", fading(-1, dense)},
	{"dense_following", fading(1, dense)},
	{"replies", at(-1, ifEndsInQuestion(func(*fit, int) float64 { return 1 }))},
	{"is_questioned", at(1, flagged(asks))},
	{"pause_before", pause(-1)},
	{"pause_after", pause(1)},
	// A reply rarely repeats the words of the question that it answers.
	{"words_replied_to", at(-1, ifEndsInQuestion(words))},
	{"dense_replied_to", at(-1, ifEndsInQuestion(dense))},
	{"coverage_with_before", func(f *fit, i int) float64 { return f.coverage(i, -1, 0) }},
	{"coverage_with_2_before", func(f *fit, i int) float64 { return f.coverage(i, -2, 0) }},
	{"coverage_with_after", func(f *fit, i int) float64 { return f.coverage(i, 0, 1) }},
	{"coverage_around", func(f *fit, i int) float64 { return f.coverage(i, -4, 2) }},
	{"coverage_added", func(f *fit, i int) float64 { return f.coverage(i, -4, 0) - f.coverage(i, -4, -1) }},
}

var sessionFeatures = []feature{
	{"session_best_dense", func(f *fit, i int) float64 { return float64(f.session(i).bestDense) }},
	{"session_dated", func(f *fit, i int) float64 { return f.session(i).dated }},
	{"session_words", func(f *fit, i int) float64 { return float64(f.session(i).words) }},
	{"session_length", func(f *fit, i int) float64 { return math.Log(float64(len(f.order.sessions[f.sessionOf[i]].docs))) }},
}

var plainFeatures = []feature{
	{"length", func(f *fit, i int) float64 { return math.Log1p(min(300, float64(f.docs[i].terms))) }},
	{"numbers", func(f *fit, i int) float64 { return math.Log1p(float64(f.docs[i].numbers)) }},
	{"late", func(f *fit, i int) float64 { return float64(f.order.Rank(i)) / float64(len(f.docs)) }},
}

var priorFeatures = []feature{
	{"tells_of_self", func(f *fit, i int) float64 { return float64(f.docs[i].selfShare) }},
	{"asks", func(f *fit, i int) float64 { return float64(f.docs[i].askShare) }},
	{"bare", func(f *fit, i int) float64 { return 1 / float64(1+f.docs[i].terms) }},
	{"lines", func(f *fit, i int) float64 { return math.Log1p(float64(f.docs[i].lines)) }},
	{"new_words", func(f *fit, i int) float64 { return math.Log(1 + float64(f.novelty[i])) }},
	{"names", func(f *fit, i int) float64 { return math.Log(1 + float64(f.docs[i].names)) }},
	{"image", flagged(hasImage)},
	{"opens_session", func(f *fit, i int) float64 { return 1 / float64(1+f.order.Place(i)/2) }},
}

func (f *fit) session(i int) *sessionFit { return &f.sessions[f.sessionOf[i]] }

func words(f *fit, i int) float64 { return float64(f.words[i]) }
func dense(f *fit, i int) float64 { return float64(max(0, f.dense[i])) }

func whole(f *fit, i int) float64 {
	if f.named() {
		return float64(f.whole[i])
	}
	return float64(f.dense[i])
}

func soon(days float64) float64 {
	if days <= 0 {
		return 0
	}
	return math.Exp(-days / 10)
}

func flagged(flag uint8) func(*fit, int) float64 {
	return func(f *fit, i int) float64 { return fitted.Flag(f.docs[i].is(flag)) }
}

// placeBy is the log of a document's place in the shortlist by one measure, as far as places matter.
func placeBy(name string, measure func(*fit, int) float64) feature {
	const last = 40
	return feature{"place_by_" + name, func(f *fit, i int) float64 {
		key, value := columnKey{"best " + name, f.anonymous}, measure(f, i)
		if f.columns[key] == nil {
			f.columns[key] = slices.Sorted(slices.Values(f.values(feature{name, measure})))
		}
		sorted := f.columns[key]
		if value <= 0 {
			return math.Log1p(last)
		}
		return math.Log1p(min(last, float64(len(sorted)-sort.Search(len(sorted), func(n int) bool { return sorted[n] > value }))))
	}}
}

// pause is the log of the minutes to the document at an offset. A new topic often follows a long one.
func pause(offset int) func(*fit, int) float64 {
	const longest, minute = 8, 60e6
	return func(f *fit, i int) float64 {
		if j, ok := f.beside(i, offset); ok {
			return min(longest, math.Log1p(math.Abs(float64(f.order.docs[i].instant-f.order.docs[j].instant))/minute))
		}
		return longest
	}
}

// at takes a measure of the document at an offset, within the session.
func at(offset int, measure func(*fit, int) float64) func(*fit, int) float64 {
	return func(f *fit, i int) float64 {
		if j, ok := f.beside(i, offset); ok {
			return measure(f, j)
		}
		return 0
	}
}

// fading takes the best measure of the documents on one side, the nearer counting for more.
func fading(side int, measure func(*fit, int) float64) func(*fit, int) float64 {
	const reach, fade = 8, 0.85
	return func(f *fit, i int) (best float64) {
		for step, weight := 0, 1.0; step < reach; step, weight = step+1, weight*fade {
			next, ok := f.beside(i, side)
			if !ok {
				break
			}
			i, best = next, max(best, weight*measure(f, next))
		}
		return best
	}
}

// ifEndsInQuestion takes a measure only of a document that ends on a question.
func ifEndsInQuestion(measure func(*fit, int) float64) func(*fit, int) float64 {
	return func(f *fit, i int) float64 { return fitted.Flag(f.docs[i].is(asks)) * measure(f, i) }
}
