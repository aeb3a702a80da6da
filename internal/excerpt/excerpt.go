// Package excerpt lays evidence out for a model to read: chosen by rank within
// a budget, then put in the order in which it was said.
package excerpt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

const (
	// usualInContext is how many of the best hits get the whole turn before them.
	usualInContext = 12
	// MaxTurnTokens keeps one pasted document from using up the budget.
	MaxTurnTokens = 600
	maxNoteTokens = 1500
	maxFacts      = 6
	// FreshShare of the budget is kept for what the last round found.
	FreshShare = 0.3
)

// An Excerpt is evidence ready to go into a prompt.
type Excerpt struct {
	// Lines hold conversation text, so a template must pass each through data.
	Lines []string
	// Shown is how many leading items of the pool are included.
	Shown int
	// Tokens is the estimated size of Lines.
	Tokens int

	// Evidence is the items of the pool that are included.
	Evidence []memory.Evidence

	messages []*message // by number, from 1, with those of Options.After
	earlier  int        // how many those are
}

// Options say what to lay out.
type Options struct {
	Question string
	Pool     []memory.Evidence // best first
	// Fresh is the part of Pool that must be seen whatever its rank, best
	// first. It is marked as new.
	Fresh []memory.Evidence
	// Tokens is the budget; 0 includes everything in full. The best item of
	// Pool and of Fresh are included even if they exceed it.
	Tokens int
	// After is the excerpt that this one goes on from, if any. Its messages, and
	// those before it, are not repeated and can still be cited.
	After Excerpt

	// TurnTokens is the size to which a turn is cut; 0 is MaxTurnTokens.
	TurnTokens int
	// InContext is how many of the best hits get the whole turn before them, and not just a question that it ends in.
	InContext int
}

// New chooses and lays out the evidence.
func New(o Options) Excerpt {
	o.TurnTokens, o.InContext = cmp.Or(o.TurnTokens, MaxTurnTokens), cmp.Or(o.InContext, usualInContext)
	b := builder{Options: o, terms: english.Terms(o.Question), byTurn: map[string]*message{}, added: map[string]bool{}, headings: map[string]bool{}}
	b.fill(o.Fresh, int(FreshShare*float64(o.Tokens)))
	shown := b.fill(o.Pool, o.Tokens)
	for _, e := range o.Fresh {
		for _, t := range append(slices.Clip(e.Turns), noteOf(e)) {
			if m := b.byTurn[t.ID]; m != nil && b.added[e.ID] {
				m.fresh = true
			}
		}
	}
	x := b.layOut()
	x.Shown, x.Tokens, x.Evidence = shown, b.used, o.Pool[:shown]
	return x
}

// Cited returns the IDs of the evidence behind the given message numbers.
func (x Excerpt) Cited(numbers []int) []string {
	var ids []string
	for _, m := range x.numbered(numbers) {
		ids = append(ids, m.evidence...)
	}
	return names.Distinct(ids)
}

// Quoted returns all that was shown of the messages with the given numbers, their days included.
func (x Excerpt) Quoted(numbers []int) string {
	var parts []string
	for _, m := range x.numbered(numbers) {
		parts = append(parts, Date(m.turn.At), m.turn.Speaker, m.text, m.dates)
	}
	return strings.Join(parts, " ")
}

// Again lays out once more, under their numbers, the messages behind some of the evidence, each cut
// to the budget of tokens. It returns no lines if they are all of the messages.
func (x Excerpt) Again(evidence []memory.Evidence, question string, tokens int) (lines []string) {
	terms, last, rest := english.Terms(question), "", 0
	for i, m := range x.messages {
		if !slices.ContainsFunc(evidence, func(e memory.Evidence) bool { return slices.Contains(m.evidence, e.ID) }) {
			rest++
			continue
		}
		if said := heading(m.turn); said != last {
			lines, last = append(lines, said), said
		}
		cut := message{turn: m.turn, text: Focus(m.text, terms, tokens), note: m.note}
		cut.resolveDates()
		lines = append(lines, cut.lines(i+1)...)
	}
	if rest == 0 {
		return nil
	}
	return lines
}

// Numbers lists those of all the messages.
func (x Excerpt) Numbers() (numbers []int) {
	for i := range x.messages {
		numbers = append(numbers, i+1)
	}
	return numbers
}

