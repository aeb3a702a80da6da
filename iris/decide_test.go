package iris_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// decide asks with a Decider. Any other role's call would be an error.
func decide(t *testing.T, from memory.Retriever, question string, replies ...string) (memory.Answer, []model.Request) {
	t.Helper()
	chat := modeltest.Replies(replies[0], replies[1:]...)
	roles := iris.Roles{
		Entities: &script{}, Assessor: iris.Decider{Caller: model.Caller{Chat: chat}},
		Refiner: &script{fails: "refine"}, Reasoner: &script{fails: "reason"}, Answerer: &script{fails: "answer"},
	}
	return ask(t, iris.Default(), roles, from, question), chat.Requests()
}

// longChat has its hits in the order in which they were said, so message 1 is t0.
func longChat() *stubStore {
	var hits []memory.Evidence
	for i := range 60 {
		e := fact(fmt.Sprint("t", i), 0.9-float64(i)/100, "Ida", fmt.Sprint("paid 35 pounds for the tandem in shop ", i))
		e.Position, e.Match = 2*i, &memory.Match{Topic: e.Score, Reranked: true, Relevance: 8}
		hits = append(hits, e)
	}
	return &stubStore{filed: map[string][]memory.Evidence{"": hits, "saddle": {fact("late", 0.001, "Ida", "got the saddle at Harlow's")}}}
}

// messagesIn counts the different messages that a request shows.
func messagesIn(r model.Request) int {
	return len(slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`(?m)^\[\d+\]`).FindAllString(r.User, -1)))))
}

func TestOneCallGivesTheAnswerAndItsCitations(t *testing.T) {
	a, calls := decide(t, longChat(), general, `{"cited": [4], "answer": "a tandem", "tier": "EXACT"}`)
	if len(calls) != 1 || a.Text != "a tandem" || a.Tier != memory.Exact || a.Evidence[0].ID != "t3" || a.Shown != messagesIn(calls[0]) || a.Shown > 16 {
		t.Errorf("%d calls gave %q, %s, from %d of %v", len(calls), a.Text, a.Tier, a.Shown, ids(a.Evidence))
	}
}

func TestAnAnswerThatItsCitationsDoNotBearOutIsNotExact(t *testing.T) {
	for reply, want := range map[string]memory.Tier{
		`"cited": [1], "answer": "35 pounds"`:         memory.Exact,
		`"cited": [1], "answer": "Yes"`:               memory.Exact,
		`"cited": [1], "answer": "53 pounds"`:         memory.Inferrable,
		`"cited": [1], "answer": "a green canoe"`:     memory.Inferrable,
		`"cited": [], "answer": "35 pounds"`:          memory.Inferrable,
		`"cited": [99], "answer": "35 pounds"`:        memory.Inferrable,
		`"cited": [1], "answer": "Not mentioned."`:    memory.Partial,
		`"cited": [], "answer": "No price is given."`: memory.Partial,
		`"answer": "a green canoe"`:                   memory.Inferrable, // a server that enforces no schema may leave the key out
	} {
		a, _ := decide(t, longChat(), general, `{"tier": "EXACT", `+reply+`}`)
		if a.Tier != want || a.Abstained != (want == memory.Partial) {
			t.Errorf("%s is %s, abstained %v; want %s", reply, a.Tier, a.Abstained, want)
		}
	}
}

func TestTheFirstPromptEndsOnTheBestHitsAgain(t *testing.T) {
	const reply = `{"cited": [1], "answer": "a tandem", "tier": "EXACT"}`
	oneLeads, unmeasured := longChat(), longChat()
	for i := range oneLeads.filed[""] {
		oneLeads.filed[""][i].Score /= 10
	}
	oneLeads.filed[""][0].Score = 0.9
	unmeasured.filed[""][0].Match = nil
	for from, want := range map[*stubStore]int{longChat(): 3, oneLeads: 1, unmeasured: 0} {
		_, calls := decide(t, from, general, reply)
		_, again, _ := strings.Cut(calls[0].User, "The closest of them")
		if strings.Count(again, "] Ida") != want || want > 0 && !strings.Contains(again, "[1] Ida: I paid 35 pounds for the tandem in shop 0") {
			t.Errorf("want %d messages again in:\n%s", want, calls[0].User)
		}
	}
}

