package evimem_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/importer"
)

// TestCorrectionsDenialsAndPeriods asks of three model-written memories what simpler readers get wrong.
func TestCorrectionsDenialsAndPeriods(t *testing.T) {
	const refused = "^Not mentioned$"
	for file, c := range map[string]struct {
		asked   string
		answers map[string]string // patterns
	}{
		"corrected-facts.csv": {"2025-02-10", map[string]string{
			"When is my dentist appointment?": "^19 March", "Where do I work?": "^Fenwick Labs$", "Do I work at Norwood Mills?": "^No$",
			"Do I live in Ghent?": "^No$", "Do I like Thai food?": "^No$", "What car do I drive?": refused + "|^no car|sold the Skoda",
			"Which database does the project use?": "^MariaDB$", "Where do I live?": "^Leeds$",
		}},
		"negation.csv": {"2025-03-20", map[string]string{
			"Am I allergic to walnuts?": "^No$", "What am I allergic to?": refused + "|not allergic", "When did I go to Norway?": refused,
			"Are Friday releases allowed?": "^No$", "Which tent did I buy?": "grey",
		}},
		"other-words.csv": {"2025-06-20", map[string]string{
			"Which room is the choir rehearsal in?": "22", "What is the code for the music cupboard?": "^7316$", "How much did Tobiah pay for the cello case?": "340",
			"What is Marit's dog called?": refused, "How much did Tobiah pay for the violin bow?": refused, "What colour is Marit's kayak?": refused,
		}},
		"time-window.csv": {"2025-05-27", map[string]string{
			"What did I do yesterday?": "hallway.*aunt", "What happened on 26 May?": "hallway.*aunt", "What did I do last week?": "^[^.]*gate.*bread[^.]*.$",
			"What did I do between 19 and 23 May?": "gate.*bread", "What did I talk about in April?": "audit.*gutters", "What did I do on 15 May?": refused,
		}},
	} {
		m := open(t, newPath(t), withDefaults(t))
		read, err := importer.ReadFile(filepath.Join("testdata", "corrections", file), importer.Options{})
		must(t, err)
		add(t, m, read.Turns...)
		asked, err := time.Parse(time.DateOnly, c.asked)
		must(t, err)
		for text, want := range c.answers {
			a, err := m.Ask(t.Context(), evimem.Question{Text: text, At: asked})
			if err != nil || !regexp.MustCompile(want).MatchString(a.Text) {
				t.Errorf("%s got %q (%s %.2f; %s; %v), want %s", text, a.Text, a.Tier, a.Confidence, a.Reason, err, want)
			}
		}
	}
}

// TestAnswersKeepTheirWords has values that look like the question's words, like pronouns or like punctuation.
func TestAnswersKeepTheirWords(t *testing.T) {
	answers := map[string][2]string{
		"My bank is Bank of Ireland.":                         {"What is my bank?", "Bank of Ireland"},
		"The school is on School Lane.":                       {"Where is the school?", "School Lane"},
		"My favourite film is My Neighbor Totoro.":            {"What is Tom's favourite film?", "My Neighbor Totoro"},
		"The keys are stored in .env.local":                   {"Which file are the keys stored in?", ".env.local"},
		"The router password is Sunshine42!":                  {"What is the router password?", "Sunshine42!"},
		"The alarm code is *4471*":                            {"What is the alarm code?", "4471"},
		"The dose of melatonin is .5 mg.":                     {"What is the dose of melatonin?", ".5 mg"},
		"The exam is a week on Friday.":                       {"When is the exam?", "12 March 2021"},
		"Paint was £12 and brushes £30, so £42 for the shed.": {"How much did I spend on the shed in total?", "£42"},
	}
	opts := withDefaults(t)
	opts.User = "Tom"
	m := open(t, newPath(t), opts)
	for i, text := range slices.Sorted(maps.Keys(answers)) {
		add(t, m, evimem.Turn{Speaker: "Tom", Text: text, At: march(1).Add(time.Duration(i) * time.Hour)})
	}
	for _, c := range answers {
		equal(t, c[0], ask(t, m, c[0]).Text, c[1])
	}
	add(t, m, evimem.Turn{Speaker: "Tom", Text: "I finished the book Piranesi.", At: march(2)})
	add(t, m, evimem.Turn{Speaker: "Tom", Text: "I no longer play tennis.", At: march(3)})
	if a := ask(t, m, "What sport do I play?"); a.Text == "tennis" {
		t.Errorf("what was given up is the answer, at %.2f", a.Confidence)
	}
	list := ask(t, m, "Which books have I finished?")
	equal(t, "a list is never EXACT", []any{list.Text, list.Approximate}, []any{"Piranesi", true})
}

