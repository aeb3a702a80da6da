package score

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
)

// A Judgement holds one judge's verdicts. They are filed by the question, gold
// and answer that were judged, so a verdict never outlives a change to any of them.
type Judgement struct {
	Judge    judge.Info        `json:"judge"`
	Verdicts map[string]Ruling `json:"verdicts"`
	// Err is why verdicts are outstanding after [Result.Judge].
	Err error `json:"-"`

	suffix string // tells it from an earlier judgement with another prompt
}

// Name labels the judge, uniquely within a result.
func (j *Judgement) Name() string { return j.Judge.String() + j.suffix }

// A Ruling is a verdict with the question that it is about.
type Ruling struct {
	QuestionID string `json:"question_id"`
	judge.Verdict
}

func (i Item) digest() string {
	gold := i.Case.Gold
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q", i.Case.ID, i.Case.Question.Text, gold.Answer, gold.Unanswerable, i.Record.Hypothesis))
	return fmt.Sprintf("%x", sum[:12])
}

// Verdict returns the verdict on an item's answer, if there is one.
func (j *Judgement) Verdict(i Item) (judge.Verdict, bool) {
	if !i.Replied() {
		return judge.Verdict{}, false
	}
	ruling, ok := j.Verdicts[i.digest()]
	return ruling.Verdict, ok
}

// Accuracy is the share of answers that the judge passed.
func (j *Judgement) Accuracy() Metric {
	return j.metric(j.Name(), func(v judge.Verdict) float64 { return share(v.Correct) })
}

// Rating is the judge's rating, with 1 as 0 and 5 as 1. It applies only if the rubric rates.
func (j *Judgement) Rating() Metric {
	return j.metric(j.Judge.Model+" rating"+j.suffix, func(v judge.Verdict) float64 { return float64(max(v.Rating, 1)-1) / 4 })
}

func (j *Judgement) rates() bool { return j.Judge.Rubric == judge.RatingRubric }

func (j *Judgement) metric(name string, value func(judge.Verdict) float64) Metric {
	return Metric{name, func(i Item) (float64, bool) {
		verdict, ok := j.Verdict(i)
		if !ok && i.Replied() {
			return math.NaN(), true
		}
		return value(verdict), true
	}}
}

// JudgeOptions say how verdicts are gathered.
type JudgeOptions struct {
	Concurrency int // at least 1 is used
	// Progress, if set, is told after each answer how many are done. Calls do not overlap.
	Progress func(done, total int)
}

// Judge asks for every verdict that the result lacks from this judge. An answer
// that cannot be judged stays unjudged, and the Judgement's Err says why. A fatal
// error ends the asking; the verdicts given until then are kept.
func (r *Result) Judge(ctx context.Context, by judge.Judge, options JudgeOptions) *Judgement {
	j := r.judgement(by.Info())
	var pending []Item
	queued := map[string]bool{}
	for _, item := range r.Answers() {
		if _, judged := j.Verdict(item); item.Replied() && !judged && !queued[item.digest()] {
			pending, queued[item.digest()] = append(pending, item), true
		}
	}

	var mu sync.Mutex
	failures, done := make([]error, len(pending)), 0
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, options.Concurrency))
	for n, item := range pending {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			verdict, err := by.Judge(groupCtx, item.Case, item.Record.Hypothesis)
			if model.IsFatal(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if failures[n] = err; err == nil {
				j.Verdicts[item.digest()] = Ruling{item.Case.ID, verdict}
			}
			if done++; options.Progress != nil {
				options.Progress(done, len(pending))
			}
			return nil
		})
	}
	stop := group.Wait()
	j.Err = cmp.Or(stop, cmp.Or(failures...))
	return j
}

// judgement finds or adds the judgement of one judge.
func (r *Result) judgement(info judge.Info) *Judgement {
	if i := slices.IndexFunc(r.Judgements, func(j *Judgement) bool { return j.Judge == info }); i >= 0 {
		return r.Judgements[i]
	}
	j := &Judgement{Judge: info, Verdicts: map[string]Ruling{}}
	if slices.ContainsFunc(r.Judgements, func(other *Judgement) bool { return other.Name() == j.Name() }) {
		j.suffix = fmt.Sprintf(" %.6s", info.Version)
	}
	r.Judgements = append(r.Judgements, j)
	return j
}

// Progress says how far a judge has got with a result's answers.
type Progress struct {
	Answers  int      `json:"answers"`
	Judged   int      `json:"judged"`
	Unjudged []string `json:"unjudged,omitempty"`
}

// Progress counts a judge's verdicts.
func (r *Result) Progress(j *Judgement) Progress {
	var p Progress
	for _, item := range r.Items {
		if _, judged := j.Verdict(item); judged {
			p.Judged++
		} else if item.Replied() {
			p.Unjudged = append(p.Unjudged, item.Case.ID)
		}
	}
	p.Answers = p.Judged + len(p.Unjudged)
	return p
}

func (p Progress) describe(j *Judgement) string {
	return fmt.Sprintf("%s: %d of %d judged, and no accuracy is given where a verdict is outstanding. Unjudged: %s.",
		j.Name(), p.Judged, p.Answers, some(p.Unjudged))
}
