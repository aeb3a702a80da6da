// Package longmemeval reads the LongMemEval benchmark (Wu et al., ICLR 2025),
// in which every question has a history of its own.
//
// A file can hold gigabytes, so its samples are streamed: they hold the
// question and its gold, and [datasets.Sample.History] reads the turns when
// they are needed. The file's IDs show where the evidence is and which
// questions have no answer, so samples, sessions and turns get opaque ones.
package longmemeval

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/textfile"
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

// Inside a JSON string the quotes would be escaped, so a chat about the format does not match.
var ownKey = regexp.MustCompile(`[{,]\s*"(?:haystack_(?:sessions|session_ids|dates)|answer_session_ids)"\s*:`)

// Detect reports whether text that begins with head is in this format.
func Detect(head []byte) bool { return ownKey.Match(head) }

// A File is what was read from a file in this format.
type File struct {
	Samples []datasets.Sample
	// Warnings say why scores on this file may not compare with published ones.
	Warnings []string
}

// Load checks the whole file at path and returns its samples, streamed. The
// file holds a JSON list or one question a line, and may be gzipped.
func Load(path string) (File, error) {
	text, err := textfile.Open(path)
	if err != nil {
		return File{}, err
	}
	defer text.Close() //nolint:errcheck // only read from
	var file File
	seen, filler, source := map[string]bool{}, false, &cursor{path: path}
	err = scan(text, func(e *entry, at span) error {
		c, history, err := e.read()
		if err != nil {
			return err
		}
		if seen[c.ID] {
			return errors.New("an earlier question has the same question_id")
		}
		seen[c.ID], filler, source.end = true, filler || e.hasFiller(), at.end
		digest := names.Digest(history.Turns)
		file.Samples = append(file.Samples, datasets.Sample{
			ID: "history-" + names.Digest(c.ID), Cases: []datasets.Case{c},
			Stream: &datasets.Stream{Digest: digest, Read: func() (datasets.History, error) { return source.read(at, digest) }},
		})
		return nil
	})
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	if !filler {
		file.Warnings = []string{"these histories hold only their evidence sessions, as in LongMemEval's oracle file, so their retrieval scores mean nothing"}
	}
	return file, nil
}

// Turns returns the history of one question, given as its JSON object, under opaque IDs.
func Turns(question []byte) ([]memory.Turn, error) {
	var e entry
	if err := json.Unmarshal(question, &e); err != nil {
		return nil, explain(err)
	}
	history, _, err := e.history()
	return history.Turns, err
}
