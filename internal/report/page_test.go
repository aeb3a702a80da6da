package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
)

// embedded reads back one of a page's JSON elements.
func embedded[T any](t *testing.T, page []byte, id string) (value T) {
	t.Helper()
	match := regexp.MustCompile(`(?s)id="` + id + `">(.*?)</script>`).FindSubmatch(page)
	must(t, json.Unmarshal(match[1], &value))
	return value
}

func unzipped[T any](t *testing.T, block []byte) (value T) {
	t.Helper()
	r, err := gzip.NewReader(bytes.NewReader(block))
	must(t, err)
	must(t, json.NewDecoder(r).Decode(&value))
	return value
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func marks(c content, run int) []string {
	var list []string
	for _, q := range c.Questions {
		if o := q.Outcomes[run]; o == nil {
			list = append(list, "not asked")
		} else {
			list = append(list, c.Strings[o[2]])
		}
	}
	return list
}

func TestScoresKeepUnanswerableQuestionsApartAndFailuresIn(t *testing.T) {
	c := embedded[content](t, render(t, smallResults(t)...), "content")
	equal(t, "groups", c.Groups, []group{{"2 temporal", false}, {"4 single-hop", false}, {"2,4 overall", true}})
	worse := c.Runs[1]
	if e := worse.Scores["our local judge"]["2,4 overall"]; e.N != 3 || math.Abs(e.Mean-1.0/3) > 1e-9 {
		t.Errorf("accuracy = %+v, want one of three", e)
	}
	equal(t, "right refusals", []float64{c.Runs[0].RightRefusals.Mean, worse.RightRefusals.Mean}, []float64{1, 0})
	equal(t, "replies that could be wrong refusals", worse.WrongRefusals.N, 2)
	equal(t, "causes", worse.Causes, map[score.Cause]int{score.NotRetrieved: 1, score.NoReply: 1, score.NotRefused: 1})
	equal(t, "marks", marks(c, 1), []string{"right", "wrong", "failed", "wrong"})
}

func TestAnUnjudgedAnswerIsNotWrong(t *testing.T) {
	c := embedded[content](t, render(t, judged(t, smallData(), "a", answered("s:0", "?", "t1"), answered("s:1", "Monday", "t2"))), "content")
	equal(t, "marks", marks(c, 0), []string{"unjudged", "right", "missing", "missing"})
	if e, ok := c.Runs[0].Scores["our local judge"]["2,4 overall"]; ok {
		t.Errorf("accuracy %+v is given though a verdict is outstanding", e)
	}
}

func TestDifferencesAreThoseOfCompare(t *testing.T) {
	results := syntheticResults(t, 4, 5, 20)
	want, err := score.Compare(results[1], slices.Concat(results[:1], results[2:]), 10, true)
	must(t, err)
	pairs := compare(results, 1)
	equal(t, "pairs", len(pairs), 6)
	got := slices.Concat(pairs[0].Contrasts, pairs[1].Contrasts, pairs[2].Contrasts)
	equal(t, "what the page lost", testenv.Lost(t, decoded(t, want.Contrasts), got), "")
}

func decoded(t *testing.T, value any) (plain any) {
	text, err := json.Marshal(value)
	must(t, err)
	must(t, json.Unmarshal(text, &plain))
	return plain
}

func TestResultsThatCannotBePairedStayOnThePage(t *testing.T) {
	good := smallResults(t)[0]
	part := score.New(good.Data.With([]datasets.Sample{{ID: "s", Cases: good.Data.Cases()[:1]}}), []run.Record{answered("s:0", "bees", "t1")})
	otherData := good.Data.With([]datasets.Sample{{ID: "s", Cases: []datasets.Case{newCase("s:0", 4, "Who called?", "Olu")}}})
	dead := judged(t, good.Data, "dead", run.Record{QuestionID: "s:0", Error: "no server"})
	c := embedded[content](t, render(t, good, part, judged(t, otherData, "other", answered("s:0", "Olu")), dead), "content")

	for i, words := range []string{"not asked the same questions", "different data", "dead has no score"} {
		if !strings.Contains(c.Pairs[i].Note, words) || !c.Pairs[i].Unlike {
			t.Errorf("%+v lacks %q, or may be ranked", c.Pairs[i], words)
		}
	}
	equal(t, "marks on other data", marks(c, 2), []string{"not asked", "not asked", "not asked", "not asked", "right"})
	if one, other := c.Questions[0], c.Questions[4]; one.ID != other.ID || one.Key == other.Key {
		t.Errorf("two questions with one ID have the keys %q and %q", one.Key, other.Key)
	}
	equal(t, "scores of the run that failed", c.Runs[3].Scores, score.Scores{})
}

func TestRoundsReferToTurnsThatAreStoredOnce(t *testing.T) {
	packed := embedded[blocks](t, render(t, smallResults(t)...), "blocks")
	equal(t, "turns", unzipped[conversation](t, packed.Conversations[0]).Turns, map[string]turn{
		"t1": {"Ines", "9 Mar 2024", "I keep bees on the roof."}, "t2": {"Olu", "9 Mar 2024", "My ferry left on Monday."}, "t3": {hostile, "9 Mar 2024", hostile},
	})
	d := unzipped[[]explanation](t, packed.Explanations[0])[1]
	equal(t, "gold", d.Gold, []string{"t2"})
	equal(t, "final ranking", d.Traces[0].EvidenceTurns, []string{"t2", "t1"})
	equal(t, "gold ranks by round", [][]int{d.Traces[0].Rounds[0].GoldRanks, d.Traces[0].Rounds[1].GoldRanks}, [][]int{{0}, {1}})
}

func TestTimesLeaveOutFailuresAndSurviveDamage(t *testing.T) {
	r := smallResults(t)[1]
	asRun(t, r, run.Header{}, func(i int) float64 { return []float64{1, 2, 100, 6}[i] })
	e := summarize(r).Effort
	equal(t, "count, mean, median and 95th percentile", []float64{float64(e.Timed), *e.Mean.Seconds, e.Median, e.P95}, []float64{2, 1.5, 1.5, 2})

	r = smallResults(t)[1]
	asRun(t, r, run.Header{}, func(int) float64 { return 1 })
	must(t, os.WriteFile(filepath.Join(r.Dir, run.DetailsFile), []byte("{\n{\n"), 0o644))
	if s := summarize(r); s.Effort.Timed != 0 || !strings.Contains(s.Notes[len(s.Notes)-1], "times are left out") {
		t.Errorf("with damaged details: %d timed, notes %q", s.Effort.Timed, s.Notes)
	}
}

func TestSettingsAreFlattenedWithoutTheirFolders(t *testing.T) {
	settings, err := json.Marshal(map[string]any{"data": filepath.Join(t.TempDir(), "d.json"), "db": "", "iris": map[string]any{"top_k": 8, "tiers": false}})
	must(t, err)
	equal(t, "settings", flatten(settings), map[string]string{"data": "d.json", "iris.top_k": "8", "iris.tiers": "false"})
}

func TestTextCannotAddMarkup(t *testing.T) {
	page := string(render(t, smallResults(t)...))
	for markup, want := range map[string]int{"</script>": 3, "<img": 0, "<!--": 0, "</pre>": 1, "</title>": 1} {
		equal(t, "occurrences of "+markup, strings.Count(page, markup), want)
	}
}

func TestTheSameResultsGiveTheSameBytes(t *testing.T) {
	results := syntheticResults(t, 2, 5, 5)
	if !bytes.Equal(render(t, results...), render(t, results...)) {
		t.Error("two pages differ")
	}
}
