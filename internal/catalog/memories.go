package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/systems"
	"github.com/evimem-go/evimem/systems/base"
)

// Where databases are when --db is left out.
const (
	samplePlaceholder = "{sample_id}"
	cacheFolder       = "cache"
	databaseFolder    = cacheFolder + "/lacemem"
	databaseExt       = ".sqlite.db"
)

func expand(pattern, sampleID string) string {
	return filepath.FromSlash(strings.ReplaceAll(pattern, samplePlaceholder, names.File(sampleID)))
}

// memories are the files of one system, one for each sample, checked and ready to open.
type memories struct {
	*loader
	work   Work
	parts  systems.Parts
	recipe string           // what decides their content, besides the data and the embedder
	files  map[string]*file // by sample
	quiet  bool             // so many are built at once that none shows its progress
}

type file struct {
	path     string           // empty until the models that name it are known
	source   string           // a digest of the turns alone, so that changed questions need no new memory
	python   *python.Database // set if the file is one, which is then used as it is
	vectors  string           // names the embedder of a LaceMem database that the user chose
	embed    endpoint
	embedder model.Embedder // may be nil
}

// memories opens the models of a use, and refuses any file that is damaged or
// was built otherwise. It creates none.
func (m *Models) memories(ctx context.Context, p *Plan, w Work, use Use) (_ *memories, err error) {
	if w.NoEmbed && !p.system().LaceMem {
		return nil, fmt.Errorf("--no-embed is for LaceMem databases, which precompute completes; %s is built in one go", p.System)
	}
	ms := &memories{loader: &loader{Models: m, plan: p}, work: w, files: map[string]*file{}}
	if p.System == gold {
		ms.work.All, ms.work.Mine = nil, nil // it has no files
	}
	// The files are looked at first, so that a damaged one costs no download.
	for _, sample := range ms.work.All {
		mine := slices.ContainsFunc(w.Mine, func(s datasets.Sample) bool { return s.ID == sample.ID })
		if ms.files[sample.ID], err = ms.locate(ctx, sample); err != nil && mine {
			return nil, err
		}
	}
	if ms.parts, err = ms.loader.parts(ctx, use); err == nil && len(ms.files) > 0 {
		err = ms.checkFiles(ctx)
	}
	return ms, err
}

