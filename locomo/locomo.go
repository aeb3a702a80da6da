// Package locomo reads the LoCoMo benchmark (Maharana et al., "Evaluating Very
// Long-Term Conversational Memory of LLM Agents", ACL 2024) and files in its
// format.
//
// Only the turns and the questions are read. The observations and summaries in
// the file were written with knowledge of the events, so they are left out.
package locomo

import (
	"fmt"
	"io"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/textfile"
)

// The categories, named for the questions that they hold. Several papers list
// the same names in another order.
var (
	MultiHop    = datasets.Category{ID: "1", Name: "multi-hop"}
	Temporal    = datasets.Category{ID: "2", Name: "temporal"}
	OpenDomain  = datasets.Category{ID: "3", Name: "open-domain"}
	SingleHop   = datasets.Category{ID: "4", Name: "single-hop"}
	Adversarial = datasets.Category{ID: "5", Name: "adversarial"}
)

// Categories returns the five categories in order of number.
func Categories() []datasets.Category {
	return []datasets.Category{MultiHop, Temporal, OpenDomain, SingleHop, Adversarial}
}

// publishedOrder lists the samples of locomo10.json, which files derived from
// it refer to by position.
var publishedOrder = []string{
	"conv-26", "conv-30", "conv-41", "conv-42", "conv-43",
	"conv-44", "conv-47", "conv-48", "conv-49", "conv-50",
}

// Load reads the file at path, which may be gzipped or in any common encoding.
// Besides LoCoMo's own list of samples, it takes a lone sample, one sample a
// line, and mem0's flattened form. An error names the line or the JSON path.
func Load(path string) (datasets.File, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return datasets.File{}, err
	}
	file, err := parse(text)
	if err != nil {
		return datasets.File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// ReadFile is [Load] without the warnings.
func ReadFile(path string) ([]datasets.Sample, error) {
	file, err := Load(path)
	return file.Samples, err
}

// Read is [ReadFile] for a stream.
func Read(r io.Reader) ([]datasets.Sample, error) {
	text, err := textfile.ReadAll(r)
	if err != nil {
		return nil, err
	}
	file, err := parse(text)
	return file.Samples, err
}
