package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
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
	options := runOptions()
	return &cli.Command{
		Name:        "run",
		Usage:       "answer a benchmark's questions and score the answers",
		Description: "Builds any memory that is missing. No flag is required, and no API key.\nThe same command resumes a run that stopped, and tries failed questions again.",
		UsageText: `iris run --sample
iris run --indices conv-26 --category 2
iris run --provider openai --preset paper --dry-run
iris run --base-url http://localhost:8000/v1 --model my-model`,
		Flags: options.flags(),
		Action: func(c *cli.Context) error {
			plan, err := options.plan(c, benchmarkText)
			if err != nil {
				return err
			}
			return withWork(c, catalog.ToAsk, []*catalog.Plan{plan}, func(s *session) error { return s.run(s.printScores, plan) })
		},
	}
}

// run prints the results even if some questions failed.
func (s *session) run(printResults func([]*runlog.Log) error, plans ...*catalog.Plan) error {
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

func (s *session) printScores(logs []*runlog.Log) error {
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
		fmt.Fprintln(s.stdout, "This run searched nothing:", runlog.UpperBoundNote)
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
	return report.Write(s.stdout, report.Text, report.Spread(score.Pool(repeats)[0], true, repeats[0].UsualMetrics(score.DefaultK)...))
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
