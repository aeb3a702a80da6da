package dumf

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// An Answerer answers from this package's evidence, by the kind of question.
type Answerer struct {
	Config Config
	// Caller writes the answer. If it has no chat model, Local does, or
	// without that an [answer.Local] with no reader.
	Caller model.Caller
	Local  answer.Answerer
	// Helper classifies the question and picks snippets. If it has no chat model, rules do.
	Helper model.Caller
}

const maxCited = 8

// Answer implements [answer.Answerer].
func (a Answerer) Answer(ctx context.Context, r answer.Request) (answer.Result, error) {
	q := r.Question
	k, err := a.classify(ctx, q.Text)
	if err != nil {
		return answer.Result{}, err
	}
	if a.Caller.Chat == nil {
		return a.locally(ctx, k, r)
	}
	evidence, err := a.withSnippets(ctx, q.Text, r.Evidence)
	if err != nil {
		return answer.Result{}, err
	}
	options := excerpt.Options{Question: q.Text, Pool: evidence, Tokens: r.ContextTokens}
	reply, x, _, err := excerpt.Ask(ctx, answerPrompt, a.Caller, options, func(x excerpt.Excerpt) questionBrief {
		return questionBrief{
			Question: q.Text, Asked: excerpt.Date(q.At), Asker: q.Asker, Kind: k, Lines: x.Lines, Hints: hints(k, q, x.Evidence),
		}
	})
	if err != nil {
		return answer.Result{}, err
	}
	result := reply.Result(x.Shown)
	if cited := x.Cited(reply.Evidence); len(cited) > 0 && !result.Abstained {
		result.Chain = append(result.Chain, "Rests on "+strings.Join(cited[:min(maxCited, len(cited))], ", ")+".")
	}
	return result, nil
}

// locally leaves out a fact's older versions if one present value is asked for.
func (a Answerer) locally(ctx context.Context, k kind, r answer.Request) (answer.Result, error) {
	all := r.Evidence
	if k == factual && dates.TenseOf(r.Question.Text) == dates.Present && !local.Analyse(ctx, r.Question, all).List {
		older := map[int]bool{} // by position, so that an exchange does not bring one back
		for _, chain := range chains(all, a.Config.VersionOverlap) {
			newest := all[chain[len(chain)-1]].Position
			for _, i := range chain {
				older[all[i].Position] = all[i].Position != newest
			}
		}
		r.Evidence = slices.DeleteFunc(slices.Clone(all), func(e memory.Evidence) bool {
			return slices.ContainsFunc(e.Positions, func(at int) bool { return older[at] })
		})
	}
	if a.Local == nil {
		a.Local = answer.Local{}
	}
	result, err := a.Local.Answer(ctx, r)
	if result.Shown > 0 {
		last := r.Evidence[result.Shown-1].ID
		result.Shown = 1 + slices.IndexFunc(all, func(e memory.Evidence) bool { return e.ID == last })
	}
	return result, err
}

// A kind of question decides the rules under which it is answered.
type kind string

const (
	counting     kind = "counting"
	temporal     kind = "temporal"
	comparison   kind = "comparison"
	preference   kind = "preference"
	insufficient kind = "insufficient" // whether something was mentioned at all
	factual      kind = "factual"
)

// kindPatterns are tried in order.
var kindPatterns = []struct {
	kind
	*regexp.Regexp
}{
	{temporal, regexp.MustCompile(`(?i)^\W*when\b|\bhow (?:long|many (?:days|weeks|months|years))\b|\b(?:what|which) (?:day|date|month|year|time|order)\b|\b(?:ago|first|earliest|latest)\b`)},
	{counting, regexp.MustCompile(`(?i)\bhow (?:many|much|often)\b|\b(?:total|number of)\b`)},
	{comparison, regexp.MustCompile(`(?i)\b(?:than|compared?|difference|more|less|most|least)\b`)},
	{preference, regexp.MustCompile(`(?i)\b(?:recommend|suggest|advise|(?:any|some) (?:\w+ )?(?:tips|ideas|advice|suggestions|recommendations)|should i)\b`)},
	{insufficient, regexp.MustCompile(`(?i)^\W*(?:did|have|has)\b.*\b(?:mention|mentioned|tell|told|say|said)\b`)},
}

type classifyReply struct{ Kind kind }

func (a Answerer) classify(ctx context.Context, question string) (kind, error) {
	if a.Helper.Chat != nil {
		reply, _, err := classifyPrompt.Run(ctx, a.Helper, questionBrief{Question: question})
		return reply.Kind, err
	}
	for _, p := range kindPatterns {
		if p.MatchString(question) {
			return p.kind, nil
		}
	}
	return factual, nil
}

const (
	snippetsFrom  = 1500 // the mean size of the exchanges, in bytes
	snippetBatch  = 8000
	snippetTokens = 150 // about five sentences
)

type snippetsReply struct{ Extracts []passage }

