package remote

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/model"
)

// thinkingRoom is added to the token limit of a model that reasons before it
// answers, since the limit covers both.
const thinkingRoom = 8192

// A Format is a way to ask for JSON. Each is weaker than the one before.
type Format int

// The formats, in the order in which they are tried.
const (
	JSONSchema Format = iota
	JSONObject
	PlainText
)

// A Limit is a way to state the token limit.
type Limit int

// The limits, in the order in which they are tried.
const (
	MaxTokens Limit = iota
	MaxCompletionTokens
	NoLimit
)

// An Effort is how much hidden reasoning is asked for. Every role gets the least
// that the model takes: the prompts ask for their steps in the reply.
type Effort int

// The efforts, in the order in which they are tried.
const (
	NoReasoning Effort = iota
	MinimalEffort
	LowEffort
	DefaultEffort // none is named, so the server chooses
)

// String is the level's name on the wire.
func (e Effort) String() string { return [...]string{"none", "minimal", "low", "default"}[e] }

// A Dialect is what a server was found to need for one model. Names say nothing
// about that, since a deployment can be called anything.
type Dialect struct {
	Format        Format
	Limit         Limit
	Effort        Effort
	NoTemperature bool
	NoSystem      bool // the system text goes into the user's message
	Thinks        bool
}

// merge combines what concurrent calls have learnt.
func (d Dialect) merge(other Dialect) Dialect {
	return Dialect{
		Format:        max(d.Format, other.Format),
		Limit:         max(d.Limit, other.Limit),
		Effort:        max(d.Effort, other.Effort),
		NoTemperature: d.NoTemperature || other.NoTemperature,
		NoSystem:      d.NoSystem || other.NoSystem,
		Thinks:        d.Thinks || other.Thinks,
	}
}

// fit rewrites a request's text and size for the dialect. What it returns beside
// the request is the dialect as it bears on this request.
func (d Dialect) fit(req model.Request) (model.Request, Dialect) {
	switch {
	case req.Schema == nil:
		d.Format = PlainText
	case d.Format != JSONSchema:
		req.System = strings.TrimSpace(req.System + "\n\n" + model.SchemaInWords(req.Schema))
	}
	if d.NoSystem {
		req.System, req.User = "", strings.TrimSpace(req.System+"\n\n"+req.User)
	}
	s := req.Sampling
	if s.Temperature != nil {
		req.Temperature, d.NoTemperature = *s.Temperature, false
	}
	switch {
	case s.MaxTokens > 0:
		req.MaxTokens, d.Limit, d.Thinks = s.MaxTokens, min(d.Limit, MaxCompletionTokens), false
	case req.MaxTokens == 0:
		d.Limit = NoLimit
	case d.Thinks || s.ReasoningEffort != "" && s.ReasoningEffort != NoReasoning.String():
		req.MaxTokens += thinkingRoom
	}
	req.System, req.User = validText(req.System), validText(req.User)
	return req, d
}

