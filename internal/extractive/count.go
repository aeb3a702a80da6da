package extractive

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/dates"
)

var (
	cardinals = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")
	ordinals  = strings.Fields("zeroth first second third fourth fifth sixth seventh eighth ninth tenth")
)

// spell writes small numbers as words, as prose does.
func spell(n int) string {
	if n < 10 {
		return cardinals[n]
	}
	return strconv.Itoa(n)
}

// count gives a number that a turn states, or else counts the occasions.
func (d *Draft) count() Result {
	if d.query.has("much") {
		return Result{} // an amount is a phrase: "about $40"
	}
	n, steps := d.statedCount()
	if n == 0 {
		n, steps = d.occasions()
	}
	r := Result{Text: spell(n), Steps: steps}
	switch {
	case n == 0:
		return Result{}
	case d.query.Focus != "times":
	case n <= 2:
		r.Text = [...]string{1: "once", 2: "twice"}[n]
	default:
		r.Text += " times"
	}
	return r
}

// statedCount finds "three cats" or "my third cat". Counts change, so of those
// that fit about as well, the latest wins.
func (d *Draft) statedCount() (n int, steps []string) {
	var best *sentence
	for _, x := range d.excerpts {
		if !d.bearsOn(x) {
			continue
		}
		for _, s := range x.sentences {
			if k := s.numberOf(d.query.focus); k > 0 && !s.question && (best == nil || x.turn.At.After(best.of.turn.At) && x.share > best.of.share/10) {
				best, n = s, k
			}
		}
	}
	if best == nil {
		return 0, nil
	}
	return n, []string{best.quote()}
}

// numberOf returns the number that stands shortly before the term, or 0.
func (s *sentence) numberOf(term string) int {
	for i, t := range s.terms {
		if term == "" || t != term {
			continue
		}
		for j := i - 1; j >= max(i-4, 0) && (s.class(j).nominal() || s.class(j) == gerund); j-- {
			w := strings.ReplaceAll(s.lower(j), ",", "")
			if n, err := strconv.Atoi(strings.TrimRight(w, "stndrh")); err == nil && (n < 1900 || n > 2100) {
				return n
			}
			// "One cat" and "my first cat" seldom give the total.
			if n := max(slices.Index(cardinals, w), slices.Index(ordinals, w)); n > 1 {
				return n
			}
		}
	}
	return 0
}

// bearsOn reports whether a turn is about the right person, time and thing.
func (d *Draft) bearsOn(x *excerpt) bool {
	q := &d.query
	inTime := len(q.times) == 0 || x.turn.At.IsZero() || q.fits(dates.DayOf(x.turn.At)) || q.has("by", "before", "until", "after", "since")
	return x == d.excerpts[0] || (inTime && !x.bySomeoneElse(q) && x.overlap > 0)
}

// occasions counts the sessions in which the thing is told of.
func (d *Draft) occasions() (n int, steps []string) {
	most := 0.0
	for _, x := range d.excerpts {
		most = max(most, x.overlap)
	}
	seen := map[string]bool{}
	for _, x := range d.excerpts {
		s := x.closest()
		occasion := x.turn.Session + "\x00" + dates.DayOf(x.turn.At).ISO()
		if s == nil || seen[occasion] || !d.bearsOn(x) || x.overlap < 0.7*most || x.share < 0.05 || dates.TenseOf(s.text) == dates.Future {
			continue
		}
		seen[occasion] = true
		steps = append(steps, s.quote())
	}
	return len(steps), steps
}
