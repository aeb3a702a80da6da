package question

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
)

// A Kind is a sort of answer.
type Kind int

// What is also the kind of anything that is not recognised.
const (
	What     Kind = iota // a thing or a description
	When                 // a date
	Duration             // a length of time
	Count                // a number
	YesNo
	Choice // one of the alternatives that the question offers
	Who
	Where
	Why
	How
)

func (k Kind) String() string {
	return [...]string{"what", "when", "duration", "count", "yes-no", "choice", "who", "where", "why", "how"}[k]
}

// A Shape is what the wording of a question says about its answer.
type Shape struct {
	Kind Kind
	// List is set if several items are wanted, perhaps from several occasions.
	List bool
	// Sweeping is set if a whole story is wanted: a summary, or events in their order.
	Sweeping bool
	// Lookup is set if it may only want the messages that have its words: "wifi password", "What did Ann say about the van?"
	Lookup bool
	// Hypothetical is set if the answer is to be inferred: "would", "might", "likely".
	Hypothetical bool
	// Focus is the head noun asked for, in lower case: "books" in "What kind of
	// books does she read?", "year" in "In which year ...?". It may be empty.
	Focus string
	// Options are the alternatives of a Choice, as written.
	Options []string
}

var (
	auxiliaries = english.NewSet(`is are was were am do does did has have had can could will would should shall may might must
		isn't aren't wasn't weren't doesn't don't didn't hasn't haven't wouldn't won't can't couldn't`)
	prepositions = english.NewSet("in on at for from to of with by about during since until after before around as into over through between")
	dateNouns    = english.NewSet("year month day date week weekend weekday time season")
	timeUnits    = english.NewSet("seconds minutes hours days nights weeks months years decades")
	placeNouns   = english.NewSet("city cities country countries state states town towns place places location locations")
	guesses      = english.NewSet("would might could likely probably possibly presumably potentially wouldn't")
)

var sweeping = regexp.MustCompile(`(?i)\b(summar(y|i[sz]e)|sum up|overview|recap|timeline|chronological|in (what|which|the) order|order (in which|of)|in order\W*$|(walk|take) me through|catch me up)`)

// Gathers reports whether the answer is put together from several mentions.
func (s Shape) Gathers() bool { return s.List || s.Kind == Count }

// Parse reads the shape alone. It accepts any text.
func Parse(text string) Shape {
	written, words := split(text)
	at := opening(words)
	s := Shape{Hypothetical: slices.ContainsFunc(words[at:], guesses.Has), Sweeping: sweeping.MatchString(text)}
	s.Lookup = at == len(words) && !strings.ContainsAny(text, "?？") || strings.Contains(strings.Join(words, " "), "say about")
	if at == len(words) {
		if noun := head(words); noun == "date" || noun == "day" { // "date of the move", "launch day"
			s.Kind, s.Focus = When, noun
		}
		return s
	}
	rest := words[at+1:]
	switch wh := strings.TrimSuffix(words[at], "'s"); wh {
	case "when":
		s.Kind = When
	case "why":
		s.Kind = Why
	case "where":
		s.Kind, s.List = Where, repeated(rest)
	case "who", "whom", "whose":
		s.Kind, s.List = Who, repeated(rest) || first(rest) == "are" || first(rest) == "were"
	case "how":
		s.Kind, s.Focus = how(rest)
	case "what", "which", "list", "name":
		if wh != words[at] {
			rest = append([]string{"is"}, rest...)
		}
		s.what(rest)
		s.List = s.List || wh == "list"
	default:
		if !requests(words[at:]) {
			s.Kind = YesNo
		}
	}
	if s.Options = options(written, words, at); s.Options != nil {
		s.Kind, s.List = Choice, false
	}
	return s
}

// requests reports a question that wants more than a yes: "Can you name the …?",
// "Do you remember the …?".
func requests(words []string) bool {
	if len(words) < 4 || words[1] != "you" || slices.Contains(words, "if") || slices.Contains(words, "whether") {
		return false
	}
	return slices.Contains([]string{"can", "could"}, words[0]) || words[0] == "do" && slices.Contains([]string{"remember", "recall"}, words[2])
}

// opening finds the word that makes the text a question, or returns len(words).
func opening(words []string) int {
	for i, w := range words {
		if i > 0 && !strings.Contains(",.:;!?", words[i-1]) {
			continue
		}
		rest := words[i+1:]
		switch {
		case w == "when" && !auxiliaries[first(rest)] && slices.Contains(rest[:min(len(rest), 30)], ","):
			// "When she moved, what did she sell?"
		case auxiliaries[w] && first(rest) == "you": // "Can you tell me where ...?"
			return i + max(0, slices.IndexFunc(words[i:min(len(words), i+7)], asks))
		case asks(w), auxiliaries[w], i == 0 && (w == "list" || w == "name"):
			return i
		case prepositions[w] && asks(first(rest)):
			return i + 1
		}
	}
	if i := slices.IndexFunc(words, asks); i >= 0 {
		return i
	}
	return len(words)
}

