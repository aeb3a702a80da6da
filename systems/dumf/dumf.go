// Package dumf keeps a conversation in two append-only channels: the raw
// exchanges, and short facts that entity triples tie together. A search draws on
// both, by vector, keyword and graph, and labels the versions of a changed fact.
//
// The method is DuMF-Agent (github.com/leyulv-wang/long_memory_agent).
//
// # Where we depart
//
//   - Our prompts hold no benchmark question. The original's quote LongMemEval's.
//   - Days count from the question's date. Where it has none, only sessions decay.
//   - A fact's confidence is that of its surest triple, or else 0.6, however it was found.
//   - A fact is stored once for each session that gives it, with its source turns,
//     and with or without entities. It has an event date only if the words give one.
//   - Links go by whole words and never through a speaker, and the best hops are kept.
//   - Changing one word makes a version, even in a short fact. Versions must agree
//     in their first two content words, as a third is often the value that changed.
//   - A chunk's overlap is context only, and is not extracted twice.
//   - Evidence stands in one list in time order, within the budget of all systems.
//     A snippet that is not verbatim is dropped.
//   - Only requests for advice are told to give it, and nothing forbids it.
//   - A failed call is an error, never an abstention. A fact that cites no message
//     of its chunk is dropped, and a reply with only such facts is unreadable.
//   - Storage is SQLite, not Neo4j, and temperature is 0.
package dumf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// format is to be raised with any change of code that changes the records.
const format = 1

// Options say how a memory is built and searched.
type Options struct {
	base.Options
	Config Config
	// Writer draws the facts and triples, and Expander widens queries. Rules stand
	// in for either if it has no chat model.
	Writer, Expander model.Caller
}

type dumf struct {
	file             *base.File
	config           Config
	writer, expander model.Caller
}

// Open opens or creates a memory. An empty path keeps it in memory.
func Open(ctx context.Context, path string, o Options) (*base.Store, error) {
	author, err := base.Author(o.Writer, Prompts(), writingPrompts...)
	if err = cmp.Or(o.Config.Validate(), err); err != nil {
		return nil, err
	}
	f, err := base.Open(ctx, path, "dumf", fmt.Sprintf("format %d, %s", format, author), o.Options)
	if err != nil {
		return nil, err
	}
	d := &dumf{file: f, config: o.Config, writer: o.Writer, expander: o.Expander}
	return base.NewStore(f, base.Method{Build: d.build, Load: d.load}), nil
}

// Config holds the constants of the read path. None changes what is stored.
// Start from [Default].
type Config struct {
	// How many facts are taken by vector, by keyword, and along the graph.
	VectorFacts  int `json:"vector_facts"`
	KeywordFacts int `json:"keyword_facts"`
	GraphFacts   int `json:"graph_facts"`
	// RawUnits is how many exchanges are taken. A question about order gets half as many again.
	RawUnits int `json:"raw_units"`
	// ExpandQuery adds related words to the keyword search.
	ExpandQuery bool `json:"expand_query"`
	// VersionOverlap is the share of words from which two facts are versions of one; 0 labels none.
	VersionOverlap float64 `json:"version_overlap"`
	// A score loses DayDecay for each day from the question, down to 85%, and
	// SessionDecay for each later session, down to 95%.
	DayDecay     float64 `json:"day_decay"`
	SessionDecay float64 `json:"session_decay"`
}

// Default has the constants of the published pipeline.
func Default() Config {
	return Config{
		VectorFacts: 100, KeywordFacts: 20, GraphFacts: 20, RawUnits: 10,
		ExpandQuery: true, VersionOverlap: 0.75, DayDecay: 0.005, SessionDecay: 0.001,
	}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	switch {
	case min(c.VectorFacts, c.KeywordFacts, c.GraphFacts, c.RawUnits) < 0 || max(c.VectorFacts, c.KeywordFacts, c.GraphFacts, c.RawUnits) > 2000:
		return errors.New("vector_facts, keyword_facts, graph_facts and raw_units must be from 0 to 2000")
	case c.VectorFacts+c.KeywordFacts+c.RawUnits == 0:
		return errors.New("vector_facts, keyword_facts and raw_units are all 0, which leaves nothing to search")
	case !(min(c.VersionOverlap, c.DayDecay, c.SessionDecay) >= 0 && max(c.VersionOverlap, c.DayDecay, c.SessionDecay) <= 1):
		return errors.New("version_overlap, day_decay and session_decay must be from 0 to 1")
	}
	return nil
}

