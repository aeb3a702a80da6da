// Package question analyses an English question: what sort of answer it wants,
// and whom, when and what it asks about. The search, the assessor and the reader
// all work from the one [Analysis].
package question

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/memory"
)

// An Analysis is a question taken apart.
type Analysis struct {
	memory.Question
	Shape

	// Times are the days that it asks about. One that is named without its year,
	// such as "in June", has a Month and no Period, and fits any year.
	Times   []dates.Mention
	Undated string   // the text without Times, which a turn seldom spells out
	Words   []string // of Undated, in lower case
	Tense   dates.Tense
	Version Version

	FirstPerson    bool
	Speakers       []string // all who speak in the conversation
	People         []string // the speakers whom it names or calls "I" or "you", in its order
	Subject        string   // the one of them whose turns should hold the answer; empty if none or several
	AboutAssistant bool     // the subject is a chat model

	// Keywords are the words of Undated that are worth searching for. Speakers'
	// names are not: in a chat a name mostly addresses someone, and so marks the
	// other person's turns.
	Keywords []Keyword

	timeTerms []string // of the time phrases that count from a day, known or not
}

// A Keyword is one term of the question.
type Keyword struct {
	Text, Term string // as written, and as [english.Terms] gives it
}

// Speakers lists who speaks in a conversation.
type Speakers struct{ Names, Assistants []string }

// Add notes the speaker of a turn.
func (s *Speakers) Add(t memory.Turn) {
	if t.Speaker != "" && !slices.Contains(s.Names, t.Speaker) {
		s.Names = append(s.Names, t.Speaker)
	}
	if t.ByAssistant() && !slices.Contains(s.Assistants, t.Speaker) {
		s.Assistants = append(s.Assistants, t.Speaker)
	}
}

type sharedKey struct{}

// Share returns a context for answering one question, under which [Shared]
// analyses each wording of it once.
func Share(ctx context.Context) context.Context {
	return context.WithValue(ctx, sharedKey{}, &sync.Map{})
}

var listedChoices = regexp.MustCompile(`\S(\s*\nA\) .*(?:\n[B-Z]\) .*)+\s*)$`)

// CutChoices parts a question from any lettered choices that end it, a line each.
// All but one of them are false, so they must not be taken for what it asks about.
func CutChoices(text string) (asked, choices string) {
	if m := listedChoices.FindStringSubmatch(text); m != nil {
		choices = m[1]
	}
	return strings.TrimSuffix(text, choices), choices
}

// Answering reports whether a context is one that [Share] returned.
func Answering(ctx context.Context) bool { return ctx.Value(sharedKey{}) != nil }

// Shared is [Analyse] without any choices, unless the question was already analysed under this
// context. The search comes first, and knows all of the memory's speakers, so the
// roles after it agree with it on whom the question is about. The result must not be changed.
func Shared(ctx context.Context, q memory.Question, speakers Speakers) *Analysis {
	q.Text, _ = CutChoices(q.Text)
	made, ok := ctx.Value(sharedKey{}).(*sync.Map)
	if !ok {
		return Analyse(q, speakers)
	}
	a, ok := made.Load(q.Text)
	if !ok {
		a, _ = made.LoadOrStore(q.Text, Analyse(q, speakers))
	}
	return a.(*Analysis)
}

// Analyse reads a question that is put to a conversation. It accepts any text.
func Analyse(q memory.Question, speakers Speakers) *Analysis {
	q.Text = plainly(q.Text, speakers.Names)
	a := &Analysis{Question: q, Shape: Parse(q.Text), FirstPerson: english.FirstPerson(q.Text), Speakers: speakers.Names}
	a.findTimes()
	a.Undated = withoutTimes(q.Text, a.Times)
	a.Words = english.Words(a.Undated)
	a.Tense = a.tense()
	if !a.List && len(a.Times) == 0 {
		a.Version = a.version()
	}
	names := english.Terms(strings.Join(a.findPeople(speakers), " "))
	for _, token := range english.Tokens(a.Undated) {
		for _, term := range english.Terms(token.Text) {
			if token.IsWord() && !slices.Contains(names, term) {
				a.Keywords = append(a.Keywords, Keyword{token.Text, term})
			}
		}
	}
	return a
}

// Has reports whether the question has any of the words.
func (a *Analysis) Has(words ...string) bool {
	return slices.ContainsFunc(a.Words, func(w string) bool { return slices.Contains(words, w) })
}

// HasPhrase reports whether the question has the words of a phrase, side by side.
func (a *Analysis) HasPhrase(phrase string) bool {
	return english.IndexRun(a.Words, english.Words(phrase)) >= 0
}