// withSnippets gives long exchanges a text of the extracts that bear on the
// question. One that has none stays whole.
func (a Answerer) withSnippets(ctx context.Context, question string, evidence []memory.Evidence) ([]memory.Evidence, error) {
	size := func(e memory.Evidence) int {
		return lo.SumBy(e.Turns, func(t memory.Turn) int { return len(t.Content()) })
	}
	units := lo.Filter(evidence, func(e memory.Evidence, _ int) bool { return isRaw(e) })
	if lo.SumBy(units, size) <= snippetsFrom*len(units) {
		return evidence, nil
	}
	extracts := map[string][]string{} // by turn
	for _, batch := range batches(units, snippetBatch, size) {
		if err := a.extract(ctx, question, memory.Sources(batch), extracts); err != nil {
			return nil, err
		}
	}
	evidence = slices.Clone(evidence)
	for i, e := range evidence {
		var quotes []string
		for _, t := range e.Turns {
			if found := extracts[t.ID]; found != nil && isRaw(e) {
				quotes = append(quotes, t.Speaker+": "+strings.Join(found, " … "))
			}
		}
		if quotes != nil {
			evidence[i].Text = "Extracts. " + strings.Join(quotes, " ")
		}
	}
	return evidence, nil
}

func (a Answerer) extract(ctx context.Context, question string, turns []memory.Turn, extracts map[string][]string) error {
	if a.Helper.Chat == nil {
		for _, t := range turns {
			extracts[t.ID] = []string{excerpt.Focus(t.Content(), english.Terms(question), snippetTokens)}
		}
		return nil
	}
	reply, _, err := snippetsPrompt.Run(ctx, a.Helper, questionBrief{Question: question, Lines: excerpt.Transcript(turns, messageTokens)})
	for _, x := range reply.Extracts {
		// What is not in the message would pass for the speaker's own words.
		if x.among(len(turns)) && english.IndexRun(english.Words(turns[x.Message-1].Content()), english.Words(x.Text)) >= 0 {
			id := turns[x.Message-1].ID
			extracts[id] = append(extracts[id], x.Text)
		}
	}
	return err
}

// hints does the counting and the calendar arithmetic that a question of the
// kind may need, over the evidence that is shown.
func hints(k kind, q memory.Question, evidence []memory.Evidence) []string {
	switch k {
	case counting:
		return countHint(q, evidence)
	case temporal:
		events := eventsOf(evidence)
		return append(dayHints(q, events), nextHint(q, events)...)
	}
	return nil
}

// countHint lists the objects of the triples whose subject and verb the question has.
func countHint(q memory.Question, evidence []memory.Evidence) []string {
	asked := english.Terms(english.ThirdPerson(q.Text, q.Asker, ""))
	inQuestion := func(text string) bool {
		terms := english.Terms(text)
		return len(terms) > 0 && slices.Contains(asked, terms[0])
	}
	var objects []string
	for _, f := range lo.FlatMap(evidence, func(e memory.Evidence, _ int) []memory.Fact { return e.Facts }) {
		if f.Predicate != states && inQuestion(f.Subject) && inQuestion(f.Predicate) && !slices.Contains(objects, f.Object) {
			objects = append(objects, f.Object)
		}
	}
	if len(objects) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The question's subject and verb are recorded with %d different objects: %s.", len(objects), strings.Join(objects, "; "))}
}

// An event is a fact that is dated to the day.
type event struct {
	text string
	day  dates.Period
}

func (e event) String() string { return fmt.Sprintf("“%s” (%s)", e.text, e.day) }

func eventsOf(evidence []memory.Evidence) []event {
	return lo.Uniq(lo.FilterMap(evidence, func(e memory.Evidence, _ int) (event, bool) {
		day, ok := dates.ParseISO(lo.FirstOrEmpty(e.Facts).Time)
		return event{sentence(e), day}, ok && day.Days() == 1
	}))
}

// dayHints gives the days between the two best events, and from each to the question.
func dayHints(q memory.Question, events []event) []string {
	var lines []string
	span := func(from event, to fmt.Stringer, day dates.Period) {
		lines = append(lines, fmt.Sprintf("From %s to %s is %d days.", from, to, dates.DaysBetween(from.day.From, day.From)))
	}
	best := slices.SortedStableFunc(slices.Values(events[:min(2, len(events))]), func(a, b event) int { return a.day.From.Compare(b.day.From) })
	if len(best) == 2 {
		span(best[0], best[1], best[1].day)
	}
	for _, e := range best {
		if today := dates.DayOf(q.At); !q.At.IsZero() && e.day.From.Before(today.From) {
			span(e, today, today)
		}
	}
	return lines
}

// nextHint names the first event that follows the one which the question puts after "after".
func nextHint(q memory.Question, events []event) []string {
	_, clause, _ := strings.Cut(strings.ToLower(q.Text), " after ")
	most, best := lo.MaxIndex(lo.Map(events, func(e event, _ int) int { return shared(english.Terms(clause), english.Terms(e.text)) }))
	later := lo.Filter(events, func(e event, _ int) bool { return e.day.From.After(events[best].day.From) })
	if most == 0 || len(later) == 0 {
		return nil
	}
	next := lo.EarliestBy(later, func(e event) time.Time { return e.day.From })
	return []string{fmt.Sprintf("The first dated event after %s is %s.", events[best], next)}
}
