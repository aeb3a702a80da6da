// Package dates finds the phrases of English text that say when or for how
// long, and resolves them to calendar days with the precision that the words
// carry.
//
// Weeks start on Monday and seasons are those of the northern hemisphere.
package dates

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/memory"
)

// A Mention is one time phrase.
type Mention struct {
	Text       string
	Start, End int // Text is text[Start:End]

	// Period is zero for a pure duration, and for a relative phrase when the
	// day it was said is unknown.
	Period Period
	// Relative is set if Period depends on the day it was said.
	Relative bool
	// Vague is set if Period is a guess at words such as "a few weeks ago".
	Vague bool
	// Since is set if Period is the start of something that still goes on:
	// "since 2019", "for three years now".
	Since bool
	// Relation places Period against the day it was said, in words that this
	// day can follow: "the Friday before", "two weeks after". It may be empty.
	Relation string

	// Duration is set if the phrase says how long: "for two weeks", "ten minutes".
	Duration Duration
	// Offset is set if the phrase counts from the day it was said: "two years ago".
	Offset Duration

	// Month and Day are set if the phrase names them without a year, so that it
	// can be matched against any year. Day is 0 for a whole month or part of one.
	Month time.Month
	Day   int
}

// Find returns the time phrases of text in order; they do not overlap. Relative
// phrases are resolved against the calendar day of said, unless that is zero.
func Find(text string, said time.Time) []Mention {
	return find(text, tokenize(text), said, "")
}

// InTurn is [Find] for text that a turn says, with 5/3/2021 read in the order of its chat.
func InTurn(text string, turn memory.Turn) []Mention {
	return find(text, tokenize(text), turn.At, turn.DateOrder)
}

func find(text string, tokens []token, said time.Time, order string) []Mention {
	p := parser{text: text, tokens: tokens, today: Day(said), order: order}
	if said.IsZero() {
		p.today = date(2000, time.July, 1) // any leap year; the periods are dropped below
	}
	var found []Mention
	for i := 0; i < len(p.tokens); {
		m, ok := p.phrase(i)
		if !ok {
			i++
			continue
		}
		m.Start, m.End = p.tokens[i].start, p.tokens[m.next-1].end
		m.Text = text[m.Start:m.End]
		asked := i > 0 && p.tokens[i-1].word == "how" && p.tokens[i].word == "many" // "how many days ago"
		if asked || (m.Relative && said.IsZero()) || m.Period.From.Year() < 1 || m.Period.To.Year() > 9999 {
			m.Period = Period{}
		}
		found = append(found, m.Mention)
		i = m.next
	}
	return found
}

type parser struct {
	text   string
	tokens []token
	today  time.Time
	order  string // as [memory.Turn] has it
}

// A match is a mention that ends just before the token next.
type match struct {
	Mention
	next int
}

// A rule tries to read a phrase that starts at token i.
type rule func(p *parser, i int) (match, bool)

func (p *parser) phrase(i int) (match, bool) {
	if !p.tokens[i].opens {
		return match{}, false
	}
	return p.longest(i, (*parser).span, (*parser).since, (*parser).weeksFromDay, (*parser).anchored, (*parser).point, (*parser).lasting)
}

// point reads a phrase that names one period.
func (p *parser) point(i int) (match, bool) {
	return p.longest(i, (*parser).part, (*parser).simple)
}

func (p *parser) simple(i int) (match, bool) {
	return p.longest(i, (*parser).calendar, (*parser).namedDay, (*parser).weekday, (*parser).weekdaysAgo,
		(*parser).shifted, (*parser).yearly, (*parser).counted)
}

// longest prefers the earlier rule of two that read as far.
func (p *parser) longest(i int, rules ...rule) (best match, ok bool) {
	for _, r := range rules {
		if m, found := r(p, i); found && m.next > best.next {
			best, ok = m, true
		}
	}
	return best, ok
}

func absolute(period Period, next int) (match, bool) {
	return match{Mention{Period: period}, next}, true
}

func relative(period Period, relation string, next int) (match, bool) {
	return match{Mention{Period: period, Relative: true, Relation: relation}, next}, true
}

type token struct {
	word       string // lower-cased, with plain apostrophes and hyphens, and no final 's
	start, end int
	capital    bool
	opens      bool // a phrase may start here
}

// Digits keep their separators, so that no date is seen inside 1.2.2020.7 or 10:15,
// and an ending such as "rd" or "am".
var numberPattern = regexp.MustCompile(
	`^(?:\d{4}-\d\d-\d\d(?:T[\d:]+Z?)?|\d\d?-\d\d?-\d{4}|\d+(?:(?:[/.:]\d+)+|(?:,\d{3}\b)+)?(?:[A-Za-z]{1,2}\b)?)`)

