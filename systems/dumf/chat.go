package dumf

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

const (
	messageTokens = 1500 // about 6,000 characters
	earlierTokens = 300
)

// A chunkBrief is what the write path's templates can refer to.
type chunkBrief struct {
	Earlier   string   // the message before the chunk, if it is in the same session
	Messages  []string // lines; see package excerpt
	Count     int      // of the messages
	Entities  []entity
	Relations []relation
}

type relation struct {
	Source, Type, Target string
	Strength             float64
}

// A passage is what a model drew from one of the messages that it was shown.
type passage struct {
	Message int // from 1
	Text    string
	Date    string `json:"event_time"` // only of a fact
}

func (p passage) among(messages int) bool { return p.Message >= 1 && p.Message <= messages }

type factsReply struct{ Facts []passage }

// Check keeps facts that would all be dropped from passing for a chunk that has none.
func (r *factsReply) Check(b chunkBrief) error {
	if len(r.Facts) > 0 && !slices.ContainsFunc(r.Facts, func(f passage) bool { return f.among(b.Count) }) {
		return fmt.Errorf("each fact's message must be a number from 1 to %d", b.Count)
	}
	return nil
}

// A graphReply holds entities, relations or both, as its prompt asks.
type graphReply struct {
	Entities  []entity
	Relations []relation
}

// extractByChat runs Facts, Entities, Relations and Check on a chunk of consecutive turns.
func (d *dumf) extractByChat(ctx context.Context, chunk []int) (record, error) {
	turns := d.file.Turns()
	b := chunkBrief{Messages: excerpt.Transcript(base.Pick(turns, chunk), messageTokens), Count: len(chunk)}
	if before := base.Previous(turns, chunk[0]); before != nil {
		b.Earlier = before.Speaker + ": " + excerpt.Focus(before.Content(), english.Terms(turns[chunk[0]].Text), earlierTokens)
	}
	reply, _, err := factsPrompt.Run(ctx, d.writer, b)
	if err != nil {
		return record{}, err
	}
	var r record
	for _, f := range reply.Facts {
		if f.among(len(chunk)) {
			at, text := chunk[f.Message-1], strings.TrimSpace(f.Text)
			parts := memory.Fact{Subject: turns[at].Speaker, Predicate: states, Object: text, Time: eventDate(f.Date, turns[at])}
			r.Facts = append(r.Facts, fact{Text: text, Parts: parts, Turns: []int{at}})
		}
	}
	for _, prompt := range []*model.Prompt[chunkBrief, graphReply]{entitiesPrompt, relationsPrompt, checkPrompt} {
		if prompt == relationsPrompt && len(b.Entities) < 2 {
			continue
		}
		found, _, err := prompt.Run(ctx, d.writer, b)
		if err != nil {
			return record{}, err
		}
		// The first entity of a name is the one kept, so corrections go in front.
		b.Entities, b.Relations = slices.Concat(found.Entities, b.Entities), append(b.Relations, found.Relations...)
	}
	r.Entities = b.Entities
	for _, x := range b.Relations {
		t := triple{Subject: x.Source, Relation: x.Type, Object: x.Target, Confidence: 0.85}
		if x.Strength >= 1 && x.Strength <= 10 {
			t.Confidence = x.Strength / 10
		}
		r.Triples = append(r.Triples, t)
	}
	return r, nil
}

// eventDate returns the model's date, unless it is none or can only have been made up.
func eventDate(date string, t memory.Turn) string {
	period, ok := dates.ParseISO(strings.TrimSpace(date))
	if !ok || t.At.IsZero() && !strings.Contains(t.Content(), strconv.Itoa(period.From.Year())) {
		return ""
	}
	return period.ISO()
}

//go:embed prompts
var prompts embed.FS

// Prompts returns the templates of the chat roles.
func Prompts() fs.FS { return model.Templates(prompts) }

// writingPrompts are those whose wording decides what is stored.
var writingPrompts = []string{"dumf-facts", "dumf-entities", "dumf-relations", "dumf-check"}

const (
	entitiesKey = `"entities": {"type": "array", "items": {"type": "object", "required": ["name", "type"], "properties": {
		"name": {"type": "string"}, "type": {"type": "string"}, "description": {"type": "string"}}}}`
	relationsKey = `"relations": {"type": "array", "items": {"type": "object", "required": ["source", "type", "target"], "properties": {
		"source": {"type": "string"}, "type": {"type": "string"}, "target": {"type": "string"}, "strength": {"type": "number"}}}}`
)

var (
	factsPrompt = prompt[chunkBrief, factsReply]("facts", "extract", `"facts"`, `"facts": {"type": "array", "items": {
		"type": "object", "required": ["message", "text"], "properties": {
			"message": {"type": "integer"}, "text": {"type": "string"}, "event_time": {"type": "string"}}}}`)
	entitiesPrompt  = prompt[chunkBrief, graphReply]("entities", "extract", `"entities"`, entitiesKey)
	relationsPrompt = prompt[chunkBrief, graphReply]("relations", "extract", `"relations"`, relationsKey)
	checkPrompt     = prompt[chunkBrief, graphReply]("check", "extract", `"entities", "relations"`, entitiesKey+","+relationsKey)

	expandPrompt = prompt[questionBrief, expandReply]("expand", "refine", `"keywords"`,
		`"keywords": {"type": "array", "items": {"type": "string"}}`)
	snippetsPrompt = prompt[questionBrief, snippetsReply]("snippets", "refine", `"extracts"`, `"extracts": {"type": "array", "items": {
		"type": "object", "required": ["message", "text"], "properties": {"message": {"type": "integer"}, "text": {"type": "string"}}}}`)
	classifyPrompt = prompt[questionBrief, classifyReply]("classify", "refine", `"kind"`,
		`"kind": {"type": "string", "enum": ["counting", "temporal", "comparison", "preference", "insufficient", "factual"]}`)
	answerPrompt = prompt[questionBrief, base.Reply]("answer", "answer", `"answer"`,
		`"reasoning": {"type": "string"}, "evidence": {"type": "array", "items": {"type": "integer"}}, "answer": {"type": "string"}`)
)

// prompt returns a prompt whose reply is an object with the given properties.
func prompt[In, Out any](name, role, required, properties string) *model.Prompt[In, Out] {
	schema := `{"type": "object", "required": [` + required + `], "properties": {` + properties + `}}`
	return model.NewPrompt[In, Out](prompts, model.Spec{Name: "dumf-" + name, Role: role, MaxTokens: 2500, Schema: schema})
}

// A questionBrief is what the read path's templates can refer to. Each uses a part.
type questionBrief struct {
	Question, Asked, Asker string
	Kind                   kind
	Lines                  []string // evidence or messages; see package excerpt
	Hints                  []string
}
