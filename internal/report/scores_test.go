package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

func caseOf(id string, category datasets.Category, gold string, turns ...string) datasets.Case {
	c := datasets.Case{ID: id, Question: memory.Question{Text: "What about " + id + "?"}}
	c.Gold = datasets.Gold{Answer: gold, Category: category, Turns: turns}
	if category == locomo.Adversarial {
		c.Gold.Answer, c.Gold.Trap, c.Gold.Unanswerable = "", gold, true
	}
	return c
}

func reply(id, hypothesis string, turns ...string) run.Record {
	return run.Record{
		QuestionID: id, Hypothesis: hypothesis, Abstained: hypothesis == memory.NotMentioned,
		EvidenceTurns: turns, EvidenceShown: len(turns), Iterations: 1,
	}
}

func failure(id string) run.Record {
	return run.NewFailure(id, memory.Question{}, errors.New("the quota is spent"))
}

func summary(t *testing.T, cases []datasets.Case, records ...run.Record) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, Text, Scores{joined(cases, records)}.Overview(score.DefaultK)...); err != nil {
		t.Fatal(err)
	}
	t.Log("\n" + out.String())
	for line := range strings.Lines(out.String()) {
		if len(line) > 101 {
			t.Errorf("a line is %d columns wide", len(line)-1)
		}
	}
	return out.String()
}

// expect checks for phrases, whatever the spacing. One that starts with ! must be absent.
func expect(t *testing.T, text string, phrases ...string) {
	t.Helper()
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "[ ", "[")
	for _, phrase := range phrases {
		if phrase, absent := strings.CutPrefix(phrase, "!"); strings.Contains(text, phrase) == absent {
			t.Errorf("%q: present is %t in\n%s", phrase, absent, text)
		}
	}
}

var sixQuestions = []datasets.Case{
	caseOf("a:0", locomo.SingleHop, "oak", "D1:1"), caseOf("a:1", locomo.SingleHop, "elm", "D1:2"),
	caseOf("a:2", locomo.Temporal, "2020", "D1:3"), caseOf("a:3", locomo.Temporal, "2021"),
	caseOf("a:4", locomo.Adversarial, "birch"), caseOf("a:5", locomo.Adversarial, "ash"),
}

func TestUnanswerableQuestionsStayOutOfTheHeadline(t *testing.T) {
	ordinary := []run.Record{reply("a:0", "oak", "D1:1"), reply("a:1", "fir", "D1:1"), reply("a:2", "2020", "D1:3"), reply("a:3", "1999")}
	refusing := summary(t, sixQuestions, append(ordinary, reply("a:4", memory.NotMentioned), reply("a:5", memory.NotMentioned))...)
	expect(t, refusing, "2,4 overall 4 50.0 [15.0, 85.0] 3 66.7", "5 adversarial, should refuse 2 2 100.0", "should answer 4 0 0.0")

	trapped := summary(t, sixQuestions, append(ordinary, reply("a:4", "birch"), reply("a:5", "ash"))...)
	expect(t, trapped, "2,4 overall 4 50.0", "should refuse 2 0 0.0")
}

func TestBlanketRefusalEarnsNothing(t *testing.T) {
	var records []run.Record
	for _, c := range sixQuestions {
		records = append(records, reply(c.ID, memory.NotMentioned))
	}
	expect(t, summary(t, sixQuestions, records...), "overall 4 0.0", "should refuse 2 2 100.0", "should answer 4 4 100.0")
	expect(t, summary(t, sixQuestions[4:], records[4:]...), "false refusals are not measured")
}

func TestOddAnswersAreNamedAndStayInTheDenominator(t *testing.T) {
	got := summary(t, sixQuestions[:4], reply("a:0", "fir"), reply("a:0", "oak"), failure("a:1"), reply("a:2", "2020"), reply("b:9", "oak"))
	expect(t, got, "overall 4 50.0", "1 failed, scored as 0: a:1.", "the quota is spent", "1 missing, scored as 0: a:3.",
		"1 duplicate, of which the last answer counts: a:0.", "1 unknown, not in the data and not scored: b:9.")
}

func TestNoScoreWhenEverythingFailed(t *testing.T) {
	expect(t, summary(t, sixQuestions[:2], failure("a:0"), failure("a:1")), "No score", "2 failed: a:0, a:1.", "!0.0", "!F1")
}

func TestARunWithoutAnswersScoresOnlyEvidence(t *testing.T) {
	got := summary(t, sixQuestions[:2], reply("a:0", "", "D1:1"), reply("a:1", "", "D1:1"))
	expect(t, got, "4 single-hop 2 50.0", "recall@10", "!F1", "!abstained")
}

func TestFiveConversationsAddTheClusteredInterval(t *testing.T) {
	var cases []datasets.Case
	var records []run.Record
	for n := range 2000 {
		id := fmt.Sprintf("c%d:%d", n/400, n)
		cases = append(cases, caseOf(id, locomo.Categories()[n%5], "oak", "D1:1"))
		records = append(records, reply(id, []string{"oak", "oak tree", memory.NotMentioned}[n/600%3], "D1:1"))
	}
	cases[0].Gold.Turns = nil
	expect(t, summary(t, cases, records[1:]...), "1 multi-hop 400", "2 temporal 400", "3 open-domain 400", "4 single-hop 400",
		"1-4 overall 1600", "[over questions] (over conversations)")
	expect(t, summary(t, cases[:1600], records[:1600]...), "!over conversations")
}

func TestFailingDoesNotLowerFalseRefusals(t *testing.T) {
	refusals := []run.Record{reply("a:0", memory.NotMentioned), reply("a:4", memory.NotMentioned)}
	failing := append([]run.Record{reply("a:1", "elm"), failure("a:2"), failure("a:5")}, refusals...)
	expect(t, summary(t, sixQuestions, failing...), "should refuse 2 1 50.0", "should answer 4 1 50.0", "over the 2 answerable questions that got a reply")

	whole := append([]run.Record{reply("a:1", "elm"), reply("a:2", memory.NotMentioned), reply("a:3", memory.NotMentioned)}, refusals...)
	c, err := score.Compare(joined(sixQuestions, whole), []*score.Result{joined(sixQuestions, failing)}, 10, false)
	testenv.Must(t, err)
	if got := c.Contrasts[len(c.Contrasts)-1]; got.Metric != "wrongly refused" || got.Change.N != 2 || got.Change.Mean != 0 || got.Before.Mean != 0.5 {
		t.Errorf("got %+v", got)
	}
}

func TestFlipsNeedOneMeasureOfRightness(t *testing.T) {
	answered, silent := joined(sixQuestions[:1], []run.Record{reply("a:0", "oak", "D1:1")}), joined(sixQuestions[:1], []run.Record{reply("a:0", "", "x")})
	c, err := score.Compare(answered, []*score.Result{silent}, 10, false)
	testenv.Must(t, err)
	var out strings.Builder
	testenv.Must(t, Write(&out, Text, Comparison(c, 3)...))
	expect(t, out.String(), "recall@10", "No flips are counted", "!gained 0")
}

// joined scores records against cases, whose IDs begin with their sample's.
func joined(cases []datasets.Case, records []run.Record) *score.Result {
	data := new(datasets.Data)
	for _, c := range cases {
		if id, _, _ := strings.Cut(c.ID, ":"); len(data.Samples) == 0 || data.Samples[len(data.Samples)-1].ID != id {
			data.Samples = append(data.Samples, datasets.Sample{ID: id})
		}
		last := &data.Samples[len(data.Samples)-1]
		last.Cases = append(last.Cases, c)
	}
	return score.New(data, records)
}