func TestAnAnswerIsExactOnlyIfTheSearchIsSureOfAMessageThatItCites(t *testing.T) {
	from := longChat()
	for i := 1; i < len(from.filed[""]); i++ {
		from.filed[""][i].Score /= 10
	}
	for cited, want := range map[string]memory.Tier{"1": memory.Exact, "2": memory.Inferrable, "2, 1": memory.Exact} {
		if a, _ := decide(t, from, general, `{"cited": [`+cited+`], "answer": "a tandem", "tier": "EXACT"}`); a.Tier != want {
			t.Errorf("citing %s is %s, not %s", cited, a.Tier, want)
		}
	}
}

func TestAGermanWasAsksForNoYesOrNo(t *testing.T) {
	german := longChat()
	for _, e := range german.filed[""] {
		e.Turns[0].Text = "Wir sollen Linsen und Sekt mitbringen, sagt die Nachbarin."
	}
	for question, from := range map[string]*stubStore{"was sollen wir mitbringen": german, "was the tandem red": longChat()} {
		_, calls := decide(t, from, question, `{"cited": [1], "answer": "Linsen", "tier": "INFERRABLE"}`)
		if strings.Contains(calls[0].User, "yes or no") == (from == german) {
			t.Errorf("%s:\n%s", question, calls[0].User)
		}
	}
}

func TestALaterPromptExtendsTheEarlierOne(t *testing.T) {
	a, calls := decide(t, longChat(), general,
		`{"answer": "", "cited": [2], "tier": "PARTIAL", "searches": [{"move": "part", "text": "saddle"}]}`,
		`{"cited": [2, 16], "answer": "Harlow's", "tier": "EXACT"}`)
	added, extends := strings.CutPrefix(calls[1].User, calls[0].User)
	if !extends || calls[1].System != calls[0].System || !strings.Contains(added, "[16] Ida: I got the saddle") || strings.Contains(added, "shop 1.") {
		t.Errorf("the second prompt:\n%s", calls[1].User)
	}
	if got := ids(a.Evidence[:2]); a.Tier != memory.Exact || !slices.Equal(got, []string{"t1", "late"}) || a.Shown != messagesIn(calls[1]) {
		t.Errorf("%s from %v and %d in all", a.Tier, got, a.Shown)
	}
}

func TestASearchThatBringsNothingToCiteIsTheLast(t *testing.T) {
	a, calls := decide(t, longChat(), general, `{"answer": "Not mentioned", "cited": [1], "tier": "PARTIAL"}`)
	if len(calls) != 2 || !a.Abstained || a.Stop != iris.StopExhausted {
		t.Errorf("%d calls, stopped by %s: %q", len(calls), a.Stop, a.Reason)
	}
}

func TestAnAnswerThatNoMessageHoldsIsAskedForAgain(t *testing.T) {
	a, calls := decide(t, longChat(), general, `{"answer": "a green canoe", "cited": [1], "tier": "EXACT"}`, `{"answer": "Not mentioned", "tier": "EXACT"}`)
	if len(calls) != 2 || !a.Abstained {
		t.Errorf("%d calls gave %q", len(calls), a.Text)
	}
}

func TestOnlyANewMessageChangesAnAnswerThatWasBorneOut(t *testing.T) {
	for second, want := range map[string]string{
		`"answer": "Not mentioned", "cited": []`: "a tandem",
		`"answer": "35 pounds", "cited": [2]`:    "a tandem",
		`"answer": "a saddle", "cited": [16]`:    "a saddle",
	} {
		a, calls := decide(t, longChat(), general, `{"answer": "a tandem", "cited": [1], "tier": "EXACT", "searches": [{"move": "part", "text": "saddle"}]}`, `{"tier": "EXACT", `+second+`}`)
		if len(calls) != 2 || a.Text != want || a.Tier != memory.Exact || a.Confidence != 0.9 {
			t.Errorf("%s: %d calls gave %q, %s at %v", second, len(calls), a.Text, a.Tier, a.Confidence)
		}
	}
}

