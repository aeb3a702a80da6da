package local

import (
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

// An Answerer writes short answers. Two readers of different kinds read the
// passage, and code adds what they cannot do: dates, counts and sums. One fitted
// model chooses among all these candidates, and another checks the choice.
type Answerer struct {
	Reader model.Reader // marks the spans that could answer; may be nil
	Writer model.Writer // answers in its own words; may be nil, and is unused without a Reader
}

// A draft is an answer in the making.
type draft struct {
	*review
	passage
	variant string // of the fitted models, by the readers at hand

	spans    []span // best first
	noAnswer float64
	written  model.Written
}

// Answer answers from the evidence, which is best first.
func (a Answerer) Answer(ctx context.Context, q memory.Question, evidence []memory.Evidence) (Result, error) {
	d := &draft{review: newReview(ctx, q, evidence, true)}
	d.passage = d.review.passage()
	r := Result{Reason: "The closest messages hold no words that could answer this."}
	for _, l := range d.lines {
		r.Shown = max(r.Shown, l.rank+1)
	}
	switch {
	case len(d.lines) == 0:
		return r, nil
	case d.foreign:
		r.Reason = "These messages are not in English, and only a chat model can answer from them."
		return r, nil
	case d.wholePeriod():
		return d.everythingThen(r), nil
	}
	if err := d.read(ctx, a); err != nil {
		return Result{}, fmt.Errorf("reading the evidence: %w", err)
	}
	candidates := slices.DeleteFunc(d.candidates(), d.denied)
	if len(candidates) == 0 {
		return r, nil
	}
	best, check := d.choose(ctx, candidates)
	r.Text, r.Reason, r.WorkedOut, r.Confidence = best.text, "", best.workedOut, chance(ctx, "right"+d.variant, check)
	if best.at.from < best.at.to && best.at.String() == best.text {
		r.Text = d.withoutEcho(best.text)
	}
	for _, l := range best.sources {
		if r.Cited = append(r.Cited, l.ID); len(best.sources) > 1 || !strings.Contains(l.text, best.text) {
			r.Steps = append(r.Steps, l.quote(slices.Concat(d.terms(), english.Terms(best.text))))
		}
	}
	return r, nil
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
		r.Text, r.Cited, r.Steps = strings.TrimSpace(r.Text+" "+l.text), append(r.Cited, l.ID), append(r.Steps, l.quote(nil))
	}
	r.Reason, r.Confidence, r.WorkedOut = "", confidence, true
	return r
}

// The words whose chance of opening the Writer's reply is wanted.
var openings = []string{"yes", "no", "unanswerable"}

func (d *draft) read(ctx context.Context, a Answerer) (err error) {
	if a.Reader == nil {
		d.variant, d.spans = ".unread", d.chunks()
		return nil
	}
	asked := strings.TrimRight(strings.Join(strings.Fields(d.Timeless()), " "), "?") + "?"
	readings, err := a.Reader.Read(ctx, asked, []string{d.text})
	if err != nil {
		return err
	} else if len(readings) != 1 {
		return fmt.Errorf("%s returned %d readings of one passage", a.Reader.Name(), len(readings))
	}
	d.noAnswer = float64(readings[0].NoAnswer)
	for _, s := range readings[0].Spans {
		for _, l := range d.lines {
			if from, to := max(0, s.Start-l.start), min(len(l.text), s.End-l.start); from < to {
				d.addSpan(l, from, to, float64(s.Score))
			}
		}
	}
	if a.Writer == nil {
		d.variant = ".unwritten"
	} else if d.Kind != question.When { // it adds nothing to the dates that code finds
		d.written, err = a.Writer.Write(ctx, d.newestFirst()+" Answer the question about this chat. Question: "+asked+" Answer:", openings)
	}
	return err
}

// choose returns the best candidate, and the features by which it is to be checked.
func (d *draft) choose(ctx context.Context, candidates []candidate) (candidate, fitted.Row) {
	rows := make([]fitted.Row, len(candidates))
	shape := d.shapeFeatures()
	for i, c := range candidates {
		rows[i] = slices.Concat(shape, d.describe(c, candidates))
	}
	shares := fitted.Softmax(models.ScoreRows(ctx, "answer"+d.variant, rows, func(i int) string { return candidates[i].text }))
	// An answer that is sure but for its edges beats one that scores a little higher alone.
	votes := make([]float64, len(candidates))
	for i, c := range candidates {
		for j, other := range candidates {
			votes[i] += shares[j] * likeness(c.terms, other.terms)
		}
		votes[i] = (10*votes[i] + shares[i]) / 11
	}
	best := slices.Index(votes, slices.Max(votes))
	agreeing := 0.0
	for j, other := range candidates {
		agreeing += shares[j] * fitted.Flag(inclusion(candidates[best].terms, other.terms) > 0.99)
	}
	support, found := d.chances(ctx)
	check := slices.Concat(d.features(), rows[best][len(shape):])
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
