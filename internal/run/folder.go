package run

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/input"
)

// The files of a run's folder.
const (
	HeaderFile  = "run.json"
	AnswersFile = "answers.jsonl"
	DetailsFile = "details.jsonl"
)

// A Log is a run's folder, read.
type Log struct {
	Dir string
	Run Header
	// Records follows Run.Selection.Questions, less the questions that have no line yet.
	Records []Record
}

// Read reads a run's folder, finished or not.
func Read(dir string) (*Log, error) {
	run, err := ReadHeader(dir)
	if err != nil {
		return nil, err
	}
	records, err := readRecords(dir)
	if err != nil {
		return nil, err
	}
	return &Log{Dir: dir, Run: run, Records: inOrder(records, run.Selection.Questions)}, nil
}

// ReadHeader reads a folder's run.json.
func ReadHeader(dir string) (Header, error) {
	path := filepath.Join(dir, HeaderFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Header{}, err
	}
	var run Header
	err = json.Unmarshal(bytes.TrimPrefix(data, byteOrderMark), &run)
	switch {
	case run.Format > Format:
		return Header{}, fmt.Errorf("%s has format %d, and this program reads up to %d: update it", path, run.Format, Format)
	case err != nil:
		return Header{}, fmt.Errorf("%s: %w", path, err)
	case run.Format < 1:
		return Header{}, fmt.Errorf("%s does not describe a run: it has no format version", path)
	}
	return run, nil
}

func readRecords(dir string) (map[string]Record, error) {
	return readLatest(filepath.Join(dir, AnswersFile), Record.id)
}

// ReadDetails reads a folder's details.jsonl, by question ID. It is empty if the file is absent.
func ReadDetails(dir string) (map[string]Detail, error) {
	return readLatest(filepath.Join(dir, DetailsFile), func(d Detail) string { return d.QuestionID })
}

// Find returns dir if it is a run's folder, or else the run folders directly in it, sorted.
func Find(dir string) ([]string, error) {
	if IsFolder(dir) {
		return []string{dir}, nil
	}
	entries, err := os.ReadDir(dir)
	dirs := lo.Map(entries, func(e fs.DirEntry, _ int) string { return filepath.Join(dir, e.Name()) })
	return slices.DeleteFunc(dirs, func(dir string) bool { return !IsFolder(dir) }), err
}

// ShardMark follows the run's name in the name of a shard's folder.
const ShardMark = ".shard-"

// IsFolder reports whether dir is a run's folder.
func IsFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, HeaderFile))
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
	return lo.FilterMap(ids, func(id string, _ int) (T, bool) { return byID[id], lo.HasKey(byID, id) })
}

const lockFile = ".lock"

// ErrLocked means that another process is writing the folder.
var ErrLocked = errors.New("is being written by another run")

// A Writer adds answers to a run's folder, which it holds locked. It is safe for concurrent use.
type Writer struct {
	dir  string
	lock *flock.Flock

	mu      sync.Mutex
	run     Header
	records map[string]Record
	details map[string]Detail
	broken  error // a write failed, so the files may end in half a line and must not grow
}

// Open creates a run's folder, or takes up the one that is there: its time and
// usage carry over, and so do its answers unless afresh. The run's name must
// stand for its configuration.
func Open(dir string, run Header, afresh bool) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, lock: flock.New(filepath.Join(dir, lockFile)), run: run}
	locked, err := w.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s %w: wait for it to end", dir, ErrLocked)
	}
	if err := w.resume(afresh); err != nil {
		return nil, errors.Join(err, w.lock.Unlock())
	}
	return w, nil
}

func (w *Writer) resume(afresh bool) (err error) {
	w.run.Format = Format
	if IsFolder(w.dir) {
		earlier, err := ReadHeader(w.dir)
		if err != nil {
			return err
		}
		if earlier.Name != w.run.Name {
			return fmt.Errorf("%s holds another run, %s: move it away", w.dir, earlier.Name)
		}
		w.run.Seconds, w.run.Usage = earlier.Seconds, earlier.Usage
		w.run.NotIndexed, w.run.ResultFiles = earlier.NotIndexed, earlier.ResultFiles
	}
	w.records, w.details = map[string]Record{}, map[string]Detail{}
	if !afresh {
		if w.records, err = readRecords(w.dir); err != nil {
			return err
		}
		if w.details, err = ReadDetails(w.dir); err != nil {
			return err
		}
	}
	// Rewriting drops a torn last line, which the next line would otherwise run into.
	return w.rewrite()
}

// Answered reports whether a question has a line that is not a failure.
func (w *Writer) Answered(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.answered(id)
}

func (w *Writer) answered(id string) bool {
	r, ok := w.records[id]
	return ok && !r.Failed()
}

// Add puts an outcome on disk. It replaces any earlier one for the question.
func (w *Writer) Add(r Record, d Detail) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.broken == nil { // the detail goes first, so that no answer is without one
		w.broken = appendLine(w.path(DetailsFile), d)
	}
	if w.broken == nil {
		w.broken = appendLine(w.path(AnswersFile), r)
	}
	if w.broken == nil {
		w.records[r.QuestionID], w.details[r.QuestionID] = r, d
	}
	return w.broken
}

// Update changes run.json.
func (w *Writer) Update(change func(*Header)) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.run)
	return w.writeRun()
}

// Log returns what the folder holds now, with the details by question ID.
func (w *Writer) Log() (*Log, map[string]Detail) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return &Log{Dir: w.dir, Run: w.run, Records: inOrder(w.records, w.run.Selection.Questions)}, maps.Clone(w.details)
}

// Close leaves one line a question, in the selection's order, and unlocks the folder.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.rewrite(), w.lock.Unlock())
}

func (w *Writer) rewrite() error {
	ids := w.run.Selection.Questions
	if err := writeLines(w.path(DetailsFile), inOrder(w.details, ids)); err != nil {
		return err
	}
	if err := writeLines(w.path(AnswersFile), inOrder(w.records, ids)); err != nil {
		return err
	}
	return w.writeRun()
}

func (w *Writer) writeRun() error {
	w.run.Usage = SumUsage(w.run.Usage)
	w.run.Complete = lo.EveryBy(w.run.Selection.Questions, w.answered)
	return WriteJSON(w.path(HeaderFile), w.run)
}

func (w *Writer) path(name string) string { return filepath.Join(w.dir, name) }

func encoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e
}

// WriteJSON replaces a file with v as indented JSON, whole or not at all.
// The caller must be the file's only writer.
func WriteJSON(path string, v any) error {
	return input.ReplaceFile(path, func(w io.Writer) error {
		e := encoder(w)
		e.SetIndent("", "  ")
		return e.Encode(v)
	})
}

func appendLine(path string, v any) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return cmp.Or(encoder(f).Encode(v), f.Close())
}

func writeLines[T any](path string, values []T) error {
	return input.ReplaceFile(path, func(w io.Writer) error {
		e := encoder(w)
		for _, v := range values {
			if err := e.Encode(v); err != nil {
				return err
			}
		}
		return nil
	})
}
