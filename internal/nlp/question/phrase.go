package question

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

var (
	// Nouns that only introduce the real one: "what kind of music".
	classifiers = lexicon.NewSet("kind kinds type types sort sorts some one name names piece pieces form forms")
	determiners = lexicon.NewSet("a an the his her their my our your its")
	linkers     = lexicon.NewSet("that which who when where while and or but if because ago , . : ; ! ? i you we they he she it")
	// Verbs that often follow a bare "what", and that no ending gives away.
	verbs = lexicon.NewSet(`made makes gave gives got gets took takes led leads kept keeps brought brings drew drove drives
		helps inspires motivates causes happens went came won broke`)
	irregularPlurals = lexicon.NewSet("people children men women")
	singularsInS     = lexicon.NewSet("series species news lens gas physics mathematics politics")
)

// head returns the last word of the noun phrase that words starts with.
func head(words []string) string {
	last := ""
	for i, w := range words {
		switch {
		case w == "of" && (classifiers[last] || last == ""):
			last = ""
		case determiners[w] && last == "":
		case dateNouns[strings.TrimSuffix(w, "'s")] && strings.HasSuffix(w, "'s"): // "which year's race"
			return strings.TrimSuffix(w, "'s")
		case auxiliaries[w], prepositions[w], linkers[w], determiners[w], verbs[w]:
			return last
		case strings.HasSuffix(w, "ed") && len(w) > 5 && (last != "" || i == 0 && !nounFollows(words[1:])):
			return last
		default:
			last = w
		}
	}
	return last
}

// nounFollows tells "what baked goods did ..." from "what inspired her".
func nounFollows(rest []string) bool {
	return len(rest) > 1 && auxiliaries[rest[1]]
}

// predicateHead finds the noun of "what are Ann's hobbies" or "what is the plan".
func predicateHead(words []string) string {
	for i, w := range words {
		if strings.HasSuffix(w, "'s") {
			return head(words[i+1:])
		}
		if (prepositions[w] && w != "of") || (linkers[w] && w != "and") || i > 5 {
			break
		}
		if w == "of" && (i == 0 || !classifiers[words[i-1]]) {
			break
		}
	}
	if w := first(words); determiners[w] || classifiers[w] || w == "two" || w == "three" {
		return head(words)
	}
	return ""
}

func plural(noun string) bool {
	if irregularPlurals[noun] {
		return true
	}
	for _, ending := range []string{"ss", "us", "is", "'s"} {
		if strings.HasSuffix(noun, ending) {
			return false
		}
	}
	return len(noun) > 3 && strings.HasSuffix(noun, "s") && !singularsInS[noun]
}

// options returns the two sides of "tea or coffee" in a question that opens with
// an auxiliary, or that offers them after a comma or a colon.
func options(written, words []string, at int) []string {
	or := slices.Index(words[at:], "or") + at
	if or <= at+1 || or+1 >= len(words) || words[or-1] == "and" || slices.Contains([]string{"not", "no", "so"}, words[or+1]) {
		return nil
	}
	end := or + 1
	for end < len(words) && !linkers[words[end]] && (end == or+1 || !prepositions[words[end]]) {
		end++
	}
	if end == or+1 {
		return nil
	}
	stop := or
	if words[stop-1] == "," {
		stop--
	}
	start := stop - 1
	if start <= at {
		return nil
	}
	if !auxiliaries[words[at]] {
		for start > at && words[start-1] != "," && words[start-1] != ":" {
			start--
		}
		if start == at {
			return nil
		}
	} else {
		start = parallel(words, at, stop, words[or+1:end])
	}
	return []string{strings.Join(written[start:stop], " "), strings.Join(written[or+1:end], " ")}
}

// parallel finds where the option that ends at stop begins, by its likeness to the other.
func parallel(words []string, at, stop int, other []string) int {
	for i := stop - 1; i > at+1 && i >= stop-len(other)-2; i-- {
		if words[i] == other[0] || (determiners[words[i]] && determiners[other[0]]) {
			return i
		}
	}
	start := stop - 1
	for start > at+2 && stop-start < len(other) && !prepositions[words[start-1]] {
		start--
	}
	for start > at+2 && len(words[start-1]) == 2 && words[start-1][1] == '.' { // initials
		start--
	}
	return start
}
