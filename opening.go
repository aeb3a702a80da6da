package evimem

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
)

const (
	lastingShare   = 0.7  // of the budget, unless the latest turns leave more
	readBytes      = 1000 // further into a turn, it is likely a pasted document
	shortTurnBytes = 200  // up to this size a turn is given whole
	subjectTurns   = 5000 // how far back the user's subjects are looked for
)

// chooseOpening fills a context that has no question.
func (m *Memory) chooseOpening(ctx context.Context, q Question, l *layout) error {
	turns, err := m.store.Timeline(ctx, q.Filter)
	tomorrow := q.At.AddDate(0, 0, 1) // what came after the day of the question is not recent on it
	turns = slices.DeleteFunc(turns, func(t *Turn) bool { return !t.At.Before(tomorrow) })
	var users []line // the latest first
	for i, t := range slices.Backward(turns) {
		if !t.ByAssistant() && (q.Asker == "" || len(q.Speakers) > 0 || t.Speaker == q.Asker) {
			users = append(users, line{Hit{Turn: *t}, i, t.Text[:min(len(t.Text), readBytes)]})
		}
	}
	lasting := slices.Concat(statements(users), lastWords(users[:min(len(users), subjectTurns)]))
	addLasting := func(limit int) {
		for _, next := range lasting {
			l.add(newLine(next.Turn, next.position, excerpt.Focus(next.text, nil, l.turnTokens)), limit)
		}
	}
	addLasting(int(lastingShare * float64(l.budget)))
	for i, t := range slices.Backward(turns) {
		if !l.add(newLine(*t, i, excerpt.Focus(t.Content(), nil, l.turnTokens/2)), l.budget) {
			break
		}
	}
	addLasting(l.budget)
	return err
}

// lastingCues find the sentences, in lower-case English, that stay true or in
// force. The first kind does most harm if it is missed.
var lastingCues = []*regexp.Regexp{
	// Instructions, and what limits a person.
	regexp.MustCompile(`\b(from now on|going forward|call me [a-z]+\W*$|my name('s| is)|allerg|intoleran|vegan\b|vegetarian|i('m| am) (diabetic|pregnant)` +
		`|i (can't|cannot|don't|do not) (eat|drink|drive)|i('d)? prefer|(answers|replies|responses) (short|brief|in ))` +
		`|(^|please )(remember that|(always|never|don't( ever)?|do not) (answer|reply|respond|use|give|write|show|include|suggest|recommend|call|ask|add|send|book|schedule|mention|keep|put|cite|run))\b` +
		`|^(please )?(answer|reply|respond|write) (to me )?(only )?in `),
	// Facts, tastes and habits, and their ends.
	regexp.MustCompile(`\b(i|we)('ve)? (now |just |still |also |really )?(live|work (at|as|for|in|on)|run (the|an?)|study|teach|speak|own (an?|two)|moved to|use|always|never|usually|no longer|quit` +
		`|like|love|hate|can't stand|(don't|do not) like|have (an?|two|three) (\S+ )?(son|daughter|kid|child|dog|cat))` +
		`|\bi('m| am) (an? |from |based |married|\d\d\b)|\b(my|our) (new )?(favou?rite|birthday|address|job|wife|husband|partner|son|daughter|dog|cat)\b.{0,20}\bis\b|^i\b.* (any ?more\b|now\W*$)`),
}

// statements returns the turns that have one of the lastingCues, kind by kind and
// otherwise in the order given. Of a long turn it keeps only those sentences.
func statements(turns []line) []line {
	kinds, said := make([][]line, len(lastingCues)), map[string]bool{}
	for _, t := range turns {
		var kept []string
		kind := len(lastingCues)
		for _, span := range english.Sentences(t.text) {
			sentence := strings.TrimSpace(t.text[span.Start:span.End])
			plain := strings.ReplaceAll(strings.ToLower(sentence), "’", "'")
			i := slices.IndexFunc(lastingCues, func(cue *regexp.Regexp) bool { return cue.MatchString(plain) })
			if i >= 0 && !strings.HasSuffix(plain, "?") && !said[t.Speaker+plain] {
				kept, kind, said[t.Speaker+plain] = append(kept, sentence), min(kind, i), true
			}
		}
		if len(t.text) > shortTurnBytes {
			t.text = "… " + strings.Join(kept, " … ") + " …"
		}
		if len(kept) > 0 {
			kinds[kind] = append(kinds[kind], t)
		}
	}
	return slices.Concat(kinds...)
}

// lastWords returns the latest turn on each subject that comes up on several days,
// those with most to say first. A subject is a word that is not a common one. The
// turns are given with the latest first.
func lastWords(turns []line) (chosen []line) {
	type subject struct {
		latest, days int
		day          string
	}
	subjects := map[string]subject{}
	for i, t := range turns {
		for _, word := range english.Words(t.text) {
			if s, known := subjects[word]; len(word) > 2 && !english.IsCommon(word) && !english.IsFunctionWord(word) && s.day != t.SessionKey() {
				if !known {
					s.latest = i
				}
				subjects[word] = subject{s.latest, s.days + 1, t.SessionKey()}
			}
		}
	}
	returns := make([]int, len(turns)) // how often the user came back to the subjects that each turn ends
	for _, s := range subjects {
		returns[s.latest] += min(s.days-1, 3)
	}
	for i, t := range turns {
		if returns[i] > 0 && !strings.HasSuffix(t.text, "?") {
			t.Score, t.text = float64(returns[i])/math.Sqrt(float64(len(t.text)+shortTurnBytes)), t.Content()
			chosen = append(chosen, t)
		}
	}
	slices.SortStableFunc(chosen, func(a, b line) int { return cmp.Compare(b.Score, a.Score) })
	return chosen
}
