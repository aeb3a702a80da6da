package external

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// A view searches the server as the receipts describe it.
type view struct {
	remote
	user    string
	sent    []int            // the positions of the turns, the longest first
	sources map[string][]int // by the memory's ID
}

func (r remote) load(ctx context.Context) (memory.Retriever, error) {
	receipts, err := base.Records[receipt](ctx, r.file, receiptKind)
	if err != nil {
		return nil, err
	}
	v, turns := &view{remote: r, sources: map[string][]int{}}, r.file.Turns()
	for _, receipt := range receipts {
		if err := r.file.CheckPositions(receipt.Turn); err != nil {
			return nil, err
		}
		v.sent = append(v.sent, receipt.Turn)
		for _, id := range receipt.Memories {
			v.sources[id] = append(v.sources[id], receipt.Turn)
		}
	}
	slices.SortStableFunc(v.sent, func(a, b int) int { return len(turns[b].Text) - len(turns[a].Text) })
	v.user, err = r.user(ctx)
	return v, err
}

// Retrieve keeps the server's order.
func (v *view) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	if len(v.sent) == 0 || strings.TrimSpace(q.Text) == "" {
		return nil, nil
	}
	hits, err := v.client.search(ctx, v.user, q.Text, q.Limit)
	if err != nil {
		return nil, err
	}
	if len(hits) == 0 {
		return nil, v.confirmHeld(ctx)
	}
	var found []memory.Evidence
	seen := map[string]bool{}
	for _, h := range hits {
		if h.User != "" && h.User != v.user {
			return nil, model.Fatal(fmt.Errorf("%s returned a memory of another user", v.client.url))
		}
		if e := v.evidence(h); !seen[e.ID] && len(found) < q.Limit && (e.Text != "" || len(e.Turns) > 0) {
			seen[e.ID], found = true, append(found, e)
		}
	}
	if len(memory.Sources(found)) == 0 {
		return nil, fmt.Errorf("no hit from %s can be traced to a turn: it must return the metadata, or the ids that POST /memories gave", v.client.url)
	}
	// Some servers give distances, or no scores.
	if last := found[len(found)-1]; last.Score <= 0 || !slices.IsSortedFunc(found, func(a, b memory.Evidence) int { return cmp.Compare(b.Score, a.Score) }) {
		for rank := range found {
			found[rank].Score = 1 / float64(rank+1)
		}
	}
	return found, nil
}

// evidence names a hit by its turns and text, since a turn whose receipt was
// lost in a crash is sent again and may then be held twice.
func (v *view) evidence(h hit) memory.Evidence {
	positions := slices.Clone(v.sources[h.id()])
	if id, ok := h.Metadata["turn_id"].(string); ok {
		if position, ok := v.file.Position(id); ok {
			positions = append(positions, position)
		}
	}
	slices.Sort(positions)
	positions = slices.Compact(positions)
	text := strings.TrimSpace(h.Memory)
	e := v.file.Evidence(names.Digest(positions, text), h.Score, positions...)
	if len(e.Turns) != 1 || text != strings.TrimSpace(v.content(e.Turns[0])) {
		e.Text, e.Previous = text, nil
	}
	return e
}

// confirmHeld tells a search that matches nothing from a server that has lost
// the turns, by searching for a few of them in their own words.
func (v *view) confirmHeld(ctx context.Context) error {
	const probes, tokens = 3, 60
	for _, position := range v.sent[:min(probes, len(v.sent))] {
		hits, err := v.client.search(ctx, v.user, excerpt.Focus(v.file.Turns()[position].Content(), nil, tokens), 1)
		if err != nil || len(hits) > 0 {
			return err
		}
	}
	return model.Fatal(fmt.Errorf("%s finds none of the %d turns that it was sent: if it was reset, --rebuild sends them again", v.client.url, len(v.sent)))
}
