package local

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A Result is an answer, or else the reason that there is none.
type Result struct {
	Text, Reason string
	Confidence   float64  // the chance that Text is right
	WorkedOut    bool     // Text is not stated, but counted, reckoned or guessed
	Steps        []string // the turns behind Text, if it is not simply quoted
	Cited        []string // the IDs of their evidence
	Shown        int      // it was taken from the first Shown pieces of evidence
}

// An Answerer gives short answers. A reader marks spans of the passage, and code
// adds what it cannot do: dates, counts and sums. One fitted model chooses among
// all these candidates, and another gives the chance that the choice is right.
type Answerer struct {
	Reader  model.Reader  // marks the spans that could answer; may be nil
	Checker model.Checker // weighs the candidates; may be nil, and is unused without a Reader
}

// The fitted models come in variants, by the language models at hand. These end their names.
const checked, unchecked, unread = "", ".unchecked", ".unread"

// A draft is an answer in the making.
type draft struct {
	*review
	passage
	variant string

	spans     []span           // best first
	noAnswer  float64          // its chance, by the Reader
	replies   map[string]reply // by the Checker
	bestReply float64          // the log of the chance of the likeliest candidate among them
}

func newDraft(ctx context.Context, q memory.Question, evidence []memory.Evidence) *draft {
	v := newReview(ctx, q, evidence, true)
	return &draft{review: v, passage: v.passage()}
}

const notEnglish = "The question or these messages are not in English, and only a chat model can answer then."

// Answer answers from the evidence, which is best first.
func (a Answerer) Answer(ctx context.Context, q memory.Question, evidence []memory.Evidence) (Result, error) {
	d := newDraft(ctx, q, evidence)
	r := Result{Reason: "The closest messages hold no words that could answer this."}
	for _, l := range d.lines {
		r.Shown = max(r.Shown, l.rank+1)
	}
	switch {
	case len(d.lines) == 0:
		return r, nil
	case d.foreign:
		r.Reason = notEnglish
		return r, nil
	case d.wholePeriod():
		return d.everythingThen(r), nil
	}
	best, confidence, err := d.answer(ctx, a)
	if err != nil {
		return Result{}, fmt.Errorf("reading the evidence: %w", err)
	} else if best.text == "" {
		return r, nil
	} else if slices.ContainsFunc(best.sources, func(l *line) bool { return english.IsForeign(l.said) }) {
		r.Reason = notEnglish
		return r, nil
	}
	// No message says that a list is whole.
	r.Text, r.Reason, r.WorkedOut, r.Confidence = best.text, "", best.workedOut || d.List, confidence
	if best.at.from < best.at.to && best.at.String() == best.text {
		r.Text = d.withoutEcho(cmp.Or(best.at.asSaid(), best.text))
	} else if d.Kind == question.When && d.Focus == "" {
		r.Text += best.at.timeOfDay()
	}
	for _, l := range best.sources {
		if r.Cited = append(r.Cited, l.parts...); len(best.sources) > 1 || !strings.Contains(l.text, best.text) {
			r.Steps = append(r.Steps, l.quote(slices.Concat(d.terms(), english.Terms(best.text))))
		}
	}
	if l := d.namesMatter(best.at.in); l != nil {
		r.Cited = append(r.Cited, l.turn.ID)
	}
	return r, nil
}

// namesMatter returns the line without which "yes do it" or "oops, 5109" would bear nothing
// out: the latest before it that fits the question best. It returns nil if the line fits well enough itself.
func (d *draft) namesMatter(of *line) (best *line) {
	most := 2 * d.coverage(of.terms)
	for _, l := range d.lines[:of.order] {
		if coverage := d.coverage(l.terms); coverage > 0 && coverage >= most {
			best, most = l, coverage
		}
	}
	return best
}

// everythingThen quotes what was said of a period, if that is little enough to be an answer.
func (d *draft) everythingThen(r Result) Result {
	const most, confidence = 4, 0.7 // the days are sure, but not that the words are what was wanted
	lines := slices.DeleteFunc(d.lines, func(l *line) bool { return l.turn.ByAssistant() || d.subject != "" && l.turn.Speaker != d.subject })
	if len(lines) == 0 || len(lines) > most {
		r.Reason = "No one message sums that time up."
		return r
	}
	for _, l := range lines {
		r.Text, r.Cited, r.Steps = strings.TrimSpace(r.Text+" "+l.text), append(r.Cited, l.parts...), append(r.Steps, l.quote(nil))
	}
	r.Reason, r.Confidence, r.WorkedOut = "", confidence, true
	return r
}

