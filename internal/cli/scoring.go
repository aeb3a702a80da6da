package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	groupDetail = "More detail"
	groupAudit  = "Auditing a judge"
	groupPage   = "The page"
)

// formats are those of a table.
var formats = []string{"text", "markdown", "csv", "latex"}

var rubricFlag = listFlag(groupJudges, "rubric", "", "for chat judges, a `NAME` among paper (default), lenient, strict and rating, or a prompt file; several may be given")

// judgeServerFlags say where the chat judges are served, and how they are called.
var judgeServerFlags = slices.Concat(endpointFlags, callFlags)

// scoringFlags are those that iris score, compare and report share.
var scoringFlags = slices.Concat(options{
	valueFlag(groupQuestions, "data,locomo-path", "", "the benchmark's `PATH` or name (default: a run's own, else as for iris run)"),
	switchFlag(groupQuestions, "sample", "", "score against the conversation that is built into the program"),
	valueFlag(groupQuestions, "indices", "", "only these sample `IDS`, with commas"),
	valueFlag(groupQuestions, "category", "", "only this `CATEGORY`: its number or name"),
	switchFlag(groupQuestions, "all", "", "expect an answers file to cover all the data, not only the samples and categories that it touches"),
	judgeFlag(judge.LocalName), rubricFlag,
	dryRunFlag(groupJudges),
	countFlag(groupJudges, "concurrency", catalog.DefaultConcurrency, "ask for `N` verdicts at once"),
	valueFlag(groupOutput, "k", "", "measure evidence in the first `N`; a list with commas gives several (default: 10)"),
	valueFlag(groupOutput, "format", "", "tables in this `FORMAT`: text (default), markdown, csv or latex", formats...),
	switchFlag(groupOutput, "json", "", "print every figure as one JSON object"),
}, questionFileFlags, judgeServerFlags)

func judgeFlag(usual string) option {
	return listFlag(groupJudges, "judge", "", "a chat `MODEL`, local (ours, with no key) or none; several may be given (default: "+usual+")")
}

func metricFlag(group, usual string) option {
	return valueFlag(group, "metric", "", "the `METRICS`, with commas: f1, accuracy (the first judge's), recall, or any other of iris score's, such as all@5 (default: "+usual+")", score.MetricNames...)
}

func tableFlag(group string) option {
	return switchFlag(group, "table", "", "print a paper's main table: a row for each configuration and a column for each category, on one metric")
}

func baselineFlag(group string) option {
	return valueFlag(group, "baseline", "", "measure the others against the run of this `NAME` or folder (default: the first, or in a sweep's folder that sweep's)")
}

