package local

import (
	"context"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
)

// A Lesson is what the Reader and the Checker are given for one question, with what they should make of it.
type Lesson struct {
	Question string   `json:"question"`
	Passage  string   `json:"passage"`
	Spans    [][2]int `json:"spans"` // in bytes; none if the passage has no answer
	Prompt   string   `json:"prompt"`
	Replies  []string `json:"replies"`
}

// Teach makes the lesson of a labelled question, for scripts/tune.py. isGold tells the turns that hold
// the answer, and gain says how good an answer is. An answer that takes several turns makes no lesson.
func Teach(ctx context.Context, q memory.Question, evidence []memory.Evidence, isGold func(id string) bool, gain func(answer string) float64) (_ Lesson, ok bool) {
	d := newDraft(ctx, q, evidence)
	if len(d.lines) == 0 || d.foreign || d.wholePeriod() {
		return Lesson{}, false
	}
	// A line of context is cited by the parts of the line that it comes before, and is no gold for that.
	gold := slices.DeleteFunc(slices.Clone(d.lines), func(l *line) bool {
		return !isGold(l.turn.ID) && (l.context || !slices.ContainsFunc(l.parts, isGold))
	})
	for _, l := range gold {
		d.spans = append(d.spans, span{in: l, chance: 1}) // as a Reader that is right would
	}
	lesson := Lesson{Question: d.asked(), Passage: d.inOrder(), Prompt: d.prompt()}
	if len(gold) == 0 {
		lesson.Replies = []string{noReply}
		return lesson, true
	}
	for _, c := range d.bestAnswers(gold, gain) {
		if lesson.Spans = append(lesson.Spans, c.at.inPassage()); !slices.Contains(lesson.Replies, c.reply) {
			lesson.Replies = append(lesson.Replies, c.reply)
		}
	}
	return lesson, len(lesson.Spans) > 0
}

// bestAnswers tries every run of words in the gold lines, and returns the best candidates that those lines give.
func (d *draft) bestAnswers(gold []*line, gain func(string) float64) []candidate {
	const mostWords, perWord, nearly = 14, 0.01, 0.035
	for _, l := range gold {
		words := aWord.FindAllStringIndex(l.text, -1)
		for i, first := range words {
			for _, last := range words[i:min(len(words), i+mostWords)] {
				if s := (span{l, first[0], last[1], 0}).wholeWords(); s.from < s.to && !slices.ContainsFunc(d.spans, s.same) {
					d.spans = append(d.spans, s)
				}
			}
		}
	}
	all := d.candidates()
	for i, c := range all {
		if d.Kind == question.YesNo || d.Kind == question.Choice && !slices.Contains(gold, c.at.in) {
			all[i].at, all[i].sources = span{in: gold[len(gold)-1]}, nil // the last word on the matter
		}
	}
	all = slices.DeleteFunc(all, func(c candidate) bool {
		return !slices.Contains(gold, c.at.in) || len(c.sources) > 1 || c.reply == "" || gain(c.text) == 0
	})
	worth := func(c candidate) float64 { return gain(c.text) - perWord*float64(len(strings.Fields(c.at.String()))) }
	best := highest(all, worth)
	return slices.DeleteFunc(all, func(c candidate) bool { return worth(c) < best-nearly })
}
