package base

import "errors"

// ErrChanged is wrapped by the error for a write to a file that another program
// has written to since it was opened.
var ErrChanged = errors.New("another program has changed it meanwhile: try again when that has finished")

// errBlank is a database with no tables: new, or left by a process that was killed as it began.
var errBlank = errors.New("the file is empty")
