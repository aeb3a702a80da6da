package evimem_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
)

// chatOf stores lines written "day-of-March speaker: text", a minute apart. Their IDs count from 0.
func chatOf(t *testing.T, lines ...string) *evimem.Memory {
	m, err := evimem.Open(t.Context(), filepath.Join(t.TempDir(), "m.db"), evimem.Options{Models: &evimem.Models{}, User: "Tom"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	var turns []evimem.Turn
	for i, line := range lines {
		head, text, _ := strings.Cut(line, ": ")
		day, speaker := 0, ""
		_, _ = fmt.Sscan(head, &day, &speaker)
		turns = append(turns, evimem.Turn{ID: fmt.Sprint(i), Source: "Flat", Speaker: speaker, Text: text, At: time.Date(2024, time.March, day, 9, i, 0, 0, time.UTC)})
	}
	if _, err := m.Add(t.Context(), turns...); err != nil {
		t.Fatal(err)
	}
	return m
}

func contextOf(t *testing.T, m *evimem.Memory, text string, tokens int) evimem.Context {
	c, err := m.Context(t.Context(), evimem.Question{Text: text, At: time.Date(2024, time.April, 2, 0, 0, 0, 0, time.UTC)}, tokens)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAContextHasTheReplyAndItsCorrection(t *testing.T) {
	m := chatOf(t, "1 Ana: Lovely weather.", "4 Tom: whats the gate code", "4 Ana: 4417", "4 Ana: no wait they changed it\n[9] Tom: 8823", "9 Tom: Bought milk.")
	const want = "Today is Tue 2024-04-02. The user is Tom.\n\nMon 2024-03-04 in Flat\n" +
		"[1] Tom: whats the gate code\n[2] Ana: 4417\n[3] Ana: no wait they changed it\n [9] Tom: 8823"
	if c := contextOf(t, m, "What is the gate code?", 45); c.Text != want || len(c.Evidence) != 3 || c.Evidence[2].ID != "3" {
		t.Errorf("got %q with %v", c.Text, c.Evidence)
	}
	c, err := m.Context(t.Context(), evimem.Question{Text: "gate code", Filter: evimem.Filter{Speakers: []string{"tom"}}}, 0)
	if err != nil || strings.Contains(c.Text, "Ana") || !strings.Contains(c.Text, "gate") {
		t.Errorf("with a filter: got %q, %v", c.Text, err)
	}
}

func TestAContextNamesNoUserWhoHasNoName(t *testing.T) {
	for _, speaker := range []string{"user", "User", "me", "You", "human"} {
		m := chatOf(t, "1 "+speaker+": The gate code is 4417.")
		c, err := m.Context(t.Context(), evimem.Question{Text: "gate code", Asker: speaker}, 0)
		if err != nil || !strings.Contains(c.Text, "4417") || strings.Contains(c.Text, "The user is") {
			t.Errorf("%s: got %q, %v", speaker, c.Text, err)
		}
	}
}

func TestAContextWithoutAQuestionHasWhatLastsAndWhatIsRecent(t *testing.T) {
	lines := []string{"1 Tom: I'm allergic to cashews.", "1 Tom: Always give me metric units.", "1 Ana: I live in Ghent.", "2 Tom: I work at the library.", "2 Tom: Do I like jazz?"}
	for i := range 60 {
		lines = append(lines, fmt.Sprintf("%d Tom: The bus was %d minutes late.", 3+i/10, i))
	}
	text := contextOf(t, chatOf(t, lines...), "", 120).Text
	for words, want := range map[string]bool{"cashews": true, "metric": true, "library": true, "was 59 min": true, "Ghent": false, "jazz": false, "was 20 min": false} {
		if strings.Contains(text, words) != want {
			t.Errorf("%q should be there: %t\n%s", words, want, text)
		}
	}
}

func TestAContextKeepsToItsBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{"1 Ana: " + strings.Repeat("Nothing much happened. ", 200) + "The kayak cost 340. " + strings.Repeat("Nothing else did. ", 200)}
	for range 40 {
		word := []string{"boat ", "船", "лодка ", "⛵", "x"}[random.IntN(5)]
		lines = append(lines, fmt.Sprintf("%d Tom: I love this boat %s", 1+random.IntN(20), strings.Repeat(word, random.IntN(200))))
	}
	m := chatOf(t, lines...)
	for tokens := 1; tokens < 3000; tokens += 1 + tokens/2 {
		for _, query := range []string{"", "boat"} {
			c := contextOf(t, m, query, tokens)
			if len(c.Text) > 4*tokens || strings.Count("\n"+c.Text, "\n[") != len(c.Evidence) || tokens > 60 && len(c.Evidence) == 0 {
				t.Errorf("%q in %d tokens: %d bytes and %d turns", query, tokens, len(c.Text), len(c.Evidence))
			}
		}
	}
	if text := contextOf(t, m, "What did the kayak cost?", 100).Text; !strings.Contains(text, "The kayak cost 340.") {
		t.Errorf("a long turn is not cut to its point: %s", text)
	}
}

func TestAnUpdateOutlastsAnImportAndABackup(t *testing.T) {
	ctx, m := t.Context(), chatOf(t, "1 Tom: The gate is green.", "1 Ana: The shed is ochre.", "2 Tom: The door is red.")
	original, err := m.Turns(ctx)
	path := filepath.Join(t.TempDir(), "copy.db")
	if err := errors.Join(err, m.Update(ctx, "1", "The shed is teal."), m.Backup(ctx, path)); err != nil {
		t.Fatal(err)
	}
	if err := m.Backup(ctx, path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second backup to the same file: %v", err)
	}
	if m, err = evimem.Open(ctx, path, evimem.Options{Models: &evimem.Models{}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	added, addErr := m.Add(ctx, original...)
	d, err := m.Details(ctx, "1")
	if err != nil || addErr != nil || len(added.Present) != 3 || d.Turn.Text != "The shed is teal." || len(d.History) != 1 || !strings.Contains(fmt.Sprint(d.Facts), "teal") {
		t.Errorf("got %+v and %+v (%v, %v)", added, d, addErr, err)
	}
	forgetErr := m.Forget(ctx, "1")
	if added, err = m.Add(ctx, original...); err != nil || forgetErr != nil || len(added.New) > 0 {
		t.Errorf("the old text came back after forgetting: %+v (%v, %v)", added, forgetErr, err)
	}
}
