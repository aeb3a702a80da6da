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
			"them, and its A is the sweep's baseline, or else the first by label. The repeats of a run are pooled.",
		UsageText: `iris sweep --sample --systems evimem,bm25 --strategy once --output-dir pair
iris compare pair --baseline bm25
iris compare pair --table --metric accuracy --format latex
iris compare theirs.jsonl ours.jsonl --data locomo10.json --by-category`,
		Flags: append(scoringFlags(),
			baselineFlag(groupOutput),
			metricFlag(groupOutput, "the main ones, each corrected apart"),
			tableFlag(groupOutput),
			switchFlag(groupOutput, "by-category", "", "compare each category too"),
			valueFlag(groupOutput, "flips", "", "list `N` flipped questions each way, or all (default: 3)"),
		),
		Before: takes(1, many, tooFewToCompare),
		Action: onScores((*scoring).compare),
	}
}

const tooFewToCompare = "name at least two runs or answers files"

func (s *scoring) compare() error {
	c := s.flags
	flips, err := strconv.Atoi(cmp.Or(c.String("flips"), "3"))
	switch {
	case c.Bool("table") && c.Bool("json"):
		return usagef("give only one of --table and --json")
	case c.String("flips") == "all":
		flips = -1
	case err != nil || flips < 0:
		return usagef("--flips needs a count or all, not %q", c.String("flips"))
	}
	shown, baseline, err := openInOrder(s.options, c.Args().Slice(), c.String("baseline"))
	if err != nil {
		return err
	} else if len(shown) < 2 {
		return usagef(tooFewToCompare)
	}
	// Results that cannot be paired, and unknown metrics, are refused before any verdict is paid for.
	_, unpaired := score.Compare(shown[baseline], shown, s.ks[0], false, score.F1.Name)
	metrics, err := s.metrics(shown...)
	if err = cmp.Or(unpaired, err); err == nil {
		err = s.judgeAll(shown...)
	}
	if err != nil {
		return err
	}
	shown, baseline = poolRepeats(shown, baseline)
	if c.Bool("table") && len(metrics) == 0 {
		metrics = []string{s.mainMetric(shown)}
	}
	others := slices.Delete(slices.Clone(shown), baseline, baseline+1)
	comparison, err := score.Compare(shown[baseline], others, s.ks[0], c.Bool("by-category") && !c.Bool("table"), metrics...)
	switch {
	case err != nil:
		return err
	case c.Bool("table"):
		return s.print(nil, report.Sweep{Results: shown, Metrics: metrics, Contrasts: comparison.Contrasts, Notes: comparison.Notes}.MainTable())
	case s.format == report.CSV:
		return s.print(nil, report.FlatComparison(comparison))
	}
	tables := report.Comparison(comparison, flips)
	for _, r := range shown {
		if len(r.Repeats) > 0 {
			tables = append(tables, report.Spread(r, s.ks[0], c.Bool("by-category"), metrics...))
		}
	}
	return s.print(comparison, tables...)
}

func metricFlag(group, usual string) option {
	return valueFlag(group, "metric", "", "the `METRICS`, with commas: f1, accuracy (the first judge's), recall, or any other of iris score's, such as all@5 (default: "+usual+")", score.MetricNames...)
}

func tableFlag(group string) option {
	return switchFlag(group, "table", "", "print a paper's main table: a row for each configuration and a column for each category, on one metric")
}

// metrics reads --metric, and checks it against results that have yet to be judged.
func (s *scoring) metrics(results ...*score.Result) ([]string, error) {
	metrics := names.Split(strings.ToLower(s.flags.String("metric")))
	if s.flags.Bool("table") && len(metrics) > 1 {
		return nil, usagef("--table shows one --metric")
	}
	var expected []*score.Result
	for _, r := range results {
		awaiting := r.Awaiting(s.judges)
		if expected = append(expected, awaiting); !s.flags.IsSet("judge") {
			awaiting.LoadVerdicts()
		}
	}
	return metrics, score.CheckMetrics(expected, metrics...)
}

