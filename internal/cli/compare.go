package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/score"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "paired differences between runs or answers files",
		ArgsUsage: "A B...",
		Description: "Each B is set against A on the questions that they share. A folder of runs stands for all of\n" +
			"them, and its A is the sweep's full system, or else the first by label. The repeats of a run are pooled.",
		UsageText: `iris sweep --sample --systems evimem,bm25 --strategy once --output-dir pair
iris compare pair --baseline bm25
iris compare pair --table --metric accuracy --format latex
iris compare theirs.jsonl ours.jsonl --data locomo10.json --by-category`,
		Flags: append(scoringFlags(),
			baselineFlag(groupOutput),
			metricFlag(groupOutput, "the main ones, each corrected apart"),
			tableFlag(groupOutput),
			&cli.BoolFlag{Category: groupOutput, Name: "by-category", Usage: "compare each category too"},
			&cli.StringFlag{Category: groupOutput, Name: "flips", Usage: "list `N` flipped questions each way, or all (default: 3)"},
		),
		Action: func(c *cli.Context) error {
			flips, err := strconv.Atoi(cmp.Or(c.String("flips"), "3"))
			switch {
			case c.Bool("table") && c.Bool("json"):
				return usagef("give only one of --table and --json")
			case c.String("flips") == "all":
				flips = -1
			case err != nil || flips < 0:
				return usagef("--flips needs a count or all, not %q", c.String("flips"))
			}
			return withScoring(c, func(s *scoring) error { return s.compare(c, flips) })
		},
	}
}

func tooFewToCompare() error { return usagef("name at least two runs or answers files") }

func (s *scoring) compare(c *cli.Context, flips int) error {
	if c.NArg() == 0 {
		return tooFewToCompare()
	}
	shown, baseline, err := openInOrder(s.options, c.Args().Slice(), c.String("baseline"))
	if err != nil {
		return err
	}
	if len(shown) < 2 {
		return tooFewToCompare()
	}
	// Results that cannot be paired, and unknown metrics, are refused before any verdict is paid for.
	for _, r := range shown {
		if _, err := score.Compare(shown[baseline], []*score.Result{r}, s.ks[0], false, score.F1.Name); err != nil {
			return err
		}
	}
	metrics, err := s.metrics(c, shown...)
	if err != nil {
		return err
	}
	unfinished := s.judgeAll(c, shown...)
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	shown, baseline = poolRepeats(shown, baseline)
	base := shown[baseline]
	if c.Bool("table") && len(metrics) == 0 {
		metrics = []string{s.mainMetric(c, shown)}
	}
	others := slices.DeleteFunc(slices.Clone(shown), func(r *score.Result) bool { return r == base })
	comparison, err := score.Compare(base, others, s.ks[0], c.Bool("by-category") && !c.Bool("table"), metrics...)
	switch {
	case err != nil:
	case c.Bool("table"):
		err = s.printTables(report.Sweep{Results: shown, Metrics: metrics, Contrasts: comparison.Contrasts, Notes: comparison.Notes}.MainTable())
	case c.Bool("json"):
		err = printFigures(s.stdout, comparison)
	case s.format == report.CSV:
		s.printNotes(comparison.Notes)
		err = s.printTables(report.FlatComparison(comparison))
	default:
		tables := report.Comparison(comparison, flips)
		if len(metrics) == 0 {
			metrics = base.UsualMetrics(s.ks[0])
		}
		for _, r := range shown {
			if len(r.Repeats) > 0 {
				tables = append(tables, report.Spread(r, c.Bool("by-category"), metrics...))
			}
		}
		err = s.printTables(tables...)
	}
	return cmp.Or(err, unfinished)
}

func metricFlag(group, usual string) option {
	return valueFlag(group, "metric", "", "the `METRICS`, with commas: f1, accuracy (the first judge's), recall, or any other of iris score's, such as all@5 (default: "+usual+")", score.MetricNames...)
}

func tableFlag(group string) option {
	return switchFlag(group, "table", "", "print a paper's main table: a row for each configuration and a column for each category, on one metric")
}

// metrics reads --metric, and checks it against results that have yet to be judged.
func (s *scoring) metrics(c *cli.Context, results ...*score.Result) ([]string, error) {
	metrics := names.Split(strings.ToLower(c.String("metric")))
	if c.Bool("table") && len(metrics) > 1 {
		return nil, usagef("--table shows one --metric")
	}
	var expected []*score.Result
	for _, r := range results {
		awaiting := r.Awaiting(s.judges)
		if expected = append(expected, awaiting); !c.IsSet("judge") {
			awaiting.LoadVerdicts()
		}
	}
	return metrics, score.CheckMetrics(expected, metrics...)
}

// mainMetric is what a table tests, and a page leads with, unless told otherwise.
func (s *scoring) mainMetric(c *cli.Context, results []*score.Result) string {
	switch {
	case results[0].Count(results[0].Headline()) == 0:
		return score.RightRefusal.Name
	case slices.ContainsFunc(results, func(r *score.Result) bool { return !r.HasAnswers() }):
		return score.Retrieved
	case c.IsSet("judge") && len(s.judges) > 0:
		return score.Accuracy
	}
	return score.F1.Name
}

// poolRepeats leaves repeats apart if there is nothing beside them, as they are then what is to be compared.
func poolRepeats(results []*score.Result, baseline int) ([]*score.Result, int) {
	pooled, base := score.Pool(results), results[baseline]
	if len(pooled) == 1 {
		return results, baseline
	}
	return pooled, slices.IndexFunc(pooled, func(r *score.Result) bool { return r == base || slices.Contains(r.Repeats, base) })
}

