package report

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// hostile would end a script, a comment, an attribute or an element if it were not kept as text.
const hostile = `</script><script>window.hit=1</script><!--"'><img src=x onerror="window.hit=1"></pre></noscript></title>&lt;`

// exactJudge passes an answer that equals the gold. It cannot judge the answer "?".
type exactJudge struct{}

func (exactJudge) Info() judge.Info { return judge.Info{Model: judge.LocalName} }

func (exactJudge) Judge(_ context.Context, c datasets.Case, hypothesis string) (judge.Verdict, error) {
	if hypothesis == "?" {
		return judge.Verdict{}, errors.New("unreadable")
	}
	return judge.Verdict{Correct: hypothesis == c.Gold.Answer || c.Gold.Unanswerable && judge.Refuses(hypothesis)}, nil
}

var categories = []datasets.Category{
	{ID: "1", Name: "multi-hop"}, {ID: "2", Name: "temporal"}, {ID: "3", Name: "open-domain"}, {ID: "4", Name: "single-hop"}, {ID: "5", Name: "adversarial"},
}

func newCase(id string, category int, text, answer string, turns ...string) datasets.Case {
	return datasets.Case{ID: id, Question: memory.Question{Text: text}, Gold: datasets.Gold{
		Answer: answer, Unanswerable: category == 5, Category: categories[category-1], Turns: turns,
	}}
}

func smallData() *datasets.Data {
	day := time.Date(2024, 3, 9, 23, 30, 0, 0, time.FixedZone("", -8*3600))
	return &datasets.Data{Samples: []datasets.Sample{{
		ID: "s",
		Turns: []memory.Turn{
			{ID: "t1", Speaker: "Ines", Text: "I keep bees on the roof.", At: day},
			{ID: "t2", Speaker: "Olu", Text: "My ferry left on Monday.", At: day},
			{ID: "t3", Speaker: hostile, Text: hostile, At: day},
		},
		Cases: []datasets.Case{
			newCase("s:0", 4, "What does Inès keep?", "bees", "t1"),
			newCase("s:1", 2, "When did the ferry leave?", "Monday", "t2"),
			newCase("s:2", 4, hostile, hostile, "t3"),
			newCase("s:3", 5, "What does Olu keep?", "", "t1"),
		},
	}}}
}

// answered is a record with a round for each turn, which that round finds and ranks first.
func answered(id, hypothesis string, turns ...string) run.Record {
	r := run.Record{QuestionID: id, Hypothesis: hypothesis, Tier: memory.Exact, Confidence: 0.9, Iterations: len(turns), EvidenceShown: len(turns)}
	for i, turn := range turns {
		r.EvidenceTurns = append([]string{turn}, r.EvidenceTurns...)
		r.Rounds = append(r.Rounds, run.Round{
			Query: fmt.Sprint("query ", i+1, " ", hypothesis), Tier: memory.Partial, Confidence: 0.4, Missing: "lacks " + hypothesis,
			New: []run.Found{{Turn: turn, Facts: []string{"fact of " + turn}}}, Pool: r.EvidenceTurns,
		})
	}
	return r
}

func judged(tb testing.TB, data *datasets.Data, name string, records ...run.Record) *score.Result {
	r := score.New(data, records)
	r.Name = name
	_, _ = r.Judge(tb.Context(), exactJudge{}, 1, nil) // it leaves "?" unjudged
	return r
}

// smallResults are a run that is always right, and one with a miss, a failure and no refusal.
func smallResults(tb testing.TB) []*score.Result {
	data := smallData()
	return []*score.Result{
		judged(tb, data, "good", answered("s:0", "bees", "t1"), answered("s:1", "Monday", "t1", "t2"),
			answered("s:2", hostile, "t3"), answered("s:3", memory.NotMentioned, "t1")),
		judged(tb, data, hostile, answered("s:0", "bees", "t1"), answered("s:1", "Friday", "t1"),
			run.Record{QuestionID: "s:2", Error: hostile}, answered("s:3", "bees", "t1")),
	}
}