func asks(word string) bool { return english.QuestionWords[strings.TrimSuffix(word, "'s")] }

func how(rest []string) (Kind, string) {
	switch first(rest) {
	case "long":
		return Duration, ""
	case "come":
		return Why, ""
	case "many", "much":
		focus := head(rest[1:])
		if timeUnits[focus] || focus == "time" {
			return Duration, focus
		}
		return Count, focus
	case "often", "old", "far":
		return How, rest[0]
	}
	return How, ""
}

func (s *Shape) what(rest []string) {
	copula := slices.Contains([]string{"is", "was", "are", "were"}, first(rest))
	switch {
	case copula:
		s.Focus = predicateHead(rest[1:])
		s.List = (rest[0] == "are" || rest[0] == "were") && plural(s.Focus)
	case auxiliaries[first(rest)]:
		s.List = repeated(rest)
	default:
		s.Focus = head(rest)
		s.List = plural(s.Focus) || (s.Focus != "" && repeated(rest))
	}
	switch {
	case dateNouns[s.Focus] && (!copula || s.Focus == "date"):
		s.Kind, s.List = When, false
	case s.Focus == "reason":
		s.Kind = Why
	case placeNouns[s.Focus]:
		s.Kind = Where
	}
}

// repeated reports the present perfect, which asks about every occasion so far:
// "Where has she lived?".
func repeated(rest []string) bool {
	i := slices.IndexFunc(rest, auxiliaries.Has)
	if i < 0 || (rest[i] != "has" && rest[i] != "have") || !slices.ContainsFunc(rest[i+1:], isParticiple) {
		return false
	}
	for j := i + 1; j+1 < len(rest); j++ {
		if rest[j] == "been" && strings.HasSuffix(rest[j+1], "ing") {
			return false
		}
	}
	return true
}

func isParticiple(word string) bool {
	verb, _ := english.LookupVerb(word)
	return verb.Form&english.Participle != 0 || word == "been" || strings.HasSuffix(word, "ed")
}

// wordPattern matches a word, which may open with an initial, or punctuation that divides clauses.
var wordPattern = regexp.MustCompile(`[A-Z]\.[\pL\p{Nd}\pM'+#&-]*|[\pL\p{Nd}\pM'+#&-]+|[,.:;!?]`)

// split returns the words and the punctuation, as written and in lower case.
func split(text string) (written, lower []string) {
	for _, w := range wordPattern.FindAllString(strings.ReplaceAll(text, "’", "'"), -1) {
		if w = strings.Trim(w, "'-"); w != "" {
			written, lower = append(written, w), append(lower, strings.ToLower(w))
		}
	}
	return written, lower
}

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

var (
	// Nouns that only introduce the real one: "what kind of music".
	classifiers = english.NewSet("kind kinds type types sort sorts some one name names piece pieces form forms")
	determiners = english.NewSet("a an the his her their my our your its")
	linkers     = english.NewSet("that which who when where while and or but if because ago , . : ; ! ? i you we they he she it")
	// Verbs that often follow a bare "what", and that no ending gives away.
	verbs = english.NewSet(`made makes gave gives got gets took takes led leads kept keeps brought brings drew drove drives
		helps inspires motivates causes happens went came won broke`)
	irregularPlurals = english.NewSet("people children men women")
	singularsInS     = english.NewSet("series species news lens gas physics mathematics politics")
	singularEndings  = english.NewSet("ss us is 's")
)

// head returns the last word of the noun phrase that words starts with.
func head(words []string) string {
	last := ""
	for i, w := range words {
		switch {
		case w == "of" && (classifiers[last] || last == ""), determiners[w] && last == "":
			last = ""
		case dateNouns[strings.TrimSuffix(w, "'s")] && strings.HasSuffix(w, "'s"): // "which year's race"
			return strings.TrimSuffix(w, "'s")
		case auxiliaries[w], prepositions[w], linkers[w], determiners[w], verbs[w]:
			return last
		case last != "" && plural(w) && determiners[first(words[i+1:])]: // "which file holds the key"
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
		classifies := w == "of" && i > 0 && classifiers[words[i-1]]
		if prepositions[w] && !classifies || linkers[w] && w != "and" || i > 5 {
			break
		}
	}
	if w := first(words); determiners[w] || classifiers[w] || w == "two" || w == "three" {
		return head(words)
	}
	return ""
}

func plural(noun string) bool {
	return irregularPlurals[noun] ||
		len(noun) > 3 && strings.HasSuffix(noun, "s") && !singularsInS[noun] && !singularEndings[noun[len(noun)-2:]]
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
	stop := or
	if words[stop-1] == "," {
		stop--
	}
	start := stop - 1
	if start <= at || end == or+1 {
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
