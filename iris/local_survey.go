package iris

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
)

// A survey is the pool as the local roles read it: turn by turn, against the
// words of the question.
type survey struct {
	shape     question.Shape
	words     []word          // what it asks, apart from speakers and dates
	versioned bool            // it asks for one version of a fact
	everyday  bool            // see asking.Everyday
	lately    []dates.Mention // its "last week", if everyday
	named     int             // how many speakers it names
	subject   string          // the one speaker whom it is about, if any

	people  []string // who speaks in the pool
	turns   []*finding
	closest []*finding // those that fit the topic best, whoever spoke them
	hop     hop
	matched bool    // the search measured each turn's fit
	answers float64 // the reader's belief that the likeliest turn does; 0 if unasked
}

// A word of the question.
type word struct {
	text, term string
	weight     float64 // its share of the question's meaning
	thing      bool    // it seems to name something concrete
	possessed  bool    // as "cousin" is in "Ida's cousin"
}

// A finding is one pooled turn.
type finding struct {
	memory.Evidence
	turn  memory.Turn
	share float64 // of the search's belief
	topic float64 // the same had the question named nobody

	terms    []string // of the turn and the one before
	coverage float64  // of the question's words by those
	sentence string   // the turn's closest to the question
	closest  float64  // that sentence's coverage
}

// Reading further costs time and changes no verdict.
const surveyDepth, closeDepth, surveyTokens = 80, 20, 400

func surveyOf(s State) *survey {
	v := &survey{shape: question.Parse(s.Question.Text), versioned: asking.VersionOf(s.Question.Text) != asking.Any}
	v.matched = slices.ContainsFunc(s.Pool, func(e memory.Evidence) bool { return e.Match != nil })
	if v.everyday = asking.Everyday(s.Question, s.Pool); v.everyday {
		v.lately = asking.Lately(s.Question)
	}
	asked := nlp.Terms(s.Question.Text)
	for _, e := range s.Pool {
		for _, t := range e.Turns {
			if !slices.Contains(v.people, t.Speaker) {
				v.people = append(v.people, t.Speaker)
			}
			v.add(e, t, asked)
		}
	}
	people := asking.About(s.Question.Text, s.Question.Asker, v.people)
	v.named = len(people.Meant)
	if s.Config.EntityTracking {
		v.subject = people.Subject
	}
	v.weighWords(s.Question, people.Named)
	for _, f := range v.turns {
		f.coverage = v.coverage(f.terms)
	}
	v.closest = slices.SortedStableFunc(slices.Values(v.turns), func(a, b *finding) int { return cmp.Compare(b.topic, a.topic) })
	v.closest = v.closest[:min(closeDepth, len(v.closest))]
	for _, f := range v.turns {
		if slices.Contains(v.closest, f) || slices.Contains(v.best(), f) {
			v.findSentence(f, asked)
		}
	}
	if v.everyday && len(v.turns) > 0 && v.hearsay() {
		v.subject = ""
	}
	v.hop = v.findHop(s.Question.Text)
	return v
}

func (v *survey) add(e memory.Evidence, t memory.Turn, asked []string) {
	if at := slices.IndexFunc(v.turns, func(f *finding) bool { return f.turn.ID == t.ID }); at >= 0 {
		v.turns[at].Facts = slices.Concat(v.turns[at].Facts, e.Facts)
		return
	}
	if len(v.turns) == surveyDepth {
		return
	}
	// A cosine or a BM25 score is no share of anything, so the rank has to do.
	f := &finding{Evidence: e, turn: t, share: 0.4 * math.Pow(float64(1+len(v.turns)), -1.5)}
	f.topic = f.share
	if v.matched {
		f.share, f.topic = e.Score, e.Score
	}
	if e.Match != nil {
		f.topic = e.Match.Topic
	}
	f.terms = nlp.Terms(excerpt.Focus(t.Content(), asked, surveyTokens))
	if e.Previous != nil {
		f.terms = append(f.terms, nlp.Terms(excerpt.Focus(e.Previous.Content(), asked, surveyTokens))...)
	}
	if v.versioned || v.everyday {
		f.terms = append(f.terms, asking.Kin(f.terms)...)
	}
	v.turns = append(v.turns, f)
}

