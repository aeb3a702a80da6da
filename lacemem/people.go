package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

const (
	userNote      = "user"       // the name of the speaker whom "I" stands for
	typedUserNote = "user.typed" // that name as it was given, which keeps its meaning if given again
)

// An aliasMap maps a speaker's other names to the one that the person goes by.
// Raw keeps each turn's speaker as it came, so joining loses nothing.
type aliasMap map[string]string

func (p aliasMap) of(name string) string { return cmp.Or(p[name], name) }

// shown is the name under which a turn is listed.
func (p aliasMap) shown(name string) string {
	if person := p.of(name); person != name && !isUnnamed(name) {
		return person
	}
	return name
}

// asPerson returns a turn as searches see it: a "user" whose name is known has that name.
func (p aliasMap) asPerson(t memory.Turn) memory.Turn {
	if person, ok := p[t.Speaker]; ok {
		if t.Role == "" && t.Speaker == string(memory.User) {
			t.Role = memory.User
		}
		t.Speaker = person
	}
	return t
}

// namedIn returns the aliases of the people whom a question names.
func (p aliasMap) namedIn(question string) aliasMap {
	named, theirs := english.Named(question, names.Union(slices.Collect(maps.Values(p)))), maps.Clone(p)
	maps.DeleteFunc(theirs, func(_, person string) bool { return !slices.Contains(named, person) })
	return theirs
}

func isUnnamed(speaker string) bool { return names.Unnamed(speaker) != "" }

func (tx *transaction) people() aliasMap {
	if tx.aliases == nil && tx.meta.Format >= 2 {
		tx.aliases = sqlite.Map[string, string](tx.Tx, `SELECT name AS key, person AS value FROM lacemem_alias`)
	}
	return tx.aliases
}

// rawSpeakers lists the names as the turns have them.
func (tx *transaction) rawSpeakers() []string {
	// Hopping from name to name in the index costs nothing for each turn.
	return sqlite.All[string](tx.Tx, `WITH RECURSIVE hop (name) AS (SELECT '' UNION ALL
		SELECT (SELECT min(speaker) FROM raw_memory WHERE speaker > name) FROM hop WHERE name IS NOT NULL)
		SELECT name FROM hop WHERE name <> ''`)
}

func (tx *transaction) speakers() []string {
	speakers := tx.rawSpeakers()
	for i, name := range speakers {
		speakers[i] = tx.people().of(name)
	}
	slices.Sort(speakers)
	return slices.Compact(speakers)
}

// Speakers lists every person who has a turn, by name.
func (m *Memory) Speakers(ctx context.Context) ([]string, error) {
	return readValue(ctx, m.file, (*transaction).speakers)
}

// Speaker returns the person whom a name stands for: "ana" will do for "Ana
// Ruiz", if there is no other Ana. A name that fits nobody is returned as it is.
// An empty one stands for the user: the speaker given to SetUser, or else one
// called "user" or the like, or else the only one who is no assistant, or else "".
func (m *Memory) Speaker(ctx context.Context, name string) (string, error) {
	return readValue(ctx, m.file, func(tx *transaction) string { return tx.speaker(name) })
}

// WithPeople returns a question in which everyone has the name that they go by:
// in its text, as its asker and in its filter. See [Memory.Speaker].
func (m *Memory) WithPeople(ctx context.Context, q memory.Question) (memory.Question, error) {
	return readValue(ctx, m.file, func(tx *transaction) memory.Question {
		q.Text = tx.people().inQuestion(q.Text)
		q.Asker, q.Filter = tx.speaker(q.Asker), tx.withPeople(q.Filter)
		return q
	})
}

// Ask has a strategy answer a question that [Memory.WithPeople] returned. In the turns that it
// reads, the people asked about have the names that they go by. The answer's turns are as written.
func (m *Memory) Ask(ctx context.Context, strategy memory.Strategy, q memory.Question) (memory.Answer, error) {
	named, err := readValue(ctx, m.file, func(tx *transaction) aliasMap { return tx.people().namedIn(q.Text) })
	if err != nil {
		return memory.Answer{}, err
	}
	var written sync.Map
	defer written.Range(func(t, text any) bool { t.(*memory.Turn).Text = text.(string); return true })
	return strategy(ctx, memory.RetrieverFunc(func(ctx context.Context, query memory.Query) ([]memory.Evidence, error) {
		evidence, err := m.Retrieve(ctx, query)
		for _, e := range evidence {
			for _, t := range []*memory.Turn{&e.Turns[0], e.Previous} {
				if t != nil && len(named) > 0 {
					written.Store(t, t.Text)
					t.Text, _ = named.inTurn(t, q.Asker)
				}
			}
		}
		return evidence, err
	}), q)
}

func (tx *transaction) withPeople(f memory.Filter) memory.Filter {
	f.Speakers = slices.Clone(f.Speakers)
	for i, name := range f.Speakers {
		f.Speakers[i] = tx.speaker(name)
	}
	return f
}

func (tx *transaction) speaker(name string) string {
	if name = cmp.Or(name, tx.note(userNote)); name == "" {
		name = tx.likelyUser()
	}
	if name == "" {
		return ""
	}
	return tx.personNamed(name)
}

func (tx *transaction) personNamed(name string) string { return tx.people().of(tx.fullName(name)) }

