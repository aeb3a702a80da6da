package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/model"
)

func runOptions() options {
	return slices.Concat(questionFlags(), memoryFlags(), modelFlags(), methodFlags(),
		options{dryRunFlag(groupCalls)}, callFlags(), options{
			outputFlag(),
			valueFlag(groupWork, "label", "label", "the run's `NAME` in tables; a new one starts a new run, as after a change to an outside system"),
			rare(valueFlag(groupWork, "repeats", "repeats", "ask the chat models afresh `N` times, to show how much a score varies")),
		}, workFlags())
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name:        "run",
		Usage:       "answer a benchmark's questions and score the answers",
		Description: "Builds any memory that is missing. No flag is required, and no API key.\nThe same command resumes a run that stopped, and tries failed questions again.",
		UsageText: `iris run --sample
iris run --indices conv-26 --category 2
iris run --provider openai --preset paper --dry-run
iris run --base-url http://localhost:8000/v1 --model my-model`,
		Flags: runOptions(),
		Action: func(c *cli.Context) error {
			plan, err := planOf(c, benchmarkText)
			if err != nil {
				return err
			}
			return withWork(c, catalog.ToAsk, plan, func(s *session) error { return s.run(s.printScores, plan) })
		},
	}
}

// run prints the results even if some questions failed.
func (s *session) run(printResults func([]*run.Log) error, plans ...*catalog.Plan) error {
	logs, err := s.models.Run(s.ctx, plans, s.work)
	if err != nil {
		return err
	}
	if shard := s.work.Shard; shard.Count > 0 {
		s.progress.Printf("This is shard %d/%d, with %d of %d conversations. When all have run: iris merge %s, then this command without --shard for the table.",
			shard.Index, shard.Count, len(s.work.Mine), len(s.work.All), shellWord(s.plan.OutputDir))
	}
	return cmp.Or(printResults(logs), run.Failures(logs...))
}

func (s *session) printScores(logs []*run.Log) error {
	s.printSpending()
	for _, log := range logs {
		s.progress.Printf("Results: %s", log.Dir)
	}
	data := s.work.Data.With(s.work.Mine)
	if len(data.Samples) == 0 {
		return nil
	}
	s.progress.Printf("")
	if s.plan.Sample {
		printWalkthrough(s.stdout, s.work.Mine, logs[0].Records)
	}
	if logs[0].Run.UpperBound {
		fmt.Fprintln(s.stdout, "This run searched nothing:", run.UpperBoundNote)
	}
	// The fallback may have scrolled away, or be in another file than the scores.
	for _, fallback := range logs[0].Run.Fallbacks {
		fmt.Fprintf(s.stdout, "These scores are from a fallback: %s.\n", oneLine(fallback))
	}
	var repeats []*score.Result
	for _, log := range logs {
		repeats = append(repeats, score.FromLog(data, log))
	}
	repeats[0].Warnings = nil // they stand above
	tables := report.Scores{Result: repeats[0]}.Overview(score.DefaultK)
	if err := report.Write(s.stdout, report.Text, tables...); err != nil || len(logs) == 1 {
		return err
	}
	fmt.Fprint(s.stdout, "Those are the scores of the first repeat.\n\n")
	return report.Write(s.stdout, report.Text, report.Spread(score.Pool(repeats)[0], score.DefaultK, true))
}

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name:      "merge",
		Usage:     "join the shards of a run or a sweep",
		ArgsUsage: "[FOLDER...]",
		Description: "Each FOLDER is a shard, or holds shards (default: " + catalog.DefaultOutputDir + ").\n" +
			"Prints the folder of each whole run. A shard that is missing or unfinished is an error.",
		UsageText: `iris run --shard 0/2 --output-dir out
iris run --shard 1/2 --output-dir out
iris merge out`,
		Action: func(c *cli.Context) error {
			paths := c.Args().Slice()
			if len(paths) == 0 {
				paths = []string{catalog.DefaultOutputDir}
			}
			logs, err := run.Merge(paths)
			for _, log := range logs {
				fmt.Fprintln(c.App.Writer, log.Dir)
			}
			return err
		},
	}
}

func sweepCommand() *cli.Command {
	const group = "Sweep"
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
		Flags: slices.Concat(options{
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
		}, runOptions()),
		Action: func(c *cli.Context) error {
			format, formatErr := report.ParseFormat(c.String("format"))
			plans, err := planSweep(c)
			if err := cmp.Or(formatErr, err); err != nil {
				return asUsage(err)
			}
			return withSession(c, plans[0], func(base *session) error {
				s := &scoring{session: base, concurrency: base.plan.Concurrency, ks: []int{score.DefaultK}, format: format}
				return s.sweep(plans)
			})
		},
	}
}