// A fact is one sentence of the consolidated channel, as one session gave it.
type fact struct {
	Text       string      `json:"text"`
	Parts      memory.Fact `json:"parts"` // with the event's date, if the words give one
	Turns      []int       `json:"turns"` // positions, in order
	Confidence float64     `json:"confidence"`
	// KeywordsOnly spares the embedder a fact.
	KeywordsOnly bool `json:"keywords_only,omitempty"`
}

// states is the predicate of a fact that is a whole sentence, with its speaker as the subject.
const states = "states that"

type entity struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
}

const person = "person"

type triple struct {
	Subject    string  `json:"subject"`
	Relation   string  `json:"relation"`
	Object     string  `json:"object"`
	Confidence float64 `json:"confidence"`
	Facts      []int   `json:"facts"` // those of its record that it is linked to
}

// A record is what was drawn from a chunk or, consolidated, from a session.
type record struct {
	Facts    []fact   `json:"facts"`
	Entities []entity `json:"entities"`
	Triples  []triple `json:"triples"`
}

// records returns the sessions' records, having checked all that they refer to.
func (d *dumf) records(ctx context.Context) ([]record, error) {
	records, err := base.Records[record](ctx, d.file, "session")
	if err != nil || len(records) == 0 {
		return nil, err
	}
	for _, r := range records {
		for _, f := range r.Facts {
			if err := d.file.CheckPositions(f.Turns...); err != nil {
				return nil, err
			}
		}
		for _, t := range r.Triples {
			if slices.ContainsFunc(t.Facts, func(i int) bool { return i < 0 || i >= len(r.Facts) }) {
				return nil, fmt.Errorf("%w: a triple refers to no fact", sqlite.ErrCorrupt)
			}
		}
	}
	return records, d.file.CheckPositions(d.file.Mark("turns") - 1)
}

const (
	chunkBytes = 5000
	// recordTurns divides an endless session, so that a failure loses little.
	recordTurns = 200
	// speakerTurns is how far before a session its possible speakers are sought.
	speakerTurns = 100
)

// build consolidates the sessions that have no record yet.
func (d *dumf) build(ctx context.Context) error {
	runs := base.Runs(d.file.Turns(), d.file.Mark("turns"), recordTurns)
	return base.InOrder(ctx, d.file, "facts", runs, d.read, func(run []int, r record) error {
		var c base.Change
		c.Put("session", strconv.Itoa(run[0]), r)
		c.Mark("turns", run[len(run)-1]+1)
		return d.file.Commit(ctx, &c)
	})
}

func (d *dumf) read(ctx context.Context, run []int) (record, error) {
	turns := d.file.Turns()
	chunks := batches(run, chunkBytes, func(at int) int { return len(turns[at].Content()) })
	chunks = slices.DeleteFunc(chunks, func(chunk []int) bool { return base.Blank(base.Pick(turns, chunk)) })
	extract := lo.Ternary(d.writer.Chat != nil, d.extractByChat, d.extractByRules)
	parts, err := lo.MapErr(chunks, func(chunk []int, _ int) (record, error) { return extract(ctx, chunk) })
	if err != nil {
		return record{}, err
	}
	r := consolidate(parts, turns[max(0, run[0]-speakerTurns):run[len(run)-1]+1])
	_, err = d.vectors(ctx, r.Facts, unitsOf(turns, run[0], run[len(run)-1]+1))
	return r, err
}

