package report

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
)

// The page's scripts only draw. It holds its findings and a short line for each
// answer as JSON. The rounds and the conversations, which are most of its size,
// are compressed in blocks that the page opens when a question is opened.

// content is what the page's scripts are given.
type content struct {
	Baseline int            `json:"baseline"`
	Metrics  []score.Metric `json:"metrics"`
	Groups   []group        `json:"groups"`
	Ks       []int          `json:"ks"`
	Causes   []score.Cause  `json:"causes"`
	Runs     []run          `json:"runs"`
	Pairs    []pair         `json:"pairs"`
	index
}

// WritePage writes the page for results that are already judged, in the order
// given. The others are measured against the baseline. The same results always
// give the same bytes.
func WritePage(w io.Writer, title string, results []*score.Result, baseline int) error {
	if baseline < 0 || baseline >= len(results) {
		return errors.New("the baseline is not among the results")
	}
	c := content{
		Baseline: baseline, Metrics: listMetrics(results), Groups: listGroups(results),
		Ks: recallDepths, Causes: score.Causes(),
	}
	var tables []Table // for a viewer that runs no scripts, such as a mail preview
	for _, r := range results {
		c.Runs = append(c.Runs, summarize(r))
		tables = slices.Concat(tables, []Table{{Title: r.Name}}, Scores{r}.Overview(score.DefaultK))
	}
	c.Pairs = compare(results, baseline)

	questions := gather(results)
	c.index = newIndex(questions, results, c.Runs)
	var plain strings.Builder
	blocks, err := pack(questions, results, c.Runs)
	if err := errors.Join(err, Write(&plain, Text, tables...)); err != nil {
		return err
	}
	style := asset("style.css")
	script := asset("dom.js", "state.js", "copy.js", "chart.js", "figure.js", "scores.js", "differences.js", "diagnosis.js",
		"cost.js", "finding.js", "runs.js", "trace.js", "questions.js", "main.js")
	return page.Execute(w, map[string]any{
		"Title": title, "Content": c, "Blocks": blocks, "PlainText": plain.String(),
		"Style": template.CSS(style), "Script": template.JS(script), "Policy": policy(style, script),
	})
}

//go:embed assets
var assets embed.FS

var page = template.Must(template.ParseFS(assets, "assets/page.html"))

// asset joins embedded files. Browsers hash an inline script after turning CRLF
// into LF, so a checkout with Windows line endings must be turned likewise.
func asset(names ...string) string {
	var joined strings.Builder
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err)
		}
		joined.Write(text)
	}
	return strings.ReplaceAll(joined.String(), "\r\n", "\n")
}

// policy lets the page run its own script and style, and load nothing. Trusted
// Types make it an error for that script to parse any string as HTML.
func policy(style, script string) string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data: blob:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hash(style), hash(script))
}

// listMetrics lists the metrics that any result has.
func listMetrics(results []*score.Result) []score.Metric {
	list := []score.Metric{}
	for _, r := range results {
		for _, m := range r.MainMetrics(score.DefaultK) {
			if !slices.ContainsFunc(list, func(listed score.Metric) bool { return listed.Name == m.Name }) {
				list = append(list, m)
			}
		}
	}
	return list
}

// A group is a column of the score table.
type group struct {
	Name    string `json:"name"`
	Overall bool   `json:"overall"` // it joins several categories
}

// listGroups lists the categories and then the overall groups. Results that
// cover different categories never share an overall column.
func listGroups(results []*score.Result) []group {
	list := []group{}
	for _, r := range results {
		groups := r.Groups()
		for i, g := range groups {
			list = append(list, group{g.Name, i > 0 && i == len(groups)-1})
		}
	}
	slices.SortFunc(list, func(a, b group) int { return cmp.Compare(fmt.Sprint(a.Overall, a.Name), fmt.Sprint(b.Overall, b.Name)) })
	return slices.Compact(list)
}

