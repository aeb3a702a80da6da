package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/model"
)

func runCommands() []command {
	const group = "Sweep"
	return []command{{
		name:        "iris run",
		summary:     "answer a benchmark's questions and score the answers",
		description: "Builds any memory that is missing. No flag is required, and no API key.\nThe same command resumes a run that stopped, and tries failed questions again.",
		examples: `iris run --sample
iris run --indices conv-26 --category 2
iris run --provider openai --preset paper --dry-run
iris run --base-url http://localhost:8000/v1 --model my-model`,
		flags: runFlags(),
		steps: []step{begin(benchmarkText, catalog.ToAdd|catalog.ToAsk), chooseWork, estimateWork, answerQuestions, printScores},
	}, {
		name:        "iris sweep",
		summary:     "run several configurations over the same questions and compare them",
		args:        "[FILE.yaml]",
		description: "The configurations share memories and cached work, and the same command resumes.",
		examples: `iris sweep --sample --ablations
iris sweep --sample --ablations --judge local --table --format latex
iris sweep --sample --systems evimem,bm25,dense --baseline bm25
iris sweep --provider openai --preset paper --ablations --dry-run
iris sweep --indices conv-26 --signals --no-answer
iris sweep --sample --grid top_k=10,40 --grid max_iterations=1,3 --format markdown`,
		flags: append(options{
			switchFlag(group, "ablations", "", "the rows of the paper's tables"),
			switchFlag(group, "signals", "", "a row for each signal of the search and each move of the loop, switched off"),
			valueFlag(group, "systems", "", "a row for each of the `NAMES`, with commas, in one pass and with the loop; --strategy keeps only one of the two"),
			listFlag(group, "grid", "", "try each value of a setting, as `KEY=A,B,C`; several grids are crossed"),
			metricFlag(group, "accuracy with --judge, recall with --no-answer, else f1"),
			valueFlag(group, "baseline", "", "test every row against the one of this `NAME` (default: the one that changes nothing; with --systems, each loop against its single pass)"),
			tableFlag(group),
			switchFlag(group, "by-category", "", "a row for each category of each configuration"),
			valueFlag(group, "format", "", "the table's `FORMAT`: text, markdown, csv or latex", formats...),
			judgeFlag("none"), rubricFlag,
		}, runFlags()...),
		steps: []step{readLayout, beginSweep, chooseWork, checkSweepTable, estimateWork, answerQuestions, printSweep},
	}, {
		name:    "iris merge",
		summary: "join the shards of a run or a sweep",
		args:    "[FOLDER...]",
		description: "Each FOLDER is a shard, or holds shards (default: " + catalog.DefaultOutputDir + ").\n" +
			"Prints the folder of each whole run. A shard that is missing or unfinished is an error.",
		examples: `iris run --shard 0/2 --output-dir out
iris run --shard 1/2 --output-dir out
iris merge out`,
		steps: []step{merge},
	}}
}

func chooseWork(s *session) error { return s.models.Prepare(s.ctx, &s.work, s.use) }

// estimateWork ends a dry run. It counts a sweep's verdicts too: at the least every run gives the same answers, and at the most none does.
func estimateWork(s *session) error {
	if !s.plan.DryRun {
		return nil
	}
	if err := s.models.Estimate(s.ctx, s.work, s.estimate); err != nil {
		return err
	}
	for n := 0; n < len(s.work.Plans)*s.plan.Repeats && len(s.judges) > 0; n++ {
		ctx := model.WithMeter(s.ctx, s.estimate.Most)
		if n == 0 {
			ctx = s.estimate.Certain(s.ctx)
		}
		s.judge(ctx, s.guess(s.work.Plans[n/s.plan.Repeats], n))
	}
	return errDryRun
}

// answerQuestions lets the results be printed even if some questions failed.
func answerQuestions(s *session) (err error) {
	if s.logs, err = s.models.Run(s.ctx, s.work); err != nil {
		return err
	}
	if shard := s.work.Shard; shard.Count > 0 {
		s.progress.Printf("This is shard %d/%d, with %d of %d conversations. When all have run: iris merge %s, then this command without --shard for the table.",
			shard.Index, shard.Count, len(s.work.Mine), len(s.work.All), shellWord(s.plan.OutputDir))
	}
	s.unfinished = run.Failures(s.logs...)
	return nil
}

