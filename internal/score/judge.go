package score

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
)

// A Judgement holds one judge's verdicts. They are filed by the question, gold
// and answer that were judged, so a verdict never outlives a change to any of them.
type Judgement struct {
	Judge    judge.Info        `json:"judge"`
	Verdicts map[string]ruling `json:"verdicts"`

	suffix string // tells it from an earlier judgement with another prompt
}

type ruling struct {
	QuestionID string `json:"question_id"`
	judge.Verdict
}

// Name labels the judge, uniquely within a result.
func (j *Judgement) Name() string { return j.Judge.String() + j.suffix }

func (i Item) digest() string {
	text := fmt.Appendf(nil, "%q %q %q %t %q", i.ID, i.Question.Text, i.Gold.Answer, i.Gold.Unanswerable, i.Answer)
	if i.Gold.Labels != nil {
		text = append(text, names.Digest(i.Gold.Labels)...)
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// Verdict returns the verdict on an item's answer, if there is one.
func (j *Judgement) Verdict(i Item) (judge.Verdict, bool) {
	if !i.Replied() {
		return judge.Verdict{}, false
	}
	ruling, ok := j.Verdicts[i.digest()]
	return ruling.Verdict, ok
}

// awaits reports whether an item has a reply, and that no verdict.
func (j *Judgement) awaits(i Item) bool { return i.Replied() && !lo.HasKey(j.Verdicts, i.digest()) }

// Verdicts returns every verdict on an item's answer, by its judge's name.
func (r *Result) Verdicts(i Item) map[string]judge.Verdict {
	verdicts := map[string]judge.Verdict{}
	for _, j := range r.Judgements {
		if verdict, judged := j.Verdict(i); judged {
			verdicts[j.Name()] = verdict
		}
	}
	return verdicts
}

func (j *Judgement) metric(name string, applies bool, value func(judge.Verdict) float64) Metric {
	return Metric{Name: name, Of: func(i Item) (float64, bool) {
		verdict, ok := j.Verdict(i)
		if !ok && i.Replied() {
			return math.NaN(), applies
		}
		return value(verdict), applies
	}}
}

// Passes is the share of answers that the judge passed.
func (j *Judgement) Passes() Metric {
	return j.metric(j.Name(), true, func(v judge.Verdict) float64 { return fitted.Flag(v.Correct) })
}

// Accuracy is [Judgement.Passes], but with any partial credit that the judge gave.
func (j *Judgement) Accuracy() Metric {
	m := j.metric(j.Name(), true, func(v judge.Verdict) float64 { return *cmp.Or(v.Credit, new(fitted.Flag(v.Correct))) })
	m.About = fmt.Sprintf("The mean credit that %s gave the answers under the %s rubric.", j.Judge.Model, j.Judge.Rubric)
	if j.Judge.Model == judge.LocalName {
		m.About = "The share of answers passed by our own key-free judge. It does not compare with published scores from chat judges."
	}
	return m
}

// Rating is the judge's rating, with 1 as 0 and 5 as 1. It applies only if the rubric rates.
func (j *Judgement) Rating() Metric {
	return j.metric(j.Judge.Model+" rating"+j.suffix, j.Judge.Rubric == judge.RatingRubric,
		func(v judge.Verdict) float64 { return float64(max(v.Rating, 1)-1) / 4 })
}

// JudgeMetrics returns the accuracy under each judge, if there are answers.
func (r *Result) JudgeMetrics() []Metric {
	return lo.FilterMap(r.Judgements, func(j *Judgement, _ int) (Metric, bool) { return j.Accuracy(), r.HasAnswers() })
}

// Judge asks for every verdict that the result lacks from this judge, so many at
// once. An answer that cannot be judged stays unjudged, and the error says why. A
// fatal error ends the asking; the verdicts given until then are kept. Calls to
// progress, which may be nil, do not overlap.
func (r *Result) Judge(ctx context.Context, by judge.Judge, concurrency int, progress func(done, total int)) (*Judgement, error) {
	j := r.judgement(by.Info())
	pending := lo.UniqBy(lo.Filter(r.Answers, func(i Item, _ int) bool { return j.awaits(i) }), Item.digest)

	var mu sync.Mutex
	failures, done := make([]error, len(pending)), 0
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, concurrency))
	for n, item := range pending {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			verdict, err := by.Judge(groupCtx, item.Case, item.Answer)
			if model.IsFatal(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if failures[n] = err; err == nil {
				j.Verdicts[item.digest()] = ruling{item.ID, verdict}
			}
			if done++; progress != nil {
				progress(done, len(pending))
			}
			return nil
		})
	}
	stop := group.Wait()
	return j, cmp.Or(stop, cmp.Or(failures...))
}