var (
	// scaffolding shapes a question without being part of what it is about.
	scaffolding = []string{"kind", "kinds", "type", "types", "sort", "sorts", "likely", "name", "names", "mention", "mentioned", "according", "much", "many", "long"}
	possessives = []string{"'s", "my", "our", "his", "her", "their"}
	beforeNouns = []string{"a", "an", "the", "of", "for", "during", "about", "with"}
	// Abstract nouns and modifiers are what a question words differently.
	notConcrete = regexp.MustCompile(`(tion|ment|ity|[ae]nce|ing|ed|ly|al|ive|ic)s?$`)
)

// weighWords lists the question's words apart from speakers and dates. One that
// few pooled turns hold says more than one that most do.
func (v *survey) weighWords(q memory.Question, named []string) {
	text := q.Text
	for _, m := range slices.Backward(dates.Find(text, q.At)) {
		if m.Duration.IsZero() {
			text = text[:m.Start] + " " + text[m.End:]
		}
	}
	seen, total := nlp.Terms(strings.Join(named, " ")), 0.0
	tokens := nlp.Tokens(text)
	for i, token := range tokens {
		if !token.IsWord() || slices.Contains(scaffolding, token.Lower) {
			continue
		}
		before := ""
		if i > 0 {
			before = tokens[i-1].Lower
		}
		for _, term := range nlp.Terms(token.Text) {
			if slices.Contains(seen, term) {
				continue
			}
			seen = append(seen, term)
			holders := 0.0
			for _, f := range v.turns {
				if slices.Contains(f.terms, term) {
					holders++
				}
			}
			w := word{text: token.Text, term: term, weight: math.Log(2 + surveyDepth/(holders+2))}
			w.possessed = slices.Contains(possessives, before)
			w.thing = (w.possessed || slices.Contains(beforeNouns, before)) && !notConcrete.MatchString(token.Lower)
			v.words, total = append(v.words, w), total+w.weight
		}
	}
	for i := range v.words {
		v.words[i].weight /= total
	}
}

func (v *survey) coverage(terms []string) float64 {
	share := 0.0
	for _, w := range v.words {
		if slices.Contains(terms, w.term) {
			share += w.weight
		}
	}
	return share
}

// findSentence picks the sentence that holds most of the question, or else the
// first that tells something, as that is where a reply answers.
func (v *survey) findSentence(f *finding, asked []string) {
	text := excerpt.Focus(f.turn.Text, asked, surveyTokens)
	best := -1.0
	for _, s := range nlp.Sentences(text) {
		sentence := text[s.Start:s.End]
		coverage := v.coverage(nlp.Terms(sentence))
		rank := coverage
		if !nlp.IsPleasantry(sentence) && !nlp.IsQuestion(sentence) {
			rank += 0.001
		}
		if rank > best {
			best, f.sentence, f.closest = rank, sentence, coverage
		}
	}
}

// rival returns the closest turn that the subject did not speak, or nil. An
// assistant has no life of its own, so no fact is mixed up between it and a person.
func (v *survey) rival() *finding {
	other := func(f *finding) bool {
		return f.turn.Speaker != v.subject && !memory.IsAssistant(f.turn.Speaker) && !memory.IsAssistant(v.subject)
	}
	if at := slices.IndexFunc(v.closest, other); at >= 0 {
		return v.closest[at]
	}
	return nil
}

// likeliest returns up to n turns that would answer the question, and at least
// one: the subject's best, or else anyone's.
func (v *survey) likeliest(n int) []*finding {
	turns := slices.DeleteFunc(slices.Clone(v.turns), func(f *finding) bool { return f.turn.Speaker != v.subject })
	if len(turns) == 0 {
		turns = slices.Clone(v.turns)
	}
	return turns[:min(n, len(turns))]
}

// unmatched returns the question's words that none of the best turns holds.
func (v *survey) unmatched() []word { return v.unmatchedBy(v.best()) }

func (v *survey) unmatchedBy(turns []*finding) []word {
	return slices.DeleteFunc(slices.Clone(v.words), func(w word) bool {
		return slices.ContainsFunc(turns, func(f *finding) bool { return slices.Contains(f.terms, w.term) })
	})
}

func (v *survey) terms() []string {
	var terms []string
	for _, w := range v.words {
		terms = append(terms, w.term)
	}
	return terms
}

// written returns the words as the question spells them, each once.
func written(words []word) []string {
	var texts []string
	for _, w := range words {
		texts = append(texts, w.text)
	}
	return slices.Compact(texts)
}

// best returns the turns that an answer would most likely rest on.
func (v *survey) best() []*finding { return v.turns[:min(5, len(v.turns))] }
