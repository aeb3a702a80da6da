package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// operations are the routes under /api/ and the tools of MCP. An assistant picks
// a tool by its description, so each says when to use it and when another.
var operations = []operation{
	define("add", "add_memory", creates, addTurn, nil,
		"Store one message for later conversations. Pass the speaker's own words, not a summary: answers quote them. "+
			`Phrases such as "yesterday" can stay as they are, since the message is dated. If something has changed, add the news: the later message counts.`),
	define("context", "get_context", reads, gatherContext, &contextOutput{IDs: []string{}},
		"Recall what is known, as text to read. Start here. With a query: the messages that bear on it, with replies and later corrections, in order of time. "+
			"With none, at the start of a conversation: the user's lasting facts, preferences and instructions, and the latest messages."),
	define("ask", "ask_memory", reads, askQuestion, new(newAskOutput(nothingStored, 0)),
		"Answer one factual question (who, when, how many) from the stored messages, and quote the best of them. "+
			"If they do not say, abstained is true and missing tells what is lacking. Check the answer against the quotations."),
	define("search", "search_memories", reads, searchTurns, &searchOutput{[]quote{}},
		"Find the stored messages nearest to a topic, best first, with the ids that the other tools take. The nearest may still be beside the point."),
	define("list", "list_memories", reads, listTurns, &listOutput{Evidence: []quote{}},
		"Page through the stored messages in order of time, with no search: the latest, or all of a chat, a person or a period."),
	define("read", "read_around", reads, readTurn, nil,
		"Read one message with those said just before and after it, the facts drawn from it and its earlier texts. Use it when a hit is unclear by itself."),
	define("stats", "memory_stats", reads, countTurns, &statsOutput{Stats: evimem.Stats{Sources: []evimem.Count{}, People: []evimem.Count{}, Months: []evimem.Count{}}},
		"Say what the memory holds: its chats, people and months, with counts. These are the names that the filters speaker and source take."),
	define("update", "update_memory", changes, updateTurn, nil,
		"Replace the text of a message that was stored wrongly. The old text stays in its history. For something that was true and has since changed, use add_memory."),
	define("forget", "delete_memory", changes, forgetTurns, nil,
		"Erase messages, their history and all that was derived from them, for good. Use it only when the user wants something forgotten. "+
			"Give ids, or filters for a whole chat, person or period. With filters it only counts, until confirm repeats that count."),
}

// oneOrMany is a list of strings, for which one string will do.
type oneOrMany []string

func (list *oneOrMany) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(list))
}

// filterInput is the command's four filters.
type filterInput struct {
	Speaker oneOrMany `json:"speaker,omitempty" jsonschema:"only what this person said, or any of these"`
	Source  oneOrMany `json:"source,omitempty" jsonschema:"only this chat, or any of these"`
	Since   string    `json:"since,omitempty" jsonschema:"only this day and later, as 2024-03-04"`
	Until   string    `json:"until,omitempty" jsonschema:"only this day and earlier"`
}

func (in filterInput) filter() evimem.Filter {
	blank := func(name string) bool { return name == "" }
	named := func(list oneOrMany) []string { return slices.DeleteFunc(slices.Clone(list), blank) }
	return evimem.Filter{Speakers: named(in.Speaker), Sources: named(in.Source), Since: timeOf(in.Since), Until: timeOf(in.Until)}
}

func (in filterInput) check() error {
	if f := in.filter(); !f.Until.IsZero() && f.Until.Format(time.DateOnly) < f.Since.Format(time.DateOnly) {
		return badField("it is before since", "until")
	}
	return nil
}

// askerInput says who asks, and when.
type askerInput struct {
	Asker string `json:"asker,omitempty" jsonschema:"the speaker whom I and my stand for; the user if left out"`
	At    string `json:"at,omitempty" jsonschema:"the day from which phrases such as last week count, as 2024-03-04; today if left out"`
	filterInput
}

func (in askerInput) question(text string) evimem.Question {
	return evimem.Question{Text: text, Asker: in.Asker, At: timeOf(in.At), Filter: in.filter()}
}

