package english

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"
)

// What the rules know about words: the closed classes, common verbs with their
// forms, and a few adjectives and nouns. Every function takes a word in lower case.

// A Set is a collection of words.
type Set map[string]bool

// NewSet collects the words of a list that white space separates. A line that
// starts with # is a comment.
func NewSet(list string) Set {
	set := Set{}
	for _, word := range slices.Concat(rows(list)...) {
		set[word] = true
	}
	return set
}

// Has reports whether the set holds a word.
func (s Set) Has(word string) bool { return s[word] }

func rows(list string) [][]string {
	var all [][]string
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			all = append(all, fields)
		}
	}
	return all
}

var (
	//go:embed lists/adjectives.txt
	adjectiveList string
	//go:embed lists/nouns.txt
	nounList string
	//go:embed lists/verbs.txt
	regularList string
	//go:embed lists/irregular.txt
	irregularList string

	adjectives = NewSet(adjectiveList)
	nouns      = NewSet(nounList)
	verbs      = conjugateAll()
)

// IsAdjective reports whether word is a listed adjective or ends like one.
func IsAdjective(word string) bool {
	return adjectives[word] || Praise[word] ||
		len(word) > 6 && hasSuffix(word, "ful", "ous", "less", "able", "ible", "ical", "ional")
}

// IsAdverb reports whether word is a listed adverb or ends like one.
func IsAdverb(word string) bool {
	return Adverbs[word] || len(word) > 5 && strings.HasSuffix(word, "ly") &&
		!adjectives[word] && !nouns[word] && !hasSuffix(word, "fly", "elly", "olly", "illy", "mbly", "pply", "erly", "maly")
}

// IsNoun reports whether word is a listed noun, its plural, or ends like a noun.
func IsNoun(word string) bool {
	return nouns[word] || nouns[strings.TrimSuffix(word, "s")] || irregularPlurals[word] != "" ||
		len(word) > 6 && hasSuffix(strings.TrimSuffix(word, "s"), "tion", "sion", "ment", "nes", "ship", "ity", "ism", "ology")
}

// IsFunctionWord reports whether word belongs to a closed class.
func IsFunctionWord(word string) bool {
	return Pronouns[word] || Determiners[word] || Prepositions[word] || Conjunctions[word] ||
		Subordinators[word] || Auxiliaries[word] || Modals[word] || QuestionWords[word] ||
		Adverbs[word] || Interjections[word] || Numbers[word]
}

// IsCommon reports whether word is known as ordinary English, so that a capital
// at the start of a sentence does not suggest a name.
func IsCommon(word string) bool {
	_, verb := LookupVerb(word)
	return verb || IsFunctionWord(word) || IsAdjective(word) || IsAdverb(word) || IsNoun(word) || SmallTalk[word] ||
		len(word) > 6 && hasSuffix(word, "ing", "ed")
}

// Is reports whether a sample of text is in English, as far as can be told. A quarter or
// more of the words of English chat are common ones that no other language is likely to have.
func Is(text string) bool {
	const few = 12
	words, common := lettered(text), 0
	for _, w := range words {
		if _, verb := verbs[w]; !sharedWords[w] && (stopWords[w] || verb || IsFunctionWord(w) || adjectives[w] || nouns[w]) {
			common++
		}
	}
	return (len(words) < few || 8*common >= len(words)) && inLatinLetters(words) && !hasForeignGrammar(text)
}

// IsForeign reports that a text shows another language, by its script or its grammar.
// Unlike [Is] it suits a single message, which may be a bare list.
func IsForeign(text string) bool { return !inLatinLetters(lettered(text)) || hasForeignGrammar(text) }

func inLatinLetters(words []string) bool {
	return 2*lo.CountBy(words, func(w string) bool { return w[0] < utf8.RuneSelf }) >= len(words)
}

func hasForeignGrammar(text string) bool {
	ours, foreign, tokens := 0, Set{}, Tokens(text)
	for i, t := range tokens {
		named := i+1 < len(tokens) && tokens[i+1].Capitalized() || t.Text == strings.ToUpper(t.Text) // "Casa de la Luz", "5pm EST"
		if stopWords[t.Lower] {
			ours++
		} else if foreignWords[Fold(t.Text)] && !named {
			foreign[t.Lower] = true
		}
	}
	return len(foreign) > max(1, ours)
}

// lettered returns the words that begin with a letter.
func lettered(text string) []string {
	return slices.DeleteFunc(Words(text), func(w string) bool { r, _ := utf8.DecodeRuneInString(w); return !unicode.IsLetter(r) })
}

