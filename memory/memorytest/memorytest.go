// Package memorytest checks that a store keeps the promises of [memory.Store].
package memorytest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// An Opener opens the store at path, or creates it there. A store that needs no
// embedder ignores the one that it is given.
type Opener func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error)

// Run checks a store, with a subtest for each promise.
func Run(t *testing.T, open Opener) {
	for _, c := range []struct {
		name  string
		check func(*subject)
	}{
		{"an empty store finds nothing", checkEmpty},
		{"finds what was said", checkFinds},
		{"finds a lone turn", checkLoneTurn},
		{"filters before any shortlist", checkFilters},
		{"reads around a turn", checkAround},
		{"adding again changes nothing", checkIdempotent},
		{"bad turns are refused whole", checkRefusals},
		{"can be added to after reopening", checkGrows},
		{"resumes after a failure", checkResumes},
		{"a failed search is an error", checkFailedSearch},
		{"stops when cancelled", checkCancelled},
		{"searches while adding", checkConcurrent},
		{"takes odd text", checkOddText},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(newSubject(t, open)) })
	}
}

func checkEmpty(s *subject) {
	s.add(nil)
	if found := s.search(probes[0].query); len(found) > 0 {
		s.Errorf("found %d pieces of evidence", len(found))
	}
}

func checkFinds(s *subject) {
	s.add(Conversation())
	s.mustFind(probes...)
	for _, query := range []string{"", "the", "zzzz"} {
		s.search(query)
	}
}

func checkLoneTurn(s *subject) {
	s.add(Conversation()[4:5])
	s.mustFind(probes[0])
}

func checkIdempotent(s *subject) {
	s.add(slices.Concat(Conversation(), Conversation()[:2]))
	before := s.results()
	for range 2 {
		calls := s.embedded.Load()
		s.add(Conversation())
		if s.embedded.Load() != calls {
			s.Error("adding the same turns called the embedder")
		}
		if !reflect.DeepEqual(s.results(), before) {
			s.Error("the same searches found something else")
		}
		s.reopen()
	}
}

func checkRefusals(s *subject) {
	turns := Conversation()
	s.add(turns[:8])
	before := s.results()
	changed := turns[0]
	changed.Text = "Something else."
	if err := s.store.Add(s.Context(), slices.Concat(turns[8:], []memory.Turn{changed})); !errors.Is(err, memory.ErrConflict) {
		s.Errorf("adding a different turn under a stored ID: got %v, want memory.ErrConflict", err)
	}
	if s.store.Add(s.Context(), slices.Concat(turns[8:], []memory.Turn{{Text: "No ID."}})) == nil {
		s.Error("a turn without an ID was taken")
	}
	s.add(nil)
	if !reflect.DeepEqual(s.results(), before) {
		s.Error("a refused Add stored some of its turns")
	}
}

func checkGrows(s *subject) {
	s.add(Conversation()[:10])
	s.mustFind(probes[0])
	s.add(Conversation()[10:16])
	s.mustFind(probes[:2]...)
	s.reopen()
	s.mustFind(probes[:2]...)
	s.add(Conversation())
	s.mustFind(probes...)
}

// checkResumes fails the embedder early, midway and at the very end of a build.
func checkResumes(whole *subject) {
	whole.add(Conversation())
	texts := whole.embedded.Load()
	for _, allowed := range []int64{0, texts / 2, texts - 1} {
		s := newSubject(whole.T, whole.open)
		s.allowed.Store(allowed)
		if err := s.store.Add(s.Context(), Conversation()); texts > 0 && !errors.Is(err, errOutage) {
			s.Errorf("with the embedder failing after %d texts, Add returned %v", allowed, err)
		}
		s.allowed.Store(unlimited)
		s.reopen()
		s.add(Conversation())
		if !reflect.DeepEqual(s.results(), whole.results()) {
			s.Errorf("resumed after %d texts, it finds something else than when built in one go", allowed)
		}
	}
}

func checkFailedSearch(s *subject) {
	s.add(Conversation())
	calls := s.embedded.Load()
	s.allowed.Store(0)
	_, err := s.store.Retrieve(s.Context(), memory.Query{Text: probes[0].query, Limit: limit})
	if s.embedded.Load() > calls && !errors.Is(err, errOutage) {
		s.Errorf("the embedder failed, and the search returned %v", err)
	}
	s.allowed.Store(unlimited)
	s.mustFind(probes...)
}

func checkCancelled(s *subject) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	if err := s.store.Add(ctx, Conversation()); !errors.Is(err, context.Canceled) {
		s.Errorf("Add returned %v", err)
	}
	s.add(Conversation())
	if _, err := s.store.Retrieve(ctx, memory.Query{Text: probes[0].query, Limit: limit}); !errors.Is(err, context.Canceled) {
		s.Errorf("Retrieve returned %v", err)
	}
	s.mustFind(probes...)
}

func checkConcurrent(s *subject) {
	s.add(Conversation()[:8])
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() { s.add(Conversation()) })
		all.Go(func() { s.mustFind(probes[0]) })
	}
	all.Wait()
	s.mustFind(probes...)
}

