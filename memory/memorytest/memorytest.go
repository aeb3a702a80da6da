// Package memorytest checks that a store keeps the promises of [memory.Store].
package memorytest

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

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
