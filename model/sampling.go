package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Sampling is what the user insists on in a chat request. Unlike a prompt's own
// defaults, none of it is changed to suit a server. The zero value sets nothing.
type Sampling struct {
	Temperature *float64 `json:"temperature"`
	// Seed is that of the first repeat. Each later one adds 1, or they would all be the same.
	Seed            *int   `json:"seed"`
	ReasoningEffort string `json:"reasoning_effort"`
	MaxTokens       int    `json:"max_tokens"` // hidden reasoning included
	// ExtraBody is a JSON object that is merged into the request's body. A null in it removes a key.
	ExtraBody string `json:"extra_body"`
}

// Efforts lists the levels of reasoning that some provider knows.
var Efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Or fills in from usual whatever s does not set.
func (s Sampling) Or(usual Sampling) Sampling {
	return Sampling{
		cmp.Or(s.Temperature, usual.Temperature), cmp.Or(s.Seed, usual.Seed), cmp.Or(s.ReasoningEffort, usual.ReasoningEffort),
		cmp.Or(s.MaxTokens, usual.MaxTokens), cmp.Or(s.ExtraBody, usual.ExtraBody),
	}
}

// Validate reports a setting that no server would take, or that would falsify a run's record.
func (s Sampling) Validate() error {
	var body map[string]json.RawMessage
	switch {
	case s.Temperature != nil && !(*s.Temperature >= 0), s.MaxTokens < 0:
		return errors.New("temperature and max_tokens cannot be negative")
	case s.ReasoningEffort != "" && !slices.Contains(Efforts, s.ReasoningEffort):
		return fmt.Errorf("reasoning_effort is one of %s, not %q", strings.Join(Efforts, ", "), s.ReasoningEffort)
	case s.ExtraBody != "" && (json.Unmarshal([]byte(s.ExtraBody), &body) != nil || body == nil):
		return errors.New(`extra_body is a JSON object, such as {"top_p": 0.9}`)
	}
	for _, key := range []string{"model", "messages", "contents"} {
		if body[key] != nil {
			return fmt.Errorf("extra_body may not set %q: name the model with --model, and change prompts with --prompts", key)
		}
	}
	for key, set := range map[string]bool{"temperature": s.Temperature != nil, "seed": s.Seed != nil, "reasoning_effort": s.ReasoningEffort != "", "max_tokens": s.MaxTokens != 0} {
		if set && body[key] != nil {
			return fmt.Errorf("%s would have no effect, since extra_body has it too", key)
		}
	}
	return nil
}

// String is what is set, as in "temperature=0.7, seed=1".
func (s Sampling) String() string {
	var parts []string
	add := func(name string, value any, set bool) {
		if set {
			text, _ := json.Marshal(value) // a valid Sampling has a JSON form
			parts = append(parts, name+"="+strings.Trim(string(text), `"`))
		}
	}
	add("temperature", s.Temperature, s.Temperature != nil)
	add("seed", s.Seed, s.Seed != nil)
	add("reasoning_effort", s.ReasoningEffort, s.ReasoningEffort != "")
	add("max_tokens", s.MaxTokens, s.MaxTokens != 0)
	add("extra_body", json.RawMessage(s.ExtraBody), s.ExtraBody != "")
	return strings.Join(parts, ", ")
}

// After puts what is set behind a model's name.
func (s Sampling) After(name string) string {
	if s == (Sampling{}) {
		return name
	}
	return name + " (" + s.String() + ")"
}

type repeatKey struct{}

// WithRepeat returns a context whose chat calls are seeded and cached apart from
// those of every other n, so that a run can be asked afresh and still resume.
func WithRepeat(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, repeatKey{}, n)
}

// Repeat returns the n of [WithRepeat], or 0.
func Repeat(ctx context.Context) int {
	n, _ := ctx.Value(repeatKey{}).(int)
	return n
}
