package local

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
)

// A span is some words of a line. One of no words stands for the line itself.
type span struct {
	in       *line
	from, to int
	chance   float64 // that it is the answer, by the Reader
}

func (s span) String() string { return s.in.text[s.from:s.to] }

func (s span) same(t span) bool {
	return s.in == t.in && (s.from == t.from && s.to == t.to || s.from == s.to && t.from == t.to)
}

func (s span) overlaps(t span) bool {
	return s.same(t) || s.in == t.in && s.from < t.to && t.from < s.to
}

func (s span) isDate() bool {
	return slices.ContainsFunc(s.in.times, func(m dates.Mention) bool { return !m.Period.IsZero() && s.overlaps(span{s.in, m.Start, m.End, 0}) })
}

// wholeWords widens a span to the spaces around it, so that a code or a price stays whole, less any punctuation.
func (s span) wholeWords() span {
	const edges = ` .,;:!?…"'“”()[]*` + "`"
	text := s.in.text
	s.from = strings.LastIndexByte(text[:s.from], ' ') + 1
	s.to += strings.IndexByte(text[s.to:]+" ", ' ')
	s.from = s.to - len(strings.TrimLeft(text[s.from:s.to], edges))
	s.to = s.from + len(strings.TrimRight(text[s.from:s.to], edges))
	if s.from < s.to && markOpens.MatchString(text[max(0, s.from-2):s.from]) && !strings.Contains(text[s.from:], "*") {
		s.from--
	}
	if s.from < s.to && markCloses.MatchString(text[s.from:min(len(text), s.to+1)]) {
		s.to++
	}
	return s
}

// These marks are part of a value: ".5 mg", ".env", "*86", "Sunshine42!". Two stars are bold type.
var markOpens, markCloses = regexp.MustCompile(`(^|[ ("])[.*]$`), regexp.MustCompile(`\p{Ll}{3}\d+!$`)

var aWord = regexp.MustCompile(`\S+`)

// chunks stand in for a Reader: the runs of words that are neither function words nor the question's.
func (d *draft) chunks() (spans []span) {
	for _, l := range d.ranked() {
		open, article := false, -1
		for _, at := range aWord.FindAllStringIndex(l.text, -1) {
			written := l.text[at[0]:at[1]]
			w, terms := span{l, at[0], at[1], 0}.wholeWords(), english.Terms(written)
			lower := strings.ToLower(w.String())
			fresh := len(terms) > 0 && w.from < w.to && !english.IsFunctionWord(lower) && common(terms, d.terms()) == 0 &&
				!slices.Contains(d.Speakers, strings.TrimSuffix(w.String(), "'s")) && !english.IsPast(lower) && lower != "called" || english.Numbers[lower]
			if d.Kind != question.When && d.Kind != question.Duration && slices.ContainsFunc(l.times, func(m dates.Mention) bool { return m.Relative && w.overlaps(span{l, m.Start, m.End, 0}) }) {
				fresh = false
			}
			switch {
			case fresh && open:
				spans[len(spans)-1].to = w.to
			case fresh && article >= 0:
				spans = append(spans, span{l, article, w.to, 0})
			case fresh:
				spans = append(spans, w)
			}
			if open, article = fresh && w.to == at[1], -1; lower == "a" || lower == "an" || lower == "the" {
				article = w.from
			}
		}
	}
	return spans
}

// A candidate is something that could be given as the answer.
type candidate struct {
	text      string
	reply     string // the text as the Checker would put it; empty if it is not to be weighed
	terms     []string
	at        span    // the words that it comes from, which may be none of a line
	sources   []*line // that line, and any others
	workedOut bool
	features  fitted.Row // those of its kind
	prior     float64    // is added to its fitted log odds
}

func newCandidate(kind, text string, at span) candidate {
	c := candidate{text: text, reply: at.String(), terms: english.Terms(text), at: at, sources: []*line{at.in}}
	if len(c.terms) == 0 {
		c.terms = english.Words(text)
	}
	c.features.Add("is."+kind, 1)
	return c
}

