package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/lacemem"
)

// Build makes the memories of this shard ahead of a run, and says on one line what each holds.
func (m *Models) Build(ctx context.Context, w Work, report func(line string)) error {
	p := w.Plans[0]
	if p.system().UpperBound {
		return fmt.Errorf("--system %s has no memory to build", p.System)
	}
	ms, err := m.memories(ctx, p, w, ToAdd)
	if err != nil {
		return err
	}
	if p.system().UsesSearch {
		ms.parts.Search.Method = lacemem.MethodTuples // which needs every layer, so that no later run has to build
	}
	m.progress.Printf("Building %d of %d conversations.", len(w.Mine), len(w.Data.Samples))
	return forEach(ctx, w.Mine, report, func(sample datasets.Sample) (string, error) {
		history, err := sample.History()
		if err != nil {
			return "", err
		}
		system, _, err := ms.open(ctx, sample.ID, history.Turns)
		if err != nil {
			return "", fmt.Errorf("%s: %w", sample.ID, err)
		}
		if err := system.Close(); err != nil {
			return "", err
		}
		return ms.kind.summary(ctx, ms.files[sample.ID].path, len(history.Turns))
	})
}

// forEach goes on past a database that fails, unless the cause would fail them all.
func forEach[T any](ctx context.Context, items []T, report func(string), do func(T) (string, error)) error {
	var failures []error
	for _, item := range items {
		switch line, err := do(item); {
		case err == nil:
			report(line)
		case len(items) == 1 || run.MustStop(ctx, err):
			return err
		default:
			failures = append(failures, err)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d databases failed; the first: %w", len(failures), len(items), failures[0])
}

// A Precomputation is what precompute is asked to do.
type Precomputation struct {
	Patterns      []string // as for --db
	Force, Verify bool
	BatchSize     int
}

// Precompute gives this shard's databases the vectors and edges that they lack,
// and says on one line what each holds.
func (m *Models) Precompute(ctx context.Context, w Work, todo Precomputation, report func(line string)) error {
	p := w.Plans[0]
	m.execution.NoCache = p.NoCache || p.Private // a person's text stays out of the cache on disk
	ids, shard := p.SampleIDs(), w.Shard
	if len(w.All) > 0 {
		ids = run.SampleIDs(w.All)
	}
	// Samples that are named are dealt out as builddb deals them, so that a
	// shard needs no database but its own.
	if len(ids) > 0 && len(todo.Patterns) == 1 {
		if ids, shard = run.Part(ids, shard), (run.Shard{}); len(ids) == 0 {
			return nil
		}
	}
	l := &loader{Models: m, plan: p}
	var paths []string
	for _, pattern := range todo.Patterns {
		found, err := l.findDatabases(ctx, pattern, ids)
		if err != nil {
			return err
		}
		paths = append(paths, found...)
	}
	return forEach(ctx, run.Part(paths, shard), report, func(path string) (string, error) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("the database %s does not exist: builddb makes one", path)
		}
		if !todo.Verify || todo.Force {
			if err := l.precompute(ctx, path, todo); err != nil {
				return "", err
			}
		}
		if todo.Verify {
			return describeDatabase(ctx, path, lacemem.Verify)
		}
		return describeDatabase(ctx, path, lacemem.Inspect)
	})
}

// findDatabases lists the files that a --db pattern stands for: those of the
// samples or, if none is given, all that there are. An empty pattern stands for
// the places where a run would look.
func (l *loader) findDatabases(ctx context.Context, pattern string, sampleIDs []string) ([]string, error) {
	if pattern != "" && !strings.Contains(pattern, samplePlaceholder) {
		return []string{pattern}, nil
	}
	globs := []string{literal(pattern)}
	unwanted := func(path string) bool { return strings.HasSuffix(path, "-journal") }
	if pattern == "" {
		unwanted = func(path string) bool { return !l.plan.Private && holdsPrivateText(ctx, path) }
		folder, err := l.folderFor(ctx, l.plan.roles["embed"])
		if err != nil {
			return nil, err
		}
		digest := strings.Repeat("?", len(names.Digest()))
		globs = []string{python.DatabasePattern, filepath.Join(literal(folder), samplePlaceholder+"_"+digest+databaseExt)}
		pattern = folder + " or " + python.DatabasePattern
	}
	var paths []string
	for i := range max(len(sampleIDs), 1) {
		sample, where := "*", pattern
		if len(sampleIDs) > 0 {
			sample, where = names.File(sampleIDs[i]), expand(pattern, sampleIDs[i])
		}
		before := len(paths)
		for _, glob := range globs {
			found, err := filepath.Glob(strings.ReplaceAll(glob, samplePlaceholder, sample))
			if err != nil {
				return nil, err
			}
			paths = append(paths, slices.DeleteFunc(found, unwanted)...)
		}
		if len(paths) == before {
			return nil, fmt.Errorf("no database is at %s: builddb makes them, and --db names others", where)
		}
	}
	return paths, nil
}

