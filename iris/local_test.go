package iris_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

func localRoles() iris.Roles {
	local := iris.Local{}
	return iris.Roles{Entities: local, Assessor: local, Refiner: local, Reasoner: local, Answerer: answer.Local{}}
}

// remember stores sessions a week apart, of lines in the form "Speaker: text".
func remember(t *testing.T, sessions ...[]string) memory.Store {
	t.Helper()
	var turns []memory.Turn
	for week, lines := range sessions {
		for _, line := range lines {
			speaker, text, _ := strings.Cut(line, ": ")
			turns = append(turns, memory.Turn{
				ID: fmt.Sprint(len(turns)), Session: fmt.Sprint(week), Speaker: speaker, Text: text,
				At: time.Date(2021, time.March, 10+7*week, 9, 0, 0, 0, time.UTC),
			})
		}
	}
	store, err := lacemem.Open(t.Context(), filepath.Join(t.TempDir(), "m.db"), lacemem.Options{Extractor: lacemem.LocalExtractor{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	if err := store.Add(t.Context(), turns); err != nil {
		t.Fatal(err)
	}
	return store
}

func friends(t *testing.T) memory.Store {
	return remember(t,
		[]string{"Ida: I repotted the fern yesterday.", "Þórr: Good. I bought a green kayak for my birthday.", "Ida: My cousin Quentin is coming to stay."},
		[]string{"Þórr: Quiet week here.", "Ida: I visited Porto for work.", "Þórr: I broke my wrist on the ice."},
		[]string{"Ida: Quentin repairs violins for a living.", "Þórr: Handy.", "Ida: I visited Ghent too, and loved it."},
	)
}

func TestLocalRolesNameTheGapAndGoAfterIt(t *testing.T) {
	store := friends(t)
	for _, tc := range []struct{ question, missing, searches string }{
		{"What colour is the kayak that Ida bought?", "any such fact about Ida; the closest is Þórr's “I bought a green kayak for my birthday”", "speaker more"},
		{"Which cities has Ida visited?", "any further cities for Ida, from other days", "more"},
		{"When did Þórr break his wrist?", "a date for “I broke my wrist on the ice”", "linked more"},
	} {
		a := ask(t, iris.Default(), localRoles(), store, tc.question)
		var moves []string
		for _, s := range a.Rounds[min(1, len(a.Rounds)-1)].Searches {
			moves = append(moves, string(s.Move))
		}
		if got := strings.Join(moves, " "); !strings.Contains(a.Rounds[0].Missing, tc.missing) || !strings.HasPrefix(got, tc.searches) {
			t.Errorf("%s\n got %q, then %q\nwant %q, then %q", tc.question, a.Rounds[0].Missing, got, tc.missing, tc.searches)
		}
	}
}

func TestLocalRolesRefuseAFactPutOnTheWrongPerson(t *testing.T) {
	store := friends(t)
	const right, wrong = "What did Þórr buy for his birthday?", "What did Ida buy for her birthday?"
	if a := ask(t, iris.Default(), localRoles(), store, right); a.Abstained || !strings.Contains(a.Text, "kayak") {
		t.Errorf("asked of the right person: %q, %s", a.Text, a.Reason)
	}
	if a := ask(t, iris.Default(), localRoles(), store, wrong); !a.Abstained || !strings.Contains(a.Reason, "Þórr") || len(a.Evidence) == 0 {
		t.Errorf("asked of the wrong person: %q, %s", a.Text, a.Reason)
	}
	untracked := iris.Default()
	untracked.EntityTracking, untracked.CheckAnswer = false, false
	if a := ask(t, untracked, localRoles(), store, wrong); a.Abstained {
		t.Errorf("without entity tracking: %s", a.Reason)
	}
}

func TestLocalRolesFindBothHops(t *testing.T) {
	a := ask(t, iris.Default(), localRoles(), friends(t), "What does Ida's cousin repair?")
	if got := slices.Sorted(slices.Values(ids(a.Evidence[:2]))); !a.Abstained && !strings.Contains(a.Text, "violins") || !slices.Equal(got, []string{"2", "6"}) {
		t.Errorf("got %s %q from turns %v", a.Tier, a.Text, got)
	}
}

func TestLocalRolesRefuseWhatWasNeverSaid(t *testing.T) {
	a := ask(t, iris.Default(), localRoles(), friends(t), "What does Ida feed her pet tarantula at work?")
	if !a.Abstained || strings.Contains(a.Reason, "work") {
		t.Errorf("got %q, %s", a.Text, a.Reason)
	}
}

func TestTheReaderHasTheLastWordOnAVerdictThatOnlyJustLacksSupport(t *testing.T) {
	const lacking, colour = "The evidence lacks a clear message.", "What colour is the kayak?"
	store, reader := friends(t), answer.Local{Reader: testenv.Reader(t), Checker: testenv.Checker(t)}
	for _, c := range []struct {
		question, want string
		support        float64
		gap            iris.Gap
	}{
		{colour, "green", 0.3, ""}, {colour, lacking, 0.15, ""}, {colour, lacking, 0.3, iris.GapPremise},
		{"How much did the kayak cost?", lacking, 0.3, ""},
	} {
		roles := localRoles()
		roles.Answerer = reader
		roles.Assessor = &script{verdicts: []iris.Verdict{{Tier: memory.Partial, Support: c.support, Gap: c.gap, Missing: "a clear message"}}}
		if a := ask(t, iris.Default(), roles, store, c.question); cmp.Or(a.Reason, a.Text) != c.want {
			t.Errorf("%+v: got %q (%s)", c, a.Text, a.Reason)
		}
	}
}

func TestLocalReasonerQuotesInTimeOrder(t *testing.T) {
	pool, err := friends(t).Retrieve(t.Context(), memory.Query{Text: "Ida visited Ghent, Porto", Limit: 2})
	if err != nil {
		t.Fatal(err)
	}
	steps, err := iris.Local{}.Reason(t.Context(), iris.State{Config: iris.Default(), Question: memory.Question{Text: "Where has Ida visited?"}, Pool: pool})
	want := "Ida said on 17 March 2021: I visited Porto for work.|Ida said on 24 March 2021: I visited Ghent too, and loved it."
	if got := strings.Join(steps, "|"); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	store, err := lacemem.Open(ctx, filepath.Join(dir, "ida.db"), lacemem.Options{Extractor: lacemem.LocalExtractor{}})
	if err != nil {
		panic(err)
	}
	local := iris.Local{}
	loop, err := iris.New(iris.Default(), iris.Roles{Entities: local, Assessor: local, Refiner: local, Reasoner: local, Answerer: answer.Local{}})
	if err != nil {
		panic(err)
	}
	system := memory.NewSystem(store, loop.Ask)
	defer func() { _ = system.Close() }()

	said := time.Date(2021, time.March, 10, 9, 0, 0, 0, time.UTC)
	if err := system.Add(ctx, []memory.Turn{{ID: "1", Speaker: "Ida", Text: "I repotted the fern yesterday.", At: said}}); err != nil {
		panic(err)
	}
	a, err := system.Ask(ctx, memory.Question{Text: "When did Ida repot the fern?"})
	if err != nil {
		panic(err)
	}
	fmt.Println(a.Tier, a.Text, "from turn", a.Evidence[0].ID)
	// Output: EXACT 9 March 2021 from turn 1
}
