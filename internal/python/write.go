package python

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

// A Writer writes a run's answers as IRRv5 files, beside its folder.
type Writer struct {
	Data   *datasets.Data
	Config iris.Config // whose settings the files repeat
}

const stampLayout = "20060102_150405"

// Write writes a sample's file, if the Python version could have made the run. A
// resumed run rewrites its own.
func (w Writer) Write(folder *run.Writer, sample datasets.Sample) error {
	if w.Data.Benchmark.Name != locomo.Benchmark().Name {
		return nil
	}
	log, details := folder.Log()
	if log.Run.UpperBound {
		return nil
	}
	dir := filepath.Dir(log.Dir)
	selection := log.Run.Selection
	prefix := namePrefix(sample, selection)
	name := log.Run.ResultFiles[sample.ID]
	if !strings.HasPrefix(name, prefix) || filepath.Base(name) != name {
		name = ""
	}
	claimed := name == ""
	if claimed {
		var err error
		if name, err = claimName(folder, dir, sample.ID, prefix); err != nil {
			return err
		}
	}
	file := resultFile{
		SourceFile: filepath.Join(dir, name),
		Metadata: fileMetadata{
			SampleID: sample.ID, Category: numberIfPossible(selection.Category),
			QuestionOffset: selection.Offset, QuestionsCount: len(sample.Cases),
			Model: log.Run.Models["answer"], Provider: log.Run.Provider, MaxIterations: w.Config.MaxIterations,
			Approximate: w.Config.Approximate, TemporalInference: w.Config.TemporalInference,
			EntityTracking: w.Config.EntityTracking, DualRetrieval: w.Config.DualRetrieval,
			Architecture: "irr_v5", Run: log.Run.Name,
			Timestamp: strings.TrimSuffix(strings.TrimPrefix(name, prefix), ".json"),
		},
	}
	records := map[string]run.Record{}
	for _, record := range log.Records {
		records[record.QuestionID] = record
	}
	for i, c := range sample.Cases {
		file.add(i, c, records[c.ID], details[c.ID])
	}
	err := run.WriteJSON(file.SourceFile, file)
	if err != nil && claimed {
		_ = os.Remove(file.SourceFile) // still empty
	}
	return err
}

func namePrefix(sample datasets.Sample, s run.Selection) string {
	prefix := "IRRv5_" + names.File(sample.ID)
	if s.Offset > 0 || s.Limit > 0 {
		prefix += fmt.Sprintf("_Q%d-%d", s.Offset+1, s.Offset+len(sample.Cases))
	}
	if s.Category != "" {
		prefix += "_Cat" + names.File(s.Category)
	}
	return prefix + "_"
}

// claimName takes the first free timestamp, as two runs may end in the same second.
func claimName(folder *run.Writer, dir, sampleID, prefix string) (string, error) {
	for at := time.Now(); ; at = at.Add(time.Second) {
		name := prefix + at.Format(stampLayout) + ".json"
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		if err := errors.Join(f.Close(), folder.Update(func(h *run.Header) { h.SetResultFile(sampleID, name) })); err != nil {
			_ = os.Remove(f.Name())
			return "", err
		}
		return name, nil
	}
}

func (f *resultFile) add(index int, c datasets.Case, r run.Record, d run.Detail) {
	result := fileResult{
		Index: index, ID: c.ID, Question: c.Question.Text, Expected: c.Gold.Answer, Trap: c.Gold.Trap,
		Generated: r.Hypothesis, Category: numberIfPossible(c.Gold.Category.ID), Error: r.Error,
	}
	switch {
	case c.Gold.Unanswerable:
		result.Expected = memory.NotMentioned
	case c.Gold.Numeric:
		result.Expected = numberIfPossible(c.Gold.Answer)
	}
	if !r.Failed() {
		result.fileAnswer = newAnswer(r, d)
	}
	f.Results = append(f.Results, result)

	s := &f.Summary
	for total, counts := range map[*int]bool{
		&s.Total: true, &s.Temporal: r.Temporal, &s.NotMentioned: r.Abstained, &s.Approximate: r.Approximate,
		&s.WithEntities: len(r.Entities) > 0, &s.WithChains: len(r.Chain) > 0,
	} {
		if counts {
			*total++
		}
	}
	s.Seconds += d.Seconds
	s.AverageSeconds = s.Seconds / float64(s.Total)
}