func TestAnAnswerAboutSomeoneWhomNoMessageNamesCanBeTakenBack(t *testing.T) {
	chat := modeltest.Replies(`{"answer": "a tandem", "cited": [1], "tier": "EXACT"}`, `{"answer": "Not mentioned", "tier": "PARTIAL"}`)
	roles := (&script{entities: []string{"Volvo"}}).roles()
	roles.Assessor = iris.Decider{Caller: model.Caller{Chat: chat}}
	if a := ask(t, iris.Default(), roles, longChat(), general); !a.Abstained {
		t.Errorf("got %q", a.Text)
	}
}

func TestHitsThatTheSearchThinksLittleOfAreLeftForLater(t *testing.T) {
	from := longChat()
	for i := 6; i < len(from.filed[""]); i++ {
		from.filed[""][i].Score /= 1000
	}
	if a, _ := decide(t, from, general, `{"cited": [1], "answer": "a tandem", "tier": "EXACT"}`); a.Shown != 6 {
		t.Errorf("%d hits were shown", a.Shown)
	}
}

func TestAnAnswerIsNotExactIfTheSearchGaveCauseForDoubt(t *testing.T) {
	irrelevant, unmeasured := longChat(), longChat()
	for _, e := range irrelevant.filed[""] {
		e.Match.Relevance = -11
	}
	unmeasured.filed[""][0].Match = nil
	for from, want := range map[*stubStore]memory.Tier{irrelevant: memory.Inferrable, unmeasured: memory.Exact} {
		a, calls := decide(t, from, "Which vehicle did the lighthouse keeper repaint?", `{"cited": [1], "answer": "a tandem", "tier": "EXACT"}`)
		if a.Tier != want || !strings.HasSuffix(calls[0].User, `"Not mentioned".`) {
			t.Errorf("%s, not %s, after:\n%s", a.Tier, want, calls[0].User)
		}
	}
}

func TestADenialAnswersAYesOrNoQuestion(t *testing.T) {
	for question, text := range map[string]string{"Did Ida buy a van?": "No, a tandem", "Hat Ida einen Bus gekauft?": "Nein, ein Tandem."} {
		if a, _ := decide(t, longChat(), question, `{"answer": "`+text+`", "cited": [1], "tier": "DENIED"}`); a.Text != text {
			t.Errorf("%s: %s", question, a.Text)
		}
	}
}

func TestAFalsePremiseIsCorrectedAtOnce(t *testing.T) {
	const correction = "She paid for a tandem, not a van."
	for cited, want := range map[string]string{"[1]": "Not mentioned as asked. " + correction, "[]": memory.NotMentioned} {
		a, calls := decide(t, longChat(), general, `{"cited": `+cited+`, "answer": "`+correction+`", "tier": "DENIED", "searches": [{"move": "more"}]}`)
		if len(calls) != 1 || a.Text != want || a.Stop != iris.StopPremise || a.Abstained != (a.Reason == correction) {
			t.Errorf("%d calls, stopped by %s: %q, since %q", len(calls), a.Stop, a.Text, a.Reason)
		}
	}
}

