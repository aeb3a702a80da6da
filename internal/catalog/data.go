package catalog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/locomo"
)

// Data is a benchmark file, read.
type Data struct {
	runlog.Data
	Samples  []datasets.Sample
	Warnings []string
}

// LoadData reads the data that the settings name, downloading LoCoMo if they name none.
func LoadData(ctx context.Context, s Settings, progress io.Writer) (Data, error) {
	if s.Sample {
		samples, err := locomo.Read(bytes.NewReader(locomo.Sample()))
		return Data{Data: runlog.Data{Builtin: true, SHA256: fmt.Sprintf("%x", sha256.Sum256(locomo.Sample()))}, Samples: samples}, err
	}
	path, err := locomo.Find(ctx, locomo.FindOptions{Path: s.Data, Offline: s.Offline, Progress: progress})
	if err != nil {
		return Data{}, err
	}
	file, err := locomo.Load(path)
	if err != nil {
		return Data{}, err
	}
	data := Data{Samples: file.Samples, Warnings: file.Warnings}
	if data.SHA256, err = locomo.Checksum(path); err != nil {
		return Data{}, err
	}
	data.Path, err = filepath.Abs(path)
	return data, err
}
