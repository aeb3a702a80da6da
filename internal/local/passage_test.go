package local

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

func TestMarkdownIsReadAsProse(t *testing.T) {
	for text, want := range map[string]string{
		"**Take these**\n\n- rope\n- a `torch`\n\nEnjoy!":              "Take these: rope, a torch. Enjoy!",
		"## Steps\n1. Unplug the pump and wait ten minutes\n2. Refill": "Steps: Unplug the pump and wait ten minutes. Refill",
		"Run:\n```sh\nmake all\n```":                                   "Run: make all",
		"| Plan | Price |\n|---|--:|\n| Gold | $9 |\n| Tin | $2 |":     "Plan: Gold, Price: $9. Plan: Tin, Price: $2.",
		"the code is a**b*7 - or -3":                                   "the code is a**b*7 - or -3",
		"it is **x9**Tq`7`z":                                           "it is **x9**Tq`7`z",
		"| Gate | 4471 |\n| Shed | 212 |":                              "Gate, 4471. Shed, 212.",
		"| not a table":                                                "| not a table",
	} {
		if got := strings.Join(strings.Fields(asProse(text)), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestABurstIsReadAsOneAndCitedWhole(t *testing.T) {
	var evidence []memory.Evidence
	start := time.Date(2024, time.May, 6, 9, 0, 0, 0, time.UTC)
	for i, said := range []struct {
		speaker, text string
		minute        time.Duration
	}{{"Bo", "what broke", 0}, {"Ida", "clutch", 1}, {"Ida", "420 quid", 1}, {"Ida", "ouch.", 2}, {"Ida", "off to work", 2}, {"Ida", "120", 60}, {"Ida", "150", 60}} {
		turn := memory.Turn{ID: strconv.Itoa(i), Speaker: said.speaker, Text: said.text, At: start.Add(said.minute * time.Minute)}
		evidence = append(evidence, memory.Evidence{ID: turn.ID, Turns: []memory.Turn{turn}, Position: i, Score: 0.125, Match: &memory.Match{}})
	}
	evidence[0], evidence[2] = evidence[2], evidence[0]
	var texts []string
	bursts := burstsOf(evidence)
	for _, b := range bursts {
		texts = append(texts, b.Turns[0].Text)
	}
	if want := []string{"clutch, 420 quid, ouch.", "what broke", "off to work", "120", "150"}; !slices.Equal(texts, want) {
		t.Errorf("got %q, want %q", texts, want)
	}
	if b := bursts[0]; !slices.Equal(b.parts, []string{"1", "2", "3"}) || b.Score != 0.375 || evidence[0].Turns[0].Text != "420 quid" {
		t.Errorf("got %+v from %+v", b, evidence[0])
	}
}
