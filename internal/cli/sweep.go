package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/model"
)

func sweepCommand() *cli.Command {
	const group = "Sweep"
	options := slices.Concat(options{
		switchFlag(group, "ablations", "", "the rows of the paper's tables"),
		switchFlag(group, "signals", "", "a row for each signal of the search and each move of the loop, switched off"),
		valueFlag(group, "systems", "", "a row for each of the `NAMES`, with commas, in one pass and with the loop; --strategy keeps only one of the two"),
		listFlag(group, "grid", "", "try each value of a setting, as `KEY=A,B,C`; several grids are crossed"),
		metricFlag(group, "accuracy with --judge, recall with --no-answer, else f1"),
		valueFlag(group, "baseline", "", "test every row against the one of this `NAME` (default: the one that changes nothing; with --systems, each loop against its single pass)"),
		tableFlag(group),
		switchFlag(group, "by-category", "", "a row for each category of each configuration"),
		valueFlag(group, "format", "", "the table's `FORMAT`: text, markdown, csv or latex", formats...),
		judgeFlag("none"), rubricFlag(),
	}, runOptions())
	return &cli.Command{
		Name:        "sweep",
		Usage:       "run several configurations over the same questions and compare them",
		ArgsUsage:   "[FILE.yaml]",
		Description: "The configurations share memories and cached work, and the same command resumes.",
		UsageText: `iris sweep --sample --ablations
iris sweep --sample --ablations --judge local --table --format latex
iris sweep --sample --systems evimem,bm25,dense --baseline bm25
iris sweep --provider openai --preset paper --ablations --dry-run
iris sweep --indices conv-26 --signals --no-answer
iris sweep --sample --grid top_k=10,40 --grid max_iterations=1,3 --format markdown`,
		Flags: options.flags(),
		Action: func(c *cli.Context) (err error) {
			s := &scoring{ks: []int{score.DefaultK}}
			if s.format, err = report.ParseFormat(c.String("format")); err != nil {
				return asUsage(err)
			}
			plans, err := planSweep(c, options)
			if err != nil {
				return asUsage(err)
			}
			s.session, s.concurrency = newSession(c, plans[0]), plans[0].Concurrency
			defer s.end(&err)
			return s.sweep(c, plans)
		},
	}
}

func planSweep(c *cli.Context, options options) ([]*catalog.Plan, error) {
	if c.NArg() > 1 || c.NArg() == 1 && c.IsSet("config") {
		return nil, fmt.Errorf("unexpected argument %q: a sweep takes one settings file", c.Args().Get(c.NArg()-1))
	}
	from, err := options.read(c, cmp.Or(c.Args().First(), c.String("config")), benchmarkText)
	if err != nil {
		return nil, err
	}
	sweep := catalog.Sweep{Runs: from.Runs, Grid: from.Grid, Ablations: c.Bool("ablations"), Signals: c.Bool("signals"), Systems: names.Split(c.String("systems"))}
	grid, gridErr := assignments(c, "grid")
	for _, a := range grid {
		sweep.Grid = append(sweep.Grid, catalog.Axis{Key: a.Key, Values: strings.Split(a.Value, ","), From: a.From})
	}
	base, err := from.settings(c)
	if err := cmp.Or(gridErr, err); err != nil {
		return nil, err
	}
	return sweep.Plans(base, func(changes ...catalog.Assignment) (*catalog.Plan, error) { return from.plan(c, changes...) })
}

// sweep checks all that the table will need before anything is paid for.
func (s *scoring) sweep(c *cli.Context, plans []*catalog.Plan) error {
	against, err := catalog.Baselines(plans, c.String("baseline"))
	if err != nil {
		return asUsage(err)
	}
	if err := s.models.Prepare(s.ctx, &s.work, catalog.ToAsk, plans...); err != nil {
		return err
	}
	if c.IsSet("judge") || c.IsSet("rubric") || strings.Contains(strings.ToLower(c.String("metric")), score.Accuracy) {
		if err := s.openJudges(c); err != nil {
			return asUsage(err)
		}
	}
	data := s.work.Data.With(s.work.All)
	var guesses []*score.Result
	for i, p := range plans {
		guesses = append(guesses, guess(data, p, i))
	}
	metrics, err := s.metrics(c, guesses...)
	if err != nil {
		return asUsage(err)
	}
	if s.plan.DryRun {
		return s.estimateSweep(c, plans, data)
	}
	return cmp.Or(s.run(func(logs []*runlog.Log) error {
		if s.work.Shard.Count > 0 {
			return nil
		}
		table, err := s.sweepTable(c, data, logs, against, metrics)
		if err == nil {
			s.printSpending()
			s.progress.Printf("")
			err = s.printTables(table)
			s.progress.Printf("\nFor a page with charts and every question:\n  %s%s", reportLine(s.plan.OutputDir, logs, against[0]*s.plan.Repeats), judgeWords(c))
		}
		return err
	}, plans...), s.unjudged)
}

