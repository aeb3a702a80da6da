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
	kind   fileKind
	parts  systems.Parts
	recipe string           // what decides their content, besides the data and the embedder
	files  map[string]*file // by sample
	quiet  bool             // so many are built at once that none shows its progress
}

type file struct {
	path     string // empty until the models that name it are known
	source   string // a digest of the turns alone, so that changed questions need no new memory
	vectors  string // names the embedder of a LaceMem database that the user chose
	embed    endpoint
	embedder model.Embedder // may be nil

	// These are set if another program built it. It is then used as it is.
	builder, checksum string
	keywordsOnly      error // why no embedder is of use
}

// memories opens the models of a use, and refuses any file that is damaged or
// was built otherwise. It creates none.
func (m *Models) memories(ctx context.Context, p *Plan, w Work, use Use) (_ *memories, err error) {
	ms := &memories{loader: &loader{Models: m, plan: p}, work: w, files: map[string]*file{}}
	if ms.kind = (plainFiles{ms}); p.system().Database != nil {
		ms.kind = databases{ms}
	} else if w.NoEmbed {
		return nil, fmt.Errorf("--no-embed is for LaceMem databases, which precompute completes; %s is built in one go", p.System)
	}
	if p.system().UpperBound {
		ms.work.All, ms.work.Mine = nil, nil // it has no files
	}
	// The files are looked at first, so that a damaged one costs no download.
	for _, sample := range ms.work.All {
		mine := slices.ContainsFunc(w.Mine, func(s datasets.Sample) bool { return s.ID == sample.ID })
		ms.files[sample.ID] = &file{source: sample.Digest(), embed: p.roles["embed"], path: expand(p.DB, sample.ID)}
		if err := ms.kind.locate(ctx, sample.ID); err != nil && mine {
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
	if ms.recipe, err = ms.kind.learnRecipe(ctx); err != nil {
		return err
	}
	for _, sample := range ms.work.All {
		f := ms.files[sample.ID]
		if err = ms.openEmbedder(ctx, f); err == nil && f.path == "" {
			f.path, err = ms.kind.defaultPath(ctx, sample.ID)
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

func (ms *memories) openEmbedder(ctx context.Context, f *file) (err error) {
	p := ms.plan
	if !p.storeEmbeds() || ms.work.NoEmbed || p.system().UsesSearch && p.Search.Method == lacemem.MethodRawBM25 {
		return nil
	}
	if f.keywordsOnly != nil {
		ms.fallBack("no embedder for "+f.path+", so searching by KEYWORDS ALONE", f.keywordsOnly)
		f.embed = noEmbedder
	}
	if f.embedder, err = ms.embedder(ctx, f.embed); f.embedder == nil {
		f.embed = noEmbedder
	} else {
		f.embedder = model.MatchPrefixes(f.embedder, f.vectors)
	}
	return err
}

func fileName(sampleID string, identity ...any) string {
	return names.File(sampleID) + "_" + names.Digest(identity...) + databaseExt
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
	if unsearchable, err = ms.kind.fill(ctx, store, sampleID, turns); err != nil {
		_ = store.Close() // the failure to build is what matters
		return nil, nil, err
	}
	return systemOf(store, ms.parts.Strategy), unsearchable, nil
}

// systemOf gives a store the strategy, unless it answers for itself.
func systemOf(store memory.Store, strategy memory.Strategy) memory.System {
	if system, ok := store.(memory.System); ok {
		return system
	}
	return memory.NewSystem(store, strategy)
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

// A fileKind is all that differs between LaceMem databases and the files of other systems.
type fileKind interface {
	// locate looks at a sample's file before any model is opened.
	locate(ctx context.Context, sampleID string) error
	// learnRecipe says what decides the records, so that each recipe has files of its own.
	learnRecipe(ctx context.Context) (string, error)
	// defaultPath changes with the data and the models.
	defaultPath(ctx context.Context, sampleID string) (string, error)
	// fill adds the turns to a store, and returns those that its search cannot find.
	fill(ctx context.Context, store memory.Store, sampleID string, turns []memory.Turn) ([]string, error)
	// summary says on one line what a file holds.
	summary(ctx context.Context, path string, turns int) (string, error)
}

// plainFiles are those that only their own system can look into.
type plainFiles struct{ *memories }

func (plainFiles) locate(context.Context, string) error { return nil }

func (ms plainFiles) learnRecipe(ctx context.Context) (recipe string, err error) {
	store, err := ms.plan.system().Open(ctx, "", ms.parts)
	if err != nil {
		return "", err
	}
	if described, ok := store.(interface{ Recipe() string }); ok {
		recipe = described.Recipe()
	}
	return recipe, store.Close()
}

func (ms plainFiles) defaultPath(_ context.Context, sampleID string) (string, error) {
	p, f, extractor := ms.plan, ms.files[sampleID], ms.plan.roles["extract"].String()
	if p.system().Server != nil {
		extractor += p.Label // the other program may have changed how it builds, too
	}
	var embedder []any
	if p.storeEmbeds() && f.embed.Model == p.roles["embed"].Model {
		embedder = []any{f.embed.Provider, f.embed.String(), p.EmbedDimensions, p.precisionOf(f.embed)}
	}
	return filepath.Join(cacheFolder, p.System, fileName(sampleID, base.Format, f.source, ms.recipe, extractor, embedder)), nil
}

func (plainFiles) fill(ctx context.Context, store memory.Store, _ string, turns []memory.Turn) ([]string, error) {
	return nil, store.Add(ctx, turns)
}

func (ms plainFiles) summary(_ context.Context, path string, turns int) (string, error) {
	return fmt.Sprintf("%s: %d turns in a memory of %s", path, turns, ms.plan.System), nil
}

// databases are the files of a system that declares a [systems.System.Database].
type databases struct{ *memories }

// locate looks at the file that the user chose, or else at the Python version's.
func (ms databases) locate(ctx context.Context, sampleID string) error {
	p, f := ms.plan, ms.files[sampleID]
	if p.DB == "" && !p.drawsTuples() {
		return nil
	}
	path := cmp.Or(f.path, expand(python.DatabasePattern, sampleID))
	info, err := lacemem.Inspect(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, sqlite.ErrCorrupt):
		return fmt.Errorf("%w: delete it yourself, since --rebuild cannot tell what it held, and it is built again", err)
	case err != nil:
		return err
	case info.Python:
		f.path, f.builder = path, python.Name
		f.embed, f.keywordsOnly = p.embedderFor(embedderCalled(info.Embedder))
		if info.Width == 0 {
			f.keywordsOnly = errors.New("it has no vectors, which precompute adds")
		}
		f.checksum, err = python.Adopt(path, p.drawsTuples() && !ms.work.Rebuild)
	}
	if f.path != "" && !ms.work.Rebuild {
		f.vectors = info.Embedder
	} else if f.path != "" && info.Personal() {
		err = fmt.Errorf("%s holds turns that came from no benchmark file, so --rebuild never replaces it: name another --db", path)
	}
	return err
}

func (ms databases) learnRecipe(context.Context) (string, error) {
	return ms.parts.ChosenExtractor().Name(), nil
}

// defaultPath is in a folder for each embedder, where precompute finds it.
func (ms databases) defaultPath(ctx context.Context, sampleID string) (string, error) {
	f := ms.files[sampleID]
	folder, err := ms.folderFor(ctx, f.embed)
	return filepath.Join(folder, fileName(sampleID, lacemem.Format, f.source, ms.recipe, ms.plan.roles["extract"].String())), err
}

func (databases) summary(ctx context.Context, path string, _ int) (string, error) {
	return describeDatabase(ctx, path, lacemem.Inspect)
}

// fill's error is fatal unless only some of the model calls failed.
func (ms databases) fill(ctx context.Context, store memory.Store, sampleID string, turns []memory.Turn) (unsearchable []string, err error) {
	f, db := ms.files[sampleID], ms.plan.system().Database(store)
	if f.builder != "" {
		ms.progress.Printf("%s is %s's database, and is used as it is.", run.OneLine(f.path), f.builder)
		err = python.Check(ctx, db, f.path, sampleID, turns)
	} else if ms.plan.Private {
		err = db.SetNote(ctx, privateNote, "yes")
	}
	if err == nil {
		err = store.Add(ctx, turns) // which leaves another program's file alone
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
