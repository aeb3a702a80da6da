package locomo

import (
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
)

func TestErrata(t *testing.T) {
	errata, err := parseErrata([]byte(`[
		{"question_id": "locomo_3_qa7", "error_type": "WRONG_CITATION", "correct_answer": "same", "correct_evidence": ["D1:02"]},
		{"question_id": "tiny:0", "correct_answer": 2020}]`))
	if err != nil {
		t.Fatal(err)
	}
	if e := errata[0]; e.CaseID != "conv-42:7" || e.WrongAnswer || e.Turns[0] != "D1:2" {
		t.Errorf("wrong evidence was read as %+v", e)
	}
	if e := errata[1]; e.CaseID != "tiny:0" || !e.WrongAnswer || e.Answer != "2020" {
		t.Errorf("a wrong answer was read as %+v", e)
	}
	if _, err := parseErrata([]byte("\n" + `{"question_id": "tiny:0", "hypothesis": "x"}`)); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("an answers file gave %v", err)
	}
}

func TestEveryPublishedErratumFindsItsQuestion(t *testing.T) {
	errata, err := ReadErrata(testenv.Data(t, "locomo/errata-dev.json"))
	if err != nil {
		t.Fatal(err)
	}
	samples, err := ReadFile(testenv.Data(t, "locomo/locomo-dev.json"))
	if err != nil {
		t.Fatal(err)
	}
	fitted := 0
	for _, s := range samples {
		for _, c := range s.Cases {
			for _, e := range errata {
				if e.Fits(c) {
					fitted++
				}
			}
		}
	}
	if fitted != len(errata) {
		t.Errorf("%d of %d errata fit a question", fitted, len(errata))
	}
}
