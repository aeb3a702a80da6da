package benchmark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evimem-go/evimem/internal/fetch"
)

// A locomoSource is where LoCoMo is downloaded from.
type locomoSource struct{ url, sha256 string }

// publishedLoCoMo is pinned to one commit. It is under CC BY-NC 4.0, so it is
// not part of this repository.
var publishedLoCoMo = locomoSource{
	url:    "https://raw.githubusercontent.com/snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/locomo10.json",
	sha256: "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4",
}

// LoCoMoPath is where a user's own copy is looked for, from the working folder.
const LoCoMoPath = "locomo/data/locomo10.json"

// find returns the file that the user named, or else [LoCoMoPath], or else the
// copy in the cache folder, which is downloaded and checked if need be. A named
// file that is missing is an error.
func (s locomoSource) find(ctx context.Context, name string, offline bool, progress io.Writer) (string, error) {
	own := cmp.Or(name, LoCoMoPath)
	_, err := os.Stat(own)
	switch {
	case err == nil:
		return own, nil
	case !errors.Is(err, fs.ErrNotExist):
		return "", err
	case filepath.Clean(own) != filepath.FromSlash(LoCoMoPath):
		return "", fmt.Errorf("the data file %s does not exist", own)
	}

	path, err := s.cached(ctx, offline, progress)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("no LoCoMo data (%w): get it from %s and save it as %s, or name your copy with --data", err, s.url, LoCoMoPath)
	}
	return path, err
}

func (s locomoSource) cached(ctx context.Context, offline bool, progress io.Writer) (string, error) {
	dir, err := fetch.CacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "locomo", "locomo10.json")
	if offline {
		if sum, err := fetch.Checksum(path); err != nil || sum != s.sha256 {
			return "", errors.New("offline, with no good copy in the cache")
		}
		return path, nil
	}
	if err := fetch.File(ctx, fetch.Request{URL: s.url, Path: path, SHA256: s.sha256, Progress: progress}); err != nil {
		return "", err
	}
	return path, nil
}
