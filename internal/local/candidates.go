package local

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
)

// A span is some words of a line.
type span struct {
	in       *line
	from, to int
	score    float64 // the Reader's
}

func (s span) String() string { return s.in.text[s.from:s.to] }

func (s span) overlaps(t span) bool { return s.in == t.in && s.from < t.to && t.from < s.to }

// wholeWords widens a span to the spaces around it, so that a code or a price stays whole, less any punctuation.
func (s span) wholeWords() span {
	const edges = ` .,;:!?…"'“”()[]*` + "`"
	text := s.in.text
	s.from = strings.LastIndexByte(text[:s.from], ' ') + 1
	s.to += strings.IndexByte(text[s.to:]+" ", ' ')
	s.from = s.to - len(strings.TrimLeft(text[s.from:s.to], edges))
	s.to = s.from + len(strings.TrimRight(text[s.from:s.to], edges))
	return s
}

func (d *draft) addSpan(l *line, from, to int, score float64) {
	s := span{l, from, to, score}.wholeWords()
	if s.from < s.to && !slices.ContainsFunc(d.spans, func(t span) bool { return t.in == l && t.from == s.from && t.to == s.to }) {
		d.spans = append(d.spans, s)
	}
}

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
	terms     []string
	at        span    // the words that it comes from, which may be none of a line
	sources   []*line // that line, and any others
	workedOut bool
	features  fitted.Row // those of its kind
}

func newCandidate(kind, text string, at span) candidate {
	c := candidate{text: text, terms: english.Terms(text), at: at, sources: []*line{at.in}}
	if len(c.terms) == 0 {
		c.terms = english.Words(text)
	}
	c.features.Add("is."+kind, 1)
	return c
}

// reckoned is a candidate that is worked out from several spans.
func reckoned(kind, text string, from []span) candidate {
	c := newCandidate(kind, text, from[0])
	c.sources, c.workedOut = nil, true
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
		all = slices.Concat(d.counts(), d.total())
	case question.Who:
		for _, l := range d.ranked() {
			if english.FirstPerson(l.turn.Text) && !l.turn.ByAssistant() && l.turn.Speaker != "" && !slices.Contains(d.People, l.turn.Speaker) {
				all = append(all, newCandidate("speaker", l.turn.Speaker, d.closest(l)))
			}
		}
	}
	for _, s := range d.spans {
		if d.mayQuote(s) {
			all = append(all, newCandidate("span", s.String(), s))
		}
	}
	if c, ok := d.fromWriter(); ok && !slices.ContainsFunc(all, func(other candidate) bool { return other.text == c.text }) {
		all = append(all, c)
	}
	if d.List {
		all = append(all, d.lists()...)
	}
	return all
}

// timeLike matches words that could say when, with the word before them.
var timeLike = regexp.MustCompile(`(?i)\b(at|after|before|during|when|until|every|around|noon|midnight)\b|day|night|morning|evening|week|month|year|\d[:.]\d\d|\d ?[ap]m|\d(st|nd|rd|th)|\d{4}`)

// mayQuote rules out words that only repeat the question. For "when" it rules out
// those that name no time, and a "yesterday" that means nothing apart from its day.
func (d *draft) mayQuote(s span) bool {
	terms := english.Terms(s.String())
	if common(terms, d.terms()) == len(terms) || d.Kind == question.Who && english.Weekdays[strings.TrimSuffix(strings.ToLower(s.String()), "s")] {
		return false
	}
	wordBefore := strings.LastIndexByte(s.in.text[:max(0, s.from-1)], ' ') + 1
	return d.Kind != question.When || timeLike.MatchString(s.in.text[wordBefore:s.to]) && !slices.ContainsFunc(s.in.times, func(m dates.Mention) bool {
		return s.overlaps(span{s.in, m.Start, m.End, 0}) && !m.Period.IsZero() && (d.Tense != dates.Present || !english.Weekdays[strings.ToLower(m.Text)])
	})
}

