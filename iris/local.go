package iris

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/extractive"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Version changes whenever the local rules or fitted weights do, so that a run
// never resumes on answers that this build would not give.
func Version() string {
	return fmt.Sprintf("%d.%.4x", rulesVersion, sha256.Sum256(fmt.Append(nil, models, search.Version, extractive.Fitted())))
}

// rulesVersion is to be raised with any change of code that changes an answer.
const rulesVersion = 4

// Local fills the loop's roles with rules and small fitted models. It reads English.
type Local struct {
	// Reader helps the assessor to notice a question with a wrong detail. It may be nil.
	Reader model.Reader
}

// FindEntities lists the proper names and quoted titles in the question.
func (Local) FindEntities(_ context.Context, q memory.Question) ([]string, error) {
	return nlp.Names(q.Text), nil
}

// Reason sets out the statements that an inference would rest on, in the order
// in which they were made.
func (Local) Reason(_ context.Context, s State) ([]string, error) {
	const mostSteps, stepTokens = 3, 40
	v := surveyOf(s)
	turns := v.likeliest(mostSteps)
	slices.SortStableFunc(turns, func(a, b *finding) int { return cmp.Compare(a.Position, b.Position) })
	var steps []string
	for _, f := range turns {
		step := f.turn.Speaker + " said"
		if !f.turn.At.IsZero() {
			step += " on " + dates.DayOf(f.turn.At).String()
		}
		steps = append(steps, step+": "+excerpt.Focus(cmp.Or(f.sentence, f.turn.Content()), v.terms(), stepTokens))
	}
	return steps, nil
}
