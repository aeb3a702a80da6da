package bert

import (
	"bytes"
	"cmp"
	"crypto/sha512"
	"fmt"
	"io/fs"
	"os"
	"runtime"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"

	"github.com/evimem-go/evimem/internal/simd"
)

// A prepared file holds a hub model's dense layers as the int16 kernels read them,
// so that a start maps them in place of checking and converting the weights. It is
// the key and then each layer's packed bytes, and is only ever replaced whole.
type prepared struct {
	path    string
	key     []byte // 64 bytes, which keeps the layers aligned to cache lines
	size    int
	linears []emptyLinear
}

// prepared describes the file for the given layers. Its key covers the time of
// the weights, so that they are checked again once anything has written to them.
func (f folder) prepared(weights fs.FileInfo, linears []emptyLinear) prepared {
	key := sha512.New()
	fmt.Fprintln(key, simd.Layout, f.manifest[weightsFile], weights.ModTime().Unix())
	size := key.Size()
	for _, e := range linears {
		fmt.Fprintln(key, e.names, e.in, len(e.bias))
		size += simd.PackedSize(e.in, len(e.bias))
	}
	return prepared{f.path(preparedFile), key.Sum(nil), size, linears}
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
	for _, e := range p.linears {
		size := simd.PackedSize(e.in, len(e.bias))
		*e.layer, rest = *simd.PackedLinear(rest[:size], e.bias), rest[size:]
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
	file, err := os.Create(p.path + ".partial") // one name, so that killed runs leave at most one
	if err != nil {
		return err
	}
	_, err = file.Write(p.key)
	for i := 0; i < len(p.linears) && err == nil; i++ {
		_, err = file.Write(p.linears[i].layer.Packed())
	}
	// The content is never checked again, so it must be on disk before it has its name.
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), p.path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