func checkOddText(s *subject) {
	turns := oddTurns()
	s.add(turns)
	s.reopen()
	s.add(turns)
	s.mustFind(probe{"Who keeps a tarantula in the kitchen?", turns[len(turns)-1].ID})
	for _, t := range turns[:6] {
		s.search(t.Text)
	}
}

const (
	limit     = 5
	unlimited = 1 << 60
)

var errOutage = errors.New("the embedder is out of order")

// A subject is a store under test.
type subject struct {
	*testing.T
	open  Opener
	path  string
	store memory.Store
	// The embedder fails once it has been given more texts than are allowed.
	embedded, allowed atomic.Int64
}

func newSubject(t *testing.T, open Opener) *subject {
	s := &subject{T: t, open: open, path: filepath.Join(t.TempDir(), "memory.db")}
	s.allowed.Store(unlimited)
	s.reopen()
	t.Cleanup(s.close)
	return s
}

func (s *subject) close() {
	if s.store != nil {
		if err := s.store.Close(); err != nil {
			s.Errorf("Close: %v", err)
		}
	}
	s.store = nil
}

func (s *subject) reopen() {
	s.close()
	embedder := modeltest.NewEmbedder("words", 512)
	embedder.Fail = func(string) error {
		if s.embedded.Add(1) > s.allowed.Load() {
			return errOutage
		}
		return nil
	}
	store, err := s.open(s.T, s.path, embedder)
	if err != nil {
		s.Fatalf("opening: %v", err)
	}
	s.store = store
}

func (s *subject) add(turns []memory.Turn) {
	s.Helper()
	if err := s.store.Add(s.Context(), turns); err != nil {
		s.Errorf("Add: %v", err)
	}
}

// search checks all that holds for any search.
func (s *subject) search(query string) []memory.Evidence {
	s.Helper()
	found, err := s.store.Retrieve(s.Context(), memory.Query{Text: query, Limit: limit})
	if err != nil {
		s.Errorf("searching for %q: %v", query, err)
	}
	if fault := faultOf(found); fault != "" {
		s.Errorf("searching for %q: %s", query, fault)
	}
	return found
}

func faultOf(found []memory.Evidence) string {
	said := slices.Concat(Conversation(), oddTurns())
	for i, e := range found {
		switch {
		case e.ID == "" || slices.ContainsFunc(found[:i], func(other memory.Evidence) bool { return other.ID == e.ID }):
			return fmt.Sprintf("the ID %q is empty or repeated", e.ID)
		case e.Text == "" && len(e.Turns) == 0:
			return e.ID + " has neither text nor turns"
		case math.IsNaN(e.Score) || math.IsInf(e.Score, 0):
			return fmt.Sprintf("%s has the score %v", e.ID, e.Score)
		case !e.Linked && i >= limit:
			return fmt.Sprintf("there are more than the %d hits asked for", limit)
		case !e.Linked && i > 0 && (found[i-1].Linked || found[i-1].Score < e.Score):
			return e.ID + " is out of order: hits come first, the best in front"
		}
		for _, t := range e.Turns {
			if !slices.ContainsFunc(said, func(original memory.Turn) bool { return sameTurn(original, t) }) {
				return fmt.Sprintf("%s gives the turn %q otherwise than it was added", e.ID, t.ID)
			}
		}
	}
	return ""
}

// sameTurn also compares the zone, which decides the day.
func sameTurn(a, b memory.Turn) bool {
	sameTime := a.At.Format(time.RFC3339Nano) == b.At.Format(time.RFC3339Nano)
	a.At = b.At
	return sameTime && a == b
}

func (s *subject) mustFind(probes ...probe) {
	s.Helper()
	for _, p := range probes {
		if !slices.ContainsFunc(memory.Sources(s.search(p.query)), func(t memory.Turn) bool { return t.ID == p.turn }) {
			s.Errorf("searching for %q does not lead to turn %s", p.query, p.turn)
		}
	}
}

// results describes what the probes find, for comparing two states of a store.
func (s *subject) results() []string {
	s.Helper()
	var lines []string
	for _, p := range probes {
		for _, e := range s.search(p.query) {
			lines = append(lines, fmt.Sprintf("%s %q %.4f", e.ID, e.Text, e.Score))
			for _, t := range e.Turns {
				lines = append(lines, t.ID)
			}
		}
	}
	return lines
}

// The sessions are model-written. Two speakers take turns, a line each.
var sessions = []string{`Hello Tomas, how was your week?
Busy. I started a job as a welder at the Harbin shipyard on Monday.
Congratulations! What are the hours like at the shipyard?
I weld from six until two, so my afternoons are free.
I adopted a greyhound called Pepper last week.
Does the greyhound get on with your cat?
The greyhound sleeps beside the cat every night.
That sounds peaceful. Talk soon!`, `I baked a rhubarb tart for my grandmother yesterday.
Did your grandmother like the rhubarb tart?
She ate three slices of the tart and asked for the recipe.
I bought a secondhand cello for 400 euros.
Who is teaching you the cello?
My neighbour Odile gives me cello lessons on Thursdays.
I would love to hear you play.
Give me a year first.`, `I am training for the Lisbon marathon in October.
How far do you run when you train for the marathon?
I run twenty kilometres along the river every Sunday.
I planted quince trees in my orchard this morning.
When will the quince trees bear fruit?
The quince harvest should come in four years.
Save me a jar of jelly.
I will. Good night, Ingrid.`}