// batches divides items into runs whose sizes keep to a limit. An item above it is one by itself.
func batches[T any](items []T, limit int, size func(T) int) (all [][]T) {
	filled := 0
	for _, item := range items {
		if filled += size(item); all == nil || filled > limit {
			all, filled = append(all, nil), size(item)
		}
		all[len(all)-1] = append(all[len(all)-1], item)
	}
	return all
}

// unitsOf pairs each message with its reply, and returns the units that end at
// or after one position and begin before another. They follow from the turns
// alone, so they are not stored.
func unitsOf(turns []memory.Turn, from, to int) [][]int {
	start := from
	for start > 0 && turns[start].Follows(turns[start-1]) {
		start--
	}
	var units [][]int
	for i := start; i < to; i++ {
		unit := []int{i}
		if next := i + 1; next < len(turns) && replies(turns[next], turns[i]) {
			unit, i = append(unit, next), next
		}
		if i >= from && !base.Blank(base.Pick(turns, unit)) {
			units = append(units, unit)
		}
	}
	return units
}

func replies(t, to memory.Turn) bool {
	return t.Follows(to) && t.Speaker != to.Speaker && !to.ByAssistant()
}

// vectors returns those of the facts, and then those of the units.
func (d *dumf) vectors(ctx context.Context, facts []fact, units [][]int) ([][]float32, error) {
	groups := lo.Map(facts, func(f fact, _ int) []string { return lo.Ternary(f.KeywordsOnly, nil, []string{f.Text}) })
	for _, unit := range units {
		groups = append(groups, d.passages(unit))
	}
	return d.file.EmbedGroups(ctx, groups)
}

// passages returns the texts whose mean vector stands for an exchange.
func (d *dumf) passages(unit []int) []string {
	if d.writer.Chat == nil {
		return base.Passages(d.file.Turns(), unit)
	}
	var lines []string
	for _, t := range base.Pick(d.file.Turns(), unit) {
		lines = append(lines, t.Speaker+": "+excerpt.Focus(t.Content(), nil, messageTokens))
	}
	return []string{strings.Join(lines, "\n")}
}

// plainConfidence is that of anything for which no strength was stated.
const plainConfidence = 0.6

// normal is the form under which a name or a sentence is compared.
func normal(text string) string { return strings.Join(english.Words(text), " ") }

// consolidate joins the chunks of a session, without repeats or unsound
// triples, and links each triple to its facts. The turns tell who the speakers are.
func consolidate(parts []record, turns []memory.Turn) (r record) {
	var people []string
	types, speakers := map[string]string{}, map[string]bool{}
	for _, t := range lo.UniqBy(turns, func(t memory.Turn) string { return t.Speaker }) {
		r.addEntity(entity{Name: t.Speaker, Type: person}, types)
		speakers[normal(t.Speaker)] = true
		if !t.ByAssistant() {
			people = append(people, t.Speaker)
		}
	}
	facts := map[[2]string]int{}
	for _, part := range parts {
		for _, e := range part.Entities {
			r.addEntity(e, types)
		}
		for _, f := range part.Facts {
			key := [2]string{normal(f.Text), f.Parts.Time}
			if i, seen := facts[key]; seen {
				r.Facts[i].Turns = base.Union(r.Facts[i].Turns, f.Turns)
			} else if key[0] != "" {
				facts[key], r.Facts = len(r.Facts), append(r.Facts, f)
			}
		}
	}
	triples := map[[3]string]bool{}
	for _, t := range lo.FlatMap(parts, func(part record, _ int) []triple { return part.Triples }) {
		t.Subject, t.Object = entityName(t.Subject, people), entityName(t.Object, people)
		t.Relation = strings.ToUpper(strings.Join(english.Words(t.Relation), "_"))
		if key := [3]string{t.Subject, t.Relation, t.Object}; !triples[key] && t.sound(types) {
			triples[key], r.Triples = true, append(r.Triples, t)
		}
	}
	r.link(speakers)
	return r
}

var firstPerson = english.NewSet("i me my myself we us our")

