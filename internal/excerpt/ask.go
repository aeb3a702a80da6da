package excerpt

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Ask lays out the evidence and puts it to a model, in the prompt that in makes
// of it. If the server finds the prompt too long, the worst evidence goes. If
// its safety filter blocks the prompt, the items at fault go, and are counted.
// The Excerpt is the one that was answered.
//
// One item is never shortened, so a whole history fits or fails.
func Ask[In, Out any](ctx context.Context, prompt *model.Prompt[In, Out], c model.Caller, o Options, in func(Excerpt) In) (Out, Excerpt, model.Exchange, error) {
	var out Out
	var exchange model.Exchange
	ask := func(o Options) (x Excerpt, err error) {
		for x = New(o); ; {
			out, exchange, err = prompt.Run(ctx, c, in(x))
			tooLong, ok := errors.AsType[*model.TooLongError](err)
			if !ok || len(o.Pool) < 2 {
				return x, err
			}
			o.Tokens = max(1, int(tooLong.Share*float64(x.Tokens)))
			shorter := New(o)
			if shorter.Tokens >= x.Tokens {
				return x, err
			}
			x = shorter
		}
	}
	pool := o.Pool
	x, err := ask(o)
	try := func(part []memory.Evidence) error {
		o := o
		o.Pool, o.Fresh = part, nil
		_, err := ask(o)
		return err
	}
	// Evidence that moves up in place of a blocked item may be blocked too.
	for errors.Is(err, model.ErrBlocked) {
		blocked, searchErr := findBlocked(x.included(o), try)
		if searchErr != nil || len(blocked) == 0 {
			err = cmp.Or(searchErr, err)
			break
		}
		model.Record(ctx, model.Usage{Role: prompt.Role(), Model: c.Chat.Name(), Blocked: len(blocked)})
		for _, e := range blocked {
			// The fault may lie with the turn before, which is only context.
			var rest []memory.Evidence
			if e.Previous != nil {
				if e.Previous = nil; try([]memory.Evidence{e}) == nil {
					rest = []memory.Evidence{e}
				}
			}
			o.Pool, o.Fresh = replace(o.Pool, e.ID, rest), replace(o.Fresh, e.ID, rest)
		}
		x, err = ask(o)
	}
	if err != nil {
		return *new(Out), x, exchange, err
	}
	if x.Shown > 0 && len(o.Pool) < len(pool) {
		x.Shown = 1 + slices.IndexFunc(pool, hasID(o.Pool[x.Shown-1].ID))
	}
	return out, x, exchange, nil
}

// included is the evidence that x may hold: the best, and the fresh.
func (x Excerpt) included(o Options) []memory.Evidence {
	shown := func(e memory.Evidence) bool { return slices.ContainsFunc(x.Evidence, hasID(e.ID)) }
	return slices.Concat(x.Evidence, slices.DeleteFunc(slices.Clone(o.Fresh), shown))
}

// findBlocked returns the items that are blocked on their own, by halving. It
// fails if the prompt is blocked with no evidence at all.
func findBlocked(items []memory.Evidence, try func([]memory.Evidence) error) (blocked []memory.Evidence, err error) {
	if err := try(nil); err != nil {
		return nil, err
	}
	for suspects := [][]memory.Evidence{items}; len(suspects) > 0; suspects = suspects[1:] {
		group := suspects[0]
		if len(group) < 2 {
			blocked = append(blocked, group...)
			continue
		}
		for half := range slices.Chunk(group, (len(group)+1)/2) {
			if err := try(half); errors.Is(err, model.ErrBlocked) {
				suspects = append(suspects, half)
			} else if err != nil {
				return nil, err
			}
		}
	}
	return blocked, nil
}

func replace(items []memory.Evidence, id string, with []memory.Evidence) []memory.Evidence {
	if i := slices.IndexFunc(items, hasID(id)); i >= 0 {
		return slices.Concat(items[:i], with, items[i+1:])
	}
	return items
}

func hasID(id string) func(memory.Evidence) bool {
	return func(e memory.Evidence) bool { return e.ID == id }
}
