package lacemem

import (
	"github.com/evimem-go/evimem/memory"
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
