package lacemem

import (
	"context"
	"errors"

	"github.com/evimem-go/evimem/memory"
)

// turnPassage is the text that is embedded for a turn. Previous is the turn
// before it in its session, or nil. Stored vectors go stale if this changes.
func turnPassage(_ *memory.Turn, turn memory.Turn) string {
	return turn.Speaker + ": " + turn.Content()
}

// A hybridIndex is what the hybrid search keeps beside a snapshot. Its zero
// value is empty.
type hybridIndex struct{}

// extend takes in what was appended to the snapshot. No search runs meanwhile.
func (*hybridIndex) extend(*snapshot, SearchConfig, growth) {}

// searchHybrid serves MethodHybrid. The query is not blank and its limit is positive.
func (m *Memory) searchHybrid(context.Context, *snapshot, memory.Query) ([]memory.Evidence, error) {
	return nil, errors.New("the hybrid search is not available yet")
}