// privateNote marks a database that a run built from the user's own conversation.
const privateNote = "own text"

// NamesPrivateText reports whether a --db pattern stands for any database of the user's own text.
func NamesPrivateText(ctx context.Context, pattern string) bool {
	paths, _ := filepath.Glob(strings.ReplaceAll(literal(pattern), samplePlaceholder, "*")) // literal leaves no bad syntax
	return slices.ContainsFunc(paths, func(path string) bool { return holdsPrivateText(ctx, path) })
}

// holdsPrivateText is false for a file that cannot be read, as nothing can be sent from it.
func holdsPrivateText(ctx context.Context, path string) bool {
	if info, err := lacemem.Inspect(ctx, path); err != nil || info.Personal() {
		return info.Personal()
	}
	m, err := lacemem.Open(ctx, path, lacemem.Options{MustExist: true})
	if err != nil {
		return false
	}
	defer func() { _ = m.Close() }() // nothing was written
	note, err := m.Note(ctx, privateNote)
	return note != "" || err != nil
}

var globSyntax = regexp.MustCompile(`[*?\[]`)

func literal(path string) string {
	if os.PathSeparator != '\\' {
		path = strings.ReplaceAll(path, `\`, `\\`)
	}
	return globSyntax.ReplaceAllString(path, "[$0]")
}

func (l *loader) precompute(ctx context.Context, path string, todo Precomputation) error {
	info, err := lacemem.Inspect(ctx, path)
	if err != nil {
		return err
	}
	e, err := l.plan.embedderFor(embedderCalled(python.Embedder(info, todo.Force, l.plan.Provider == OpenAI)))
	switch {
	case err != nil && info.Unembedded == 0:
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w, and --force replaces them", path, err)
	case e.Model == none:
		return errors.New("there is nothing to precompute without an embedder")
	}
	name := filepath.Base(path)
	options := lacemem.PrecomputeOptions{
		EmbedderNamed: e.named, BatchSize: todo.BatchSize, Force: todo.Force, Concurrency: l.plan.Concurrency,
		Progress: func(stage lacemem.Stage, done, total int) { l.progress.Step(name+": "+string(stage), done, total) },
	}
	e.named = true // there is no falling back on keywords here
	if options.Embedder, err = l.embedder(ctx, e); err != nil {
		return err
	}
	l.progress.Warn(python.CheckEmbedder(path, info, options.Embedder.Name())...)
	embedded, err := lacemem.Precompute(ctx, path, options)
	if err == nil && embedded == 0 {
		l.progress.Printf("%s: nothing is left to embed", name)
	}
	return err
}

// describeDatabase says on one line what a LaceMem database holds.
func describeDatabase(ctx context.Context, path string, inspect func(context.Context, string) (lacemem.Info, error)) (string, error) {
	info, err := inspect(ctx, path)
	vectors := "no vectors"
	if info.Width > 0 {
		vectors = fmt.Sprintf("vectors of %s (%d dimensions)", info.Embedder, info.Width)
	}
	if info.BlockedTurns+info.BlockedTexts > 0 {
		vectors += fmt.Sprintf("; a safety filter left %d turns to the local rules and %d texts without a vector", info.BlockedTurns, info.BlockedTexts)
	}
	return fmt.Sprintf("%s: %d turns, %d tuples, %d edges, %s", path, info.Turns, info.Tuples, info.Edges, vectors), err
}