func scoreCommands() []command {
	return []command{{
		name:    "iris score",
		summary: "score a run or anyone's answers, without answering again",
		args:    "PATH...",
		description: "PATH is a run's folder, the Python version's IRRv5 files, or JSON Lines with question_id and\n" +
			"hypothesis. Several files are scored as one set.",
		examples: "iris score results/memory_retrieval/irr_v5 --diagnose\n" +
			"iris score answers.jsonl --data locomo10.json --judge gpt-6-luna --dry-run\n" +
			"iris score answers.jsonl --data locomo10.json --judge gpt-6-luna --rubric lenient,strict\n" +
			"iris score --audit --sample",
		flags: slices.Concat(scoringFlags, options{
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
		steps: []step{checkScoreFlags, beginScoring, scoreAnswers},
	}, {
		name:    "iris compare",
		summary: "paired differences between runs or answers files",
		args:    "A B...",
		description: "Each B is set against A on the questions that they share. A folder of runs stands for all of\n" +
			"them, and its A is the sweep's baseline, or else the first by label. The repeats of a run are pooled.",
		examples: `iris sweep --sample --systems evimem,bm25 --strategy once --output-dir pair
iris compare pair --baseline bm25
iris compare pair --table --metric accuracy --format latex
iris compare theirs.jsonl ours.jsonl --data locomo10.json --by-category`,
		flags: slices.Concat(scoringFlags, options{
			baselineFlag(groupOutput),
			metricFlag(groupOutput, "the main ones, each corrected apart"),
			tableFlag(groupOutput),
			switchFlag(groupOutput, "by-category", "", "compare each category too"),
			valueFlag(groupOutput, "flips", "", "list `N` flipped questions each way, or all (default: 3)"),
		}),
		// Results that cannot be paired, and unknown metrics, are refused before any verdict is paid for.
		steps: []step{takes(1, many, tooFewToCompare), readCompareFlags, beginScoring, openInOrder, checkPairs, readMetrics, judgeResults, compare},
	}, {
		name:    "iris report",
		summary: "write one HTML page with charts and every question",
		args:    "PATH...",
		description: "PATH is a run's folder, a folder of runs such as a sweep's, or an answers file.\n" +
			"The page needs no network. It holds the text of the conversations.",
		examples: `iris report results/memory_retrieval/irr_v5
iris report ours.jsonl theirs.jsonl --data locomo10.json --output talk.html`,
		flags: slices.Concat(options{
			valueFlag(groupPage, "output,o", "", "the `FILE` to write, or - for standard output (default: report.html)"),
			valueFlag(groupPage, "title", "", "the page's heading, as `TEXT`"),
			baselineFlag(groupPage),
			valueFlag(groupPage, "errata", "", "a `FILE` of wrong gold answers, which then explain misses; the scores stay the official ones"),
		}, without(scoringFlags, "k", "format", "json")),
		steps: []step{takes(1, many, "name a run's folder, a folder of runs or an answers file"), checkPagePath, beginScoring, openInOrder, readErrata, judgeResults, writePage},
	}}
}

// scoring is the part of a session that is about answers and their scores.
type scoring struct {
	options     score.Options
	judges      []judge.Judge
	concurrency int
	ks          []int
	flips       int
	format      report.Format
	metrics     []string
	logs        []*run.Log
	results     []*score.Result
	baseline    int // among the results
	errata      []datasets.Erratum
	// The first reason that a verdict is outstanding, and that an answer is. Each fails the command once it has printed.
	unjudged, unfinished error
}

func beginScoring(s *session) error {
	return s.take(checkScoringFlags, readLayout, planJudges, openJudges, openData)
}

func checkScoringFlags(s *session) error {
	return cmp.Or(
		refuse(s.Bool("sample") && s.IsSet("data"), "give --sample or --data, not both"),
		refuse(s.IsSet("questions") && !s.IsSet("data"), catalog.QuestionsAlone),
		refuse(s.Bool("json") && s.Bool("jsonl") || s.IsSet("format") && (s.Bool("json") || s.Bool("jsonl")), "give only one of --json, --jsonl and --format"),
	)
}

// openData reads the data if the flags name it. Otherwise the answers say which it is.
func openData(s *session) (err error) {
	s.options = score.Options{Samples: names.Split(s.String("indices")), Category: s.String("category"), All: s.Bool("all"), Encoding: s.String("encoding"), K: s.ks[0]}
	named := catalog.Questions{
		Data: cmp.Or(s.String("data"), s.plan.Data), File: s.String("questions"),
		DateOrder: s.String("date-order"), Timezone: s.String("timezone"), User: s.String("user"), Encoding: s.String("encoding"),
	}.Source()
	if s.Bool("sample") {
		named = datasets.Source{Builtin: true}
	}
	s.options.Load = func(source datasets.Source) (*datasets.Data, error) {
		return catalog.LoadData(s.ctx, cmp.Or(source, named), s.plan.Offline, s.progress.Writer())
	}
	if s.Bool("sample") || s.IsSet("data") {
		s.options.Data, err = s.options.Load(named)
	}
	return err
}

// readLayout reads --k and --format.
func readLayout(s *session) (err error) {
	for text := range strings.SplitSeq(cmp.Or(s.String("k"), strconv.Itoa(score.DefaultK)), ",") {
		k, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || k < 1 {
			return usagef("--k needs whole numbers from 1, not %q", text)
		}
		s.ks = append(s.ks, k)
	}
	s.format, err = report.ParseFormat(s.String("format"))
	return asUsage(err)
}

// print prints the figures if JSON was asked for, and else the tables. Their
// notes go to standard error where the format has no room for them.
func (s *session) print(figures any, tables ...report.Table) error {
	if s.Bool("json") {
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

func (s *session) printNotes(notes []string) {
	for _, note := range notes {
		s.progress.Printf("%s", oneLine(note))
	}
}

// readErrata reads --errata in the form of the baseline's benchmark.
func readErrata(s *session) (err error) {
	if s.IsSet("errata") {
		s.errata, err = catalog.ReadErrata(s.results[s.baseline].Data.Benchmark, s.String("errata"))
	}
	return err
}

// chatJudges lists the models that --judge names.
func (s *session) chatJudges() []string {
	return slices.DeleteFunc(names.Split(s.StringSlice("judge")...), func(name string) bool { return name == judge.LocalName || name == "none" })
}

// planJudges decides where the chat judges are served. To name one is to name a model.
func planJudges(s *session) error {
	paths := slices.Concat(s.Args().Slice(), s.StringSlice("known-right"), s.StringSlice("known-wrong"))
	if err := s.readSources(judgeServerFlags, s.IsSet("questions") || slices.ContainsFunc(paths, holdsPrivateRun)); err != nil {
		return err
	}
	var changes []catalog.Assignment
	if judges := s.chatJudges(); len(judges) > 0 {
		changes = append(changes, catalog.Assignment{Key: "model", Value: judges[0], From: "--judge"})
	}
	plan, err := s.newPlan(changes...)
	if err := s.start(err, plan); err != nil {
		return err
	}
	s.progress.Warn(plan.Warnings...)
	if s.concurrency = s.Int("concurrency"); plan.DryRun {
		s.ctx = s.estimate.Certain(s.ctx)
	}
	return nil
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
func openJudges(s *session) error {
	for _, name := range s.namesOr("judge", judge.LocalName) {
		if name == judge.LocalName {
			s.judges = append(s.judges, judge.Local{})
		}
		if !slices.Contains(s.chatJudges(), name) {
			continue
		}
		for _, rubric := range s.namesOr("rubric", judge.PaperRubric) {
			j, err := s.models.Judge(s.ctx, s.plan, name, rubric)
			if err != nil {
				return asUsage(err)
			}
			s.judges = append(s.judges, j)
		}
	}
	return refuse(s.IsSet("rubric") && len(s.chatJudges()) == 0, "--rubric is for a chat judge: name one with --judge MODEL")
}

// namesOr returns the names that a flag was given, or else the usual one.
func (s *session) namesOr(flag, usual string) []string {
	if given := names.Split(s.StringSlice(flag)...); len(given) > 0 {
		return given
	}
	return []string{usual}
}

// judgeResults also adds their saved verdicts, unless a judge is named. It ends a dry run.
func judgeResults(s *session) error {
	for _, r := range s.results {
		if s.judge(s.ctx, r); !s.IsSet("judge") {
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
func (s *session) judge(ctx context.Context, r *score.Result) {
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
		j, err := r.Judge(ctx, by, s.concurrency, func(done, total int) {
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
