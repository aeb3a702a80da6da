package iris

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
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
	queries := s.Queries
	if s.Config.Moves.any() {
		queries = nil
		for _, made := range s.Searches {
			made.Query.Like, made.Query.Exclude = nil, nil // IDs mean nothing to a model
			queries = append(queries, string(made.Move)+": "+made.Query.String())
		}
	}
	return brief{
		Question: s.Question.Text, Asked: excerpt.Date(s.Question.At), Asker: s.Question.Asker, Temporal: s.Temporal,
		Entities: s.Entities, Queries: queries, Evidence: x.Lines,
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
	Cited      []int         `json:"cited"`
	Missing    string        `json:"missing"`
	Tier       string        `json:"tier"`
	Confidence float64       `json:"confidence"`
	NextQuery  string        `json:"next_query"`
	Searches   []searchReply `json:"searches"`
}

type searchReply struct {
	Move     memory.Move `json:"move"`
	Text     string      `json:"text"`
	Messages []int       `json:"messages"`
}

// mostSearches bounds a round, whatever a model asks for.
const mostSearches = 3

// search reads a model's choice. Code resolves a period, as models are poor at dates.
func (r searchReply) search(s State, x excerpt.Excerpt) Search {
	search := Search{Move: r.Move, From: x.Cited(r.Messages)}
	switch text := unquote(r.Text); r.Move {
	case memory.MoveSpeaker:
		search.Speaker = text
		for _, t := range memory.Sources(s.Pool) {
			if len(english.Named(text, []string{t.Speaker})) > 0 {
				search.Speaker = t.Speaker
			}
		}
	case memory.MovePeriod:
		for _, m := range dates.Find(text, s.Question.At) {
			if !m.Period.IsZero() {
				search.Since, search.Until = cmp.Or(search.Since, m.Period.From), m.Period.To
			}
		}
	default:
		search.Text = text
	}
	return search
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
	Typed     bool  // the reply is to choose searches rather than write a query
	Moves     Moves // those that the reply may choose
}

// The tier comes after the findings, so that the model reads before it rules.
func newAssessPrompt(tiers, nextKey, nextSchema string) *model.Prompt[assessBrief, verdictReply] {
	return model.NewPrompt[assessBrief, verdictReply](prompts, model.Spec{Name: "assess", Role: "assess", MaxTokens: 400, Schema: `{
	"type": "object", "additionalProperties": false,
	"required": ["cited", "missing", "tier", "confidence", "` + nextKey + `"],
	"properties": {
		"cited": {"type": ["array", "null"], "items": {"type": "integer"}},
		"missing": {"type": ["string", "null"]},
		"tier": {"type": "string", "enum": [` + tiers + `]},
		"confidence": {"type": "number"},
		"` + nextKey + `": ` + nextSchema + `}}`})
}

const (
	fourTiers, twoTiers = `"EXACT", "INFERRABLE", "PARTIAL", "NONE"`, `"YES", "NO"`

	querySchema    = `{"type": ["string", "null"]}`
	searchesSchema = `{"type": ["array", "null"], "items": {
		"type": "object", "additionalProperties": false, "required": ["move", "text", "messages"],
		"properties": {
			"move": {"type": "string", "enum": ["part", "after", "period", "speaker", "name", "linked", "more", "stop"]},
			"text": {"type": ["string", "null"]},
			"messages": {"type": ["array", "null"], "items": {"type": "integer"}}}}}`
	// moveStop is how a model says that the question's premise is false.
	moveStop memory.Move = "stop"
)

// assessPrompts has a prompt for each form of the reply.
var assessPrompts = map[struct{ tiers, typed bool }]*model.Prompt[assessBrief, verdictReply]{
	{true, false}:  newAssessPrompt(fourTiers, "next_query", querySchema),
	{false, false}: newAssessPrompt(twoTiers, "next_query", querySchema),
	{true, true}:   newAssessPrompt(fourTiers, "searches", searchesSchema),
	{false, true}:  newAssessPrompt(twoTiers, "searches", searchesSchema),
}

// Assess judges the pool and names what it lacks.
func (c Chat) Assess(ctx context.Context, s State) (Verdict, error) {
	options := excerpt.Options{Question: s.Question.Text, Pool: s.Pool, Tokens: s.Config.ContextTokens}
	if s.Round > 1 {
		options.Fresh = s.Fresh
	}
	wantQuery := s.Config.CombineCalls && s.Config.Diagnosis
	typed := wantQuery && s.Config.Moves.any()
	prompt := assessPrompts[struct{ tiers, typed bool }{s.Config.Tiers, typed}]
	reply, x, exchange, err := excerpt.Ask(ctx, prompt, c.Caller, options, func(x excerpt.Excerpt) assessBrief {
		in := assessBrief{brief: s.brief(x), Tiers: s.Config.Tiers, WantQuery: wantQuery}
		if typed {
			in.Moves, in.Typed = s.Config.Moves, true
		}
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
	for _, r := range reply.Searches[:min(mostSearches, len(reply.Searches))] {
		if r.Move != moveStop {
			v.Searches = append(v.Searches, r.search(s, x))
		} else if !answerable(v.Tier) {
			v.Gap = GapPremise
		}
	}
	// There is always a search, or the loop would spend a call on the Refiner.
	switch query := unquote(cmp.Or(unlessNone(reply.NextQuery), v.Missing)); {
	case typed && v.Searches == nil:
		v.Searches = []Search{{Move: memory.MovePart, Text: query}, {Move: memory.MoveMore, From: v.Cited}}
	case wantQuery && !typed:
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