// as gives the candidate other words for the Checker.
func (c candidate) as(reply string) candidate {
	c.reply = reply
	return c
}

// reckoned is a candidate that is worked out from several spans.
func reckoned(kind, text string, from []span) candidate {
	c := newCandidate(kind, text, from[0])
	c.reply, c.sources, c.workedOut = "", nil, true
	for _, s := range from {
		if !slices.Contains(c.sources, s.in) {
			c.sources = append(c.sources, s.in)
		}
	}
	c.features.Add(kind+".parts", math.Log(float64(len(from))))
	c.features.Add(kind+".weakest", math.Log(from[len(from)-1].in.share+1e-3)/3)
	return c
}

// closest is a span of no words, at the sentence of a line that is closest to the question.
func (d *draft) closest(l *line) span {
	best, most := span{in: l}, 0.0
	for _, s := range english.Sentences(l.text) {
		if coverage := d.coverage(english.Terms(l.text[s.Start:s.End])); coverage > most {
			best, most = span{l, s.Start, s.Start, 0}, coverage
		}
	}
	return best
}

func (d *draft) candidates() (all []candidate) {
	switch d.Kind {
	case question.YesNo:
		return d.yesAndNo()
	case question.Choice:
		return d.options()
	case question.When:
		all = d.moments()
	case question.Duration:
		all = d.lengthsOfTime()
	case question.Count:
		all = slices.Concat(d.counts(), d.ordinals())
	case question.Who:
		for _, l := range d.ranked() {
			// People leave out their "I", as in "booked the table".
			if self := english.FirstPerson(l.turn.Text); (self || l.place < 2 && !english.IsQuestion(l.sentence)) && !l.turn.ByAssistant() && l.turn.Speaker != "" && !slices.Contains(d.People, l.turn.Speaker) {
				all = append(all, newCandidate("speaker", l.turn.Speaker, d.closest(l)).as(l.turn.Speaker))
				all[len(all)-1].features.Flag("speaker.self", self)
			}
		}
	}
	for _, s := range d.spans {
		if d.mayQuote(s) {
			all = append(all, newCandidate("span", s.String(), s))
		}
	}
	if d.Kind == question.Count || d.asksTotal() {
		all = append(all, d.sums()...)
	}
	if d.List {
		all = append(all, d.lists()...)
	}
	if slices.Contains([]question.Kind{question.What, question.Where, question.Why, question.How}, d.Kind) {
		all = append(all, d.statements()...)
	}
	return all
}

// statements are whole sentences and short messages. A reason or a list is often no less, and
// where the reader cannot tell which of the words answer, all of them do.
func (d *draft) statements() (all []candidate) {
	const mostWords, mostBytes = 25, 200
	for _, l := range d.lines {
		first := slices.IndexFunc(d.spans, func(s span) bool { return s.in == l && s.from < s.to })
		if first < 0 {
			continue
		}
		sentence := l.sentenceAt(d.spans[first].from)
		for i, s := range []span{{l, sentence.Start, sentence.End, 0}, {l, 0, len(l.text), 0}} {
			s.to = s.from + len(strings.TrimRight(s.String(), " .!"))
			known := slices.ContainsFunc(d.spans, s.same) || len(all) > 0 && all[len(all)-1].at.same(s)
			if !known && len(s.String()) <= mostBytes && len(strings.Fields(s.String())) <= mostWords && d.mayQuote(s) {
				all = append(all, newCandidate([...]string{"sentence", "message"}[i], s.String(), s).as(""))
			}
		}
	}
	return all
}

// timeLike matches words that could say when, with the word before them.
var timeLike = regexp.MustCompile(`(?i)\b(at|after|before|during|when|until|every|around|noon|midnight)\b|day|night|morning|evening|week|month|year|\d[:.]\d\d|\d ?[ap]m|\d(st|nd|rd|th)|\d{4}`)

var nobody = english.NewSet("anyone anybody someone somebody who")