// checkFiles gives each file its embedder and its name, and opens those that exist.
func (ms *memories) checkFiles(ctx context.Context) (err error) {
	if ms.recipe, err = ms.learnRecipe(ctx); err != nil {
		return err
	}
	for _, sample := range ms.work.All {
		f := ms.files[sample.ID]
		if err = ms.openEmbedder(ctx, f); err == nil && f.path == "" {
			f.path, err = ms.defaultPath(ctx, sample.ID, f)
		}
		if err != nil {
			return err
		}
	}
	for _, sample := range ms.work.Mine {
		if _, err := os.Stat(ms.files[sample.ID].path); ms.work.Rebuild || ms.execution.DryRun || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		store, err := ms.openFile(ctx, sample.ID)
		if err == nil {
			err = store.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// locate looks at the file that the user chose for a sample, or else at the Python version's.
func (ms *memories) locate(ctx context.Context, sample datasets.Sample) (*file, error) {
	p := ms.plan
	f := &file{source: sample.Digest(), embed: p.roles["embed"], path: expand(p.DB, sample.ID)}
	if !p.system().LaceMem || p.DB == "" && !p.drawsTuples() {
		return f, nil
	}
	path := cmp.Or(f.path, expand(python.DatabasePattern, sample.ID))
	info, err := lacemem.Inspect(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f, nil
	case errors.Is(err, sqlite.ErrCorrupt):
		return f, fmt.Errorf("%w: delete it yourself, since --rebuild cannot tell what it held, and it is built again", err)
	case err != nil:
		return f, err
	}
	if f.python, err = python.Adopt(path, info, p.drawsTuples() && !ms.work.Rebuild); f.python != nil {
		f.path = path
	}
	if f.path != "" && !ms.work.Rebuild {
		f.vectors = info.Embedder
	} else if f.path != "" && info.Personal() {
		err = fmt.Errorf("%s holds turns that came from no benchmark file, so --rebuild never replaces it: name another --db", path)
	}
	return f, err
}

// learnRecipe asks an empty store what decides its records, so that each recipe has files of its own.
func (ms *memories) learnRecipe(ctx context.Context) (recipe string, err error) {
	if ms.plan.system().LaceMem {
		return ms.parts.ChosenExtractor().Name(), nil
	}
	store, err := ms.plan.system().Open(ctx, "", ms.parts)
	if err != nil {
		return "", err
	}
	if described, ok := store.(interface{ Recipe() string }); ok {
		recipe = described.Recipe()
	}
	return recipe, store.Close()
}

func (ms *memories) openEmbedder(ctx context.Context, f *file) (err error) {
	p := ms.plan
	if !p.storeEmbeds() || ms.work.NoEmbed || p.system().LaceMem && p.Search.Method == lacemem.MethodRawBM25 {
		return nil
	}
	if f.python != nil {
		e, unreachable := p.embedderFor(embedderCalled(f.vectors))
		if f.embed = e; cmp.Or(f.python.NoVectors, unreachable) != nil {
			ms.fallBack("no embedder for "+f.path+", so searching by KEYWORDS ALONE", cmp.Or(f.python.NoVectors, unreachable))
			f.embed = noEmbedder
		}
	}
	if f.embedder, err = ms.embedder(ctx, f.embed); f.embedder == nil {
		f.embed = noEmbedder
	} else {
		f.embedder = model.MatchPrefixes(f.embedder, f.vectors)
	}
	return err
}

// defaultPath changes with the data and the models. LaceMem's databases are in
// a folder for each embedder, where precompute finds them.
func (ms *memories) defaultPath(ctx context.Context, sampleID string, f *file) (string, error) {
	p, extractor := ms.plan, ms.plan.roles["extract"].String()
	name := func(identity ...any) string {
		return names.File(sampleID) + "_" + names.Digest(identity...) + databaseExt
	}
	if p.system().LaceMem {
		folder, err := ms.folderFor(ctx, f.embed)
		return filepath.Join(folder, name(lacemem.Format, f.source, ms.recipe, extractor)), err
	}
	if p.system().Remote && p.Label != "" {
		extractor += p.Label // the other program may have changed how it builds, too
	}
	var embedder []any
	if p.storeEmbeds() && f.embed.Model == p.roles["embed"].Model {
		embedder = []any{f.embed.Provider, f.embed.String(), p.EmbedDimensions, p.precisionOf(f.embed)}
	}
	return filepath.Join(cacheFolder, p.System, name(base.Format, f.source, ms.recipe, extractor, embedder)), nil
}

// precisionOf keeps the files of an embedder's precisions apart, so that a run repeats to the last digit.
func (p *Plan) precisionOf(embedder endpoint) string {
	if embedder.Provider != Local {
		return ""
	}
	return cmp.Or(p.Precision, string(bert.Int8))
}

// folderFor is where the databases of one embedder are kept. It is known before
// the embedder is opened, so that a build without vectors needs no weights.
func (l *loader) folderFor(ctx context.Context, e endpoint) (string, error) {
	if e.Model == none {
		return filepath.Join(databaseFolder, "keywords"), nil
	}
	identity := []any{e.Provider, e.String(), l.plan.EmbedDimensions}
	if e.Provider == Local {
		identity = []any{e.Model, l.plan.precisionOf(e)}
	}
	if e.Provider == Local && isFolder(e.Model) {
		embedder, err := l.embedder(ctx, e) // its name changes with the folder's files
		if embedder == nil {
			return "", errors.Join(err, fmt.Errorf("%s holds no embedder", e.Model))
		}
		identity = []any{embedder.Name()}
	}
	return filepath.Join(databaseFolder, names.File(filepath.Base(e.Model))+"_"+names.Digest(identity...)), nil
}

// openFile's errors are fatal, since a file that is refused once is refused again.
func (ms *memories) openFile(ctx context.Context, sampleID string) (memory.Store, error) {
	f, parts := ms.files[sampleID], ms.parts
	parts.Embedder, parts.EmbedderNamed, parts.Source = f.embedder, f.embed.named, f.source
	if !ms.quiet {
		parts.Progress = func(stage string, done, total int) { ms.progress.Step(sampleID+": "+stage, done, total) }
	}
	store, err := ms.plan.system().Open(ctx, f.path, parts)
	return store, model.Fatal(err)
}

// open is a [run.Opener]. It builds whatever the sample's memory lacks.
func (ms *memories) open(ctx context.Context, sampleID string, turns []memory.Turn) (_ memory.System, unsearchable []string, _ error) {
	if err := ms.removeOnce(ctx, ms.files[sampleID].path); err != nil {
		return nil, nil, model.Fatal(err)
	}
	store, err := ms.openFile(ctx, sampleID)
	if err != nil {
		return nil, nil, err
	}
	if holder, ok := store.(interface{ Store() *lacemem.Memory }); ok {
		unsearchable, err = ms.fillDatabase(ctx, store, holder.Store(), sampleID, turns)
	} else {
		err = store.Add(ctx, turns)
	}
	if err != nil {
		_ = store.Close() // the failure to build is what matters
		return nil, nil, err
	}
	if system, answersItself := store.(memory.System); answersItself {
		return system, unsearchable, nil
	}
	return memory.NewSystem(store, ms.parts.Strategy), unsearchable, nil
}

// removeOnce carries out --rebuild, unless an earlier row of a sweep has.
func (ms *memories) removeOnce(ctx context.Context, path string) error {
	if _, done := ms.rebuilt.LoadOrStore(path, true); done || !ms.work.Rebuild {
		return nil
	}
	if remove := ms.plan.system().Remove; remove != nil {
		return remove(ctx, path)
	}
	return base.Remove(ctx, path, ms.plan.System)
}

// fillDatabase adds the turns to a store that stands on db, and returns those that its
// search cannot find. An error is fatal unless only some of the model calls failed.
func (ms *memories) fillDatabase(ctx context.Context, store memory.Store, db *lacemem.Memory, sampleID string, turns []memory.Turn) (unsearchable []string, err error) {
	f := ms.files[sampleID]
	if f.python != nil {
		ms.progress.Printf("%s is the Python version's database, and is used as it is.", run.OneLine(f.path))
		err = f.python.Check(ctx, db, sampleID, turns)
	} else if ms.plan.Private {
		err = db.SetNote(ctx, privateNote, "yes")
	}
	if err == nil && f.python == nil {
		err = store.Add(ctx, turns)
	}
	if _, partly := errors.AsType[*lacemem.IncompleteError](err); partly {
		return nil, err
	} else if err == nil {
		unsearchable, err = db.Unsearchable(ctx, turns)
	}
	// Every extractor passes over small talk. That is not worth a line for each of hundreds
	// of memories, nor in builddb, whose index the later run may not search.
	routine := (ms.quiet || ms.parts.Search.Method != ms.plan.Search.Method) && len(unsearchable) <= len(turns)/2
	if len(unsearchable) > 0 && !routine {
		ms.progress.Warn(fmt.Sprintf("%d of the %d turns of %s cannot be found through the index of %s", len(unsearchable), len(turns), sampleID, f.path))
	}
	return unsearchable, model.Fatal(err)
}
