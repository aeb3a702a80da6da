package cli

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/urfave/cli/v2"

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
		Flags: slices.Concat(scoringFlags(), options{
			switchFlag(groupOutput, "jsonl", "", "print a line for each answer of each run: its scores, gold, ranks, cost and cause"),
			switchFlag(groupOutput, "summary", "", "print a row for each PATH: right, wrong and refused, tiers, calibration and evidence"),
			metricFlag(groupDetail, "the main ones; it is for the spread of a folder of repeats"),
			switchFlag(groupDetail, "metrics", "", "add BLEU-1 and ROUGE-L"),
			switchFlag(groupDetail, "bertscore", "", "add those and BERTScore"),
			valueFlag(groupDetail, "bertscore-model", "", "the in-process encoder's `NAME` or folder (default: the default embedder)"),
			switchFlag(groupDetail, "evidence", "", "add recall and nDCG by turn, session, round and token budget"),
			countFlag(groupDetail, "tokens", score.DefaultTokens, "that budget, as `N` tokens"),
			switchFlag(groupDetail, "diagnose", "", "add the reliability of tiers and confidence, and the causes of misses"),
			switchFlag(groupDetail, "misses", "", "list every miss with its cause"),
			valueFlag(groupDetail, "errata", "", "add the scores with the gold corrected by this `FILE`"),
			switchFlag(groupAudit, "audit", "", "in place of PATH, judge right and wrong answers made from the gold"),
			countFlag(groupAudit, "audit-size", 50, "make at most `N` of each kind"),
			listFlag(groupAudit, "known-right", "", "audit with a `FILE` of answers that are all right"),
			listFlag(groupAudit, "known-wrong", "", "audit with a `FILE` of answers that are all wrong"),
		}),
		Before: func(c *cli.Context) error {
			switch {
			case isAudit(c) && (c.NArg() > 0 || c.Bool("jsonl")):
				return usagef("an audit takes no PATH and no --jsonl: name files with --known-right and --known-wrong")
			case c.NArg() == 0 && !isAudit(c):
				return usagef("name a run's folder or an answers file")
			case c.Bool("summary") && c.Bool("jsonl"):
				return usagef("--summary has no lines: give --json in place of --jsonl")
			}
			return nil
		},
		Action: onScores((*scoring).score),
	}
}

func isAudit(c *cli.Context) bool {
	return c.Bool("audit") || c.IsSet("known-right") || c.IsSet("known-wrong")
}

