package iris

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// A decision is the reply to a [Decider].
type decision struct {
	Working  string        `json:"working"`
	Answer   string        `json:"answer"`
	Cited    []int         `json:"cited"`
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

const (
	mostSearches = 2

	// A small model calls nearly every answer EXACT. It is right nine times in ten if the
	// search gives one message this share of its probability, and six times otherwise.
	sureShare = 2.0 / 3

	// A small model's own confidence is worthless, so the confidence goes by the tier.
	exactConfidence, inferredConfidence = 0.9, 0.7
	openConfidence                      = 0.65 // of an answer that is worth another search
)

// conclude returns the round's verdict, and the one that stands if its searches find nothing more.
func (d decision) conclude(s State, shape question.Shape, round shownRound) (v, standing Verdict) {
	v, earlier := d.verdict(s, shape, round), s.Verdict.read.verdict
	switch citesNew := slices.ContainsFunc(d.Cited, round.excerpt.IsNew); {
	case v.Gap == GapPremise:
		return v, v
	case earlier == nil, citesNew && !v.Answer.Abstained:
		return d.searchOn(s, v), v
	case !citesNew && earlier.Gap == "" && answerable(s.Verdict.Tier):
		return *earlier, *earlier // more text sways a small model, even if it finds nothing there
	}
	return v, v
}

// verdict reads a reply, and checks its answer against the messages.
func (d decision) verdict(s State, shape question.Shape, round shownRound) Verdict {
	x := round.excerpt
	working, text := mendSums(strings.TrimSpace(d.Working), strings.TrimSpace(d.Answer))
	shown := bearsOut(x.Quoted(x.Numbers()), text, s.Question.Text)
	declined := text == "" || answer.Declines(text)
	// A model that is offered no refusal makes one in its own words, and cites nothing for it.
	groundless := d.Cited != nil && len(d.Cited) == 0 && !shown && !shape.Hypothetical && !shape.Sweeping
	v := Verdict{Tier: memory.Inferrable, Confidence: inferredConfidence, Cited: x.Cited(d.Cited), Searches: []Search{}}
	v.Answer = &answer.Result{Text: text, Abstained: declined, Reason: "The closest messages do not tell."}
	if working != "" {
		v.Answer.Chain = []string{working}
	}
	switch {
	case d.Tier == "DENIED" && !declined && shape.Kind != question.YesNo && !plainNo.MatchString(text):
		// The opening words are what scorers take for a refusal.
		v.Gap, v.Answer.Text, v.Answer.Reason = GapPremise, memory.NotMentioned+" as asked. "+text, text
		if !bearsOut(x.Quoted(d.Cited), text, s.Question.Text) {
			v.Tier, v.Confidence, v.Answer.Abstained = memory.Partial, 0, true
		}
	case declined || groundless || d.Tier == string(memory.Partial):
		v.Tier, v.Confidence = memory.Partial, 0
	case d.Tier == string(memory.Inferrable):
	case bearsOut(x.Quoted(d.Cited), text, s.Question.Text):
		if !s.measured() || !round.Doubt && s.sureOf(v.Cited) { // or they may tell it of something else, or be out of date
			v.Tier, v.Confidence = memory.Exact, exactConfidence
		}
	case s.Round == 1 && working == "" && shape.Kind != question.YesNo && !shown:
		v.Confidence, v.Gap, v.Missing = openConfidence, GapWords, "a message that states “"+text+"”"
	}
	return s.Config.withSupport(v)
}

// sureOf reports that the search, too, takes one of the cited messages for the answer, and has no close rival to it.
func (s State) sureOf(cited []string) bool {
	return slices.ContainsFunc(s.Pool, func(e memory.Evidence) bool { return e.Score >= sureShare && slices.Contains(cited, e.ID) })
}

// withSupport lets the threshold meet the confidence that the answer will be given with.
func (c Config) withSupport(v Verdict) Verdict {
	if v.Support = v.Confidence; v.Tier == memory.Inferrable {
		v.Support -= c.ApproximatePenalty
	}
	return v
}

// searchOn gives a verdict the searches that the reply asks for.
func (d decision) searchOn(s State, v Verdict) Verdict {
	for _, r := range d.Searches[:min(mostSearches, len(d.Searches))] {
		v.Searches, v.Missing = append(v.Searches, r.search(s, v.Cited)), cmp.Or(v.Missing, unquote(r.Text))
		if answerable(v.Tier) {
			v.Confidence, v.Gap = openConfidence, cmp.Or(v.Gap, GapItems)
		}
	}
	if v.Tier == memory.Partial {
		v.Missing = cmp.Or(v.Missing, "a message that tells this")
	}
	v.Searches = append(v.Searches, Search{Move: memory.MoveMore})
	return s.Config.withSupport(v)
}

// plainNo matches a denial that is itself the answer, in questions whose shape cannot be read.
var plainNo = regexp.MustCompile(`(?i)^(no|nein|non|não|nee|nie|нет|不是?|没有?)\s*([,.!;:，。]|$)`)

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
