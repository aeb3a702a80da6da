package judge

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/names"
)

// terms returns the distinct stems of a text's content words, with numbers in digits.
func terms(text string) []string {
	text = wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if digits := asDigits(strings.ToLower(word)); isNumber(digits) {
			return digits
		}
		return word
	})
	return names.Distinct(english.Terms(text))
}

func nameTerms(text string) []string { return terms(strings.Join(english.Names(text), " ")) }

// akin allows for derived forms and compounds, which stemming leaves apart.
func akin(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == b || !isNumber(a) && (len(a) >= 4 && strings.Contains(b, a) || len(a) >= 6 && a[:6] == b[:6])
}

func holds(terms []string, term string) bool {
	return slices.ContainsFunc(terms, func(t string) bool { return akin(t, term) })
}

func without(terms, others []string) []string {
	return slices.DeleteFunc(slices.Clone(terms), func(t string) bool { return holds(others, t) })
}

// coverage is the share of wanted that given holds.
func coverage(wanted, given []string) float64 {
	return float64(len(wanted)-len(without(wanted, given))) / float64(max(1, len(wanted)))
}

var (
	// vagueWord matches the words with which English avoids naming a thing.
	vagueWord = regexp.MustCompile(`(?i)\b(?:some(?:thing|time|one|where|how|what)?|several|various|certain|particular|few|couple|multiple|` +
		`(?:kind|sort|type|form)s? of|related|things?|stuff|general(?:ly)?|around|or so|well-known|popular|famous)\b`)
	indefinite  = regexp.MustCompile(`(?i)^\W*(?:an?|some)\s`)
	listDivider = regexp.MustCompile(`[,;]|\band\b`)
)

func vagueness(text string) int { return len(vagueWord.FindAllString(text, 3)) }

// byOverlap scores the words that the answer shares with the gold.
func byOverlap(ctx context.Context, id string, p pairing) Verdict {
	asked, gold, given := terms(p.question), terms(p.gold), terms(p.answer)
	// Words of the question prove nothing, unless the gold has no others.
	news := without(gold, asked)
	if len(news) == 0 {
		news = gold
	}
	added, recall := without(given, asked), coverage(news, given)
	if recall == 0 {
		return Verdict{Reason: "it has none of the gold's own words"}
	}
	var items, whole, touched float64
	for _, part := range listDivider.Split(p.gold, -1) {
		if item := without(terms(part), asked); len(item) > 0 {
			items++
			whole += fitted.Flag(coverage(item, given) == 1)
			touched += fitted.Flag(coverage(item, given) > 0)
		}
	}
	goldNames, goldNumbers := without(nameTerms(p.gold), asked), without(numbers(p.gold), asked)
	count := func(list []string) float64 { return math.Log1p(float64(len(list))) }

	table := fitted.Table{Model: "overlap", IDs: []string{id}, Rows: make([][]float64, 1)}
	feature := func(name string, value float64) {
		table.Features, table.Rows[0] = append(table.Features, name), append(table.Rows[0], value)
	}
	feature("bias", 1)
	feature("recall", recall)
	feature("recall_root", math.Sqrt(recall))
	feature("recall_whole", fitted.Flag(recall == 1))
	feature("precision", coverage(added, gold))
	feature("words_shared", math.Log1p(recall*float64(len(news))))
	feature("words_extra", count(without(added, gold)))
	feature("first_word_shared", fitted.Flag(holds(given, news[0])))
	feature("last_word_shared", fitted.Flag(holds(given, news[len(news)-1])))
	feature("items_touched", touched/max(1, items))
	feature("any_item_whole", fitted.Flag(whole > 0))
	feature("gold_is_list", fitted.Flag(items > 1))
	feature("answer_is_list", fitted.Flag(strings.Contains(p.answer, ",")))
	feature("names_shared", coverage(goldNames, given))
	feature("names_all_missed", fitted.Flag(len(goldNames) > 0 && coverage(goldNames, given) == 0))
	feature("number_missed", fitted.Flag(len(without(goldNumbers, numbers(p.answer))) > 0))
	feature("on_the_question", coverage(asked, given))
	feature("vague", fitted.Flag(vagueness(p.answer) > vagueness(p.gold) && recall < 1))
	feature("indefinite", fitted.Flag(indefinite.MatchString(p.answer) && recall < 1))
	feature("declines", fitted.Flag(declines(p.answer)))
	feature("negation_differs", fitted.Flag(negates.MatchString(p.answer) != negates.MatchString(p.gold)))
	return Verdict{
		Correct: localModels.Score(ctx, table)[0] > 0,
		Reason:  fmt.Sprintf("it has %.0f%% of the gold's own words", 100*recall),
	}
}

// slack is how far, in days, an answer may lie outside a gold period that is
// not a single stated day: "the week before" has no sharp edges.
const slack = 2

// leapYear stands in when neither side names a year.
var leapYear = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// periods returns the dated periods of a text. One with no year takes that of near.
func periods(text string, near time.Time) []dates.Period {
	var found []dates.Period
	for _, m := range dates.Find(text, time.Time{}) {
		switch {
		case !m.Period.IsZero():
			found = append(found, m.Period)
		case m.Month != 0 && m.Day != 0:
			found = append(found, dates.DayOf(time.Date(near.Year(), m.Month, m.Day, 0, 0, 0, 0, time.UTC)))
		case m.Month != 0:
			found = append(found, dates.MonthOf(time.Date(near.Year(), m.Month, 1, 0, 0, 0, 0, time.UTC)))
		}
	}
	return found
}

