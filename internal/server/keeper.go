package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/evimem-go/evimem"
)

// A keeper is an open memory with the rules that HTTP and MCP share.
type keeper struct {
	*evimem.Memory
	writing sync.Mutex // a retry may arrive while the first attempt is still running
}

// An event says what became of one message, in mem0's words.
type event struct {
	ID     string `json:"id"`
	Memory string `json:"memory"`
	Event  string `json:"event" jsonschema:"ADD if it was stored now, NONE if it already was"`
}

// retryTime is how long a short request with no times and no ids counts as a retry of its twin.
const retryTime = time.Hour

// add stores the drafts that are new, or none if one conflicts with what is stored.
func (k *keeper) add(ctx context.Context, drafts []draft, now time.Time) ([]event, error) {
	k.writing.Lock()
	defer k.writing.Unlock()
	now = now.Truncate(time.Millisecond)
	turns, resent, err := k.settle(ctx, drafts, now)
	if err == nil && saidAgain(drafts, turns, now) {
		for i := range drafts {
			drafts[i].ID = digest(drafts[i].ID, now.Format(time.DateOnly))
		}
		turns, resent, err = k.settle(ctx, drafts, now)
	}
	if err != nil {
		return nil, err
	}
	// What was deleted may be said anew, but does not come back with its transcript.
	store := k.Restore
	if resent {
		store = k.Add
	}
	// Stored turns go in too, so that a retry finishes what a failed model call left.
	added, err := store(ctx, turns...)
	if err = explainAdding(added, err); err != nil {
		return nil, err
	}
	fresh := map[string]bool{}
	for _, id := range added.New {
		fresh[id] = true
	}
	events := make([]event, len(turns))
	for i, t := range turns {
		if events[i] = (event{t.ID, t.Text, "NONE"}); fresh[t.ID] {
			events[i].Event, fresh[t.ID] = "ADD", false
		}
	}
	return events, nil
}

func explainAdding(added evimem.Added, err error) error {
	switch {
	case err != nil && len(added.New)+len(added.Present) > 0:
		return fmt.Errorf("the messages are stored but not yet fully searchable, and the same request finishes that: %w", err)
	case err == nil && len(added.Conflicts) > 0:
		return errTaken(added.Conflicts[0].ID)
	}
	return err
}

func errTaken(id string) error {
	return refuse(http.StatusConflict, "the id %q belongs to a different message", id)
}

// settle gives each live draft its time, which is that of its first arrival,
// and reports whether any draft is stored already.
func (k *keeper) settle(ctx context.Context, drafts []draft, now time.Time) (turns []evimem.Turn, resent bool, err error) {
	earlier := map[string]evimem.Turn{}
	for _, d := range drafts {
		first, seen := earlier[d.ID]
		if !seen {
			switch first, err = k.Turn(ctx, d.ID); {
			case err == nil:
				resent = true
			case !errors.Is(err, evimem.ErrNotFound):
				return nil, false, err
			default:
				if first = d.Turn; d.live {
					first.At = now
				}
			}
		}
		if first.Text != d.Text || first.Speaker != d.Speaker || !d.live && !first.At.Equal(d.At) {
			return nil, false, errTaken(d.ID)
		}
		turns, earlier[d.ID] = append(turns, first), first
	}
	return turns, resent, nil
}

// saidAgain tells "I ran today", said on a second day, from a retry. A longer
// request that is repeated word for word is a transcript sent twice.
func saidAgain(drafts []draft, turns []evimem.Turn, now time.Time) bool {
	return len(drafts) <= 2 &&
		!slices.ContainsFunc(drafts, func(d draft) bool { return !d.live || d.numbered }) &&
		!slices.ContainsFunc(turns, func(t evimem.Turn) bool { return now.Sub(t.At) < retryTime })
}

// forget removes the stored turns that choose picks, and counts them.
func (k *keeper) forget(ctx context.Context, choose func(evimem.Turn) bool) (int, error) {
	k.writing.Lock()
	defer k.writing.Unlock()
	turns, err := k.Turns(ctx)
	var ids []string
	for _, t := range turns {
		if choose(t) {
			ids = append(ids, t.ID)
		}
	}
	if len(ids) == 0 {
		return 0, err
	}
	return len(ids), k.Forget(ctx, ids...)
}

// search returns the best hits that keep accepts, looking deeper until it has enough.
func (k *keeper) search(ctx context.Context, text string, limit int, keep func(evimem.Turn) bool) ([]evimem.Hit, error) {
	for depth := limit; ; depth *= 16 {
		hits, err := k.Search(ctx, evimem.Query{Text: text, Limit: depth})
		exhausted := len(hits) < depth
		hits = slices.DeleteFunc(hits, func(h evimem.Hit) bool { return !keep(h.Turn) })
		if err != nil || exhausted || len(hits) >= limit {
			return hits[:min(len(hits), limit)], err
		}
	}
}
