package lacemem

import (
	"fmt"
	"slices"
)

// soundNote holds a generation and two positions. The turns after the first, up
// to the second, kept their similarity edges through that generation's removal.
const soundNote = "lacemem.sound"

// unlinkAround takes away the similarity edges of the turns whose window held
// a removed tuple, so that link makes those again and no others.
func (tx *transaction) unlinkAround(removed []int64) error {
	var stale struct{ First, Last, End int64 }
	err := tx.Get(&stale, `SELECT min(?1, coalesce(min(position), ?1)) AS first, max(?2, coalesce(max(position), ?2)) AS last,
		(SELECT coalesce(max(position), 0) FROM raw_memory) AS "end" FROM raw_memory WHERE NOT extracted`,
		slices.Min(removed), slices.Max(removed))
	if err != nil {
		return err
	}
	var reach int64
	err = tx.Get(&reach, `SELECT coalesce((SELECT position / ? FROM memory_index WHERE position >= ? ORDER BY position LIMIT 1 OFFSET ?), ?)`,
		tuplesPerTurn, tuplePosition(stale.Last+1, 0), similarWindow, stale.End)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`DELETE FROM memory_index_edge WHERE edge_type = ? AND id >= ? AND id < ?`,
		similar, edgeID(0, tuplePosition(stale.First, 0)), edgeID(0, tuplePosition(reach+1, 0)))
	if err != nil {
		return err
	}
	// The positions after the end will be given out again.
	linked := min(tx.meta.Linked, stale.End)
	tx.meta.Linked = min(linked, stale.First-1)
	return tx.setNote(soundNote, fmt.Sprint(tx.meta.Generation, reach, linked))
}

// soundTurns returns the positions that link may pass over: those after from, up to to.
func (tx *transaction) soundTurns() (from, to int64, err error) {
	note, err := tx.note(soundNote)
	var generation int64
	if _, unreadable := fmt.Sscan(note, &generation, &from, &to); unreadable != nil || generation != tx.meta.Generation {
		return 0, 0, err
	}
	return from, to, nil
}