func TestAChatModelChoosesTheSearches(t *testing.T) {
	for searches, want := range map[string]string{
		`{"move": "period", "text": "3 to 9 May 2021"}, {"move": "speaker", "text": "ida"}, {"move": "linked"}`: "period Q; since 2021-05-03; until 2021-05-09 + speaker Q; said by Ida + more ",
		`{"move": "after", "text": "saddle"}`: "after “saddle”; from 1 already found",
		`{"move": "linked"}`:                  "linked Q; from 1 already found",
	} {
		a, _ := decide(t, longChat(), general, `{"answer": "", "cited": [2], "tier": "PARTIAL", "searches": [`+searches+`]}`)
		if _, got, _ := strings.Cut(searchesOf(a), " | "); !strings.HasPrefix(got, want) {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

func TestASummaryIsGivenMoreToRead(t *testing.T) {
	if a, _ := decide(t, longChat(), "Summarise Ida's shopping.", `{"cited": [1], "answer": "Tandems.", "tier": "INFERRABLE"}`); a.Shown != 60 {
		t.Errorf("%d hits were shown", a.Shown)
	}
}

func TestCodeRedoesAModelsSums(t *testing.T) {
	for _, tc := range []struct{ notes, answer, want string }{
		{"The outages took 25 + 40 + 15 = 70 minutes.", "70 minutes", "80 minutes"},
		{"£1,200 + 3 * £12.50 = £1,240", "£1,240 on 2024-03-12", "£1237.5 on 2024-03-12"},
		{"So 2021-03-09 - 2021-02-01 = 38.", "38 days", "36 days"},
		{"", "12 km + 30 km = 41 km", "12 km + 30 km = 42 km"},
		{"Bread was 3, milk 2. In all: 3 + 2 + 7 = 11. So that is it.", "11", "12"},
		{"3 + 2 + 7 = 11", "11, by 11 May", "12, by 11 May"},
		{"12 + 30 = 42", "42", "42"},
		{"2 x $15 + $60 = $90", "$90", "$90"},
		{"1.5 hours + 2 hours = 3 hours 30 minutes", "3 hours 30 minutes", "3 hours 30 minutes"},
		{"Camping March 10 - 14 = 5 days", "5 days", "5 days"},
		{"2021-04-05 - 2021-03-01 = 25 working days", "25", "25"},
		{"8 km + 8 km = 10 miles", "10 miles", "10 miles"},
		{"", "25 + 40 + 15 = 65 + 15 = 80", "25 + 40 + 15 = 65 + 15 = 80"},
		{"2021-04-05 - 2021-03-01 = 5 weeks", "5 weeks", "5 weeks"},
		{"2 years + 1 month = 2.08", "2.08", "2.08"},
		{"(4 + 6) * 2 + 9 = 15 + 14", "15", "15"},
	} {
		reply := fmt.Sprintf(`{"cited": [1], "working": %q, "answer": %q, "tier": "INFERRABLE"}`, tc.notes, tc.answer)
		if a, _ := decide(t, longChat(), "How many was that?", reply); a.Text != tc.want {
			t.Errorf("%q after %q became %q", tc.answer, tc.notes, a.Text)
		}
	}
}

func TestAnAnswerStandsWhenThereIsNothingMoreToRead(t *testing.T) {
	tight := iris.Default()
	tight.ContextTokens = 120
	for config, from := range map[iris.Config]*stubStore{iris.Default(): aboutIda(), tight: longChat()} {
		chat := modeltest.Replies(`{"answer": "a tandem", "cited": [1], "tier": "EXACT"}`)
		roles := (&script{entities: []string{"Volvo"}}).roles() // which no message names
		roles.Assessor = iris.Decider{Caller: model.Caller{Chat: chat}}
		if a := ask(t, config, roles, from, general); a.Text != "a tandem" || len(chat.Requests()) != 1 {
			t.Errorf("within %d tokens, %d calls gave %q", config.ContextTokens, len(chat.Requests()), a.Text)
		}
	}
}

func TestNoRefusalIsOfferedIfPartialAnswersAreWanted(t *testing.T) {
	config, chat := iris.Default(), modeltest.Replies(`{"answer": "a tandem", "tier": "PARTIAL"}`)
	config.AnswerPartial = true
	roles := (&script{}).roles()
	roles.Assessor = iris.Decider{Caller: model.Caller{Chat: chat}}
	if a := ask(t, config, roles, longChat(), general); a.Text != "a tandem" || strings.Contains(chat.Requests()[1].User, memory.NotMentioned) {
		t.Errorf("got %q", a.Text)
	}
}
