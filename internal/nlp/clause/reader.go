// Package clause takes English sentences apart into subject, predicate and
// object, by rule and in linear time.
//
// A sentence passes through six steps: its words are tagged, they are split into
// clauses, pronouns are resolved, each clause is cut down to single claims, the
// idle and the doubtful are left out, and the rest are phrased as statements.
package clause

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
)

// A Kind says what a statement is about.
type Kind int

// The kinds of statement.
const (
	State   Kind = iota // how things are
	Event               // something done, under way or planned
	Opinion             // the speaker's view
	Advice              // what the speaker suggests or asks for
	Note                // words that could not be taken apart
)

// A Statement is one clause, in the third person.
type Statement struct {
	Subject, Predicate, Object string
	Kind                       Kind
	// Time is the index of the time phrase that dates the statement, or -1.
	Time int
	// General marks a reflection or a passing remark, which is worth keeping
	// only where a turn has no particular fact.
	General bool
}

// A Time is a phrase of a sentence that names a date.
type Time struct {
	nlp.Span
	// Relative marks a phrase such as "yesterday", which means nothing once
	// it is out of its turn, and so is left out of the object.
	Relative bool
}

// A Scene is the setting of a turn.
type Scene struct {
	Speaker   string
	Addressee string   // empty if unknown
	Speakers  []string // everyone in the conversation
	Image     bool     // the turn shows an image, which "this" may point at
}

// A Reader reads consecutive sentences and remembers what their pronouns may
// refer to. Call Begin before the sentences of each turn.
type Reader struct {
	scene    Scene
	mentions mentions
	// listHead is a statement such as "I bought:" that awaits its items.
	listHead *Statement
	// asked is the open question that this turn ended on, and answering that of
	// the turn before, until something has been stated in reply.
	asked, answering string
	// sentences and questions count those read in this turn.
	sentences, questions int
}

// Begin starts a turn.
func (r *Reader) Begin(scene Scene) {
	r.scene, r.listHead, r.sentences, r.questions = scene, nil, 0, 0
	r.asked, r.answering = "", r.asked
}

// Read returns what a sentence states. Questions and pleasantries state nothing.
func (r *Reader) Read(sentence string, times []Time) []Statement {
	words := tag(sentence, times)
	question := nlp.IsQuestion(sentence)
	if isForeign(words) {
		if question {
			return nil
		}
		return []Statement{{Subject: r.scene.Speaker, Predicate: "noted", Object: sentence, Kind: Note, Time: words.time()}}
	}
	words = r.withoutVocatives(words)
	if question {
		r.ask(words)
	}
	var statements []Statement
	r.mentions.sentence++
	if r.sentences++; r.sentences > 2 {
		r.answering = ""
	}
	for _, c := range split(words, question) {
		r.mentions.clause++
		r.resolve(&c)
		before := len(statements)
		for _, part := range atoms(c) {
			if s, ok := r.state(part); ok {
				statements, r.answering = append(statements, s), ""
			}
		}
		if len(statements) == before && !c.words().has(conditions) && !c.verbs.has(negations) {
			statements = append(statements, slices.Concat(r.possessions(c.subject), r.possessions(c.rest))...)
		}
		if c.mood == declarative && c.words().substance() > 0 {
			r.answering = ""
		}
		r.remember(c)
	}
	return statements
}

// ReadItem is Read for an item of a list. An item that is no clause completes
// the sentence that introduced the list.
func (r *Reader) ReadItem(item string, times []Time) []Statement {
	head := r.listHead
	words := tag(item, times)
	if head == nil || len(words) == 0 || startsClause(words) {
		return r.Read(item, times)
	}
	s := *head
	if s.Object != "" {
		s.Object += ": "
	}
	s.Object += r.render(words.trimmed())
	if t := words.time(); t >= 0 {
		s.Time = t
	}
	return []Statement{s}
}
