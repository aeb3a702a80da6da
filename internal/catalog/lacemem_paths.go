package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// Where databases are when --db is left out.
const (
	samplePlaceholder = "{sample_id}"
	pythonPattern     = "cache/mirix_dbs/" + samplePlaceholder + databaseExt
	cacheFolder       = "cache"
	databaseFolder    = cacheFolder + "/lacemem"
	databaseExt       = ".sqlite.db"
)

// CheckPattern refuses a --db that would put several samples in one file.
func (s Settings) CheckPattern(samples int) error {
	if samples > 1 && s.DB != "" && !strings.Contains(s.DB, samplePlaceholder) {
		return fmt.Errorf("--db names one file for %d samples: put %s in it, or choose one sample with --indices", samples, samplePlaceholder)
	}
	return nil
}

func expand(pattern, sampleID string) string {
	return filepath.FromSlash(strings.ReplaceAll(pattern, samplePlaceholder, names.File(sampleID)))
}

// A database is one sample's file.
type database struct {
	path     string // empty until the embedder that names it is known
	source   string // a digest of the turns alone, so that changed questions need no new memory
	info     lacemem.Info
	embed    endpoint
	embedder model.Embedder // may be nil
}

// locate looks at the file that the user chose for a sample, or else at the
// Python version's, and decides its embedder.
func (p *Plan) locate(ctx context.Context, sample datasets.Sample) (*database, error) {
	db := &database{source: sample.Digest(), embed: p.embed}
	pattern := p.DB
	if pattern == "" && p.System != EviMem {
		return db, nil
	} else if pattern == "" {
		pattern = pythonPattern
	}
	path := expand(pattern, sample.ID)
	info, err := lacemem.Inspect(ctx, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return db, err
	}
	if info.Python && p.System != EviMem {
		return db, fmt.Errorf("%s is the Python version's database, which only --system evimem reads: name another --db", path)
	}
	if p.DB != "" || info.Python {
		db.path, db.info = path, info
	}
	if info.Python {
		db.embed = p.pythonEmbedder(info)
	}
	return db, nil
}

// pythonEmbedder is the embedder whose vectors a Python database has or is to
// get. It is none if that is OpenAI's and OpenAI is not the provider.
func (p *Plan) pythonEmbedder(info lacemem.Info) endpoint {
	if p.embed.named {
		return p.embed
	}
	if strings.HasPrefix(info.Embedder, bert.DefaultEmbedder+"@") {
		return endpoint{Provider: Local, Model: bert.DefaultEmbedder}
	}
	if p.embed.Provider == OpenAI || info.Embedder != lacemem.PythonEmbedder && info.Embedder != "" {
		return p.embed
	}
	if p.Provider == OpenAI {
		if e, err := p.hosted("embed", Role{Provider: OpenAI}); err == nil {
			e.Model = lacemem.PythonEmbedder
			return e
		}
	}
	if info.Embedder == "" {
		return p.embed
	}
	return endpoint{Provider: Local, Model: none}
}

// folderFor is where the databases of one embedder are kept. It is known before
// the embedder is opened, so that a build without vectors needs no weights.
func (k *kit) folderFor(ctx context.Context, e endpoint) (string, error) {
	if e.Model == none {
		return filepath.Join(databaseFolder, "keywords"), nil
	}
	identity := []any{e.Provider, e.String(), k.plan.EmbedDimensions}
	if e.Provider == Local {
		identity = []any{e.Model, k.plan.Precision}
	}
	if e.Provider == Local && isFolder(e.Model) {
		embedder, err := k.embedder(ctx, e) // its name changes with the folder's files
		if embedder == nil {
			return "", errors.Join(err, fmt.Errorf("%s holds no embedder", e.Model))
		}
		identity = []any{embedder.Name()}
	}
	return filepath.Join(databaseFolder, names.File(filepath.Base(e.Model))+"_"+names.Digest(identity...)), nil
}

// explainUnreadable says what to do about a file that cannot be inspected.
func explainUnreadable(err error, rebuild bool) error {
	switch {
	case errors.Is(err, sqlite.ErrCorrupt) && rebuild:
		return fmt.Errorf("%w, so there is no telling what it held and --rebuild leaves it alone: delete it yourself, and it is built again", err)
	case errors.Is(err, sqlite.ErrCorrupt):
		return fmt.Errorf("%w: delete it, and it is built again", err)
	}
	return err
}

// explain adds to a refusal what the user can do about it.
func explain(err error, info lacemem.Info) error {
	mismatch, ok := errors.AsType[*memory.MismatchError](err)
	switch {
	case !ok:
		return err
	case info.Python:
		err = fmt.Errorf("%w: name its embedder with --embed-model, or replace its vectors with precompute --force", err)
	case info.Personal():
		err = fmt.Errorf("%w: name another --db", err)
	case mismatch.What == "embedder":
		err = fmt.Errorf("%w: give --rebuild, replace only its vectors with precompute --force, or name another --db", err)
	default:
		err = fmt.Errorf("%w: give --rebuild to build it again, or name another --db", err)
	}
	return model.Fatal(err)
}
