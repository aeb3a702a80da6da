package model

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/kaptinlin/jsonrepair"
)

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
		if text, err = repair(text); err != nil {
			return nil, err
		}
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	return value, nil
}

func repair(text string) (string, error) {
	if len(text) > maxRepairBytes {
		return "", errMalformed
	}
	repaired, err := jsonrepair.Repair(text)
	if err != nil {
		return "", errMalformed
	}
	return repaired, nil
}
