package iris

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

//go:embed prompts
var prompts embed.FS

// Prompts returns the templates of the chat roles.
func Prompts() fs.FS { return model.Templates(prompts) }

// Chat fills the loop's roles with a chat model.
type Chat struct {
	Caller model.Caller
}

// brief is what the templates can refer to.
type brief struct {
	Question, Asked string // Asked is the question's date, if known
	Asker           string
	Temporal        bool
	Entities        []Entity
	Queries         []string
	Evidence        []string // lines; see package excerpt
	HasNew          bool     // some lines are marked as new
	Missing         string
	Advice          string // how to write the next query
}

func (s State) brief(x excerpt.Excerpt) brief {
	return brief{
		Question: s.Question.Text + s.Choices, Asked: excerpt.Date(s.Question.At), Asker: s.Question.Asker, Temporal: s.Temporal,
		Entities: s.Entities, Queries: s.Queries, Evidence: x.Lines,
		Missing: s.Verdict.Missing, Advice: s.strategy().Advice,
	}
}

var entitiesPrompt = model.NewPrompt[brief, struct {
	Entities []string `json:"entities"`
}](prompts, model.Spec{Name: "entities", Role: "entities", MaxTokens: 150, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["entities"],
	"properties": {"entities": {"type": "array", "items": {"type": "string"}}}}`})

// FindEntities lists what the question names.
func (c Chat) FindEntities(ctx context.Context, q memory.Question) ([]string, error) {
	reply, _, err := entitiesPrompt.Run(ctx, c.Caller, brief{Question: q.Text})
	return reply.Entities, err
}

type verdictReply struct {
	Cited      []int   `json:"cited"`
	Missing    string  `json:"missing"`
	Tier       string  `json:"tier"`
	Confidence float64 `json:"confidence"`
	NextQuery  string  `json:"next_query"`
}

var tiersByName = map[string]memory.Tier{
	"EXACT": memory.Exact, "INFERRABLE": memory.Inferrable,
	"PARTIAL": memory.Partial, "NONE": memory.None, "YES": memory.Exact, "NO": memory.Partial,
}

func (r *verdictReply) tier() memory.Tier {
	return tiersByName[strings.ToUpper(strings.TrimSpace(r.Tier))]
}

// Validate makes a reply that is no verdict an error rather than a PARTIAL.
func (r *verdictReply) Validate() error {
	if r.tier() == "" {
		return fmt.Errorf("unknown tier %q", r.Tier)
	}
	if !isShare(r.Confidence) {
		return fmt.Errorf("confidence %v is not from 0 to 1", r.Confidence)
	}
	return nil
}

type assessBrief struct {
	brief
	Tiers     bool // else a yes or a no
	WantQuery bool
}

// The tier comes after the findings, so that the model reads before it rules.
func newAssessPrompt(tiers string) *model.Prompt[assessBrief, verdictReply] {
	return model.NewPrompt[assessBrief, verdictReply](prompts, model.Spec{Name: "assess", Role: "assess", MaxTokens: 400, Schema: `{
	"type": "object", "additionalProperties": false,
	"required": ["cited", "missing", "tier", "confidence", "next_query"],
	"properties": {
		"cited": {"type": ["array", "null"], "items": {"type": "integer"}},
		"missing": {"type": ["string", "null"]},
		"tier": {"type": "string", "enum": [` + tiers + `]},
		"confidence": {"type": "number"},
		"next_query": {"type": ["string", "null"]}}}`})
}

// assessPrompts has a prompt for each value of Config.Tiers.
var assessPrompts = map[bool]*model.Prompt[assessBrief, verdictReply]{
	true:  newAssessPrompt(`"EXACT", "INFERRABLE", "PARTIAL", "NONE"`),
	false: newAssessPrompt(`"YES", "NO"`),
}

// Assess judges the pool and names what it lacks.
func (c Chat) Assess(ctx context.Context, s State) (Verdict, error) {
	options := excerpt.Options{Question: s.Question.Text, Pool: s.Pool, Tokens: s.Config.ContextTokens}
	if s.Round > 1 {
		options.Fresh = s.Fresh
	}
	wantQuery := s.Config.CombineCalls && s.Config.Diagnosis
	reply, x, exchange, err := excerpt.Ask(ctx, assessPrompts[s.Config.Tiers], c.Caller, options, func(x excerpt.Excerpt) assessBrief {
		in := assessBrief{brief: s.brief(x), Tiers: s.Config.Tiers, WantQuery: wantQuery}
		in.HasNew = len(options.Fresh) > 0
		return in
	})
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{
		Tier: reply.tier(), Confidence: reply.Confidence, Support: reply.Confidence,
		Missing: unlessNone(reply.Missing), Cited: x.Cited(reply.Cited), Exchange: memory.Exchange(exchange),
	}
	// There is always a search, or the loop would spend a call on the Refiner.
	switch query := unquote(cmp.Or(unlessNone(reply.NextQuery), v.Missing)); {
	case wantQuery && s.Config.Moves.any():
		v.Searches = []Search{{Move: memory.MovePart, Text: query}, {Move: memory.MoveMore, From: v.Cited}}
	case wantQuery:
		v.Searches = s.reworded(query)
	}
	return v, nil
}

// unlessNone reads the ways in which models say "nothing" as nothing.
func unlessNone(text string) string {
	text = strings.TrimSpace(text)
	if slices.Contains([]string{"none", "nothing", "n/a", "null", "-"}, strings.ToLower(strings.TrimSuffix(text, "."))) {
		return ""
	}
	return text
}

var refinePrompt = model.NewPrompt[brief, struct {
	Query string `json:"query"`
}](prompts, model.Spec{Name: "refine", Role: "refine", MaxTokens: 150, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["query"],
	"properties": {"query": {"type": "string"}}}`})

