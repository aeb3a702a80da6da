package lacemem

import (
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Batches returns the batches in which an empty memory extracts these turns.
func Batches(turns []memory.Turn) []Batch {
	var batches []Batch
	start, size := 0, 0
	for i, turn := range turns {
		size += len(turn.Text) + len(turn.Caption)
		if left := len(turns) - i - 1; left == 0 || isFull(i+1-start, size) && left >= leastBatchTurns {
			batches = append(batches, batchFrom(turns[:i+1], start))
			start, size = i+1, 0
		}
	}
	return batches
}

// Request returns what Extract sends for a batch.
func (c ChatExtractor) Request(batch Batch) (model.Request, error) {
	return extractPrompt.Render(c.Caller, newExtractRequest(batch))
}
