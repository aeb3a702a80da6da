package local

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/memory"
)

// A review is the evidence, turn by turn, against the words of the question.
type review struct {
	*question.Analysis
	words   []word // of its topic
	subject string // the speaker whose turns are trusted, if any
	turns   []*pooledTurn
	matched bool // the search measured each turn's fit
	foreign bool // the turns are not in English
}

// A word of the question.
type word struct {
	text, term string
	weight     float64 // its share of the question's meaning
}

// A pooledTurn is one turn of the evidence, or one burst.
type pooledTurn struct {
	burst
	turn  memory.Turn
	share float64 // of the search's probability
	topic float64 // the same had the question named nobody

	nearby   []string // the terms of the turn and the one before
	coverage float64  // of the question's words by those
	sentence string   // the turn's closest to the question
	closest  float64  // that sentence's coverage
	isNews   bool     // it stands in the place of a turn that it overrules
}

func (f *pooledTurn) holds(turnID string) bool {
	return f.turn.ID == turnID || len(f.parts) > 1 && slices.Contains(f.parts, turnID)
}

// sameDay holds for two undated turns too.
func (f *pooledTurn) sameDay(other *pooledTurn) bool {
	return dates.Day(f.turn.At).Equal(dates.Day(other.turn.At))
}

func (f *pooledTurn) turnsFrom(other *pooledTurn) int {
	return max(f.Position-other.Position, other.Position-f.Position)
}

// Reading further costs time and changes no verdict.
const reviewDepth, reviewTokens = 40, 300

func newReview(ctx context.Context, q memory.Question, evidence []memory.Evidence, trackPeople bool) *review {
	v := &review{Analysis: Analyse(ctx, q, evidence), matched: slices.ContainsFunc(evidence, func(e memory.Evidence) bool { return e.Match != nil })}
	if trackPeople {
		v.subject = v.Subject
	}
	asked, sample := english.Terms(v.Text), v.Text
	for _, b := range burstsOf(evidence) {
		for i := range b.Turns {
			v.add(b, i, asked)
		}
	}
	v.weighWords()
	for _, f := range v.turns {
		f.coverage = v.coverage(f.nearby)
		v.findSentence(f, asked)
		sample += "\n" + f.sentence
	}
	if v.toldByAnother() {
		v.subject = ""
	}
	v.foreign = !english.Is(sample) || english.IsForeign(v.Text)
	return v
}

func (v *review) add(e burst, i int, asked []string) {
	t := e.Turns[i]
	if at := slices.IndexFunc(v.turns, func(f *pooledTurn) bool { return f.turn.ID == t.ID }); at >= 0 {
		v.turns[at].Facts = slices.Concat(v.turns[at].Facts, e.Facts)
		return
	}
	if len(v.turns) == reviewDepth {
		return
	}
	if e.Position = e.PositionOf(i); i > 0 {
		e.Previous = nil
	}
	// A cosine or a BM25 score is no share of anything, so the rank has to do.
	f := &pooledTurn{burst: e, turn: t, share: 0.4 * math.Pow(float64(1+len(v.turns)), -1.5)}
	if v.matched {
		f.share = e.Score
	}
	if f.topic = f.share; e.Match != nil {
		f.topic = e.Match.Topic
	}
	f.nearby = english.Terms(excerpt.Focus(t.Content(), asked, reviewTokens))
	if e.Previous != nil {
		f.nearby = append(f.nearby, english.Terms(excerpt.Focus(e.Previous.Content(), asked, reviewTokens))...)
	}
	f.nearby = append(f.nearby, v.Synonyms(f.nearby)...)
	v.turns = append(v.turns, f)
}

