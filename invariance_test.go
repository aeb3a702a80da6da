package evimem_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// A telling is one way to tell a fixed story. None of its fields should change an answer.
type telling struct {
	seed        uint64
	turns       int // with the unrelated ones
	user, other string
	otherRole   memory.Role
	asked       time.Time
}

var story = []string{
	"The door code is 1234.", "I parked the van on level 3.", "I sold my kayak yesterday.",
	"I keep five beehives.", "My dentist is called Okoro.", "The door code is 9876.",
}

// storyAnswers has what each answer must hold. USER stands for the user's name.
var storyAnswers = map[string]string{
	"What is the door code?":          "9876",
	"Where did I park the van?":       "level 3",
	"Where did USER park the van?":    "level 3",
	"When did I sell my kayak?":       "2 March 2021",
	"How many beehives do I keep?":    "five",
	"What is my dentist called?":      "Okoro",
	"Did I sell my kayak?":            "Yes",
	"Which trombone did I buy in Oz?": memory.NotMentioned,
}

// conversation gives each line of the story a day, and scatters unrelated talk around it.
func (tl telling) conversation() (turns []evimem.Turn) {
	random := rand.New(rand.NewPCG(tl.seed, 1))
	pick := func(choices string) string { all := strings.Split(choices, "|"); return all[random.IntN(len(all))] }
	days := make([][]string, len(story))
	for day, line := range story {
		days[day] = []string{line}
	}
	for range tl.turns/2 - len(story) {
		day := random.IntN(len(days))
		line := pick("The soup|That film|The weather|Our meeting|The bus|This tea") + " was " + pick("cold|slow|lovely|dull|strange") + " " + pick("again.|at first.|all along.")
		days[day] = slices.Insert(days[day], random.IntN(len(days[day])+1), line)
	}
	for day, lines := range days {
		for i, line := range lines {
			at := march(1 + day).Add(time.Duration(2*i) * time.Minute)
			turns = append(turns,
				evimem.Turn{Speaker: tl.user, Text: line, At: at},
				evimem.Turn{Speaker: tl.other, Role: tl.otherRole, Text: pick("Noted.|I see.|Good to know."), At: at.Add(time.Minute)})
		}
	}
	return turns
}

// tellings are the two sizes and three bots at which answers once differed, and some drawn at random.
func tellings() (all []telling) {
	for _, turns := range []int{58, 66} {
		all = append(all,
			telling{1, turns, "user", "assistant", "", march(20)},
			telling{1, turns, "user", "Claude", memory.Assistant, march(20)},
			telling{1, turns, "user", "Claude", "", march(20)})
	}
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 2))
		all = append(all, telling{
			seed: seed, turns: 2 * (len(story) + random.IntN(int(1+12*seed))),
			user:      []string{"Ilse", "Kwame", "Noor", "Zoë"}[random.IntN(4)],
			other:     []string{"Bram", "bot", "Gemini"}[random.IntN(3)],
			otherRole: []memory.Role{"", memory.Assistant}[random.IntN(2)],
			asked:     march(20).AddDate(0, 0, random.IntN(2000)*random.IntN(2)),
		})
	}
	return all
}

func checkTellings(t *testing.T, models *evimem.Models, tellings []telling) {
	first := map[string]string{}
	for _, tl := range tellings {
		m := open(t, newPath(t), evimem.Options{Models: models, User: tl.user})
		add(t, m, tl.conversation()...)
		for text, want := range storyAnswers {
			a, err := m.Ask(t.Context(), evimem.Question{Text: strings.ReplaceAll(text, "USER", tl.user), At: tl.asked})
			must(t, err)
			if first[text] == "" {
				first[text] = a.Text
			}
			if !strings.Contains(a.Text, want) || a.Text != first[text] {
				t.Errorf("%s: %s got %q %s, want %q, and the same as %q", fmt.Sprint(tl), text, a.Text, a.Reason, want, first[text])
			}
		}
	}
}

func TestAnswersDoNotDependOnTheTelling(t *testing.T) {
	t.Run("rules alone", func(t *testing.T) { checkTellings(t, &evimem.Models{}, tellings()) })
	t.Run("default models", func(t *testing.T) {
		all := tellings()
		checkTellings(t, withDefaults(t).Models, []telling{all[0], all[4], all[7], all[9]}) // each takes the readers some seconds
	})
}