// IsNew reports whether a number is that of a message which Options.After lacked.
func (x Excerpt) IsNew(number int) bool { return number > x.earlier && number <= len(x.messages) }

// numbered drops a number that was not offered.
func (x Excerpt) numbered(numbers []int) (messages []*message) {
	for _, n := range numbers {
		if n >= 1 && n <= len(x.messages) {
			messages = append(messages, x.messages[n-1])
		}
	}
	return messages
}

type message struct {
	turn     memory.Turn
	order    int
	text     string
	dates    string
	facts    []string
	evidence []string
	fresh    bool
	note     bool // a store's own text rather than a turn
}

type builder struct {
	Options
	terms    []string
	byTurn   map[string]*message
	added    map[string]bool // by evidence ID
	headings map[string]bool
	messages []*message
	used     int // tokens
}

// fill adds evidence in order until the budget is met, and returns how much.
func (b *builder) fill(evidence []memory.Evidence, budget int) int {
	for rank, e := range evidence {
		if b.added[e.ID] {
			continue
		}
		parts := slices.DeleteFunc(b.messagesOf(e, b.Tokens == 0 || rank < b.InContext), func(m *message) bool {
			return slices.ContainsFunc(b.After.messages, func(old *message) bool { return old.turn.ID == m.turn.ID && len(old.text) >= len(m.text) })
		})
		cost := 0
		for _, m := range parts {
			cost += b.cost(m)
		}
		if b.Tokens != 0 && rank > 0 && b.used+cost > budget {
			return rank
		}
		for _, m := range parts {
			b.merge(m)
		}
		b.used += cost
		b.added[e.ID] = true
	}
	return len(evidence)
}

// messagesOf is what it takes to show one piece of evidence.
func (b *builder) messagesOf(e memory.Evidence, detailed bool) []*message {
	var parts []*message
	if e.Text != "" {
		parts = append(parts, &message{turn: noteOf(e), order: e.Position, text: b.focus(e.Text, maxNoteTokens), evidence: []string{e.ID}, note: true})
		if !e.Verbatim {
			return parts
		}
	}
	if e.Previous != nil {
		if text := b.context(*e.Previous, detailed); text != "" {
			parts = append(parts, &message{turn: *e.Previous, order: e.Position - 1, text: text})
		}
	}
	for i, t := range e.Turns {
		m := &message{turn: t, order: e.PositionOf(i), text: b.focus(t.Content(), b.TurnTokens), evidence: []string{e.ID}}
		if detailed && i == 0 && e.ID != t.ID { // the facts of a whole turn only repeat it, at times wrongly
			for _, f := range e.Facts[:min(len(e.Facts), maxFacts)] {
				m.facts = append(m.facts, Focus(f.String(), b.terms, MaxTurnTokens/maxFacts))
			}
		}
		parts = append(parts, m)
	}
	for _, m := range parts {
		m.resolveDates()
	}
	return parts
}

func (b *builder) focus(text string, tokens int) string {
	if b.Tokens == 0 {
		return text
	}
	focused := Focus(text, b.terms, tokens)
	if strings.HasPrefix(focused, ellipsis) && focused != text { // a long message tends to open with what it is about
		opening := Focus(english.FirstSentence(text), nil, tokens/5)
		if rest := Focus(text, b.terms, tokens-english.EstimateTokens(opening)); strings.HasPrefix(rest, ellipsis) {
			return strings.TrimSuffix(opening, " "+ellipsis) + " " + rest
		}
	}
	return focused
}

const noteSpeaker = "(from memory)"

// noteOf stands for the evidence's own text among the turns.
func noteOf(e memory.Evidence) memory.Turn {
	note := memory.Turn{ID: "\x00note " + e.ID, Speaker: noteSpeaker, At: e.At}
	if len(e.Turns) > 0 {
		note.Source, note.Session = e.Turns[0].Source, e.Turns[0].Session
		if e.At.IsZero() {
			note.At = e.Turns[0].At
		}
	}
	return note
}