// weighWords lists the words of the question's topic. One that few turns hold says more than one that most do.
func (v *review) weighWords() {
	total := 0.0
	for _, k := range v.Topic() {
		holders := sum(v.turns, func(f *pooledTurn) float64 { return fitted.Flag(slices.Contains(f.nearby, k.Term)) })
		w := word{k.Text, k.Term, math.Log(2 + reviewDepth/(holders+2))}
		v.words, total = append(v.words, w), total+w.weight
	}
	for i := range v.words {
		v.words[i].weight /= total
	}
}

func (v *review) coverage(terms []string) float64 {
	return sum(v.words, func(w word) float64 { return w.weight * fitted.Flag(slices.Contains(terms, w.term)) })
}

// findSentence picks the sentence that holds most of the question, or else the
// first that tells something, as that is where a reply answers.
func (v *review) findSentence(f *pooledTurn, asked []string) {
	text := excerpt.Focus(f.turn.Text, asked, reviewTokens)
	best := -1.0
	for _, s := range english.Sentences(text) {
		sentence := text[s.Start:s.End]
		coverage := v.coverage(english.Terms(sentence))
		if rank := coverage + 0.001*fitted.Flag(!english.IsPleasantry(sentence) && !english.IsQuestion(sentence)); rank > best {
			best, f.sentence, f.closest = rank, sentence, coverage
		}
	}
}

// toldByAnother reports that the best turn opens on the subject's name, as in
// "Bo's bike was stolen". Who spoke then tells nothing of whose fact it is.
func (v *review) toldByAnother() bool {
	if len(v.turns) == 0 || !v.isRival(v.turns[0]) || v.turns[0].closest < 0.5 || addresses(v.turns[0].sentence) {
		return false
	}
	opening, _, _ := strings.Cut(v.turns[0].sentence, " ")
	return !strings.ContainsAny(opening, ",!") && len(english.Named(opening, []string{v.subject})) > 0
}

// isRival reports a turn by someone other than the subject. An assistant has no
// life of its own, so no fact is mixed up between it and a person.
func (v *review) isRival(f *pooledTurn) bool {
	return v.subject != "" && f.turn.Speaker != v.subject && !f.turn.ByAssistant() && !v.AboutAssistant
}

// rival returns the rival turn that fits the topic best, or nil.
func (v *review) rival() (best *pooledTurn) {
	for _, f := range v.turns {
		if v.isRival(f) && (best == nil || f.topic > best.topic) {
			best = f
		}
	}
	return best
}

// subjectOdds is the log of how much better the subject's turns fit the topic than the rivals', of those that count.
func (v *review) subjectOdds(counts func(*pooledTurn) bool) float64 {
	const prior = 0.003
	subject := sum(v.turns, func(f *pooledTurn) float64 { return f.topic * fitted.Flag(counts(f) && f.turn.Speaker == v.subject) })
	rivals := sum(v.turns, func(f *pooledTurn) float64 { return f.topic * fitted.Flag(counts(f) && v.isRival(f)) })
	return math.Log((prior + subject) / (prior + rivals))
}

// likeliest returns up to n turns that would answer the question: the subject's best, or else anyone's.
func (v *review) likeliest(n int) []*pooledTurn {
	turns := slices.DeleteFunc(slices.Clone(v.turns), func(f *pooledTurn) bool { return f.turn.Speaker != v.subject })
	if len(turns) == 0 {
		turns = slices.Clone(v.turns)
	}
	return turns[:min(n, len(turns))]
}

// best returns the turns that an answer would most likely rest on.
func (v *review) best() []*pooledTurn { return v.turns[:min(5, len(v.turns))] }

// unmatchedBy returns the question's words that none of the turns holds, as it spells them.
func (v *review) unmatchedBy(turns []*pooledTurn) (texts []string) {
	for _, w := range v.words {
		if !slices.ContainsFunc(turns, func(f *pooledTurn) bool { return slices.Contains(f.nearby, w.term) }) {
			texts = append(texts, w.text)
		}
	}
	return slices.Compact(texts)
}

func (v *review) terms() (terms []string) {
	for _, w := range v.words {
		terms = append(terms, w.term)
	}
	return terms
}

