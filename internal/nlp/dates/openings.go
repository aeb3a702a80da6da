package dates

import (
	"maps"
	"slices"
	"strings"
)

// Every time phrase has a keyword among its first tokens, with only leading
// words before it. That spares the rules nearly all of a text.

const keywordReach = 10

type role uint8

const (
	leading role = iota + 1
	keyword
)

// roles must hold each word that a rule reads ahead of a keyword. Numbers in figures are keywords too.
var roles = func() map[string]role {
	roles := map[string]role{}
	give := func(r role, words ...string) {
		for _, w := range words {
			roles[w] = max(roles[w], r)
		}
	}
	givePhrase := func(phrase string) {
		words := strings.Fields(phrase)
		give(leading, words...)
		give(keyword, words[len(words)-1])
	}
	for _, d := range namedDays {
		givePhrase(d.phrase)
	}
	for _, h := range holidays {
		givePhrase(h.name)
	}
	for day := range weekdays {
		give(keyword, day, day+"s")
	}
	give(keyword, slices.Concat(keys(months), keys(units), keys(seasons), keys(multiples))...)
	give(leading, slices.Concat(keys(numbers), keys(ordinals), keys(roughCounts), keys(thirds), keys(shifts))...)
	give(leading, strings.Fields(strings.Join(hedges, " ")+` the these a an and or to of in for since between from until till
		through past final coming upcoming earlier later time thirtieth half quarter whole full more long straight - + '`)...)
	return roles
}()

func keys[V any](m map[string]V) []string { return slices.Collect(maps.Keys(m)) }

func markOpenings(tokens []token) {
	distance := keywordReach // to the next keyword
	for i := len(tokens) - 1; i >= 0; i-- {
		switch w := tokens[i].word; {
		case roles[w] == keyword || w != "" && isDigit(rune(w[0])):
			distance = 0
		case distance < keywordReach && roles[w] == leading:
			distance++
		default:
			distance = keywordReach
		}
		tokens[i].opens = distance < keywordReach
	}
}