// guess stands in for the answers that a plan will give. Those of each n differ.
func guess(data *datasets.Data, p *catalog.Plan, n int) *score.Result {
	var records []runlog.Record
	for _, c := range data.Cases() {
		record := runlog.Record{QuestionID: c.ID, EvidenceTurns: []string{"a turn"}, Rounds: make([]runlog.Round, p.Iris.MaxIterations)}
		if !p.Iris.NoAnswer {
			record.Hypothesis = fmt.Sprint("a guess of a few words, number ", n)
		}
		records = append(records, record)
	}
	return score.New(data, records)
}

// estimateSweep counts the verdicts too: at the least every run gives the same answers, and at the most none does.
func (s *scoring) estimateSweep(c *cli.Context, plans []*catalog.Plan, data *datasets.Data) error {
	estimate, err := s.models.Estimate(c.Context, plans, s.work)
	if err != nil {
		return err
	}
	for n := range len(plans) * s.plan.Repeats {
		if s.ctx = model.WithMeter(c.Context, estimate.Most); n == 0 {
			s.ctx = estimate.Certain(c.Context)
		}
		s.judge(guess(data, plans[n/s.plan.Repeats], n))
	}
	return cmp.Or(s.unjudged, s.printEstimate(estimate))
}

// sweepTable judges the runs, pools each row's repeats, and tests row i against row against[i].
func (s *scoring) sweepTable(c *cli.Context, data *datasets.Data, logs []*runlog.Log, against []int, metrics []string) (report.Table, error) {
	t := report.Sweep{Metrics: metrics, ByCategory: c.Bool("by-category") && !c.Bool("table")}
	t.Systems = slices.ContainsFunc(logs, func(log *runlog.Log) bool {
		return log.Run.System != logs[0].Run.System || log.Run.Strategy != logs[0].Run.Strategy
	})
	for row := range slices.Chunk(logs, s.plan.Repeats) {
		var repeats []*score.Result
		for _, log := range row {
			r := score.FromLog(data, log)
			// Streamed conversations are slow to read, and the usual columns do without their text.
			if t.Systems || len(metrics) > 0 {
				if err := r.ReadCited(); err != nil {
					return report.Table{}, err
				}
			}
			s.judge(r)
			repeats = append(repeats, r)
		}
		t.Results = append(t.Results, score.Pool(repeats)...)
	}
	if len(metrics) == 0 {
		t.Metrics = []string{s.mainMetric(c, t.Results)}
	}
	t.Notes = score.Notes(t.Results...)
	for i, r := range t.Results {
		if base := t.Results[against[i]]; base != r {
			t.Contrasts = append(t.Contrasts, score.Contrasts(base, r, t.ByCategory, t.Metrics...)...)
		}
	}
	if score.Correct(t.Contrasts, true); c.Bool("table") {
		return t.MainTable(), nil
	}
	return t.Table()
}

// reportLine is the command that reports a sweep. It lists the runs unless their folder holds no other.
func reportLine(outputDir string, logs []*runlog.Log, baseline int) string {
	dirs := []string{shellWord(logs[baseline].Dir)} // the report measures each run against the first
	for _, log := range logs {
		if dir := shellWord(log.Dir); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if all, err := runlog.Find(outputDir); err == nil && len(all) == len(dirs) {
		return "iris report " + shellWord(outputDir) + " --baseline " + shellWord(filepath.Base(logs[baseline].Dir))
	}
	return "iris report \\\n    " + strings.Join(dirs, " \\\n    ")
}

// judgeWords are the flags that have a report judged as the sweep was, from the saved verdicts.
func judgeWords(c *cli.Context) (words string) {
	for _, flag := range []string{"judge", "rubric"} {
		for _, name := range c.StringSlice(flag) {
			words += " --" + flag + " " + shellWord(name)
		}
	}
	if words != "" {
		words += " --offline"
	}
	return words
}