// byDate wants a date that falls in the gold's period and is about as precise.
// Only the first two dates of an answer count, so that listing many gains nothing.
func byDate(p pairing) (Verdict, bool) {
	if p.shape.Kind != question.When && len(words(p.gold)) > 3 {
		return Verdict{}, false
	}
	year := leapYear
	if given := periods(p.answer, year); len(given) > 0 {
		year = given[0].From
	}
	wanted := periods(p.gold, year)
	if len(wanted) == 0 {
		return Verdict{}, false
	}
	given := periods(p.answer, wanted[0].From)
	if len(given) > 0 && given[0].Days() == 1 {
		given[0] = hedged(given[0], p.answer)
	}
	if len(given) == 0 && p.shape.Kind != question.When {
		return Verdict{}, false
	}
	vague := vagueness(p.answer) > vagueness(p.gold)
	for _, got := range given[:min(2, len(given))] {
		if want, fits := lo.Find(wanted, func(want dates.Period) bool { return fitsPeriod(want, got, vague) }); fits {
			return Verdict{Correct: true, Reason: "its date fits " + want.String()}, true
		}
	}
	return Verdict{Reason: "it gives no date as precise as " + wanted[0].String() + " that fits it"}, true
}

// dayHedge matches a word that loosens the date after it.
var dayHedge = regexp.MustCompile(`(?i)\b(around|about|approximately|before|after) (?:\pL+ )?\d`)

// hedged widens a day that the answer gives as "around", "before" or "after" it.
func hedged(day dates.Period, answer string) dates.Period {
	match := dayHedge.FindStringSubmatch(answer)
	inPhrase := dayHedge.FindStringIndex(dates.Find(answer, time.Time{})[0].Text)
	switch {
	case match == nil:
	case inPhrase != nil && inPhrase[0] > 0: // "the Monday before" names one day
	case strings.EqualFold(match[1], "before"):
		day.From = day.From.AddDate(0, 0, -2*slack)
	case strings.EqualFold(match[1], "after"):
		day.To = day.To.AddDate(0, 0, 2*slack)
	default:
		day.From, day.To = day.From.AddDate(0, 0, -slack), day.To.AddDate(0, 0, slack)
	}
	return day
}

func fitsPeriod(want, got dates.Period, vague bool) bool {
	// A week may be given as its month or as a part of it, but not by a guess.
	widest := want.Days() + 6
	if want.Days() >= 5 && !vague {
		widest = max(widest, 31)
	}
	if want.Days() > 1 && want.Days() < 28 {
		want.From, want.To = want.From.AddDate(0, 0, -slack), want.To.AddDate(0, 0, slack)
	}
	return want.Overlaps(got) && got.Days() <= widest
}

func durations(text string) (found []dates.Duration) {
	for _, m := range dates.Find(text, time.Time{}) {
		found = append(found, m.Duration, m.Offset)
	}
	return slices.DeleteFunc(found, func(d dates.Duration) bool { return d.IsZero() || d.Vague })
}

// byDuration wants a length of time within 15% of the gold's.
func byDuration(p pairing) (Verdict, bool) {
	wanted, given := durations(p.gold), durations(p.answer)
	if p.shape.Kind != question.Duration || len(wanted) == 0 || len(given) == 0 {
		return Verdict{}, false
	}
	fits := math.Abs(given[0].Days()-wanted[0].Days()) <= 0.15*wanted[0].Days()
	return decide(fits, "its duration fits", "its duration differs"), true
}

// byCount wants the gold's number as the first one that the answer adds to the question.
func byCount(p pairing) (Verdict, bool) {
	wanted := numbers(p.gold)
	if p.shape.Kind != question.Count || len(wanted) != 1 {
		return Verdict{}, false
	}
	asked := numbers(p.question)
	given := slices.DeleteFunc(numbers(p.answer), func(n string) bool { return n != wanted[0] && slices.Contains(asked, n) })
	return decide(len(given) > 0 && given[0] == wanted[0], "its number is the gold's", "its number is not the gold's"), true
}

var numberWords = strings.Fields(`zero one two three four five six seven eight nine ten eleven twelve
	thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty`)

// asDigits writes a number word in digits, and leaves any other word alone.
func asDigits(word string) string {
	if n := slices.Index(numberWords, word); n >= 0 {
		return strconv.Itoa(n)
	}
	if n := slices.Index([]string{"once", "twice", "thrice"}, word); n >= 0 {
		return strconv.Itoa(n + 1)
	}
	return word
}

var thousands = regexp.MustCompile(`\b\d{1,3}(?:,\d{3})+\b`)

// ungroup writes 1,500 as 1500, so that it reads as one number and not as a list.
func ungroup(text string) string {
	return thousands.ReplaceAllStringFunc(text, func(n string) string { return strings.ReplaceAll(n, ",", "") })
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789") == "" }

func numbers(text string) []string {
	return lo.FilterMap(words(text), func(word string, _ int) (string, bool) { return asDigits(word), isNumber(asDigits(word)) })
}
