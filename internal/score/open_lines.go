package score

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/memory"
)

func (f *answerFiles) addLine(raw json.RawMessage) error {
	var line struct {
		runlog.Record
		// These hide the record's fields, to allow for the types that others write.
		QuestionID json.RawMessage `json:"question_id"`
		Hypothesis json.RawMessage `json:"hypothesis"`
		Error      json.RawMessage `json:"error"`
		Shown      *int            `json:"evidence_shown"`
	}
	if err := json.Unmarshal(raw, &line); err != nil {
		mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
		if !ok {
			return err
		}
		warning := fmt.Sprintf("The key %q is ignored where it is of the wrong type.", strings.TrimPrefix(mismatch.Field, "Record."))
		if !slices.Contains(f.warnings, warning) {
			f.warnings = append(f.warnings, warning)
		}
	}
	record := line.Record
	record.QuestionID, record.Hypothesis = strings.TrimSpace(asText(line.QuestionID)), asText(line.Hypothesis)
	if text := asText(line.Error); text != "false" {
		record.Error = text
	}
	switch {
	case record.QuestionID == "":
		return errors.New("no question_id: each answer needs a question_id, such as conv-26:12, and a hypothesis")
	case record.Failed():
	case line.Hypothesis == nil:
		return errors.New("no hypothesis: each answer needs a question_id and a hypothesis")
	case string(line.Hypothesis) == "null" && record.Abstained:
		record.Hypothesis = memory.NotMentioned
	case string(line.Hypothesis) == "null":
		record.Error = "the hypothesis is null"
	}
	record.Tier = memory.Tier(strings.ToUpper(string(record.Tier)))
	record.EvidenceShown = len(record.EvidenceTurns)
	if line.Shown != nil {
		record.EvidenceShown = *line.Shown
	}
	f.records = append(f.records, record)
	return nil
}

// asText reads a string, a number or a list of them. Null is empty.
func asText(raw json.RawMessage) string {
	var text string
	var items []json.RawMessage
	switch {
	case raw == nil, json.Unmarshal(raw, &text) == nil:
		return text
	case json.Unmarshal(raw, &items) != nil:
		return string(raw)
	}
	parts := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &parts[i]) != nil {
			parts[i] = string(item)
		}
	}
	return strings.Join(parts, ", ")
}