// fullName completes a name that fits one person alone. A whole name goes before a first name.
func (tx *transaction) fullName(name string) string {
	speakers, people := tx.rawSpeakers(), tx.people()
	for alias, person := range people {
		speakers = append(speakers, alias, person)
	}
	fitting := slices.DeleteFunc(speakers, func(s string) bool { return !names.Fits(name, s) })
	if slices.ContainsFunc(fitting, func(s string) bool { return strings.EqualFold(s, name) }) {
		fitting = slices.DeleteFunc(fitting, func(s string) bool { return !strings.EqualFold(s, name) })
	}
	if len(fitting) == 0 || slices.ContainsFunc(fitting, func(s string) bool { return people.of(s) != people.of(fitting[0]) }) {
		return name
	}
	return fitting[0]
}

// completeUser stores the user's full name, so that no namesake who comes later is taken for them.
// Turns that come one by one do not call for it, since the namesake may speak first.
func (tx *transaction) completeUser() {
	typed := tx.note(userNote)
	if typed == "" {
		return
	}
	if full := tx.fullName(typed); !strings.EqualFold(typed, full) {
		tx.setNote(userNote, full)
	}
}

func (tx *transaction) likelyUser() string {
	speakers := tx.rawSpeakers()
	if user := names.Unnamed(speakers...); user != "" {
		return user
	}
	only := ""
	for _, name := range speakers {
		first := tx.turnAt(tx.Int(`SELECT min(position) FROM raw_memory WHERE speaker = ?`, name))
		if person := tx.people().of(name); !first.ByAssistant() && person != only {
			if only != "" {
				return ""
			}
			only = person
		}
	}
	return only
}

// SetUser says which speaker "I" stands for. If another was named before, the
// two are taken for one person, unless they talk in the same chat.
func (m *Memory) SetUser(ctx context.Context, name string) error {
	typed, err := readValue(ctx, m.file, func(tx *transaction) string { return cmp.Or(tx.note(typedUserNote), tx.note(userNote)) })
	if err != nil || typed == name {
		return err
	}
	return m.file.writeAndIndex(ctx, func(tx *transaction) {
		before := tx.note(userNote)
		tx.setNote(userNote, name)
		tx.setNote(typedUserNote, name)
		tx.joinUser(before)
	})
}

// joinUser makes one person of the user, the owners of exports and the speakers
// who are called "user" or the like. Two who talk to each other stay two.
func (tx *transaction) joinUser(owners ...string) {
	tx.completeUser()
	user := tx.note(userNote)
	if user == "" && len(owners) > 0 {
		if user = owners[0]; !isUnnamed(user) {
			tx.setNote(userNote, user)
		}
	}
	for _, name := range slices.Concat(owners, slices.DeleteFunc(tx.rawSpeakers(), func(s string) bool { return !isUnnamed(s) })) {
		user = cmp.Or(user, name)
		a, b := tx.personNamed(user), tx.personNamed(name)
		if b == "" || a == b {
			continue
		}
		if isUnnamed(a) && !isUnnamed(b) {
			a, b = b, a
		}
		tx.joinIfStrangers(a, b)
	}
}

// joinIfStrangers joins two people who both have turns, and in no chat together.
func (tx *transaction) joinIfStrangers(person, other string) {
	// The default source holds many chats, which only their sessions tell apart.
	const chatsOf = `SELECT source, iif(source = (SELECT id FROM lacemem_source WHERE name = '` + DefaultSource + `'), session, '') FROM raw_memory
		WHERE speaker IN (SELECT ?%d UNION SELECT name FROM lacemem_alias WHERE person = ?%[1]d)`
	a, b := fmt.Sprintf(chatsOf, 1), fmt.Sprintf(chatsOf, 2)
	if tx.Bool(`SELECT EXISTS (`+a+`) AND EXISTS (`+b+`) AND NOT EXISTS (`+a+` INTERSECT `+b+`)`, person, other) {
		tx.join(person, other)
	}
}

// join makes one person of two, who goes by the first name.
func (tx *transaction) join(name, other string) {
	a, b := tx.people().of(name), tx.people().of(other)
	if a == name && b == name {
		return
	}
	tx.aliases = nil
	tx.meta.Generation++
	tx.Exec(`UPDATE lacemem_alias SET person = ?1 WHERE person IN (?2, ?3);
		INSERT OR REPLACE INTO lacemem_alias VALUES (?2, ?1), (?3, ?1);
		DELETE FROM lacemem_alias WHERE name = ?1`, name, a, b)
}

// Alias makes several speakers one person, called name. Each of the others must have a turn.
func (m *Memory) Alias(ctx context.Context, name string, others ...string) error {
	if name = strings.TrimSpace(name); name == "" {
		return errors.New("a person needs a name")
	}
	return m.file.writeAndIndex(ctx, func(tx *transaction) {
		for _, other := range others {
			tx.join(name, tx.knownPerson(other))
		}
	})
}

// Split undoes all joining of the people who have these names.
func (m *Memory) Split(ctx context.Context, names ...string) error {
	return m.file.writeAndIndex(ctx, func(tx *transaction) {
		for _, name := range names {
			tx.meta.Generation++
			tx.Exec(`DELETE FROM lacemem_alias WHERE person = ?`, tx.knownPerson(name))
		}
	})
}

// knownPerson is personNamed for someone who must have a turn.
func (tx *transaction) knownPerson(name string) string {
	person := tx.personNamed(name)
	if speakers := tx.speakers(); !slices.Contains(speakers, person) {
		tx.Failf("nobody is called %.80q; the speakers are %.300s", name, strings.Join(speakers, ", "))
	}
	return person
}