type addInput struct {
	Text    string `json:"text" jsonschema:"the message, word for word"`
	Speaker string `json:"speaker,omitempty" jsonschema:"who said it; leave out for the user, and give assistant for your own words"`
	Time    string `json:"time,omitempty" jsonschema:"when it was said, as 2024-03-04T09:15:00+01:00 or 2024-03-04; leave out for now, and give none if unknown"`
}

func (in addInput) arrivals() ([]evimem.Arrival, error) {
	request := addition{Messages: []message{{Role: cmp.Or(in.Speaker, "user"), Content: in.Text}}}
	if in.Time != "" {
		request.Timestamp = in.Time
	}
	arrivals, err := request.arrivals()
	if err == nil && len(arrivals) == 0 {
		err = refuse(http.StatusBadRequest, "nothing was stored: the text is blank, or the speaker is the system or a tool")
	}
	return arrivals, err
}

func (in addInput) check() error {
	_, err := in.arrivals()
	return err
}

func addTurn(ctx context.Context, m *evimem.Memory, in addInput) (_ event, err error) {
	if in.Speaker == "" || in.Speaker == "user" {
		in.Speaker, err = m.User(ctx)
	}
	arrivals, invalid := in.arrivals()
	if err = cmp.Or(err, invalid); err != nil {
		return event{}, err
	}
	events, err := store(ctx, m, arrivals)
	return cmp.Or(events...), err
}

type searchInput struct {
	Query string `json:"query" jsonschema:"a topic, a few words or a question"`
	Limit int    `json:"limit,omitempty" jsonschema:"the most messages to return; 10 if left out"`
	askerInput
}

type searchOutput struct {
	Evidence []quote `json:"evidence"`
}

func searchTurns(ctx context.Context, m *evimem.Memory, in searchInput) (searchOutput, error) {
	hits, err := m.Search(ctx, in.question(in.Query).Query(in.Query, in.Limit))
	return searchOutput{quotes(hits)}, err
}

type contextInput struct {
	Query  string `json:"query,omitempty" jsonschema:"a question or a topic; I and my mean the user"`
	Tokens int    `json:"tokens,omitempty" jsonschema:"the most tokens to return; 1000 if left out"`
	askerInput
}

type contextOutput struct {
	Context  string   `json:"context"`
	IDs      []string `json:"ids" jsonschema:"of the messages: the first is that of [1]"`
	Evidence []quote  `json:"evidence,omitempty" jsonschema:"the messages whole; not given over MCP, where they would exceed the budget"`
}

func gatherContext(ctx context.Context, m *evimem.Memory, in contextInput) (contextOutput, error) {
	c, err := m.Context(ctx, in.question(in.Query), in.Tokens)
	return contextOutput{c.Text, evimem.Page{Turns: c.Evidence}.IDs(), quotes(c.Evidence)}, err
}

type askInput struct {
	Question string `json:"question" jsonschema:"one question that stands on its own; I and my mean the user"`
	Limit    int    `json:"limit,omitempty" jsonschema:"how many of the best messages to quote; 10 if left out"`
	Explain  bool   `json:"explain,omitempty" jsonschema:"also describe each round of searching"`
	askerInput
}

type askOutput struct {
	Answer      string      `json:"answer"`
	Abstained   bool        `json:"abstained" jsonschema:"the stored messages do not hold the answer"`
	Approximate bool        `json:"approximate" jsonschema:"the answer is worked out rather than stated, or is not sure"`
	Tier        memory.Tier `json:"tier" jsonschema:"how well the evidence fits: EXACT, INFERRABLE, PARTIAL or NONE"`
	Confidence  float64     `json:"confidence"`
	Reason      string      `json:"reason,omitempty" jsonschema:"why it abstained"`
	Missing     string      `json:"missing,omitempty" jsonschema:"what the evidence lacks"`
	Cited       []string    `json:"cited,omitempty" jsonschema:"the ids of the few messages in evidence that the answer rests on"`
	Closest     []string    `json:"closest,omitempty" jsonschema:"when abstaining, the ids of the closest messages in evidence and of those around them, in the order spoken"`
	Evidence    []quote     `json:"evidence" jsonschema:"the best messages found, also when abstaining"`
	Rounds      []round     `json:"rounds,omitempty"`
}