var cliticPattern = regexp.MustCompile(`^(?:['’]\pL+)*`)

var plainPunctuation = strings.NewReplacer("’", "'", "–", "-", "—", "-")

// tokenize splits text into numbers, words, line ends and single signs.
func tokenize(text string) []token {
	tokens := make([]token, 0, len(text)/4+1)
	for at := 0; at < len(text); {
		first, size := utf8.DecodeRuneInString(text[at:])
		switch {
		case first == ' ' || first == '\t' || first == '\r' || first == '\f':
			at++
			continue
		case isDigit(first):
			size = len(numberPattern.FindString(text[at:]))
		case unicode.IsLetter(first):
			rest := strings.TrimLeftFunc(text[at:], func(r rune) bool { return unicode.IsLetter(r) || isDigit(r) })
			if size = len(text) - at - len(rest); strings.HasPrefix(rest, "'") || strings.HasPrefix(rest, "’") {
				size += len(cliticPattern.FindString(rest))
			}
		}
		word := strings.ToLower(text[at : at+size])
		if strings.IndexByte(word, "’"[0]) >= 0 { // the dashes start with this byte too
			word = plainPunctuation.Replace(word)
		}
		tokens = append(tokens, token{word: strings.TrimSuffix(word, "'s"), start: at, end: at + size, capital: unicode.IsUpper(first)})
		at += size
	}
	markOpenings(tokens)
	return tokens
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func inFigures(word string) bool { return word != "" && isDigit(rune(word[0])) }

// word is empty outside the text.
func (p *parser) word(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ""
	}
	return p.tokens[i].word
}

func (p *parser) is(i int, words ...string) bool { return slices.Contains(words, p.word(i)) }

// skip steps over the first of the words or phrases that starts at token i, if any does.
func (p *parser) skip(i int, phrases ...string) int {
	for _, rest := range phrases {
		for j := i; p.word(j) != "" && strings.HasPrefix(rest, p.word(j)); j++ {
			if rest = rest[len(p.word(j)):]; rest == "" {
				return j + 1
			} else if rest[0] != ' ' {
				break
			}
			rest = rest[1:]
		}
	}
	return i
}

// either lists the phrases of "one phrase | another".
func either(phrases string) []string { return strings.Split(phrases, " | ") }

func (p *parser) endsSentence(i int) bool { return p.is(i, "", ".", "!", "?", "\n", ";", "…") }

func digits(word string) (int, bool) {
	if len(word) > 4 || !inFigures(word) {
		return 0, false
	}
	n, err := strconv.Atoi(word)
	return n, err == nil
}

// numbered maps the words of each group to the group's position, counted from first.
func numbered[T ~int](first T, groups ...string) map[string]T {
	m := map[string]T{}
	for i, group := range groups {
		for _, w := range strings.Fields(group) {
			m[w] = first + T(i)
		}
	}
	return m
}

// Every time phrase has a keyword among its first tokens, with only leading
// words before it. That spares the rules nearly all of a text.

const keywordReach = 10

type role int

const (
	leading role = iota + 1
	keyword
)

// roles must hold each word that a rule reads ahead of a keyword. Numbers in figures are keywords too.
var roles = func() map[string]role {
	phrases := slices.Concat(keys(months), keys(units), keys(seasons), keys(multiples)) // each ends in a keyword
	for day := range weekdays {
		phrases = append(phrases, day, day+"s")
	}
	for _, d := range namedDays {
		phrases = append(phrases, d.phrases...)
	}
	for _, h := range holidays {
		phrases = append(phrases, h.names...)
	}
	known := slices.Concat(phrases, hedges, keys(numbers), keys(ordinals), keys(roughCounts), keys(thirds), keys(shifts))
	roles := numbered(leading, strings.Join(known, " ")+` the these a an and or to of in for since between from until till
		through past final coming upcoming earlier later time thirtieth half quarter whole full more long straight - + '`)
	for _, phrase := range phrases {
		roles[phrase[strings.LastIndex(phrase, " ")+1:]] = keyword
	}
	return roles
}()

func keys[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

func markOpenings(tokens []token) {
	distance := keywordReach // to the next keyword
	for i := len(tokens) - 1; i >= 0; i-- {
		switch r := roles[tokens[i].word]; {
		case r == keyword || inFigures(tokens[i].word):
			distance = 0
		case r == leading:
			distance++
		default:
			distance = keywordReach
		}
		tokens[i].opens = distance < keywordReach
	}
}
