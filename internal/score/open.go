package score

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/runlog"
)

// Open reads one set of answers: a run's folder, a folder with just one run in
// it, or any number of answers files, either JSON Lines or IRRv5.
func Open(options Options, paths ...string) (*Result, error) {
	var files []string
	for _, path := range paths {
		runs, found, err := locate(path, options)
		switch {
		case err != nil:
			return nil, err
		case len(runs) > 1 && !slices.ContainsFunc(runs, isWhole):
			return nil, fmt.Errorf("%s holds %d shards, and no whole run: iris merge joins them", path, len(runs))
		case len(runs) > 1:
			return nil, fmt.Errorf("%s holds %d runs: name one, such as %s, or use iris compare", path, len(runs), runs[0])
		case len(runs) == 1 && len(paths) > 1:
			return nil, fmt.Errorf("%s is a run, which is scored alone: use iris compare for several", path)
		case len(runs) == 1:
			return openRun(runs[0], options)
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, errors.New("no answers to score")
	}
	return openFiles(files, options)
}

// OpenEach reads every path as a set of answers of its own, and a folder of runs as one for each.
func OpenEach(options Options, paths ...string) ([]*Result, error) {
	var sets []string
	for _, path := range paths {
		runs, _, err := locate(path, options)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			runs = []string{path}
		}
		sets = append(sets, runs...)
	}
	var results []*Result
	for _, set := range withoutMergedShards(sets) {
		r, err := Open(options, set)
		if err != nil {
			return nil, err
		}
		if r.Data != nil && !r.Data.partial {
			options.FindData = func() (*Data, error) { return r.Data, nil }
		}
		results = append(results, r)
	}
	nameApart(results)
	return results, nil
}

func isWhole(dir string) bool { return !strings.Contains(filepath.Base(dir), runlog.ShardMark) }

// withoutMergedShards leaves out the shards of any run that is also there whole,
// as iris merge leaves them beside it.
func withoutMergedShards(dirs []string) []string {
	present := map[string]bool{}
	for _, dir := range dirs {
		present[filepath.Base(dir)] = true
	}
	return slices.DeleteFunc(dirs, func(dir string) bool {
		name, _, isShard := strings.Cut(filepath.Base(dir), runlog.ShardMark)
		return isShard && present[name]
	})
}

// nameApart numbers results that have the same name.
func nameApart(results []*Result) {
	counts := map[string]int{}
	for _, r := range results {
		counts[r.Name]++
	}
	for i, r := range results {
		if counts[r.Name] > 1 {
			r.Name = fmt.Sprintf("%s #%d", r.Name, i+1)
		}
	}
}

// locate returns the run folders that a path stands for, or else its answers files.
func locate(path string, options Options) (runs, files []string, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return nil, nil, err
	}
	if !info.IsDir() {
		dir, name := filepath.Dir(path), filepath.Base(path)
		_, err := os.Stat(filepath.Join(dir, runlog.RunFile))
		if err == nil && (name == runlog.RunFile || name == runlog.AnswersFile && options.Data == nil) {
			return []string{dir}, nil, nil
		}
		return nil, []string{path}, nil
	}
	if runs, err = runlog.Find(path); err != nil || len(runs) > 0 {
		return withoutMergedShards(runs), nil, err
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if name := e.Name(); name == runlog.AnswersFile || strings.HasPrefix(name, "IRRv5_") && strings.HasSuffix(name, ".json") {
			files = append(files, filepath.Join(path, name))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no run and no IRRv5 files", path)
	}
	return nil, files, err
}