// foreignWords are the commonest of Spanish, Portuguese, French, Italian, German and Dutch that English lacks.
var foreignWords = NewSet(`el la los las de del en es esta una que y para por con mi donde cual cuando quien
	uma nao da meu minha onde qual le les du un une est et je il ne pas quel quelle ou avec di che sono mio
	der das dem ein eine ist und ich nicht mit habe mein meine wo wer wie wann keine het een ik niet mijn waar`)

// sharedWords are common in English and in another language.
var sharedWords = NewSet("a am an as ah also are be come die do had hat he her i in is man me no o of oh ok on or so son to was we will")

// Lemma returns the base of an irregular verb or noun, and any other word
// unchanged: a stemmer deals with the regular endings.
func Lemma(word string) string {
	if base, ok := irregularPlurals[word]; ok {
		return base
	}
	if v, ok := verbs[word]; ok && (v.irregular || strings.HasSuffix(word, "oes")) && !homographs[word] {
		return v.Base
	}
	return word
}

// IsPlural guesses whether a noun is plural.
func IsPlural(noun string) bool {
	return irregularPlurals[noun] != "" ||
		len(noun) > 3 && strings.HasSuffix(noun, "s") && !hasSuffix(noun, "ss", "us", "is", "news")
}

// homographs are irregular forms that are more often some other word.
var homographs = NewSet("bit rose lit drunk shot")

var irregularPlurals = map[string]string{
	"children": "child", "grandchildren": "grandchild", "people": "person", "men": "man", "women": "woman",
	"feet": "foot", "teeth": "tooth", "mice": "mouse", "geese": "goose", "oxen": "ox", "wives": "wife",
	"knives": "knife", "wolves": "wolf", "shelves": "shelf", "bookshelves": "bookshelf", "halves": "half",
	"calves": "calf", "loaves": "loaf", "scarves": "scarf", "thieves": "thief", "elves": "elf", "cacti": "cactus",
	"fungi": "fungus", "alumni": "alumnus", "criteria": "criterion", "phenomena": "phenomenon",
	"analyses": "analysis", "crises": "crisis", "theses": "thesis", "indices": "index", "buses": "bus", "quizzes": "quiz",
}

func hasSuffix(word string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(word, s) })
}

// The closed classes. A word may belong to several.
var (
	Pronouns = NewSet(`i me myself mine we us ourselves ours you yourself yourselves yours ya u he him himself she her
		herself hers it itself they them themselves theirs someone somebody something anyone anybody anything everyone
		everybody everything nobody nothing none there here`)
	Determiners = NewSet(`a an the this that these those my our your ur his her its their some any each every either
		neither no all both another other such many much more most few several less`)
	Prepositions = NewSet(`about above across after against along alongside amid among around as at away before behind below
		beneath beside besides between beyond by despite down during except for from in inside into like near of off on
		onto out outside over per since than through throughout till to toward towards under underneath unlike until up
		upon versus via with within without`)
	Conjunctions  = NewSet(`and but or nor so yet plus`)
	Subordinators = NewSet(`because cause cuz although though while whilst whereas if unless whether when whenever
		wherever whatever once since until after before as`)
	Auxiliaries   = NewSet(`am is are was were be been being have has had having do does did`)
	Modals        = NewSet(`will would can could may might must shall should ought cannot`)
	QuestionWords = NewSet(`what when where which who whom whose why how`)
	Adverbs       = NewSet(`not never just also too very really quite rather almost already always often sometimes still
		even ever only again now then soon maybe perhaps however instead anyway anyways meanwhile otherwise therefore thus
		together kinda sorta truly lately ago twice somehow somewhat indeed nowadays afterwards later earlier else
		anymore longer enough overall`)
	Interjections = NewSet(`oh ah aw aww awww wow whoa woah hey hi hello hiya yo yeah yea yes yep yup nope nah ok okay
		alright hmm hm um uh ugh oof oops ooh yay woohoo phew haha hahaha hehe lol omg btw fyi gosh geez huh ouch yum yikes hooray wowza ha aha dang well
		thanks thx congrats congratulations cheers bye goodbye please`)
	Numbers = NewSet(`one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty fifty
		sixty seventy eighty ninety hundred thousand million first second third last next`)
)

// Words of the calendar.
var (
	Months = NewSet(`january february march april may june july august september october november december
		feb apr aug sep sept oct nov dec`)
	Weekdays = NewSet(`monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays
		fridays saturdays sundays tue tues weds thu thur thurs fri`)
)

// Praise holds the adjectives that approve of something without describing it.
var Praise = NewSet(`amazing awesome beautiful brilliant cool cute excellent exciting fabulous fantastic fine fun good
	gorgeous great impressive incredible inspiring interesting lovely neat nice perfect special stunning super sweet
	terrific wonderful adorable best better`)

