package iris

import (
	"context"
	_ "embed" // for the weights
	"slices"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/extractive"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/model"
)

// The weights are written by scripts/fit.
//
//go:embed weights.json
var weightsJSON []byte

var models = linear.MustParse(weightsJSON)

// A belief is what the local assessor makes of a survey, as four
// probabilities. Each takes those before it as given.
type belief struct {
	present float64 // the conversation speaks of the matter
	owned   float64 // it does so of the person asked about
	premise float64 // the question has the details right
	found   float64 // the answer is among the best five turns
}

// support is the belief that the conversation holds an answer.
func (b belief) support() float64 { return b.present * b.owned * b.premise }

// presencePrior is added to the log-odds of presence. One in six of the questions
// that the model learns from is about nothing in the conversation, and taking
// that rate at its word refuses too many that are only worded loosely.
const presencePrior = 2

// believe uses the models that were fitted on the measures at hand.
func (v *survey) believe(ctx context.Context, s State, reader model.Reader) (belief, error) {
	variant := "plain"
	if v.matched {
		variant = "matched"
	}
	if reader != nil && slices.ContainsFunc(v.turns, func(f *finding) bool { return relevance(f) > 0 }) {
		variant = "read"
		// The reader was trained on questions that a passage seems to answer but does not.
		margin, err := extractive.Margin(ctx, reader, s.Question, s.Pool, v.subject)
		if err != nil {
			return belief{}, err
		}
		const reach = 12 // beyond which it is no surer
		v.answers = max(-reach, min(reach, margin)) / 5
	}
	probability := func(name string, r row, prior float64) float64 {
		r.add("bias", 1)
		table := linear.Table{Model: name + "." + variant, Features: r.names, Rows: [][]float64{r.values}}
		return linear.Sigmoid(models.Score(ctx, table)[0] + prior)
	}
	b := belief{
		present: probability("present", v.presenceFeatures(), presencePrior), owned: 1,
		premise: probability("premise", v.premiseFeatures(), 0), found: probability("found", v.findingFeatures(), 0),
	}
	if v.small() && v.unrelated() {
		b.present = 0
	}
	if v.subject != "" && v.rival() != nil {
		b.owned = probability("owned", v.ownerFeatures(), 0)
	}
	if v.everyday && (len(v.people) > 2 || asking.Short(s.Pool)) {
		b = v.amend(b)
	}
	if v.untimely() {
		b.premise = 0
	}
	return b, nil
}

// small reports a memory of only a few turns. The models were fitted on long
// conversations, in which being the best match means something.
func (v *survey) small() bool { return v.matched && len(v.turns) < closeDepth }

// unrelated reports that no turn has a word of the question, and that neither
// the cross-encoder nor the reader sees an answer in the best.
func (v *survey) unrelated() bool {
	const floor = 1.0 // a logit of -7
	best := highest(v.turns, relevance)
	return len(v.words) > 0 && len(v.unmatchedBy(v.turns)) == len(v.words) && 0 < best && best < floor && v.answers <= 0
}
