package locomo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/textfile"
)

// auditID names a question by its sample's position in the published file.
var auditID = regexp.MustCompile(`^locomo_(\d)_qa(\d+)$`)

// ReadErrata reads corrections in the form of errors.json from
// github.com/dial481/locomo-audit, as a list or one a line. A question_id may
// also be one of ours, such as conv-26:12.
func ReadErrata(path string) ([]datasets.Erratum, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	errata, err := parseErrata(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return errata, nil
}

func parseErrata(text []byte) ([]datasets.Erratum, error) {
	values, err := textfile.JSONItems(text)
	if err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, errors.New("the file holds no errata")
	}
	errata := make([]datasets.Erratum, len(values))
	for i, v := range values {
		var record struct {
			ID       string          `json:"question_id"`
			Question string          `json:"question"`
			Kind     string          `json:"error_type"`
			Answer   json.RawMessage `json:"correct_answer"`
			Evidence json.RawMessage `json:"correct_evidence"`
		}
		err := json.Unmarshal(v.JSON, &record)
		answers, answerErr := node{raw: record.Answer}.scalars()
		evidence, evidenceErr := node{raw: record.Evidence}.scalars()
		record.ID, record.Kind = strings.TrimSpace(record.ID), strings.TrimSpace(record.Kind)
		empty := record.Kind == "" && len(answers)+len(evidence) == 0
		if cmp.Or(err, answerErr, evidenceErr) != nil || record.ID == "" || empty {
			return nil, fmt.Errorf("line %d: not an erratum: expected question_id, with error_type, correct_answer or correct_evidence", v.Line)
		}

		e := datasets.Erratum{CaseID: record.ID, Question: record.Question}
		if match := auditID.FindStringSubmatch(e.CaseID); match != nil {
			e.CaseID = fmt.Sprintf("%s:%d", publishedOrder[number(match[1])], number(match[2]))
		}
		for _, entry := range evidence {
			e.Turns = append(e.Turns, citedIDs(entry)...)
		}
		// The audit restates the answer even where only the evidence is wrong.
		onlyEvidence := strings.EqualFold(record.Kind, "WRONG_CITATION") || record.Kind == "" && len(answers) == 0
		if !onlyEvidence {
			e.WrongAnswer, e.Answer = true, strings.TrimSpace(strings.Join(answers, ", "))
		}
		errata[i] = e
	}
	return errata, nil
}
