package dates

import (
	"math"
	"strconv"
	"strings"
)

// count reads "3", "2.5", "twenty-five", "a", "a couple of" and "half a".
func (p *parser) count(i int) (n float64, vague bool, next int) {
	j := p.skip(i, "a", "an")
	w := p.word(j)
	switch {
	case roughCounts[w] > 0:
		return roughCounts[w], true, p.skip(j+1, "of")
	case w == "half":
		return 0.5, false, p.skip(j+1, "a", "an")
	case j > i:
		return 1, false, j
	case numbers[w] >= 20:
		if k := p.skip(j+1, "-"); numbers[p.word(k)] > 0 && numbers[p.word(k)] < 10 {
			return float64(numbers[w] + numbers[p.word(k)]), false, k + 1
		}
		fallthrough
	case numbers[w] > 0:
		return float64(numbers[w]), false, j + 1
	case w != "" && len(w) <= 4 && strings.Trim(w, "0123456789.") == "":
		if n, err := strconv.ParseFloat(w, 64); err == nil {
			return n, false, j + 1
		}
	}
	return 0, false, i
}

// quantity reads "about three years", "2-3 weeks" and "an hour and a half".
func (p *parser) quantity(i int) (d Duration, next int, ok bool) {
	j := i
	for _, h := range hedges {
		if k, ok := p.follows(i, h); ok {
			j = k
			break
		}
	}
	d.Count, d.Vague, j = p.count(j)
	if j == i && units[p.word(j)] >= Days && strings.HasSuffix(p.word(j), "s") && (p.is(j-1, "for") || p.is(j+1, "ago")) {
		d.Count, d.Vague = roughCounts["several"], true // "for years", "months ago"
	}
	if d.Count == 0 {
		return Duration{}, 0, false
	}
	if upper, _, k := p.count(j + 1); p.is(j, "-", "or", "to") && upper > d.Count {
		d.Count, d.Vague, j = upper, true, k
	}
	j = p.andAHalf(&d, j)
	j = p.skip(p.skip(j, "-", "+"), "whole", "full", "more", "long", "straight")
	scale, ok := multiples[p.word(j)]
	if !ok {
		scale = Duration{Count: 1, Unit: units[p.word(j)]}
	}
	if scale.IsZero() {
		return Duration{}, 0, false
	}
	next = p.andAHalf(&d, j+1)
	if k, ok := p.follows(next, "or so"); ok {
		next = k
	} else if k, ok := p.follows(next, "or two"); ok {
		d.Count, d.Vague, next = 2, true, k
	}
	d.Count, d.Unit, d.Words = d.Count*scale.Count, scale.Unit, p.source(i, next)
	return d, next, true
}

func (p *parser) andAHalf(d *Duration, i int) int {
	if next, ok := p.follows(i, "and a half"); ok {
		d.Count += 0.5
		return next
	}
	return i
}

// counted reads "two years ago", "in three weeks" and "a month from now".
func (p *parser) counted(i int) (match, bool) {
	d, next, ok := p.quantity(p.skip(i, "in"))
	if !ok {
		return match{}, false
	}
	sign, word := 1, " after"
	switch {
	case p.is(i, "in"): // "I read it in two days" is a duration
		if p.tense(i) == Past || p.is(next, "ago") || (d.Unit < Days && p.tense(i) != Future) {
			return match{}, false
		}
		if k := p.skip(next, "'"); p.is(k, "time") {
			next = k + 1
		}
	case p.is(next, "ago"), p.is(next, "back") && !p.is(next+1, "to", "-"):
		sign, word, next = -1, " before", next+1
	case p.is(next, "from") && p.is(next+1, "now", "today"):
		next += 2
	case p.is(next, "away") && d.Unit >= Days:
		next++
	default:
		return match{}, false
	}
	m, _ := relative(d.from(p.today, sign), lowerFirst(d.Words)+word, next)
	if sign < 0 && p.is(next, "today") && !d.Vague {
		m.Period, m.next = DayOf(d.Unit.add(p.today, -int(d.Count))), next+1
	}
	if d.Unit < Days {
		m.Relation = ""
	}
	m.Offset, m.Vague = d, d.Vague
	return m, true
}

func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }

// lasting reads "for three years now", "over the past month" and "ten minutes".
func (p *parser) lasting(i int) (match, bool) {
	j := p.skip(i, "for")
	if p.is(j, "the", "these") && p.is(j+1, "past", "last", "next") || p.is(j, "past") {
		return p.window(p.skip(j, "the", "these"))
	}
	d, next, ok := p.quantity(j)
	if !ok || p.is(p.skip(next, "-"), "old", "olds", "ago") {
		return match{}, false
	}
	// "What a day", "one day I will" and "twice a week" measure nothing.
	if j == i && p.is(i, "a", "an", "one") && next == i+2 && !p.is(i-1, "been", "took", "takes", "take", "spent", "lasted", "after", "within", "in", "me", "us") {
		return match{}, false
	}
	m := match{Mention{Duration: d}, next}
	if d.Unit >= Days && (p.is(next, "now", "already") || (j > i || p.is(i-1, "been")) && p.perfect(i)) {
		m.Period, m.Relative, m.Since, m.Vague = d.from(p.today, -1), true, true, d.Vague
		m.Relation, m.next = lowerFirst(d.Words)+" before", p.skip(next, "now")
	}
	return m, true
}

// perfect reports a "have" or "has" earlier in the sentence that makes a
// duration reach the present.
func (p *parser) perfect(i int) bool {
	for j := i - 1; j >= i-reach && !p.endsSentence(j); j-- {
		w := p.word(j)
		if w == "been" && !p.is(j-1, "had", "i'd", "we'd") {
			return true
		}
		if (w == "have" || w == "has" || strings.HasSuffix(w, "'ve")) && (p.tenseOfWord(j+1) == Past || p.is(j+1, "known")) {
			return true
		}
	}
	return false
}

// window reads from the "past", "last" or "next" of "the past two weeks".
func (p *parser) window(i int) (match, bool) {
	d, next, ok := p.quantity(i + 1)
	if unit := units[p.word(i+1)]; !ok && calendarUnit(unit) && !p.is(i, "next") {
		d, next, ok = Duration{Count: 1, Unit: unit, Words: "a " + unit.String()}, i+2, true
	}
	if !ok || d.Unit < Days || p.is(next, "of") {
		return match{}, false
	}
	if d.Unit == Weekends && d.Count == 1 {
		return relative(weekends(p.today).previous(0, p.today), "the weekend before", next)
	}
	n, words := int(math.Ceil(d.Count)), strings.TrimPrefix(strings.TrimPrefix(d.Words, "a "), "few ")
	m, _ := relative(days(d.Unit.add(p.today, -n), p.today), "the "+words+" before", next)
	if p.is(i, "next") {
		m, _ = relative(days(p.today, d.Unit.add(p.today, n)), "the "+words+" after", next)
	}
	m.Duration, m.Vague = d, d.Vague
	return m, true
}