func printScores(s *session) error {
	logs := s.logs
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

func merge(s *session) error {
	paths := s.Args().Slice()
	if len(paths) == 0 {
		paths = []string{catalog.DefaultOutputDir}
	}
	logs, err := run.Merge(paths)
	for _, log := range logs {
		fmt.Fprintln(s.stdout, log.Dir)
	}
	if err != nil {
		return err
	}
	return run.Failures(logs...)
}

func beginSweep(s *session) error {
	if s.NArg() > 1 || s.NArg() == 1 && s.IsSet("config") {
		return usagef("unexpected argument %q: a sweep takes one settings file", s.Args().Get(s.NArg()-1))
	}
	_ = s.Set("config", cmp.Or(s.Args().First(), s.String("config"))) // it takes any text
	if err := s.readSources(s.declared, benchmarkText); err != nil {
		return err
	}
	sweep := catalog.Sweep{Runs: s.file.Runs, Grid: s.file.Grid, Ablations: s.Bool("ablations"), Signals: s.Bool("signals"), Systems: names.Split(s.String("systems"))}
	grid, gridErr := s.assignments("grid")
	for _, a := range grid {
		sweep.Grid = append(sweep.Grid, catalog.Axis{Key: a.Key, Values: strings.Split(a.Value, ","), From: a.From})
	}
	base, err := s.settings()
	if err := cmp.Or(gridErr, err); err != nil {
		return asUsage(err)
	}
	s.use, s.concurrency = catalog.ToAdd|catalog.ToAsk, base.Concurrency
	plans, err := sweep.Plans(base, s.newPlan)
	return s.start(err, plans...)
}

// checkSweepTable checks all that the table will need before anything is paid for.
func checkSweepTable(s *session) error {
	if s.IsSet("judge") || s.IsSet("rubric") || strings.Contains(strings.ToLower(s.String("metric")), score.Accuracy) {
		if err := openJudges(s); err != nil {
			return err
		}
	}
	for i, p := range s.work.Plans {
		s.results = append(s.results, s.guess(p, i))
	}
	return asUsage(readMetrics(s))
}

// guess stands in for the answers that a plan will give. Those of each n differ.
func (s *session) guess(p *catalog.Plan, n int) *score.Result {
	data := s.work.Data.With(s.work.All)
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

func printSweep(s *session) error {
	if s.work.Shard.Count > 0 {
		return nil
	}
	table, err := s.sweepTable()
	if err != nil {
		return err
	}
	s.printSpending()
	s.progress.Printf("")
	err = s.print(nil, table)
	s.progress.Printf("\nFor a page with charts and every question:\n  %s", s.reportLine())
	return err
}

// sweepTable judges the runs, pools each row's repeats, and tests each row against its baseline.
func (s *session) sweepTable() (report.Table, error) {
	data, first := s.work.Data.With(s.work.All), s.logs[0].Run
	t := report.Sweep{Metrics: s.metrics, ByCategory: s.Bool("by-category") && !s.Bool("table")}
	t.Systems = slices.ContainsFunc(s.logs, func(log *run.Log) bool { return log.Run.System != first.System || log.Run.Strategy != first.Strategy })
	for row := range slices.Chunk(s.logs, s.plan.Repeats) {
		var repeats []*score.Result
		for _, log := range row {
			r := score.FromLog(data, log)
			// Streamed conversations are slow to read, and the usual columns do without their text.
			if t.Systems || len(s.metrics) > 0 {
				if err := r.ReadCited(); err != nil {
					return report.Table{}, err
				}
			}
			s.judge(s.ctx, r)
			repeats = append(repeats, r)
		}
		t.Results = append(t.Results, score.Pool(repeats)...)
	}
	if len(s.metrics) == 0 {
		t.Metrics = []string{s.mainMetric(t.Results)}
	}
	t.Notes = score.Notes(t.Results...)
	for i, r := range t.Results {
		if base := t.Results[s.work.Against[i]]; base != r {
			t.Contrasts = append(t.Contrasts, score.Contrasts(base, r, t.ByCategory, t.Metrics...)...)
		}
	}
	if score.Correct(t.Contrasts, true); s.Bool("table") {
		return t.MainTable(), nil
	}
	return t.Table()
}

// reportLine is the command that reports a sweep, judged as the sweep was, from the
// saved verdicts. It lists the runs unless their folder holds no other.
func (s *session) reportLine() string {
	dirs := []string{shellWord(s.logs[s.work.Against[0]*s.plan.Repeats].Dir)} // the report measures each run against the first
	for _, log := range s.logs {
		dirs = append(dirs, shellWord(log.Dir))
	}
	dirs = names.Distinct(dirs)
	line := "iris report \\\n    " + strings.Join(dirs, " \\\n    ")
	if all, err := run.Find(s.plan.OutputDir); err == nil && len(all) == len(dirs) {
		line = "iris report " + shellWord(s.plan.OutputDir)
	}
	for _, flag := range []string{"judge", "rubric"} {
		for _, name := range s.StringSlice(flag) {
			line += " --" + flag + " " + shellWord(name)
		}
	}
	if s.IsSet("judge") || s.IsSet("rubric") {
		line += " --offline"
	}
	return line
}
