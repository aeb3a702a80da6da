package local

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/model"
)

const noReply = "unanswerable"

// prompt has the lines that the search or the Reader thinks likely, with their days
// reversed, since a small model tends to take the first value that it meets.
func (d *draft) prompt() (text string) {
	const most, least, marked = 8, 0.01, 0.1
	ranked := d.ranked()
	for _, l := range slices.SortedStableFunc(slices.Values(d.lines), func(a, b *line) int { return dates.Day(b.turn.At).Compare(dates.Day(a.turn.At)) }) {
		if l.context || slices.Index(ranked, l) < most && l.share >= least*ranked[0].share || d.chanceIn(l) >= marked {
			text += l.String() + " "
		}
	}
	return text + `Answer the question about this chat. If the chat does not say, reply "` + noReply + `". Question: ` + d.asked()
}

// A reply has the logs of the Checker's chances that it opens as this one does, and that it is just this one.
type reply struct{ opening, whole float64 }

// weigh has the Checker weigh the short candidates against each other, and against giving none.
func (d *draft) weigh(ctx context.Context, checker model.Checker, candidates []candidate) error {
	const mostReplies, mostWords = 20, 8
	texts := []string{noReply}
	for _, c := range candidates {
		if c.reply != "" && len(texts) <= mostReplies && len(strings.Fields(c.reply)) <= mostWords && !slices.Contains(texts, c.reply) {
			texts = append(texts, c.reply)
		}
	}
	chances, err := checker.Weigh(ctx, d.prompt(), texts)
	if err != nil {
		return err
	} else if len(chances) != len(texts) || slices.ContainsFunc(chances, func(tokens []float32) bool { return len(tokens) == 0 }) {
		return fmt.Errorf("%s did not weigh each of %d replies", checker.Name(), len(texts))
	}
	d.replies, d.bestReply = map[string]reply{}, floor
	for i, tokens := range chances {
		whole := sum(tokens, func(t float32) float64 { return float64(t) })
		if d.replies[texts[i]] = (reply{float64(tokens[0]), whole}); texts[i] != noReply {
			d.bestReply = max(d.bestReply, whole)
		}
	}
	return nil
}

// nearMiss reports that the Checker would sooner decline, and that two of the question's words are
// in no turn. Such an answer is as often wrong as right, and is better withheld.
func (d *draft) nearMiss() bool {
	return d.replies != nil && d.Kind != question.YesNo && math.Exp(d.replies[noReply].opening) > 0.5 && len(d.unmatchedBy(d.turns)) >= 2
}

// floor bounds the log of a chance, below which its size says no more.
const floor = -12

// describeChecks says how far the Checker agrees.
func (d *draft) describeChecks(r *fitted.Row, c candidate, all []candidate) {
	if d.replies == nil {
		return
	}
	best, total := d.bestReply, 0.0
	var within, inLine float64 // the Checker's chances of words of this candidate, and of its line
	var seen []string
	for _, other := range all {
		if reply, ok := d.replies[other.reply]; ok && !slices.Contains(seen, other.reply) {
			p := math.Exp(reply.whole - best)
			seen, total = append(seen, other.reply), total+p
			within += p * fitted.Flag(common(other.terms, c.terms) == len(other.terms))
			inLine += p * fitted.Flag(other.at.in == c.at.in || other.at.from < other.at.to && strings.Contains(c.at.in.text, other.reply))
		}
	}
	r.Add("checker.declines", logit(math.Exp(d.replies[noReply].opening))/3)
	r.Add("checker.best", best/4)
	r.Add("checker.within", logit(within/(total+1e-9))/3)
	r.Add("checker.in_line", logit(inLine/(total+1e-9))/3)
	if reply, ok := d.replies[c.reply]; ok {
		r.Add("checker.weighed", 1)
		r.Add("checker.gap", max(floor, reply.whole-best)/4)
		r.Add("checker.chance", math.Exp(reply.whole))
		r.Add("checker.opening", max(floor, reply.opening)/4)
	}
	if d.Kind == question.YesNo {
		odds := clamp(d.replies["yes"].opening-d.replies["no"].opening, -4, 4)
		r.Add("checker."+c.reply, odds) // it says no when it cannot tell, so the two differ
	}
}