// answer returns the best candidate, if there is one, and the chance that it is right.
func (d *draft) answer(ctx context.Context, a Answerer) (best candidate, confidence float64, err error) {
	if a.Reader == nil {
		d.variant, d.spans = unread, d.chunks()
	} else if err := d.read(ctx, a.Reader); err != nil {
		return best, 0, err
	} else if a.Checker == nil {
		d.variant = unchecked
	}
	candidates := slices.DeleteFunc(d.candidates(), d.denied)
	if len(candidates) == 0 {
		return best, 0, nil
	}
	if d.variant == checked {
		if err := d.weigh(ctx, a.Checker, candidates); err != nil {
			return best, 0, err
		}
	}
	best, check := d.choose(ctx, candidates)
	if best.text == "No" && d.Kind == question.YesNo && len(d.words) > 0 && d.covered() == 0 {
		return candidate{}, 0, nil // silence is no denial
	}
	if confidence = chance(ctx, "right"+d.variant, check); d.nearMiss() {
		confidence /= 2
	}
	if best.text == "No" && d.deniesOutright(best.at.in) {
		confidence = max(confidence, outright)
	}
	return best, confidence, nil
}

// asked is the question as the models get it.
func (d *draft) asked() string {
	return strings.TrimRight(strings.Join(strings.Fields(d.Timeless()), " "), "?") + "?"
}

// choose returns the best candidate, and the features by which it is to be checked.
func (d *draft) choose(ctx context.Context, candidates []candidate) (candidate, fitted.Row) {
	rows := make([]fitted.Row, len(candidates))
	shape, lead := d.shapeFeatures(), d.lead(candidates)
	for i, c := range candidates {
		rows[i] = slices.Concat(shape, d.describe(c, lead, candidates))
	}
	odds := models.ScoreRows(ctx, "answer"+d.variant, rows, func(i int) string { return candidates[i].text })
	const rightDay = 3 // in log odds: the readers know no dates, and the fit has seen few such questions
	wanted := d.firstOrLast()
	for i, c := range candidates {
		odds[i] += c.prior + rightDay*fitted.Flag(wanted != nil && c.at.in.sameDay(wanted.pooledTurn))
	}
	shares := fitted.Softmax(odds)
	// An answer that is sure but for its edges beats one that scores a little higher alone.
	votes := make([]float64, len(candidates))
	for i, c := range candidates {
		for j, other := range candidates {
			votes[i] += shares[j] * likeness(c.terms, other.terms)
		}
		votes[i] = (10*votes[i] + shares[i]) / 11
	}
	best := slices.Index(votes, slices.Max(votes))
	if d.List {
		if whole := slices.IndexFunc(candidates, candidates[best].isPartOf); whole >= 0 {
			best = whole
		}
	}
	agreeing := 0.0
	for j, other := range candidates {
		agreeing += shares[j] * fitted.Flag(inclusion(candidates[best].terms, other.terms) > 0.99)
	}
	support, found := d.chances(ctx)
	check := slices.Concat(d.features(), rows[best][len(shape):])
	if d.Kind == question.YesNo {
		d.describeSilence(&check)
	}
	check.Add("votes", logit(votes[best]))
	check.Add("agreeing", logit(agreeing))
	check.Add("support", logit(support))
	check.Add("found", logit(found))
	check.Add("lines", math.Log(float64(len(d.lines))))
	return candidates[best], check
}

// likeness is the Dice coefficient of two lists of terms.
func likeness(a, b []string) float64 {
	return float64(common(a, b)+common(b, a)) / float64(max(len(a)+len(b), 1))
}

// inclusion is the share of the shorter list that the longer has.
func inclusion(a, b []string) float64 {
	return max(float64(common(a, b))/float64(max(1, len(a))), float64(common(b, a))/float64(max(1, len(b))))
}

// common counts the terms of a that b has too.
func common(a, b []string) (n int) {
	for _, t := range a {
		if slices.Contains(b, t) {
			n++
		}
	}
	return n
}