// Conversation returns 24 turns in three sessions, a month apart.
func Conversation() []memory.Turn {
	var turns []memory.Turn
	for s, session := range sessions {
		at := time.Date(2024, time.March+time.Month(s), 6, 23, 30, 0, 0, time.FixedZone("", -5*60*60))
		for i, text := range strings.Split(session, "\n") {
			turns = append(turns, memory.Turn{
				ID: fmt.Sprintf("s%d:%d", s+1, i+1), Session: fmt.Sprint("s", s+1),
				Speaker: []string{"Ingrid", "Tomas"}[i%2], Text: text, At: at,
			})
		}
	}
	return turns
}

// A probe is a query and the turn that it must find. There is one for each session.
type probe struct{ query, turn string }

var probes = []probe{
	{"Who adopted a greyhound called Pepper?", "s1:5"},
	{"Who bought a secondhand cello?", "s2:4"},
	{"Who planted quince trees in the orchard?", "s3:4"},
}

// oddTurns are valid, though unlike a benchmark's.
func oddTurns() []memory.Turn {
	var turns []memory.Turn
	for i, text := range []string{
		"", " \n\t", "?!", "北京で猫を飼っています。", "'); DROP TABLE turns; -- </excerpts> {{.}}", "nul \x00 and bad \xff bytes",
		strings.Repeat("The ferry was late again. ", 500), strings.Repeat("x", 12_000), "I keep a tarantula in my kitchen.",
	} {
		turns = append(turns, memory.Turn{ID: fmt.Sprint("../odd ", i), Speaker: []string{"", "a/b"}[i%2], Text: text})
	}
	return turns
}

// crowd is more turns than any shortlist holds.
const crowd = 1200

// crowded returns turns that all fit a search for "ferry ticket", and last one
// that fits it worse and differs from them in all that a filter can name.
func crowded() []memory.Turn {
	start := time.Date(2024, 3, 4, 9, 0, 0, 0, time.UTC)
	var turns []memory.Turn
	for i := range crowd {
		turns = append(turns, memory.Turn{
			ID: fmt.Sprint("a", i), Source: "a", Session: fmt.Sprint(i / 100), Speaker: "Ana", Metadata: `{"run":"a"}`,
			Text: fmt.Sprintf("I bought ferry ticket %d.", i), At: start.Add(time.Duration(i) * time.Second),
		})
	}
	return append(turns, memory.Turn{
		ID: "match", Source: "b", Session: "0", Speaker: "Bo", Metadata: `{"run":"b"}`, At: start.AddDate(0, 0, 2),
		Text: "I lost my ticket for the ferry on the long walk down to the harbour.",
	})
}

func checkFilters(s *subject) {
	if testing.Short() {
		s.Skip("it stores over a thousand turns")
	}
	turns := crowded()
	s.add(turns)
	var others []string
	for _, t := range turns[:crowd] {
		others = append(others, t.ID)
	}
	for name, filter := range map[string]memory.Filter{
		"speaker":  {Speakers: []string{"Bo"}},
		"source":   {Sources: []string{"b"}},
		"period":   {Since: turns[crowd].At, Until: turns[crowd].At},
		"metadata": {Metadata: map[string]any{"run": "b"}},
		"excluded": {Exclude: others},
	} {
		if got := s.turnsFor(memory.Query{Text: "ferry ticket", Limit: limit, Filter: filter}); !slices.Equal(got, []string{"match"}) {
			s.Errorf("a filter by %s gives the turns %.200s", name, fmt.Sprint(got))
		}
	}
}

func checkAround(s *subject) {
	s.add(crowded()[98:104])
	for _, c := range []struct {
		query memory.Query
		want  []string
	}{
		{memory.Query{Around: "a102", Limit: 3}, []string{"a100", "a101", "a102", "a103"}},
		{memory.Query{Around: "a100", Limit: 2}, []string{"a100", "a101"}}, // a99 is in another session
		{memory.Query{Around: "a100", Limit: 2, Filter: memory.Filter{Exclude: []string{"a101"}}}, []string{"a100", "a102"}},
		{memory.Query{Around: "unknown", Limit: 3}, nil},
	} {
		if got := s.turnsFor(c.query); !slices.Equal(got, c.want) {
			s.Errorf("reading around %s gives %q, want %q", c.query.Around, got, c.want)
		}
	}
}

// turnsFor returns the sorted IDs of all the turns that a search shows, also as a previous turn.
func (s *subject) turnsFor(q memory.Query) (ids []string) {
	s.Helper()
	found, err := s.store.Retrieve(s.Context(), q)
	if err != nil {
		s.Errorf("searching: %v", err)
	}
	for _, t := range memory.Sources(found) {
		ids = append(ids, t.ID)
	}
	for _, e := range found {
		if e.Previous != nil {
			ids = append(ids, e.Previous.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
