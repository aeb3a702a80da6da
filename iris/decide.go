package iris

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// A Decider is an [Assessor] whose one chat call a round holds the citations, the
// verdict, and the answer or the next searches, so that the loop needs no other.
//
// It starts from a few messages. Each later prompt is the one before with more
// messages at its end, which a server's prefix cache makes cheap.
type Decider struct {
	Caller model.Caller
}

// A reading is what a Decider has shown its model so far.
type reading struct {
	excerpts []excerpt.Excerpt // one for each round
	searches int               // how many of State.Searches they drew on
}

// decideBrief is what the template can refer to.
type decideBrief struct {
	Question, Asked, Asker string
	Rounds                 [][]string // the lines that each round added; see package excerpt
	Long                   bool       // a summary or an ordering is wanted
	Tiers                  bool
	Moves                  Moves
}

type decision struct {
	Cited    []int         `json:"cited"`
	Notes    string        `json:"notes"`
	Answer   string        `json:"answer"`
	Tier     string        `json:"tier"`
	Searches []searchReply `json:"searches"`
}

// Validate keeps an empty answer from passing as an abstention.
func (d *decision) Validate() error {
	if answerable(memory.Tier(d.Tier)) && strings.TrimSpace(d.Answer) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}

// tierFalse is how a model says that the question's premise is false.
const tierFalse = "FALSE"