// mayQuote rules out words that only repeat the question. For "when" it rules out
// those that name no time, and a "yesterday" that means nothing apart from its day.
func (d *draft) mayQuote(s span) bool {
	terms, lower := english.Terms(s.String()), strings.ToLower(s.String())
	if common(terms, d.terms()) == len(terms) || d.Kind == question.Who && (english.Weekdays[strings.TrimSuffix(lower, "s")] || nobody[lower]) {
		return false
	}
	wordBefore := strings.LastIndexByte(s.in.text[:max(0, s.from-1)], ' ') + 1
	return d.Kind != question.When || timeLike.MatchString(s.in.text[wordBefore:s.to]) && !slices.ContainsFunc(s.in.times, func(m dates.Mention) bool {
		return s.overlaps(span{s.in, m.Start, m.End, 0}) && !m.Period.IsZero() && (d.Tense != dates.Present || !english.Weekdays[strings.ToLower(strings.Fields(m.Text)[0])])
	})
}

func (d *draft) yesAndNo() (both []candidate) {
	lines := d.ranked()
	denial := func(l *line) float64 {
		at := l.sentenceAt(d.closest(l).from)
		return fitted.Flag(slices.ContainsFunc(english.Words(l.text[at.Start:at.End]), func(w string) bool { return negations[w] }))
	}
	last := lines[0]
	for _, l := range d.lines {
		if !l.context && l.share >= lines[0].share/10 {
			last = l
		}
	}
	if d.variant != unread && len(d.spans) > 0 { // the Reader marks the line that settles it
		last = d.spans[0].in
	}
	for i, text := range []string{"No", "Yes"} {
		sign, reply := float64(2*i-1), strings.ToLower(text)
		if d.Hypothetical {
			text = "Likely " + reply
		}
		c := newCandidate("closed", text, d.closest(lines[0])).as(reply)
		c.terms, c.workedOut = []string{text}, d.Hypothetical
		if last != lines[0] {
			c.sources = append(c.sources, last)
		}
		c.features.Add("yes", sign)
		c.features.Add("yes.covered", sign*lines[0].closest)
		c.features.Add("yes.denied", sign*denial(lines[0]))
		c.features.Add("yes.denied_covered", sign*denial(lines[0])*lines[0].closest)
		c.features.Add("yes.denied_last", sign*denial(last))
		c.features.Add("yes.denied_share", sign*sum(lines, func(l *line) float64 { return l.share * denial(l) }))
		c.features.Add("yes.changed_later", sign*fitted.Flag(last != lines[0])*last.changes())
		both = append(both, c)
	}
	// With no Checker to read them, only a turn that has the question's words can say.
	switch stated := lines[0].coverage >= 0.4; {
	case d.variant == checked:
		return both
	case stated && denial(lines[0]) == 0:
		return both[1:]
	case stated || d.Hypothetical:
		return both[:1]
	}
	return nil
}

// options places each side of a choice in the best line that has it.
func (d *draft) options() (both []candidate) {
	for i, option := range d.Options {
		terms := slices.DeleteFunc(english.Terms(option), func(t string) bool { return slices.Contains(english.Terms(d.Options[1-i]), t) })
		fit := func(l *line) float64 { return float64(common(terms, l.terms)) + fitted.Flag(l.turn.Speaker == option) }
		lines := d.ranked()
		l := lines[slices.IndexFunc(lines, func(l *line) bool { return fit(l) == highest(lines, fit) })]
		at := d.closest(l)
		if start := strings.Index(strings.ToLower(l.text), strings.ToLower(option)); start >= 0 && len(strings.ToLower(l.text)) == len(l.text) {
			at = span{l, start, min(start+len(option), len(l.text)), 0}
		}
		c := newCandidate("option", option, at).as(option)
		c.features.Add("option.held", fit(l)/float64(max(1, len(terms))))
		both = append(both, c)
	}
	// Which came first is a matter of dates, which a reader cannot compare.
	order := both[0].at.in.day().Compare(both[1].at.in.day())
	if earlier := d.Has("first", "earlier"); earlier != d.Has("last", "later", "recently") && order != 0 {
		c := both[int(fitted.Flag(earlier == (order > 0)))]
		return []candidate{reckoned("order", c.text, []span{c.at, both[0].at, both[1].at})}
	}
	return both
}

