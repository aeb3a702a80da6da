// Package longmemeval reads the LongMemEval benchmark (Wu et al., ICLR 2025),
// in which every question has a history of its own.
//
// A file can hold gigabytes, so its samples are streamed: they hold the
// question and its gold, and [datasets.Sample.History] reads the turns when
// they are needed. The file's IDs show where the evidence is and which
// questions have no answer, so samples, sessions and turns get opaque ones.
package longmemeval

import (
	"errors"
	"fmt"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// Asker is the speaker who asks every question.
const Asker = "user"

var types = []struct {
	name string
	rule datasets.Rule
}{
	{"single-session-user", datasets.Whole},
	{"single-session-assistant", datasets.Whole},
	{"single-session-preference", datasets.Preference},
	{"multi-session", datasets.Whole},
	{"temporal-reasoning", datasets.OffByOne},
	{"knowledge-update", datasets.Updated},
}

// Categories returns the six question types.
func Categories() []datasets.Category {
	var categories []datasets.Category
	for _, t := range types {
		categories = append(categories, datasets.Category{ID: t.name})
	}
	return categories
}

// Load checks the whole file at path and returns its samples, streamed. The
// file holds a JSON list or one question a line, and may be gzipped.
func Load(path string) (datasets.File, error) {
	var file datasets.File
	seen, filler, source := map[string]bool{}, false, newCursor(path)
	for v, err := range items(path) {
		if err != nil {
			return datasets.File{}, err
		}
		e, c, history, err := read(v.JSON)
		if err == nil && seen[c.ID] {
			err = errors.New("an earlier question has the same question_id")
		}
		if err != nil {
			return datasets.File{}, fmt.Errorf("%s: line %d, question %d (id %.60q): %w", path, v.Line, source.entries+1, e.ID.text, err)
		}
		n, digest := source.entries, names.Digest(history.Turns)
		seen[c.ID], filler, source.entries = true, filler || e.hasFiller(), n+1
		file.Samples = append(file.Samples, datasets.Sample{
			ID: "history-" + names.Digest(c.ID), Cases: []datasets.Case{c},
			Stream: &datasets.Stream{Digest: digest, Read: func() (datasets.History, error) { return source.history(n, digest) }},
		})
	}
	if len(file.Samples) == 0 {
		return datasets.File{}, fmt.Errorf("%s holds no questions", path)
	}
	if !filler {
		file.Warnings = []string{"these histories hold only their evidence sessions, as in LongMemEval's oracle file, so their retrieval scores mean nothing"}
	}
	return file, nil
}

// Turns returns the history of one question, given as its JSON object, under opaque IDs.
func Turns(question []byte) ([]memory.Turn, error) {
	e, err := decode(question)
	if err != nil {
		return nil, err
	}
	history, _, err := e.history()
	return history.Turns, err
}
