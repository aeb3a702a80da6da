package report

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/run"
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
	Runs     []findings     `json:"runs"`
	Pairs    []pair         `json:"pairs"`
	index
}

// WritePage writes the page for results that are already judged, in the order
// given. The others are measured against the baseline, at first on the lead
// metric. The same results always give the same bytes.
func WritePage(w io.Writer, title, lead string, results []*score.Result, baseline int) error {
	first, _ := results[baseline].Metric(lead)
	c := content{
		Baseline: baseline, Metrics: listMetrics(results, first.Name), Groups: listGroups(results),
		Ks: recallDepths, Causes: score.Causes(), Pairs: compare(results, baseline),
	}
	var tables []Table // for a viewer that runs no scripts, such as a mail preview
	for _, r := range results {
		c.Runs = append(c.Runs, summarize(r))
		tables = slices.Concat(tables, []Table{{Title: r.Name}}, Scores{r}.Overview(score.DefaultK))
	}
	questions := gather(results)
	c.index = newIndex(questions, results, c.Runs)
	var plain strings.Builder
	_ = Write(&plain, Text, tables...) // a Builder cannot fail
	style := asset("style.css")
	script := asset("dom.js", "state.js", "copy.js", "chart.js", "figure.js", "scores.js", "differences.js", "diagnosis.js",
		"cost.js", "finding.js", "runs.js", "trace.js", "questions.js", "main.js")
	return page.Execute(w, map[string]any{
		"Title": title, "Content": c, "Blocks": pack(questions, results, c.Runs), "PlainText": plain.String(),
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
		joined.Write(lo.Must(assets.ReadFile("assets/" + name)))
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

// listMetrics lists the metrics that any result has, the lead first.
func listMetrics(results []*score.Result, lead string) []score.Metric {
	all := lo.FlatMap(results, func(r *score.Result, _ int) []score.Metric { return r.MainMetrics(score.DefaultK) })
	first := lo.Filter(all, func(m score.Metric, _ int) bool { return m.Name == lead })
	return lo.UniqBy(append(first, all...), func(m score.Metric) string { return m.Name })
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

// findings are one result's figures.
type findings struct {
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

	Effort score.Effort `json:"effort"` // over the headline, like Rounds
	Origin *origin      `json:"origin"` // nil for an answers file
	Notes  []string     `json:"notes"`

	misses map[string]score.Cause
	costs  map[string]score.Cost
}

func summarize(r *score.Result) findings {
	// A tier, a confidence and a cause belong to one answer, so they are not pooled.
	first, measured := r, r.Headline()
	if len(r.Repeats) > 0 {
		first = r.Repeats[0]
	}
	if r.Count(measured) == 0 {
		measured = score.All
	}
	s := findings{
		Name: r.Name, Headline: r.Headline().Name, Unanswerable: r.Unanswerable().Name,
		Count: first.Counts(score.All), Rounds: r.Counts(measured).Rounds,
		Scores:    r.Scores(r.Groups(), r.MainMetrics(score.DefaultK)...),
		Summary:   first.Summarise(score.DefaultK, score.DefaultTokens),
		Diagnosis: first.Diagnose(), Origin: describe(r.Run), Notes: r.Notes(),
	}
	if first != r {
		s.Notes = append(score.Notes(r), fmt.Sprintf("Scores, tests and costs pool %d repeats. The questions, causes and calibration are the first one's.", len(r.Repeats)))
	}
	s.misses, s.Misses = s.Misses, nil // the index has each one
	s.Causes = lo.CountValues(lo.Values(s.misses))
	if r.HasAnswers() {
		s.RightRefusals = r.Estimate(score.Refusal, r.Unanswerable())
		s.WrongRefusals = r.Estimate(score.Refusal, r.Headline())
	}
	if r.HasEvidence() {
		s.Recall = lo.Map(recallDepths, func(k, _ int) score.Estimate { return r.Estimate(score.Recall(k), r.Headline()) })
	}
	var err error
	if s.Effort, err = r.Effort(measured); err != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("Its costs and times are left out: %v.", err))
	}
	s.costs, _ = first.Costs() // Effort has met any error
	return s
}

// An origin says how a run was made.
type origin struct {
	Folder     string            `json:"folder"`
	System     string            `json:"system"`
	Models     map[string]string `json:"models"`
	Build      run.Build         `json:"build"`
	Sample     bool              `json:"sample"` // the data is the built-in sample
	UpperBound bool              `json:"upper_bound"`
	Checksum   string            `json:"checksum"`
	Settings   map[string]string `json:"settings"`
	Usage      []run.Usage       `json:"usage"` // what the whole run spent
}

func describe(r *run.Header) *origin {
	if r == nil {
		return nil
	}
	return &origin{
		Folder: r.Name, System: r.System + ", " + r.Preset + " preset", Models: r.Models, Build: r.Build,
		Sample: r.Data.Builtin, UpperBound: r.UpperBound, Checksum: r.Data.SHA256, Settings: flatten(r.Settings), Usage: r.Usage,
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

// A pair is the paired differences of run B from run A. Their p-values are
// corrected as iris compare would: among all the runs if A is the baseline.
type pair struct {
	A         int              `json:"a"`
	B         int              `json:"b"`
	Contrasts []score.Contrast `json:"contrasts"`
	Unlike    bool             `json:"unlike"` // their scores do not compare, for the reason in Note
	Note      string           `json:"note,omitempty"`
}

// mostRunsByCategory bounds the page's size, as pairs grow with the square of the runs.
const mostRunsByCategory = 12

// compare tests every two results against each other.
func compare(results []*score.Result, baseline int) []pair {
	pairs := []pair{}
	var family []score.Contrast
	for b := range results {
		if b != baseline {
			p := newPair(results, baseline, b, true)
			pairs, family = append(pairs, p), append(family, p.Contrasts...)
		}
	}
	score.Correct(family, false)
	for _, p := range pairs {
		family = family[copy(p.Contrasts, family):]
	}
	for b := range results {
		for a := range b {
			if a != baseline && b != baseline {
				pairs = append(pairs, newPair(results, a, b, len(results) <= mostRunsByCategory))
			}
		}
	}
	return pairs
}

func newPair(results []*score.Result, a, b int, byCategory bool) pair {
	comparison, err := score.Compare(results[a], results[b:b+1], score.DefaultK, byCategory)
	if err != nil {
		return pair{a, b, nil, true, fmt.Sprintf("%s is not compared with %s: %v.", results[b].Name, results[a].Name, err)}
	}
	p := pair{A: a, B: b, Contrasts: comparison.Contrasts, Unlike: comparison.Partial}
	if p.Unlike {
		p.Note = fmt.Sprintf("%s and %s were not asked the same questions. "+
			"Their scores do not compare; their differences are over the questions that they share.", results[b].Name, results[a].Name)
	}
	return p
}
