package score

import (
	"fmt"
	"math"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
)

// rightOn answers twelve questions of two categories, the first so many rightly.
func rightOn(right int, series string, repeat int) *Result {
	var cases []datasets.Case
	var records []run.Record
	for n := range 12 {
		c, answer := question(fmt.Sprint("a:", n), "oak", "g"), reply(fmt.Sprint("a:", n), "fir", "x")
		if c.Gold.Category.ID = fmt.Sprint(n % 2); n < right {
			answer = reply(c.ID, "oak", "g")
		}
		cases, records = append(cases, c), append(records, answer)
	}
	r := joined(cases, records)
	r.Name, r.Run = fmt.Sprintf("%s #%d", series, repeat+1), &run.Header{Series: series, Repeat: repeat}
	return r
}

func TestTheFamilyIsWhatWasAskedFor(t *testing.T) {
	base, others := rightOn(0, "base", 0), []*Result{rightOn(8, "a", 0), rightOn(3, "b", 0)}
	const raw = 2. / 256 // eight gains and no loss
	for _, test := range []struct {
		byCategory bool
		metrics    []string
		family     int
	}{{false, nil, 2}, {true, nil, 2}, {false, []string{"f1"}, 2}, {true, []string{"F1", "all@1"}, 4}} {
		c, err := Compare(base, others, DefaultK, test.byCategory, test.metrics...)
		if err != nil {
			t.Fatal(err)
		}
		overall := c.Contrasts[map[bool]int{true: 2}[test.byCategory]]
		if overall.Family != test.family || math.Abs(overall.Change.P-raw) > 1e-9 || math.Abs(overall.HolmP-raw*float64(test.family)) > 1e-9 {
			t.Errorf("%+v: got %+v", test, overall)
		}
		if test.byCategory && c.Contrasts[0].Family != 2*test.family {
			t.Errorf("%+v: a category's family has %d", test, c.Contrasts[0].Family)
		}
	}
}

func TestRepeatsArePooledByQuestion(t *testing.T) {
	pooled := Pool([]*Result{rightOn(3, "a", 0), rightOn(0, "b", 0), rightOn(6, "a", 1), rightOn(9, "a", 2), rightOn(9, "a", 2)})
	if len(pooled) != 3 || pooled[0].Name != "a" {
		t.Fatalf("%d results, the first called %s", len(pooled), pooled[0].Name)
	}
	s, change := pooled[0].Spread(F1, All), Contrasts(pooled[1], pooled[0], false, "f1")[0].Change
	// The questions score 1, 2/3, 1/3 and 0, three each, so t is the square root of 19.8 with 11 degrees of freedom.
	got := fmt.Sprintf("%.2f %.2f %.2f-%.2f, %+.2f over %d, p %.3f", s.Mean, s.Deviation, s.Lowest, s.Highest, change.Mean, change.N, change.P)
	if want := "0.50 0.25 0.25-0.75, +0.50 over 12, p 0.001"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConfigurationsThatShareALabelStayApart(t *testing.T) {
	var results []*Result
	for i, series := range []string{"c_0123456789", "c_0123456789", "c_abcdef0123", "c_abcdef0123"} {
		results = append(results, rightOn(1, series, i%2))
		results[i].Name = fmt.Sprint("mine #", i%2+1)
	}
	tellApart(results)
	pooled := Pool(results)
	if got := fmt.Sprint(pooled[0].Name, ", ", pooled[1].Name, ", ", results[3].Lines()[0].Run); got != "mine [012345], mine [abcdef], mine [abcdef]" {
		t.Errorf("got %s", got)
	}
}

func TestTheCostOfAReplyThatKeptNoTokensIsUnknown(t *testing.T) {
	cost := costOf(run.Detail{Seconds: 1, Usage: []run.Usage{{Role: "assess", Calls: 1, InputTokens: 5}, {Role: "answer", Cached: 1}}})
	if cost != (Cost{Calls: 2}) {
		t.Errorf("got %+v", cost)
	}
}
