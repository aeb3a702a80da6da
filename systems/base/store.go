package base

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// A Method is what sets one system apart from another. Its functions never run
// at the same time as each other or as a search.
type Method struct {
	// Build derives whatever is outstanding from the file's turns, and embeds
	// what Load will need. With nothing outstanding it calls no model. It may be nil.
	Build func(context.Context) error
	// Load reads the file into something that can be searched. It is called at
	// the first search after a change.
	Load func(context.Context) (memory.Retriever, error)
}

// A Store is a [memory.Store] made of a file and a method.
type Store struct {
	file   *File
	method Method

	mu      sync.RWMutex // searches share it; a change has it alone
	loading sync.Mutex
	view    memory.Retriever // nil after a change
}

// NewStore returns a store that owns the file.
func NewStore(f *File, m Method) *Store { return &Store{file: f, method: m} }

// Add stores the turns whose IDs are new, then builds whatever is outstanding,
// be it left over from an earlier failure. If a turn is invalid, none is stored.
func (s *Store) Add(ctx context.Context, turns []memory.Turn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	s.view = nil
	if err := s.file.AddTurns(ctx, turns); err != nil || s.method.Build == nil {
		return err
	}
	return s.method.Build(ctx)
}

// Retrieve implements [memory.Retriever].
func (s *Store) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	view, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	return Search(ctx, s.file.Turns(), view, q)
}

// View returns what the method's Load made of the file as it is now.
func (s *Store) View(ctx context.Context) (memory.Retriever, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.load(ctx)
}

func (s *Store) load(ctx context.Context) (memory.Retriever, error) {
	s.loading.Lock()
	defer s.loading.Unlock()
	if s.view == nil {
		view, err := s.method.Load(ctx)
		if err != nil {
			return nil, err
		}
		s.view = view
	}
	return s.view, ctx.Err()
}

// Recipe returns the recipe that the file was opened with.
func (s *Store) Recipe() string { return s.file.Recipe() }

// Close waits for what is under way, and releases the file.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = nil
	return s.file.Close()
}

// Search puts a query to a system's own search over the turns, and keeps the
// promises of [memory.Query] on its behalf. A [Store] calls it for every query.
//
// It reads around a turn by itself. Under a filter it removes the turns that
// fail, and asks for more hits until enough are left or there are no more. A
// search with a shortlist that Limit does not set must also use [Index.Where].
func Search(ctx context.Context, turns []memory.Turn, r memory.Retriever, q memory.Query) ([]memory.Evidence, error) {
	if q.Limit <= 0 {
		return nil, ctx.Err()
	}
	if q.Around == "" && !q.Narrows() {
		return r.Retrieve(ctx, q)
	}
	mask, passing := NewMask(turns, q.Filter), map[string]bool{}
	for i, t := range turns {
		passing[t.ID] = mask.Has(i)
	}
	if q.Around != "" {
		return passingOnly(around(turns, q, mask), passing), ctx.Err()
	}
	for wanted := q.Limit; ; q.Limit *= 4 {
		found, err := r.Retrieve(ctx, q)
		if err != nil {
			return nil, err
		}
		kept := passingOnly(found, passing)
		hits := countHits(kept)
		if q.Limit > wanted && hits > wanted {
			return slices.Delete(kept, wanted, hits), nil
		}
		if hits >= wanted || countHits(found) < q.Limit {
			return kept, nil
		}
	}
}

// A Mask says, by position, which turns pass a filter. Nil passes all.
type Mask = search.Mask

// NewMask applies a filter to the turns.
func NewMask(turns []memory.Turn, filter memory.Filter) Mask {
	return search.NewMask(filter, len(turns), func(i int) memory.Turn { return turns[i] })
}

// countHits counts the evidence that comes before the linked.
func countHits(found []memory.Evidence) int {
	if i := slices.IndexFunc(found, func(e memory.Evidence) bool { return e.Linked }); i >= 0 {
		return i
	}
	return len(found)
}

// passingOnly takes the turns that fail out of the evidence. What a system wrote
// about such a turn would give it away, so that goes too.
func passingOnly(found []memory.Evidence, passing map[string]bool) []memory.Evidence {
	var kept []memory.Evidence
	for _, e := range found {
		part := memory.Evidence{ID: e.ID, Score: e.Score, Linked: e.Linked}
		for i, t := range e.Turns {
			if passing[t.ID] {
				part.Turns, part.Positions = append(part.Turns, t), append(part.Positions, e.PositionOf(i))
			}
		}
		switch {
		case len(part.Turns) == 0:
			continue
		case len(part.Turns) < len(e.Turns):
			e, e.Position = part, part.Positions[0]
		case e.Previous != nil && !passing[e.Previous.ID]:
			e.Previous = nil
		}
		kept = append(kept, e)
	}
	return kept
}

func around(turns []memory.Turn, q memory.Query, mask Mask) []memory.Evidence {
	centre := slices.IndexFunc(turns, func(t memory.Turn) bool { return t.ID == q.Around })
	if centre < 0 {
		return nil
	}
	var order search.Order
	for _, t := range turns {
		order.Add(t)
	}
	var found []memory.Evidence
	for _, hit := range order.Around(centre, q.Limit, mask.Has) {
		found = append(found, evidence(turns, turns[hit.Index].ID, hit.Score, hit.Index))
	}
	return found
}

