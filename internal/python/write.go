package python

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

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
	byID := map[string]run.Record{}
	for _, record := range log.Records {
		byID[record.QuestionID] = record
	}
	records, results, seconds := []run.Record{}, []object{}, 0.0
	for i, c := range sample.Cases {
		records, results = append(records, byID[c.ID]), append(results, result(i, c, byID[c.ID], details[c.ID]))
		seconds += details[c.ID].Seconds
	}
	path := filepath.Join(dir, name)
	err := run.WriteJSON(path, object{
		{"source_file", path},
		{"metadata", object{
			{"sample_id", sample.ID},
			{"category", numberIfPossible(selection.Category)},
			{"question_offset", selection.Offset},
			{"questions_count", len(sample.Cases)},
			{"model", log.Run.Models["answer"]},
			{"provider", log.Run.Provider},
			{"max_iterations", w.Config.MaxIterations},
			{"allow_approximate_reasoning", w.Config.Approximate},
			{"temporal_allow_inference", w.Config.TemporalInference},
			{"enable_entity_tracking", w.Config.EntityTracking},
			{"enable_dual_retrieval", w.Config.DualRetrieval},
			{"architecture", "irr_v5"},
			{"timestamp", strings.TrimSuffix(strings.TrimPrefix(name, prefix), ".json")},
			{"run", log.Run.Name},
		}},
		{"summary", summary(records, seconds)},
		{"results", results},
	})
	if err != nil && claimed {
		_ = os.Remove(path) // still empty
	}
	return err
}

// isOurs reports whether an IRRv5 file is one that [Writer.Write] has written or claimed.
// It reads only the metadata, as a sweep leaves hundreds of large files.
func isOurs(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	head, err := io.ReadAll(io.LimitReader(f, 8<<10))
	return err == nil && (len(head) == 0 || bytes.Contains(head, []byte(`"run":`)))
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

func summary(records []run.Record, seconds float64) object {
	return object{
		{"total_questions", len(records)},
		{"temporal_questions", lo.CountBy(records, func(r run.Record) bool { return r.Temporal })},
		{"not_mentioned_responses", lo.CountBy(records, func(r run.Record) bool { return r.Abstained })},
		{"approximate_responses", lo.CountBy(records, func(r run.Record) bool { return r.Approximate })},
		{"questions_with_entities", lo.CountBy(records, func(r run.Record) bool { return len(r.Entities) > 0 })},
		{"questions_with_reasoning_chains", lo.CountBy(records, func(r run.Record) bool { return len(r.Chain) > 0 })},
		{"total_time_seconds", seconds},
		{"avg_time_per_question", seconds / float64(max(1, len(records)))},
	}
}

func result(index int, c datasets.Case, r run.Record, d run.Detail) object {
	var expected, chain any = c.Gold.Answer, nil
	if c.Gold.Unanswerable {
		expected = memory.NotMentioned
	} else if c.Gold.Numeric {
		expected = numberIfPossible(c.Gold.Answer)
	}
	o := object{{"question_index", index}, {"question_id", c.ID}, {"question", c.Question.Text}, {"expected_answer", expected}}
	if c.Gold.Trap != "" {
		o = append(o, member{"adversarial_answer", c.Gold.Trap})
	}
	o = append(o, member{"generated_answer", r.Hypothesis}, member{"category", numberIfPossible(c.Gold.Category.ID)})
	if r.Failed() {
		return append(o, member{"error", r.Error})
	}
	if len(r.Chain) > 0 {
		chain = object{{"steps", r.Chain}, {"entities_involved", list(r.Entities)}, {"confidence", r.Confidence}}
	}
	return slices.Concat(o, object{
		{"tier", r.Tier},
		{"confidence", r.Confidence},
		{"is_approximate", r.Approximate},
		{"is_not_mentioned", r.Abstained},
		{"is_temporal_question", r.Temporal},
		{"entities_tracked", list(r.Entities)},
		{"has_reasoning_chain", len(r.Chain) > 0},
		{"reasoning_steps", len(r.Chain)},
		{"iterations", r.Iterations},
		{"total_facts", len(d.Facts)},
		{"retrieval_time", d.RetrievalSeconds},
		{"generation_time", d.AnswerSeconds},
		{"total_time", d.Seconds},
		{"iteration_details", rounds(r, d)},
		{"reasoning_chain", chain},
		{"all_facts", list(d.Facts)},
	})
}

func rounds(r run.Record, d run.Detail) []object {
	// Details may have been deleted to save space.
	details := slices.Concat(d.Rounds, make([]run.RoundDetail, len(r.Rounds)))
	all := make([]object, len(r.Rounds))
	for i, round := range r.Rounds {
		more := details[i]
		all[i] = object{
			{"iteration", i + 1},
			{"query_original", r.Question},
			{"query_refined", round.Query},
			{"facts_from_original", list(more.Anchor)},
			{"facts_from_refined", list(more.Found)},
			{"facts_expanded", list(more.Linked)},
			{"facts_count", len(more.Anchor) + len(more.Found)},
			{"has_exact", round.Tier == memory.Exact},
			{"has_inferrable", round.Tier == memory.Inferrable},
			{"has_partial", round.Tier == memory.Partial},
			{"confidence", round.Confidence},
			{"missing_info", round.Missing},
			{"sufficiency_prompt", more.AssessPrompt},
			{"sufficiency_response", more.AssessResponse},
			{"refine_prompt", more.RefinePrompt},
			{"refine_response", more.RefineResponse},
		}
	}
	return all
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

// An object is written as JSON with its keys in the Python version's order, which a map would lose.
type object []member

type member struct {
	key   string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	text := bytes.NewBufferString("{")
	encoder := json.NewEncoder(text)
	encoder.SetEscapeHTML(false)
	for _, m := range o {
		fmt.Fprintf(text, "%q:", m.key)
		if err := encoder.Encode(m.value); err != nil {
			return nil, err
		}
		text.WriteByte(',')
	}
	return append(bytes.TrimSuffix(text.Bytes(), []byte(",")), '}'), nil
}
