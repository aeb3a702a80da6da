package extractive

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
)

// A phrase is a stretch that could be given as the answer.
type phrase struct {
	stretch
	features features
}

const maxPhraseTokens = 24

// findPhrases returns the reader's spans, and every stretch that starts and
// ends where a phrase can.
func (d *Draft) findPhrases() []phrase {
	var phrases []phrase
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			if d.query.personal && !s.tellsOfAsker() {
				continue
			}
			common := s.describe()
			for _, st := range s.stretches() {
				if d.query.wants == "name" && st.isTime() || d.query.everyday && !st.couldAnswer(&d.query) {
					continue
				}
				f := slices.Clone(common)
				d.describeWords(&f, st)
				d.describeEdges(&f, st)
				d.describePlace(&f, st)
				d.describeNovelty(&f, st)
				if d.read {
					d.describeReading(&f, st)
				}
				phrases = append(phrases, phrase{st, f})
			}
		}
	}
	// A phrase that only repeats the question is a last resort.
	if informative := slices.DeleteFunc(slices.Clone(phrases), d.echoes); len(informative) > 0 {
		return informative
	}
	return phrases
}

// tellsOfAsker is false for a question that says nothing of the one who asks it,
// and for an assistant's words that say nothing of its listener.
func (s *sentence) tellsOfAsker() bool {
	if memory.IsAssistant(s.of.turn.Speaker) {
		return !s.question && slices.ContainsFunc(s.tokens, func(t nlp.Token) bool { return t.Lower == "you" || t.Lower == "your" })
	}
	return !s.question || nlp.FirstPerson(s.text)
}

func (d *Draft) echoes(p phrase) bool {
	return !slices.ContainsFunc(p.content(), func(t string) bool { return d.query.weights[t] == 0 })
}

func (s *sentence) stretches() []stretch {
	var found []stretch
	for from := range s.tokens {
		if !s.opens(from) {
			continue
		}
		for to := from + 1; to <= min(len(s.tokens), from+maxPhraseTokens); to++ {
			if s.startsClause(to - 1) {
				break
			}
			if st := (stretch{s, from, to}); s.closes(to) && st.hasContent() {
				found = append(found, st)
			}
		}
	}
	for _, span := range s.of.spans {
		if span.in == s && span.belief > 0.1 && span.hasContent() && span.nominal() && !slices.Contains(found, span.stretch) {
			found = append(found, span.stretch)
		}
	}
	if whole := (stretch{s, 0, len(s.tokens)}).trimmed(); len(found) == 0 && whole.from < whole.to {
		found = append(found, whole)
	}
	return found
}

// nominal reports a short run of nouns, names and adjectives, which reads well
// wherever it is cut.
func (s stretch) nominal() bool {
	return s.to-s.from <= 6 && s.in.class(s.from).nominal() && s.in.class(s.to-1).nominal() && s.count(comma)+s.count(dash) == 0
}

// isTime allows for "Thursdays", which is no date but no name either.
func (s stretch) isTime() bool {
	return s.count(timeWord) == s.to-s.from || s.to-s.from == 1 && lexicon.Weekdays[s.in.lower(s.from)]
}

var (
	timeCues = lexicon.NewSet("at after before during when until around every")
	amounts  = lexicon.NewSet("free nothing euro dollar pound half dozen fifteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million lot lots little " +
		strings.Join(cardinals[2:], " ")) // "the grey one" is no amount
)

// couldAnswer rules out a phrase with no time in it for "when", and with no amount for "how much".
func (s stretch) couldAnswer(q *query) bool {
	switch {
	case q.Kind == question.When:
		return s.count(timeWord) > 0 || timeCues[s.in.lower(s.from)] || timeCues[s.in.lower(s.from-1)]
	case q.Kind == question.Count && q.has("much"):
		return slices.ContainsFunc(s.in.tokens[s.from:s.to], func(t nlp.Token) bool {
			return amounts[t.Lower] || strings.ContainsFunc(t.Lower, unicode.IsDigit)
		})
	}
	return true
}

func (s stretch) hasContent() bool {
	return slices.ContainsFunc(s.in.terms[s.from:s.to], func(t string) bool { return t != "" })
}

func (s stretch) content() []string {
	return slices.DeleteFunc(slices.Clone(s.in.terms[s.from:s.to]), func(t string) bool { return t == "" })
}

func (s stretch) count(c class) int {
	n := 0
	for _, have := range s.in.classes[s.from:s.to] {
		if have == c {
			n++
		}
	}
	return n
}

// byPhrase answers with the best phrase, and with more items if a list is wanted.
func (d *Draft) byPhrase(w Weights) Result {
	if len(d.phrases) == 0 {
		return Result{}
	}
	return d.list(w, d.bestPhrase(w[d.decision(ChoosePhrase)]))
}

// finalists is how many of the likeliest phrases vote on the answer.
const finalists = 40

// bestPhrase returns the phrase that agrees most with the other likely ones, so
// that an answer which several turns give, or which is sure but for its edges,
// beats one that scores a little higher alone.
func (d *Draft) bestPhrase(weights linear.Weights) phrase {
	belief := make([]float64, len(d.phrases))
	for i, p := range d.phrases {
		belief[i] = p.features.score(weights)
	}
	belief = linear.Softmax(belief)
	order := descending(belief)
	order = order[:min(len(order), finalists)]
	content := make([][]string, len(order))
	for k, i := range order {
		content[k] = d.phrases[i].content()
	}
	best, most := order[0], 0.0
	for k, i := range order {
		votes := belief[i] / 10 // settles ties between phrases of the same content
		for l, j := range order {
			votes += belief[j] * likeness(content[k], content[l])
		}
		if votes > most {
			best, most = i, votes
		}
	}
	return d.phrases[best]
}

// descending returns the indexes of the values, largest first.
func descending(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// likeness is the Dice coefficient of two lists of terms.
func likeness(a, b []string) float64 {
	return float64(common(a, b)+common(b, a)) / float64(max(len(a)+len(b), 1))
}

// common counts the terms of a that b has too.
func common(a, b []string) int {
	n := 0
	for _, t := range a {
		if slices.Contains(b, t) {
			n++
		}
	}
	return n
}
