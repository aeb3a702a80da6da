package excerpt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
)

var wednesday = time.Date(2021, 3, 10, 23, 30, 0, 0, time.FixedZone("", -8*3600))

func turnAt(position int, text string) memory.Evidence {
	id := fmt.Sprint("t", position)
	return memory.Evidence{ID: id, Position: position, Turns: []memory.Turn{{ID: id, Speaker: "Ida", Text: text, At: wednesday}}}
}

func TestLayoutIsInTimeOrderWithDatesAndContext(t *testing.T) {
	fern := turnAt(5, "I repotted the fern yesterday.")
	fern.Previous = &memory.Turn{ID: "t4", Speaker: "Bo", Text: "Any gardening?", At: wednesday}
	fern.Facts = []memory.Fact{{Subject: "Ida", Predicate: "repotted", Object: "the fern", Time: "2021-03-09"}}
	fern.ID = "t5a"
	secondFact := fern
	secondFact.ID, secondFact.Facts = "t5b", []memory.Fact{{Subject: "Ida", Predicate: "has", Object: "a fern"}}
	kite := turnAt(1, "Look!")
	kite.Turns[0].Caption = "a red kite"
	kite.Facts = []memory.Fact{{Subject: "Ida", Predicate: "only repeats a whole turn"}}
	undated := turnAt(9, "I left yesterday.")
	undated.Turns[0].At = time.Time{}

	x := New(Options{Pool: []memory.Evidence{fern, undated, kite, secondFact}})
	want := []string{
		"# Said on Wednesday 10 March 2021",
		"[1] Ida: Look! [image: a red kite]",
		"…",
		"[2] Bo: Any gardening?",
		"[3] Ida: I repotted the fern yesterday.",
		`> dates: "yesterday" = 9 March 2021`,
		"> facts: Ida repotted the fern (time: 2021-03-09); Ida has a fern",
		"# Said on an unknown date",
		"[4] Ida: I left yesterday.",
	}
	if diff := cmp.Diff(want, x.Lines); diff != "" || x.Shown != 4 {
		t.Errorf("shown %d; %s", x.Shown, diff)
	}
	if got := x.Cited([]int{3, 3, 7, -1, 0, 2, 1}); !slices.Equal(got, []string{"t5a", "t5b", "t1"}) {
		t.Errorf("cited %v", got)
	}
}

func TestARepeatKeepsItsNumberAndOnlyTheDatesThatItShows(t *testing.T) {
	pool := []memory.Evidence{turnAt(5, "I fired the kiln yesterday. The glaze comes tomorrow."), turnAt(1, "Hello")}
	x := New(Options{Pool: pool})
	want := []string{"# Said on Wednesday 10 March 2021", "[2] Ida: … The glaze comes tomorrow.", `> dates: "tomorrow" = 11 March 2021`}
	if diff := cmp.Diff(want, x.Again(pool[:1], "Which glaze?", 11)); diff != "" {
		t.Error(diff)
	}
	if again := x.Again(pool, "Which glaze?", 11); again != nil {
		t.Errorf("all of the messages come twice: %q", again)
	}
}

func TestALongTurnKeepsItsOpening(t *testing.T) {
	long := turnAt(1, "The kiln has fired 150 times. "+strings.Repeat("Nothing much goes on here. ", 100)+"The glaze is cobalt.")
	line := New(Options{Question: "Which glaze?", Pool: []memory.Evidence{long}, Tokens: 500, TurnTokens: 60}).Lines[1]
	if !strings.HasPrefix(line, "[1] Ida: The kiln has fired 150 times. … ") || !strings.Contains(line, "cobalt") || english.EstimateTokens(line) > 70 {
		t.Error(line)
	}
}

func TestTheBudgetKeepsTheBestAndTheFreshest(t *testing.T) {
	var pool []memory.Evidence
	for i := range 200 {
		pool = append(pool, turnAt(400-2*i, fmt.Sprintf("This is the message of rank %d.", i)))
	}
	x := New(Options{Pool: pool, Fresh: pool[150:], Tokens: 300})
	text := strings.Join(x.Lines, "\n")
	if tokens := english.EstimateTokens(text); tokens > 300 || tokens < 250 {
		t.Errorf("%d tokens for a budget of 300", tokens)
	}
	for rank, want := range map[int]bool{0: true, x.Shown - 1: true, x.Shown: false, 150: true, 199: false} {
		if strings.Contains(text, fmt.Sprintf("rank %d.", rank)) != want {
			t.Errorf("rank %d shown is not %v", rank, want)
		}
	}
	if !strings.Contains(text, "new] Ida: This is the message of rank 150.") || strings.Contains(text, "new] Ida: This is the message of rank 0.") {
		t.Errorf("wrong marks of what is new:\n%s", text)
	}
}

func TestFocusKeepsThePartAskedAbout(t *testing.T) {
	filler := strings.Repeat("Nothing much happens in this sentence. ", 2000)
	for name, text := range map[string]string{
		"sentences":    filler + "The shed is painted ochre. " + filler,
		"one sentence": strings.ReplaceAll(filler+"the shed is painted ochre "+filler, ". ", " "),
		"no spaces":    strings.Repeat("这里没有什么事情发生", 3000) + " shed ochre " + strings.Repeat("这里没有什么事情发生", 3000),
	} {
		got := Focus(text, english.Terms("ochre shed"), 50)
		if !strings.Contains(got, "ochre") || english.EstimateTokens(got) > 55 || !utf8.ValidString(got) || !strings.HasPrefix(got, "…") {
			t.Errorf("%s: %q", name, got)
		}
	}
	if got := Focus("Short.", nil, 50); got != "Short." {
		t.Errorf("a short text became %q", got)
	}
}

func TestAStoresOwnTextStandsInForItsTurns(t *testing.T) {
	at := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	turns := []memory.Turn{{ID: "1", Speaker: "Ida", Text: "Hello.", At: at}, {ID: "9", Speaker: "Bo", Text: "Goodbye.", At: at}}
	episode := memory.Evidence{ID: "e", Text: "Ida met Bo.", Turns: turns, Position: 1, Positions: []int{1, 9}}
	summary := memory.Evidence{ID: "s", Text: "They are friends."}
	const notes = "# Of no one day|[1] (from memory): They are friends.|# Said on Monday 4 March 2024|[2] (from memory): Ida met Bo."
	for verbatim, want := range map[bool]string{false: notes, true: notes + "|[3] Ida: Hello.|…|[4] Bo: Goodbye."} {
		episode.Verbatim = verbatim
		x := New(Options{Pool: []memory.Evidence{episode, summary}, Tokens: 500})
		if got := strings.Join(x.Lines, "|"); got != want || x.Cited([]int{2})[0] != "e" {
			t.Errorf("got %s, in which [2] is %v", got, x.Cited([]int{2}))
		}
	}
}
