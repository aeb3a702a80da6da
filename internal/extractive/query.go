package extractive

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
)

// A query is the question, taken apart.
type query struct {
	question.Shape
	at    time.Time
	text  string // without its dates, which the turns seldom spell out
	words []string
	times []dates.Mention
	tense dates.Tense
	wants string // the sort of phrase that would answer it

	speakers    []string // all who speak in the evidence
	named       []string // those of them whom the question is about, in its order
	firstPerson bool
	personal    bool // it asks for a fact about the asker, not for what was said or advised
	version     asking.Version
	everyday    bool // see asking.Everyday

	terms   []string // what it is about, less names of speakers and dates
	weights map[string]float64
	focus   string // the term for Shape.Focus
}

// maxQuestion is how many bytes of a question are read: about all that fits in the reader.
const maxQuestion = 2000

func newQuery(asked memory.Question, evidence []memory.Evidence) query {
	asked.Text = strings.ToValidUTF8(asked.Text[:min(len(asked.Text), maxQuestion)], "")
	q := query{Shape: question.Parse(asked.Text), at: asked.At, firstPerson: nlp.FirstPerson(asked.Text)}
	q.times = slices.DeleteFunc(dates.Find(asked.Text, asked.At), func(m dates.Mention) bool {
		return (m.Period.IsZero() || m.Relative) && m.Month == 0
	})
	if q.everyday = asking.Everyday(asked, evidence); q.everyday {
		q.times = append(q.times, asking.Lately(asked)...)
		slices.SortFunc(q.times, func(a, b dates.Mention) int { return a.Start - b.Start })
	}
	q.text = withoutTimes(asked.Text, q.times)
	if !q.List && len(q.times) == 0 {
		q.version = asking.VersionOf(q.text)
		if q.version == asking.Any && q.everyday && asking.Standing(q.text) {
			q.version = asking.Latest
		}
	}
	q.words = nlp.Words(q.text)
	q.tense = tenseAsked(q.words)
	q.wants = q.sortWanted()
	q.focus = termOf(q.Focus)
	q.findSpeakers(evidence)
	q.named = asking.About(q.text, asked.Asker, q.speakers).Meant
	q.personal = q.firstPerson && slices.Equal(q.named, []string{asked.Asker}) && !q.has("you", "ask", "asked", "should", "could", "can", "any")

	names := nlp.Terms(strings.Join(q.speakers, " "))
	for _, t := range nlp.Terms(q.forReader()) {
		if !slices.Contains(names, t) && !slices.Contains(q.terms, t) && !framing[t] {
			q.terms = append(q.terms, t)
		}
	}
	return q
}

// framing holds the terms that shape a question without being its subject.
var framing = termSet("kind type sort mention according likely many much long often time recently")

func termSet(words string) lexicon.Set { return lexicon.NewSet(strings.Join(nlp.Terms(words), " ")) }

// termOf returns the last term of a word, or "" for a stop word.
func termOf(word string) string {
	if terms := nlp.Terms(word); len(terms) > 0 {
		return terms[len(terms)-1]
	}
	return ""
}

var timePrepositions = lexicon.NewSet("on in during as of at by around the")

func withoutTimes(text string, times []dates.Mention) string {
	var kept []string
	from := 0
	for _, m := range times {
		words := strings.Fields(text[from:m.Start])
		for len(words) > 0 && timePrepositions[strings.ToLower(words[len(words)-1])] {
			words = words[:len(words)-1]
		}
		kept, from = append(kept, words...), m.End
	}
	kept = append(kept, strings.Fields(text[from:])...)
	return strings.TrimLeft(strings.NewReplacer(" ?", "?", " ,", ",").Replace(strings.Join(kept, " ")), ", ")
}

func tenseAsked(words []string) dates.Tense {
	switch {
	case slices.ContainsFunc(words, func(w string) bool { return w == "will" || termOf(w) == "plan" }):
		return dates.Future
	case slices.ContainsFunc(words, func(w string) bool { return w == "did" || w == "was" || w == "were" }):
		return dates.Past
	case slices.ContainsFunc(words, func(w string) bool { return w == "going" }):
		return dates.Future
	}
	return dates.Present
}

func (q *query) has(words ...string) bool {
	return slices.ContainsFunc(q.words, func(w string) bool { return slices.Contains(words, w) })
}

var abstractFocus = termSet("advice plan goal reaction opinion view thought idea lesson dream way approach impact effect purpose motivation")

// sortWanted groups questions by the grammar of their answers.
func (q *query) sortWanted() string {
	switch {
	case q.Kind == question.Who, q.Kind == question.Where:
		return "name"
	case q.Kind == question.Why:
		return "reason"
	case q.has("feel", "felt", "describe", "think", "react"):
		return "view"
	case q.Kind == question.How, abstractFocus[termOf(q.Focus)], q.has("happened", "say", "said", "doing"),
		len(q.words) > 3 && slices.Contains(q.words[3:], "do") && q.Focus == "":
		return "action"
	case q.Focus != "":
		return "noun"
	}
	return "object"
}

func (q *query) findSpeakers(evidence []memory.Evidence) {
	for _, e := range evidence {
		turns := e.Turns
		if e.Previous != nil {
			turns = append(slices.Clip(turns), *e.Previous)
		}
		for _, t := range turns {
			if t.Speaker != "" && !slices.Contains(q.speakers, t.Speaker) {
				q.speakers = append(q.speakers, t.Speaker)
			}
		}
	}
}

// weigh makes a term count for less the more turns of the evidence hold it.
func (q *query) weigh(excerpts []*excerpt) {
	holding := map[string]int{}
	for _, x := range excerpts {
		for _, term := range q.terms {
			if x.terms[term] {
				holding[term]++
			}
		}
	}
	q.weights = map[string]float64{}
	sum := 0.0
	for _, term := range q.terms {
		q.weights[term] = math.Log(1 + float64(len(excerpts)+1)/float64(holding[term]+2))
		sum += q.weights[term]
	}
	for _, term := range q.terms {
		q.weights[term] /= sum
	}
}

// overlap is the weighted share of the question's terms that are in any of the sets.
func (q *query) overlap(sets ...lexicon.Set) float64 {
	sum := 0.0
	for _, term := range q.terms {
		if slices.ContainsFunc(sets, func(s lexicon.Set) bool { return s[term] }) {
			sum += q.weights[term]
		}
	}
	return sum
}

// fits reports whether a period agrees with a date in the question.
func (q *query) fits(p dates.Period) bool {
	return !p.IsZero() && slices.ContainsFunc(q.times, func(m dates.Mention) bool {
		if m.Month != 0 {
			return m.Month == p.From.Month() || m.Month == p.To.Month()
		}
		return m.Period.Overlaps(p)
	})
}