func planSweep(c *cli.Context) ([]*catalog.Plan, error) {
	if c.NArg() > 1 || c.NArg() == 1 && c.IsSet("config") {
		return nil, fmt.Errorf("unexpected argument %q: a sweep takes one settings file", c.Args().Get(c.NArg()-1))
	}
	from, err := readSources(c, flagsOf(c), cmp.Or(c.Args().First(), c.String("config")), benchmarkText)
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
func (s *scoring) sweep(plans []*catalog.Plan) error {
	against, err := catalog.Baselines(plans, s.flags.String("baseline"))
	if err != nil {
		return asUsage(err)
	}
	if err := s.models.Prepare(s.ctx, &s.work, catalog.ToAsk, plans...); err != nil {
		return err
	}
	if s.flags.IsSet("judge") || s.flags.IsSet("rubric") || strings.Contains(strings.ToLower(s.flags.String("metric")), score.Accuracy) {
		if err := s.openJudges(); err != nil {
			return asUsage(err)
		}
	}
	s.work.Baseline = against[0]
	data := s.work.Data.With(s.work.All)
	var guesses []*score.Result
	for i, p := range plans {
		guesses = append(guesses, guess(data, p, i))
	}
	metrics, err := s.metrics(guesses...)
	if err != nil {
		return asUsage(err)
	}
	if s.plan.DryRun {
		return s.estimateSweep(plans, data)
	}
	return cmp.Or(s.run(func(logs []*run.Log) error {
		if s.work.Shard.Count > 0 {
			return nil
		}
		table, err := s.sweepTable(data, logs, against, metrics)
		if err == nil {
			s.printSpending()
			s.progress.Printf("")
			err = s.print(nil, table)
			s.progress.Printf("\nFor a page with charts and every question:\n  %s%s", reportLine(s.plan.OutputDir, logs, against[0]*s.plan.Repeats), judgeWords(s.flags))
		}
		return err
	}, plans...), s.unjudged)
}

// guess stands in for the answers that a plan will give. Those of each n differ.
func guess(data *datasets.Data, p *catalog.Plan, n int) *score.Result {
	var records []run.Record
	for _, c := range data.Cases() {
		record := run.Record{QuestionID: c.ID, EvidenceTurns: []string{"a turn"}, Rounds: make([]run.Round, p.Iris.MaxIterations)}
		if !p.Iris.NoAnswer {
			record.Hypothesis = fmt.Sprint("a guess of a few words, number ", n)
		}
		records = append(records, record)
	}
	return score.New(data, records)
}

// estimateSweep counts the verdicts too: at the least every run gives the same answers, and at the most none does.
func (s *scoring) estimateSweep(plans []*catalog.Plan, data *datasets.Data) error {
	estimate, err := s.models.Estimate(s.flags.Context, plans, s.work)
	if err != nil {
		return err
	}
	for n := range len(plans) * s.plan.Repeats {
		if s.ctx = model.WithMeter(s.flags.Context, estimate.Most); n == 0 {
			s.ctx = estimate.Certain(s.flags.Context)
		}
		s.judge(guess(data, plans[n/s.plan.Repeats], n))
	}
	return cmp.Or(s.unjudged, s.printEstimate(estimate))
}

// sweepTable judges the runs, pools each row's repeats, and tests row i against row against[i].
func (s *scoring) sweepTable(data *datasets.Data, logs []*run.Log, against []int, metrics []string) (report.Table, error) {
	t := report.Sweep{Metrics: metrics, ByCategory: s.flags.Bool("by-category") && !s.flags.Bool("table")}
	t.Systems = slices.ContainsFunc(logs, func(log *run.Log) bool {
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
		t.Metrics = []string{s.mainMetric(t.Results)}
	}
	t.Notes = score.Notes(t.Results...)
	for i, r := range t.Results {
		if base := t.Results[against[i]]; base != r {
			t.Contrasts = append(t.Contrasts, score.Contrasts(base, r, t.ByCategory, t.Metrics...)...)
		}
	}
	if score.Correct(t.Contrasts, true); s.flags.Bool("table") {
		return t.MainTable(), nil
	}
	return t.Table()
}

// reportLine is the command that reports a sweep. It lists the runs unless their folder holds no other.
func reportLine(outputDir string, logs []*run.Log, baseline int) string {
	dirs := []string{shellWord(logs[baseline].Dir)} // the report measures each run against the first
	for _, log := range logs {
		if dir := shellWord(log.Dir); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	if all, err := run.Find(outputDir); err == nil && len(all) == len(dirs) {
		return "iris report " + shellWord(outputDir)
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
