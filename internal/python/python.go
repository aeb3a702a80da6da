// Package python is all that the harness knows of the Python version of EviMem:
// its flags, where it keeps its databases, and its IRRv5 result files, which are
// both read and written. Package lacemem reads the databases themselves.
package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

// flags are those of the Python version's programs.
var flags = []string{
	"db", "indices", "category", "question-offset", "questions-per-case", "locomo", "locomo-path", "api-key",
	"provider", "model", "max-iterations", "output-dir", "batch-size", "force", "verify",
	"approximate", "temporal-inference", "entity-tracking", "dual-retrieval",
	"no-approximate", "no-temporal-inference", "no-entity-tracking", "no-dual-retrieval",
}

const (
	// IdleFlag is a switch that the runner takes and ignores.
	IdleFlag = "locomo"
	// ModelVariable names the model of the chat roles that do not answer.
	ModelVariable = "MEM_EVAL_MODEL"
	// NoLimit is how --questions-per-case says "every question".
	NoLimit = 9999
	// DatabasePattern is where the databases are.
	DatabasePattern = "cache/mirix_dbs/{sample_id}.sqlite.db"
	// Name is what a run records as having drawn their tuples.
	Name = "the Python version"
)

// Narrow chooses among the flags that begin with what was typed. A prefix that is
// unique among the Python version's keeps its meaning, whatever flags we add.
func Narrow(fitting []string) []string {
	if older := slices.DeleteFunc(slices.Clone(fitting), func(name string) bool { return !slices.Contains(flags, name) }); len(older) == 1 {
		return older
	}
	return fitting
}

// WithCommand makes a command line of the runner, which has no subcommands, one of iris run.
func WithCommand(args []string) []string {
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		return append([]string{"run"}, args...)
	}
	return args
}

// Limit turns --questions-per-case into a count in which 0 is every question.
func Limit(questions int) int {
	if questions == NoLimit {
		return 0
	}
	return questions
}

// Adopt returns a database's checksum. That stands for how it was built, which it
// does not record. A run that cannot use it as it is gets an error.
func Adopt(path string, asItIs bool) (checksum string, err error) {
	if !asItIs {
		return "", fmt.Errorf("%s is the Python version's database, which only --system evimem reads and --rebuild never replaces: name another --db", path)
	}
	return fetch.Checksum(path)
}

// Check refuses the database of another conversation, which only its turns can tell.
func Check(ctx context.Context, db *lacemem.Memory, path, sampleID string, turns []memory.Turn) error {
	lacking, err := db.Lacking(ctx, turns)
	if err == nil && lacking > 0 && lacking == len(turns) {
		err = fmt.Errorf("%s holds none of the %d turns of %s, so it was built from another conversation: name another --db", path, lacking, sampleID)
	}
	return err
}

// Embedder names the model with which to fill in a database: that of the vectors
// that stay, or else the Python version's own if OpenAI's routes are at hand. It
// is empty where the command's usual one will do.
func Embedder(info lacemem.Info, replace, onOpenAI bool) string {
	switch {
	case info.Python && info.Embedder != "" && !replace:
		return info.Embedder
	case info.Python && onOpenAI:
		return lacemem.PythonEmbedder
	}
	return ""
}

// CheckEmbedder returns a warning if a database is to get vectors that its own program cannot search.
func CheckEmbedder(path string, info lacemem.Info, embedder string) []string {
	if !info.Python || strings.HasSuffix(embedder, lacemem.PythonEmbedder) {
		return nil
	}
	return []string{fmt.Sprintf("the Python version embeds its queries with %s, so it cannot search the vectors that %s gets from %s", lacemem.PythonEmbedder, path, embedder)}
}

// IsResultFile reports whether a file is an IRRv5 file. Beside runs, one that a run wrote does not count.
func IsResultFile(path string, besideRuns bool) bool {
	return strings.HasPrefix(filepath.Base(path), "IRRv5_") && strings.HasSuffix(path, ".json") && (!besideRuns || !isOurs(path))
}

// Results are IRRv5 files, read.
type Results []savedFile

// A savedFile is what scoring needs of a file, of which the runner writes one for each sample.
type savedFile struct {
	Metadata struct {
		Sample   string      `json:"sample_id"`
		Category json.Number `json:"category"`
		Offset   int         `json:"question_offset"`
		Count    int         `json:"questions_count"`
	}
	Results []savedResult
}

type savedResult struct {
	ID         string          `json:"question_id"`    // only in the files that we write
	Index      int             `json:"question_index"` // within the file's selection
	Question   string          `json:"question"`
	Expected   json.RawMessage `json:"expected_answer"`
	Generated  json.RawMessage `json:"generated_answer"`
	Category   json.Number     `json:"category"`
	Confidence float64         `json:"confidence"`
	Refused    bool            `json:"is_not_mentioned"`
	Iterations int             `json:"iterations"`
	Error      *string         `json:"error"`
	Rounds     []struct {
		Exact      bool `json:"has_exact"`
		Inferrable bool `json:"has_inferrable"`
		Partial    bool `json:"has_partial"`
	} `json:"iteration_details"`
}

