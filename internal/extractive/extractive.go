// Package extractive writes short answers from ranked evidence without a chat
// model: it picks a phrase, a date or a list of items from the turns, or counts.
//
// Rules propose the candidates and describe each by its features; a linear
// model chooses among them. scripts/fitreader fits its weights.
package extractive

import (
	"context"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A Result is an answer. Text is empty if the evidence offers none.
type Result struct {
	Text  string
	Steps []string // how Text was worked out, if it is not simply quoted
	Shown int      // it was taken from the first Shown pieces of evidence
}

// A Draft is the evidence for one question after the models have read it.
type Draft struct {
	query    query
	excerpts []*excerpt
	phrases  []phrase
	moments  []moment
	read     bool // by a Reader
}

// How many distinct turns are looked at. Each costs a pass of the reader where
// the answer is a phrase.
const (
	phraseDepth = 4
	listDepth   = 8
	dateDepth   = 8
	countDepth  = 15

	// leastShare spares the reader a turn that the search rates this far below its best.
	leastShare = 0.05
)

// Prepare makes all the model calls that the answer will need. The reader may be nil.
func Prepare(ctx context.Context, reader model.Reader, q memory.Question, evidence []memory.Evidence) (*Draft, error) {
	d := &Draft{query: newQuery(q, evidence)}
	d.excerpts = newExcerpts(&d.query, evidence, d.query.depth())
	if len(d.excerpts) == 0 {
		return d, nil
	}
	if d.query.Kind == question.When || d.query.Kind == question.Duration {
		d.moments = d.findMoments()
	}
	if d.byRule(Fitted()).Text != "" || d.query.everyday && d.query.Kind == question.YesNo {
		return d, nil
	}
	d.excerpts = d.worthAPass()
	if reader != nil {
		if err := d.readWith(ctx, reader); err != nil {
			return nil, err
		}
	}
	d.phrases = d.findPhrases()
	return d, nil
}

func (q *query) depth() int {
	switch {
	case q.Kind == question.Count, q.Kind == question.Duration, levels[q.Focus] != 0:
		return countDepth
	case q.Kind == question.When:
		return dateDepth
	case q.List:
		return listDepth
	case q.version != asking.Any:
		return versionDepth
	}
	return phraseDepth
}

func (d *Draft) worthAPass() []*excerpt {
	if d.query.List {
		return d.excerpts[:min(len(d.excerpts), listDepth)]
	}
	if d.query.version != asking.Any {
		return d.excerpts[:min(len(d.excerpts), versionDepth)]
	}
	n := min(len(d.excerpts), phraseDepth)
	for n > 1 && d.excerpts[n-1].share < leastShare {
		n--
	}
	return d.excerpts[:n]
}

// Answer chooses among the candidates with the given weights.
func (d *Draft) Answer(w Weights) Result {
	if len(d.excerpts) == 0 {
		return Result{}
	}
	r := d.byRule(w)
	if r.Text == "" && d.query.version != asking.Any {
		r = d.byVersion(w)
	}
	if r.Text == "" {
		r = d.byPhrase(w)
	}
	r.Shown = d.excerpts[len(d.excerpts)-1].position + 1
	return r
}

// byRule answers the kinds of question that have rules of their own. It comes
// up empty for the rest, and where the rules find nothing.
func (d *Draft) byRule(w Weights) Result {
	switch d.query.Kind {
	case question.When:
		return d.date(w)
	case question.Duration:
		return d.duration(w)
	case question.Count:
		return d.count()
	case question.YesNo:
		return d.yesOrNo()
	case question.Choice:
		return d.choice()
	case question.Who:
		if r := d.speaker(); r.Text != "" {
			return r
		}
	}
	return d.place()
}
