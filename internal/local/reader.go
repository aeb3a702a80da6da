package local

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/model"
)

// inOrder writes the passage for the Reader, with a blank line before each day, and notes where each line's text starts.
func (p passage) inOrder() (text string) {
	for i, l := range p.lines {
		if i > 0 && !l.sameDay(p.lines[i-1].pooledTurn) {
			text += "\n"
		}
		l.start = len(text) + len(l.label) + len(": ")
		text += l.String() + "\n"
	}
	return text
}

// inPassage is where a span lies in the Reader's text. The speaker's name stands for
// an answer that is no words of the line: who said it, its day, or a yes or no.
func (s span) inPassage() [2]int {
	if name := s.in.start - len(": "); s.from == s.to {
		return [2]int{name - len(s.in.label), name}
	}
	return [2]int{s.in.start + s.from, s.in.start + s.to}
}

// read has the Reader mark the spans of the passage that could answer.
func (d *draft) read(ctx context.Context, reader model.Reader) error {
	readings, err := reader.Read(ctx, d.asked(), []string{d.inOrder()})
	if err != nil {
		return err
	} else if len(readings) != 1 {
		return fmt.Errorf("%s returned %d readings of one passage", reader.Name(), len(readings))
	}
	reading := readings[0]
	scores := []float64{float64(reading.NoAnswer)}
	for _, found := range reading.Spans {
		scores = append(scores, float64(found.Score))
	}
	shares := fitted.Softmax(scores)
	d.noAnswer = shares[0]
	for i, found := range reading.Spans {
		s, ok := d.locate(found)
		if at := slices.IndexFunc(d.spans, s.same); ok && at >= 0 {
			d.spans[at].chance += shares[1+i]
		} else if s.chance = shares[1+i]; ok {
			d.spans = append(d.spans, s)
		}
	}
	slices.SortStableFunc(d.spans, func(a, b span) int { return cmp.Compare(b.chance, a.chance) })
	return nil
}

// locate is the inverse of inPassage.
func (p passage) locate(found model.Span) (s span, ok bool) {
	for _, l := range p.lines {
		if found.Start >= l.start+len(l.text) {
			continue
		} else if found.End <= l.start {
			return span{in: l}, true
		}
		s = span{l, max(0, found.Start-l.start), min(len(l.text), found.End-l.start), 0}.wholeWords()
		return s, s.from < s.to
	}
	return s, false
}

// chanceOf is the Reader's chance that the answer is one of the spans that count.
func (d *draft) chanceOf(counts func(span) bool) float64 {
	return sum(d.spans, func(s span) float64 { return s.chance * fitted.Flag(counts(s)) })
}

func (d *draft) chanceIn(l *line) float64 {
	return d.chanceOf(func(s span) bool { return s.in == l })
}

// logOf is the log of a chance, down to where its size says no more.
func logOf(chance float64) float64 { return max(floor, math.Log(chance)) }

// describeReadings says how far the Reader agrees.
func (d *draft) describeReadings(r *fitted.Row, c candidate) {
	if len(d.spans) == 0 || d.variant == unread {
		return
	}
	add := func(name string, counts func(span) bool) float64 {
		chance := d.chanceOf(counts)
		r.Add(name, chance)
		r.Add(name+".log", logOf(chance)/4)
		return chance
	}
	add("reader.same", c.at.same)
	overlap := add("reader.overlap", c.at.overlaps)
	add("reader.in_line", func(s span) bool { return slices.Contains(c.sources, s.in) })
	add("reader.within", func(s span) bool { return s.from < s.to && inclusion(english.Terms(s.String()), c.terms) > 0.99 })
	r.Add("reader.declines", logit(d.noAnswer)/3)
	r.Add("reader.gap", logOf(overlap/d.spans[0].chance)/4)
	r.Add("reader.weakest_line", -highest(c.sources, func(l *line) float64 { return -logOf(d.chanceIn(l)) })/4)
}
