package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// A shelf holds the files of a system that stands on package base, one for each sample.
type shelf struct {
	*kit
	need       Need
	parts      parts
	recipe     string
	sources    map[string]string // a digest of each sample's turns
	unembedded bool              // the embedder could not be had
}

// shelf opens the store's models, and refuses any file that is damaged or was
// built otherwise. It creates none.
func (k *kit) shelf(ctx context.Context, need Need) (s *shelf, err error) {
	p, e := k.plan, k.plan.entry()
	if need.NoEmbed {
		return nil, fmt.Errorf("--no-embed is for LaceMem databases, which precompute completes; %s is built in one go", p.System)
	}
	s = &shelf{kit: k, need: need}
	s.noteSources()
	if s.parts, err = p.parts(func(role string) (model.Chat, error) { return k.chat(ctx, p.chat[role]) }); err != nil {
		return nil, err
	}
	if !e.keywords && !e.remote {
		if s.parts.base.Embedder, err = k.embedder(ctx, p.embed); err != nil {
			return nil, err
		}
		s.unembedded = s.parts.base.Embedder == nil && p.embed.Model != none
	}
	if err := s.learnRecipe(ctx); err != nil {
		return nil, err
	}
	for _, sample := range need.Own {
		if err := s.check(ctx, sample); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *shelf) noteSources() {
	s.sources = map[string]string{}
	for _, sample := range s.need.Own {
		s.sources[sample.ID] = sample.Digest()
	}
}

// learnRecipe asks an empty store what decides its records, so that each recipe has files of its own.
func (s *shelf) learnRecipe(ctx context.Context) error {
	w := s.parts
	w.base.Embedder = nil
	store, err := s.plan.entry().open(ctx, "", w)
	if err != nil {
		return err
	}
	if described, ok := store.(interface{ Recipe() string }); ok {
		s.recipe = described.Recipe()
	}
	return store.Close()
}

func (s *shelf) path(sampleID string) string {
	p := s.plan
	if p.DB != "" {
		return expand(p.DB, sampleID)
	}
	digest := names.Digest(base.Format, s.sources[sampleID], s.recipe, p.chat["extract"].String(), s.embedderIdentity())
	return filepath.Join(cacheFolder, p.System, names.File(sampleID)+"_"+digest+databaseExt)
}

// embedderIdentity is known without opening the embedder, so that a dry run finds the files too.
func (s *shelf) embedderIdentity() []any {
	p := s.plan
	if e := p.entry(); e.keywords || e.remote || s.unembedded {
		return nil
	}
	return []any{p.embed.Provider, p.embed.String(), p.EmbedDimensions, p.Precision}
}

func (s *shelf) embedderName() string {
	if s.parts.base.Embedder == nil {
		return none
	}
	e := s.plan.embed
	e.Model = s.parts.base.Embedder.Name()
	return e.String()
}

func (s *shelf) check(ctx context.Context, sample datasets.Sample) error {
	if _, err := os.Stat(s.path(sample.ID)); s.need.Rebuild || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	store, err := s.openFile(ctx, sample.ID)
	if err != nil {
		return err
	}
	return store.Close()
}

func (s *shelf) openFile(ctx context.Context, sampleID string) (memory.Store, error) {
	w := s.parts
	w.sample, w.base.Source, w.base.Concurrency = sampleID, s.sources[sampleID], s.execution.Concurrency
	w.base.Progress = func(stage string, done, total int) { s.need.Step(sampleID+": "+stage, done, total) }
	store, err := s.plan.entry().open(ctx, s.path(sampleID), w)
	if _, mismatch := errors.AsType[*memory.MismatchError](err); mismatch {
		err = fmt.Errorf("%w: give --rebuild to build it again, or name another --db", err)
	}
	return store, model.Fatal(err)
}

// open returns a sample's store, having built whatever it lacked.
func (s *shelf) open(ctx context.Context, sampleID string, turns []memory.Turn) (memory.Store, []string, error) {
	if path := s.path(sampleID); s.need.Rebuild && s.firstRebuild(path) {
		if err := base.Remove(ctx, path, s.plan.System); err != nil {
			return nil, nil, model.Fatal(err)
		}
	}
	store, err := s.openFile(ctx, sampleID)
	if err != nil {
		return nil, nil, err
	}
	if err := store.Add(ctx, turns); err != nil {
		_ = store.Close() // the failure to build is what matters
		return nil, nil, err
	}
	return store, nil, nil
}

func (s *shelf) describe() (models map[string]string, origins []string, err error) {
	models = map[string]string{"embed": s.embedderName()}
	for _, role := range s.plan.entry().roles {
		models[role] = s.plan.chat[role].String()
	}
	return models, []string{s.recipe}, nil
}

func (s *shelf) summary(_ context.Context, sampleID string, turns int) (string, error) {
	return fmt.Sprintf("%s: %d turns in a memory of %s", s.path(sampleID), turns, s.plan.System), nil
}
