// Package extractive writes short answers from ranked evidence without a chat
// model: it picks a phrase, a date or a list of items from the turns, or counts.
//
// Rules propose the candidates and describe each by its features; a linear
// model chooses among them. scripts/fitreader fits its weights.
package extractive

import (
	"context"

	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Models are the neural models to consult. Either may be nil.
type Models struct {
	Reader   model.Reader
	Reranker model.Reranker
}

// A Result is an answer. Text is empty if the evidence offers none.
type Result struct {
	Text  string
	Steps []string // how Text was worked out, if it is not simply quoted
	Shown int      // only the first Shown pieces of evidence were looked at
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
)

// Prepare makes all the model calls that the answer will need.
func Prepare(ctx context.Context, models Models, q memory.Question, evidence []memory.Evidence) (*Draft, error) {
	d := &Draft{query: newQuery(q, evidence)}
	d.excerpts = newExcerpts(&d.query, evidence, d.query.depth())
	if d.query.Kind == question.When || d.query.Kind == question.Duration {
		d.moments = d.findMoments()
	}
	if !d.needsPhrases() {
		return d, nil
	}
	if !d.query.List {
		d.excerpts = d.excerpts[:min(len(d.excerpts), phraseDepth)]
	}
	if models.Reader != nil {
		if err := d.readWith(ctx, models.Reader); err != nil {
			return nil, err
		}
	}
	d.phrases = d.findPhrases()
	return d, nil
}

func (q *query) depth() int {
	switch {
	case q.Kind == question.Count:
		return countDepth
	case q.Kind == question.When, q.Kind == question.Duration:
		return dateDepth
	case q.List:
		return listDepth
	}
	return phraseDepth
}

// needsPhrases reports whether the rules for the kind of question come up empty.
func (d *Draft) needsPhrases() bool { return d.byRule(Fitted()).Text == "" }

// Answer chooses among the candidates with the given weights.
func (d *Draft) Answer(w Weights) Result {
	if len(d.excerpts) == 0 {
		return Result{}
	}
	r := d.byRule(w)
	if r.Text == "" {
		r = d.byPhrase(w)
	}
	r.Shown = d.excerpts[len(d.excerpts)-1].position + 1
	return r
}

func (d *Draft) byRule(w Weights) Result {
	if len(d.excerpts) == 0 {
		return Result{}
	}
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
	}
	return Result{}
}
