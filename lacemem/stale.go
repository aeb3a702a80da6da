package lacemem

import (
	"context"

	"github.com/evimem-go/evimem/internal/search"
)

// passagesNote holds the [search.PassageVersion] behind the vectors of the turns.
const passagesNote = "lacemem.passages"

// dropStaleVectors takes away the vectors of turns if they stand for other texts
// than this version would embed, so that they are made again.
func (f *file) dropStaleVectors(ctx context.Context, opts PrecomputeOptions) error {
	current := search.PassageVersion()
	if stored, err := f.note(ctx, passagesNote); err != nil || stored == current || f.python {
		return err
	}
	return f.write(ctx, func(tx *transaction) error {
		if err := tx.checkEmbedder(opts.Embedder, opts.EmbedderNamed); err != nil && !opts.Force {
			return err
		}
		result, err := tx.Exec(`UPDATE raw_memory SET embedding = NULL WHERE embedding IS NOT NULL`)
		if err != nil {
			return err
		}
		if dropped, err := result.RowsAffected(); err != nil || dropped > 0 {
			tx.meta.Generation++
		}
		return tx.setNote(passagesNote, current)
	})
}