// addEntity keeps the first entity of each name.
func (r *record) addEntity(e entity, types map[string]string) {
	e.Name, e.Type = normal(e.Name), strings.ReplaceAll(normal(e.Type), "organization", "organisation")
	if _, seen := types[e.Name]; !seen && e.Name != "" && !firstPerson[e.Name] {
		types[e.Name], r.Entities = e.Type, append(r.Entities, e)
	}
}

// entityName maps a first-person pronoun to the user, where there is only one.
func entityName(name string, people []string) string {
	if name = normal(name); !firstPerson[name] {
		return name
	}
	if len(people) != 1 {
		return ""
	}
	return normal(people[0])
}

// wrongObjects lists the types that a relation cannot point at.
var wrongObjects = map[string]english.Set{
	"LIVES_IN": notPlaces, "BORN_IN": notPlaces, "LOCATED_IN": notPlaces, "WORKS_AT": notPlaces, "STUDIES_AT": notPlaces,
	"MARRIED_TO": notPeople, "FRIEND_OF": notPeople, "PARENT_OF": notPeople, "SIBLING_OF": notPeople,
}

var (
	notPlaces = english.NewSet("person application concept")
	notPeople = english.NewSet("organisation location event application item concept")
)

// sound reports whether a triple joins two different, listed entities of fitting types.
func (t triple) sound(types map[string]string) bool {
	_, subject := types[t.Subject]
	kind, object := types[t.Object]
	return subject && object && t.Subject != t.Object && t.Relation != "" && !wrongObjects[t.Relation][kind]
}

// link ties each triple to the facts that hold an end of it as whole words. A
// speaker does not count, being in nearly every fact. A fact is as sure as the
// surest triple that it holds both ends of.
func (r *record) link(speakers map[string]bool) {
	for i := range r.Facts {
		f := &r.Facts[i]
		text, surest := " "+normal(f.Text)+" ", 0.0
		for j := range r.Triples {
			t := &r.Triples[j]
			subject, object := strings.Contains(text, " "+t.Subject+" "), strings.Contains(text, " "+t.Object+" ")
			if subject && !speakers[t.Subject] || object && !speakers[t.Object] {
				t.Facts = append(t.Facts, i)
			}
			if subject && object {
				surest = max(surest, t.Confidence)
			}
		}
		f.Confidence = cmp.Or(surest, plainConfidence)
	}
}

// extractByRules takes LaceMem's tuples as the facts of a chunk, and joins the
// subject of each to the entities in its object. It reads English.
func (d *dumf) extractByRules(ctx context.Context, chunk []int) (record, error) {
	turns := d.file.Turns()
	tuples, err := base.Tuples(ctx, turns, chunk)
	var r record
	for _, t := range tuples {
		at, _ := d.file.Position(t.TurnID)
		r.Facts = append(r.Facts, fact{Text: t.Statement(), Parts: t.Fact, Turns: []int{at}, KeywordsOnly: turns[at].ByAssistant()})
		r.Entities = append(r.Entities, entity{Name: t.Subject})
		for _, name := range entitiesIn(t.Object) {
			r.Entities = append(r.Entities, entity{Name: name})
			r.Triples = append(r.Triples, triple{Subject: t.Subject, Relation: t.Predicate, Object: name, Confidence: plainConfidence})
		}
	}
	return r, err
}

// entitiesIn returns the names in an object, its quantities, and the phrases
// that follow possessives.
func entitiesIn(object string) []string {
	const longest = 3
	found := english.Names("of " + object) // mid-sentence, a capital shows a name
	tokens := english.Tokens(object)
	for i, t := range tokens {
		start, end := i+1, i+1
		if unicode.IsDigit(rune(t.Text[0])) {
			start = i
		} else if t.Lower != "'s" {
			continue
		}
		for end < len(tokens) && end-start < longest && tokens[end].IsWord() && !english.IsFunctionWord(tokens[end].Lower) {
			end++
		}
		if phrase := english.Join(tokens[start:end]); end > i+1 && !slices.Contains(found, phrase) {
			found = append(found, phrase)
		}
	}
	return found
}
