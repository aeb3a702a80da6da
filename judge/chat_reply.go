package judge

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// readLabel accepts a verdict only as a whole word with nothing beside it.
func readLabel(label, reason string) (Verdict, error) {
	switch strings.ToLower(strings.Trim(label, " \t\r*_`\"'.!#[]")) {
	case "correct", "yes", "true":
		return Verdict{Correct: true, Reason: reason}, nil
	case "wrong", "incorrect", "no", "false":
		return Verdict{Reason: reason}, nil
	}
	return Verdict{}, fmt.Errorf("%.40q is not a verdict", label)
}

type verdictReply struct{ Reason, Verdict string }

func (r verdictReply) verdict() (Verdict, error) { return readLabel(r.Verdict, r.Reason) }

func (r verdictReply) Validate() error {
	_, err := r.verdict()
	return err
}

type ratingReply struct {
	Reason string
	Rating int
}

func (r ratingReply) verdict() (Verdict, error) {
	return Verdict{Correct: r.Rating >= 4, Rating: r.Rating, Reason: r.Reason}, r.Validate()
}

func (r ratingReply) Validate() error {
	if r.Rating < 1 || r.Rating > 5 {
		return fmt.Errorf("the rating %d is not from 1 to 5", r.Rating)
	}
	return nil
}

// A freeReply answers a user's prompt, whose format we do not set.
type freeReply string

var (
	flatObject  = regexp.MustCompile(`\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}`)
	labelPrefix = regexp.MustCompile(`(?i)^[\s*#]*(?:final )?(?:label|verdict|answer|result|grade)[\s*]*:`)
)

func (r freeReply) verdict() (Verdict, error) {
	text := strings.TrimSpace(string(r))
	// The last line comes first: JSON above it may be quoted from the prompt or the answer.
	lastLine := strings.LastIndex(text, "\n") + 1
	verdict, err := readLabel(labelPrefix.ReplaceAllString(text[lastLine:], ""), strings.TrimSpace(text[:lastLine]))
	if err == nil {
		return verdict, nil
	}
	for _, object := range slices.Backward(flatObject.FindAllString(text, -1)) {
		var fields struct{ Label, Verdict, Correct any }
		if json.Unmarshal([]byte(object), &fields) != nil {
			continue
		}
		for _, label := range []any{fields.Label, fields.Verdict, fields.Correct} {
			if label != nil {
				return readLabel(fmt.Sprint(label), "")
			}
		}
	}
	return verdict, err
}

func (r freeReply) Validate() error {
	_, err := r.verdict()
	return err
}