func newAnswer(r run.Record, d run.Detail) *fileAnswer {
	a := &fileAnswer{
		Tier: r.Tier, Confidence: r.Confidence, Approximate: r.Approximate, NotMentioned: r.Abstained,
		Temporal: r.Temporal, Entities: list(r.Entities), HasChain: len(r.Chain) > 0, Steps: len(r.Chain),
		Iterations: r.Iterations, TotalFacts: len(d.Facts), Facts: list(d.Facts), Rounds: []fileRound{},
		RetrievalTime: d.RetrievalSeconds, GenerationTime: d.AnswerSeconds, TotalTime: d.Seconds,
	}
	if a.HasChain {
		a.Chain = &fileChain{r.Chain, list(r.Entities), r.Confidence}
	}
	// Details may have been deleted to save space.
	details := slices.Concat(d.Rounds, make([]run.RoundDetail, len(r.Rounds)))
	for i, round := range r.Rounds {
		more := details[i]
		a.Rounds = append(a.Rounds, fileRound{
			Iteration: i + 1, Question: r.Question, Query: round.Query,
			Anchor: list(more.Anchor), Found: list(more.Found), Linked: list(more.Linked), Count: len(more.Anchor) + len(more.Found),
			Exact: round.Tier == memory.Exact, Inferrable: round.Tier == memory.Inferrable, Partial: round.Tier == memory.Partial,
			Confidence: round.Confidence, Missing: round.Missing,
			AssessPrompt: more.AssessPrompt, AssessResponse: more.AssessResponse,
			RefinePrompt: more.RefinePrompt, RefineResponse: more.RefineResponse,
		})
	}
	return a
}

// list makes JSON write [] rather than null.
func list(items []string) []string { return append([]string{}, items...) }

func numberIfPossible(text string) any {
	if text == "" {
		return nil
	}
	if _, err := json.Marshal(json.Number(text)); err == nil {
		return json.Number(text)
	}
	return text
}

type resultFile struct {
	SourceFile string       `json:"source_file"`
	Metadata   fileMetadata `json:"metadata"`
	Summary    fileSummary  `json:"summary"`
	Results    []fileResult `json:"results"`
}

type fileMetadata struct {
	SampleID          string `json:"sample_id"`
	Category          any    `json:"category"`
	QuestionOffset    int    `json:"question_offset"`
	QuestionsCount    int    `json:"questions_count"`
	Model             string `json:"model"`
	Provider          string `json:"provider"`
	MaxIterations     int    `json:"max_iterations"`
	Approximate       bool   `json:"allow_approximate_reasoning"`
	TemporalInference bool   `json:"temporal_allow_inference"`
	EntityTracking    bool   `json:"enable_entity_tracking"`
	DualRetrieval     bool   `json:"enable_dual_retrieval"`
	Architecture      string `json:"architecture"`
	Timestamp         string `json:"timestamp"`
	Run               string `json:"run"`
}

type fileSummary struct {
	Total          int     `json:"total_questions"`
	Temporal       int     `json:"temporal_questions"`
	NotMentioned   int     `json:"not_mentioned_responses"`
	Approximate    int     `json:"approximate_responses"`
	WithEntities   int     `json:"questions_with_entities"`
	WithChains     int     `json:"questions_with_reasoning_chains"`
	Seconds        float64 `json:"total_time_seconds"`
	AverageSeconds float64 `json:"avg_time_per_question"`
}

type fileResult struct {
	Index     int    `json:"question_index"`
	ID        string `json:"question_id"`
	Question  string `json:"question"`
	Expected  any    `json:"expected_answer"`
	Trap      string `json:"adversarial_answer,omitempty"`
	Generated string `json:"generated_answer"`
	Category  any    `json:"category"`
	Error     string `json:"error,omitempty"`
	*fileAnswer
}

// A fileAnswer is the keys that a failed question lacks.
type fileAnswer struct {
	Tier           memory.Tier `json:"tier"`
	Confidence     float64     `json:"confidence"`
	Approximate    bool        `json:"is_approximate"`
	NotMentioned   bool        `json:"is_not_mentioned"`
	Temporal       bool        `json:"is_temporal_question"`
	Entities       []string    `json:"entities_tracked"`
	HasChain       bool        `json:"has_reasoning_chain"`
	Steps          int         `json:"reasoning_steps"`
	Iterations     int         `json:"iterations"`
	TotalFacts     int         `json:"total_facts"`
	RetrievalTime  float64     `json:"retrieval_time"`
	GenerationTime float64     `json:"generation_time"`
	TotalTime      float64     `json:"total_time"`
	Rounds         []fileRound `json:"iteration_details"`
	Chain          *fileChain  `json:"reasoning_chain"`
	Facts          []string    `json:"all_facts"`
}

type fileRound struct {
	Iteration      int      `json:"iteration"`
	Question       string   `json:"query_original"`
	Query          string   `json:"query_refined"`
	Anchor         []string `json:"facts_from_original"`
	Found          []string `json:"facts_from_refined"`
	Linked         []string `json:"facts_expanded"`
	Count          int      `json:"facts_count"`
	Exact          bool     `json:"has_exact"`
	Inferrable     bool     `json:"has_inferrable"`
	Partial        bool     `json:"has_partial"`
	Confidence     float64  `json:"confidence"`
	Missing        string   `json:"missing_info"`
	AssessPrompt   string   `json:"sufficiency_prompt"`
	AssessResponse string   `json:"sufficiency_response"`
	RefinePrompt   string   `json:"refine_prompt"`
	RefineResponse string   `json:"refine_response"`
}

type fileChain struct {
	Steps      []string `json:"steps"`
	Entities   []string `json:"entities_involved"`
	Confidence float64  `json:"confidence"`
}