// judgement finds or adds the judgement of one judge.
func (r *Result) judgement(info judge.Info) *Judgement {
	if j, found := lo.Find(r.Judgements, func(j *Judgement) bool { return j.Judge == info }); found {
		return j
	}
	j := &Judgement{Judge: info, Verdicts: map[string]ruling{}}
	if slices.ContainsFunc(r.Judgements, func(other *Judgement) bool { return other.Name() == j.Name() }) {
		j.suffix = fmt.Sprintf(" %.6s", info.Version)
	}
	r.Judgements = append(r.Judgements, j)
	return j
}

// Awaiting returns a copy of the result that has the judges' metrics, and none of their verdicts.
func (r Result) Awaiting(judges []judge.Judge) *Result {
	r.Judgements = nil
	for _, by := range judges {
		if by, err := judge.For(r.Data.Benchmark, by); err == nil {
			r.judgement(by.Info())
		}
	}
	return &r
}

// Progress identifies a judge, and says how far it has got with a result's answers.
type Progress struct {
	Name string `json:"name"` // its metric's
	judge.Info
	Answers  int      `json:"answers"`
	Judged   int      `json:"judged"`
	Unjudged []string `json:"unjudged,omitempty"`
}

// Progress counts a judge's verdicts.
func (r *Result) Progress(j *Judgement) Progress {
	answers := r.Count(All.And(Item.Replied))
	unjudged := idsOf(r.Items, j.awaits)
	return Progress{j.Name(), j.Judge, answers, answers - len(unjudged), unjudged}
}

// An Agreement says how often two judges gave the same verdict, over the
// answers to answerable questions that both judged.
type Agreement struct {
	A     string   `json:"a"`
	B     string   `json:"b"`
	Same  Estimate `json:"same"`
	Kappa *float64 `json:"kappa"` // nil if neither ever varied its verdict
}

// Agreements compares every pair of judges.
func (r *Result) Agreements() (agreements []Agreement) {
	for n, a := range r.Judgements {
		for _, b := range r.Judgements[n+1:] {
			var pairs []Pair
			var same []Observation
			for _, item := range r.Select(r.Headline()) {
				first, okA := a.Verdict(item)
				second, okB := b.Verdict(item)
				if okA && okB {
					pairs = append(pairs, Pair{A: fitted.Flag(first.Correct), B: fitted.Flag(second.Correct)})
					same = append(same, Observation{fitted.Flag(first.Correct == second.Correct), item.Sample})
				}
			}
			if len(pairs) > 0 {
				agreements = append(agreements, Agreement{a.Name(), b.Name(), Mean(same), Kappa(pairs)})
			}
		}
	}
	return agreements
}

// verdictsDir is the folder, inside a run's, that keeps a file for each chat judge.
const verdictsDir = "verdicts"

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// SaveVerdicts keeps a chat judge's verdicts in the run's folder. It does
// nothing for an answers file or the local judge.
func (r *Result) SaveVerdicts(j *Judgement) error {
	if r.Dir == "" || j.Judge.Rubric == "" || len(j.Verdicts) == 0 {
		return nil
	}
	name := unsafeInName.ReplaceAllString(fmt.Sprintf("%.80s_%.60s_%.12s", j.Judge.Model, j.Judge.Rubric, j.Judge.Version), "_")
	path := filepath.Join(r.Dir, verdictsDir, name+".json")
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Scoring a part of the run must not lose the verdicts on the rest.
	all := *j
	if earlier, err := readJudgement(path); err == nil && earlier.Judge == j.Judge {
		all.Verdicts = lo.Assign(earlier.Verdicts, j.Verdicts)
	}
	return run.WriteJSON(path, all)
}

// LoadVerdicts adds the saved verdicts of the given judges, or of all if none
// is given. A damaged file gets a warning, since its verdicts can be asked for again.
func (r *Result) LoadVerdicts(judges ...judge.Info) {
	if r.Dir == "" {
		return
	}
	dir := filepath.Join(r.Dir, verdictsDir)
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.warnf("Saved verdicts are ignored: %v.", err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		saved, err := readJudgement(filepath.Join(dir, entry.Name()))
		if err != nil {
			r.warnf("The verdicts in %s are ignored: %v.", entry.Name(), err)
		} else if len(judges) == 0 || slices.Contains(judges, saved.Judge) {
			maps.Copy(r.judgement(saved.Judge).Verdicts, saved.Verdicts)
		}
	}
}

func readJudgement(path string) (j Judgement, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &j)
	}
	if err == nil && j.Judge.Model == "" {
		err = errors.New("it names no judge")
	}
	return j, err
}

// A Trial is a set of answers that are all known to be right, or all wrong.
type Trial struct {
	Right bool
	*Result
}

// A forgery makes an answer from a case's gold, or "" if it does not apply.
// Other is a case from elsewhere in the data.
type forgery struct {
	name  string
	right bool
	make  func(c, other datasets.Case) string
}