// Level is the reasoning effort to name in a request, or empty for none.
func (d Dialect) Level(req model.Request) string {
	if req.Sampling.ReasoningEffort != "" || d.Effort == DefaultEffort {
		return req.Sampling.ReasoningEffort
	}
	return d.Effort.String()
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

var (
	saysFormat      = regexp.MustCompile(`(?i)response_?(format|mime_?type)|json.?(schema|object|mode)|structured.output|grammar|guided`)
	saysLimit       = regexp.MustCompile(`(?i)max_?(completion_?|output_?|new_?)?tokens`)
	saysOutOfRange  = regexp.MustCompile(`(?i)\brange\b|at most|less than|must be <`)
	saysTemperature = regexp.MustCompile(`(?i)temperature`)
	saysEffort      = regexp.MustCompile(`(?i)reasoning|effort|think`)
	saysLevel       = regexp.MustCompile(`(?i)\b(none|minimal|low|mandatory)\b`)
	saysSystem      = regexp.MustCompile(`(?i)system.?(role|message|instruction|prompt)|'system'|developer instruction|roles must alternate`)
)

// adapt changes the dialect, or failing that this one request, in answer to a
// rejection. It reports false when nothing is left to try but the user's own settings.
func (d *Dialect) adapt(req *model.Request, f *failure) bool {
	_, sent := d.fit(*req)
	message, tooLong := f.message, f.tooLong()
	fixedLimit, freeEffort := req.Sampling.MaxTokens > 0, req.Sampling.ReasoningEffort == "" && d.Effort != DefaultEffort
	switch {
	case sent.Format != PlainText && saysFormat.MatchString(message):
		d.Format++
	case sent.Limit != NoLimit && (tooLong || saysLimit.MatchString(message) && saysOutOfRange.MatchString(message)):
		req.MaxTokens = 0 // the prompt may fit without the room kept for the reply
		return !fixedLimit
	case tooLong:
		return false
	case sent.Limit != NoLimit && saysLimit.MatchString(message):
		d.Limit, d.Thinks = sent.Limit+1, true
		return !fixedLimit || d.Limit != NoLimit
	case !sent.NoTemperature && saysTemperature.MatchString(message):
		d.NoTemperature = true
		return req.Sampling.Temperature == nil
	case !d.NoSystem && saysSystem.MatchString(message):
		d.NoSystem = true
	case freeEffort && saysEffort.MatchString(message) && saysLevel.MatchString(message):
		d.Effort++
		d.Thinks = true
	// The likeliest causes of a rejection that names none come last.
	case freeEffort:
		d.Effort = DefaultEffort
	case sent.Format != PlainText:
		d.Format++
	default:
		return false
	}
	return true
}

const effortNote = "reasoning effort "

// changes lists how a request was sent in d rather than in the provider's usual dialect.
func (d Dialect) changes(usual Dialect, req model.Request) []string {
	var list []string
	note := func(changed bool, what string) {
		if changed {
			list = append(list, what)
		}
	}
	note(req.Schema != nil && d.Format == JSONObject, "JSON mode in place of a schema")
	note(req.Schema != nil && d.Format == PlainText, "no response format")
	note(d.Limit == MaxCompletionTokens && usual.Limit == MaxTokens, "max_completion_tokens in place of max_tokens")
	note(d.Limit == NoLimit && req.MaxTokens > 0, "no token limit")
	note(d.Effort != usual.Effort && req.Sampling.ReasoningEffort == "", effortNote+d.Effort.String())
	note(d.NoTemperature, "no temperature")
	note(d.NoSystem, "no system message")
	note(d.Thinks && !usual.Thinks && d.Limit != NoLimit, "extra room for reasoning")
	return list
}

// StrictSchema rewrites a schema for a server that enforces it, as OpenAI's strict mode does: an object
// must require all its properties and allow no others. Properties keep their
// order, since that is the order in which the model writes them. What cannot be
// read is passed on for the server to judge.
func StrictSchema(schema json.RawMessage) json.RawMessage {
	var node Object
	if json.Unmarshal(schema, &node) != nil || node == nil {
		return schema
	}
	if items, ok := node["items"]; ok {
		node["items"] = StrictSchema(items)
	}
	if properties := node["properties"]; bytes.HasPrefix(properties, []byte("{")) {
		// It has just been read as JSON, so nothing below can fail.
		decoder, names, members := json.NewDecoder(bytes.NewReader(properties)), []json.Token{}, [][]byte{}
		for _, _ = decoder.Token(); decoder.More(); {
			var property json.RawMessage
			name, _ := decoder.Token()
			_ = decoder.Decode(&property)
			quoted, _ := json.Marshal(name)
			names, members = append(names, name), append(members, fmt.Appendf(quoted, ":%s", StrictSchema(property)))
		}
		node["properties"] = fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
		node.Set("required", names)
		node.Set("additionalProperties", false)
	}
	strict, _ := json.Marshal(node)
	return strict
}
