package locomo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evimem-go/evimem/internal/fetch"
)

// The published file, pinned to one commit. It is under CC BY-NC 4.0, so it is
// not part of this repository.
const (
	URL    = "https://raw.githubusercontent.com/snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json"
	SHA256 = "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"
)

// DefaultPath is where a user's own copy is looked for, from the working folder.
const DefaultPath = "locomo/data/locomo10.json"

// FindOptions say where [Find] may look.
type FindOptions struct {
	Path     string    // the file that the user named, if any
	Offline  bool      // never download
	Progress io.Writer // shows the download; nil is silent
}

// Find returns the path of the data: the file that the user named, or else
// [DefaultPath], or else the copy in the cache folder, which is downloaded and
// checked if need be. A named file that is missing is an error.
func Find(ctx context.Context, options FindOptions) (string, error) {
	return find(ctx, options, URL, SHA256)
}

func find(ctx context.Context, options FindOptions, url, checksum string) (string, error) {
	own := options.Path
	if own == "" {
		own = DefaultPath
	}
	_, err := os.Stat(own)
	switch {
	case err == nil:
		return own, nil
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	case filepath.Clean(own) != filepath.FromSlash(DefaultPath):
		return "", fmt.Errorf("the data file %s does not exist", own)
	}

	path, err := cached(ctx, options, url, checksum)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("no LoCoMo data (%w): get it from %s and save it as %s, or name your copy with --data", err, url, DefaultPath)
	}
	return path, err
}

func cached(ctx context.Context, options FindOptions, url, checksum string) (string, error) {
	dir, err := fetch.CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "locomo", "locomo10.json")
	if options.Offline {
		if sum, err := fetch.Checksum(path); err != nil || sum != checksum {
			return "", errors.New("offline, with no good copy in the cache")
		}
		return path, nil
	}
	if err := fetch.File(ctx, fetch.Request{URL: url, Path: path, SHA256: checksum, Progress: options.Progress}); err != nil {
		return "", err
	}
	return path, nil
}
