package catalog

import (
	"context"
	"io"
	"path/filepath"

	"github.com/evimem-go/evimem/internal/benchmark"
	"github.com/evimem-go/evimem/internal/runlog"
)

// Data is a benchmark file, read.
type Data struct {
	benchmark.File
	Origin runlog.Data
}

// LoadData reads the data that the settings name, downloading LoCoMo if they name none.
func LoadData(ctx context.Context, s Settings, progress io.Writer) (Data, error) {
	if s.Sample {
		file, err := benchmark.Sample()
		return Data{file, runlog.Data{Builtin: true, SHA256: file.SHA256}}, err
	}
	path, err := benchmark.Find(ctx, s.Data, s.Offline, progress)
	if err != nil {
		return Data{}, err
	}
	file, err := benchmark.Load(path)
	if err != nil {
		return Data{}, err
	}
	path, err = filepath.Abs(path)
	return Data{file, runlog.Data{Path: path, SHA256: file.SHA256}}, err
}

// BuildSideBySide is for work on several conversations at once. Each build then
// makes one call at a time, so that --concurrency still bounds the calls in flight.
func (m *Models) BuildSideBySide() { m.execution.Concurrency = 1 }

// firstRebuild reports whether this command has yet to delete the database, which the caller then does.
func (m *Models) firstRebuild(path string) bool {
	_, done := m.rebuilt.LoadOrStore(path, true)
	return !done
}