// mainMetric is what a table tests, and a page leads with, unless told otherwise.
func (s *scoring) mainMetric(results []*score.Result) string {
	switch {
	case results[0].Count(results[0].Headline()) == 0:
		return score.RightRefusal.Name
	case slices.ContainsFunc(results, func(r *score.Result) bool { return !r.HasAnswers() }):
		return score.Retrieved
	case s.flags.IsSet("judge") && len(s.judges) > 0:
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

func baselineFlag(group string) option {
	return valueFlag(group, "baseline", "", "measure the others against the run of this `NAME` or folder (default: the first, or in a sweep's folder that sweep's)")
}

// openInOrder reads the paths, puts the results in the order in which they are shown, and finds the baseline.
func openInOrder(options score.Options, paths []string, baselineName string) (results []*score.Result, baseline int, err error) {
	if results, err = score.OpenEach(options, paths...); err != nil {
		return nil, 0, err
	}
	// A folder's runs come in the order of their digests, which means nothing.
	end := 0
	for end < len(results) && results[end].Dir != "" && filepath.Dir(results[end].Dir) == filepath.Clean(paths[0]) {
		end++
	}
	byName := collate.New(language.English, collate.Numeric)
	slices.SortStableFunc(results[:end], func(a, b *score.Result) int { return byName.CompareString(a.Name, b.Name) })
	// The rows of the paper's tables come first and in its order, as each builds on the one before. The full system leads any other sweep.
	rows := append(catalog.Ablations(), catalog.Full)
	place := func(r *score.Result) int {
		if i := slices.IndexFunc(rows, func(v catalog.Variant) bool { return v.Label == sweepRow(r) }); i >= 0 {
			return i
		}
		return len(rows)
	}
	base := results[max(0, slices.IndexFunc(results[:end], func(r *score.Result) bool { return r.Run != nil && r.Run.Baseline }))]
	if baselineName != "" {
		if base, err = namedResult(results, baselineName); err != nil {
			return nil, 0, err
		}
	}
	slices.SortStableFunc(results, func(a, b *score.Result) int { return cmp.Compare(place(a), place(b)) })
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

func reportCommand() *cli.Command {
	const group = "The page"
	return &cli.Command{
		Name:      "report",
		Usage:     "write one HTML page with charts and every question",
		ArgsUsage: "PATH...",
		Description: "PATH is a run's folder, a folder of runs such as a sweep's, or an answers file.\n" +
			"The page needs no network. It holds the text of the conversations.",
		UsageText: `iris report results/memory_retrieval/irr_v5
iris report ours.jsonl theirs.jsonl --data locomo10.json --output talk.html`,
		Flags: slices.Concat(options{
			valueFlag(group, "output,o", "", "the `FILE` to write, or - for standard output (default: report.html)"),
			valueFlag(group, "title", "", "the page's heading, as `TEXT`"),
			baselineFlag(group),
			valueFlag(group, "errata", "", "a `FILE` of wrong gold answers, which then explain misses; the scores stay the official ones"),
		}, without(scoringFlags(), "k", "format", "json")),
		Before: takes(1, many, "name a run's folder, a folder of runs or an answers file"),
		Action: onScores((*scoring).report),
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

func (s *scoring) report() error {
	c, output := s.flags, cmp.Or(s.flags.String("output"), "report.html")
	if err := checkPagePath(output); err != nil {
		return err
	}
	results, baseline, err := openInOrder(s.options, c.Args().Slice(), c.String("baseline"))
	if err != nil {
		return err
	}
	errata, err := readErrata(c, results[baseline])
	if err == nil {
		err = cmp.Or(s.judgeAll(results...), s.ctx.Err())
	}
	if err != nil {
		return err
	}
	for _, r := range results {
		r.ApplyErrata(errata)
	}
	s.printNotes(score.Notes(results...))
	results, baseline = poolRepeats(results, baseline)
	write := func(w io.Writer) error {
		return report.WritePage(w, cmp.Or(c.String("title"), "EviMem report"), s.mainMetric(results), results, baseline)
	}
	if output == "-" {
		return write(s.stdout)
	}
	if err = os.MkdirAll(filepath.Dir(output), 0o700); err == nil {
		err = input.ReplaceFile(output, write)
	}
	if err == nil {
		fmt.Fprintln(s.stdout, output)
	}
	return err
}