// SmallTalk holds the words of greetings, thanks, encouragement and farewells.
// A sentence with no other content word tells nothing.
var SmallTalk = NewSet(`thank appreciate welcome glad happy sorry proud sure right true agree exactly absolutely
	definitely totally certainly course hear see talk chat speak catch say tell ask share know let think guess bet
	hope wish luck care take keep go get come make mean sound look seem feel wait worry problem help need want
	like love enjoy day time long while lot lots bit ton thing stuff way one idea
	point word kind support friend buddy mate man dude pal dear anytime pleasure posted update touch
	gonna wanna gotta sense question understand imagine believe try news important`)

// People holds nouns for people.
var People = NewSet(`father dad daddy brother son husband boyfriend uncle nephew grandfather grandpa grandad grandson
	stepfather fiance man boy guy mother mom mum mommy sister daughter wife girlfriend aunt niece grandmother grandma
	granny granddaughter stepmother fiancee woman girl lady friend buddy partner spouse cousin child kid baby toddler
	parent sibling neighbor neighbour colleague coworker boss manager teacher tutor coach mentor doctor dentist therapist
	vet nurse roommate flatmate landlord client student classmate teammate instructor professor person`)

// A Form is a set of verb forms: "cut" is at once Base, Past and Participle.
type Form uint8

// The forms of a verb.
const (
	Base       Form = 1 << iota // take
	Third                       // takes
	Past                        // took
	Participle                  // taken
	Gerund                      // taking
)

// A Verb is one spelling of a listed verb.
type Verb struct {
	Base      string
	Form      Form
	irregular bool
}

// LookupVerb finds a word among the forms of the listed verbs, "be" aside.
func LookupVerb(word string) (Verb, bool) {
	v, ok := verbs[word]
	return v, ok
}

// IsPast reports whether word is a verb that can only be in the past.
func IsPast(word string) bool { return verbs[word].Form&(Past|Base) == Past }

// ThirdSingular returns the form of a verb that follows "she".
func ThirdSingular(base string) string {
	switch {
	case base == "have":
		return "has"
	case base == "am", base == "are":
		return "is"
	case base == "were":
		return "was"
	case hasSuffix(base, "s", "x", "z", "ch", "sh", "go", "do"):
		return base + "es"
	case endsInConsonantY(base):
		return base[:len(base)-1] + "ies"
	}
	return base + "s"
}

func conjugateAll() map[string]Verb {
	all := map[string]Verb{}
	add := func(v Verb, words ...string) {
		for _, word := range words {
			// The first verb to claim a spelling keeps it: "found" is a form of "find".
			if held := cmp.Or(all[word], v); held.Base == v.Base {
				held.Form |= v.Form
				all[word] = held
			}
		}
	}
	conjugate := func(base string, past, participle []string, irregular bool) {
		add(Verb{base, Base, false}, base)
		add(Verb{base, Third, false}, ThirdSingular(base))
		add(Verb{base, Gerund, false}, inflect(base, "ing")...)
		add(Verb{base, Past, irregular}, past...)
		add(Verb{base, Participle, irregular}, participle...)
	}
	for _, row := range rows(irregularList) {
		conjugate(row[0], row[1:2], strings.Split(row[2], "/"), true)
	}
	for _, base := range slices.Concat(rows(regularList)...) {
		past := inflect(base, "ed")
		conjugate(base, past, past, false)
	}
	return all
}

// inflect adds "ed" or "ing". Whether a final consonant doubles depends on
// stress and dialect, so a longer verb gets both spellings.
func inflect(base, ending string) []string {
	n := len(base)
	switch {
	case ending == "ing" && strings.HasSuffix(base, "ie"):
		return []string{base[:n-2] + "ying"}
	case ending == "ed" && endsInConsonantY(base):
		return []string{base[:n-1] + "ied"}
	case base[n-1] == 'e' && (ending == "ed" || base[n-2] != 'e' && base != "be"):
		return []string{base[:n-1] + ending}
	case n < 3 || isVowel(base[n-1]) || !isVowel(base[n-2]) || hasSuffix(base, "w", "x", "y"):
		return []string{base + ending}
	case n <= 4 && !isVowel(base[0]) && !isVowel(base[n-3]):
		return []string{base + base[n-1:] + ending}
	}
	return []string{base + ending, base + base[n-1:] + ending}
}

func isVowel(c byte) bool { return strings.IndexByte("aeiou", c) >= 0 }

func endsInConsonantY(word string) bool {
	n := len(word)
	return n > 1 && word[n-1] == 'y' && !isVowel(word[n-2])
}