func baselineFlag(group string) cli.Flag {
	return valueFlag(group, "baseline", "", "measure the others against the run of this `NAME` or folder (default: the first, or in a sweep's folder the full system)")
}

// openInOrder reads the paths, puts the results in the order in which they are shown, and finds the baseline.
func openInOrder(options score.Options, paths []string, baselineName string) (results []*score.Result, baseline int, err error) {
	if results, err = score.OpenEach(options, paths...); err != nil {
		return nil, 0, err
	}
	// A folder's runs come in the order of their digests, which means nothing.
	inFolder := func(r *score.Result) bool { return r.Dir != "" && filepath.Dir(r.Dir) == filepath.Clean(paths[0]) }
	base := results[0]
	if inFolder(base) {
		end := slices.IndexFunc(results, func(r *score.Result) bool { return !inFolder(r) })
		if end < 0 {
			end = len(results)
		}
		byName := collate.New(language.English, collate.Numeric)
		slices.SortStableFunc(results[:end], func(a, b *score.Result) int { return byName.CompareString(a.Name, b.Name) })
		base = results[max(0, slices.IndexFunc(results[:end], isFullSystem))]
	}
	if baselineName != "" {
		if base, err = namedResult(results, baselineName); err != nil {
			return nil, 0, err
		}
	}
	sortAblations(results)
	return results, slices.Index(results, base), nil
}

// sweepRow is a run's label without any --label or number of a repeat.
func sweepRow(r *score.Result) string {
	if r.Run == nil {
		return ""
	}
	row, _, _ := strings.Cut(r.Label(), " [")
	return row
}

func isFullSystem(r *score.Result) bool {
	return slices.ContainsFunc(append(catalog.Ablations(), catalog.Full), func(v catalog.Variant) bool {
		return len(v.Assignments) == 0 && v.Label == sweepRow(r)
	})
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

// sortAblations puts the rows of the paper's tables first and in its order, as
// each builds on the one before. The full system leads any other sweep.
func sortAblations(results []*score.Result) {
	rows := append(catalog.Ablations(), catalog.Full)
	place := func(r *score.Result) int {
		if i := slices.IndexFunc(rows, func(v catalog.Variant) bool { return v.Label == sweepRow(r) }); i >= 0 {
			return i
		}
		return len(rows)
	}
	slices.SortStableFunc(results, func(a, b *score.Result) int { return cmp.Compare(place(a), place(b)) })
}

func reportCommand() *cli.Command {
	const group = "The page"
	forTables := func(f cli.Flag) bool { return f.(cli.CategorizableFlag).GetCategory() == groupOutput }
	return &cli.Command{
		Name:      "report",
		Usage:     "write one HTML page with charts and every question",
		ArgsUsage: "PATH...",
		Description: "PATH is a run's folder, a folder of runs such as a sweep's, or an answers file.\n" +
			"The page needs no network. It holds the text of the conversations.",
		UsageText: `iris report results/memory_retrieval/irr_v5
iris report ours.jsonl theirs.jsonl --data locomo10.json --output talk.html`,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Category: group, Name: "output", Aliases: []string{"o"}, Usage: "the `FILE` to write, or - for standard output (default: report.html)"},
			&cli.StringFlag{Category: group, Name: "title", Usage: "the page's heading, as `TEXT`"},
			baselineFlag(group),
			&cli.StringFlag{Category: group, Name: "errata", Usage: "a `FILE` of wrong gold answers, which then explain misses; the scores stay the official ones"},
		}, slices.DeleteFunc(scoringFlags(), forTables)),
		Action: func(c *cli.Context) error {
			if c.NArg() == 0 {
				return usagef("name a run's folder, a folder of runs or an answers file")
			}
			output := cmp.Or(c.String("output"), "report.html")
			if err := checkPagePath(output); err != nil {
				return err
			}
			return withScoring(c, func(s *scoring) error { return s.report(c, output) })
		},
	}
}

// checkPagePath keeps a slip of the hand from replacing answers or data with a page.
func checkPagePath(path string) error {
	info, err := os.Stat(path)
	exists, extension := err == nil && path != "-", strings.ToLower(filepath.Ext(path))
	switch {
	case exists && info.IsDir():
		return usagef("--output names a file, and %s is a folder", path)
	case exists && !info.Mode().IsRegular():
		return usagef("--output names a file, and %s is a device or a pipe: - is standard output", path)
	case exists && info.Size() > 0 && extension != ".html" && extension != ".htm":
		return usagef("%s exists and is not an HTML file, so it is left alone: choose another --output", path)
	}
	return nil
}

func (s *scoring) report(c *cli.Context, output string) error {
	results, baseline, err := openInOrder(s.options, c.Args().Slice(), c.String("baseline"))
	if err != nil {
		return err
	}
	errata, err := readErrata(c, results[baseline])
	if err != nil {
		return err
	}
	unfinished := s.judgeAll(c, results...)
	for _, r := range results {
		r.ApplyErrata(errata)
	}
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	s.printNotes(score.Notes(results...))
	if err := s.ctx.Err(); err != nil {
		return err
	}

	var page bytes.Buffer
	results, baseline = poolRepeats(results, baseline)
	if err := report.WritePage(&page, cmp.Or(c.String("title"), "EviMem report"), s.mainMetric(c, results), results, baseline); err != nil {
		return err
	}
	return cmp.Or(s.savePage(output, page.Bytes()), unfinished)
}

// savePage writes the page and prints where it is.
func (s *scoring) savePage(path string, page []byte) error {
	if path == "-" {
		_, err := s.stdout.Write(page)
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := input.WriteFile(path, page); err != nil {
		return err
	}
	fmt.Fprintln(s.stdout, path)
	return nil
}