// recallDepths are the values of k on the recall curve.
var recallDepths = []int{1, 2, 3, 5, 10, 20, 30, 50}

// A run is one result's findings.
type run struct {
	Name     string       `json:"name"`
	Headline string       `json:"headline"` // the name of the group of all its answerable questions
	Count    score.Counts `json:"count"`
	Rounds   float64      `json:"rounds"` // the mean over the headline, as the commands give it
	Scores   score.Scores `json:"scores"`
	// Unanswerable names the group that RightRefusals is over. WrongRefusals is over the headline.
	Unanswerable  string         `json:"unanswerable"`
	RightRefusals score.Estimate `json:"right_refusals"`
	WrongRefusals score.Estimate `json:"wrong_refusals"`

	Recall []score.Estimate `json:"recall"` // at each of recallDepths

	score.Diagnosis
	Summary score.Summary       `json:"summary"`
	Causes  map[score.Cause]int `json:"causes"`

	Effort effort   `json:"effort"`
	Origin *origin  `json:"origin"` // nil for an answers file
	Notes  []string `json:"notes"`

	misses map[string]score.Cause
}

func summarize(r *score.Result) run {
	s := run{
		Name: r.Name, Headline: r.Headline().Name, Unanswerable: r.Unanswerable().Name,
		Count: r.Counts(score.All), Rounds: r.Counts(r.Headline()).Rounds,
		Scores:    r.Scores(r.Groups(), r.MainMetrics(score.DefaultK)...),
		Summary:   r.Summarise(score.DefaultK, score.DefaultTokens),
		Diagnosis: r.Diagnose(), Causes: map[score.Cause]int{}, Origin: describe(r.Run), Notes: r.Notes(),
	}
	s.misses, s.Misses = s.Misses, nil // the index has each one
	for _, cause := range s.misses {
		s.Causes[cause]++
	}
	if r.HasAnswers() {
		s.RightRefusals = r.Estimate(score.Refusal, r.Unanswerable())
		s.WrongRefusals = r.Estimate(score.Refusal, r.Headline())
	}
	if r.HasEvidence() {
		for _, k := range recallDepths {
			s.Recall = append(s.Recall, r.Estimate(score.Recall(k), r.Headline()))
		}
	}
	var err error
	if s.Effort, err = measure(r); err != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("Its times are left out: %v.", err))
	}
	return s
}

// An effort is what a run took. An answers file records none.
type effort struct {
	// Timed counts the questions that got a reply and have a time. The seconds are over those.
	Timed  int     `json:"timed"`
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	// Usage is of the whole run, building its memories included.
	Usage []runlog.Usage `json:"usage"`

	seconds map[string]float64 // by question ID
}

func measure(r *score.Result) (effort, error) {
	if r.Run == nil {
		return effort{}, nil
	}
	e := effort{Usage: r.Run.Usage, seconds: map[string]float64{}}
	details, err := runlog.ReadDetails(r.Dir)
	if err != nil {
		return e, err
	}
	var times []float64
	for _, item := range r.Items {
		if detail, ok := details[item.ID]; ok && item.Replied() {
			e.seconds[item.ID] = detail.Seconds
			times = append(times, detail.Seconds)
		}
	}
	if e.Timed = len(times); e.Timed > 0 {
		slices.Sort(times)
		e.Mean = stat.Mean(times, nil)
		e.Median = (times[(e.Timed-1)/2] + times[e.Timed/2]) / 2
		e.P95 = stat.Quantile(0.95, stat.Empirical, times, nil)
	}
	return e, nil
}

// An origin says how a run was made.
type origin struct {
	Folder     string            `json:"folder"`
	System     string            `json:"system"`
	Models     map[string]string `json:"models"`
	Build      runlog.Build      `json:"build"`
	Sample     bool              `json:"sample"` // the data is the built-in sample
	UpperBound bool              `json:"upper_bound"`
	Checksum   string            `json:"checksum"`
	Settings   map[string]string `json:"settings"`
}

