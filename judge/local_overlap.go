package judge

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/internal/nlp"
)

// terms returns the distinct stems of a text's content words, with numbers in digits.
func terms(text string) []string {
	var distinct []string
	text = wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if digits := asDigits(strings.ToLower(word)); isNumber(digits) {
			return digits
		}
		return word
	})
	for _, term := range nlp.Terms(text) {
		if !slices.Contains(distinct, term) {
			distinct = append(distinct, term)
		}
	}
	return distinct
}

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
			whole += linear.Flag(coverage(item, given) == 1)
			touched += linear.Flag(coverage(item, given) > 0)
		}
	}
	// Long parts are the clauses of a sentence rather than the items of a list.
	if items >= 3 && touched <= 1 && float64(len(news)) <= 2*items {
		return Verdict{Reason: "it gives just one item of a list"}
	}
	names := func(text string) []string { return without(terms(strings.Join(nlp.Names(text), " ")), asked) }
	goldNames, goldNumbers := names(p.gold), without(numbers(p.gold), asked)
	count := func(list []string) float64 { return math.Log1p(float64(len(list))) }

	table := linear.Table{Model: "overlap", IDs: []string{id}, Rows: make([][]float64, 1)}
	feature := func(name string, value float64) {
		table.Features, table.Rows[0] = append(table.Features, name), append(table.Rows[0], value)
	}
	feature("bias", 1)
	feature("recall", recall)
	feature("recall_root", math.Sqrt(recall))
	feature("recall_whole", linear.Flag(recall == 1))
	feature("precision", coverage(added, gold))
	feature("words_shared", math.Log1p(recall*float64(len(news))))
	feature("words_extra", count(without(added, gold)))
	feature("first_word_shared", linear.Flag(holds(given, news[0])))
	feature("last_word_shared", linear.Flag(holds(given, news[len(news)-1])))
	feature("items_touched", touched/max(1, items))
	feature("any_item_whole", linear.Flag(whole > 0))
	feature("gold_is_list", linear.Flag(items > 1))
	feature("answer_is_list", linear.Flag(strings.Contains(p.answer, ",")))
	feature("names_shared", coverage(goldNames, given))
	feature("names_all_missed", linear.Flag(len(goldNames) > 0 && coverage(goldNames, given) == 0))
	feature("number_missed", linear.Flag(len(without(goldNumbers, numbers(p.answer))) > 0))
	feature("on_the_question", coverage(asked, given))
	feature("vague", linear.Flag(vagueness(p.answer) > vagueness(p.gold) && recall < 1))
	feature("indefinite", linear.Flag(indefinite.MatchString(p.answer) && recall < 1))
	feature("declines", linear.Flag(declines(p.answer)))
	feature("negation_differs", linear.Flag(negates.MatchString(p.answer) != negates.MatchString(p.gold)))
	return Verdict{
		Correct: localModels.Score(ctx, table)[0] > 0,
		Reason:  fmt.Sprintf("it has %.0f%% of the gold's own words", 100*recall),
	}
}