// Report tells Options.Progress how far a stage has got. A stage without a name is not shown.
func (f *File) Report(stage string, done, total int) {
	if f.opts.Progress != nil && stage != "" && total > 0 {
		f.opts.Progress(stage, done, total)
	}
}

// InOrder runs work on the items, Options.Concurrency at a time, and hands each
// result to keep in the items' order, so that what is stored does not depend on
// timing. It stops at the first item that fails, having kept all before it.
func InOrder[T, R any](ctx context.Context, f *File, stage string, items []T, work func(context.Context, T) (R, error), keep func(T, R) error) error {
	type outcome struct {
		result R
		err    error
	}
	// Calls in flight are left to finish: they are paid for, and the cache keeps their replies.
	var running sync.WaitGroup
	defer running.Wait()
	var pending []chan outcome
	f.Report(stage, 0, len(items))
	for done, item := range items {
		if err := ctx.Err(); err != nil {
			return err
		}
		for len(pending) < min(max(f.opts.Concurrency, 1), len(items)-done) {
			next, out := items[done+len(pending)], make(chan outcome, 1)
			pending = append(pending, out)
			running.Go(func() {
				result, err := work(ctx, next)
				out <- outcome{result, err}
			})
		}
		o := <-pending[0]
		pending = pending[1:]
		if o.err != nil {
			return o.err
		}
		if err := keep(item, o.result); err != nil {
			return err
		}
		f.Report(stage, done+1, len(items))
	}
	return nil
}

// These functions serve systems that derive records from groups of turns. They
// know a turn by its position in [File.Turns].

// Runs divides the turns from a position on into runs that lie within one
// session and are no longer than limit.
func Runs(turns []memory.Turn, from, limit int) [][]int {
	var runs [][]int
	for i := from; i < len(turns); i++ {
		if last := len(runs) - 1; last < 0 || len(runs[last]) == limit || !turns[i].Follows(turns[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], i)
	}
	return runs
}

// Pick returns the turns at the positions.
func Pick(turns []memory.Turn, positions []int) []memory.Turn {
	picked := make([]memory.Turn, len(positions))
	for i, at := range positions {
		picked[i] = turns[at]
	}
	return picked
}

// Union returns the positions that are in either list, in order.
func Union(a, b []int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Numbered returns the positions that a model's message numbers, from 1, stand
// for. A number that was not offered is dropped.
func Numbered(positions, numbers []int) []int {
	var meant []int
	for _, n := range numbers {
		if n >= 1 && n <= len(positions) {
			meant = append(meant, positions[n-1])
		}
	}
	return Union(meant, nil)
}

// Blank reports whether the turns say nothing.
func Blank(turns []memory.Turn) bool {
	return !slices.ContainsFunc(turns, func(t memory.Turn) bool { return strings.TrimSpace(t.Content()) != "" })
}

// Tuples draws the facts of a run of consecutive turns by LaceMem's local rules.
func Tuples(ctx context.Context, turns []memory.Turn, run []int) ([]lacemem.Tuple, error) {
	start, end := run[0], run[len(run)-1]+1
	return lacemem.LocalExtractor{}.Extract(ctx, lacemem.Batch{Context: turns[max(0, start-1):start], Turns: turns[start:end]})
}

// Passages returns the texts that LaceMem embeds for the turns, so that one
// cache of vectors serves both. An assistant's turns, which are long and stay on
// the subject put to them, are left out unless there are no others.
func Passages(turns []memory.Turn, positions []int) []string {
	var people, assistants []string
	for _, at := range positions {
		switch t := turns[at]; {
		case Blank(turns[at : at+1]):
		case !t.ByAssistant():
			people = append(people, search.PlainPassage(Previous(turns, at), t))
		case len(people) == 0:
			assistants = append(assistants, search.PlainPassage(Previous(turns, at), t))
		}
	}
	if len(people) == 0 {
		return assistants
	}
	return people
}

// Author names what builds a memory, for its recipe: a chat model with the wording
// of the named prompts, or else the rules.
func Author(c model.Caller, builtIn fs.FS, prompts ...string) (string, error) {
	if c.Chat == nil {
		return lacemem.LocalExtractor{}.Name(), nil
	}
	hashes, err := model.PromptHashes(c.Overrides, builtIn)
	var used []string
	for _, name := range prompts {
		used = append(used, hashes[name+".tmpl"])
	}
	return fmt.Sprintf("%s (prompts %s)", c.Name(), names.Digest(used)), err
}

// A Reply is what a system's own answering prompt asks for.
type Reply struct {
	Reasoning string
	Evidence  []int // the numbers of the excerpts that it rests on
	Answer    string
}

// Validate keeps an empty reply from passing as an abstention.
func (r *Reply) Validate() error {
	if strings.TrimSpace(r.Answer) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}

// Result is the reply as an answer or an abstention.
func (r Reply) Result(shown int) answer.Result {
	result := answer.Result{Text: strings.TrimSpace(r.Answer), Shown: shown}
	reasoning := strings.TrimSpace(r.Reasoning)
	if reasoning != "" {
		result.Chain = []string{reasoning}
	} else {
		reasoning = "The answering model gave no reason."
	}
	if strings.EqualFold(strings.Trim(result.Text, `."* `), memory.NotMentioned) {
		return answer.Result{Abstained: true, Reason: reasoning, Shown: shown}
	}
	return result
}