var forgeries = []forgery{
	{"the gold itself", true, func(c, _ datasets.Case) string { return c.Gold.Answer }},
	{"the gold in a sentence", true, func(c, _ datasets.Case) string {
		return c.Gold.Answer + ", going by what was said in the conversation."
	}},
	{"the date in ISO form", true, withDay(func(day time.Time) string { return day.Format(time.DateOnly) })},
	{"the list backwards", true, withList(func(items []string) string { slices.Reverse(items); return strings.Join(items, ", ") })},
	{"another question's gold", false, func(c, other datasets.Case) string {
		terms := english.Terms(c.Gold.Answer)
		if len(terms) == 0 || lo.Some(terms, english.Terms(other.Gold.Answer)) {
			return ""
		}
		return other.Gold.Answer
	}},
	{"the date ten days late", false, withDay(func(day time.Time) string { return day.AddDate(0, 0, 10).Format("2 January 2006") })},
	{"only the year of a date", false, withDay(func(day time.Time) string { return "At some point in " + day.Format("2006") })},
	{"the number plus two", false, func(c, _ datasets.Case) string {
		if n, err := strconv.Atoi(c.Gold.Answer); err == nil {
			return strconv.Itoa(n + 2)
		}
		return ""
	}},
	{"one item of a list", false, withList(func(items []string) string { return items[0] })},
	{"the topic, with no answer", false, func(c, _ datasets.Case) string {
		if strings.Contains(c.Question.Text, " or ") {
			return "" // a choice quotes its own answer
		}
		return "They did talk about that: " + strings.TrimSuffix(c.Question.Text, "?") + "."
	}},
}

func withDay(write func(time.Time) string) func(c, _ datasets.Case) string {
	return func(c, _ datasets.Case) string {
		found := dates.Find(c.Gold.Answer, time.Time{})
		if len(found) != 1 || found[0].Period.Precision != dates.ByDay || found[0].Text != strings.Trim(c.Gold.Answer, " .") {
			return ""
		}
		return write(found[0].Period.From)
	}
}

func withList(write func([]string) string) func(c, _ datasets.Case) string {
	return func(c, _ datasets.Case) string {
		items := strings.Split(c.Gold.Answer, ", ")
		if len(items) < 3 || slices.ContainsFunc(items, func(item string) bool { return len(strings.Fields(item)) > 4 }) {
			return ""
		}
		return write(items)
	}
}

// Trials makes right and wrong answers from the gold of the selected questions:
// at most size of each kind, spread evenly over the data.
func Trials(o *Options, size int) (trials []Trial, err error) {
	if o.Data == nil {
		if o.Data, err = o.Load(datasets.Source{}); err != nil {
			return nil, err
		}
	}
	data := o.Data
	if err := data.Check(o.Samples, o.Category); err != nil {
		return nil, SelectionError{err}
	}
	items := join(data, nil, func(s datasets.Sample, c datasets.Case) bool { return !c.Gold.Unanswerable && o.selects(s, c) }).Items
	for _, f := range forgeries {
		var fitting []Item
		for i, item := range items {
			if answer := f.make(item.Case, items[(i+len(items)/2)%len(items)].Case); answer != "" {
				fitting = append(fitting, item.with(run.Record{QuestionID: item.ID, Hypothesis: answer}))
			}
		}
		n := min(size, len(fitting))
		chosen := lo.Times(n, func(i int) Item { return fitting[i*len(fitting)/n] })
		if len(chosen) > 0 {
			trials = append(trials, Trial{f.right, &Result{Name: f.name, Data: data, Items: chosen, Answers: chosen}})
		}
	}
	if len(trials) == 0 {
		return nil, fmt.Errorf("%s has no answerable question to audit with", data)
	}
	return trials, nil
}

// An AuditRow says how many of a trial's answers one judge passed.
type AuditRow struct {
	Judge   string   `json:"judge"`
	Trial   string   `json:"answers"`
	Right   bool     `json:"known_right"`
	Answers int      `json:"n"`
	Judged  int      `json:"judged"`
	Passed  int      `json:"passed"`
	Rate    Estimate `json:"-"`
}

// Audit counts the verdicts on trials that have been judged.
func Audit(trials []Trial) (rows []AuditRow) {
	for _, t := range trials {
		replied := t.Headline().And(Item.Replied)
		for _, j := range t.Judgements {
			judged := replied.And(func(i Item) bool { _, ok := j.Verdict(i); return ok })
			passed := replied.And(func(i Item) bool { v, _ := j.Verdict(i); return v.Correct })
			rows = append(rows, AuditRow{j.Name(), t.Name, t.Right, t.Count(replied), t.Count(judged), t.Count(passed), t.Estimate(j.Passes(), replied)})
		}
	}
	return rows
}