func (m *message) resolveDates() {
	if m.note { // a note's relative dates may count from any day
		return
	}
	var resolved []string
	for _, d := range dates.InTurn(m.text, m.turn) {
		if d.Relative && !d.Period.IsZero() && d.Period.String() != dates.DayOf(m.turn.At).String() { // the heading has the day itself
			sign := " = "
			if d.Vague {
				sign = " = roughly "
			}
			if d.Since {
				sign += "since "
			}
			resolved = append(resolved, `"`+d.Text+`"`+sign+d.Period.String())
		}
	}
	m.dates = strings.Join(resolved, "; ")
}

// context is as much of the previous turn as a reply needs to make sense.
func (b *builder) context(previous memory.Turn, detailed bool) string {
	if detailed {
		return Focus(previous.Content(), b.terms, b.TurnTokens/4)
	}
	asked := LastQuestion(previous.Text)
	if asked != "" && asked != strings.TrimSpace(previous.Text) {
		return ellipsis + " " + asked
	}
	return asked
}

// cost is the tokens that merging m would add.
func (b *builder) cost(m *message) int {
	const numbering = 3 // and the mark of a gap
	cost := numbering + english.EstimateTokens(strings.Join(m.lines(0), " "))
	if !b.headings[heading(m.turn)] {
		cost += english.EstimateTokens(heading(m.turn))
	}
	if held := b.byTurn[m.turn.ID]; held != nil {
		if len(held.text) >= len(m.text) {
			return english.EstimateTokens(strings.Join(m.facts, "; "))
		}
		cost -= english.EstimateTokens(held.text)
	}
	return cost
}

func (b *builder) merge(m *message) {
	held := b.byTurn[m.turn.ID]
	if held == nil {
		b.byTurn[m.turn.ID], b.headings[heading(m.turn)] = m, true
		b.messages = append(b.messages, m)
		return
	}
	if len(m.text) > len(held.text) {
		held.text, held.dates = m.text, m.dates
	}
	held.facts = append(held.facts, m.facts...)
	held.evidence = append(held.evidence, m.evidence...)
}

func (b *builder) layOut() Excerpt {
	slices.SortStableFunc(b.messages, func(m, n *message) int { return cmp.Compare(m.order, n.order) })
	x := Excerpt{messages: slices.Concat(b.After.messages, b.messages), earlier: len(b.After.messages)}
	for i, m := range b.messages {
		switch {
		case i == 0 || heading(m.turn) != heading(b.messages[i-1].turn) || !m.turn.Follows(b.messages[i-1].turn):
			x.Lines = append(x.Lines, heading(m.turn))
		case m.order > b.messages[i-1].order+1:
			x.Lines = append(x.Lines, ellipsis)
		}
		x.Lines = append(x.Lines, m.lines(len(b.After.messages)+i+1)...)
	}
	return x
}

func heading(t memory.Turn) string {
	if t.Speaker == noteSpeaker && t.At.IsZero() {
		return "# Of no one day"
	}
	return "# Said on " + cmp.Or(Date(t.At), "an unknown date")
}

// Date spells a day out with its weekday, which models cannot work out. It is
// empty for the zero time.
func Date(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("Monday 2 January 2006")
}

func (m *message) lines(number int) []string {
	label := fmt.Sprintf("[%d]", number)
	if m.fresh {
		label = fmt.Sprintf("[%d, new]", number)
	}
	lines := []string{label + " " + m.turn.Speaker + ": " + m.text}
	if m.dates != "" {
		lines = append(lines, "> dates: "+m.dates)
	}
	if len(m.facts) > 0 {
		lines = append(lines, "> facts: "+strings.Join(m.facts, "; "))
	}
	return lines
}

// Transcript lays turns out in the order given, numbered from 1, under the day
// and time at which they were said. A turn is cut to the budget of tokens. As
// with [Excerpt.Lines], a template must pass each line through data.
func Transcript(turns []memory.Turn, tokens int) []string {
	var lines []string
	last := ""
	for i, t := range turns {
		said := heading(t)
		if !t.At.IsZero() {
			said += t.At.Format(" at 15:04")
		}
		if said != last {
			lines, last = append(lines, said), said
		}
		m := message{turn: t, text: Focus(t.Content(), nil, tokens)}
		m.resolveDates()
		lines = append(lines, m.lines(i+1)...)
	}
	return lines
}
