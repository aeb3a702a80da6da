// Package clones reads and scores the benchmarks that are published as a Git
// repository: [RealTalk], [BEAM] and [RHELM]. Each is read from a clone, whole or in part.
package clones

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
)

// glob returns the paths below a folder that match the first pattern to match
// any. Numbers in them are ordered by value, so that 2 comes before 10.
func glob(folder string, patterns ...string) []string {
	if folder == "" {
		return nil
	}
	for _, pattern := range patterns {
		if paths, _ := fs.Glob(os.DirFS(folder), pattern); len(paths) > 0 { // a bad pattern matches nothing
			for i, path := range paths {
				paths[i] = filepath.Join(folder, path)
			}
			return sortNumbered(paths)
		}
	}
	return nil
}

// sortNumbered sorts a list in place, with numbers ordered by value, and returns it.
func sortNumbered(list []string) []string {
	collate.New(language.Und, collate.Numeric).SortStrings(list)
	return list
}

// flaws collects the flaws of published data that do not stop a run, by kind.
type flaws map[string][]string

// The kinds of flaw that the benchmarks have in common.
const (
	flawEvidence    = "evidence that is malformed or names no turn is left out of recall"
	flawBlankAnswer = "a question whose answer is blank is left out"
)

// add notes one flaw, in a sample or a question.
func (f flaws) add(kind, where, what string) {
	f[kind] = append(f[kind], fmt.Sprintf("%.60q in %s", what, where))
}

// evidence returns the distinct cited IDs that exist, and notes the others.
func (f flaws) evidence(caseID string, cited []string, turns datasets.IDs) (found []string) {
	for _, id := range cited {
		if !turns[id] {
			f.add(flawEvidence, caseID, id)
		} else {
			found = append(found, id)
		}
	}
	return names.Distinct(found)
}

// warnings has a line for each kind, with its count and first examples.
func (f flaws) warnings() (warnings []string) {
	for _, kind := range slices.Sorted(maps.Keys(f)) {
		warnings = append(warnings, fmt.Sprintf("%s (%d in the data): %s", kind, len(f[kind]), names.List(f[kind], 2)))
	}
	return warnings
}
