package local_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
)

func TestALessonMarksTheAnswerOrItsSpeaker(t *testing.T) {
	var evidence []memory.Evidence
	for i, said := range []string{"Zoë: the café's shed key is under the blue pot", "Olu: sold the van", "Ines: the ladder was £40"} {
		speaker, text, _ := strings.Cut(said, ": ")
		turn := memory.Turn{ID: fmt.Sprint(i), Speaker: speaker, Text: text, At: time.Date(2021, time.March, 10+i, 9, 0, 0, 0, time.UTC)}
		evidence = append(evidence, memory.Evidence{ID: turn.ID, Position: i, Turns: []memory.Turn{turn}})
	}
	for _, c := range []struct {
		question, gold, answer string
		marked, replies        []string
	}{
		{"Where is the shed key?", "0", "under the blue pot", []string{"under the blue pot"}, []string{"under the blue pot"}},
		{"How much was the ladder?", "2", "£40", []string{"£40"}, []string{"£40"}},
		{"When was the van sold?", "1", "11 March 2021", []string{"Olu"}, []string{"that day"}},
		{"Does Olu still have the van?", "1", "No", []string{"Olu"}, []string{"no"}},
		{"How much was the van?", "", "", nil, []string{"unanswerable"}},
		{"Where is the shed key?", "0", "in the porch", nil, nil}, // no words say so
	} {
		lesson, ok := local.Teach(t.Context(), memory.Question{Text: c.question}, evidence,
			func(id string) bool { return id == c.gold },
			func(text string) float64 { return fitted.Flag(strings.TrimPrefix(text, "around ") == c.answer) })
		var marked []string
		for _, at := range lesson.Spans {
			marked = append(marked, lesson.Passage[at[0]:at[1]])
		}
		if ok != (c.replies != nil) || !slices.Equal(marked, c.marked) || !slices.Equal(lesson.Replies, c.replies) {
			t.Errorf("%s: marked %q, replies %q, %v", c.question, marked, lesson.Replies, ok)
		}
	}
}

func TestALessonDoesNotMarkTheTurnBeforeTheGoldOne(t *testing.T) {
	asked := memory.Turn{ID: "0", Speaker: "Olu", Text: "green or blue for the shed?"}
	reply := memory.Turn{ID: "1", Speaker: "Ines", Text: "make it blue"}
	evidence := []memory.Evidence{{ID: reply.ID, Position: 1, Turns: []memory.Turn{reply}, Previous: &asked}}
	lesson, _ := local.Teach(t.Context(), memory.Question{Text: "What colour is the shed?"}, evidence,
		func(id string) bool { return id == reply.ID },
		func(text string) float64 { return fitted.Flag(text == "blue") })
	at := strings.LastIndex(lesson.Passage, "blue")
	if want := [][2]int{{at, at + len("blue")}}; !strings.Contains(lesson.Passage, asked.Text) || !slices.Equal(lesson.Spans, want) {
		t.Errorf("marked %v of %q, want %v", lesson.Spans, lesson.Passage, want)
	}
}