// bestOfEachLine returns the best span of each line that could be an item, the likeliest first.
func (d *draft) bestOfEachLine() (items []span) {
	const mostWords = 8
	for _, s := range d.spans {
		terms := english.Terms(s.String())
		if len(terms) <= mostWords && d.mayQuote(s) && !slices.ContainsFunc(items, func(t span) bool {
			return t.in == s.in || inclusion(terms, english.Terms(t.String())) > 0.5
		}) {
			items = append(items, s)
		}
	}
	slices.SortStableFunc(items, likelierFirst)
	return items
}

// worth is how likely a span is to answer, as a log, by the Reader and the search.
func (s span) worth() float64 { return logOf(s.chance) + 2*math.Log(s.in.share+1e-3) }

func likelierFirst(a, b span) int { return cmp.Compare(b.worth(), a.worth()) }

// isPartOf reports that a list has the candidate, and adds only items whose lines fit the question as well.
func (c candidate) isPartOf(list candidate) bool {
	return len(c.sources) == 1 && len(list.sources) > 1 && common(c.terms, list.terms) == len(c.terms) && c.at.in.closest > 0 &&
		!slices.ContainsFunc(list.sources, func(l *line) bool { return l.closest < c.at.in.closest || l.label != c.at.in.label })
}

// lists joins the first two items, the first three, and so on.
func (d *draft) lists() (lists []candidate) {
	const most = 5
	items, text := d.bestOfEachLine(), ""
	if len(items) > 0 && items[0].in.turn.ByAssistant() {
		return nil // it gives a list whole
	}
	for n, s := range items[:min(most, len(items))] {
		if text = strings.TrimPrefix(text+", "+s.String(), ", "); n > 0 {
			c := reckoned("list", text, items[:n+1])
			c.features.Add("list.gap", (logOf(s.chance)-logOf(items[0].chance))/5)
			lists = append(lists, c)
		}
	}
	return lists
}

// withoutEcho drops an opening that only repeats the question, as "I live in" does for "Where do I live?"
func (d *draft) withoutEcho(text string) string {
	words, cut := strings.Fields(text), 0
	// The Reader is of two minds between "on level 3" and "level 3", and unrelated turns would tip it.
	if d.Kind == question.Where && len(words) > 1 && slices.Contains([]string{"in", "on", "at"}, words[0]) && !english.IsFunctionWord(words[1]) {
		words = words[1:]
	}
	clause, echoed := false, false // with no subject or link, as in "Bank of Ireland", the question's word is part of a name
	for i, w := range words[:len(words)-1] {
		lower, terms := strings.ToLower(w), english.Terms(w)
		echoes := common(slices.Concat(terms, d.Synonyms(terms)), d.terms()) > 0
		if negations[lower] || !echoes && (!english.IsFunctionWord(lower) || english.Numbers[lower]) && !slices.Contains(d.People, w) {
			break
		}
		links := slices.Contains([]string{"is", "are", "was", "were"}, lower) || d.Kind == question.Where && english.Prepositions[lower]
		if links && echoed {
			return strings.Join(words[i+1:], " ")
		}
		clause = clause || english.Pronouns[lower] || slices.Contains(d.People, w)
		if echoed = echoes && slices.ContainsFunc(words[i+1:], func(w string) bool { return len(english.Terms(w)) > 0 }); echoed && clause {
			cut = i + 1
		}
	}
	return strings.Join(words[cut:], " ")
}

// shapeOf tells a number from a name and from other words. A new value has the shape of the old.
func shapeOf(c candidate) string {
	switch {
	case c.at.from == c.at.to:
		return ""
	case c.at.isDate():
		return "date"
	case hasNumber(c.text):
		return "number"
	case c.at.from > 0 && strings.ContainsFunc(c.text, unicode.IsUpper):
		return "name"
	}
	return "words"
}
