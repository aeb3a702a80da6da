package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
)

const (
	groupJudges = "Judges"
	groupOutput = "Output"
)

// scoringFlags are those that iris score and iris compare share.
func scoringFlags() options {
	return slices.Concat(options{
		valueFlag(groupQuestions, "data,locomo-path", "", "the benchmark's `PATH` or name (default: a run's own, else as for iris run)"),
		switchFlag(groupQuestions, "sample", "", "score against the conversation that is built into the program"),
		valueFlag(groupQuestions, "indices", "", "only these sample `IDS`, with commas"),
		valueFlag(groupQuestions, "category", "", "only this `CATEGORY`: its number or name"),
		switchFlag(groupQuestions, "all", "", "expect an answers file to cover all the data, not only the samples and categories that it touches"),
		judgeFlag(judge.LocalName), rubricFlag(),
		dryRunFlag(groupJudges),
		countFlag(groupJudges, "concurrency", catalog.DefaultConcurrency, "ask for `N` verdicts at once"),
		valueFlag(groupOutput, "k", "", "measure evidence in the first `N`; a list with commas gives several (default: 10)"),
		valueFlag(groupOutput, "format", "", "tables in this `FORMAT`: text (default), markdown, csv or latex", formats...),
		switchFlag(groupOutput, "json", "", "print every figure as one JSON object"),
	}, questionFileFlags(), judgeOptions())
}

func judgeFlag(usual string) option {
	return listFlag(groupJudges, "judge", "", "a chat `MODEL`, local (ours, with no key) or none; several may be given (default: "+usual+")")
}

func rubricFlag() option {
	return listFlag(groupJudges, "rubric", "", "for chat judges, a `NAME` among paper (default), lenient, strict and rating, or a prompt file; several may be given")
}

// A scoring is a command that scores answers, with its flags read.
type scoring struct {
	*session
	options     score.Options
	judges      []judge.Judge
	concurrency int
	ks          []int
	format      report.Format
	// The first reason that a verdict is outstanding, and that an answer is. Each fails the command once it has printed.
	unjudged, unfinished error
}

// errDryRun ends a command's work once its judges have counted their requests.
var errDryRun = errors.New("this is a dry run")

// onScores returns the action of such a command.
func onScores(work func(*scoring) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		s := &scoring{concurrency: c.Int("concurrency")}
		if err := s.readFlags(c); err != nil {
			return asUsage(err)
		}
		plan, err := judgePlan(c)
		if err != nil {
			return err
		}
		return withSession(c, plan, func(base *session) error {
			s.session = base
			s.progress.Warn(plan.Warnings...)
			estimate := catalog.NewEstimate(plan.Pricing)
			if plan.DryRun {
				s.ctx = estimate.Certain(c.Context)
			}
			err := asUsage(s.openJudges())
			if err == nil {
				err = s.openData()
			}
			if err == nil {
				err = work(s)
			}
			switch {
			case errors.Is(err, errDryRun):
				return cmp.Or(s.unjudged, s.printEstimate(estimate))
			case errors.As(err, new(score.SelectionError)):
				return asUsage(err)
			}
			return cmp.Or(s.unjudged, err, s.unfinished)
		})
	}
}

// openData reads the data if the flags name it. Otherwise the answers say which it is.
func (s *scoring) openData() (err error) {
	c := s.flags
	named := catalog.Questions{
		Data: cmp.Or(c.String("data"), s.plan.Data), File: c.String("questions"),
		DateOrder: c.String("date-order"), Timezone: c.String("timezone"), User: c.String("user"), Encoding: c.String("encoding"),
	}.Source()
	if c.Bool("sample") {
		named = datasets.Source{Builtin: true}
	}
	s.options.Load = func(source datasets.Source) (*datasets.Data, error) {
		return catalog.LoadData(s.ctx, cmp.Or(source, named), s.plan.Offline, s.progress.Writer())
	}
	if c.Bool("sample") || c.IsSet("data") {
		s.options.Data, err = s.options.Load(named)
	}
	return err
}

func (s *scoring) readFlags(c *cli.Context) (err error) {
	s.options = score.Options{Samples: names.Split(c.String("indices")), Category: c.String("category"), All: c.Bool("all"), Encoding: c.String("encoding")}
	switch {
	case c.Bool("sample") && c.IsSet("data"):
		return errors.New("give --sample or --data, not both")
	case c.IsSet("questions") && !c.IsSet("data"):
		return catalog.ErrQuestionsAlone
	case c.Bool("json") && c.Bool("jsonl"), c.IsSet("format") && (c.Bool("json") || c.Bool("jsonl")):
		return errors.New("give only one of --json, --jsonl and --format")
	}
	for _, text := range strings.Split(cmp.Or(c.String("k"), strconv.Itoa(score.DefaultK)), ",") {
		k, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || k < 1 {
			return fmt.Errorf("--k needs whole numbers from 1, not %q", text)
		}
		s.ks = append(s.ks, k)
	}
	s.options.K = s.ks[0]
	s.format, err = report.ParseFormat(c.String("format"))
	return err
}