type round struct {
	Query      string        `json:"query"`
	Tier       memory.Tier   `json:"tier"`
	Confidence float64       `json:"confidence"`
	Missing    string        `json:"missing,omitempty"`
	Found      int           `json:"found" jsonschema:"how many messages no earlier round had found"`
	Evidence   []quote       `json:"evidence" jsonschema:"the best few of those"`
	Searches   []roundSearch `json:"searches,omitempty"`
}

type roundSearch struct {
	Move     memory.Move `json:"move" jsonschema:"the kind of search"`
	Query    string      `json:"query"`
	Evidence []quote     `json:"evidence" jsonschema:"the best few messages that it found"`
}

// fewQuotes is how many turns are cited for an answer, or shown for a round.
const fewQuotes = 3

func newAskOutput(a evimem.Answer, limit int) askOutput {
	r := evimem.Report(a)
	out := askOutput{r.Text, r.Abstained, r.Approximate, r.Tier, r.Confidence, r.Reason, r.Missing, nil, r.Closest, quotes(r.Best(limit).Evidence), nil}
	if r.Cited > 0 {
		out.Cited = r.Turns[:r.Cited]
	} else if !r.Abstained {
		out.Cited = evimem.Page{Turns: r.Quotes(min(fewQuotes, limit))}.IDs()
	}
	return out
}

func askQuestion(ctx context.Context, m *evimem.Memory, in askInput) (askOutput, error) {
	answer, err := m.Ask(ctx, in.question(in.Question))
	out := newAskOutput(answer, cmp.Or(in.Limit, evimem.DefaultLimit))
	if !in.Explain {
		return out, err
	}
	hitsOf := func(e []memory.Evidence) []evimem.Hit { return evimem.Report(evimem.Answer{Evidence: e}).Evidence }
	seen := map[string]bool{}
	for _, r := range answer.Rounds {
		fresh := slices.DeleteFunc(hitsOf(r.Pool), func(h evimem.Hit) bool { return seen[h.ID] })
		for _, hit := range fresh {
			seen[hit.ID] = true
		}
		var searches []roundSearch
		for _, s := range r.Searches {
			searches = append(searches, roundSearch{s.Move, s.Query.String(), quotes(lo.Take(hitsOf(s.Found), fewQuotes))})
		}
		out.Rounds = append(out.Rounds, round{r.Query, r.Tier, r.Confidence, r.Missing, len(fresh), quotes(lo.Take(fresh, fewQuotes)), searches})
	}
	return out, err
}

type listInput struct {
	Limit  int    `json:"limit,omitempty" jsonschema:"the most messages to return; 20 if left out"`
	Offset *int   `json:"offset,omitempty" jsonschema:"how many messages to pass over: 0 begins with the oldest; leave out for the latest"`
	Around string `json:"around,omitempty" jsonschema:"in place of offset, the id of a message to have in the middle; only its own chat is listed unless source is given"`
	filterInput
}

type listOutput struct {
	Evidence []quote `json:"evidence" jsonschema:"oldest first"`
	Offset   int     `json:"offset" jsonschema:"how many messages come before these"`
	Total    int     `json:"total" jsonschema:"how many pass the filters"`
}

func listTurns(ctx context.Context, m *evimem.Memory, in listInput) (listOutput, error) {
	limit := cmp.Or(in.Limit, evimem.DefaultPage)
	page, err := m.List(ctx, evimem.Listing{Filter: in.filter(), Limit: limit, Offset: *cmp.Or(in.Offset, new(-limit)), Around: in.Around})
	updated, timesErr := m.Store().UpdateTimes(ctx)
	out := listOutput{quotes(page.Turns), page.Offset, page.Total}
	for i, q := range out.Evidence {
		out.Evidence[i].Updated = updated[q.ID]
	}
	return out, cmp.Or(err, timesErr)
}

type readInput struct {
	ID    string `json:"id" jsonschema:"the message's id, as another tool gave it"`
	Limit int    `json:"limit,omitempty" jsonschema:"how many messages to return in all; 7 if left out"`
}

type turnOutput struct {
	Turn    quote             `json:"turn"`
	Facts   []memory.Fact     `json:"facts" jsonschema:"what was drawn from it"`
	History []lacemem.Version `json:"history" jsonschema:"its earlier texts, oldest first"`
}

type readOutput struct {
	turnOutput
	listOutput
}