func TestCitationsAndRefusalsCanBeRead(t *testing.T) {
	opts := withDefaults(t)
	opts.User = "Tom"
	m := open(t, newPath(t), opts)
	for day, exchange := range [][]string{
		{"I work at Acme and I like it there a lot.", "that is good to hear, I was worried about you"},
		{"The gym locker code is 5190.", "thanks", "oops typo, 5109", "see you later"},
		{"El código del portal es 2280."},
		{"what's the wifi?", "hang on", "ok", "tulip88"},
		{"I cleaned the garage, the sale is next month."},
	} {
		for i, text := range exchange {
			add(t, m, evimem.Turn{Speaker: []string{"Tom", "Ana"}[i%2], Text: text, At: march(1 + day).Add(time.Duration(i) * time.Minute)})
		}
	}
	reply := func(text string) (evimem.Reply, string) {
		a, err := m.Ask(t.Context(), evimem.Question{Text: text, At: march(6)})
		must(t, err)
		r, quoted := evimem.Report(a).Best(1), ""
		for _, hit := range r.Quotes(0) {
			quoted += hit.Text + "|"
		}
		return r, quoted
	}
	r, quoted := reply("What is the gym locker code?")
	if r.Text != "5109" || r.Cited != 2 || !strings.Contains(quoted, "locker code") || !strings.Contains(quoted, "5109") {
		t.Errorf("a correction gave %q and cites %q", r.Text, quoted)
	}
	for _, text := range []string{"¿Cuál es el código del portal?", "What is the portal code?"} {
		if r, quoted := reply(text); !r.Abstained || !strings.Contains(quoted, "2280") {
			t.Errorf("%s gave %q and shows %q", text, r.Text, quoted)
		}
	}
	if r, quoted := reply("Wie lautet das Passwort für das wifi, ich weiß es nicht?"); !r.Abstained || !strings.Contains(quoted, "what's the wifi?|hang on|ok|tulip88") {
		t.Errorf("a refusal gave %q and shows %q", r.Text, quoted)
	}
	if r, _ := reply("What did I do yesterday?"); !strings.Contains(r.Text, "garage") {
		t.Errorf("a message with a plan was not of its day: %q, %s", r.Text, r.Reason)
	}
}

func TestExportsAnswerTheirQuestions(t *testing.T) {
	for file, c := range map[string][2]string{
		"claude-paste.json":   {"Who is my landlord?", "Hedda Voss"},
		"apps/telegram.json":  {"What is the gate code?", "7731"},
		"apps/messenger.json": {"Where does Tom live?", "Leeds"},
		"apps/slack.zip":      {"Who is on call?", "Tom"},
	} {
		read, err := importer.ReadFile(filepath.Join("importer", "testdata", file), importer.Options{})
		must(t, err)
		m := open(t, newPath(t), withDefaults(t))
		add(t, m, read.Turns...)
		if a := ask(t, m, c[0]); !strings.Contains(a.Text, c[1]) {
			t.Errorf("%s got %q (%s), want %s", c[0], a.Text, a.Reason, c[1])
		}
	}
}