// Add takes a JSON value if it is meant as an IRRv5 file.
func (r *Results) Add(raw json.RawMessage) (taken bool, err error) {
	var keys struct{ Metadata, Results json.RawMessage }
	if json.Unmarshal(raw, &keys) != nil || keys.Metadata == nil || keys.Results == nil {
		return false, nil //nolint:nilerr // it is something else
	}
	var file savedFile
	if err := json.Unmarshal(raw, &file); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s is of the wrong type (%s)", strings.ToLower(wrong.Field), wrong.Value)
		}
		return true, fmt.Errorf("not an IRRv5 file: %w", err)
	}
	if file.Metadata.Sample == "" {
		return true, errors.New("not an IRRv5 file: its metadata has no sample_id")
	}
	for i, result := range file.Results {
		if _, ok := result.category(); !ok || result.Question == "" {
			return true, fmt.Errorf("not an IRRv5 file: results[%d] needs a question and a category from 1 to 5", i)
		}
	}
	*r = append(*r, file)
	return true, nil
}

// Convert returns the results as answers to the data's questions, and the IDs of
// the questions that they should answer. Given no data, it makes some of the gold that they hold.
func (r Results) Convert(data *datasets.Data) (_ *datasets.Data, records []run.Record, due map[string]bool) {
	due = map[string]bool{}
	for _, file := range r {
		records = append(records, file.records(data, due)...)
	}
	if data == nil {
		data = r.gold()
	}
	return data, records, due
}

func (p savedResult) category() (datasets.Category, bool) {
	for _, category := range locomo.Categories() {
		if category.ID == p.Category.String() {
			return category, true
		}
	}
	return datasets.Category{}, false
}

// ownID names a result without the data. Under a category filter the file does
// not give the question's position in the sample, only that in its category.
func (f savedFile) ownID(p savedResult) string {
	prefix := ""
	if f.Metadata.Category != "" {
		prefix = "cat" + f.Metadata.Category.String() + "#"
	}
	return cmp.Or(p.ID, fmt.Sprintf("%s:%s%d", f.Metadata.Sample, prefix, f.Metadata.Offset+p.Index))
}

func (r Results) gold() *datasets.Data {
	var samples []datasets.Sample
	seen := map[string]bool{}
	for _, file := range r {
		i := slices.IndexFunc(samples, func(s datasets.Sample) bool { return s.ID == file.Metadata.Sample })
		if i < 0 {
			i, samples = len(samples), append(samples, datasets.Sample{ID: file.Metadata.Sample})
		}
		for _, result := range file.Results {
			c := datasets.Case{ID: file.ownID(result), Question: memory.Question{Text: result.Question}}
			c.Gold.Category, _ = result.category()
			if c.Gold.Category == locomo.Adversarial {
				c.Gold.Unanswerable, c.Gold.Trap = true, run.Text(result.Expected)
			} else {
				c.Gold.Answer = run.Text(result.Expected)
			}
			if !seen[c.ID] {
				samples[i].Cases, seen[c.ID] = append(samples[i].Cases, c), true
			}
		}
	}
	return &datasets.Data{Samples: samples, Benchmark: locomo.Benchmark(), Source: datasets.Source{Path: "the IRRv5 files"}}
}

// records names each result's question in the data, and marks in due the
// questions that the file should answer.
func (f savedFile) records(data *datasets.Data, due map[string]bool) []run.Record {
	var pool []datasets.Case // what the runner chose from
	for _, sample := range cmp.Or(data, new(datasets.Data)).Samples {
		for _, c := range sample.Cases {
			if sample.ID == f.Metadata.Sample && (f.Metadata.Category == "" || f.Metadata.Category.String() == c.Gold.Category.ID) {
				pool = append(pool, c)
			}
		}
	}
	for position, c := range pool {
		if n := position - f.Metadata.Offset; n >= 0 && n < f.Metadata.Count {
			due[c.ID] = true
		}
	}
	records := make([]run.Record, len(f.Results))
	for i, result := range f.Results {
		id := f.ownID(result)
		same := func(c datasets.Case) bool {
			return c.Asks(result.Question) && c.Gold.Category.ID == result.Category.String()
		}
		// Some questions occur twice, so the position is tried before the wording.
		switch position := f.Metadata.Offset + result.Index; {
		case data == nil:
		case position >= 0 && position < len(pool) && same(pool[position]):
			id = pool[position].ID
		case slices.ContainsFunc(pool, same):
			id = pool[slices.IndexFunc(pool, same)].ID
		default:
			id = fmt.Sprintf("%s: %s", f.Metadata.Sample, result.Question)
		}
		records[i], due[id] = result.record(id), true
	}
	return records
}

func (p savedResult) record(id string) run.Record {
	// The Python version also writes the error where the answer belongs.
	if p.Error != nil {
		return run.Record{QuestionID: id, Error: cmp.Or(*p.Error, "an error with no message")}
	}
	r := run.Record{
		QuestionID: id, Question: p.Question, Hypothesis: run.Text(p.Generated),
		Abstained: p.Refused, Confidence: p.Confidence, Iterations: p.Iterations,
	}
	for _, round := range p.Rounds {
		switch {
		case round.Exact:
			r.Tier = memory.Exact
		case round.Inferrable:
			r.Tier = memory.Inferrable
		case round.Partial:
			r.Tier = memory.Partial
		default:
			r.Tier = memory.None
		}
	}
	return r
}
