package nemori

import (
	"embed"
	"io/fs"

	"github.com/evimem-go/evimem/model"
)

//go:embed prompts
var prompts embed.FS

// Prompts returns the templates of the chat roles.
func Prompts() fs.FS { return model.Templates(prompts) }

// writingPrompts are those whose wording decides what is stored.
var writingPrompts = []string{
	"nemori-segment", "nemori-boundary", "nemori-narrate", "nemori-match", "nemori-merge",
	"nemori-predict", "nemori-calibrate", "nemori-extract",
}

const (
	storySchema = `{"type": "object", "required": ["title", "content"], "properties": {
		"title": {"type": "string"}, "content": {"type": "string"}}}`
	statementsSchema = `{"type": "object", "required": ["statements"], "properties": {"statements": {"type": "array", "items": {
		"type": "object", "required": ["text"], "properties": {
			"text": {"type": "string"}, "messages": {"type": "array", "items": {"type": "integer"}}}}}}}`
)

var (
	segmentPrompt = writing[segmentReply]("segment", `{"type": "object", "required": ["episodes"], "properties": {
		"episodes": {"type": "array", "items": {"type": "object", "required": ["indices"], "properties": {
			"topic": {"type": "string"}, "indices": {"type": "array", "items": {"type": "integer"}}}}}}}`)
	boundaryPrompt = writing[boundaryReply]("boundary", `{"type": "object", "required": ["should_end"], "properties": {
		"topic": {"type": "string"}, "reasoning": {"type": "string"}, "should_end": {"type": "boolean"}}}`)
	narratePrompt = writing[story]("narrate", storySchema)
	matchPrompt   = writing[matchReply]("match", `{"type": "object", "required": ["target"], "properties": {
		"reason": {"type": "string"}, "target": {"type": "integer"}}}`)
	mergePrompt     = writing[story]("merge", storySchema)
	predictPrompt   = writing[string]("predict", "")
	calibratePrompt = writing[statementsReply]("calibrate", statementsSchema)
	extractPrompt   = writing[statementsReply]("extract", statementsSchema)
)

func writing[Reply any](name, schema string) *model.Prompt[brief, Reply] {
	return model.NewPrompt[brief, Reply](prompts, model.Spec{Name: "nemori-" + name, Role: "extract", MaxTokens: 2000, Schema: schema})
}
