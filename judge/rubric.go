package judge

import (
	"embed"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/textfile"
)

//go:embed prompts
var prompts embed.FS

// The built-in rubrics. Their wording is ours.
const (
	// PaperRubric follows the EviMem paper: the gold's main point, in any words.
	// A case with a rule of its own, as in LongMemEval, is judged by that.
	PaperRubric = "paper"
	// LenientRubric follows most published figures: anything on the gold's topic.
	LenientRubric = "lenient"
	// StrictRubric wants all of the gold, as precisely, and nothing against it.
	StrictRubric = "strict"
	// RatingRubric rates from 1 to 5, and passes 4 and 5.
	RatingRubric = "rating"
)

// A Rubric tells a chat model how to judge.
type Rubric struct {
	name string
	text string // a user's prompt; empty for a built-in rubric
}

// LoadRubric returns the built-in rubric of that name, or else reads a prompt
// from that file.
//
// A file's text is sent as it is, with {question}, {gold_answer} and
// {generated_answer} filled in. It must ask for CORRECT or WRONG, or yes or no,
// either alone on the last line or in JSON under "label" or "verdict".
func LoadRubric(nameOrPath string) (Rubric, error) {
	builtIn := []string{PaperRubric, LenientRubric, StrictRubric, RatingRubric}
	if slices.Contains(builtIn, nameOrPath) {
		return Rubric{name: nameOrPath}, nil
	}
	text, err := textfile.ReadFile(nameOrPath)
	if err != nil {
		return Rubric{}, fmt.Errorf("a rubric is %s or a prompt file: %w", strings.Join(builtIn, ", "), err)
	}
	r := Rubric{name: "file " + filepath.Base(nameOrPath), text: strings.ReplaceAll(string(text), "\r\n", "\n")}
	filled := r.fill(subject{Gold: "\x00gold", Answer: "\x00answer"})
	if !strings.Contains(filled, "\x00gold") || !strings.Contains(filled, "\x00answer") {
		return Rubric{}, fmt.Errorf("%s must hold {gold_answer} and {generated_answer}, and may hold {question}", nameOrPath)
	}
	return r, nil
}

// placeholder matches a field of a Python format string, or one of its escaped braces.
var placeholder = regexp.MustCompile(`\{\{\s*\w+\s*\}\}|\{\w+\}|\{\{|\}\}`)

// fill knows the names that published prompts give the three fields.
func (r Rubric) fill(s subject) string {
	return placeholder.ReplaceAllStringFunc(r.text, func(match string) string {
		switch strings.Trim(match, "{} ") {
		case "":
			return match[:1]
		case "question":
			return s.Question
		case "gold_answer", "golden_answer", "gold", "expected_answer", "ground_truth", "reference":
			return s.Gold
		case "generated_answer", "hypothesis", "response", "prediction", "predicted_answer":
			return s.Answer
		}
		return match
	})
}
