package lacemem

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/model"
)

// languageSample is how many of the newest turns tell a memory's language.
const languageSample = 200

// chooseEmbedder settles which of a [model.ByLanguage] is to make the vectors. A
// memory leaves the English one when its turns prove to be in another language,
// unless that would cost far more than the present build does anyway. It never goes back.
func (f *file) chooseEmbedder(ctx context.Context, opts PrecomputeOptions) (PrecomputeOptions, error) {
	pair, ok := opts.Embedder.(model.ByLanguage)
	if !ok {
		return opts, nil
	}
	var stored string
	other, err := readValue(ctx, f, func(tx *transaction) bool {
		if stored = cmp.Or(tx.meta.Reembedding, tx.meta.embedder()); !opts.Force && stored != "" && stored != pair.Name() {
			return stored == pair.OtherName
		}
		waiting := tx.Int(`SELECT count(*) FROM raw_memory WHERE embedding IS NULL`)
		if !opts.Force && (waiting == 0 || tx.Bool(`SELECT EXISTS (SELECT 1 FROM raw_memory LIMIT 1 OFFSET ?)`, languageSample+2*waiting)) {
			return false
		}
		var texts []string
		tx.Select(&texts, `SELECT substr(raw_text, 1, 300) FROM raw_memory ORDER BY position DESC LIMIT ?`, languageSample)
		return !english.Is(strings.Join(texts, "\n"))
	})
	if opts.Embedder = pair.Embedder; err != nil || !other {
		return opts, err
	}
	embedder, err := pair.Other(ctx)
	if embedder != nil {
		opts.Embedder, opts.Force = embedder, opts.Force || stored == pair.Name()
	}
	return opts, err
}

// queryEmbedder returns the embedder whose vectors a view holds.
func (m *Memory) queryEmbedder(ctx context.Context, v *view) (model.Embedder, error) {
	pair, ok := m.opts.Embedder.(model.ByLanguage)
	if !ok || v.meta.Embedder != pair.OtherName {
		return m.opts.Embedder, nil
	}
	embedder, err := pair.Other(ctx)
	if embedder == nil && err == nil {
		err = fmt.Errorf("%s has the vectors of %s, which cannot be had", m.file.path, pair.OtherName)
	}
	return embedder, err
}
