package answer_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// ranked makes evidence, best first, from lines such as "2021-03-10 Ines: text".
// A line that starts with a colon has no date.
func ranked(lines ...string) []memory.Evidence {
	var evidence []memory.Evidence
	for i, line := range lines {
		head, text, _ := strings.Cut(line, ": ")
		day, speaker, _ := strings.Cut(head, " ")
		at, _ := time.Parse(time.DateOnly, day)
		turn := memory.Turn{ID: fmt.Sprint(i), Session: day, Speaker: speaker, Text: text, At: at}
		evidence = append(evidence, memory.Evidence{ID: turn.ID, Turns: []memory.Turn{turn}, Score: 0.8})
	}
	return evidence
}

func askLocal(t *testing.T, l answer.Local, question string, evidence []memory.Evidence) answer.Result {
	t.Helper()
	r, err := l.Answer(t.Context(), answer.Request{Question: memory.Question{Text: question}, Evidence: evidence})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

type localCase struct {
	question, want string
	evidence       []memory.Evidence
}

func checkLocal(t *testing.T, l answer.Local, cases []localCase) {
	t.Helper()
	for _, c := range cases {
		if got := askLocal(t, l, c.question, c.evidence); got.Text != c.want {
			t.Errorf("%s\n got %q\nwant %q", c.question, got.Text, c.want)
		}
	}
}

func TestLocalDates(t *testing.T) {
	const sold = "When did Ines sell the van?"
	checkLocal(t, answer.Local{}, []localCase{
		{sold, "5 March 2021, the Friday before 10 March 2021", ranked("2021-03-10 Ines: I sold the van last Friday.")},
		{sold, "9 March 2021", ranked("2021-03-10 Ines: It rained last month. I sold the van yesterday.")},
		{sold, "the week before 10 March 2021", ranked("2021-03-10 Ines: Last week I sold the van.")},
		{sold, "2019", ranked("2021-03-10 Ines: I sold the van two years ago.")},
		{sold, "around 10 March 2021", ranked("2021-03-10 Ines: I finally sold the van.")},
		{sold, "last Friday", ranked(": I sold the van last Friday.")},
		{sold, "college", ranked("2021-03-10 Ines: I sold the van when I was at college, sadly.")},
		{"In which month did Ines sell the van?", "February 2021", ranked("2021-03-01 Ines: I sold the van yesterday.")},
		{"What year did Ines sell the van?", "2020", ranked("2021-01-01 Ines: I sold the van yesterday.")},
		{"What day of the week did Ines sell the van?", "Tuesday, 9 March 2021", ranked("2021-03-10 Ines: I sold the van yesterday.")},
		{"When will Ines sell the van?", "April 2021", ranked("2021-03-10 Ines: I washed the van yesterday. I'll sell the van next month.")},
		{"When did Ines start rowing?", "2018", ranked("2021-03-10 Ines: I've been rowing for three years now.")},
	})
}

func TestLocalDurationsAndCounts(t *testing.T) {
	checkLocal(t, answer.Local{}, []localCase{
		{"How long has Ines been rowing?", "about three years", ranked("2021-03-10 Ines: I've been rowing for about three years.")},
		{"How long has Ines been rowing?", "since 2015", ranked("2021-03-10 Ines: I've been rowing since 2015.")},
		{"How long did Ines wait?", "4 yrs", ranked("2021-03-10 Ines: had to wait 4 yrs")},
		{"How long ago did Ines sell the van?", "two years", ranked("2021-03-10 Ines: I sold the van two years ago.")},
		{"How many days passed between the audit and the flood?", "12 days",
			ranked("2021-03-10 Ines: The audit was yesterday.", "2021-03-21 Ines: We had a flood today.")},
		{"How long did it take Ines to build the boat?", "five months",
			ranked("2021-08-10 Ines: I finished building the boat!", "2021-03-08 Ines: I am building a boat.")},
		{"How many hives does Ines keep?", "five",
			ranked("2021-03-10 Ines: I keep three hives.", "2021-08-10 Ines: I keep five hives now.", "2021-09-10 Olu: I keep nine hives.")},
		{"How many times did the boiler fail?", "twice",
			ranked("2021-03-10 Ines: The boiler failed.", "2021-05-02 Ines: The boiler failed again.", "2021-05-02 Olu: Sorry your boiler failed.")},
	})
}

func TestLocalCountsUpToTheQuestion(t *testing.T) {
	r, err := answer.Local{}.Answer(t.Context(), answer.Request{
		Question: memory.Question{Text: "How many weeks ago did I sell the van?", At: time.Date(2021, 4, 6, 9, 0, 0, 0, time.UTC)},
		Evidence: ranked("2021-03-10 user: I sold the van yesterday."),
	})
	if err != nil || r.Text != "four weeks ago" {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestLocalClosedQuestions(t *testing.T) {
	checkLocal(t, answer.Local{}, []localCase{
		{"Did Ines sell the van?", "Yes", ranked("2021-03-10 Ines: I sold the van.")},
		{"Did Ines sell the van?", "No", ranked("2021-03-10 Ines: I didn't sell the van after all.")},
		{"Did Ines sell the van?", "", ranked("2021-03-10 Ines: The tide was high.")},
		{"Would Ines sell the van?", "Likely no", ranked("2021-03-10 Ines: The tide was high.")},
		{"Would Ines enjoy rowing?", "Likely yes", ranked("2021-03-10 Ines: I always enjoy rowing.")},
		{"Does Ines drink tea or coffee?", "coffee", ranked("2021-03-10 Ines: I never touch tea. Coffee keeps me going.")},
		{"Which came first, the flood or the audit?", "the audit",
			ranked("2021-03-21 Ines: We had a flood today.", "2021-04-10 Ines: The audit was last year.")},
	})
}

func TestLocalPhrasesByRules(t *testing.T) {
	checkLocal(t, answer.Local{}, []localCase{
		{"What did Ines borrow?", "a ladder", ranked("2021-03-10 Ines: Hi Olu! I borrowed a ladder. How are you?")},
		{"What is Ines's boat called?", "Petrel", ranked(`2021-03-10 Ines: My boat is called "Petrel".`)},
	})
}

func TestLocalPhrasesWithReader(t *testing.T) {
	l := answer.Local{Reader: testenv.Reader(t), Checker: testenv.Checker(t)}
	checkLocal(t, l, []localCase{
		{"Who fixed Ines's roof?", "uncle", ranked("2021-03-10 Ines: The storm was bad. Luckily my uncle fixed the roof.")},
		{"How much did the ladder cost?", "£40", ranked("2021-03-10 Ines: The ladder cost £40, and it was worth it.")},
		{"What did I borrow?", "a ladder", ranked("2021-03-10 user: The gutter was blocked, so I borrowed a ladder.")},
		{"How much did the ladder and the paint cost in total?", "£65", ranked("2021-03-10 Ines: The ladder cost £40 and the paint £25.")},
		{"How many times has the boiler failed?", "three times", ranked("2021-03-10 Ines: Third time the boiler has failed this winter.")},
	})
	got := askLocal(t, l, "What tools has Ines borrowed?",
		ranked("2021-03-10 Ines: I borrowed a chisel.", "2021-05-10 Ines: Yesterday I borrowed a drill.", "2021-06-10 Ines: I borrowed a chisel again."))
	if whole := strings.Count(got.Text, "chisel") == 1 && strings.Contains(got.Text, "drill"); !whole && got.Confidence >= 0.4 {
		t.Errorf("a list that is not whole would be given: %+v", got)
	}
}

// spyReader keeps what it was given and finds nothing in it.
type spyReader struct {
	passages []string
	err      error
}

func (*spyReader) Name() string { return "spy" }

func (r *spyReader) Read(_ context.Context, _ string, passages []string) ([]model.Reading, error) {
	r.passages = append(r.passages, passages...)
	return make([]model.Reading, len(passages)), r.err
}

func TestLocalReadsEachTurnOnceAndReportsWhatItSaw(t *testing.T) {
	var evidence []memory.Evidence
	for _, e := range ranked(strings.Split(strings.Repeat("2021-03-10 Ines: I borrowed a ladder.\n", 20), "\n")[:20]...) {
		evidence = append(evidence, e, e) // two facts from each turn
	}
	reader := &spyReader{}
	got := askLocal(t, answer.Local{Reader: reader}, "What did Ines borrow?", evidence)
	if n := strings.Count(reader.passages[0], "Ines borrowed a ladder.\n"); len(reader.passages) != 1 || n != 12 || got.Shown != 2*n-1 {
		t.Errorf("shown %d after reading %q", got.Shown, reader.passages)
	}
}

func TestLocalFindsTheAnswerDeepInALongTurn(t *testing.T) {
	filler := strings.Repeat("The tide came in over the flats. ", 1000)
	reader := &spyReader{}
	askLocal(t, answer.Local{Reader: reader}, "What did Ines borrow?", ranked("2021-03-10 Ines: "+filler+"I borrowed a ladder. "+filler))
	if p := reader.passages[0]; len(p) > 1500 || !strings.Contains(p, "borrowed a ladder") {
		t.Errorf("the reader got %d bytes: %.200s", len(p), p)
	}
}

func TestLocalFailureIsNotAnAbstention(t *testing.T) {
	broken := errors.New("broken")
	_, err := answer.Local{Reader: &spyReader{err: broken}}.Answer(t.Context(), answer.Request{
		Question: memory.Question{Text: "What did Ines borrow?"}, Evidence: ranked("2021-03-10 Ines: I borrowed a ladder."),
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestLocalAbstainsWithNothingToSay(t *testing.T) {
	for _, evidence := range [][]memory.Evidence{nil, {{}}, ranked(": "), ranked(": ?!")} {
		if got := askLocal(t, answer.Local{}, "What did Ines borrow?", evidence); !got.Abstained || got.Reason == "" || got.Text != "" {
			t.Errorf("%v: got %+v", evidence, got)
		}
	}
}

func FuzzLocal(f *testing.F) {
	for _, q := range []string{"When?", "How long between x and y?", "How many cats?", "Is it a or b?", "Which countries?", "What are they?", "Did it?", ""} {
		f.Add(q, `I can't "go to Oslo" for 2 days, y'all. 東京 My 3rd cat's 🙂 dont`)
	}
	f.Fuzz(func(t *testing.T, question, text string) {
		got := askLocal(t, answer.Local{}, question, ranked("2021-03-10 Ines: "+text, ": "+text))
		if got.Abstained != (got.Text == "") || got.Shown > 2 {
			t.Errorf("got %+v", got)
		}
	})
}

func ExampleLocal() {
	said := time.Date(2021, time.March, 10, 9, 0, 0, 0, time.UTC)
	turn := memory.Turn{ID: "1", Speaker: "Ines", Text: "I sold the van last Friday.", At: said}
	result, err := answer.Local{}.Answer(context.Background(), answer.Request{
		Question: memory.Question{Text: "When did Ines sell the van?"},
		Evidence: []memory.Evidence{{ID: "1", Turns: []memory.Turn{turn}}},
	})
	fmt.Println(result.Text, err)
	// Output: 5 March 2021, the Friday before 10 March 2021 <nil>
}

func TestALaterStatementSupersedesWithoutErasing(t *testing.T) {
	evidence := ranked(
		"2021-01-10 Ines: I live in Porto.", "2021-06-01 Ines: I now live in Oslo.",
		"2021-03-02 Ines: We just moved to Madrid.", "2021-07-01 Ines: I bought a new bike in Bergen.",
		"2021-08-01 Ines: I will move to Rome next year.",
	)
	cases := []localCase{
		{"Where do I live?", "Oslo", evidence},
		{"Where does Ines live now?", "Oslo", evidence},
		{"Where did I live before?", "Madrid", evidence},
	}
	checkLocal(t, answer.Local{}, cases[:2])
	checkLocal(t, answer.Local{Reader: testenv.Reader(t), Checker: testenv.Checker(t)}, cases)
}

func TestAWeekdayIsNobody(t *testing.T) {
	got := askLocal(t, answer.Local{}, "Who gives Tomas cello lessons?", ranked("2021-01-10 Tomas: My neighbour Odile gives me cello lessons on Thursdays."))
	if !strings.Contains(got.Text, "Odile") {
		t.Errorf("got %q", got.Text)
	}
}

func TestNeitherAQuestionNorAdviceIsAFactAboutTheAsker(t *testing.T) {
	evidence := ranked("2021-01-10 user: Which boat suits a small lake?", "2021-01-10 assistant: Get a canoe.")
	r, err := answer.Local{}.Answer(t.Context(), answer.Request{Question: memory.Question{Text: "Which boat do I own?", Asker: "user"}, Evidence: evidence})
	if err != nil || strings.Contains(r.Text, "canoe") || r.Confidence > 0.3 {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestARunningTotalIsTheLatest(t *testing.T) {
	evidence := ranked(
		"2021-01-10 user: I have been rowing for two years. I own three boats.",
		"2022-01-10 user: I have been rowing for three years. As for boats, I own four good ones.",
	)
	for question, want := range map[string]string{"How long have I been rowing?": "three years", "How many boats do I own?": "four"} {
		r, err := answer.Local{}.Answer(t.Context(), answer.Request{Question: memory.Question{Text: question, Asker: "user"}, Evidence: evidence})
		if err != nil || !strings.HasPrefix(r.Text, want) {
			t.Errorf("%s: got %+v, %v", question, r, err)
		}
	}
}

// brokenChecker weighs too few replies, or fails.
type brokenChecker struct{ err error }

func (brokenChecker) Name() string { return "broken" }

func (c brokenChecker) Weigh(context.Context, string, []string) ([][]float32, error) {
	return nil, c.err
}

func TestACheckerThatFailsIsAnError(t *testing.T) {
	for _, failure := range []error{nil, errors.New("broken")} {
		_, err := answer.Local{Reader: &spyReader{}, Checker: brokenChecker{failure}}.Answer(t.Context(), answer.Request{
			Question: memory.Question{Text: "Did Ines borrow a ladder?"}, Evidence: ranked("2021-03-10 Ines: I borrowed a ladder."),
		})
		if err == nil || !strings.Contains(err.Error(), "broken") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyPlainAmountsOfOneCurrencyAreAdded(t *testing.T) {
	const total = "How much were the lunch and the taxi in total?"
	l := answer.Local{Reader: testenv.Reader(t), Checker: testenv.Checker(t)}
	checkLocal(t, l, []localCase{{total, "$15.50", ranked("2021-03-10 Ines: Lunch was $12.40 and the taxi was $3.10")}})
	for _, amounts := range [][2]string{{"€300", "$200"}, {"€45,50", "€10"}, {"$1.5k", "$400"}, {"$45", "-$15"}} {
		if got := askLocal(t, l, total, ranked("2021-03-10 Ines: Lunch was "+amounts[0]+" and the taxi was "+amounts[1])); got.WorkedOut {
			t.Errorf("%v: got %q", amounts, got.Text)
		}
	}
}

func TestWhoeverAsksIsNotTheAnswer(t *testing.T) {
	got := askLocal(t, answer.Local{Reader: testenv.Reader(t)}, "Who fed the cat?", ranked("2021-03-10 Olu: did anyone feed the cat?"))
	if got.Text == "Olu" || got.Text == "anyone" {
		t.Errorf("got %q", got.Text)
	}
}

func TestAnUndatedCorrectionStandsAloneUnlessItIsNear(t *testing.T) {
	for apart, keepsOld := range map[int]bool{2: true, 40: false} {
		evidence, reader := ranked(": The choir meets in the annexe.", ": Not the annexe but the crypt."), &spyReader{}
		evidence[1].Position = apart
		askLocal(t, answer.Local{Reader: reader}, "Where does the choir meet now?", evidence)
		if strings.Contains(reader.passages[0], "choir meets") != keepsOld {
			t.Errorf("%d turns apart, the reader got %q", apart, reader.passages[0])
		}
	}
}
