package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/score"
)

const tooFewToCompare = "name at least two runs or answers files"

func readCompareFlags(s *session) (err error) {
	flips := cmp.Or(s.String("flips"), "3")
	if s.flips, err = strconv.Atoi(flips); flips == "all" {
		s.flips = -1
	}
	return cmp.Or(
		refuse(s.Bool("table") && s.Bool("json"), "give only one of --table and --json"),
		refuse(flips != "all" && (err != nil || s.flips < 0), "--flips needs a count or all, not %q", flips),
	)
}

func checkPairs(s *session) error {
	if len(s.results) < 2 {
		return usagef(tooFewToCompare)
	}
	_, err := score.Compare(s.results[s.baseline], s.results, s.ks[0], false, score.F1.Name)
	return err
}

func compare(s *session) error {
	shown, baseline := s.poolRepeats()
	if s.Bool("table") && len(s.metrics) == 0 {
		s.metrics = []string{s.mainMetric(shown)}
	}
	others := slices.Delete(slices.Clone(shown), baseline, baseline+1)
	comparison, err := score.Compare(shown[baseline], others, s.ks[0], s.Bool("by-category") && !s.Bool("table"), s.metrics...)
	switch {
	case err != nil:
		return err
	case s.Bool("table"):
		return s.print(nil, report.Sweep{Results: shown, Metrics: s.metrics, Contrasts: comparison.Contrasts, Notes: comparison.Notes}.MainTable())
	case s.format == report.CSV:
		return s.print(nil, report.FlatComparison(comparison))
	}
	tables := report.Comparison(comparison, s.flips)
	for _, r := range shown {
		if len(r.Repeats) > 0 {
			tables = append(tables, report.Spread(r, s.ks[0], s.Bool("by-category"), s.metrics...))
		}
	}
	return s.print(comparison, tables...)
}

// readMetrics checks --metric against results that have yet to be judged.
func readMetrics(s *session) error {
	if s.metrics = names.Split(strings.ToLower(s.String("metric"))); s.Bool("table") && len(s.metrics) > 1 {
		return usagef("--table shows one --metric")
	}
	var expected []*score.Result
	for _, r := range s.results {
		awaiting := r.Awaiting(s.judges)
		if expected = append(expected, awaiting); !s.IsSet("judge") {
			awaiting.LoadVerdicts()
		}
	}
	return score.CheckMetrics(expected, s.metrics...)
}

// mainMetric is what a table tests, and a page leads with, unless told otherwise.
func (s *session) mainMetric(results []*score.Result) string {
	switch {
	case results[0].Count(results[0].Headline()) == 0:
		return score.RightRefusal.Name
	case slices.ContainsFunc(results, func(r *score.Result) bool { return !r.HasAnswers() }):
		return score.Retrieved
	case s.IsSet("judge") && len(s.judges) > 0:
		return score.Accuracy
	}
	return score.F1.Name
}

// poolRepeats leaves repeats apart if there is nothing beside them, as they are then what is to be compared.
func (s *session) poolRepeats() (_ []*score.Result, baseline int) {
	pooled, base := score.Pool(s.results), s.results[s.baseline]
	if len(pooled) == 1 {
		return s.results, s.baseline
	}
	return pooled, slices.IndexFunc(pooled, func(r *score.Result) bool { return r == base || slices.Contains(r.Repeats, base) })
}

// openInOrder reads the paths, puts the results in the order in which they are shown, and finds the baseline.
func openInOrder(s *session) (err error) {
	if err := openEach(s); err != nil {
		return err
	}
	// A folder's runs come in the order of their digests, which means nothing.
	results, end := s.results, 0
	for end < len(results) && results[end].Dir != "" && filepath.Dir(results[end].Dir) == filepath.Clean(s.Args().First()) {
		end++
	}
	byName := collate.New(language.English, collate.Numeric)
	slices.SortStableFunc(results[:end], func(a, b *score.Result) int { return byName.CompareString(a.Name, b.Name) })
	base := results[max(0, slices.IndexFunc(results[:end], func(r *score.Result) bool { return r.Run != nil && r.Run.Baseline }))]
	if name := s.String("baseline"); name != "" {
		base, err = namedResult(results, name)
	}
	slices.SortStableFunc(results, func(a, b *score.Result) int { return catalog.Place(sweepRow(a)) - catalog.Place(sweepRow(b)) })
	s.baseline = slices.Index(results, base)
	return err
}

// sweepRow is a run's label without any --label or number of a repeat.
func sweepRow(r *score.Result) string {
	if r.Run == nil {
		return ""
	}
	row, _, _ := strings.Cut(r.Label(), " [")
	return row
}

func namedResult(results []*score.Result, name string) (*score.Result, error) {
	var names []string
	for _, r := range results {
		if r.Name == name || r.Label() == name || sweepRow(r) == name || r.Dir != "" && filepath.Base(r.Dir) == filepath.Base(name) {
			return r, nil
		}
		names = append(names, `"`+r.Name+`"`)
	}
	return nil, usagef("no run is named %q; the choices are %s", name, strings.Join(names, ", "))
}

func (s *session) pagePath() string { return cmp.Or(s.String("output"), "report.html") }

// checkPagePath keeps a slip of the hand from replacing answers or data with a page.
func checkPagePath(s *session) error {
	path := s.pagePath()
	info, absent := os.Stat(path)
	if absent != nil || path == "-" {
		return nil //nolint:nilerr // nothing is there to lose
	}
	isPage := slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(path)))
	return cmp.Or(
		refuse(info.IsDir(), "--output names a file, and %s is a folder", path),
		refuse(!info.Mode().IsRegular(), "--output names a file, and %s is a device or a pipe: - is standard output", path),
		refuse(info.Size() > 0 && !isPage, "%s exists and is not an HTML file, so it is left alone: choose another --output", path),
	)
}

func writePage(s *session) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	for _, r := range s.results {
		r.ApplyErrata(s.errata)
	}
	s.printNotes(score.Notes(s.results...))
	results, baseline := s.poolRepeats()
	write := func(w io.Writer) error {
		return report.WritePage(w, cmp.Or(s.String("title"), "EviMem report"), s.mainMetric(results), results, baseline)
	}
	path := s.pagePath()
	if path == "-" {
		return write(s.stdout)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = input.ReplaceFile(path, write)
	}
	if err == nil {
		fmt.Fprintln(s.stdout, path)
	}
	return err
}
