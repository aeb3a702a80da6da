package memory

import "fmt"

// A MismatchError says that a store's file was built from other data or in
// another way, so that using it would give stale or meaningless results.
type MismatchError struct {
	Path          string
	What          string // "data", "embedder", "extractor" or "settings"
	Stored, Given string
}

func (e *MismatchError) Error() string {
	switch e.What {
	case "data":
		return e.Path + " was built from other data"
	case "settings": // phrases, unlike the names of models
		return fmt.Sprintf("%s was built with the settings %q, not %q", e.Path, e.Stored, e.Given)
	}
	return fmt.Sprintf("%s was built with the %s %s, not %s", e.Path, e.What, e.Stored, e.Given)
}