// framing holds the terms that shape a question without being what it is about.
var framing = english.Terms("kind type sort name mention according likely many much long often time last recently happen talk discuss")

// Topic returns the keywords that say what the question is about, each once.
func (a *Analysis) Topic() []Keyword {
	var topic []Keyword
	seen := map[string]bool{}
	for _, k := range a.Keywords {
		if !seen[k.Term] && !slices.Contains(framing, k.Term) && !slices.Contains(a.timeTerms, k.Term) && !a.choosesVersion(strings.ToLower(k.Text)) {
			seen[k.Term], topic = true, append(topic, k)
		}
	}
	return topic
}

// fromToday holds the words by which a phrase counts from the day of asking.
// "In the summer" and "recently" have none, and rule out no day.
var fromToday = english.NewSet("last this next past ago yesterday today tonight tomorrow")

// findTimes finds the days that the question asks about. The day of asking counts
// only for a phrase that needs it, so that it changes no other question's answer.
func (a *Analysis) findTimes() {
	var counted []dates.Mention
	ofAHabit := dates.TenseOf(a.Text) == dates.Present && len(english.Terms(a.Text)) > 1
	for _, m := range dates.Find(a.Text, a.At) {
		if english.Weekdays[strings.ToLower(m.Text)] && (ofAHabit || english.IsPlural(first(english.Words(a.Text[m.End:])))) {
			continue // neither "Friday releases" nor "Which class is on Friday?" need be of one day
		}
		needsToday := slices.ContainsFunc(english.Words(m.Text), func(w string) bool { return fromToday[w] || english.Weekdays[w] && m.Month == 0 })
		if m.Month != 0 && !needsToday && m.Period.Precision != dates.ByRange { // a run of days keeps its year
			m.Period, m.Relative = dates.Period{}, false
		}
		switch {
		case m.Month != 0, !m.Period.IsZero() && !m.Relative:
			a.Times = append(a.Times, m)
		case !m.Period.IsZero() && needsToday && !m.Since:
			counted = append(counted, m)
		}
		if m.Relative && m.Month == 0 && m.Duration.IsZero() {
			a.timeTerms = append(a.timeTerms, english.Terms(m.Text)...)
		}
	}
	if len(a.Times) == 0 { // in "last week, as of 3 May" the week does not count from today
		a.Times = counted
	}
}

var timePrepositions = english.NewSet("on in during as of at by around the")

func withoutTimes(text string, times []dates.Mention) string {
	var kept []string
	from := 0
	for _, m := range times {
		words := strings.Fields(text[from:m.Start])
		for len(words) > 0 && timePrepositions[strings.ToLower(words[len(words)-1])] {
			words = words[:len(words)-1]
		}
		kept, from = append(kept, words...), m.End
	}
	kept = append(kept, strings.Fields(text[from:])...)
	return strings.TrimLeft(strings.NewReplacer(" ?", "?", " ,", ",").Replace(strings.Join(kept, " ")), ", ")
}

// PeriodNear is the period of one of Times, in the year of the given day if it has none of its own.
func PeriodNear(m dates.Mention, day time.Time) dates.Period {
	if !m.Period.IsZero() {
		return m.Period
	}
	from := time.Date(day.Year(), m.Month, max(m.Day, 1), 0, 0, 0, 0, time.UTC)
	if m.Day != 0 {
		return dates.DayOf(from)
	}
	return dates.MonthOf(from)
}

func (a *Analysis) tense() dates.Tense {
	switch {
	case a.Has("will", "plan", "plans", "planned", "planning"):
		return dates.Future
	case a.Has("did", "was", "were"):
		return dates.Past
	case a.Has("going"):
		return dates.Future
	}
	return dates.Present
}

// A Version is one of the values that a fact has had.
type Version int

// The versions that a question may want.
const (
	Any     Version = iota
	Current         // "What is the door code?", which gives no sign that it has changed
	Latest          // "Where do I live?", "Where does Bo live now?"
	Earlier         // "Where did I live before?"
)

var (
	nowWords     = []string{"now", "currently", "current", "nowadays", "presently", "latest", "newest"}
	earlierWords = []string{"previously", "formerly", "former", "originally", "original", "previous"}
	present      = english.NewSet("do does am is are have has")
	past         = english.NewSet("did was were had")
)

// auxiliary returns the question's first, if it has one.
func (a *Analysis) auxiliary() string {
	verb, _ := lo.Find(a.Words, func(w string) bool { return present[w] || past[w] || english.Modals[w] })
	return verb
}