func (s *scoring) score() error {
	c := s.flags
	if isAudit(c) {
		return s.audit()
	} else if c.Bool("summary") {
		return s.summarise()
	}
	r, err := score.Open(s.options, c.Args().Slice()...)
	switch {
	case errors.As(err, new(score.SeveralRunsError)):
		return s.scoreSeveral(err)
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
	further, err := s.bertScore(r)
	if err != nil {
		return err
	}
	err = s.judgeAll(r)
	var corrected *score.Result
	if errata != nil {
		corrected = r.ApplyErrata(errata)
		s.judge(corrected)
	}
	switch {
	case err != nil:
		return err
	case c.Bool("jsonl"):
		return s.printLines(r)
	case s.format == report.CSV && c.Bool("misses"):
		s.printNotes(r.Notes())
		return s.print(nil, report.Scores{Result: r}.Misses())
	case s.format != report.CSV && !c.Bool("json"):
		return s.print(nil, s.scoreTables(report.Scores{Result: r}, corrected, further)...)
	}
	figures := r.Figures(s.ks, c.Int("tokens"), further...)
	if corrected != nil {
		figures.Corrected = corrected.Scores(append(r.Groups(), r.Sound()), r.MainMetrics(s.ks[0])...)
	}
	return s.print(figures, report.FlatScores(figures, r.Notes()))
}

// scoreSeveral prints the lines of any runs, or the spread of one run's repeats. Anything else gets the refusal.
func (s *scoring) scoreSeveral(refusal error) error {
	results, _, err := openInOrder(s.options, s.flags.Args().Slice(), "")
	if err != nil {
		return err
	}
	if !s.flags.Bool("jsonl") && (len(score.Pool(results)) > 1 || s.flags.Bool("json")) {
		return refusal
	}
	for _, flag := range []string{"errata", "metrics", "bertscore", "evidence", "diagnose", "misses"} {
		if s.flags.IsSet(flag) {
			return usagef("--%s is for one run: name its folder, such as %s", flag, shellWord(results[0].Dir))
		}
	}
	metrics, err := s.metrics(results...)
	if err == nil {
		err = s.judgeAll(results...)
	}
	if err != nil {
		return err
	} else if s.flags.Bool("jsonl") {
		return s.printLines(results...)
	}
	s.printNotes(score.Notes(results...))
	return s.print(nil, report.Spread(score.Pool(results)[0], s.ks[0], true, metrics...))
}

// summarise scores each path against its own data, so that benchmarks stand side by side.
func (s *scoring) summarise() error {
	results, err := score.OpenEach(s.options, s.flags.Args().Slice()...)
	if err == nil {
		err = s.judgeAll(results...)
	}
	if err != nil {
		return err
	}
	var summaries []score.Summary
	for _, r := range results {
		if slices.ContainsFunc(results, func(other *score.Result) bool { return other.Data.Source != r.Data.Source }) {
			r.Name = r.Data.Name() + ": " + r.Label()
		}
		summaries = append(summaries, r.Summarise(s.ks[0], s.flags.Int("tokens")))
	}
	s.printNotes(score.Notes(results...))
	return s.print(map[string]any{"summaries": summaries}, report.Summaries(summaries, s.ks[0], s.flags.Int("tokens"))...)
}

func (s *scoring) bertScore(r *score.Result) ([]score.Metric, error) {
	if !s.flags.Bool("bertscore") && !s.flags.IsSet("bertscore-model") || !r.HasAnswers() || s.plan.DryRun {
		return nil, nil
	}
	encoder, err := s.models.TokenEmbedder(s.ctx, s.flags.String("bertscore-model"))
	if err != nil {
		return nil, err
	}
	metric, err := r.BERTScore(s.ctx, encoder)
	return []score.Metric{metric}, err
}

func (s *scoring) scoreTables(r report.Scores, corrected *score.Result, further []score.Metric) []report.Table {
	tables := r.Overview(s.ks[0])
	if !r.Scorable() {
		return tables
	}
	if r.HasAnswers() && (s.flags.Bool("metrics") || len(further) > 0) {
		overlap := append([]score.Metric{score.BLEU1, score.RougeL}, further...)
		tables = append(tables, r.Metrics(r.Groups(), score.Table{Title: "Overlap with the gold", Metrics: overlap}))
	}
	if s.flags.Bool("evidence") || len(s.ks) > 1 || s.flags.IsSet("tokens") {
		tables = append(tables, r.Evidence(s.ks, s.flags.Int("tokens"))...)
	}
	if corrected != nil {
		tables = append(tables, r.Errata(corrected, s.ks[0]))
	}
	if s.flags.Bool("diagnose") {
		tables = append(tables, r.Diagnosis()...)
	}
	if s.flags.Bool("misses") {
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

func (s *scoring) audit() (err error) {
	if len(s.judges) == 0 {
		return usagef("an audit needs a judge")
	}
	var trials []score.Trial
	if s.flags.Bool("audit") {
		if trials, err = score.Trials(&s.options, s.flags.Int("audit-size")); err != nil {
			return err
		}
	}
	for _, flag := range []string{"known-right", "known-wrong"} {
		results, err := score.OpenEach(s.options, s.flags.StringSlice(flag)...)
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
		return errDryRun
	}
	rows := score.Audit(trials)
	return s.print(map[string]any{"audit": rows}, report.Audit(rows)...)
}
