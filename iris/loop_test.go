package iris_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
)

const (
	general  = "What did Ida buy?"
	temporal = "When did Ida buy a tandem?"
)

// Each setting is tried against the paper's, on the same script.
func TestEachSettingChangesBehaviour(t *testing.T) {
	exact := verdict(memory.Exact, 0.9, "")
	partial := verdict(memory.Partial, 0.4, "the shop")
	inferrable := verdict(memory.Inferrable, 0.72, "")
	for _, tc := range []struct {
		name           string
		change         func(*iris.Config)
		question       string
		entities       []string
		verdicts       []iris.Verdict
		paper, changed string
	}{
		{"max iterations", func(c *iris.Config) { c.MaxIterations = 1 }, general, nil, []iris.Verdict{partial, exact},
			"EXACT 0.90 direct; searched [10 13 13]", "PARTIAL 0.10 abstained; searched [10]"},
		{"top k", func(c *iris.Config) { c.TopK, c.TopKStep = 4, 1 }, general, nil, []iris.Verdict{partial, exact},
			"EXACT 0.90 direct; searched [10 13 13]", "EXACT 0.90 direct; searched [4 5 5]"},
		{"no anchor path", func(c *iris.Config) { c.DualRetrieval = false }, general, nil, []iris.Verdict{partial, exact},
			"EXACT 0.90 direct; searched [10 13 13]", "EXACT 0.90 direct; searched [10 13]"},
		{"single pass", func(c *iris.Config) { c.SinglePass = true }, general, nil, []iris.Verdict{partial, exact},
			"EXACT 0.90 direct; searched [10 13 13]", "NONE 0.00 best_effort; searched [10]"},
		{"no tiers", func(c *iris.Config) { c.Tiers = false }, general, nil, []iris.Verdict{inferrable},
			"INFERRABLE 0.57 inferred, with a chain; searched [10]", "EXACT 0.72 direct; searched [10]"},
		{"no temporal rules", func(c *iris.Config) { c.TemporalRules = false }, temporal, nil, []iris.Verdict{verdict(memory.Exact, 0.4, ""), exact},
			"EXACT 0.85 direct; searched [10]", "EXACT 0.90 direct; searched [10 13]"},
		{"no temporal inference", func(c *iris.Config) { c.TemporalInference = false }, temporal, nil, []iris.Verdict{verdict(memory.Inferrable, 0.95, "")},
			"INFERRABLE 0.60 inferred, with a chain; searched [10]", "PARTIAL 0.10 abstained; searched [10 13 13 16 16]"},
		{"no temporal inference spares other questions", func(c *iris.Config) { c.TemporalInference = false }, general, nil, []iris.Verdict{verdict(memory.Inferrable, 0.95, "")},
			"INFERRABLE 0.95 direct, with a chain; searched [10]", "INFERRABLE 0.95 direct, with a chain; searched [10]"},
		{"no entity tracking", func(c *iris.Config) { c.EntityTracking = false }, general, []string{"Ida", "Þórr"}, []iris.Verdict{exact},
			"PARTIAL 0.10 abstained; searched [10 13 13 16 16]", "EXACT 0.90 direct; searched [10]"},
		{"thin entity once", func(c *iris.Config) { c.ThinEntityOnce = true }, general, []string{"Þórr"}, []iris.Verdict{exact},
			"PARTIAL 0.10 abstained; searched [10 13 13 16 16]", "EXACT 0.90 direct; searched [10 13 13]"},
		{"answer partial", func(c *iris.Config) { c.AnswerPartial = true }, general, nil, []iris.Verdict{partial},
			"PARTIAL 0.10 abstained; searched [10 13 13 16 16]", "PARTIAL 0.40 best_effort, with a chain; searched [10 13 13 16 16]"},
		{"answer partial still abstains on none", func(c *iris.Config) { c.AnswerPartial, c.MaxIterations = true, 1 }, general, nil, []iris.Verdict{verdict(memory.None, 0.9, "")},
			"NONE 0.10 abstained; searched [10 13 16]", "NONE 0.10 abstained; searched [10]"},
		{"no approximate", func(c *iris.Config) { c.Approximate = false }, general, nil, []iris.Verdict{inferrable},
			"INFERRABLE 0.57 inferred, with a chain; searched [10]", "INFERRABLE 0.10 abstained; searched [10]"},
		{"no answer", func(c *iris.Config) { c.NoAnswer = true }, general, nil, []iris.Verdict{inferrable},
			"INFERRABLE 0.57 inferred, with a chain; searched [10]", "INFERRABLE 0.72 unanswered; searched [10]"},
		{"abstain threshold", func(c *iris.Config) { c.AbstainThreshold = 0.8 }, general, nil, []iris.Verdict{inferrable},
			"INFERRABLE 0.57 inferred, with a chain; searched [10]", "PARTIAL 0.10 abstained; searched [10 13 13 16 16]"},
		{"combined calls", func(c *iris.Config) { c.CombineCalls = true }, general, nil, []iris.Verdict{inferrable},
			"INFERRABLE 0.57 inferred, with a chain; searched [10]", "INFERRABLE 0.57 inferred; searched [10]"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			changed := iris.Paper()
			tc.change(&changed)
			for i, config := range []iris.Config{iris.Paper(), changed} {
				s := &script{entities: tc.entities, verdicts: tc.verdicts, queries: []string{"second", "third"}, steps: []string{"a step"}}
				from := aboutIda()
				got := describe(ask(t, config, s.roles(), from, tc.question), s, from)
				if want := []string{tc.paper, tc.changed}[i]; got != want {
					t.Errorf("changed=%v:\n got %s\nwant %s", i == 1, got, want)
				}
			}
		})
	}
}

