package score

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

func question(id, gold string, turns ...string) datasets.Case {
	return datasets.Case{ID: id, Gold: datasets.Gold{Answer: gold, Turns: turns}}
}

func reply(id, hypothesis string, turns ...string) run.Record {
	return run.Record{QuestionID: id, Hypothesis: hypothesis, EvidenceTurns: turns, EvidenceShown: len(turns)}
}

func joined(cases []datasets.Case, records []run.Record) *Result {
	return New(&datasets.Data{Samples: []datasets.Sample{{ID: "a", Cases: cases}}}, records)
}

func TestEveryMissGetsItsCause(t *testing.T) {
	hidden, refusal := reply("", "fir", "x", "g"), reply("", memory.NotMentioned, "g")
	hidden.EvidenceShown, refusal.EvidenceShown = 1, 0
	for want, record := range map[Cause]run.Record{
		"": reply("", "oak", "x"), NoReply: {Error: "the quota is spent"}, NotRefused: reply("", "oak"), GoldWrong: reply("", "fir", "g"),
		NeverIndexed: reply("", "fir", "x"), NotRetrieved: reply("", "fir", "x"), NotShown: hidden,
		PartlyRetrieved: reply("", "fir", "g"), RankedLow: reply("", "fir", "x", "y", "g"),
		WronglyRefused: refusal, Misread: reply("", "fir", "g"), Untraced: reply("", "fir"),
	} {
		c := question("a:0", "oak", "g")
		c.Gold.Unanswerable, record.QuestionID = want == NotRefused, c.ID
		if want == PartlyRetrieved {
			c.Gold.Turns = []string{"g", "h"}
		}
		r := joined([]datasets.Case{c}, []run.Record{record})
		r.K = 2
		if got := r.Hops(r.Items[0]); want == PartlyRetrieved && got != "one of two hops in the best 2" {
			t.Errorf("the hops are %q", got)
		}
		if want == NeverIndexed {
			r.Run = &run.Header{NotIndexed: map[string][]string{"a": {"g"}}}
		}
		if want == GoldWrong {
			corrected := r.ApplyErrata([]datasets.Erratum{{CaseID: c.ID, WrongAnswer: true, Answer: "fir"}})
			if r.Items[0].F1 != 0 || corrected.Items[0].F1 != 1 || len(r.Select(r.Sound())) != 0 {
				t.Errorf("errata gave %+v", corrected.Items[0])
			}
		}
		if got := r.Misses()[c.ID]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEvidenceMetrics(t *testing.T) {
	c := question("a:0", "oak", "t1", "t3")
	turn := func(id, session string) memory.Turn { // ten tokens with its speaker
		return memory.Turn{ID: id, Session: session, Speaker: "Bo", Text: strings.Repeat("x", 36)}
	}
	data := &datasets.Data{Samples: []datasets.Sample{{ID: "a", Cases: []datasets.Case{c}, Turns: []memory.Turn{turn("t1", "s1"), turn("t2", "s2"), turn("t3", "s2")}}}}
	record := reply(c.ID, "oak", "t2", "t1", "t3")
	record.Rounds = []run.Round{{Pool: []string{"t2"}}, {Pool: record.EvidenceTurns}}
	r := New(data, []run.Record{record})
	for want, metrics := range map[float64][]Metric{
		0:   {WithinTokens(19), byTurn("all", judge.All, 2), RecallAfter(1, 10)},
		0.5: {WithinTokens(20), Recall(2), bySession("recall", judge.Recall, 1)},
		1:   {WithinTokens(30), byTurn("any", judge.Any, 2), bySession("all", judge.All, 2), RecallAfter(3, 10)},
	} {
		for _, m := range metrics {
			if got := r.Estimate(m, r.Headline()); got.N != 1 || got.Mean != want {
				t.Errorf("%s is %+v, want %v", m.Name, got, want)
			}
		}
	}
}

func TestReliabilityAndRisk(t *testing.T) {
	fourQuestions := []datasets.Case{question("a:0", "oak", "D1:1"), question("a:1", "elm", "D1:2"), question("a:2", "2020", "D1:3"), question("a:3", "2021")}
	records := []run.Record{reply("a:0", "oak", "D1:1"), reply("a:1", "fir", "x"), reply("a:2", "2020", "D1:3"), reply("a:3", "1999")}
	for i, confidence := range []float64{0.9, 0.9, 1, 0.3} {
		records[i].Confidence, records[i].Tier = confidence, memory.Exact
	}
	records[3].Tier = memory.Partial
	d := joined(fourQuestions, records).Diagnose()
	if exact := d.Tiers[0]; exact.Share.Mean != 0.75 || math.Abs(exact.Evidence.Mean-2./3) > 1e-9 {
		t.Errorf("EXACT: %+v", exact)
	}
	got := ""
	for _, p := range d.Risk {
		got += fmt.Sprintf("%.2f:%.2f ", p.Coverage, p.Risk.Mean)
	}
	if want := "0.25:0.00 0.75:0.33 1.00:0.50 "; got != want {
		t.Errorf("risk against coverage is %s, want %s", got, want)
	}
}

func TestASummaryKeepsRightWrongAndRefusedApart(t *testing.T) {
	cases := []datasets.Case{question("0", "oak"), question("1", "oak"), question("2", "oak"), question("3", "oak"), question("4", "")}
	cases[4].Gold.Unanswerable = true
	records := []run.Record{reply("0", "oak"), reply("1", "oak"), reply("2", "fir"), reply("3", memory.NotMentioned), reply("4", "elm")}
	for i, confidence := range []float64{0.95, 0.55, 0.95, 0, 0.95} {
		records[i].Tier, records[i].Confidence = memory.Exact, confidence
	}
	s := joined(cases, records).Summarise(10, 500)
	got := fmt.Sprintf("%.2f %.2f %.2f, %.0f of %d, %.2f of %d, %.3f", s.Right.Mean, s.Wrong.Mean, s.Refused.Mean,
		s.UnanswerableRefused.Mean, s.UnanswerableRefused.N, s.Tiers[memory.Exact].Mean, s.Tiers[memory.Exact].N, *s.CalibrationError)
	// The gaps are 2.85 - 1 in the top tenth and 1 - 0.55 in the sixth, over four answers.
	if want := "0.50 0.25 0.25, 0 of 1, 0.50 of 4, 0.575"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
