package dumf

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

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
