package cli

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/table"
)

func compareCommand() *cli.Command {
	return &cli.Command{
		Name:      "compare",
		Usage:     "paired differences between runs or answers files",
		ArgsUsage: "A B...",
		Description: "Each B is set against A on the questions that they share. A folder of runs stands for all of\n" +
			"them, and its A is the sweep's full system, or else the first by label.",
		UsageText: `iris sweep --sample --systems evimem,bm25 --strategy once --output-dir pair
iris compare pair --baseline bm25
iris compare theirs.jsonl ours.jsonl --data locomo10.json --by-category`,
		Flags: append(scoringFlags(),
			baselineFlag(groupOutput),
			&cli.BoolFlag{Category: groupOutput, Name: "by-category", Usage: "compare each category too"},
			&cli.StringFlag{Category: groupOutput, Name: "flips", Usage: "list `N` flipped questions each way, or all (default: 3)"},
		),
		Action: func(c *cli.Context) error {
			flips, err := strconv.Atoi(cmp.Or(c.String("flips"), "3"))
			switch {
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
	results := slices.Concat(shown[baseline:baseline+1], shown[:baseline], shown[baseline+1:])
	options := score.CompareOptions{K: s.ks[0], ByCategory: c.Bool("by-category")}
	// Results that cannot be paired are refused before any verdict is paid for.
	if _, err := score.Compare(results[0], results[1:], options); err != nil {
		return err
	}
	var unfinished error
	for _, r := range results {
		s.judge(r)
		unfinished = cmp.Or(unfinished, incomplete(r))
	}
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	comparison, err := score.Compare(results[0], results[1:], options)
	switch {
	case err != nil:
	case c.Bool("json"):
		err = printFigures(s.stdout, comparison)
	case s.format == table.CSV:
		s.printNotes(comparison.Notes)
		err = s.printTables(comparison.FlatTable())
	default:
		err = s.printTables(comparison.Tables(flips)...)
	}
	return cmp.Or(err, unfinished)
}
