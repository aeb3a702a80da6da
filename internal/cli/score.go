package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/score"
)

const (
	groupDetail = "More detail"
	groupAudit  = "Auditing a judge"
)

func scoreCommand() *cli.Command {
	return &cli.Command{
		Name:      "score",
		Usage:     "score a run or anyone's answers, without answering again",
		ArgsUsage: "PATH...",
		Description: "PATH is a run's folder, the Python version's IRRv5 files, or JSON Lines with question_id and\n" +
			"hypothesis. Several files are scored as one set.",
		UsageText: "iris score results/memory_retrieval/irr_v5 --diagnose\n" +
			"iris score answers.jsonl --data locomo10.json --judge gpt-6-luna --dry-run\n" +
			"iris score answers.jsonl --data locomo10.json --judge gpt-6-luna --rubric lenient,strict\n" +
			"iris score --audit --sample",
		Flags: slices.Concat(scoringFlags(), []cli.Flag{
			&cli.BoolFlag{Category: groupOutput, Name: "jsonl", Usage: "print a line for each answer of each run: its scores, gold, ranks, cost and cause"},
			&cli.BoolFlag{Category: groupOutput, Name: "summary", Usage: "print a row for each PATH: right, wrong and refused, tiers, calibration and evidence"},
			metricFlag(groupDetail, "the main ones; it is for the spread of a folder of repeats"),
			&cli.BoolFlag{Category: groupDetail, Name: "metrics", Usage: "add BLEU-1 and ROUGE-L"},
			&cli.BoolFlag{Category: groupDetail, Name: "bertscore", Usage: "add those and BERTScore"},
			&cli.StringFlag{Category: groupDetail, Name: "bertscore-model", Usage: "the in-process encoder's `NAME` or folder (default: the default embedder)"},
			&cli.BoolFlag{Category: groupDetail, Name: "evidence", Usage: "add recall and nDCG by turn, session, round and token budget"},
			&cli.IntFlag{Category: groupDetail, Name: "tokens", Value: score.DefaultTokens, Usage: "that budget, as `N` tokens"},
			&cli.BoolFlag{Category: groupDetail, Name: "diagnose", Usage: "add the reliability of tiers and confidence, and the causes of misses"},
			&cli.BoolFlag{Category: groupDetail, Name: "misses", Usage: "list every miss with its cause"},
			&cli.StringFlag{Category: groupDetail, Name: "errata", Usage: "add the scores with the gold corrected by this `FILE`"},
			&cli.BoolFlag{Category: groupAudit, Name: "audit", Usage: "in place of PATH, judge right and wrong answers made from the gold"},
			&cli.IntFlag{Category: groupAudit, Name: "audit-size", Value: 50, Usage: "make at most `N` of each kind"},
			&cli.StringSliceFlag{Category: groupAudit, Name: "known-right", Usage: "audit with a `FILE` of answers that are all right"},
			&cli.StringSliceFlag{Category: groupAudit, Name: "known-wrong", Usage: "audit with a `FILE` of answers that are all wrong"},
		}),
		Action: func(c *cli.Context) error {
			auditing := c.Bool("audit") || c.IsSet("known-right") || c.IsSet("known-wrong")
			switch {
			case c.Int("tokens") < 1 || c.Int("audit-size") < 1:
				return usagef("--tokens and --audit-size must be at least 1")
			case auditing && (c.NArg() > 0 || c.Bool("jsonl")):
				return usagef("an audit takes no PATH and no --jsonl: name files with --known-right and --known-wrong")
			case auditing:
				return withScoring(c, func(s *scoring) error { return s.audit(c) })
			case c.NArg() == 0:
				return usagef("name a run's folder or an answers file")
			case c.Bool("summary") && c.Bool("jsonl"):
				return usagef("--summary has no lines: give --json in place of --jsonl")
			case c.Bool("summary"):
				return withScoring(c, func(s *scoring) error { return s.summarise(c) })
			}
			return withScoring(c, func(s *scoring) error { return s.score(c) })
		},
	}
}

func (s *scoring) score(c *cli.Context) error {
	r, err := score.Open(s.options, c.Args().Slice()...)
	switch {
	case errors.As(err, new(score.SeveralRunsError)):
		return s.scoreSeveral(c, err)
	case err != nil:
		return err
	case c.IsSet("metric"):
		return usagef("--metric is for a folder of repeats: --json gives every metric of one run")
	}
	// Whatever can fail is done before any verdict is paid for.
	errata, err := readErrata(c, r)
	if err != nil {
		return err
	}
	further, err := s.bertScore(c, r)
	if err != nil {
		return err
	}
	s.judge(r)
	var corrected *score.Result
	if errata != nil {
		corrected = r.ApplyErrata(errata)
		s.judge(corrected)
	}
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	if !c.IsSet("judge") {
		r.LoadVerdicts()
	}

	figures := func() score.Figures {
		all := r.Figures(s.ks, c.Int("tokens"), further...)
		if corrected != nil {
			all.Corrected = corrected.Scores(append(r.Groups(), r.Sound()), r.MainMetrics(s.ks[0])...)
		}
		return all
	}
	switch {
	case c.Bool("jsonl"):
		err = s.printLines(r)
	case c.Bool("json"):
		err = printFigures(s.stdout, figures())
	case s.format == report.CSV && c.Bool("misses"):
		s.printNotes(r.Notes())
		err = s.printTables(report.Scores{Result: r}.Misses())
	case s.format == report.CSV:
		s.printNotes(r.Notes())
		err = s.printTables(report.FlatScores(figures()))
	default:
		err = s.printTables(s.scoreTables(c, report.Scores{Result: r}, corrected, further)...)
	}
	return cmp.Or(err, incomplete(r))
}

