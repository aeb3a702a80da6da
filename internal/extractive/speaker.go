package extractive

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
)

// speaker answers "Who got the job?" with whoever said "I got the job". No
// phrase of that turn could, as the name is not in it.
func (d *Draft) speaker() Result {
	q := &d.query
	if !q.everyday || q.Kind != question.Who || q.List || len(q.named) > 0 || q.firstPerson || !q.has("who") {
		return Result{}
	}
	// "I'll drive him" leaves part of the question to the turn before.
	fit := func(s *sentence) float64 { return (s.overlap + s.of.replyOverlap) / 2 }
	var best *sentence
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			if !s.question && x.share >= leastShare && (best == nil || fit(s) > fit(best)) {
				best = s
			}
		}
	}
	const enough = 0.5
	if best == nil || fit(best) < enough || !best.hasSpeakerAsSubject() || best.deniesAny(q.terms) || memory.IsAssistant(best.of.turn.Speaker) {
		return Result{}
	}
	return Result{Text: best.of.turn.Speaker, Steps: []string{best.quote()}}
}

// hasSpeakerAsSubject reports an "I" that leads straight to a word of the
// question, as in "I'm vegetarian" but not "I think Bo is vegetarian".
func (s *sentence) hasSpeakerAsSubject() bool {
	for i := range s.tokens {
		if s.lower(i) != "i" {
			continue
		}
		j := i + 1
		for j < len(s.tokens) && !s.asked[j] && s.leadsOn(j) {
			j++
		}
		if j < len(s.tokens) && s.asked[j] {
			return true
		}
	}
	return false
}

var lightWords = lexicon.NewSet("a an the my got get")

func (s *sentence) leadsOn(i int) bool {
	return lightWords[s.lower(i)] || slices.Contains([]class{auxiliary, adverb}, s.class(i))
}
