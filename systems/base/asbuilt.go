package base

import (
	"context"
	"errors"
	"fmt"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/model"
)

// OpenAsBuilt opens a system's file for reading, whatever it was built with. It
// needs no model: [File.Embed] gives the vectors that are stored, and no others.
func OpenAsBuilt(ctx context.Context, path, system string) (*File, error) {
	f, err := connect(path, sqlite.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	err = f.transact(ctx, true, func(tx *sqlx.Tx) error {
		if err := f.identify(tx, system); err != nil {
			return err
		}
		return f.load(tx, f.meta)
	})
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	if f.meta.Embedder != "none" {
		f.opts.Embedder = absentEmbedder(f.meta.Embedder)
	}
	return f, nil
}

type absentEmbedder string

func (e absentEmbedder) Name() string { return string(e) }

func (e absentEmbedder) Embed(context.Context, model.Purpose, []string) ([][]float32, error) {
	return nil, fmt.Errorf("%w: a vector of %s is missing", sqlite.ErrCorrupt, string(e))
}
