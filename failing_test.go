package evimem_test

import (
	"path/filepath"
	"regexp"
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
