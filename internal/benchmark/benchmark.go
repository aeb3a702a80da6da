// Package benchmark finds the file that --data names and reads it, whatever its format.
package benchmark

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/textfile"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/longmemeval"
)

// A File is a benchmark, read.
type File struct {
	Samples  []datasets.Sample
	SHA256   string
	Warnings []string // why its scores may not compare with published ones
	LoCoMo   bool     // it is in that format, which the Python version reads
}

// Find returns the path of the data. A published LongMemEval file is downloaded
// if name is its short name and no file's. The empty name is LoCoMo.
func Find(ctx context.Context, name string, offline bool, progress io.Writer) (string, error) {
	if file, ok := publishedLongMemEval[name]; ok {
		if info, err := os.Stat(name); err != nil || info.IsDir() {
			return file.download(ctx, offline, progress)
		}
	}
	return publishedLoCoMo.find(ctx, name, offline, progress)
}

// Load reads the file at path.
func Load(path string) (File, error) {
	head, err := headOf(path)
	if err != nil {
		return File{}, err
	}
	load, isLoCoMo := locomo.Load, !longMemEvalKey.Match(head)
	if !isLoCoMo {
		load = longmemeval.Load
	}
	read, err := load(path)
	if err != nil {
		return File{}, err
	}
	sum, err := fetch.Checksum(path)
	return File{Samples: read.Samples, SHA256: sum, Warnings: read.Warnings, LoCoMo: isLoCoMo}, err
}

// headOf returns enough of a file's text to tell its format.
func headOf(path string) ([]byte, error) {
	r, err := textfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read from
	// The reader that is chosen meets any damage again, and says where it is.
	head, _ := io.ReadAll(io.LimitReader(r, 64<<10))
	return head, nil
}

// Sample returns the conversation that is built into the program.
func Sample() (File, error) {
	samples, err := locomo.Read(bytes.NewReader(locomo.Sample()))
	return File{Samples: samples, SHA256: fmt.Sprintf("%x", sha256.Sum256(locomo.Sample())), LoCoMo: true}, err
}

// CheckCategory refuses a category that no benchmark has. The empty one means all.
func CheckCategory(id string) error {
	var choices []string
	for _, c := range slices.Concat(locomo.Categories(), longmemeval.Categories()) {
		if id == "" || id == c.ID {
			return nil
		}
		choices = append(choices, strings.TrimSuffix(c.ID+" ("+c.Name+")", " ()"))
	}
	return fmt.Errorf("unknown category %q; the choices are %s", id, strings.Join(choices, ", "))
}