func describeTurn(ctx context.Context, m *evimem.Memory, id string) (turnOutput, error) {
	d, err := m.Details(ctx, id)
	out := turnOutput{quotes([]evimem.Hit{{Turn: d.Turn}})[0], d.Facts, d.History}
	for _, version := range d.History {
		out.Turn.Updated = version.Replaced
	}
	return out, err
}

func readTurn(ctx context.Context, m *evimem.Memory, in readInput) (out readOutput, err error) {
	if out.turnOutput, err = describeTurn(ctx, m, in.ID); err == nil {
		out.listOutput, err = listTurns(ctx, m, listInput{Limit: cmp.Or(in.Limit, 7), Around: in.ID})
	}
	return out, err
}

type statsInput struct {
	Limit int `json:"limit,omitempty" jsonschema:"the most sources and people to name; 50 if left out"`
	filterInput
}

type statsOutput struct {
	evimem.Stats
	SourceCount int `json:"source_count"`
	PeopleCount int `json:"people_count"`
}

func countTurns(ctx context.Context, m *evimem.Memory, in statsInput) (statsOutput, error) {
	s, err := m.Stats(ctx, in.filter())
	out, limit := statsOutput{s, len(s.Sources), len(s.People)}, cmp.Or(in.Limit, 50)
	out.Sources, out.People = lo.Take(s.Sources, limit), lo.Take(s.People, limit)
	return out, err
}

type updateInput struct {
	ID   string `json:"id" jsonschema:"the message's id, as another tool gave it"`
	Text string `json:"text" jsonschema:"the whole new text"`
}

func updateTurn(ctx context.Context, m *evimem.Memory, in updateInput) (turnOutput, error) {
	switch {
	case strings.TrimSpace(in.Text) == "":
		return turnOutput{}, badField("it is blank: to remove a message, delete it", "text")
	case len(in.Text) > maxTextBytes:
		return turnOutput{}, refuse(http.StatusRequestEntityTooLarge, "the text has %d bytes; the limit is %d MiB", len(in.Text), maxTextBytes>>20)
	}
	if err := m.Update(ctx, in.ID, in.Text); err != nil {
		return turnOutput{}, err
	}
	return describeTurn(ctx, m, in.ID)
}

type forgetInput struct {
	ID      oneOrMany `json:"id,omitempty" jsonschema:"a message's id, as another tool gave it, or several"`
	Confirm int       `json:"confirm,omitempty" jsonschema:"with filters: the count that an earlier call gave as matching, once the user has agreed to it"`
	filterInput
}

type forgetOutput struct {
	Matching  int      `json:"matching" jsonschema:"how many messages were meant"`
	Forgotten int      `json:"forgotten" jsonschema:"how many are gone: all of those, or none until confirm is given"`
	Deleted   string   `json:"deleted,omitempty" jsonschema:"the id of the message that is gone, if one id was given"`
	Echoes    []string `json:"echoes,omitempty" jsonschema:"the ids of other messages that still seem to hold what they said"`
}

func forgetTurns(ctx context.Context, m *evimem.Memory, in forgetInput) (out forgetOutput, err error) {
	f, ids := in.filter(), names.Union(in.ID)
	switch {
	case f.Narrows() == (len(ids) > 0):
		return out, refuse(http.StatusBadRequest, "give either id, or some of speaker, source, since and until")
	case f.Narrows() && (in.Speaker != nil && len(f.Speakers) == 0 || in.Source != nil && len(f.Sources) == 0):
		return out, refuse(http.StatusBadRequest, "speaker or source is empty, and to ignore it would erase more: give a name, or leave it out")
	case f.Narrows():
		page, err := m.List(ctx, evimem.Listing{Filter: f})
		if ids = page.IDs(); err != nil || in.Confirm == 0 {
			return forgetOutput{Matching: len(ids)}, err
		} else if in.Confirm != len(ids) {
			return out, refuse(http.StatusConflict, "nothing was erased: confirm is %d, but the filters match %d", in.Confirm, len(ids))
		}
	case len(ids) == 1:
		out.Deleted = ids[0]
	}
	out.Matching, out.Forgotten = len(ids), len(ids)
	if out.Echoes, err = forget(ctx, m, ids...); errors.Is(err, evimem.ErrNotFound) {
		err = fmt.Errorf("%w, so nothing was erased", err)
	}
	return out, err
}