func describe(r *runlog.Run) *origin {
	if r == nil {
		return nil
	}
	return &origin{
		Folder: r.Name, System: r.System + ", " + r.Preset + " preset", Models: r.Models, Build: r.Build,
		Sample: r.Data.Builtin, UpperBound: r.UpperBound, Checksum: r.Data.SHA256, Settings: flatten(r.Settings),
	}
}

// flatten lists a run's settings under dotted keys. A report gets passed
// around, so an absolute path keeps only its last element.
func flatten(settings json.RawMessage) map[string]string {
	flat := map[string]string{}
	var walk func(key string, value json.RawMessage)
	walk = func(key string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		var text string
		switch {
		case json.Unmarshal(value, &fields) == nil:
			for name, field := range fields {
				walk(strings.TrimPrefix(key+"."+name, "."), field)
			}
		case json.Unmarshal(value, &text) != nil:
			flat[key] = strings.Join(strings.Fields(string(value)), " ")
		case filepath.IsAbs(text):
			flat[key] = filepath.Base(text)
		case text != "":
			flat[key] = text
		}
	}
	if len(settings) > 0 {
		walk("", settings)
	}
	return flat
}

// A pair is the paired differences of run B from run A.
type pair struct {
	A         int        `json:"a"`
	B         int        `json:"b"`
	Contrasts []contrast `json:"contrasts"`
	Unlike    bool       `json:"unlike"` // their scores do not compare, for the reason in Note
	Note      string     `json:"note,omitempty"`
}

type contrast struct {
	Metric    string            `json:"metric"`
	Group     string            `json:"group"`
	Before    float64           `json:"before"`
	After     float64           `json:"after"`
	Change    score.Difference  `json:"change"`
	Corrected *score.Difference `json:"corrected,omitempty"` // only against the baseline
}

// mostRunsByCategory bounds the page's size, as pairs grow with the square of the runs.
const mostRunsByCategory = 20

// compare tests every two results against each other. The baseline is always A.
func compare(results []*score.Result, baseline int) []pair {
	pairs := []pair{}
	for a := range results {
		for b := range results {
			if b != baseline && (a == baseline || a < b) {
				pairs = append(pairs, newPair(results, a, b, a == baseline || len(results) <= mostRunsByCategory))
			}
		}
	}
	correct(pairs, baseline)
	return pairs
}

func newPair(results []*score.Result, a, b int, byCategory bool) pair {
	p := pair{A: a, B: b, Unlike: true}
	comparison, err := score.Compare(results[a], results[b:b+1], score.DefaultK, byCategory)
	if err != nil {
		p.Note = fmt.Sprintf("%s is not compared with %s: %v.", results[b].Name, results[a].Name, err)
		return p
	}
	if p.Unlike = comparison.Partial; p.Unlike {
		p.Note = fmt.Sprintf("%s and %s were not asked the same questions. "+
			"Their scores do not compare; their differences are over the questions that they share.", results[b].Name, results[a].Name)
	}
	for _, c := range comparison.Contrasts {
		p.Contrasts = append(p.Contrasts, contrast{Metric: c.Metric, Group: c.Group, Before: c.Before.Mean, After: c.After.Mean, Change: c.Change})
	}
	return p
}

// correct applies Holm's correction to the differences from the baseline, for each metric and group.
func correct(pairs []pair, baseline int) {
	families := map[[2]string][]*contrast{}
	for _, p := range pairs {
		for i, c := range p.Contrasts {
			if key := [2]string{c.Metric, c.Group}; p.A == baseline {
				families[key] = append(families[key], &p.Contrasts[i])
			}
		}
	}
	for _, family := range families {
		var changes []score.Difference
		for _, c := range family {
			changes = append(changes, c.Change)
		}
		for i, corrected := range score.Holm(changes) {
			family[i].Corrected = &corrected
		}
	}
}
