package lacemem

import (
	"errors"
	"fmt"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

var (
	// ErrNotMemory is wrapped by the error for a SQLite file of some other program.
	ErrNotMemory = errors.New("a SQLite database, but not a LaceMem memory")
	// ErrNewerFormat is wrapped by the error for a file written by a later version.
	ErrNewerFormat = errors.New("written by a newer EviMem")
	// ErrNotFound is wrapped by the error for an ID that no turn has.
	ErrNotFound = errors.New("no turn has this id")
	// ErrReadOnly is wrapped by the error for a change to a Python database.
	ErrReadOnly = errors.New("the Python version's database, which is only read")
	// ErrConflict is wrapped by the error for a turn whose ID belongs to a different turn.
	ErrConflict = memory.ErrConflict
)

// An IncompleteError says that some model calls of a build failed. All the
// rest is stored, and the same Add or Precompute does only what is left.
type IncompleteError struct {
	Stage         Stage
	Failed, Total int   // in turns when extracting and texts when embedding; Failed includes any not tried
	Err           error // the first failure
}

func (e *IncompleteError) Error() string {
	unit := "texts"
	if e.Stage == Extracting {
		unit = "turns"
	}
	return fmt.Sprintf("%s failed for %d of %d %s, which a rerun takes up: %v", e.Stage, e.Failed, e.Total, unit, e.Err)
}

func (e *IncompleteError) Unwrap() error { return e.Err }

func (tx *transaction) checkSource(source string) error {
	if source == "" || source == tx.meta.Source {
		return nil
	}
	var filled bool
	if err := tx.Get(&filled, `SELECT EXISTS (SELECT 1 FROM raw_memory)`); err != nil || !filled {
		return err
	}
	return &memory.MismatchError{Path: tx.file.path, What: "data", Stored: tx.meta.Source, Given: source}
}

func (m *Memory) checkExtractor(tx *transaction) error {
	extractor := m.opts.Extractor
	if extractor == nil || m.opts.AnyExtractor || tx.meta.Extractor == "" {
		return nil
	}
	if name := extractor.Name(); name != tx.meta.Extractor {
		return &memory.MismatchError{Path: tx.file.path, What: "extractor", Stored: tx.meta.Extractor, Given: name}
	}
	return nil
}

func (tx *transaction) checkEmbedder(embedder model.Embedder, named bool) error {
	switch {
	case embedder == nil || tx.meta.Width == 0 || embedder.Name() == tx.meta.Embedder:
		return nil
	case tx.meta.Embedder != "":
		return &memory.MismatchError{Path: tx.file.path, What: "embedder", Stored: tx.meta.Embedder, Given: embedder.Name()}
	case named || isPythonEmbedder(embedder.Name()):
		return nil
	}
	return &memory.MismatchError{Path: tx.file.path, What: "embedder", Stored: PythonEmbedder + " (assumed)", Given: embedder.Name()}
}

// checkWidth refuses a new vector that cannot be compared with the stored ones.
func (f *file) checkWidth(stored meta, embedder model.Embedder, width int) error {
	if stored.Width == 0 || stored.Width == width {
		return nil
	}
	const form = "%s (%d dimensions)"
	return &memory.MismatchError{Path: f.path, What: "embedder",
		Stored: fmt.Sprintf(form, stored.embedder(), stored.Width), Given: fmt.Sprintf(form, embedder.Name(), width)}
}