func (a *Analysis) version() Version {
	verb := a.auxiliary()
	if verb == "" {
		return Any
	}
	// "Before" with an object names a time of its own.
	before := a.Words[len(a.Words)-1] == "before" || a.HasPhrase("before that") || a.HasPhrase("before this") || a.HasPhrase("before now")
	usedTo := a.HasPhrase("i used to") || a.Has("did") && a.HasPhrase("use to") && !a.Has("what")
	switch {
	case past[verb] && (before || usedTo || a.Has(earlierWords...)):
		return Earlier
	case a.Has(nowWords...) || a.HasPhrase("these days") || a.HasPhrase("most recently") || a.HasPhrase("most recent"):
		return Latest
	case !present[verb] || verb == "have" || verb == "has" || a.Has("you"):
		return Any
	case a.FirstPerson:
		return Latest
	}
	return Current
}

// Confined reports that only what happened at its Times can answer it. What is so then, or will be, may have been said long before.
func (a *Analysis) Confined() bool {
	return len(a.Times) > 0 && a.Tense != dates.Future && (a.auxiliary() == "" || past[a.auxiliary()])
}

// choosesVersion reports whether a word of the question says only which version it wants.
func (a *Analysis) choosesVersion(word string) bool {
	return a.Version >= Latest && (slices.Contains(nowWords, word) || slices.Contains(earlierWords, word) || word == "before")
}

// Timeless is Undated without the words that choose a version, so that it fits
// the turn that states any version.
func (a *Analysis) Timeless() string {
	if a.Version < Latest {
		return a.Undated
	}
	return english.Join(slices.DeleteFunc(english.Tokens(a.Undated), func(t english.Token) bool { return a.choosesVersion(t.Lower) }))
}

// synonyms lists the words that tell of one fact. News of a change seldom has the
// question's: "Where do I live?" is answered by "We moved to Graz".
var synonyms = [][]string{
	english.Terms("live home move relocate"),
	english.Terms("work job employer hired"),
}

// Synonyms returns the other terms in which a change to the fact may be told. It
// returns none if the question wants no particular version.
func (a *Analysis) Synonyms(terms []string) []string {
	var others []string
	for _, group := range synonyms {
		if a.Version != Any && slices.ContainsFunc(group, func(t string) bool { return slices.Contains(terms, t) }) {
			others = append(others, group...)
		}
	}
	return slices.DeleteFunc(others, func(t string) bool { return slices.Contains(terms, t) })
}

// findPeople works out whom the question is about, and returns those that it names.
func (a *Analysis) findPeople(speakers Speakers) []string {
	named := slices.DeleteFunc(english.Named(a.Undated, speakers.Names), func(name string) bool {
		// "My teaching assistant" is no speaker.
		return slices.Contains(speakers.Assistants, name) && !a.HasPhrase("the "+name) &&
			(name == strings.ToLower(name) || !strings.Contains(a.Undated, name))
	})
	a.People, a.Subject = named, english.Subject(a.Undated, named)
	switch hasAsker := slices.Contains(speakers.Names, a.Asker); {
	case !hasAsker:
	case len(speakers.Assistants) > 0 && a.recalls():
		a.People, a.Subject = speakers.Assistants, speakers.Assistants[0]
	case len(named) > 0 && !slices.Contains(named, a.Asker) && a.FirstPerson:
		// "What did I tell Bo?" is about the asker, and "What did Bo tell me?" about Bo.
		if i := slices.Index(a.Words, "i"); i >= 0 && i < english.IndexRun(a.Words, english.Words(named[0])[:1]) {
			a.People, a.Subject = append([]string{a.Asker}, named...), a.Asker
		} else {
			a.People = append(slices.Clone(named), a.Asker)
		}
	case len(named) == 0 && a.Has("i", "me", "my", "mine", "myself"):
		a.People, a.Subject = []string{a.Asker}, a.Asker
	}
	a.AboutAssistant = slices.Contains(speakers.Assistants, a.Subject)
	return named
}

var talk = english.NewSet("conversation chat discussion exchange")

// recalls reports whether the question asks what the listener said or did: "you
// suggested", "did you say", "our chat". "Can you suggest" asks for something new.
func (a *Analysis) recalls() bool {
	for i, w := range a.Words {
		next := a.Words[i+1 : min(i+3, len(a.Words))]
		if w == "our" && slices.ContainsFunc(next, talk.Has) {
			return true
		}
		next = slices.DeleteFunc(slices.Clone(next), func(w string) bool { return english.IsAdverb(w) || w == "once" })
		if w == "you" && (i > 0 && past[a.Words[i-1]] || english.IsPast(first(next))) {
			return true
		}
	}
	return false
}
