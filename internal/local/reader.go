package local

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/model"
)

// read has the Reader mark the spans of the passage that could answer.
func (d *draft) read(ctx context.Context, reader model.Reader) error {
	text, starts := "", make([]int, len(d.lines))
	for i, l := range d.lines {
		starts[i] = len(text) + len(l.label) + len(": ")
		text += l.String() + "\n"
	}
	readings, err := reader.Read(ctx, d.asked(), []string{text})
	if err != nil {
		return err
	} else if len(readings) != 1 {
		return fmt.Errorf("%s returned %d readings of one passage", reader.Name(), len(readings))
	}
	d.noAnswer = float64(readings[0].NoAnswer)
	for _, found := range readings[0].Spans {
		for i, l := range d.lines {
			if from, to := max(0, found.Start-starts[i]), min(len(l.text), found.End-starts[i]); from < to {
				if s := (span{l, from, to, float64(found.Score)}).wholeWords(); s.from < s.to && !slices.ContainsFunc(d.spans, s.same) {
					d.spans = append(d.spans, s)
				}
			}
		}
	}
	return nil
}

// spanScore is the Reader's score for some words, or far below its best if it marked none of them.
func (d *draft) spanScore(at span) float64 {
	const unmarked = 15
	if len(d.spans) == 0 {
		return 0
	}
	score := d.spans[0].score - unmarked
	for _, s := range d.spans {
		if s.same(at) {
			return max(score, s.score)
		} else if s.overlaps(at) {
			score = max(score, s.score-1)
		}
	}
	return score
}

// describeReadings says how far the Reader agrees.
func (d *draft) describeReadings(r *fitted.Row, c candidate) {
	if len(d.spans) == 0 || d.variant == unread {
		return
	}
	score := d.spanScore(c.at)
	r.Add("reader.gap", (score-d.spans[0].score)/5)
	r.Add("reader.chance", math.Exp((score-d.spans[0].score)/2))
	r.Add("reader.score", score/10)
	r.Add("reader.margin", clamp(d.spans[0].score-d.noAnswer, -15, 15)/5)
	r.Add("reader.likeness", likeness(english.Terms(c.text), english.Terms(d.spans[0].String())))
	if first := slices.IndexFunc(d.spans, func(s span) bool { return s.in == c.at.in }); first >= 0 {
		r.Flag("reader.best_in_line", d.spans[first].overlaps(c.at))
		r.Add("reader.gap_in_line", (score-d.spans[first].score)/5)
	}
}
