// Package locomo reads the LoCoMo benchmark (Maharana et al., "Evaluating Very
// Long-Term Conversational Memory of LLM Agents", ACL 2024) and files in its
// format.
//
// Only the turns and the questions are read. The observations and summaries in
// the file were written with knowledge of the events, so they are left out.
package locomo

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the sample
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
)

// The categories, named for the questions that they hold. Several papers list
// the same names in another order.
var (
	MultiHop    = datasets.Category{ID: "1", Name: "multi-hop", List: true}
	Temporal    = datasets.Category{ID: "2", Name: "temporal"}
	OpenDomain  = datasets.Category{ID: "3", Name: "open-domain", Explained: true}
	SingleHop   = datasets.Category{ID: "4", Name: "single-hop"}
	Adversarial = datasets.Category{ID: "5", Name: "adversarial"}
)

// Categories returns the five categories in order of number.
func Categories() []datasets.Category {
	return []datasets.Category{MultiHop, Temporal, OpenDomain, SingleHop, Adversarial}
}

// Benchmark returns LoCoMo's entry. It takes any file, to say what is wrong with
// one that no other benchmark recognises.
func Benchmark() datasets.Benchmark {
	return datasets.Benchmark{
		Name: "LoCoMo", Categories: Categories(), ReadErrata: ReadErrata,
		Recognise: func(s datasets.Source) bool {
			info, err := os.Stat(s.Path)
			return s.Builtin || err == nil && !info.IsDir()
		},
		Read: func(_ context.Context, s datasets.Source) (*datasets.Data, error) {
			if !s.Builtin {
				return Load(s.Path)
			}
			s.SHA256 = fmt.Sprintf("%x", sha256.Sum256(Sample()))
			samples, err := Read(strings.NewReader(sampleJSON))
			return &datasets.Data{Samples: samples, Source: s}, err
		},
		// The data is under CC BY-NC 4.0, so it is not part of this repository.
		Downloads: []datasets.Download{{
			Name: "locomo", Folder: "locomo", Copy: "locomo/data/locomo10.json",
			URL:   "https://raw.githubusercontent.com/snap-research/locomo/3eb6f2c585f5e1699204e3c3bdf7adc5c28cb376/data/",
			Files: map[string]string{"locomo10.json": "79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4"},
		}},
	}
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
func Load(path string) (*datasets.Data, error) {
	text, err := input.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, err := parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// Read is [Load] for a stream, without the warnings.
func Read(r io.Reader) ([]datasets.Sample, error) {
	text, err := input.ReadAll(r)
	if err != nil {
		return nil, err
	}
	data, err := parse(text)
	return cmp.Or(data, new(datasets.Data)).Samples, err
}

//go:embed sample.json
var sampleJSON string

// Sample returns a small conversation in LoCoMo's format, with the sample_id
// "sample" and questions of all five categories. It is model-written and
// model-labelled, owes nothing to LoCoMo's text, and is there to show the
// program at work: scores on it mean little.
func Sample() []byte { return []byte(sampleJSON) }

// auditID names a question by its sample's position in the published file.
var auditID = regexp.MustCompile(`^locomo_(\d)_qa(\d+)$`)

// ReadErrata reads corrections in the form of errors.json from
// github.com/dial481/locomo-audit, as a list or one a line. A question_id may
// also be one of ours, such as conv-26:12.
func ReadErrata(path string) (errata []datasets.Erratum, err error) {
	err = datasets.ReadJSON(path, func(r rawErratum) error {
		e, kind := datasets.Erratum{CaseID: strings.TrimSpace(r.ID), Question: r.Question}, strings.TrimSpace(r.Kind)
		if e.CaseID == "" || kind == "" && len(r.Answer)+len(r.Evidence) == 0 {
			return errors.New("not an erratum: expected question_id, with error_type, correct_answer or correct_evidence")
		}
		if match := auditID.FindStringSubmatch(e.CaseID); match != nil {
			e.CaseID = fmt.Sprintf("%s:%d", publishedOrder[number(match[1])], number(match[2]))
		}
		for _, entry := range r.Evidence {
			e.Turns = append(e.Turns, citedIDs(entry)...)
		}
		// The audit restates the answer even where only the evidence is wrong.
		if onlyEvidence := strings.EqualFold(kind, "WRONG_CITATION") || kind == "" && len(r.Answer) == 0; !onlyEvidence {
			e.WrongAnswer, e.Answer = true, r.Answer.String()
		}
		errata = append(errata, e)
		return nil
	})
	return errata, err
}

type rawErratum struct {
	ID       string         `json:"question_id"`
	Question string         `json:"question"`
	Kind     string         `json:"error_type"`
	Answer   datasets.Texts `json:"correct_answer"`
	Evidence datasets.Texts `json:"correct_evidence"`
}