// fromWriter returns the Writer's reply, if the passage has most of its words. A memory must be able to cite.
func (d *draft) fromWriter() (_ candidate, ok bool) {
	text := strings.TrimRight(d.written.Text, ". ")
	terms := english.Terms(text)
	var source *line
	for _, l := range slices.Backward(d.lines) {
		if at := strings.Index(l.text, text); at >= 0 && len(terms) > 0 {
			s := span{l, at, at + len(text), 0}.wholeWords()
			return newCandidate("written", s.String(), s), d.mayQuote(s)
		}
		if source == nil || common(terms, l.terms) > common(terms, source.terms) {
			source = l
		}
	}
	c := newCandidate("reworded", text, d.closest(source))
	return c, 2*common(terms, english.Terms(d.text)) > len(terms) && common(terms, d.terms()) < len(terms)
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
	for i, text := range []string{"No", "Yes"} {
		sign := float64(2*i - 1)
		if d.Hypothetical {
			text = "Likely " + strings.ToLower(text)
		}
		c := newCandidate("closed", text, d.closest(lines[0]))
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
		if len(d.written.Openings) == len(openings) {
			odds := sign * clamp(float64(d.written.Openings[0]-d.written.Openings[1]), -4, 4)
			c.features.Add("yes.written", odds)
			c.features.Add("no.written", fitted.Flag(sign < 0)*odds) // the Writer says no when it cannot tell
		}
		both = append(both, c)
	}
	// With no Writer to read them, only a turn that has the question's words can say.
	switch stated := lines[0].coverage >= 0.4; {
	case len(d.written.Openings) > 0:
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
		c := newCandidate("option", option, at)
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
	worth := func(s span) float64 { return s.score + 2*math.Log(s.in.share+1e-3) }
	slices.SortStableFunc(items, func(a, b span) int { return cmp.Compare(worth(b), worth(a)) })
	return items
}

// lists joins the first two items, the first three, and so on.
func (d *draft) lists() (lists []candidate) {
	const most = 5
	items, text := d.bestOfEachLine(), ""
	for n, s := range items[:min(most, len(items))] {
		if text = strings.TrimPrefix(text+", "+s.String(), ", "); n > 0 {
			c := reckoned("list", text, items[:n+1])
			c.features.Add("list.gap", clamp(s.score-items[0].score, -15, 0)/5)
			lists = append(lists, c)
		}
	}
	return lists
}

var cardinals = strings.Fields("zero one two three four five six seven eight nine")

// spell writes small numbers as words, as prose does.
func spell(n int) string {
	if n < len(cardinals) {
		return cardinals[n]
	}
	return strconv.Itoa(n)
}

// counts takes each day that tells of the thing as one occasion: the first two days, the first three, and so on.
func (d *draft) counts() (counts []candidate) {
	var days []span
	for _, l := range d.ranked() {
		if d.Has("much") || l.closest == 0 || d.isRival(l.pooledTurn) || slices.ContainsFunc(days, func(s span) bool { return s.in.day().Equal(l.day()) }) {
			continue
		}
		days = append(days, d.closest(l))
		text := spell(len(days))
		if d.Focus == "times" {
			text = strings.NewReplacer("one times", "once", "two times", "twice").Replace(text + " times")
		}
		counts = append(counts, reckoned("count", text, days))
	}
	if len(counts) > 0 {
		counts[len(counts)-1].features.Add("count.all", 1)
	}
	return counts
}

var anAmount = regexp.MustCompile(`(\p{Sc}?)(\d{1,3}(?:,\d{3})+|\d{1,9})(\.\d+)?`)

// total adds up the amounts of the first two lines, the first three, and so on.
func (d *draft) total() (totals []candidate) {
	var parts []span
	total, sign := 0.0, ""
	for _, s := range d.bestOfEachLine() {
		m := anAmount.FindStringSubmatch(s.String())
		if m == nil {
			continue
		}
		amount, _ := strconv.ParseFloat(strings.ReplaceAll(m[2], ",", "")+m[3], 64) // the pattern allows only a number
		if total, parts = total+amount, append(parts, s); sign == "" {
			sign = m[1]
		}
		if len(parts) > 1 {
			c := reckoned("sum", sign+strconv.FormatFloat(math.Round(total*100)/100, 'f', -1, 64), parts)
			c.features.Flag("sum.asked", d.Has("total", "altogether", "overall", "combined", "all", "spent"))
			totals = append(totals, c)
		}
	}
	return totals
}

func hasNumber(text string) bool {
	return strings.ContainsFunc(text, unicode.IsDigit) || slices.ContainsFunc(english.Words(text), func(w string) bool { return english.Numbers[w] })
}

// withoutEcho drops an opening that only repeats the question, as "I live in" does for "Where do I live?"
func (d *draft) withoutEcho(text string) string {
	words, cut := strings.Fields(text), 0
	for i, w := range words[:len(words)-1] {
		lower, terms := strings.ToLower(w), english.Terms(w)
		echoes := common(slices.Concat(terms, d.Synonyms(terms)), d.terms()) > 0
		if negations[lower] || !echoes && (!english.IsFunctionWord(lower) || english.Numbers[lower]) && !slices.Contains(d.People, w) {
			break
		}
		links := slices.Contains([]string{"is", "are", "was", "were"}, lower) || d.Kind == question.Where && english.Prepositions[lower]
		if echoes && slices.ContainsFunc(words[i+1:], func(w string) bool { return len(english.Terms(w)) > 0 }) || cut == i && i > 0 && links {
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
	case slices.ContainsFunc(c.at.in.times, func(m dates.Mention) bool {
		return !m.Period.IsZero() && c.at.overlaps(span{c.at.in, m.Start, m.End, 0})
	}):
		return "date"
	case hasNumber(c.text):
		return "number"
	case c.at.from > 0 && strings.ContainsFunc(c.text, unicode.IsUpper):
		return "name"
	}
	return "words"
}
