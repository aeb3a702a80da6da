package iris

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
)

// Moves switches each kind of typed search. With all of them off, as in the
// paper, a later round is one reworded query.
type Moves struct {
	Part    bool `json:"part" yaml:"part"`
	After   bool `json:"after" yaml:"after"`
	Period  bool `json:"period" yaml:"period"`
	Speaker bool `json:"one_speaker" yaml:"one_speaker"` // "speaker" is a signal of the search
	Name    bool `json:"name" yaml:"name"`
	Linked  bool `json:"linked" yaml:"linked"`
	More    bool `json:"more" yaml:"more"`
}

func (m Moves) any() bool { return m != Moves{} }

func (m Moves) allows(move memory.Move) bool {
	on, typed := map[memory.Move]bool{
		memory.MovePart: m.Part, memory.MoveAfter: m.After, memory.MovePeriod: m.Period, memory.MoveSpeaker: m.Speaker,
		memory.MoveName: m.Name, memory.MoveLinked: m.Linked, memory.MoveMore: m.More,
	}[move]
	return on || !typed
}

// A Search is what a role asks the next round to do.
type Search struct {
	Move memory.Move `json:"move"`
	// Text is what to search for. Empty means the question.
	Text string `json:"text,omitempty"`
	// From holds the IDs of the evidence that after, linked and more go on from. Empty means the best of the pool.
	From []string `json:"from,omitempty"`

	// These narrow the question's own filter. Both days are included.
	Speaker string    `json:"speaker,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
}

// inHand is how many of the pool's best a search goes on from, unless it names its own.
const inHand = 5

// searchPeriod searches the days that the question names, which needs no diagnosis.
func (in *inquiry) searchPeriod(ctx context.Context) error {
	for _, m := range local.Analyse(ctx, in.Question, in.Pool).Times {
		if !m.Period.IsZero() {
			return in.search(ctx, Search{Move: memory.MovePeriod, Since: m.Period.From, Until: m.Period.To})
		}
	}
	return nil
}

// reworded is the paper's round: a new query, and the question as an anchor. The empty query keeps the last.
func (s State) reworded(query string) (searches []Search) {
	if query = cmp.Or(query, s.query()); query == s.Question.Text || s.Config.DualRetrieval {
		searches = []Search{{Move: memory.MoveQuestion}}
	}
	if query != s.Question.Text {
		searches = append(searches, Search{Move: memory.MoveReworded, Text: query})
	}
	return searches
}

// plan turns a search into a query. It is not to be made if its move is switched
// off, if it can find nothing, or if it was made before.
func (in *inquiry) plan(s Search) (_ memory.Search, ok bool) {
	c := in.Config
	q := in.Question.Query(cmp.Or(s.Text, in.Question.Text), c.topK(in.Round))
	switch s.Move {
	case memory.MoveQuestion:
		if in.Round > 1 && len(in.next) > 1 {
			q.Limit = c.anchorK(in.Round)
		}
	case memory.MoveAfter, memory.MoveLinked, memory.MoveMore:
		if !in.goOn(&q, s) {
			return memory.Search{}, false
		}
	}
	if s.Speaker != "" {
		if len(q.Speakers) > 0 && !slices.Contains(q.Speakers, s.Speaker) {
			return memory.Search{}, false
		}
		q.Speakers = []string{s.Speaker}
	}
	if s.Since.After(q.Since) {
		q.Since = s.Since
	}
	if !s.Until.IsZero() && (q.Until.IsZero() || s.Until.Before(q.Until)) {
		q.Until = s.Until
	}
	planned := memory.Search{Move: s.Move, Query: q}
	// The paper searches again for the same words, a little deeper.
	return planned, c.Moves.allows(s.Move) && (!c.Moves.any() || !in.made[keyOf(q)])
}

// keyOf is the same for two queries that would find the same, but for their size.
func keyOf(q memory.Query) string {
	return fmt.Sprint(q.Follow, q, slices.Sorted(slices.Values(q.Like)))
}

// goOn makes a query start from evidence in hand. A store that measures no fit is
// taken not to follow examples, and is asked in the ways that every store knows.
func (in *inquiry) goOn(q *memory.Query, s Search) bool {
	from := slices.DeleteFunc(slices.Clone(in.Pool), func(e memory.Evidence) bool { return !slices.Contains(s.From, e.ID) })
	if len(from) == 0 {
		from = in.Pool[:min(inHand, len(in.Pool))]
	}
	switch turns := memory.Sources(from); {
	case len(turns) == 0:
		return false
	case slices.ContainsFunc(in.Pool, func(e memory.Evidence) bool { return e.Match != nil }):
		q.Follow = s.Move
		for _, e := range from {
			q.Like = append(q.Like, e.ID)
		}
		if s.Move == memory.MoveAfter {
			q.Limit += len(from) // what came after an example may count against it, so it is scored again
			return true
		}
	case s.Move == memory.MoveAfter:
		const withNeighbours = 3
		q.Around, q.Limit = turns[0].ID, withNeighbours
		return true
	case s.Move == memory.MoveMore:
		from = in.Pool
	default:
		return false
	}
	q.Exclude = slices.Clone(q.Exclude)
	for _, t := range memory.Sources(from) {
		q.Exclude = append(q.Exclude, t.ID)
	}
	return true
}

// search makes one search of the current round, if it is worth making, and pools what it finds.
func (in *inquiry) search(ctx context.Context, s Search) (err error) {
	made, ok := in.plan(s)
	if !ok {
		return nil
	}
	if made.Found, err = in.from.Retrieve(ctx, made.Query); err != nil {
		return err
	}
	in.made[keyOf(made.Query)] = true
	in.pool.add(in.Round, made, in.Question.Text, in.Config.RefinedWeight)
	in.Pool, in.Fresh = in.pool.ranked(in.Round)
	round := &in.rounds[in.Round-1]
	round.Searches, round.Pool = append(round.Searches, made), in.Pool
	if len(round.Searches) == 1 || s.Move == memory.MoveReworded {
		round.Query = made.Query.Text
	}
	in.Searches = append(in.Searches, made)
	return nil
}
