package question

import (
	"reflect"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

func TestSubject(t *testing.T) {
	friends := Speakers{Names: []string{"Ann", "Bo"}}
	chat := Speakers{[]string{"user", "assistant"}, []string{"assistant"}}
	named := Speakers{[]string{"Ann", "Claude"}, []string{"Claude"}}
	for _, c := range []struct {
		text, asker string
		speakers    Speakers
		want        string
	}{
		{"Where do I live?", "Ann", friends, "Ann"},
		{"Where do I live?", "", friends, ""},
		{"Where do I live?", "Cy", friends, ""},
		{"Where is the party?", "Ann", friends, ""},
		{"Where does Bo live?", "Ann", friends, "Bo"},
		{"whats bos new address", "Ann", friends, "Bo"},
		{"which bills are due", "", Speakers{Names: []string{"Bill"}}, ""},
		{"who pays bills online", "", Speakers{Names: []string{"Bill"}}, ""},
		{"what do users need", "", Speakers{Names: []string{"user", "Bill"}}, ""},
		{"the bills total", "", Speakers{Names: []string{"Bill"}}, ""},
		{"Jans address", "", Speakers{Names: []string{"Jan", "Jans"}}, "Jans"},
		{"What did I tell Bo?", "Ann", friends, "Ann"},
		{"What did Bo tell me?", "Ann", friends, "Bo"},
		{"Where is the party?", "user", chat, ""},
		{"Can you suggest a book for me?", "user", chat, "user"},
		{"Who is my teaching assistant?", "user", chat, "user"},
		{"Which book did you suggest?", "user", chat, "assistant"},
		{"Name the glue that you once mentioned.", "user", chat, "assistant"},
		{"What did the assistant say about glue?", "user", chat, "assistant"},
		{"Which book did you suggest?", "Ann", named, "Claude"},
		{"What did Claude say about glue?", "Ann", named, "Claude"},
	} {
		if got := Analyse(memory.Question{Text: c.text, Asker: c.asker}, c.speakers).Subject; got != c.want {
			t.Errorf("%s asks %q: got %q, want %q", c.asker, c.text, got, c.want)
		}
	}
}

func TestAQuestionIsPutPlainly(t *testing.T) {
	for typed, want := range map[string]string{
		"remind me of my shoe size":          "what is my shoe size",
		"Can you tell me where I parked?":    "where I parked?",
		"please show me the reading list":    "what is the reading list",
		"tell me whats for dinner":           "what is for dinner",
		"didnt Bo resign":                    "did Bo resign",
		"Can't Bo swim?":                     "Can Bo swim?",
		"why didnt Bo come":                  "why didn't Bo come",
		"Did Bo tell me the time?":           "Did Bo tell me the time?",
		"Tell me if Bo can find the harbour": "Tell me if Bo can find the harbour",
	} {
		if got := Analyse(memory.Question{Text: typed}, Speakers{}).Text; got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}

func TestAWeekdayIsADateOnlyWhereOneDayIsMeant(t *testing.T) {
	for text, want := range map[string]int{"Which class is on Friday?": 0, "What is on Friday?": 1, "Which class was on Friday?": 1, "Who cooked on Friday?": 1} {
		if got := Analyse(memory.Question{Text: text, At: time.Date(2024, time.March, 13, 0, 0, 0, 0, time.UTC)}, Speakers{}).Times; len(got) != want {
			t.Errorf("%q: got %+v, want %d", text, got, want)
		}
	}
}

func TestVersion(t *testing.T) {
	for text, want := range map[string]Version{
		"Where do I live?":                      Latest,
		"Where does Bo live now?":               Latest,
		"Where does Bo live?":                   Current,
		"Where did I live before?":              Earlier,
		"Where did I use to live?":              Earlier,
		"What was my previous job?":             Earlier,
		"What was the original date?":           Earlier,
		"What did I use to clean the oven?":     Any,
		"Where did Bo live before the wedding?": Any,
		"Where have I lived?":                   Any,
		"":                                      Any,
	} {
		if got := Analyse(memory.Question{Text: text}, Speakers{}).Version; got != want {
			t.Errorf("%q: got %d, want %d", text, got, want)
		}
	}
}

func TestTheDayOfAskingCountsOnlyWhereItIsNeeded(t *testing.T) {
	today := time.Date(2024, time.March, 13, 9, 0, 0, 0, time.UTC)
	for text, needed := range map[string]bool{
		"What is the door code?":                     false,
		"What did Bo cook in June?":                  false,
		"What did Bo cook on 3 May 2021?":            false,
		"What did Bo cook recently?":                 false,
		"What does Bo cook in the summer?":           false,
		"What does Bo cook at Thanksgiving?":         false,
		"As of 3 May 2021, what was sold last week?": false,
		"What did Bo cook last week?":                true,
		"What did Bo cook on Monday?":                true,
		"What did Bo cook two days ago?":             true,
	} {
		undated, dated := Analyse(memory.Question{Text: text}, Speakers{}), Analyse(memory.Question{Text: text, At: today}, Speakers{})
		same := len(dated.Times) == len(undated.Times) && dated.Undated == undated.Undated && reflect.DeepEqual(dated.Topic(), undated.Topic())
		for i, m := range undated.Times {
			same = same && m.Period == dated.Times[i].Period
		}
		if same == needed {
			t.Errorf("%s: dated %+v, undated %+v", text, dated.Times, undated.Times)
		}
	}
}

func TestCutChoices(t *testing.T) {
	for _, want := range [][2]string{
		{"Which boat?", "\nA) a canoe\nB) a kayak\nC) none"},
		{"I have two:\nA) a canoe\nB) a kayak\nWhich is older?", ""},
		{"Is it plan A) or B) now?", ""},
		{"\nA) a canoe\nB) a kayak", ""},
	} {
		if asked, choices := CutChoices(want[0] + want[1]); [2]string{asked, choices} != want {
			t.Errorf("got %q and %q, want %q", asked, choices, want)
		}
	}
}
