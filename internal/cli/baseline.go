package cli

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/score"
)

func baselineFlag(group string) cli.Flag {
	return valueFlag(group, "baseline", "", "measure the others against the run of this `NAME` or folder (default: the first, or in a sweep's folder the full system)").Flag
}

// openInOrder reads the paths, puts the results in the order in which they are shown, and finds the baseline.
func openInOrder(options score.Options, paths []string, baselineName string) (results []*score.Result, baseline int, err error) {
	if results, err = score.OpenEach(options, paths...); err != nil {
		return nil, 0, err
	}
	// A folder's runs come in the order of their digests, which means nothing.
	inFolder := func(r *score.Result) bool { return r.Dir != "" && filepath.Dir(r.Dir) == filepath.Clean(paths[0]) }
	base := results[0]
	if inFolder(base) {
		end := slices.IndexFunc(results, func(r *score.Result) bool { return !inFolder(r) })
		if end < 0 {
			end = len(results)
		}
		byName := collate.New(language.English, collate.Numeric)
		slices.SortStableFunc(results[:end], func(a, b *score.Result) int { return byName.CompareString(a.Name, b.Name) })
		base = results[max(0, slices.IndexFunc(results[:end], isFullSystem))]
	}
	if baselineName != "" {
		if base, err = namedResult(results, baselineName); err != nil {
			return nil, 0, err
		}
	}
	sortAblations(results)
	return results, slices.Index(results, base), nil
}

// sweepRow is a run's label without the number of its repeat.
func sweepRow(r *score.Result) string {
	if r.Run == nil {
		return ""
	}
	row, _, _ := strings.Cut(r.Run.Label, " #")
	return row
}

func isFullSystem(r *score.Result) bool {
	return slices.ContainsFunc(append(catalog.Ablations(), catalog.Full), func(v catalog.Variant) bool {
		return len(v.Assignments) == 0 && v.Label == sweepRow(r)
	})
}

func namedResult(results []*score.Result, name string) (*score.Result, error) {
	var names []string
	for _, r := range results {
		if r.Name == name || r.Dir != "" && filepath.Base(r.Dir) == filepath.Base(name) {
			return r, nil
		}
		names = append(names, `"`+r.Name+`"`)
	}
	return nil, usagef("no run is named %q; the choices are %s", name, strings.Join(names, ", "))
}

// sortAblations puts the rows of the paper's tables first and in its order, as
// each builds on the one before. The full system leads any other sweep.
func sortAblations(results []*score.Result) {
	rows := append(catalog.Ablations(), catalog.Full)
	place := func(r *score.Result) int {
		if i := slices.IndexFunc(rows, func(v catalog.Variant) bool { return v.Label == sweepRow(r) }); i >= 0 {
			return i
		}
		return len(rows)
	}
	slices.SortStableFunc(results, func(a, b *score.Result) int { return cmp.Compare(place(a), place(b)) })
}