// print prints the figures if JSON was asked for, and else the tables. Their
// notes go to standard error where the format has no room for them.
func (s *scoring) print(figures any, tables ...report.Table) error {
	if s.flags.Bool("json") {
		encoder := json.NewEncoder(s.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(figures)
	}
	for _, t := range tables {
		if s.format == report.CSV {
			s.printNotes(t.Notes)
		}
	}
	return report.Write(s.stdout, s.format, tables...)
}

func (s *scoring) printNotes(notes []string) {
	for _, note := range notes {
		s.progress.Printf("%s", oneLine(note))
	}
}

// readErrata reads --errata in the form of the result's benchmark.
func readErrata(c *cli.Context, r *score.Result) ([]datasets.Erratum, error) {
	if !c.IsSet("errata") {
		return nil, nil
	}
	return catalog.ReadErrata(r.Data.Benchmark, c.String("errata"))
}

// judgePlan decides where the chat judges are served. To name one is to name a model.
func judgePlan(c *cli.Context) (*catalog.Plan, error) {
	paths := slices.Concat(c.Args().Slice(), c.StringSlice("known-right"), c.StringSlice("known-wrong"))
	from, err := readSources(c, judgeOptions(), "", c.IsSet("questions") || slices.ContainsFunc(paths, holdsPrivateRun))
	if err != nil {
		return nil, err
	}
	for _, name := range names.Split(c.StringSlice("judge")...) {
		if name != judge.LocalName && name != "none" {
			return from.plan(c, catalog.Assignment{Key: "model", Value: name, From: "--judge"})
		}
	}
	return from.plan(c)
}

// holdsPrivateRun reports whether path is, holds or lies in a run on the user's own text.
func holdsPrivateRun(path string) bool {
	dirs, _ := run.Find(path) // the scoring reports a path that cannot be read
	return slices.ContainsFunc(append(dirs, filepath.Dir(path)), func(dir string) bool {
		header, err := run.ReadHeader(dir)
		return err == nil && header.Data.Questions.Path != ""
	})
}

// openJudges makes a judge of every chat model under every rubric.
func (s *scoring) openJudges() error {
	c := s.flags
	judges, rubrics := names.Split(c.StringSlice("judge")...), names.Split(c.StringSlice("rubric")...)
	if len(judges) == 0 {
		judges = []string{judge.LocalName}
	}
	if len(rubrics) == 0 {
		rubrics = []string{judge.PaperRubric}
	}
	chats := 0
	for _, name := range judges {
		if name == judge.LocalName {
			s.judges = append(s.judges, judge.Local{})
		}
		if name == judge.LocalName || name == "none" {
			continue
		}
		for _, nameOrPath := range rubrics {
			rubric, err := judge.LoadRubric(nameOrPath)
			if err != nil {
				return err
			}
			j, err := s.models.Judge(s.ctx, s.plan, name, rubric)
			if err != nil {
				return err
			}
			s.judges, chats = append(s.judges, j), chats+1
		}
	}
	if c.IsSet("rubric") && chats == 0 {
		return errors.New("--rubric is for a chat judge: name one with --judge MODEL")
	}
	return nil
}

// judgeAll judges the results, and adds their saved verdicts unless a judge is named. Its error is [errDryRun].
func (s *scoring) judgeAll(results ...*score.Result) error {
	for _, r := range results {
		if s.judge(r); !s.flags.IsSet("judge") {
			r.LoadVerdicts()
		}
		s.unfinished = cmp.Or(s.unfinished, incomplete(r))
	}
	if s.plan.DryRun {
		return errDryRun
	}
	return nil
}

// judge gathers every judge's verdicts, and keeps those of chat judges beside a run.
func (s *scoring) judge(r *score.Result) {
	if !r.HasAnswers() {
		return
	}
	for _, by := range s.judges {
		by, err := judge.For(r.Data.Benchmark, by)
		if err != nil {
			s.unjudged = cmp.Or(s.unjudged, err)
			continue
		}
		info := by.Info()
		if !s.plan.NoCache {
			r.LoadVerdicts(info)
		}
		j, err := r.Judge(s.ctx, by, s.concurrency, func(done, total int) {
			if info.Rubric != "" && !s.plan.DryRun {
				s.progress.Step("Judging with "+info.String(), done, total)
			}
		})
		if s.plan.DryRun { // a reply that could not be made up has been counted all the same
			if model.IsFatal(err) || s.ctx.Err() != nil {
				s.unjudged = cmp.Or(s.unjudged, err)
			}
			continue
		}
		s.progress.End()
		if err := r.SaveVerdicts(j); err != nil {
			s.progress.Warn(fmt.Sprintf("the verdicts are not saved beside the run: %v", err))
		}
		if p := r.Progress(j); err != nil && s.unjudged == nil {
			s.unjudged = fmt.Errorf("%s: %d of %d judged; the same command asks for the rest: %w", info, p.Judged, p.Answers, err)
		}
	}
}

// incomplete is the error for a result whose score rests on failures, or on a run that has not ended.
func incomplete(r *score.Result) error {
	if failed := len(r.IDs(score.Failed)); failed > 0 {
		return fmt.Errorf("%s: %d of %d questions failed", r.Name, failed, len(r.Items))
	}
	if missing := len(r.IDs(score.Missing)); missing > 0 && (r.Run != nil || !r.Scorable()) {
		return fmt.Errorf("%s is unfinished: %d of %d questions have no answer", r.Name, missing, len(r.Items))
	}
	return nil
}

// judgeOptions say where the chat judges are served, and how they are called.
func judgeOptions() options { return slices.Concat(endpointFlags(), callFlags()) }