// scoreSeveral prints the lines of any runs, or the spread of one run's repeats. Anything else gets the refusal.
func (s *scoring) scoreSeveral(c *cli.Context, refusal error) error {
	results, _, err := openInOrder(s.options, c.Args().Slice(), "")
	if err != nil {
		return err
	}
	if !c.Bool("jsonl") && (len(score.Pool(results)) > 1 || c.Bool("json")) {
		return refusal
	}
	for _, flag := range []string{"errata", "metrics", "bertscore", "evidence", "diagnose", "misses"} {
		if c.IsSet(flag) {
			return usagef("--%s is for one run: name its folder, such as %s", flag, shellWord(results[0].Dir))
		}
	}
	metrics, err := s.metrics(c, results...)
	if err != nil {
		return err
	}
	unfinished := s.judgeAll(c, results...)
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	if c.Bool("jsonl") {
		return cmp.Or(s.printLines(results...), unfinished)
	}
	pooled := score.Pool(results)
	if s.printNotes(score.Notes(results...)); len(metrics) == 0 {
		metrics = pooled[0].UsualMetrics(s.ks[0])
	}
	return cmp.Or(s.printTables(report.Spread(pooled[0], true, metrics...)), unfinished)
}

// summarise scores each path against its own data, so that benchmarks stand side by side.
func (s *scoring) summarise(c *cli.Context) (err error) {
	results, err := score.OpenEach(s.options, c.Args().Slice()...)
	if err != nil {
		return err
	}
	var summaries []score.Summary
	for _, r := range results {
		s.judge(r)
		summary := r.Summarise(s.ks[0], c.Int("tokens"))
		if slices.ContainsFunc(results, func(other *score.Result) bool { return other.Data.Source != r.Data.Source }) {
			summary.Name = r.Data.Name() + ": " + r.Label()
		}
		summaries, err = append(summaries, summary), cmp.Or(err, incomplete(r))
		for _, note := range r.Notes() {
			s.printNotes([]string{summary.Name + ": " + note})
		}
	}
	switch {
	case s.plan.DryRun:
		return s.printEstimate(s.estimate)
	case c.Bool("json"):
		return cmp.Or(printFigures(s.stdout, map[string]any{"summaries": summaries}), err)
	}
	return cmp.Or(s.printTables(report.Summaries(summaries, s.ks[0], c.Int("tokens"))...), err)
}

func (s *scoring) bertScore(c *cli.Context, r *score.Result) ([]score.Metric, error) {
	if !c.Bool("bertscore") && !c.IsSet("bertscore-model") || !r.HasAnswers() || s.plan.DryRun {
		return nil, nil
	}
	encoder, err := s.models.TokenEmbedder(s.ctx, c.String("bertscore-model"))
	if err != nil {
		return nil, err
	}
	metric, err := r.BERTScore(s.ctx, encoder)
	return []score.Metric{metric}, err
}

func (s *scoring) scoreTables(c *cli.Context, r report.Scores, corrected *score.Result, further []score.Metric) []report.Table {
	tables := r.Overview(s.ks[0])
	if !r.Scorable() {
		return tables
	}
	if r.HasAnswers() && (c.Bool("metrics") || len(further) > 0) {
		overlap := append([]score.Metric{score.BLEU1, score.RougeL}, further...)
		tables = append(tables, r.Metrics(r.Groups(), score.Table{Title: "Overlap with the gold", Metrics: overlap}))
	}
	if c.Bool("evidence") || len(s.ks) > 1 || c.IsSet("tokens") {
		tables = append(tables, r.Evidence(s.ks, c.Int("tokens"))...)
	}
	if corrected != nil {
		tables = append(tables, r.Errata(corrected, s.ks[0]))
	}
	if c.Bool("diagnose") {
		tables = append(tables, r.Diagnosis()...)
	}
	if c.Bool("misses") {
		tables = append(tables, r.Misses())
	}
	return tables
}

func (s *scoring) printLines(results ...*score.Result) error {
	encoder := json.NewEncoder(s.stdout)
	for _, r := range results {
		for _, line := range r.Lines() {
			if err := encoder.Encode(line); err != nil {
				return err
			}
		}
	}
	s.printNotes(score.Notes(results...))
	return nil
}

func (s *scoring) audit(c *cli.Context) (err error) {
	if len(s.judges) == 0 {
		return usagef("an audit needs a judge")
	}
	var trials []score.Trial
	if c.Bool("audit") {
		if s.options.Data == nil {
			if s.options.Data, err = s.options.Load(datasets.Source{}); err != nil {
				return err
			}
		}
		if trials, err = score.Trials(s.options.Data, s.options, c.Int("audit-size")); err != nil {
			return err
		}
	}
	for _, flag := range []string{"known-right", "known-wrong"} {
		results, err := score.OpenEach(s.options, c.StringSlice(flag)...)
		if err != nil {
			return err
		}
		for _, r := range results {
			trials = append(trials, score.Trial{Right: flag == "known-right", Result: r})
		}
	}
	for _, trial := range trials {
		s.judge(trial.Result)
	}
	if s.plan.DryRun {
		return s.printEstimate(s.estimate)
	}
	if c.Bool("json") {
		return printFigures(s.stdout, map[string]any{"audit": score.Audit(trials)})
	}
	return s.printTables(report.Audit(score.Audit(trials))...)
}
