package iris

import (
	"cmp"
	"context"
	"errors"
	"regexp"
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
	rounds   []shownRound
	searches int // how many of State.Searches they drew on
}

// A shownRound is what one round adds to the prompt.
type shownRound struct {
	Evidence []string // lines; see package excerpt
	// Doubt is set if the messages may well hold no answer. Only then is the model
	// offered a refusal, since a small one would take it half of the time.
	Doubt   bool
	excerpt excerpt.Excerpt
}

// decideBrief is what the template can refer to.
type decideBrief struct {
	Question, Asked, Asker string
	Rounds                 []shownRound
	Kind                   string // of answer; see question.Kind
	List, Hypothetical     bool
	Long                   bool // a summary or an ordering is wanted
	Working                bool // the reply is to show its working
	Tiers                  bool
	Moves                  Moves
}

type decision struct {
	Working  string        `json:"working"`
	Answer   string        `json:"answer"`
	Cited    []int         `json:"cited"`
	Tier     string        `json:"tier"`
	Searches []searchReply `json:"searches"`
}

// The answer comes first, as a small model that must cite, quote or rule before it
// answers goes by its first find. Only what takes working out has that before it.
func newDecidePrompt(working string) *model.Prompt[decideBrief, decision] {
	return model.NewPrompt[decideBrief, decision](prompts, model.Spec{Name: "decide", Role: "answer", MaxTokens: 700, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["answer", "tier"],
	"properties": {` + working + `
		"answer": {"type": "string"},
		"cited": {"type": "array", "items": {"type": "integer"}},
		"tier": {"type": "string", "enum": ["EXACT", "INFERRABLE", "PARTIAL", "DENIED"]},
		"searches": {"type": "array", "items": {
			"type": "object", "additionalProperties": false, "required": ["move"],
			"properties": {
				"move": {"type": "string", "enum": ["part", "name", "more", "after", "period", "speaker", "linked"]},
				"text": {"type": "string"}}}}}}`})
}

// decidePrompts has a prompt for each value of decideBrief.Working.
var decidePrompts = map[bool]*model.Prompt[decideBrief, decision]{
	false: newDecidePrompt(""),
	true:  newDecidePrompt(`"working": {"type": "string"},`),
}

// Validate keeps an empty answer from passing as an abstention.
func (d *decision) Validate() error {
	if answerable(memory.Tier(d.Tier)) && strings.TrimSpace(d.Answer) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}

const (
	firstHits     = 10  // are read in round 1; each later round reads as many as all before it
	hitsInContext = 3   // come with the whole turn before them
	turnTokens    = 200 // in round 1
	mostSearches  = 2
	// Below this support of the local assessor lie two thirds of the everyday questions without an answer, and a fifth of the others.
	doubtfulSupport = 0.7

	// A small model's own confidence is worthless, so the confidence goes by the tier.
	exactConfidence, inferredConfidence = 0.9, 0.7
	openConfidence                      = 0.6 // of an answer that is worth another search
)

// Assess shows the model the next messages, and returns its verdict with its answer.
func (d Decider) Assess(ctx context.Context, s State) (Verdict, error) {
	shape, before := question.Parse(s.Question.Text), slices.Clip(s.Verdict.read.rounds)
	options := excerpt.Options{
		Question: s.Question.Text, Pool: s.unread(shape), Tokens: s.Config.ContextTokens,
		TurnTokens: turnTokens, InContext: hitsInContext,
	}
	if len(options.Pool) == 0 { // the model would only say the same again
		s.Verdict.Searches = []Search{}
		return s.Verdict, nil
	}
	for _, r := range before {
		options.After, options.Tokens = r.excerpt, max(min(1, options.Tokens), options.Tokens-r.excerpt.Tokens)
	}
	if len(before) > 0 { // what was cited comes again if more of it can be shown
		cited := slices.DeleteFunc(slices.Clone(s.Pool), func(e memory.Evidence) bool { return !slices.Contains(s.Verdict.Cited, e.ID) })
		options.Pool, options.TurnTokens = append(cited, options.Pool...), excerpt.MaxTurnTokens
	}
	in := decideBrief{
		Question: s.Question.Text, Asked: excerpt.Date(s.Question.At), Asker: s.Question.Asker,
		Kind: shape.Kind.String(), List: shape.List, Hypothetical: shape.Hypothetical, Long: shape.Sweeping,
		Working: shape.Kind == question.Count || shape.Kind == question.Duration || shape.Hypothetical,
		Tiers:   s.Config.Tiers, Moves: s.Config.Moves,
	}
	doubt := !shape.Hypothetical && !shape.Sweeping && s.inDoubt(ctx)
	reply, x, exchange, err := excerpt.Ask(ctx, decidePrompts[in.Working], d.Caller, options, func(x excerpt.Excerpt) decideBrief {
		in.Rounds = append(before, shownRound{x.Lines, doubt, x})
		return in
	})
	if err != nil {
		return Verdict{}, err
	}
	v := reply.verdict(s, shape, x)
	v.read, v.Exchange = reading{append(before, shownRound{x.Lines, doubt, x}), len(s.Searches)}, memory.Exchange(exchange)
	return v, nil
}

// inDoubt reports whether the conversation may well hold no answer, by the last verdict or else by the local assessor.
func (s State) inDoubt(ctx context.Context) bool {
	if s.Verdict.Answer != nil {
		return s.Verdict.Gap != GapItems
	}
	v, err := Local{}.Assess(ctx, s)
	return err != nil || s.Pool[0].Match == nil || v.Support < doubtfulSupport
}

// shown lists the IDs of the evidence that was read.
func (r reading) shown() (ids []string) {
	for _, round := range r.rounds {
		for _, e := range round.excerpt.Evidence {
			if !slices.Contains(ids, e.ID) {
				ids = append(ids, e.ID)
			}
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

// verdict reads a reply, and checks its answer against the messages.
func (d decision) verdict(s State, shape question.Shape, x excerpt.Excerpt) Verdict {
	working, text := mendSums(strings.TrimSpace(d.Working), strings.TrimSpace(d.Answer))
	declined := text == "" || answer.Declines(text)
	v := Verdict{Tier: memory.Inferrable, Confidence: inferredConfidence, Cited: x.Cited(d.Cited), Searches: []Search{}}
	v.Answer = &answer.Result{Text: text, Abstained: declined, Reason: "The closest messages do not tell."}
	if working != "" {
		v.Answer.Chain = []string{working}
	}
	denied := d.Tier == "DENIED"
	switch {
	case denied && !declined && shape.Kind != question.YesNo && !plainNo.MatchString(text):
		v.Tier, v.Confidence, v.Gap, v.Answer.Abstained, v.Answer.Reason = memory.Partial, 0, GapPremise, true, text
		return v
	case declined || d.Tier == string(memory.Partial):
		v.Tier, v.Confidence = memory.Partial, 0
	case d.Tier == string(memory.Inferrable):
	case bearsOut(x.Quoted(d.Cited), text, s.Question.Text):
		v.Tier, v.Confidence = memory.Exact, exactConfidence
	case s.Round == 1 && working == "" && shape.Kind != question.YesNo && !bearsOut(x.Quoted(x.Numbers()), text, s.Question.Text):
		v.Confidence, v.Gap, v.Missing = openConfidence, GapWords, "a message that states “"+text+"”"
	}
	v.Support = v.Confidence

	// A round that gave the model nothing new to cite ends the search.
	if s.Round > 1 && (declined || !slices.ContainsFunc(v.Cited, func(id string) bool { return !slices.Contains(s.Verdict.read.shown(), id) })) {
		return v
	}
	for _, r := range d.Searches[:min(mostSearches, len(d.Searches))] {
		v.Searches, v.Missing = append(v.Searches, r.search(s, v.Cited)), cmp.Or(v.Missing, unquote(r.Text))
		if answerable(v.Tier) {
			v.Confidence, v.Gap = openConfidence, cmp.Or(v.Gap, GapItems)
		}
	}
	v.Searches = append(v.Searches, Search{Move: memory.MoveMore})
	return v
}

// plainNo matches a denial that is itself the answer, in questions whose shape cannot be read.
var plainNo = regexp.MustCompile(`(?i)^(no|nein|non|não|nee|nie|нет|不是?|没有?)\PL*$`)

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
