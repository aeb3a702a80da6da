package local

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

// A Search is one of a round, as in iris.Search.
type Search struct {
	Move          memory.Move
	Text, Speaker string
	From          []string
}

// Plan chooses the typed searches that could fill the gap which the verdict names.
func Plan(ctx context.Context, s State) (searches []Search) {
	v := s.review(ctx)
	if len(v.turns) == 0 {
		return nil
	}
	switch s.Verdict.Gap {
	case gapPerson:
		searches = append(searches, Search{Move: memory.MoveSpeaker, Speaker: v.subject})
	case gapDate: // another telling of the event may date it
		searches = append(searches, Search{Move: memory.MoveLinked, From: []string{v.turns[0].ID}})
	case gapWords, "":
		if s.Round > 1 {
			break
		}
		part := v.unmatchedBy(v.turns[:1])
		if name := v.revealed(); name != "" {
			searches = append(searches, Search{Move: memory.MoveName, Text: searchFor([]string{name}, part)})
		} else if len(part) > 0 && len(part) < len(v.words) {
			searches = append(searches, Search{Move: memory.MovePart, Text: searchFor([]string{v.subject}, part)})
		}
	}
	// A list goes on from all that was found for it, and so ends when that stops growing.
	return append(searches, Search{Move: memory.MoveMore})
}

// revealed returns the first name in the best turn that is no speaker's and is not in the question.
func (v *review) revealed() string {
	for _, name := range english.Names(v.turns[0].sentence) {
		if v.coverage(english.Terms(name)) == 0 && len(english.Named(name, v.Speakers)) == 0 {
			return name
		}
	}
	return ""
}

// Reword writes one query for what the verdict finds missing, as the paper's loop wants.
func Reword(ctx context.Context, s State) string {
	v := s.review(ctx)
	asked := v.unmatchedBy(nil)
	switch {
	case len(s.ThinEntities) > 0:
		return searchFor(s.ThinEntities, asked)
	case len(v.turns) == 0 || s.Verdict.Missing == "":
		return searchFor(s.Entities, []string{v.subject}, asked)
	case s.Verdict.Gap == "": // a diagnosis in words alone, such as a chat model's
		return searchFor([]string{v.subject}, keyWords(s.Verdict.Missing))
	case s.Verdict.Gap == gapWords && s.Round == 1 && len(v.unmatchedBy(v.best())) > 0:
		return searchFor([]string{v.subject}, v.unmatchedBy(v.best()))
	}
	return searchFor([]string{v.subject}, asked, keyWords(v.turns[0].sentence))
}

// searchFor joins words into a query, each once.
func searchFor(groups ...[]string) string {
	var words []string
	for _, w := range slices.Concat(groups...) {
		if w != "" && !slices.ContainsFunc(words, func(held string) bool { return strings.EqualFold(held, w) }) {
			words = append(words, w)
		}
	}
	return strings.Join(words, " ")
}

// keyWords returns the first few words of a sentence that are worth searching for.
func keyWords(sentence string) []string {
	const most = 8
	var words []string
	for _, t := range english.Tokens(sentence) {
		if len(words) < most && len(english.Terms(t.Text)) > 0 {
			words = append(words, t.Text)
		}
	}
	return words
}

// Reason sets out the statements that an inference would rest on, in the order
// in which they were made.
func Reason(ctx context.Context, s State) []string {
	const mostSteps, stepTokens = 3, 40
	v := s.review(ctx)
	turns := v.likeliest(mostSteps)
	slices.SortStableFunc(turns, func(a, b *pooledTurn) int { return cmp.Compare(a.Position, b.Position) })
	var steps []string
	for _, f := range turns {
		step := f.turn.Speaker + " said"
		if !f.turn.At.IsZero() {
			step += " on " + dates.DayOf(f.turn.At).String()
		}
		steps = append(steps, step+": "+excerpt.Focus(cmp.Or(f.sentence, f.turn.Content()), v.terms(), stepTokens))
	}
	return steps
}
