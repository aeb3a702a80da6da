package bert

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/simd"
)

// loaded is a model in memory. It has one of the two networks.
type loaded struct {
	*tokenizer
	bert    *transformer
	t5      *t5
	weights *os.File // closed by the garbage collector
	version fs.FileInfo
}

func (f folder) openWeights() (*os.File, fs.FileInfo, error) {
	file, err := os.Open(f.path(weightsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%w: the folder has no %s (PyTorch and ONNX files are not read)", ErrUnavailable, weightsFile)
	} else if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

// checkWeights reads their header, and checks that the model suits its role and has every tensor in the right shape.
func (e *encoder) checkWeights() error {
	file, info, err := e.folder.openWeights()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if e.tensors, err = readHeader(file, info.Size()); err != nil {
		return e.folder.blameDamage(fmt.Errorf("%s: %w", file.Name(), err))
	}
	if (e.config.Family == "t5") != (e.role == asChecker) {
		return fmt.Errorf("cannot serve as %s: it is a %s model, and a checker needs t5, which fills no other role", e.role, e.config.Family)
	}
	if b := e.build(new(loaded), nil); b.err != nil {
		return e.folder.blameDamage(fmt.Errorf("cannot serve as %s: %w", e.role, b.err))
	}
	return nil
}

func (e *encoder) load() (l *loaded, err error) {
	l = new(loaded)
	if l.weights, l.version, err = e.folder.openWeights(); err != nil {
		return nil, err
	}
	var (
		group    sync.WaitGroup
		tokenErr error
	)
	group.Go(func() { l.tokenizer, tokenErr = e.folder.tokenizer() })
	err = e.loadNetwork(l)
	if group.Wait(); tokenErr == nil && l.Size > e.config.Vocabulary {
		tokenErr = fmt.Errorf("the tokenizer has %d tokens, but the model only %d", l.Size, e.config.Vocabulary)
	}
	if err == nil && tokenErr == nil {
		return l, nil
	}
	_ = l.weights.Close()
	return nil, cmp.Or(e.folder.blameDamage(err), tokenErr)
}

func (e *encoder) loadNetwork(l *loaded) error {
	b := e.build(l, l.weights)
	if b.err != nil {
		return b.err
	}
	prepared, keep := e.prepared(l.version, b.linears), e.folder.manifest != nil && e.precision != Float32
	if keep && prepared.fill(l.weights) {
		return nil
	}
	damaged := make(chan bool)
	go func() { damaged <- e.folder.damaged(weightsFile) }()
	err := b.convert(e.adapter.open())
	if <-damaged {
		return errors.New("the weights differ from those downloaded")
	}
	if err == nil && keep {
		_ = prepared.save() // without it the next start is only slower
	}
	return err
}

// maxConverters is about as many as memory can feed. Each holds one layer's floats.
const maxConverters = 4

// convert fills the dense layers from the weights and the adapter, on all cores.
func (b *builder) convert(adapter tensorReader) error {
	var group errgroup.Group
	workers := min(runtime.GOMAXPROCS(0), maxConverters)
	for first := range workers {
		weights, adapter := b.tensorReader, adapter // each with an error of its own
		group.Go(func() error {
			var floats []float32
			for i := first; i < len(b.linears); i += workers {
				l := b.linears[i]
				floats = floats[:0]
				for _, name := range l.names {
					filled := len(floats)
					if floats = weights.read(floats, name+".weight", len(l.Bias)/len(l.names), l.In); weights.err != nil {
						return weights.err
					}
					if adapt(&adapter, name, floats[filled:], l.In); adapter.err != nil {
						return fmt.Errorf("the adapter: %w", adapter.err)
					}
				}
				l.Pack(floats)
			}
			return nil
		})
	}
	return group.Wait()
}

// A prepared file holds a hub model's dense layers as the integer kernels read them,
// so that a start maps them in place of checking and converting the weights. It is
// the key and then each layer's packed bytes, and is only ever replaced whole.
type prepared struct {
	path    string
	key     []byte // 64 bytes, which keeps the layers aligned to cache lines
	size    int
	linears []namedLinear
}

// prepared describes the file for the given layers. Its key covers the time of
// the weights, so that they are checked again once anything has written to them.
func (e *encoder) prepared(weights fs.FileInfo, linears []namedLinear) prepared {
	key := sha512.New()
	fmt.Fprintln(key, simd.Layout, e.folder.manifest[weightsFile], weights.ModTime().Unix(), e.tuning)
	size := key.Size()
	for _, l := range linears {
		fmt.Fprintln(key, l.names, l.In, len(l.Bias))
		size += l.PackedSize()
	}
	return prepared{e.folder.path(string(e.precision) + preparedSuffix), key.Sum(nil), size, linears}
}

// fill points the layers into the file, unless that is missing, cut short or
// stale. It stays mapped for as long as owner is reachable.
func (p prepared) fill(owner *os.File) bool {
	file, err := os.Open(p.path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return false
	}
	unmap := func(data mmap.MMap) { _ = data.Unmap() }
	if len(data) != p.size || !bytes.HasPrefix(data, p.key) {
		unmap(data)
		return false
	}
	runtime.AddCleanup(owner, unmap, data)
	rest := data[len(p.key):]
	for _, l := range p.linears {
		l.Packed, rest = rest[:l.PackedSize()], rest[l.PackedSize():]
	}
	return true
}

// save writes the filled layers, unless another process is doing so.
func (p prepared) save() error {
	lock := flock.New(p.path + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	// The content is never checked again, so it must be on disk before it has its name.
	err := input.ReplaceFile(p.path, func(w io.Writer) error {
		_, err := w.Write(p.key)
		for i := 0; i < len(p.linears) && err == nil; i++ {
			_, err = w.Write(p.linears[i].Packed)
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.Chmod(p.path, 0o644) // like the weights, for all who share the cache
}
