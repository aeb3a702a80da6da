package local

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
)

var cardinals = strings.Fields("zero one two three four five six seven eight nine")

// spell writes small numbers as words, as prose does.
func spell(n int) string {
	if n < len(cardinals) {
		return cardinals[n]
	}
	return strconv.Itoa(n)
}

func (d *draft) spellCount(n int) string {
	if d.Focus == "times" {
		return strings.NewReplacer("one times", "once", "two times", "twice").Replace(spell(n) + " times")
	}
	return spell(n)
}

var ordinals = strings.Fields("second third fourth fifth sixth seventh eighth ninth")

// ordinals are the counts that the lines give in passing, as in "the third fall".
func (d *draft) ordinals() (counts []candidate) {
	for _, l := range d.lines {
		for _, t := range english.Tokens(l.text) {
			if n := slices.Index(ordinals, t.Lower) + 2; n >= 2 {
				counts = append(counts, newCandidate("ordinal", d.spellCount(n), span{l, t.Start, t.End, 0}).as(strconv.Itoa(n)))
			}
		}
	}
	return counts
}

// counts takes each day that tells of the thing as one occasion: the first two days, the first three, and so on.
func (d *draft) counts() (counts []candidate) {
	var days []span
	for _, l := range d.ranked() {
		if d.Has("much") || l.closest == 0 || d.isRival(l.pooledTurn) || slices.ContainsFunc(days, func(s span) bool { return s.in.day().Equal(l.day()) }) {
			continue
		}
		days = append(days, d.closest(l))
		counts = append(counts, reckoned("count", d.spellCount(len(days)), days).as(strconv.Itoa(len(days))))
	}
	if len(counts) > 0 {
		counts[len(counts)-1].features.Add("count.all", 1)
	}
	return counts
}

var anAmount = regexp.MustCompile(`(\p{Sc}?)(\d{1,3}(?:,\d{3})+|\d{1,9})(\.\d+)?`)

// amountOf reads the first number in a text, and any sign of a currency before it.
func amountOf(text string) (amount float64, sign string) {
	m := anAmount.FindStringSubmatch(text)
	if m == nil {
		return 0, ""
	}
	amount, _ = strconv.ParseFloat(strings.ReplaceAll(m[2], ",", "")+m[3], 64) // the pattern allows only a number
	return amount, m[1]
}

// plainAmount matches a word that is a number and no more, unlike 45,50 or 1.5k or -15.
var plainAmount = regexp.MustCompile(`^` + anAmount.String() + `(/\pL+|[a-jln-z]\pL*|[km]\pL+)?$`)

// amounts are the plain numbers of the lines that the search found, the likeliest first.
func (d *draft) amounts() (all []span) {
	for _, l := range d.ranked() {
		for _, at := range anAmount.FindAllStringIndex(l.text, -1) {
			if s := (span{l, at[0], at[1], 0}); !s.isDate() && plainAmount.MatchString(s.wholeWords().String()) {
				s.chance = d.chanceOf(s.overlaps)
				all = append(all, s)
			}
		}
	}
	slices.SortStableFunc(all, likelierFirst)
	return all
}

var totals = regexp.MustCompile(`(?i)\b(total|altogether|in all|all in|so)\b|=`)

// addsUp reports that an amount is the total of those before it in its line, and so no further part.
func (s span) addsUp(amounts []span) bool {
	left, _ := amountOf(s.String())
	parts := 0
	for _, part := range amounts {
		if part.in == s.in && part.from < s.from {
			amount, _ := amountOf(part.String())
			left, parts = left-amount, parts+1
		}
	}
	return parts > 1 && math.Abs(left) < 0.005 && totals.MatchString(s.in.text)
}

// sums adds up the likeliest amounts in every way.
func (d *draft) sums() (sums []candidate) {
	const most = 4
	amounts := d.amounts()
	amounts = slices.DeleteFunc(slices.Clone(amounts), func(s span) bool { return s.addsUp(amounts) })
	amounts = amounts[:min(most, len(amounts))]
	for chosen := range 1 << len(amounts) {
		var parts []span
		var signs []string
		total, least, greatest := 0.0, math.Inf(1), 0.0
		for i, s := range amounts {
			if amount, currency := amountOf(s.String()); chosen>>i&1 == 1 {
				parts, total, least, greatest = append(parts, s), total+amount, min(least, amount), max(greatest, amount)
				if currency != "" && !slices.Contains(signs, currency) {
					signs = append(signs, currency)
				}
			}
		}
		if len(parts) < 2 || least == 0 || len(signs) > 1 {
			continue
		}
		text := strconv.FormatFloat(math.Round(total*100)/100, 'f', -1, 64)
		if len(signs) == 1 {
			text = signs[0] + strings.TrimSuffix(strconv.FormatFloat(total, 'f', 2, 64), ".00")
		}
		c := reckoned("sum", text, parts)
		if d.asksTotal() {
			c.features.Add("sum.asked", 1)
			c.prior = 2 // the model has seen few such questions, and in new chats quotes one part too often
		}
		c.features.Flag("sum.one_line", len(c.sources) == 1)
		c.features.Add("sum.alike", math.Log(least/greatest)/3)
		c.features.Add("sum.gap", max(-20, parts[len(parts)-1].worth()-amounts[0].worth())/10)
		c.features.Add("sum.coverage", d.coverage(slices.Concat(parts[0].in.terms, parts[len(parts)-1].in.terms)))
		c.features.Flag("sum.best", chosen&(chosen+1) == 0) // it passes over no likelier amount
		sums = append(sums, c)
	}
	return sums
}

func (d *draft) asksTotal() bool {
	return d.Has("total", "altogether", "together", "overall", "combined", "spent", "all", "plus") || d.HasPhrase("so far")
}

func hasNumber(text string) bool {
	return strings.ContainsFunc(text, unicode.IsDigit) || slices.ContainsFunc(english.Words(text), func(w string) bool { return english.Numbers[w] })
}
