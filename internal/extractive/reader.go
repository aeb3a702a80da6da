package extractive

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/model"
)

// A stretch is the tokens of a sentence from one up to, but without, another.
type stretch struct {
	in       *sentence
	from, to int
}

// A readSpan is a stretch that the reader proposed, with its share of the
// reader's belief about that turn.
type readSpan struct {
	stretch
	belief float64
}

// A passage is an excerpt as the reader gets it.
type passage struct {
	text   string
	places [][]nlp.Span // where each token of each sentence went
}

func (d *Draft) readWith(ctx context.Context, reader model.Reader) error {
	passages := make([]passage, len(d.excerpts))
	texts := make([]string, len(d.excerpts))
	for i, x := range d.excerpts {
		passages[i] = x.passage(&d.query)
		texts[i] = passages[i].text
	}
	readings, err := reader.Read(ctx, d.query.forReader(), texts)
	if err != nil {
		return fmt.Errorf("reading the evidence: %w", err)
	}
	if len(readings) != len(texts) {
		return fmt.Errorf("reader %s returned %d readings for %d passages", reader.Name(), len(readings), len(texts))
	}
	for i, x := range d.excerpts {
		x.note(passages[i], readings[i])
	}
	d.read = true
	return nil
}

// passage puts the turn in the third person, as the question is, after the
// question that it replies to.
func (x *excerpt) passage(q *query) passage {
	speaker, addressee := x.turn.Speaker, x.addressee
	if q.firstPerson {
		speaker, addressee = "", ""
	}
	var b strings.Builder
	b.WriteString(nlp.ThirdPerson(x.prompt, addressee, speaker))
	p := passage{places: make([][]nlp.Span, len(x.sentences))}
	for i, s := range x.sentences {
		if b.Len() > 0 {
			b.WriteByte(' ')
		}
		if s.caption {
			b.WriteString(cmp.Or(speaker, "I") + " shared ")
		}
		for j, t := range nlp.Rename(s.tokens, speaker, addressee) {
			if j > 0 && spaced(s.tokens[j-1], t) {
				b.WriteByte(' ')
			}
			p.places[i] = append(p.places[i], nlp.Span{Start: b.Len(), End: b.Len() + len(t.Text)})
			b.WriteString(t.Text)
		}
		if s.tokens[len(s.tokens)-1].IsWord() {
			b.WriteByte('.')
		}
	}
	p.text = b.String()
	return p
}

// spaced reports whether a space goes between two tokens once contractions are spelt out.
func spaced(a, b nlp.Token) bool { return a.End != b.Start || (a.IsWord() && b.IsWord()) }

// temperature flattens the reader's scores, which are too sure of themselves on
// text unlike the encyclopedia articles that it learnt from.
const temperature = 1.5

func (x *excerpt) note(p passage, reading model.Reading) {
	var scores []float64
	for _, span := range reading.Spans {
		if st, ok := x.locate(p, span); ok {
			x.spans = append(x.spans, readSpan{stretch: st})
			scores = append(scores, float64(span.Score)/temperature)
		}
	}
	x.best, x.margin = -10, -20
	if len(scores) > 0 {
		x.best = scores[0] * temperature
		x.margin = x.best - float64(reading.NoAnswer)
	}
	for i, belief := range linear.Softmax(scores) {
		x.spans[i].belief = belief
	}
}

// locate finds the words of a span. One that crosses sentences keeps its longest part.
func (x *excerpt) locate(p passage, span model.Span) (best stretch, ok bool) {
	for i, places := range p.places {
		st := stretch{in: x.sentences[i], from: len(places)}
		for j, place := range places {
			if place.Start < span.End && span.Start < place.End {
				st.from, st.to = min(st.from, j), j+1
			}
		}
		if st = st.trimmed(); st.to-st.from > best.to-best.from {
			best, ok = st, true
		}
	}
	return best, ok
}

// trimmed drops the punctuation at either end.
func (s stretch) trimmed() stretch {
	for s.from < s.to && !s.in.tokens[s.from].IsWord() {
		s.from++
	}
	for s.from < s.to && !s.in.tokens[s.to-1].IsWord() {
		s.to--
	}
	return s
}

// shared counts the tokens that two stretches have in common.
func (s stretch) shared(t stretch) int {
	if s.in != t.in {
		return 0
	}
	return max(min(s.to, t.to)-max(s.from, t.from), 0)
}