// The answer comes before the tier: a small model that must rule first refuses what it could answer.
var decidePrompt = model.NewPrompt[decideBrief, decision](prompts, model.Spec{Name: "decide", Role: "answer", MaxTokens: 700, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["cited", "notes", "answer", "tier"],
	"properties": {
		"cited": {"type": ["array", "null"], "items": {"type": "integer"}},
		"notes": {"type": ["string", "null"]},
		"answer": {"type": ["string", "null"]},
		"tier": {"type": "string", "enum": ["EXACT", "INFERRABLE", "PARTIAL", "FALSE"]},
		"searches": {"type": "array", "items": {
			"type": "object", "additionalProperties": false, "required": ["move", "text"],
			"properties": {
				"move": {"type": "string", "enum": ["part", "name", "more", "after", "period", "speaker", "linked"]},
				"text": {"type": ["string", "null"]}}}}}}`})

const (
	firstHits      = 10 // are read in round 1; each later round reads as many as all before it
	hitsInContext  = 3  // come with the whole turn before them
	turnTokens     = 200
	mostSearches   = 2
	exactChance    = 0.9
	inferredChance = 0.7
	openChance     = 0.6 // of an answer that asks for another search
)

// Assess shows the model the next messages, and returns its verdict with its answer.
func (d Decider) Assess(ctx context.Context, s State) (Verdict, error) {
	shape, read := question.Parse(s.Question.Text), s.Verdict.read
	options := excerpt.Options{
		Question: s.Question.Text, Tokens: s.Config.ContextTokens, After: read.excerpts,
		Pool: s.unread(shape), TurnTokens: turnTokens, InContext: hitsInContext,
	}
	for _, x := range read.excerpts {
		options.Tokens = max(min(1, options.Tokens), options.Tokens-x.Tokens)
	}
	if len(options.Pool) == 0 { // the model would only say the same again
		s.Verdict.Searches = []Search{}
		return s.Verdict, nil
	}
	reply, x, exchange, err := excerpt.Ask(ctx, decidePrompt, d.Caller, options, func(x excerpt.Excerpt) decideBrief {
		in := decideBrief{
			Question: s.Question.Text, Asked: excerpt.Date(s.Question.At), Asker: s.Question.Asker,
			Long: shape.Sweeping, Tiers: s.Config.Tiers, Moves: s.Config.Moves,
		}
		for _, x := range append(slices.Clip(read.excerpts), x) {
			in.Rounds = append(in.Rounds, x.Lines)
		}
		return in
	})
	if err != nil {
		return Verdict{}, err
	}
	v := reply.verdict(s, x)
	v.read, v.Exchange = reading{append(slices.Clip(read.excerpts), x), len(s.Searches)}, memory.Exchange(exchange)
	return v, nil
}

// shown lists the IDs of the evidence that was read.
func (r reading) shown() (ids []string) {
	for _, x := range r.excerpts {
		for _, e := range x.Evidence {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// unread returns the evidence for this round to show. After the first, each new
// search takes turns with the pool, in which its hits may stand far down.
func (s State) unread(shape question.Shape) (next []memory.Evidence) {
	shown, lists := s.Verdict.read.shown(), [][]memory.Evidence{s.Pool}
	want := max(firstHits, len(shown))
	switch {
	case len(shown) > 0:
		for _, made := range s.Searches[s.Verdict.read.searches:] {
			lists = append(lists, made.Found)
		}
	case shape.Sweeping:
		return s.Pool
	case shape.Gathers():
		want += firstHits / 2
	}
	for i := 0; i < len(s.Pool)*len(lists) && len(next) < want; i++ {
		list := lists[i%len(lists)]
		if at := slices.IndexFunc(list, func(e memory.Evidence) bool { return !slices.Contains(shown, e.ID) }); at >= 0 {
			next, shown = append(next, list[at]), append(shown, list[at].ID)
		}
	}
	return next
}

// verdict reads a reply, and checks its answer against the messages that it cites.
func (d decision) verdict(s State, x excerpt.Excerpt) Verdict {
	notes, text := mendSums(strings.TrimSpace(d.Notes), strings.TrimSpace(d.Answer))
	v := Verdict{Tier: memory.Tier(d.Tier), Cited: x.Cited(d.Cited), Searches: []Search{}}
	v.Answer = &answer.Result{Text: text, Reason: cmp.Or(notes, "The messages do not tell.")}
	if notes != "" {
		v.Answer.Chain = []string{notes}
	}
	switch declined := unlessNone(text) == "" || answer.Declines(text); {
	case d.Tier == tierFalse:
		v.Tier, v.Gap, v.Answer.Abstained = memory.Partial, GapPremise, true
		return v
	case declined || v.Tier == memory.Partial:
		v.Tier, v.Answer.Abstained = memory.Partial, declined
	case v.Tier == memory.Exact && bearsOut(x.Quoted(d.Cited), text, s.Question.Text):
		v.Confidence = exactChance
	default:
		v.Tier, v.Confidence = memory.Inferrable, inferredChance
	}
	v.Support = v.Confidence

	for _, r := range d.Searches[:min(mostSearches, len(d.Searches))] {
		v.Searches, v.Missing = append(v.Searches, r.search(s, v.Cited)), cmp.Or(v.Missing, unquote(r.Text))
	}
	// A round that gave the model nothing new to cite ends the search.
	stuck := s.Round > 1 && !slices.ContainsFunc(v.Cited, func(id string) bool { return slices.ContainsFunc(x.Evidence, hasID(id)) })
	switch wantsMore := slices.ContainsFunc(v.Searches, func(s Search) bool { return s.Move == memory.MoveMore }); {
	case stuck:
		v.Searches = []Search{}
	case wantsMore:
		v.Confidence = min(v.Confidence, openChance)
	default:
		v.Searches = append(v.Searches, Search{Move: memory.MoveMore})
	}
	return v
}

func hasID(id string) func(memory.Evidence) bool {
	return func(e memory.Evidence) bool { return e.ID == id }
}

// bearsOut reports whether the quoted messages hold every number of an answer and most
// of its other words. Those of the question, and a yes or a no, prove nothing either way.
func bearsOut(quoted, text, asked string) bool {
	held, given := english.Terms(quoted), english.Terms(asked+" yes no")
	balance := 0
	for _, term := range english.Terms(text) {
		switch {
		case slices.Contains(given, term):
		case slices.Contains(held, term):
			balance++
		case strings.ContainsAny(term, "0123456789"):
			return false
		default:
			balance--
		}
	}
	return quoted != "" && balance >= 0
}

type searchReply struct {
	Move memory.Move `json:"move"`
	Text string      `json:"text"`
}

// search reads a model's choice. Code resolves a period, as models are poor at dates.
func (r searchReply) search(s State, cited []string) Search {
	search := Search{Move: r.Move, From: cited}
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
