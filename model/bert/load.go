package bert

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert/internal/safetensors"
	"github.com/evimem-go/evimem/model/bert/internal/token"
	"github.com/evimem-go/evimem/model/bert/internal/transformer"
)

var roles = map[transformer.Head]string{
	transformer.NoHead:    "an embedder",
	transformer.ScoreHead: "a reranker",
	transformer.SpanHead:  "a reader",
}

// loaded is an encoder in memory.
type loaded struct {
	*transformer.Model
	*token.Tokenizer
	weights *os.File // closed by the garbage collector
	version fs.FileInfo
}

// checkpoint reads the configuration and the weights' header, and checks that they agree.
func (f folder) checkpoint(head transformer.Head) (c transformer.Checkpoint, err error) {
	c.Head = head
	if c.Config, err = f.config(); err != nil {
		return c, err
	}
	if c.Config.MaxTokens() < minTokens {
		return c, fmt.Errorf("%s: the model reads only %d tokens", configFile, c.Config.MaxTokens())
	}
	file, err := os.Open(f.path(weightsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return c, fmt.Errorf("%w: the folder has no %s (PyTorch and ONNX files are not read)", ErrUnavailable, weightsFile)
	} else if err != nil {
		return c, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return c, err
	}
	if c.Tensors, err = safetensors.ReadHeader(file, info.Size()); err != nil {
		return c, cmp.Or(f.discardIfDamaged(), fmt.Errorf("%s: %w", f.path(weightsFile), err))
	}
	if err := c.Check(); err != nil {
		return c, cmp.Or(f.discardIfDamaged(), fmt.Errorf("cannot serve as %s: %w", roles[head], err))
	}
	return c, nil
}

// discardIfDamaged deletes downloaded weights that have changed on disk, and reports it.
func (f folder) discardIfDamaged() error {
	if f.manifest == nil || f.intact(weightsFile) {
		return nil
	}
	return f.discard()
}

func (f folder) discard() error {
	if err := os.Remove(f.path(weightsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the cached weights are damaged: %w", err)
	}
	return fmt.Errorf("%s was damaged and is now deleted: run again to download it", f.path(weightsFile))
}

func (f folder) load(c transformer.Checkpoint, precision Precision) (l loaded, err error) {
	if l.weights, err = os.Open(f.path(weightsFile)); err != nil {
		return l, err
	}
	var (
		group    sync.WaitGroup
		tokenErr error
		intact   bool
	)
	group.Go(func() { l.Tokenizer, tokenErr = f.tokenizer() })
	group.Go(func() { intact = f.manifest == nil || f.intact(weightsFile) })
	if l.version, err = l.weights.Stat(); err == nil {
		l.Model, err = c.Load(l.weights, precision == Int16)
	}
	group.Wait()
	if tokenErr == nil && l.Size > c.Config.Vocabulary {
		tokenErr = fmt.Errorf("the tokenizer has %d tokens, but the model only %d", l.Size, c.Config.Vocabulary)
	}
	if err = cmp.Or(tokenErr, err); err != nil || !intact {
		_ = l.weights.Close()
	}
	if !intact {
		return l, f.discard()
	}
	return l, err
}

// unchanged fails if the weights were overwritten, since results would then mix two models.
func (l loaded) unchanged() error {
	now, err := l.weights.Stat()
	if err == nil && (now.Size() != l.version.Size() || !now.ModTime().Equal(l.version.ModTime())) {
		return model.Fatal(fmt.Errorf("%s changed while it was in use: run again", l.weights.Name()))
	}
	return err
}
