package iris

import (
	"context"
	"slices"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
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
	searches int      // how many of State.Searches they drew on
	verdict  *Verdict // the last, as it stands if nothing more is found
}

// A shownRound is what one round adds to the prompt.
type shownRound struct {
	Evidence []string // lines; see package excerpt
	// Closest repeats the lines of the best hits, as a small model goes by what it read last.
	Closest []string
	// Doubt is set if the messages may well hold no answer. Only then is the model
	// offered a refusal, since a small one takes it more often than not.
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

// The answer comes first, as a small model that must cite, quote or rule before it answers
// goes by its first find. The bounds stop one that repeats itself without end.
func newDecidePrompt(opening string, tokens int) *model.Prompt[decideBrief, decision] {
	return model.NewPrompt[decideBrief, decision](prompts, model.Spec{Name: "decide", Role: "answer", MaxTokens: tokens, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["answer", "tier"],
	"properties": {` + opening + `,
		"cited": {"type": "array", "maxItems": 20, "items": {"type": "integer"}},
		"tier": {"type": "string", "enum": ["EXACT", "INFERRABLE", "PARTIAL", "DENIED"]},
		"searches": {"type": "array", "maxItems": 2, "items": {
			"type": "object", "additionalProperties": false, "required": ["move"],
			"properties": {
				"move": {"type": "string", "enum": ["part", "name", "more", "after", "period", "speaker", "linked"]},
				"text": {"type": "string", "maxLength": 120}}}}}}`})
}

// llama.cpp silently drops a schema that has a bound of 2,000 or more.
const shortAnswer = `"answer": {"type": "string", "maxLength": 1900}`

var (
	shortPrompt   = newDecidePrompt(shortAnswer, 1000)
	workingPrompt = newDecidePrompt(`"working": {"type": "string", "maxLength": 1000}, `+shortAnswer, 1300)
	longPrompt    = newDecidePrompt(`"answer": {"type": "string"}`, 1500)
)

const (
	// Round 1 reads the best hits, down to leastShare of the best one's score.
	leastHits, mostHits = 4, 15
	leastShare          = 0.01

	// It ends on the very best again, down to closeShare of that score.
	closeHits, closeShare, closeTokens = 3, 0.2, 80

	laterHits     = 10  // are read in a later round, or as many as in all before it
	hitsInContext = 3   // come with the whole turn before them
	turnTokens    = 200 // in round 1
	leastTokens   = 100 // of the budget must be left for a later round
	// Below this support of the local assessor lie half of the everyday questions without an answer, and a sixth
	// of the others, in chats that it was not fitted on.
	doubtfulSupport = 0.7
)

// Assess shows the model the next messages, and returns its verdict with its answer.
func (d Decider) Assess(ctx context.Context, s State) (Verdict, error) {
	shape, before := s.shape(ctx), slices.Clip(s.Verdict.read.rounds)
	options := excerpt.Options{
		Question: s.Question.Text, Pool: s.unread(shape), Tokens: s.Config.ContextTokens,
		TurnTokens: turnTokens, InContext: hitsInContext,
	}
	for _, r := range before {
		options.After, options.Tokens = r.excerpt, max(min(1, options.Tokens), options.Tokens-r.excerpt.Tokens)
	}
	if len(before) == 0 && shape.Sweeping && !s.budgetSpent() {
		options.Tokens -= options.Tokens / 3 // kept for what the model finds lacking
	} else if len(before) > 0 {
		if len(options.Pool) == 0 || options.Tokens > 0 && options.Tokens < leastTokens {
			return *s.Verdict.read.verdict, nil // with nothing more to read, the model would say the same again
		}
		// What was cited comes again if more of it can be shown.
		cited := slices.DeleteFunc(slices.Clone(s.Pool), func(e memory.Evidence) bool { return !slices.Contains(s.Verdict.Cited, e.ID) })
		options.Pool, options.TurnTokens = append(options.Pool, cited...), excerpt.MaxTurnTokens
	}
	in := decideBrief{
		Question: s.Question.Text + s.Choices, Asked: excerpt.Date(s.Question.At), Asker: s.Question.Asker,
		Kind: shape.Kind.String(), List: shape.List, Hypothetical: shape.Hypothetical && !shape.Sweeping, Long: shape.Sweeping,
		Tiers: s.Config.Tiers, Moves: s.Config.Moves,
	}
	prompt := shortPrompt
	if shape.Sweeping {
		prompt = longPrompt
	} else if shape.Kind == question.Count || shape.Kind == question.Duration || shape.Hypothetical {
		prompt, in.Working = workingPrompt, true
	}
	doubt := !s.Config.AnswerPartial && !shape.Hypothetical && !shape.Sweeping && s.inDoubt(ctx)
	endingIn := func(x excerpt.Excerpt) []shownRound {
		round := shownRound{Evidence: x.Lines, Doubt: doubt, excerpt: x}
		if len(before) == 0 && s.measured() && !shape.Sweeping {
			round.Closest = x.Again(s.bestHits(1, closeHits, closeShare), s.Question.Text, closeTokens)
		}
		return append(before, round)
	}
	reply, x, exchange, err := excerpt.Ask(ctx, prompt, d.Caller, options, func(x excerpt.Excerpt) decideBrief {
		in.Rounds = endingIn(x)
		return in
	})
	if err != nil {
		return Verdict{}, err
	}
	rounds := endingIn(x)
	v, standing := reply.conclude(s, shape, rounds[len(before)])
	standing.read = reading{rounds, len(s.Searches), &standing}
	v.read, v.Exchange = standing.read, memory.Exchange(exchange)
	return v, nil
}

// shape is the question's. In a chat in another language, "was" or "will" opens no yes-or-no question.
func (s State) shape(ctx context.Context) question.Shape {
	shape := local.Analyse(ctx, s.Question, s.Pool).Shape
	if shape.Kind == question.YesNo && !s.inEnglish() {
		shape.Kind = question.What
	}
	return shape
}

// inEnglish goes by the best hits too, since a question alone is too short to tell.
func (s State) inEnglish() bool {
	sample := s.Question.Text
	for _, t := range memory.Sources(s.Pool[:min(mostHits, len(s.Pool))]) {
		sample += "\n" + english.FirstSentence(t.Text)
	}
	return english.Is(sample)
}

// inDoubt reports whether the conversation may well hold no answer, by the local assessor.
func (s State) inDoubt(ctx context.Context) bool {
	if !s.measured() {
		return true
	}
	v, err := Local{}.Assess(ctx, s)
	return err != nil || v.Support < doubtfulSupport
}

// measured reports whether the store says how well its hits fit, as the local assessor needs.
func (s State) measured() bool { return s.Pool[0].Match != nil }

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

// firstHits returns the best of the pool: few if the search is sure of them, and more for a list or a count.
func (s State) firstHits(shape question.Shape) []memory.Evidence {
	least, most := leastHits, mostHits
	if shape.Sweeping || s.Config.ContextTokens == 0 {
		return s.Pool
	} else if shape.Gathers() {
		least, most = 2*least, most+most/2
	}
	return s.bestHits(least, most, leastShare)
}

// bestHits returns the head of the pool, down to a share of the best score.
func (s State) bestHits(least, most int, share float64) []memory.Evidence {
	for i, e := range s.Pool {
		if i == most || i >= least && s.measured() && e.Score < share*s.Pool[0].Score {
			return s.Pool[:i]
		}
	}
	return s.Pool
}

// unread returns the evidence for this round to show. After the first, each new
// search takes turns with the pool, in which its hits may stand far down.
func (s State) unread(shape question.Shape) (next []memory.Evidence) {
	shown := s.Verdict.read.shown()
	if len(shown) == 0 {
		return s.firstHits(shape)
	}
	lists := [][]memory.Evidence{s.Pool}
	for _, made := range s.Searches[s.Verdict.read.searches:] {
		lists = append(lists, made.Found)
	}
	want := max(laterHits, len(shown))
	for i := 0; i < len(s.Pool)*len(lists) && len(next) < want; i++ {
		list := lists[i%len(lists)]
		if at := slices.IndexFunc(list, func(e memory.Evidence) bool { return !slices.Contains(shown, e.ID) }); at >= 0 {
			next, shown = append(next, list[at]), append(shown, list[at].ID)
		}
	}
	return next
}
