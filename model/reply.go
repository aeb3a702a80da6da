package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kaptinlin/jsonrepair"
)

var (
	errEmpty     = errors.New("the reply has no text")
	errCutOff    = errors.New("the reply was cut off")
	errNoRoom    = errors.New("the token limit was used up before any answer was written")
	errNoJSON    = errors.New("the reply holds no JSON object")
	errAmbiguous = errors.New("the reply holds several JSON objects that disagree")
	errMalformed = errors.New("the reply's JSON is malformed")
)

// readReply returns the JSON value that a reply plainly means, in the form that
// s asks for. With no schema that is the reply's text, as a JSON string.
func readReply(reply Reply, s *schema) (json.RawMessage, error) {
	text := withoutReasoning(reply.Text)
	switch {
	case text == "" && reply.CutOff:
		return nil, errNoRoom
	case text == "":
		return nil, errEmpty
	case s == nil && reply.CutOff:
		return nil, errCutOff
	case s == nil:
		return json.Marshal(text)
	}
	candidates, err := findJSON(text)
	if err != nil {
		return nil, err
	}
	// A reply that was cut off may be all reasoning, if the chat template wrote the
	// opening tag. What that holds is a draft, so only a value that comes first counts.
	if reply.CutOff && (len(candidates) == 0 || !strings.HasPrefix(strings.TrimLeft(text, fenceOpening), candidates[0].text)) {
		return nil, errCutOff
	}
	return choose(candidates, s)
}

// choose returns the one answer among a reply's JSON values.
func choose(candidates []candidate, s *schema) (json.RawMessage, error) {
	type attempt struct {
		value json.RawMessage
		err   error
	}
	var fenced, bare []attempt
	unrelated := errNoJSON
	for _, c := range candidates {
		value, meant, err := s.read(c.text)
		switch {
		case !meant:
			unrelated = err
		case c.fenced:
			fenced = append(fenced, attempt{value, err})
		default:
			bare = append(bare, attempt{value, err})
		}
	}
	// A fence marks the answer; objects in the prose around it are commentary.
	attempts := fenced
	if len(attempts) == 0 {
		attempts = bare
	}
	if len(attempts) == 0 {
		return nil, unrelated
	}
	// If the last word is unreadable, an earlier one does not stand in for it.
	last := attempts[len(attempts)-1]
	if last.err == nil && slices.ContainsFunc(attempts, func(a attempt) bool { return a.err == nil && !bytes.Equal(a.value, last.value) }) {
		return nil, errAmbiguous
	}
	return last.value, last.err
}

var (
	reasoningStart = regexp.MustCompile(`(?i)^(<(think|thinking|thought|reasoning)>|\[think\])`)
	reasoningEnd   = regexp.MustCompile(`(?i)</(think|thinking|thought|reasoning)>|\[/think\]`)
)

// withoutReasoning drops what a model wrote to itself before its answer.
func withoutReasoning(text string) string {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	// Some chat templates write the opening tag themselves, so only the closing
	// one is seen. One inside a JSON string is data.
	if !reasoningStart.MatchString(text) {
		end := reasoningEnd.FindStringIndex(text)
		if end == nil || insideJSON(text[:end[0]]) {
			return text
		}
		text = strings.TrimSpace(text[end[1]:])
	}
	for reasoningStart.MatchString(text) {
		end := reasoningEnd.FindStringIndex(text)
		if end == nil {
			return ""
		}
		text = strings.TrimSpace(text[end[1]:])
	}
	return text
}

func insideJSON(prefix string) bool {
	_, err := findJSON(prefix)
	return errors.Is(err, errCutOff)
}

const (
	maxCandidates  = 64       // JSON values considered in one reply
	maxRepairBytes = 64 << 10 // repair takes more than linear time
	maxDepth       = 64
)

// fenceOpening holds the characters that come before a fence's content.
const fenceOpening = "`jsonJSON \t\r\n"

// A candidate is a JSON value in a reply, which may have slips.
type candidate struct {
	text   string
	fenced bool
}

var (
	objectStart = regexp.MustCompile(`^\{\s*(["'}]|//|\w+\s*:|$)`)
	// A bracket in prose is usually a citation or a remark, so a list must hold
	// objects or strings, or be empty and open the reply or a fence.
	listStart = regexp.MustCompile(`^\[\s*["'{]`)
	emptyList = regexp.MustCompile(`^\[\s*]`)
)

// findJSON returns the outermost objects and lists in text. One that never
// closes is an error: what lies inside it is only a part of the answer.
func findJSON(text string) ([]candidate, error) {
	var found []candidate
	fenced, opening := false, 0 // opening is where the reply or the fence's content begins
	for i := 0; i < len(text); {
		rest := text[i:]
		switch {
		case strings.HasPrefix(rest, "```"):
			fenced = !fenced
			i = len(text) - len(strings.TrimLeft(rest, fenceOpening))
			opening = i
		case rest[0] == '{' && objectStart.MatchString(rest),
			rest[0] == '[' && (listStart.MatchString(rest) || i == opening && emptyList.MatchString(rest)):
			n, err := valueLength(rest)
			if err != nil {
				return nil, err
			}
			if len(found) == maxCandidates {
				return nil, errAmbiguous
			}
			found = append(found, candidate{rest[:n], fenced})
			i += n
		default:
			i++
		}
	}
	return found, nil
}

// valueLength returns the length of the bracketed value that text starts with.
func valueLength(text string) (int, error) {
	var quote, previous byte // previous is the last byte outside a string that is not a space
	depth := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote != 0:
			switch c {
			case '\\':
				i++
			case quote:
				quote = 0
			}
			continue
		case c == '"', c == '\'' && strings.IndexByte("{[,:", previous) >= 0:
			quote = c
		case c == '{', c == '[':
			if depth++; depth > maxDepth {
				return 0, errMalformed
			}
		case c == '}', c == ']':
			if depth--; depth == 0 {
				return i + 1, nil
			}
		}
		if c > ' ' {
			previous = c
		}
	}
	return 0, errCutOff
}

// decodeLoosely decodes a complete value, mending slips such as single quotes
// and trailing commas. Numbers keep their spelling.
func decodeLoosely(text string) (value any, err error) {
	if !json.Valid([]byte(text)) {
		if len(text) > maxRepairBytes {
			return nil, errMalformed
		}
		if text, err = jsonrepair.Repair(text); err != nil {
			return nil, errMalformed
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return value, nil
}
