package iris

import (
	"context"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
)

// Refine goes after the gap that the verdict names. Given a diagnosis that it
// cannot read, such as a chat model's, it searches for the words of that.
func (Local) Refine(_ context.Context, s State) (Refinement, error) {
	v := surveyOf(s)
	asked := written(v.words)
	if thin := s.thinEntities(); len(thin) > 0 {
		return searchFor(thin, asked), nil
	}
	if len(v.turns) == 0 || s.Verdict.Missing == "" {
		return searchFor(s.entityNames(), []string{v.subject}, asked), nil
	}
	switch s.Verdict.Gap {
	case GapItems:
		next := Refinement{Query: s.Question.Text}
		for _, f := range v.best() {
			next.Like = append(next.Like, f.ID)
		}
		if !v.matched { // this store cannot search by example
			next = searchFor([]string{v.subject}, asked, keyWords(v.turns[0].sentence))
		}
		return next, nil
	case GapLink:
		return Refinement{Query: v.hop.restated}, nil
	case GapDate:
		return searchFor([]string{"When", v.subject}, asked, keyWords(v.turns[0].sentence)), nil
	case GapPerson:
		if v.rival() == nil {
			break
		}
		// If the subject has done the like, they may have used the other's words for it.
		return searchFor([]string{v.subject}, asked, keyWords(v.rival().sentence)), nil
	case GapWords:
		if unmatched := written(v.unmatched()); len(unmatched) > 0 && !slices.Contains(s.Tried, GapWords) {
			return searchFor([]string{v.subject}, unmatched), nil
		}
		return searchFor([]string{v.subject}, asked), nil
	}
	return searchFor([]string{v.subject}, keyWords(s.Verdict.Missing)), nil
}

// searchFor joins words into a query, each once.
func searchFor(groups ...[]string) Refinement {
	var words []string
	for _, w := range slices.Concat(groups...) {
		if w != "" && !slices.ContainsFunc(words, func(held string) bool { return strings.EqualFold(held, w) }) {
			words = append(words, w)
		}
	}
	return Refinement{Query: strings.Join(words, " ")}
}

// keyWords returns the first few words of a sentence that are worth searching for.
func keyWords(sentence string) []string {
	const most = 8
	var words []string
	for _, t := range nlp.Tokens(sentence) {
		if len(words) < most && len(nlp.Terms(t.Text)) > 0 {
			words = append(words, t.Text)
		}
	}
	return words
}
