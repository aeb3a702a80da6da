package base

import (
	"errors"
	"fmt"
)

// ErrChanged is wrapped by the error for a write to a file that another program
// has written to since it was opened.
var ErrChanged = errors.New("another program has changed it meanwhile: try again when that has finished")

// errBlank is a database with no tables: new, or left by a process that was killed as it began.
var errBlank = errors.New("the file is empty")

// A MismatchError says that a file was built from other data or in another way,
// so that using it would give stale or meaningless results.
type MismatchError struct {
	Path          string
	What          string // "data", "settings" or "embedder"
	Stored, Given string
}

func (e *MismatchError) Error() string {
	if e.What == "data" {
		return e.Path + " was built from other data"
	}
	return fmt.Sprintf("%s was built with the %s %q, not %q", e.Path, e.What, e.Stored, e.Given)
}
