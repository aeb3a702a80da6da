package longmemeval

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/evimem-go/evimem/internal/fetch"
)

// repository holds the files as they were cleaned in September 2025.
const repository = "datasets/xiaowu0162/longmemeval-cleaned"

// published lists the files by short name. One with no checksum here is checked
// against the one that the hub announces.
var published = map[string]struct{ file, sha256 string }{
	"longmemeval-oracle": {"longmemeval_oracle.json", "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c"},
	"longmemeval-s":      {file: "longmemeval_s_cleaned.json"},
	"longmemeval-m":      {file: "longmemeval_m_cleaned.json"},
}

// IsPublished reports whether name is longmemeval-oracle, longmemeval-s or longmemeval-m.
func IsPublished(name string) bool { return published[name].file != "" }

// Download returns the path of a published file in the cache folder, where it
// is put if it is not there yet. HF_ENDPOINT names another hub. Progress may be nil.
func Download(ctx context.Context, name string, offline bool, progress io.Writer) (string, error) {
	if !IsPublished(name) {
		return "", fmt.Errorf("%q is none of longmemeval-oracle, longmemeval-s and longmemeval-m", name)
	}
	dir, err := fetch.CacheDir()
	if err != nil {
		return "", err
	}
	source := published[name]
	hub := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	request := fetch.Request{
		URL: hub + "/" + repository + "/resolve/main/" + source.file, Path: filepath.Join(dir, "longmemeval", source.file),
		SHA256: source.sha256, Progress: progress,
	}
	if offline {
		if _, err := os.Stat(request.Path); err != nil {
			return "", fmt.Errorf("offline, and %s is not in the cache: run without --offline, or name your copy with --data", source.file)
		}
	} else if err := fetch.File(ctx, request); err != nil {
		return "", fmt.Errorf("%w; or get %s from the Hugging Face hub's %s and name it with --data", err, source.file, repository)
	}
	return request.Path, nil
}