// fits reports whether a period agrees with a date in the question.
func (v *review) fits(p dates.Period) bool {
	return !p.IsZero() && slices.ContainsFunc(v.Times, func(m dates.Mention) bool { return question.PeriodNear(m, p.From).Overlaps(p) })
}

// happenedThen reports that a turn tells of a date in the question, or was said then and names no earlier time.
func (v *review) happenedThen(f *pooledTurn) bool {
	times := slices.DeleteFunc(dates.InTurn(excerpt.Focus(f.turn.Text, v.terms(), reviewTokens), f.turn), func(m dates.Mention) bool { return m.Period.IsZero() })
	earlier := func(m dates.Mention) bool { return !m.Period.From.After(f.turn.At) }
	return v.saidThen(f) && !slices.ContainsFunc(times, earlier) || slices.ContainsFunc(times, func(m dates.Mention) bool { return v.fits(m.Period) })
}

// timely reports that a turn may tell of a date in the question: it is undated, or was said then, soon after, or about then.
func (v *review) timely(f *pooledTurn) bool {
	const soon = 7 // days
	day := dates.Day(f.turn.At)
	return f.turn.At.IsZero() || v.fits(dates.Period{From: day.AddDate(0, 0, -soon), To: day, Precision: dates.ByRange}) || v.happenedThen(f) ||
		slices.ContainsFunc(v.Times, func(m dates.Mention) bool { return !m.Relative && strings.Contains(f.turn.Text, m.Text) })
}

// setsState reports that the question asks how things were at its date, and that a turn told of a change before then.
func (v *review) setsState(f *pooledTurn) bool {
	return v.Has("was", "were") && f.closest > 0.99 && english.TellsOfChange(f.sentence) && f.turn.At.Before(question.PeriodNear(v.Times[0], f.turn.At).From)
}

func (v *review) saidThen(f *pooledTurn) bool {
	return !f.turn.At.IsZero() && v.fits(dates.DayOf(f.turn.At))
}

// wholePeriod reports a question that names a time and nothing else: "What did I do yesterday?"
func (v *review) wholePeriod() bool {
	return len(v.Times) > 0 && len(v.words) == 0 && v.Kind == question.What
}

// features say how well the evidence fits the question, and whose it is. It must have a turn.
func (v *review) features() fitted.Row {
	r, best, likeliest := v.shapeFeatures(), v.best(), v.likeliest(2)
	r.Flag("matched", v.matched)
	r.Flag("foreign", v.foreign)
	for i, turns := range [][]*pooledTurn{v.turns[:1], best, v.turns, v.around(likeliest[0])} {
		name := [...]string{"first", "best", "all", "near_own"}[i]
		lacking := float64(len(v.unmatchedBy(turns)))
		r.Add("lacks."+name, math.Log1p(lacking))
		r.Add("lacks_share."+name, lacking/float64(max(1, len(v.words))))
	}
	r.Add("sentence_coverage", highest(best, func(f *pooledTurn) float64 { return f.closest }))
	r.Add("coverage", highest(best, func(f *pooledTurn) float64 { return f.coverage }))
	r.Add("own_sentence_coverage", likeliest[0].closest)
	r.Add("first_share", logit(v.turns[0].share))
	r.Add("best_share", logit(sum(best, func(f *pooledTurn) float64 { return f.share })))
	r.Flag("reranked", highest(best, relevance) > 0)
	r.Add("relevance", highest(best, relevance))
	r.Add("relevance_lead", highest(best, relevance)-highest(v.turns[len(best):], relevance))
	r.Add("own_relevance", highest(likeliest, relevance))
	r.Flag("nothing_then", len(v.Times) > 0 && !slices.ContainsFunc(best, func(f *pooledTurn) bool { return v.saidThen(f) || v.happenedThen(f) }))
	if rival := v.rival(); rival != nil {
		r.Add("contested", 1)
		r.Add("own_odds", v.subjectOdds(func(*pooledTurn) bool { return true }))
		r.Add("own_odds_told", v.subjectOdds(func(f *pooledTurn) bool { return english.FirstPerson(f.sentence) }))
		r.Add("own_odds_addressed", v.subjectOdds(func(f *pooledTurn) bool { return addresses(f.sentence) }))
		r.Add("own_facts", highest(v.turns, func(f *pooledTurn) float64 { return v.factCoverage(f, true) }))
		r.Add("rival_facts", highest(v.turns, func(f *pooledTurn) float64 { return v.factCoverage(f, false) }))
		r.Add("rival_relevance", relevance(rival))
		r.Add("rival_coverage", rival.closest)
		r.Flag("rival_tells_of_self", english.FirstPerson(rival.sentence))
		r.Flag("rival_names_subject", len(english.Named(rival.sentence, []string{v.subject})) > 0)
		r.Flag("rival_same_session", likeliest[0].turn.SessionKey() == rival.turn.SessionKey())
	}
	return r
}

