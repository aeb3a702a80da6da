package nemori

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// chat fills the roles with a chat model.
type chat struct {
	file   *base.File
	config Writing
	caller model.Caller
}

// How much of a message the model sees, in tokens.
const (
	topicTokens = 150 // enough to tell its subject
	storyTokens = 1500
)

// maskFrom is the size of an open segment from which its last message is hidden
// from Boundary, as that message often belongs to both topics.
const maskFrom = 6

func (c chat) transcript(positions []int, tokens int) []string {
	return excerpt.Transcript(base.Pick(c.file.Turns(), positions), tokens)
}

func (c chat) segment(ctx context.Context, run []int) (groups []group, _ error) {
	if c.config.Segmenter == ByBoundary {
		return c.boundaries(ctx, run)
	}
	reply, _, err := segmentPrompt.Run(ctx, c.caller, brief{Messages: c.transcript(run, topicTokens), Count: len(run)})
	var taken []int
	for _, e := range reply.Episodes {
		turns := lo.Without(base.Numbered(run, e.Indices), taken...)
		groups, taken = append(groups, group{turns, e.Topic}), append(taken, turns...)
	}
	return groups, err
}

// boundaries is segment for turns that arrive one at a time.
func (c chat) boundaries(ctx context.Context, run []int) ([]group, error) {
	turns := c.file.Turns()
	var groups []group
	start := 0
	for i := 1; i < len(run); i++ {
		open := run[start:i]
		// No message is shared across a silence: it would misdate the next episode.
		if len(open) == c.config.MaxEpisode || c.config.silence(turns[run[i-1]], turns[run[i]]) {
			groups, start = append(groups, group{turns: open}), i
			continue
		}
		if len(open) < 2 {
			continue
		}
		seen := open
		if len(open) >= maskFrom {
			seen = open[:len(open)-1]
		}
		shown := base.Union(seen, run[i:i+1])
		reply, _, err := boundaryPrompt.Run(ctx, c.caller, brief{Messages: c.transcript(shown, topicTokens), Count: len(shown)})
		if err != nil {
			return nil, err
		}
		if reply.ShouldEnd {
			groups, start = append(groups, group{open, reply.Topic}), start+len(seen)
		}
	}
	return append(groups, group{turns: run[start:]}), nil
}

func (c chat) narrate(ctx context.Context, g group) (episode, error) {
	told, _, err := narratePrompt.Run(ctx, c.caller, brief{Messages: c.transcript(g.turns, storyTokens), Topic: g.topic})
	return episode{Title: told.Title, Narrative: told.Content, Turns: g.turns}, err
}

func (chat) passage(e episode) string { return e.text() }

func (c chat) shown(e episode) shownEpisode {
	return shownEpisode{Day: excerpt.Date(c.file.Turns()[e.Turns[0]].At), Title: e.Title, Narrative: e.Narrative}
}

func (c chat) merge(ctx context.Context, e episode, candidates []episode) (int, episode, error) {
	b := brief{Episode: c.shown(e)}
	for i, x := range candidates {
		shown := c.shown(x)
		shown.Number, shown.Narrative = i+1, x.opening()
		b.Earlier = append(b.Earlier, shown)
	}
	reply, _, err := matchPrompt.Run(ctx, c.caller, b)
	if err != nil || reply.Target == 0 {
		return -1, e, err
	}
	b.Earlier = []shownEpisode{c.shown(candidates[reply.Target-1])}
	told, _, err := mergePrompt.Run(ctx, c.caller, b)
	return reply.Target - 1, episode{Title: told.Title, Narrative: told.Content}, err
}

// learn predicts and calibrates, or extracts while there is nothing to predict from.
func (c chat) learn(ctx context.Context, e episode, known []string) (learnt []statement, err error) {
	prompt, b := extractPrompt, brief{Episode: c.shown(e), Messages: c.transcript(e.Turns, storyTokens)}
	if len(known) > 0 {
		prompt = calibratePrompt
		if b.Prediction, _, err = predictPrompt.Run(ctx, c.caller, brief{Topic: e.Title, Known: known}); err != nil {
			return nil, err
		}
	}
	reply, _, err := prompt.Run(ctx, c.caller, b)
	for _, s := range reply.Statements {
		sources := base.Numbered(e.Turns, s.Messages)
		if len(sources) == 0 {
			sources = e.Turns
		}
		if text := strings.TrimSpace(s.Text); text != "" {
			learnt = append(learnt, statement{Text: text, Turns: sources})
		}
	}
	return learnt, err
}

// A brief is what the write path's templates can refer to. Each uses a part.
type brief struct {
	Messages   []string // lines; see package excerpt
	Count      int      // of the messages
	Topic      string
	Episode    shownEpisode
	Earlier    []shownEpisode
	Known      []string
	Prediction string
}

type shownEpisode struct {
	Number                int
	Day, Title, Narrative string
}

type segmentReply struct {
	Episodes []struct {
		Topic   string
		Indices []int
	}
}

type boundaryReply struct {
	Topic     string
	ShouldEnd bool `json:"should_end"`
}

type story struct{ Title, Content string }

// Validate keeps an empty reply from standing for an episode.
func (s *story) Validate() error {
	if strings.TrimSpace(s.Title) == "" || strings.TrimSpace(s.Content) == "" {
		return errors.New("the title or the content is empty")
	}
	return nil
}

type matchReply struct{ Target int }

// Check refuses an episode that was not offered.
func (r *matchReply) Check(b brief) error {
	if r.Target < 0 || r.Target > len(b.Earlier) {
		return fmt.Errorf("the target must be from 0 to %d", len(b.Earlier))
	}
	return nil
}

type statementsReply struct {
	Statements []struct {
		Text     string
		Messages []int
	}
}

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

// An Answerer has a chat model answer briefly from episodes and statements.
type Answerer struct {
	Caller model.Caller
}

type answerBrief struct {
	Question, Asked, Asker string
	Memories               []string // lines; see package excerpt
}

var answerPrompt = model.NewPrompt[answerBrief, base.Reply](prompts, model.Spec{
	Name: "nemori-answer", Role: "answer", MaxTokens: 600,
	Schema: `{"type": "object", "required": ["answer"], "properties": {"reasoning": {"type": "string"}, "answer": {"type": "string"}}}`,
})

// Answer implements [answer.Answerer].
func (a Answerer) Answer(ctx context.Context, r answer.Request) (answer.Result, error) {
	q := r.Question
	options := excerpt.Options{Question: q.Text, Pool: r.Evidence, Tokens: r.ContextTokens}
	reply, x, _, err := excerpt.Ask(ctx, answerPrompt, a.Caller, options, func(x excerpt.Excerpt) answerBrief {
		return answerBrief{q.Text, excerpt.Date(q.At), q.Asker, x.Lines}
	})
	if err != nil {
		return answer.Result{}, err
	}
	return reply.Result(x.Shown), nil
}
