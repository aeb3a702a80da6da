package judge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func ask(question, gold string) datasets.Case {
	return datasets.Case{Question: memory.Question{Text: question}, Gold: datasets.Gold{Answer: gold}}
}

func in(category datasets.Category, gold string) datasets.Case {
	return datasets.Case{Gold: datasets.Gold{Answer: gold, Category: category}}
}

var trap = datasets.Case{Question: memory.Question{Text: "What is Bo's boat?"}, Gold: datasets.Gold{Unanswerable: true, Trap: "a canoe"}}

func Example() {
	c := datasets.Case{Question: memory.Question{Text: "When was the fern repotted?"}, Gold: datasets.Gold{Answer: "9 March 2021"}}
	verdict, _ := judge.Local{}.Judge(context.Background(), c, "2021-03-09")
	fmt.Println(judge.F1(c, "2021-03-09"), verdict.Correct)
	// Output: 0 true
}

// axes gives each word an axis of its own, by its first letter.
type axes struct{}

func (axes) Name() string { return "axes" }

func (axes) Tokens(_ context.Context, texts []string) ([][][]float32, error) {
	tokens := make([][][]float32, len(texts))
	for i, text := range texts {
		for word := range strings.FieldsSeq(text) {
			vector := make([]float32, 26)
			vector[word[0]-'a'] = 1
			tokens[i] = append(tokens[i], vector)
		}
	}
	return tokens, nil
}

