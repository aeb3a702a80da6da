package sweep

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/table"
)

// noteUnchanged names the rows whose setting had no effect at all, which their intervals do not show.
func noteUnchanged(t *table.Table, logs []*runlog.Log, layout Layout) {
	same := func(a, b runlog.Record) bool {
		return a.Error == "" && b.Error == "" && a.Hypothesis == b.Hypothesis && a.Iterations == b.Iterations &&
			slices.Equal(a.EvidenceTurns, b.EvidenceTurns)
	}
	var labels []string
	for i, log := range logs {
		if b := layout.baselineOf(logs, i); b >= 0 && slices.EqualFunc(log.Records, logs[b].Records, same) {
			labels = append(labels, strconv.Quote(log.Run.Label))
		}
	}
	if len(labels) > 0 {
		t.Notef("No answer, round count or evidence changed under %s.", strings.Join(labels, ", "))
	}
}

func noteCaveats(t *table.Table, logs []*runlog.Log, results []*score.Result) {
	for i, log := range logs {
		if failed := len(results[i].IDs(score.Failed)); failed > 0 {
			t.Notef("%s: %d questions failed, and score 0; false refusals leave them out.", log.Run.Label, failed)
		}
		if log.Run.UpperBound {
			t.Notef("%s: %s", log.Run.Label, runlog.UpperBoundNote)
		}
		for _, fallback := range log.Run.Fallbacks {
			if note := "Fallback: " + fallback + "."; !slices.Contains(t.Notes, note) {
				t.Notes = append(t.Notes, note)
			}
		}
	}
}
