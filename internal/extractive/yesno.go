package extractive

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

var negations = lexicon.NewSet("not never no neither nor hate hates hated dislike dislikes stopped quit")

// yesOrNo says yes if a turn states the thing and no if it denies it. What no
// turn comes close to stating is unlikely.
func (d *Draft) yesOrNo() Result {
	var best *sentence
	support := -1.0
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			if fit := (s.overlap + x.replyOverlap) / 2 * math.Pow(x.share, 0.1); fit > support && !s.question {
				best, support = s, fit
			}
		}
	}
	if best == nil {
		return Result{}
	}
	stated := support >= 0.4
	if !stated && d.query.everyday && !d.query.Hypothetical {
		return Result{} // to "Do I have allergies?", a guess of no could do harm
	}
	yes := stated && !best.denies(&d.query)
	if d.query.Hypothetical && d.query.has("if") && d.query.has("not", "never", "without") {
		yes = false // the question takes away what the evidence gives as the cause
	}
	text := map[bool]string{true: "Yes", false: "No"}[yes]
	if d.query.Hypothetical || !stated {
		text = map[bool]string{true: "Likely yes", false: "Likely no"}[yes]
	}
	return Result{Text: text, Steps: []string{best.quote()}}
}

// denies reports a negation shortly before a word of the question, or a "no"
// in reply to a question like it.
func (s *sentence) denies(q *query) bool {
	if first := nlp.Words(s.of.turn.Text[:min(len(s.of.turn.Text), 20)]); s.of.promptOverlap > s.overlap && len(first) > 0 {
		return first[0] == "no" || first[0] == "nope" || first[0] == "nah" || first[0] == "not"
	}
	return s.deniesAny(q.terms)
}

func (s *sentence) deniesAny(terms []string) bool {
	for i := range s.tokens {
		if !negations[s.lower(i)] || s.asked[i] || s.lower(i+1) == "wait" || s.lower(i+1) == "only" || s.lower(i+1) == "believe" {
			continue
		}
		for j := i + 1; j < min(i+6, len(s.tokens)) && !s.class(j).breaks() && s.class(j) != conjunction; j++ {
			if slices.Contains(terms, s.terms[j]) {
				return true
			}
		}
	}
	return false
}