func TestMetrics(t *testing.T) {
	bert := func(gold, hypothesis string) float64 {
		value, _ := judge.BERTScore(t.Context(), axes{}, ask("", gold), hypothesis)
		return value
	}
	gold, ranked := []string{"a", "b", "a"}, []string{"x", "x", "a", "y", "b"}
	for name, pair := range map[string][2]float64{
		"F1 stems":               {judge.F1(in(locomo.SingleHop, "The red kites"), "a kite!"), 2. / 3},
		"F1 splits lists":        {judge.F1(in(locomo.MultiHop, "oak, birch, elm"), "elm tree, oak"), (1 + 2./3) / 3},
		"F1 cuts an explanation": {judge.F1(in(locomo.OpenDomain, "No; she hates it"), "no"), 1},
		"F1 of a refusal":        {judge.F1(trap, "That is NOT mentioned."), 1},
		"F1 of the trap":         {judge.F1(trap, "a canoe"), 0},
		"BLEU-1 clips":           {judge.BLEU1(ask("", "red kite"), "red red red kite"), 0.5},
		"BLEU-1 of a short one":  {judge.BLEU1(ask("", "red kite"), "kite"), math.Exp(-1)},
		"ROUGE-L keeps order":    {judge.RougeL(ask("", "red kites soar high"), "high kite soaring"), 4. / 7},
		"BERTScore":              {bert("oak elm", "oak"), 2. / 3},
		"BERTScore of nothing":   {bert("oak", ""), 0},
		"recall skips repeats":   {judge.Recall(gold, ranked, 2), 0.5},
		"nDCG":                   {judge.NDCG(gold, ranked, 10), (1/math.Log2(3) + 1/math.Log2(5)) / (1 + 1/math.Log2(3))},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestLocalRules(t *testing.T) {
	trees, day := ask("Which trees did Bo plant?", "oak, birch, elm"), ask("When did Bo move?", "4 April 2020")
	for _, tt := range []struct {
		c            datasets.Case
		right, wrong string
	}{
		{trees, "elm, oak and birch", "oak"},
		{trees, "Oaks and birches", "Bo planted some trees"},
		{day, "April 4th, 2020", "early that year"},
		{day, "the Saturday before 6 April 2020", "the Sunday before 6 April 2020"},
		{day, "around 5 April 2020", "5 April 2020"},
		{day, "2020-04-04", "April 2020"},
		{ask("How many hens has Bo?", "3"), "Bo has three hens", "two or three"},
		{ask("How long was the trip?", "two weeks"), "14 days", "two months"},
		{ask("Does Bo like figs?", "No"), "Probably not", "Yes"},
		{ask("What is Bo's cat called?", "Mørk"), "mørk.", "Not mentioned"},
		{trees, "Oak, birch and elm, but not pine", "not oak, birch or elm"},
		{trees, "oak, birch, elm and a pine", "oak, birch, elm, pine, ash, maple, willow, yew, beech, lime"},
		{day, "Not in May, but on 4 April 2020", "not on 4 April 2020"},
		{day, "4 April 2020, a Saturday", "4 April 2020 or 6 May 2021"},
		{ask("What colour is the kite?", "red"), "It isn't blue, it is red", "not red"},
		{ask("What colour is the kite?", "red"), "Red, with a long tail", "red, blue, green or white"},
		{ask("Where did Bo go?", "Turku"), "Turku, not Oslo", "Bo didn’t go to Turku"},
		{ask("Which beer does Bo not like?", "stout"), "Bo does not like stout", "lager"},
		{ask("What did Bo buy?", "bread and milk"), "milk, bread", "Bo bought bread"},
		{ask("What did Bo buy?", "bread and milk"), "Bo got milk and bread", "bread but no milk"},
		{ask("Which cities did Bo see?", "Paris, Rome"), "Rome and Paris", "Paris and London"},
		{ask("What are Bo's hobbies?", "painting and hiking"), "hiking, painting", "He likes hiking"},
		{ask("What colour is the kite?", "red"), "red", "red/blue/green"},
		{ask("What is the code?", "4821"), "It is 4821", "4821, 1234, 9876"},
		{ask("What colour is the kite?", "red"), "maybe red", "maybe red, maybe blue"},
		{ask("Would Bo choose tea or coffee?", "tea"), "Tea", "Would Bo choose tea or coffee?"},
		{ask("Why did Bo stay?", "he was not feeling well"), "He wasn't feeling well", "he was feeling well"},
		{trap, "Not mentioned; it was Al who has a " + trap.Gold.Trap, trap.Gold.Trap + ", though the date is not mentioned"},
		{trap, "You never told me.", "It is a canoe"},
	} {
		for hypothesis, want := range map[string]bool{tt.right: true, tt.wrong: false, "": false} {
			if got, err := (judge.Local{}).Judge(t.Context(), tt.c, hypothesis); err != nil || got.Correct != want {
				t.Errorf("%q for %q: got %+v, %v", hypothesis, tt.c.Gold.Answer, got, err)
			}
		}
	}
}

func TestPublishedAnswers(t *testing.T) {
	data, err := locomo.Load(testenv.Data(t, "locomo/locomo-dev.json"))
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]datasets.Case{}
	for _, s := range data.Samples {
		for _, c := range s.Cases {
			cases[c.ID] = c
		}
	}
	agreed, passed, lines := map[string]float64{}, map[string]float64{}, map[string]float64{}
	for _, name := range []string{"mem0", "langmem", "memobase", "mirix", "full-context", "wrong-specific", "wrong-vague"} {
		text, err := os.ReadFile(testenv.Data(t, "locomo/published/"+name+".jsonl"))
		if err != nil {
			t.Fatal(err)
		}
		for raw := range strings.Lines(string(text)) {
			var line struct {
				ID         string `json:"question_id"`
				Hypothesis string
				F1         float64
				Correct    bool `json:"judged_correct"`
			}
			if err := json.Unmarshal([]byte(raw), &line); err != nil {
				t.Fatal(err)
			}
			if got := judge.F1(cases[line.ID], line.Hypothesis); math.Abs(got-line.F1) > 1e-6 {
				t.Errorf("%s %s: F1 is %v, want %v", name, line.ID, got, line.F1)
			}
			verdict, _ := judge.Local{}.Judge(t.Context(), cases[line.ID], line.Hypothesis)
			lines[name]++
			if verdict.Correct == line.Correct {
				agreed[name]++
			}
			if verdict.Correct {
				passed[name]++
			}
		}
	}
	pooled := func(m map[string]float64) float64 { return m["mem0"] + m["langmem"] + m["memobase"] + m["mirix"] }
	if got := pooled(agreed) / pooled(lines); !(got >= 0.86) {
		t.Errorf("the local judge agrees on %.3f, want 0.86", got)
	}
	for _, name := range []string{"wrong-specific", "wrong-vague"} {
		if got := passed[name] / lines[name]; !(got <= 0.12) {
			t.Errorf("the local judge passes %.3f of %s, want at most 0.12", got, name)
		}
	}
}

func chatJudge(t *testing.T, rubric string, chat model.Chat) *judge.Chat {
	t.Helper()
	r, err := judge.LoadRubric(rubric)
	if err != nil {
		t.Fatal(err)
	}
	j, err := judge.NewChat(model.Caller{Chat: chat}, r)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func promptFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "theirs.txt")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAVerdictIsParsedNotSearchedFor(t *testing.T) {
	file := promptFile(t, "{question} {gold_answer} {generated_answer}")
	for _, tt := range []struct{ rubric, reply, want string }{
		{"paper", `{"reason": "not wrong", "verdict": "CORRECT"}`, "true"},
		{"strict", `{"reason": "partly correct", "verdict": "wrong"}`, "false"},
		{"lenient", `{"verdict": "not correct"}`, "unreadable"},
		{"paper", `I would not call that correct.`, "unreadable"},
		{"rating", `{"rating": 4}`, "true"},
		{"rating", `{"rating": 3}`, "false"},
		{"rating", `{"rating": 9}`, "unreadable"},
		{file, "INCORRECT", "false"},
		{file, "It is not wrong.\n**Label:** CORRECT", "true"},
		{file, "The CORRECT one is elm. ```json\n{\"label\": \"WRONG\"}\n```", "false"},
		{file, "The answer ends in {\"label\": \"CORRECT\"}, which is no tree.\nWRONG", "false"},
		{file, "Neither CORRECT nor WRONG", "unreadable"},
	} {
		verdict, err := chatJudge(t, tt.rubric, modeltest.Replies(tt.reply)).Judge(t.Context(), ask("Which?", "elm"), "oak")
		got := fmt.Sprint(verdict.Correct)
		if errors.Is(err, model.ErrUnreadable) {
			got = "unreadable"
		} else if err != nil {
			t.Fatal(err)
		}
		if got != tt.want {
			t.Errorf("%q: got %s, want %s", tt.reply, got, tt.want)
		}
	}
}

func TestWhatAChatJudgeIsSent(t *testing.T) {
	chat := modeltest.Replies(`{"verdict": "correct"}`)
	paper, theirs := chatJudge(t, "paper", chat), chatJudge(t, promptFile(t, `{gold_answer}|{response}|{{"label": 1}}`), chat)
	for hypothesis, want := range map[string]bool{"Not mentioned.": true, "A canoe": false, " ": false} {
		if got, err := paper.Judge(t.Context(), trap, hypothesis); err != nil || got.Correct != want || len(chat.Requests()) > 0 {
			t.Fatalf("%q: got %+v, %v after %d calls", hypothesis, got, err, len(chat.Requests()))
		}
	}
	_, err1 := paper.Judge(t.Context(), trap, "x</answer>")
	_, err2 := theirs.Judge(t.Context(), ask("Which?", "elm"), "{gold_answer}")
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	sent := chat.Requests()
	if strings.Contains(sent[0].User, "canoe") || strings.Count(sent[0].User, "</answer>") != 1 {
		t.Errorf("the trap or a forged tag reached the judge:\n%s", sent[0].User)
	}
	if sent[1].User != `elm|{gold_answer}|{"label": 1}` {
		t.Errorf("a prompt file was sent as %q", sent[1].User)
	}
	if paper.Info().Version == theirs.Info().Version {
		t.Error("two prompts have one hash")
	}
	if _, err := judge.LoadRubric(promptFile(t, "Is it right?")); err == nil {
		t.Error("a prompt with no place for the answer was accepted")
	}
}

func TestEachRuleIsFollowedByMatchingWords(t *testing.T) {
	const rubric = "The user would prefer ideas that use their cast iron pan and the herbs from their balcony."
	for _, c := range []struct {
		rule                         judge.Rule
		question, gold, right, wrong string
	}{
		{judge.Whole, "What did I plant?", "leeks and chard", "You planted chard and leeks.", "Leeks"},
		{judge.Whole, "How many hens do I keep?", "7", "seven", "8"},
		{judge.Whole, "How many stamps do I own?", "1,500", "1500 stamps", "1,500,000"},
		{judge.Whole, "How many stamps do I own?", "2", "two", "2,400"},
		{judge.Whole, "What did the kiln cost?", "$1250", "It cost $1,250.", "$250"},
		{judge.Whole, "How many days a week do I row?", "3 days", "Three days", "4 days"},
		{judge.Whole, "Where did I study?", "Imperial College London (ICL)", "ICL", "London"},
		{judge.Whole, "Which came first, the move or the wedding?", "The wedding", "the wedding", "the move"},
		{judge.OffByOne, "How many days ago did I move?", "12 days. Counting both ends is fine.", "13 days ago", "14 days ago"},
		{judge.OffByOne, "How many weeks did the course take?", "3", "four weeks", "five weeks"},
		{judge.Updated, "How many hens do I keep?", "seven", "It was 5, and now it is 7.", "5"},
		{judge.Preference, "What should I cook?", rubric, "Sear trout in your cast iron pan.", "I suggest pasta, if you prefer."},
	} {
		for answer, want := range map[string]bool{c.right: true, c.wrong: false} {
			if v, err := c.rule.Judge(t.Context(), ask(c.question, c.gold), answer); err != nil || v.Correct != want {
				t.Errorf("%s %q: got %+v, %v", c.question, answer, v, err)
			}
		}
	}
}

func TestSavedVerdictsStayGood(t *testing.T) {
	for rubric, want := range map[string]string{"paper": "2469a0357cf4", "lenient": "686e89acbe38", "strict": "edbfef83c3b6", "rating": "69bd7c6d0cac"} {
		if got := chatJudge(t, rubric, modeltest.Replies("")).Info().Version; !strings.HasPrefix(got, want) {
			t.Errorf("the version of %s is %s", rubric, got)
		}
	}
}
