package evimem

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/lacemem"
)

// A Listing says which turns [Memory.List] returns. The zero value is all of them.
type Listing struct {
	Filter
	Limit int // the most turns; 0 means all
	// Offset is how many turns to pass over. A negative one counts from the end,
	// so -20 gives the latest twenty.
	Offset int
	// Around is the ID of a turn to have in the middle, in place of an Offset.
	// Unless the Filter names sources, only the turn's own is listed.
	Around string
}

// A Page is a run of turns in order of time.
type Page struct {
	Turns  []Hit `json:"evidence"` // their scores are 0
	Offset int   `json:"offset"`   // how many turns that pass the filter come before them
	Total  int   `json:"total"`    // how many pass it in all
}

// IDs lists the turns' IDs, as [Memory.Forget] takes them.
func (p Page) IDs() []string {
	ids := make([]string, len(p.Turns))
	for i, t := range p.Turns {
		ids[i] = t.ID
	}
	return ids
}

// List returns turns in order of time. An undated one follows the turn that was
// stored before it. The first call reads all turns, and later ones only what is new.
func (m *Memory) List(ctx context.Context, l Listing) (Page, error) {
	var centre Turn
	if l.Around != "" {
		var err error
		if centre, err = m.Turn(ctx, l.Around); err != nil {
			return Page{}, err
		}
		if len(l.Sources) == 0 {
			l.Sources = []string{centre.Source}
		}
	}
	turns, err := m.store.Timeline(ctx, l.Filter)
	if err != nil {
		return Page{}, err
	}
	limit, offset := min(cmp.Or(max(0, l.Limit), len(turns)), len(turns)), l.Offset
	if l.Around != "" {
		place := slices.IndexFunc(turns, func(t *Turn) bool { return t.ID == centre.ID })
		if place < 0 { // the filter leaves it out
			place, _ = slices.BinarySearchFunc(turns, centre.At, func(t *Turn, at time.Time) int { return t.At.Compare(at) })
		}
		offset = min(place-limit/2, len(turns)-limit)
	} else if offset < 0 {
		offset += len(turns)
	}
	page := Page{Turns: []Hit{}, Offset: max(0, min(offset, len(turns))), Total: len(turns)}
	for _, t := range turns[page.Offset:min(page.Offset+limit, len(turns))] {
		page.Turns = append(page.Turns, Hit{Turn: *t})
	}
	return page, nil
}

// A Count says how many turns a source, a person or a month has, and from when.
type Count struct {
	Name  string    `json:"name,omitempty"`
	Turns int       `json:"turns"`
	First time.Time `json:"first,omitzero"` // zero if all are undated
	Last  time.Time `json:"last,omitzero"`
}

func (c Count) with(name string, t *Turn) Count {
	c.Name, c.Turns = name, c.Turns+1
	c.First, c.Last = cmp.Or(c.First, t.At), cmp.Or(t.At, c.Last)
	return c
}

// Stats say what a memory holds.
type Stats struct {
	Count
	Undated int     `json:"undated"`
	User    string  `json:"user,omitempty"` // as [Memory.User] gives it
	Sources []Count `json:"sources"`        // those with the most turns first
	People  []Count `json:"people"`         // likewise
	Months  []Count `json:"months"`         // in order, and named as "2024-03"
}

// Stats counts the turns that pass a filter.
func (m *Memory) Stats(ctx context.Context, f Filter) (s Stats, err error) {
	turns, err := m.store.Timeline(ctx, f)
	if err != nil {
		return s, err
	}
	sources, people, months := map[string]Count{}, map[string]Count{}, map[string]Count{}
	for _, t := range turns {
		s.Count = s.with("", t)
		sources[t.Source] = sources[t.Source].with(t.Source, t)
		people[t.Speaker] = people[t.Speaker].with(t.Speaker, t)
		if month := t.At.Format("2006-01"); t.At.IsZero() {
			s.Undated++
		} else {
			months[month] = months[month].with(month, t)
		}
	}
	byName := func(a, b Count) int { return strings.Compare(a.Name, b.Name) }
	byTurns := func(a, b Count) int { return cmp.Or(b.Turns-a.Turns, byName(a, b)) }
	sorted := func(counts map[string]Count, order func(a, b Count) int) []Count {
		return append([]Count{}, slices.SortedFunc(maps.Values(counts), order)...)
	}
	s.Sources, s.People, s.Months = sorted(sources, byTurns), sorted(people, byTurns), sorted(months, byName)
	s.User, err = m.User(ctx)
	return s, err
}

// Details are a turn, the facts that were drawn from it, and its earlier texts.
type Details = lacemem.Details

// Details describes the turn with an ID, or returns an error that wraps [ErrNotFound].
func (m *Memory) Details(ctx context.Context, id string) (Details, error) {
	return m.store.Details(ctx, id)
}

// Update replaces a turn's text and indexes it anew. The turn keeps its ID, speaker
// and time, and importing its chat again does not undo the update. The old text
// stays in its history, which no search reads, until the turn is forgotten.
func (m *Memory) Update(ctx context.Context, id, text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("the new text is blank: to remove a turn, forget it")
	}
	return m.store.Update(ctx, m.opts.Now(), id, text)
}

// Backup writes a consistent copy of the memory to a new file, even while other
// processes change it. The copy is a memory like any other.
func (m *Memory) Backup(ctx context.Context, path string) error { return m.store.Backup(ctx, path) }
