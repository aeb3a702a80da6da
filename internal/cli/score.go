package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/score"
)

func checkScoreFlags(s *session) error {
	return cmp.Or(
		refuse(s.isAudit() && (s.NArg() > 0 || s.Bool("jsonl")), "an audit takes no PATH and no --jsonl: name files with --known-right and --known-wrong"),
		refuse(!s.isAudit() && s.NArg() == 0, "name a run's folder or an answers file"),
		refuse(s.Bool("summary") && s.Bool("jsonl"), "--summary has no lines: give --json in place of --jsonl"),
	)
}

func (s *session) isAudit() bool {
	return s.Bool("audit") || s.IsSet("known-right") || s.IsSet("known-wrong")
}

func scoreAnswers(s *session) error {
	if s.isAudit() {
		return audit(s)
	} else if s.Bool("summary") {
		return s.take(openEach, judgeResults, summarise)
	}
	r, err := score.Open(s.options, s.Args().Slice()...)
	switch {
	case errors.As(err, new(score.SeveralRunsError)):
		return s.take(openInOrder, checkSeveral(err), readMetrics, judgeResults, printSeveral)
	case err != nil:
		return err
	case s.IsSet("metric"):
		return usagef("--metric is for a folder of repeats: --json gives every metric of one run")
	}
	s.results = []*score.Result{r}
	return s.take(readErrata, scoreOne)
}

func scoreOne(s *session) error {
	r := s.results[0]
	// Whatever can fail is done before any verdict is paid for.
	further, err := s.bertScore(r)
	if err != nil {
		return err
	}
	err = judgeResults(s)
	var corrected *score.Result
	if s.errata != nil {
		corrected = r.ApplyErrata(s.errata)
		s.judge(s.ctx, corrected)
	}
	switch {
	case err != nil:
		return err
	case s.Bool("jsonl"):
		return printSeveral(s)
	case s.format == report.CSV && s.Bool("misses"):
		s.printNotes(r.Notes())
		return s.print(nil, report.Scores{Result: r}.Misses())
	case s.format != report.CSV && !s.Bool("json"):
		return s.print(nil, s.scoreTables(report.Scores{Result: r}, corrected, further)...)
	}
	figures := r.Figures(s.ks, s.Int("tokens"), further...)
	if corrected != nil {
		figures.Corrected = corrected.Scores(append(r.Groups(), r.Sound()), r.MainMetrics(s.ks[0])...)
	}
	return s.print(figures, report.FlatScores(figures, r.Notes()))
}

// checkSeveral lets the lines of any runs pass, and the spread of one run's repeats. Anything else gets the refusal.
func checkSeveral(refusal error) step {
	return func(s *session) error {
		if !s.Bool("jsonl") && (len(score.Pool(s.results)) > 1 || s.Bool("json")) {
			return refusal
		}
		for _, flag := range []string{"errata", "metrics", "bertscore", "evidence", "diagnose", "misses"} {
			if s.IsSet(flag) {
				return usagef("--%s is for one run: name its folder, such as %s", flag, shellWord(s.results[0].Dir))
			}
		}
		return nil
	}
}

// printSeveral prints a line for each answer, or else the spread of the repeats.
func printSeveral(s *session) error {
	if !s.Bool("jsonl") {
		s.printNotes(score.Notes(s.results...))
		return s.print(nil, report.Spread(score.Pool(s.results)[0], s.ks[0], true, s.metrics...))
	}
	encoder := json.NewEncoder(s.stdout)
	for _, r := range s.results {
		for _, line := range r.Lines() {
			if err := encoder.Encode(line); err != nil {
				return err
			}
		}
	}
	s.printNotes(score.Notes(s.results...))
	return nil
}

func openEach(s *session) (err error) {
	s.results, err = score.OpenEach(s.options, s.Args().Slice()...)
	return err
}

// summarise scores each path against its own data, so that benchmarks stand side by side.
func summarise(s *session) error {
	var summaries []score.Summary
	for _, r := range s.results {
		if slices.ContainsFunc(s.results, func(other *score.Result) bool { return other.Data.Source != r.Data.Source }) {
			r.Name = r.Data.Name() + ": " + r.Label()
		}
		summaries = append(summaries, r.Summarise(s.ks[0], s.Int("tokens")))
	}
	s.printNotes(score.Notes(s.results...))
	return s.print(map[string]any{"summaries": summaries}, report.Summaries(summaries, s.ks[0], s.Int("tokens"))...)
}

func (s *session) bertScore(r *score.Result) ([]score.Metric, error) {
	if !s.Bool("bertscore") && !s.IsSet("bertscore-model") || !r.HasAnswers() || s.plan.DryRun {
		return nil, nil
	}
	encoder, err := s.models.TokenEmbedder(s.ctx, s.String("bertscore-model"))
	if err != nil {
		return nil, err
	}
	metric, err := r.BERTScore(s.ctx, encoder)
	return []score.Metric{metric}, err
}

func (s *session) scoreTables(r report.Scores, corrected *score.Result, further []score.Metric) []report.Table {
	tables := r.Overview(s.ks[0])
	if !r.Scorable() {
		return tables
	}
	if r.HasAnswers() && (s.Bool("metrics") || len(further) > 0) {
		overlap := append([]score.Metric{score.BLEU1, score.RougeL}, further...)
		tables = append(tables, r.Metrics(r.Groups(), score.Table{Title: "Overlap with the gold", Metrics: overlap}))
	}
	if s.Bool("evidence") || len(s.ks) > 1 || s.IsSet("tokens") {
		tables = append(tables, r.Evidence(s.ks, s.Int("tokens"))...)
	}
	if corrected != nil {
		tables = append(tables, r.Errata(corrected, s.ks[0]))
	}
	if s.Bool("diagnose") {
		tables = append(tables, r.Diagnosis()...)
	}
	if s.Bool("misses") {
		tables = append(tables, r.Misses())
	}
	return tables
}

func audit(s *session) (err error) {
	if len(s.judges) == 0 {
		return usagef("an audit needs a judge")
	}
	var trials []score.Trial
	if s.Bool("audit") {
		if trials, err = score.Trials(&s.options, s.Int("audit-size")); err != nil {
			return err
		}
	}
	for _, flag := range []string{"known-right", "known-wrong"} {
		results, err := score.OpenEach(s.options, s.StringSlice(flag)...)
		if err != nil {
			return err
		}
		for _, r := range results {
			trials = append(trials, score.Trial{Right: flag == "known-right", Result: r})
		}
	}
	for _, trial := range trials {
		s.judge(s.ctx, trial.Result)
	}
	if s.plan.DryRun {
		return errDryRun
	}
	rows := score.Audit(trials)
	return s.print(map[string]any{"audit": rows}, report.Audit(rows)...)
}