func describe(a memory.Answer, s *script, from *stubStore) string {
	outcome := "unanswered"
	switch {
	case a.Abstained && a.Text == memory.NotMentioned && a.Reason != "":
		outcome = "abstained"
	case a.Text != "":
		outcome = string(s.answered[0].Mode)
		if len(s.answered[0].Chain) > 0 {
			outcome += ", with a chain"
		}
	}
	var sizes []int
	for _, q := range from.queries {
		sizes = append(sizes, q.Limit)
	}
	return fmt.Sprintf("%s %.2f %s; searched %v", a.Tier, a.Confidence, outcome, sizes)
}

func TestDiagnosisReachesTheRefinerUnlessSwitchedOff(t *testing.T) {
	for diagnosis, want := range map[bool]string{true: "the shop; facts about Zoë", false: ""} {
		config := iris.Paper()
		config.Diagnosis = diagnosis
		s := &script{entities: []string{"Ida", "ida", " ", "Zoë"}, verdicts: []iris.Verdict{verdict(memory.Partial, 0.4, "the shop")}}
		a := ask(t, config, s.roles(), aboutIda(), general)
		if got := s.refined[0].Verdict.Missing; got != want {
			t.Errorf("diagnosis %v: the refiner was told %q, want %q", diagnosis, got, want)
		}
		if !slices.Equal(a.Entities, []string{"Ida", "Zoë"}) || a.Reason != "The evidence lacks the shop; facts about Zoë." {
			t.Errorf("entities %q, reason %q", a.Entities, a.Reason)
		}
	}
}

func TestEntitiesAreCountedAsWholeWords(t *testing.T) {
	from := &stubStore{filed: map[string][]memory.Evidence{"": {
		fact("t1", 1, "Joanne", "met Zoe's aunt"), fact("t2", 1, "王伟", "lives in New York"), fact("t3", 1, "Zoë", "has a new car"),
	}}}
	s := &script{entities: []string{"Anne", "Zoë", "王伟", "New York"}, verdicts: []iris.Verdict{verdict(memory.Exact, 1, "")}}
	ask(t, iris.Paper(), s.roles(), from, general)
	want := []iris.Entity{{"Anne", 0, true}, {"Zoë", 2, false}, {"王伟", 1, true}, {"New York", 1, true}}
	if got := s.assessed[0].Entities; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestThePoolIsRankedAndNeverTrimmed(t *testing.T) {
	linked := fact("linked", 1, "Ida", "waved")
	linked.Linked = true
	from := &stubStore{filed: map[string][]memory.Evidence{
		general:  {fact("best", 0.6, "Ida", "bought a tandem"), fact("weak", 0.1, "Ida", "sang"), linked},
		"second": {fact("side", 0.9, "Ida", "likes the shop"), fact("best", 0.05, "Ida", "bought a tandem"), fact("cited", 0.01, "Ida", "paid")},
	}}
	final := verdict(memory.Exact, 0.9, "")
	final.Cited = []string{"best", "cited", "no such id"}
	s := &script{verdicts: []iris.Verdict{verdict(memory.Partial, 0.4, "the shop"), final}, queries: []string{`"second"`}}
	config := iris.Default()
	config.RefinedWeight = 0.5
	a := ask(t, config, s.roles(), from, general)

	if got := ids(s.assessed[1].Pool); !slices.Equal(got, []string{"best", "side", "weak", "cited", "linked"}) {
		t.Errorf("the assessor's pool is %v", got)
	}
	if got := ids(s.assessed[1].Fresh); !slices.Equal(got, []string{"side", "cited"}) {
		t.Errorf("the fresh evidence is %v", got)
	}
	if got := ids(a.Evidence); !slices.Equal(got, []string{"best", "cited", "side", "weak", "linked"}) {
		t.Errorf("the answer's evidence is %v", got)
	}
}

func TestAFailureIsNeverAnAbstention(t *testing.T) {
	for _, role := range []string{"entities", "assess", "refine", "reason", "answer", "search"} {
		s := &script{fails: role, verdicts: []iris.Verdict{verdict(memory.Inferrable, 0.5, "the shop")}}
		from := aboutIda()
		from.err = s.err("search")
		loop, err := iris.New(iris.Paper(), s.roles())
		if err != nil {
			t.Fatal(err)
		}
		a, err := loop.Ask(t.Context(), from, memory.Question{Text: general})
		if !errors.Is(err, errOutage) || !strings.Contains(err.Error(), role) || a.Abstained || a.Text != "" {
			t.Errorf("%s failed: got %+v, %v", role, a, err)
		}
	}
}

func TestNewRefusesWhatItCannotHonour(t *testing.T) {
	for want, change := range map[string]func(*iris.Config){
		"max_iterations":    func(c *iris.Config) { c.MaxIterations = 0 },
		"top_k":             func(c *iris.Config) { c.TopK = -1 },
		"abstain_threshold": func(c *iris.Config) { c.AbstainThreshold = math.NaN() },
		"context_tokens":    func(c *iris.Config) { c.ContextTokens = -5 },
	} {
		config := iris.Default()
		change(&config)
		if _, err := iris.New(config, new(script).roles()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
	if _, err := iris.New(iris.Default(), iris.Roles{}); err == nil {
		t.Error("no roles were accepted")
	}
}
