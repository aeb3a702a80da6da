package evimem

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
)

// DefaultTokens is the budget of a context if none is given.
const DefaultTokens = 1000

// A Context is text for a prompt, with the turns in it.
type Context struct {
	Text     string `json:"context"`  // empty if no turn was found, or none fits
	Evidence []Hit  `json:"evidence"` // in order of time: [1] in the text is the first
}

// Context fills a budget of tokens with what a model needs to answer a question:
// the evidence that the loop finds, and the turns needed to read it. They are in
// order of time, dated, named and numbered. No chat model is called.
//
// If the question has no Text, it gives what an agent needs at the start: what
// the user has said of lasting facts, preferences and instructions, and the latest turns.
//
// The text has at most four bytes for each token. Asker, At and the Filter are read as in Ask.
func (m *Memory) Context(ctx context.Context, q Question, tokens int) (Context, error) {
	if tokens < 0 {
		return Context{}, fmt.Errorf("the budget is %d tokens; it cannot be negative", tokens)
	}
	q, err := m.settle(ctx, q)
	if err != nil {
		return Context{}, err
	}
	l := newLayout(q, min(cmp.Or(tokens, DefaultTokens), math.MaxInt32/4))
	if strings.TrimSpace(q.Text) == "" {
		err = m.chooseOpening(ctx, q, l)
	} else {
		err = m.chooseEvidence(ctx, q, l)
	}
	if err != nil {
		return Context{}, err
	}
	return l.finish(), nil
}

// A hit lends a share of its score to the turns beside it, by their distance: the
// one before may be what it replies to, and those after may answer or correct it.
var neighbourShares = map[int]float64{-1: 0.15, 1: 0.15, 2: 0.05}

const (
	hitsReadAround = 5
	// costExponent is how much a turn's size counts against it, from 0 to 1.
	costExponent = 0.5
)

func (m *Memory) chooseEvidence(ctx context.Context, q Question, l *layout) error {
	config := iris.Default()
	config.NoAnswer = true
	loop, err := iris.New(config, m.opts.Models.LocalRoles())
	if err != nil {
		return err
	}
	found, err := m.store.Ask(ctx, loop.Ask, q)
	if err != nil {
		return err
	}
	terms, lines := english.Terms(q.Text), map[string]line{}
	credit := func(t Turn, position int, score float64) {
		if _, known := lines[t.ID]; !known {
			lines[t.ID] = newLine(t, position, excerpt.Focus(t.Content(), terms, l.turnTokens))
		}
		credited := lines[t.ID]
		credited.Score += score
		lines[t.ID] = credited
	}
	for rank, e := range found.Evidence {
		credit(e.Turns[0], e.Position, e.Score)
		if rank >= hitsReadAround {
			continue
		}
		near, err := m.store.Retrieve(ctx, Query{Around: e.Turns[0].ID, Limit: 5, Filter: q.Filter})
		if err != nil {
			return err
		}
		for _, n := range near {
			if share := neighbourShares[n.Position-e.Position]; share > 0 {
				credit(n.Turns[0], n.Position, share*e.Score)
			}
		}
	}
	worth := func(a line) float64 { return a.Score / math.Pow(float64(a.size()), costExponent) }
	for _, next := range slices.SortedFunc(maps.Values(lines), func(a, b line) int {
		return cmp.Or(cmp.Compare(worth(b), worth(a)), b.position-a.position)
	}) {
		l.add(next, l.budget)
	}
	return nil
}

// A line is a turn as a context shows it.
type line struct {
	Hit
	position int // those of consecutive turns differ by 1
	text     string
}

// newLine indents all but the first line of a text, so that none can pass for another turn or a heading.
func newLine(t Turn, position int, text string) line {
	rows := strings.FieldsFunc(text, breaksLine)
	return line{Hit{Turn: t}, position, oneLine(cmp.Or(t.Speaker, "?")) + ": " + strings.Join(rows, "\n ")}
}

// breaksLine counts control characters, so that none reaches a terminal.
func breaksLine(r rune) bool { return r != '\t' && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }

func oneLine(name string) string { return strings.Join(strings.FieldsFunc(name, breaksLine), " ") }

func (l line) size() int { return sizeOf(l.text) + len("[10] \n") }

// sizeOf counts quarters of a token: bytes, or more in scripts that take more tokens.
func sizeOf(text string) int { return max(len(text), 4*english.EstimateTokens(text)-3) }

const dayLayout = "Mon 2006-01-02"

func (l line) day() string {
	if l.At.IsZero() {
		return "Undated"
	}
	return l.At.Format(dayLayout)
}

// A layout gathers lines within a budget, best first, and writes them in order of time.
type layout struct {
	preamble     string
	budget, used int // by sizeOf
	turnTokens   int // the most that one turn may take
	lines        []line
	taken        map[string]bool // IDs
	headings     map[string]bool
}

func newLayout(q Question, tokens int) *layout {
	l := &layout{budget: 4 * tokens, turnTokens: min(max(tokens/3, min(tokens/2, 60)), excerpt.MaxTurnTokens), taken: map[string]bool{}, headings: map[string]bool{}}
	if l.preamble = "Today is " + q.At.Format(dayLayout) + "."; q.Asker != "" && names.Unnamed(q.Asker) == "" {
		l.preamble += " The user is " + oneLine(q.Asker) + "."
	}
	if sizeOf(l.preamble) > l.budget/4 {
		l.preamble = ""
	}
	l.used = sizeOf(l.preamble)
	return l
}

// add takes a line unless all would then come to more than a limit, and reports whether it has it.
func (l *layout) add(next line, limit int) bool {
	size := next.size()
	if !l.headings[next.day()+next.Source] {
		size += len("\n" + next.day() + "\n")
	}
	if !l.taken[next.ID] && l.used+size <= limit {
		l.taken[next.ID], l.headings[next.day()+next.Source] = true, true
		l.lines, l.used = append(l.lines, next), l.used+size
	}
	return l.taken[next.ID]
}

// finish drops the last lines taken if add has underrated the headings.
func (l *layout) finish() Context {
	for lines := l.lines; len(lines) > 0; {
		c := l.write(lines)
		excess := sizeOf(c.Text) - l.budget
		if excess <= 0 {
			return c
		}
		for ; excess > 0 && len(lines) > 0; lines = lines[:len(lines)-1] {
			excess -= lines[len(lines)-1].size()
		}
	}
	return Context{Evidence: []Hit{}}
}

// write heads each day, names the source when it changes, and leaves a blank line where turns are left out.
func (l *layout) write(lines []line) (c Context) {
	lines = slices.SortedFunc(slices.Values(lines), func(a, b line) int { return cmp.Or(a.At.Compare(b.At), a.position-b.position) })
	rows := []string{l.preamble}
	before := line{Hit: Hit{Turn: Turn{Source: lacemem.DefaultSource}}}
	for i, next := range lines {
		switch {
		case next.Source != before.Source && next.Source != "":
			rows = append(rows, "", next.day()+" in "+oneLine(next.Source))
		case i == 0 || next.day() != before.day():
			rows = append(rows, "", next.day())
		case next.position != before.position+1 || !next.Follows(before.Turn):
			rows = append(rows, "")
		}
		rows, before = append(rows, fmt.Sprintf("[%d] %s", i+1, next.text)), next
		c.Evidence = append(c.Evidence, next.Hit)
	}
	c.Text = strings.TrimSpace(strings.Join(rows, "\n"))
	return c
}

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
