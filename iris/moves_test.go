package iris_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
)

// measured is a store that can go on from examples.
func measured() *stubStore {
	s := aboutIda()
	for i := range s.filed[""] {
		s.filed[""][i].Match = &memory.Match{}
	}
	return s
}

func searchesOf(a memory.Answer) string {
	var rounds []string
	for _, round := range a.Rounds {
		var searches []string
		for _, s := range round.Searches {
			searches = append(searches, fmt.Sprint(s.Move, " ", strings.Replace(s.Query.String(), "“"+general+"”", "Q", 1)))
		}
		rounds = append(rounds, strings.Join(searches, " + "))
	}
	return strings.Join(rounds, " | ")
}

func wanting(searches ...iris.Search) iris.Verdict {
	v := verdict(memory.Partial, 0.4, "the shop")
	v.Searches = searches
	return v
}

func TestEachMoveBecomesItsQueryUnlessSwitchedOff(t *testing.T) {
	const first = "question Q + after Q; from 2 already found"
	may := time.Date(2021, 5, 3, 0, 0, 0, 0, time.UTC)
	for _, tc := range []struct {
		search iris.Search
		want   string
		off    func(*iris.Moves)
	}{
		{iris.Search{Move: memory.MovePart, Text: "shop"}, "part “shop”", func(m *iris.Moves) { m.Part = false }},
		{iris.Search{Move: memory.MoveName, Text: "Harlow"}, "name “Harlow”", func(m *iris.Moves) { m.Name = false }},
		{iris.Search{Move: memory.MoveSpeaker, Speaker: "Ida"}, "speaker Q; said by Ida", func(m *iris.Moves) { m.Speaker = false }},
		{iris.Search{Move: memory.MovePeriod, Since: may, Until: may}, "period Q; since 2021-05-03; until 2021-05-03", func(m *iris.Moves) { m.Period = false }},
		{iris.Search{Move: memory.MoveLinked, From: []string{"t2"}}, "linked Q; from 1 already found", func(m *iris.Moves) { m.Linked = false }},
		{iris.Search{Move: memory.MoveMore}, "more Q; from 2 already found", func(m *iris.Moves) { m.More = false }},
	} {
		config, s := iris.Default(), &script{verdicts: []iris.Verdict{wanting(tc.search)}}
		// The second verdict asks for the same again, which is not done.
		if a := ask(t, config, s.roles(), measured(), general); searchesOf(a) != first+" | "+tc.want || a.Stop != iris.StopExhausted {
			t.Errorf("got %s, stopped by %s; want %s", searchesOf(a), a.Stop, tc.want)
		}
		tc.off(&config.Moves)
		if got := searchesOf(ask(t, config, s.roles(), measured(), general)); got != first {
			t.Errorf("with %s off: %s", tc.search.Move, got)
		}
	}
}

func TestAStoreThatCannotFollowIsAskedInPlainWays(t *testing.T) {
	s := &script{verdicts: []iris.Verdict{wanting(iris.Search{Move: memory.MoveLinked}, iris.Search{Move: memory.MoveMore})}}
	if got, want := searchesOf(ask(t, iris.Default(), s.roles(), aboutIda(), general)), "question Q + after around t1 | more Q; without the 2 found before"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASearchNeverWidensTheQuestionsFilter(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2021, 5, n, 0, 0, 0, 0, time.UTC) }
	s := &script{verdicts: []iris.Verdict{wanting(
		iris.Search{Move: memory.MoveSpeaker, Speaker: "Bo"}, iris.Search{Move: memory.MovePeriod, Since: day(1), Until: day(12)}, iris.Search{Move: memory.MoveMore},
	)}}
	loop, err := iris.New(iris.Default(), s.roles())
	if err != nil {
		t.Fatal(err)
	}
	from := measured()
	filter := memory.Filter{Speakers: []string{"Ida"}, Since: day(10), Until: day(20), Exclude: []string{"secret"}}
	if _, err := loop.Ask(t.Context(), from, memory.Question{Text: general, Filter: filter}); err != nil || len(from.queries) != 4 {
		t.Fatalf("%d queries, %v", len(from.queries), err)
	}
	for _, q := range from.queries {
		if !slices.Equal(q.Speakers, filter.Speakers) || q.Since.Before(day(10)) || q.Until.After(day(20)) || !slices.Contains(q.Exclude, "secret") {
			t.Errorf("searched for %s", q)
		}
	}
}

func TestThePoolKeepsTheBestHitOfEachSearch(t *testing.T) {
	var many []memory.Evidence
	for i := range 50 {
		many = append(many, fact(fmt.Sprint("t", i), 0.9-float64(i)/100, "Ida", "chatted"))
	}
	from := &stubStore{filed: map[string][]memory.Evidence{general: many, "shop": {fact("side", 0.01, "Ida", "shops"), fact("weak", 0.005, "Ida", "sang")}}}
	s := &script{verdicts: []iris.Verdict{wanting(iris.Search{Move: memory.MovePart, Text: "shop"})}}
	got := ids(ask(t, iris.Default(), s.roles(), from, general).Evidence)
	if side, weak := slices.Index(got, "side"), slices.Index(got, "weak"); side != 9 || weak != 51 {
		t.Errorf("the search's hits are at %d and %d", side, weak)
	}
}

func TestReadingOnReplacesTheFirstScores(t *testing.T) {
	from := memory.RetrieverFunc(func(_ context.Context, q memory.Query) ([]memory.Evidence, error) {
		found := []memory.Evidence{fact("old", 0.9, "Ida", "bought a tandem"), fact("aside", 0.3, "Ida", "sang"), fact("new", 0.1, "Ida", "swapped it")}
		if q.Follow == memory.MoveAfter {
			found = []memory.Evidence{fact("new", 0.6, "Ida", "swapped it"), fact("old", 0.2, "Ida", "bought a tandem")}
		}
		for i := range found {
			found[i].Match = &memory.Match{}
		}
		return slices.DeleteFunc(found, func(e memory.Evidence) bool { return slices.Contains(q.Exclude, e.ID) }), nil
	})
	s := &script{verdicts: []iris.Verdict{verdict(memory.Exact, 0.9, "")}}
	if got := ids(ask(t, iris.Default(), s.roles(), from, general).Evidence); !slices.Equal(got, []string{"new", "aside", "old"}) {
		t.Errorf("the pool is %v", got)
	}
}

func TestReadingOnHasRoomBesideItsExamples(t *testing.T) {
	from := memory.RetrieverFunc(func(_ context.Context, q memory.Query) ([]memory.Evidence, error) {
		found := []memory.Evidence{fact("old", 0.6, "Ida", "bought a tandem"), fact("aside", 0.3, "Ida", "sang"), fact("new", 0.1, "Ida", "swapped it")}
		for i := range found {
			found[i].Match = &memory.Match{}
		}
		return found[:min(q.Limit, len(found))], nil
	})
	config, s := iris.Default(), &script{verdicts: []iris.Verdict{verdict(memory.Exact, 0.9, "")}}
	config.TopK = 2
	if got := ids(ask(t, config, s.roles(), from, general).Evidence); !slices.Contains(got, "new") {
		t.Errorf("the pool is %v", got)
	}
}
