package evimem_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// TestEverydayQuestions asks the default models what someone would ask of a first, short memory.
func TestEverydayQuestions(t *testing.T) {
	const refused = memory.NotMentioned
	options := withDefaults(t)
	options.User = "Tom"
	for name, c := range map[string]struct {
		lines   []string // "day speaker: text"
		answers map[string]string
	}{
		"three lines": {
			[]string{
				"2024-03-26 Ana: I'm making lasagne tonight, come over!", "2024-03-26 Tom: Can't, I have a dentist appointment tomorrow at 8.",
				"2024-03-26 Ana: No worries. My sister Clara is visiting from Porto anyway.",
			},
			map[string]string{
				"What did Ana cook last week?": "lasagne", "What did Ana make last year?": refused, "Does Ana have a dog?": refused,
			},
		},
		"undated": {
			[]string{"none Tom: I parked the car on level 3.", "none Tom: I'm allergic to penicillin."},
			map[string]string{"Where did I park?": "level 3", "When did I park the car?": refused, "Do I have any allergies?": "Yes"},
		},
		"a move": {
			[]string{"2024-01-02 Tom: I live in Linz.", "2024-03-01 Tom: We moved to Graz last week."},
			map[string]string{"Where do I live now?": "Graz", "Where did I live before?": "Linz"},
		},
		"typed in a hurry": {
			[]string{
				"2024-03-04 Tom: got the job at the bakery, start 1st july", "2024-03-05 Tom: my rent went from 900 to 975", "2024-03-06 Ana: recycling is weds",
				"2024-03-11 Ana: i dont eat fish",
			},
			map[string]string{"when do i start the job": "1 July 2024", "what was my previous rent": "900", "what day is recycling": "Wednesday", "doesnt ana eat fish": "No"},
		},
		"bursts": {
			[]string{
				"2024-01-08 Ana: van died on the bypass", "2024-01-08 Tom: what was it", "2024-01-08 Ana: clutch", "2024-01-08 Ana: 420 quid",
				"2024-02-12 Tom: who brought the flapjacks", "2024-02-12 Raj: Me!",
			},
			map[string]string{"how much was the clutch": "420", "who brought the flapjacks": "Raj"},
		},
		"like events": {
			[]string{
				"2023-10-02 Ana: I defrosted the freezer today.", "2024-01-15 Raj: I defrosted the freezer today.", "2024-03-20 Lena: I defrosted the freezer today.",
				"2024-03-21 Raj: The recycling goes out Monday night.", "2024-01-03 Tom: My rent is 850 a month from now on.",
			},
			map[string]string{
				"Who defrosted the freezer in January?": "Raj", "Who defrosted the freezer in December?": refused,
				"How much was my rent in March?": "850", "When was the freezer last defrosted?": "20 March 2024", "When does the recycling go out?": "Monday night",
			},
		},
		"family": {
			[]string{
				"2024-03-14 Mum: Grandpa's operation is on the 22nd, at St James hospital", "2024-03-14 Raj: I'll drive him",
				"2024-03-19 Tom: I ordered a new sofa from Ikea, the grey one", "2024-03-23 Tom: Raj forgot his charger at mine again",
			},
			map[string]string{"Who will drive Grandpa?": "Raj", "What did Raj forget?": "charger", "How much was the sofa?": refused},
		},
		"group": {
			[]string{
				"2024-03-02 Lena: The door code is 5521", "2024-03-02 Sofia: I live in Utrecht so I'll be a bit late",
				"2024-03-05 Yuki: I'm flying to Tokyo tomorrow, back on the 20th", "2024-03-05 Tom: I'm bringing the projector",
				"2024-03-13 Lena: I think Yuki paid the deposit", "2024-03-13 Lena: Tom broke his ankle skiing",
				"2024-03-21 Sofia: We moved to Delft last weekend!", "2024-03-22 Lena: New door code is 9034",
			},
			map[string]string{
				"What is the door code?": "9034", "Who is bringing the projector?": "Tom", "Who paid the deposit?": "Yuki",
				"Where did Yuki go?": "Tokyo", "When is Yuki back?": "20 March 2024", "What did Tom break?": "ankle",
				"Where does Sofia live?": "Delft", "What did Lena bake?": refused, "Does Lena have a dog?": refused, "Is Sofia married?": refused,
			},
		},
	} {
		m, err := evimem.Open(t.Context(), filepath.Join(t.TempDir(), "m.db"), options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = m.Close() })
		var turns []evimem.Turn
		for _, line := range c.lines {
			head, text, _ := strings.Cut(line, ": ")
			day, speaker, _ := strings.Cut(head, " ")
			at, _ := time.Parse(time.DateOnly, day)
			turns = append(turns, evimem.Turn{Speaker: speaker, Text: text, At: at})
		}
		if _, err := m.Add(t.Context(), turns...); err != nil {
			t.Fatal(err)
		}
		for text, want := range c.answers {
			a, err := m.Ask(t.Context(), evimem.Question{Text: text, At: time.Date(2024, time.April, 2, 12, 0, 0, 0, time.UTC)})
			if r := evimem.Report(a); err != nil || !strings.Contains(r.Text, want) || r.Abstained && r.Tier == memory.Exact {
				t.Errorf("%s: %s got %q (%s; %s; %v), want %q", name, text, r.Text, r.Tier, r.Reason, err, want)
			}
		}
	}
}
