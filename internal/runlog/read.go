package runlog

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// The files of a run's folder.
const (
	RunFile     = "run.json"
	AnswersFile = "answers.jsonl"
	DetailsFile = "details.jsonl"
)

// A Log is a run's folder, read.
type Log struct {
	Dir string
	Run Run
	// Records follows Run.Selection.Questions, less the questions that have no line yet.
	Records []Record
}

// Read reads a run's folder, finished or not.
func Read(dir string) (*Log, error) {
	run, err := ReadRun(dir)
	if err != nil {
		return nil, err
	}
	records, err := readRecords(dir)
	if err != nil {
		return nil, err
	}
	return &Log{Dir: dir, Run: run, Records: inOrder(records, run.Selection.Questions)}, nil
}

// ReadRun reads a folder's run.json.
func ReadRun(dir string) (Run, error) {
	path := filepath.Join(dir, RunFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Run{}, err
	}
	var run Run
	err = json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), &run)
	switch {
	case run.Format > Format:
		return Run{}, fmt.Errorf("%s has format %d, and this program reads up to %d: update it", path, run.Format, Format)
	case err != nil:
		return Run{}, fmt.Errorf("%s: %w", path, err)
	case run.Format < 1:
		return Run{}, fmt.Errorf("%s does not describe a run: it has no format version", path)
	}
	return run, nil
}

func readRecords(dir string) (map[string]Record, error) {
	return readLatest(filepath.Join(dir, AnswersFile), func(r Record) string { return r.QuestionID })
}

// ReadDetails reads a folder's details.jsonl, by question ID. It is empty if the file is absent.
func ReadDetails(dir string) (map[string]Detail, error) {
	return readLatest(filepath.Join(dir, DetailsFile), func(d Detail) string { return d.QuestionID })
}

// Find returns dir if it is a run's folder, or else the run folders directly in it, sorted.
func Find(dir string) ([]string, error) {
	if isRun(dir) {
		return []string{dir}, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, e := range entries {
		if sub := filepath.Join(dir, e.Name()); isRun(sub) {
			dirs = append(dirs, sub)
		}
	}
	return dirs, nil
}

// ShardMark follows the run's name in the name of a shard's folder.
const ShardMark = ".shard-"

func isRun(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, RunFile))
	return err == nil
}

var byteOrderMark = []byte("\uFEFF")

// readLatest reads a file that grows a line at a time, keeping the last line
// for each ID. A last line that was cut short by a crash is left out.
func readLatest[T any](path string, id func(T) string) (map[string]T, error) {
	latest := map[string]T{}
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return latest, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()

	r := bufio.NewReader(f)
	for n := 1; ; n++ {
		line, err := r.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return nil, err
		}
		line = bytes.TrimRight(line, "\x00") // what some file systems leave after a power cut
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, byteOrderMark)); len(line) > 0 {
			var v T
			err := json.Unmarshal(line, &v)
			if err == nil && id(v) == "" {
				err = errors.New("it has no question_id")
			}
			if err == nil {
				latest[id(v)] = v
			} else if !last || !isTorn(line) {
				return nil, fmt.Errorf("%s:%d is damaged (%w): mend or delete that line and run again", path, n, err)
			}
		}
		if last {
			return latest, nil
		}
	}
}

// isTorn reports whether a line is only the beginning of a value.
func isTorn(line []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

func inOrder[T any](byID map[string]T, ids []string) []T {
	values := slices.Grow([]T{}, len(byID))
	for _, id := range ids {
		if v, ok := byID[id]; ok {
			values = append(values, v)
		}
	}
	return values
}