// asRun gives a result a folder, in which its questions took so many seconds.
func asRun(tb testing.TB, r *score.Result, header run.Header, seconds func(i int) float64) {
	r.Dir, r.Run = tb.TempDir(), &header
	var lines bytes.Buffer
	for i, item := range r.Items {
		must(tb, json.NewEncoder(&lines).Encode(run.Detail{QuestionID: item.ID, Seconds: seconds(i), Usage: []run.Usage{{Role: "answer", Cached: 1, SavedInput: 900, SavedOutput: 7}}}))
	}
	must(tb, os.WriteFile(filepath.Join(r.Dir, run.DetailsFile), lines.Bytes(), 0o644))
}

func render(tb testing.TB, results ...*score.Result) []byte {
	var page bytes.Buffer
	must(tb, WritePage(&page, "Title "+hostile, score.F1.Name, results, 0))
	return page.Bytes()
}

var must = testenv.Must

type inventor struct{ *rand.Rand }

func (g inventor) words(n int) string {
	words := make([]string, n)
	for i := range words {
		const consonants, vowels = "bdfgklmnprstvw", "aeiou"
		for range 1 + g.IntN(3) {
			words[i] += string(consonants[g.IntN(len(consonants))]) + string(vowels[g.IntN(len(vowels))])
		}
	}
	return strings.Join(words, " ")
}

// syntheticResults are runs of three rounds a question, over conversations of
// 600 turns. Each run finds turns of its own at random, which is the worst case
// for the page's size: real runs mostly find the same ones.
func syntheticResults(tb testing.TB, runs, conversations, questionsEach int) []*score.Result {
	g := inventor{rand.New(rand.NewPCG(1, 2))}
	samples := make([]datasets.Sample, conversations)
	for i := range samples {
		s := &samples[i]
		s.ID = fmt.Sprint("talk-", i)
		for n := range 600 {
			s.Turns = append(s.Turns, memory.Turn{ID: fmt.Sprint("T", n), Speaker: []string{"Ines", "Olu"}[n%2], Text: g.words(30), At: time.Unix(17e8+int64(n/20)*864e3, 0).UTC()})
		}
		for n := range questionsEach {
			s.Cases = append(s.Cases, newCase(fmt.Sprint(s.ID, ":", n), 1+n%5, g.words(10)+"?", g.words(3), s.Turns[g.IntN(600)].ID))
		}
	}
	data := &datasets.Data{Samples: samples}
	results := make([]*score.Result, runs)
	for n := range results {
		var records []run.Record
		for _, s := range samples {
			for _, c := range s.Cases {
				records = append(records, g.record(s, c, 0.9-0.02*float64(n*n%17)))
			}
		}
		results[n] = judged(tb, data, fmt.Sprint("synthetic ", n), records...)
		asRun(tb, results[n], run.Header{Usage: []run.Usage{{Role: "answer", Model: "mock", Calls: len(records)}}},
			func(int) float64 { return 1 + g.ExpFloat64() })
	}
	return results
}

func (g inventor) record(s datasets.Sample, c datasets.Case, skill float64) run.Record {
	r := run.Record{QuestionID: c.ID, Hypothesis: g.words(4), Confidence: g.Float64(), Iterations: 3, EvidenceShown: 30}
	r.Tier = []memory.Tier{memory.None, memory.Partial, memory.Inferrable, memory.Exact}[int(4*r.Confidence)]
	var turns []memory.Turn
	for _, i := range g.Perm(len(s.Turns))[:140] {
		turns = append(turns, s.Turns[i])
	}
	gold := slices.IndexFunc(s.Turns, func(t memory.Turn) bool { return t.ID == c.Gold.Turns[0] })
	if g.Float64() < skill {
		turns[int(math.Pow(g.Float64(), 5)*100)] = s.Turns[gold]
	}
	for _, size := range []int{80, 110, 140} {
		round := run.Round{Query: g.words(10), Tier: r.Tier, Confidence: g.Float64(), Missing: g.words(8)}
		for _, t := range turns[len(r.EvidenceTurns):size] {
			round.New = append(round.New, run.Found{Turn: t.ID, Facts: []string{t.Text[:40], t.Text[40:80]}})
			r.EvidenceTurns = append(r.EvidenceTurns, t.ID)
		}
		round.Pool = r.EvidenceTurns
		r.Rounds = append(r.Rounds, round)
	}
	if right := g.Float64() < skill*(0.3+0.8*r.Confidence); right == c.Gold.Unanswerable && (right || r.Confidence < 0.1) {
		r.Hypothesis, r.Abstained = memory.NotMentioned, true
	} else if right {
		r.Hypothesis = c.Gold.Answer
	}
	return r
}
