package score

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

// A pythonFile is an IRRv5 file, as the Python version's runner writes one for each sample.
type pythonFile struct {
	Metadata struct {
		Sample   string      `json:"sample_id"`
		Category json.Number `json:"category"`
		Offset   int         `json:"question_offset"`
		Count    int         `json:"questions_count"`
	}
	Results []pythonResult
}

type pythonResult struct {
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

func (f *answerFiles) addPython(raw json.RawMessage) error {
	var file pythonFile
	if err := json.Unmarshal(raw, &file); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%s is of the wrong type (%s)", strings.ToLower(wrong.Field), wrong.Value)
		}
		return fmt.Errorf("not an IRRv5 file: %w", err)
	}
	if file.Metadata.Sample == "" {
		return errors.New("not an IRRv5 file: its metadata has no sample_id")
	}
	for i, result := range file.Results {
		if _, ok := result.category(); !ok || result.Question == "" {
			return fmt.Errorf("not an IRRv5 file: results[%d] needs a question and a category from 1 to 5", i)
		}
	}
	f.python = append(f.python, file)
	return nil
}

func (p pythonResult) category() (datasets.Category, bool) {
	for _, category := range locomo.Categories() {
		if category.ID == p.Category.String() {
			return category, true
		}
	}
	return datasets.Category{}, false
}

// ownID names a result without the data. Under a category filter the file does
// not give the question's position in the sample, only that in its category.
func (f pythonFile) ownID(p pythonResult) string {
	prefix := ""
	if f.Metadata.Category != "" {
		prefix = "cat" + f.Metadata.Category.String() + "#"
	}
	return cmp.Or(p.ID, fmt.Sprintf("%s:%s%d", f.Metadata.Sample, prefix, f.Metadata.Offset+p.Index))
}

// pythonData makes a benchmark of the gold that IRRv5 files hold.
func pythonData(files []pythonFile) *Data {
	var samples []datasets.Sample
	seen := map[string]bool{}
	for _, file := range files {
		i := slices.IndexFunc(samples, func(s datasets.Sample) bool { return s.ID == file.Metadata.Sample })
		if i < 0 {
			i, samples = len(samples), append(samples, datasets.Sample{ID: file.Metadata.Sample})
		}
		for _, result := range file.Results {
			c := datasets.Case{ID: file.ownID(result), Question: memory.Question{Text: result.Question}}
			c.Gold.Category, _ = result.category()
			if c.Gold.Category == locomo.Adversarial {
				c.Gold.Unanswerable, c.Gold.Trap = true, asText(result.Expected)
			} else {
				c.Gold.Answer = asText(result.Expected)
			}
			if !seen[c.ID] {
				samples[i].Cases, seen[c.ID] = append(samples[i].Cases, c), true
			}
		}
	}
	data := NewData(samples)
	data.Path, data.partial = "the IRRv5 files", true
	return data
}

// records names each result's question in the data, and marks in due the
// questions that the file should answer.
func (f pythonFile) records(data *Data, due map[string]bool) []runlog.Record {
	var pool []datasets.Case // what the runner chose from
	for _, c := range data.Cases() {
		if sampleOf(c.ID) == f.Metadata.Sample && (f.Metadata.Category == "" || f.Metadata.Category.String() == c.Gold.Category.ID) {
			pool = append(pool, c)
		}
	}
	for position, c := range pool {
		if n := position - f.Metadata.Offset; !data.partial && n >= 0 && n < f.Metadata.Count {
			due[c.ID] = true
		}
	}
	records := make([]runlog.Record, len(f.Results))
	for i, result := range f.Results {
		id := f.ownID(result)
		same := func(c datasets.Case) bool {
			return c.Asks(result.Question) && c.Gold.Category.ID == result.Category.String()
		}
		// Some questions occur twice, so the position is tried before the wording.
		switch position := f.Metadata.Offset + result.Index; {
		case data.partial:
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

func (p pythonResult) record(id string) runlog.Record {
	// The Python version also writes the error where the answer belongs.
	if p.Error != nil {
		return runlog.Record{QuestionID: id, Error: cmp.Or(*p.Error, "an error with no message")}
	}
	r := runlog.Record{
		QuestionID: id, Question: p.Question, Hypothesis: asText(p.Generated),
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