// shapeFeatures matter to every model: the answer to some kinds of question shares few words with it.
func (v *review) shapeFeatures() (r fitted.Row) {
	r.Add("asks."+v.Kind.String(), 1)
	r.Flag("asks.list", v.List)
	r.Flag("asks.guess", v.Hypothetical)
	r.Flag("asks.present", v.wantsCurrent())
	r.Flag("asks.earlier", v.Version == question.Earlier)
	r.Flag("asks.past", v.Tense == dates.Past)
	r.Flag("asks.dated", len(v.Times) > 0)
	r.Flag("asks.first_person", v.FirstPerson)
	r.Flag("asks.subject", v.subject != "")
	r.Flag("asks.several_people", len(v.People) > 1)
	r.Add("asks.words", math.Log1p(float64(len(v.words))))
	return r
}

// around returns the turns that were said near one.
func (v *review) around(centre *pooledTurn) []*pooledTurn {
	const before, after = 3, 2
	return slices.DeleteFunc(slices.Clone(v.turns), func(f *pooledTurn) bool {
		return f.turn.SessionKey() != centre.turn.SessionKey() || f.Position < centre.Position-before || f.Position > centre.Position+after
	})
}

// factCoverage is how much of the question a turn's facts about the subject
// hold, or else its facts about another speaker.
func (v *review) factCoverage(f *pooledTurn, subject bool) float64 {
	var terms []string
	for _, fact := range f.Facts {
		if about := len(english.Named(fact.Statement(), []string{v.subject})) > 0; about == subject && (about || f.turn.Speaker != v.subject) {
			terms = append(terms, english.Terms(fact.Statement())...)
		}
	}
	return v.coverage(terms)
}

// addresses reports whether a sentence is about the listener rather than the speaker.
func addresses(sentence string) bool {
	return english.IsQuestion(sentence) || addressesListener(sentence) && !english.FirstPerson(sentence)
}

func addressesListener(sentence string) bool {
	return slices.ContainsFunc(english.Words(sentence), func(w string) bool { return w == "you" || w == "your" || w == "yours" })
}

// relevance is the cross-encoder's logit, moved so that 0 is below its least.
func relevance(f *pooledTurn) float64 {
	if f == nil || f.Match == nil || !f.Match.Reranked {
		return 0
	}
	return max(0.01, f.Match.Relevance+12) / 5
}

func logit(p float64) float64 {
	p = clamp(p, 0.002, 0.998)
	return math.Log(p / (1 - p))
}

func clamp[T cmp.Ordered](x, low, high T) T { return min(max(x, low), high) }

func highest[T any](items []T, measure func(T) float64) (top float64) {
	for _, item := range items {
		top = max(top, measure(item))
	}
	return top
}

func sum[T any](items []T, measure func(T) float64) (total float64) {
	for _, item := range items {
		total += measure(item)
	}
	return total
}
