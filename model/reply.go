package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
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
	stray := errNoJSON
	for _, c := range candidates {
		value, err := s.read(c.text)
		switch {
		case err != nil && !s.resembles(c.text):
			stray = err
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
		return nil, stray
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