// refinerTokens of the best evidence let the refiner hop through a name that
// the first search turned up.
const refinerTokens = 600

// Refine writes a query aimed at what is missing.
func (c Chat) Refine(ctx context.Context, s State) (Refinement, error) {
	options := excerpt.Options{Question: s.Question.Text, Tokens: refinerTokens}
	if s.Config.Diagnosis {
		options.Pool = s.Pool
	}
	reply, _, exchange, err := excerpt.Ask(ctx, refinePrompt, c.Caller, options, s.brief)
	return Refinement{Query: reply.Query, Exchange: memory.Exchange(exchange)}, err
}

var reasonPrompt = model.NewPrompt[brief, struct {
	Steps []string `json:"steps"`
}](prompts, model.Spec{Name: "reason", Role: "reason", MaxTokens: 500, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["steps"],
	"properties": {"steps": {"type": "array", "items": {"type": "string"}}}}`})

// Reason sets out the steps from the evidence to an answer.
func (c Chat) Reason(ctx context.Context, s State) ([]string, error) {
	options := excerpt.Options{Question: s.Question.Text, Pool: s.Pool, Tokens: s.Config.ContextTokens}
	reply, _, _, err := excerpt.Ask(ctx, reasonPrompt, c.Caller, options, s.brief)
	return slices.DeleteFunc(reply.Steps, func(step string) bool { return unlessNone(step) == "" }), err
}

// A strategy is a way of writing the next query.
type strategy struct{ Name, Advice string }

// Each round casts wider than the one before.
var (
	generalStrategies = []strategy{
		{"general_1", "Use the names and the key terms that a message stating the missing fact would contain."},
		{"general_2", "Aim at events or attributes next to the missing fact, using names that the evidence has turned up."},
		{"general_3", "Use synonyms, or a broader category, or likely examples of the thing asked for."},
	}
	temporalStrategies = []strategy{
		{"temporal_1", "Name the event, with the words that would date it in speech, such as yesterday, ago, last or next."},
		{"temporal_2", "Aim at the event's start or end, or at what came just before or after it."},
		{"temporal_3", "Aim at the wider story that the event belongs to, such as plans for it or later looks back on it."},
	}
	genericStrategy = strategy{"generic", "Say the question again in other words."}
)

// strategy is picked by rule from the round and the kind of question.
func (s State) strategy() strategy {
	if !s.Config.Diagnosis {
		return genericStrategy
	}
	list := generalStrategies
	if s.Temporal {
		list = temporalStrategies
	}
	return list[min(s.Round, len(list))-1]
}

// unquote strips the quotes that models like to put round a query.
func unquote(query string) string {
	query = strings.TrimSpace(query)
	for _, quote := range []string{`"`, `'`} {
		if len(query) > 1 && strings.HasPrefix(query, quote) && strings.HasSuffix(query, quote) && strings.Count(query, quote) == 2 {
			return strings.TrimSpace(query[1 : len(query)-1])
		}
	}
	return query
}
