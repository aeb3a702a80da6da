package score

import (
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/names"
)

// Notes count and name the answers that are failed, missing, repeated or
// unknown, and give the warnings.
func (r *Result) Notes() []string {
	var notes []string
	note := func(ids []string, what, consequence string) {
		if len(ids) > 0 {
			notes = append(notes, fmt.Sprintf("%d %s%s: %s.", len(ids), what, consequence, some(ids)))
		}
	}
	zero := ""
	if r.Scorable() {
		zero = ", scored as 0"
	}
	note(r.IDs(Failed), "failed", zero)
	if i := slices.IndexFunc(r.Items, func(i Item) bool { return i.Status == Failed }); i >= 0 {
		notes = append(notes, fmt.Sprintf("The first failure: %.300s", r.Items[i].Record.Error))
	}
	note(r.IDs(Missing), "missing", zero)
	note(r.duplicates(), "duplicate", ", of which the last answer counts")
	note(r.Unknown, "unknown", ", not in the data and not scored")
	for _, j := range r.Judgements {
		if progress := r.Progress(j); progress.Judged < progress.Answers {
			notes = append(notes, progress.describe(j))
		}
	}
	return append(notes, r.Warnings...)
}

func (r *Result) duplicates() []string {
	var ids []string
	for _, item := range r.Superseded {
		ids = append(ids, item.Case.ID)
	}
	return ids
}

// some names the first few of a list.
func some(list []string) string { return names.List(list, 5) }

func (r *Result) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
