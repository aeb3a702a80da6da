package lacemem

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A pendingBatch is the turns at the positions from First to Last.
type pendingBatch struct {
	First, Last int64
	Turns       int
}

// extract draws the tuples of every batch that lacks them.
func (m *Memory) extract(b *build) {
	var pending []pendingBatch
	b.read(func(tx *transaction) {
		pending = sqlite.All[pendingBatch](tx.Tx, `SELECT min(position) AS first, max(position) AS last, count(*) AS turns
			FROM raw_memory WHERE NOT extracted GROUP BY batch ORDER BY batch`)
	})
	together, concurrency := 1, b.Concurrency
	if _, byRules := m.opts.Extractor.(LocalExtractor); byRules {
		// The rules take less time than a commit does, and nothing is paid for them.
		together, concurrency = 100, runtime.GOMAXPROCS(0)
	}
	workers := b.newWorkers(Extracting, turnsIn(pending), concurrency)
	for batches := range slices.Chunk(pending, together) {
		workers.start(func() { m.extractBatches(workers, batches) })
	}
	workers.wait()
}

func turnsIn(batches []pendingBatch) (total int) {
	for _, p := range batches {
		total += p.Turns
	}
	return total
}

// extractBatches stores the tuples of all the batches in one transaction, or of none.
func (m *Memory) extractBatches(w *workerGroup, batches []pendingBatch) {
	var rows []turnRow
	if !w.read(func(tx *transaction) {
		read := int64(0)
		for _, p := range batches {
			rows = slices.AppendSeq(rows, tx.turns(`position BETWEEN ? AND ?`, max(read+1, p.First-speakerTurns), p.Last))
			read = max(read, p.Last)
		}
	}) {
		return
	}
	placeOf := func(position int64) int {
		return sort.Search(len(rows), func(i int) bool { return rows[i].Position >= position })
	}
	turns := turnsOf(rows)
	var inserts []func(*transaction)
	for _, p := range batches {
		from, start, end := placeOf(p.First-speakerTurns), placeOf(p.First), placeOf(p.Last+1)
		for start < end && rows[start].Extracted {
			start++
		}
		if start == end { // another process has done it meanwhile
			continue
		}
		tuples, blocked, err := extractInParts(w.ctx, m.opts.Extractor, batchFrom(turns[from:end], start-from))
		if err != nil {
			w.fail(fmt.Errorf("turns %.80q to %.80q: %w", turns[start].ID, turns[end-1].ID, err))
			return
		}
		inserts = append(inserts, func(tx *transaction) { tx.insertBatch(rows[start:end], tuples, blocked) })
	}
	w.store(turnsIn(batches), func(tx *transaction) {
		m.checkExtractor(tx)
		for _, insert := range inserts {
			tx.meta.Extractor = m.opts.Extractor.Name()
			insert(tx)
		}
	})
}

// leastPartBytes is the shortest text that is still halved to fit a prompt.
const leastPartBytes = 400

// extractInParts halves a batch that the model's server finds too long or
// blocks. A turn that is blocked on its own gets its tuples by rule, and is counted.
func extractInParts(ctx context.Context, extractor Extractor, batch Batch) (tuples []Tuple, blocked int, err error) {
	tuples, err = extractor.Extract(ctx, batch)
	_, tooLong := errors.AsType[*model.TooLongError](err)
	if !tooLong && !errors.Is(err, model.ErrBlocked) {
		return tuples, 0, err
	}
	var parts []Batch
	switch turn := batch.Turns[0]; {
	case len(batch.Turns) > 1:
		half := len(batch.Turns) / 2
		before := slices.Concat(batch.Context, batch.Turns[:half])
		parts = []Batch{
			{Context: batch.Context, Turns: batch.Turns[:half], Speakers: batch.Speakers},
			{Context: before[max(0, len(before)-contextTurns):], Turns: batch.Turns[half:], Speakers: batch.Speakers},
		}
	case len(batch.Context) > 0:
		parts = []Batch{{Turns: batch.Turns, Speakers: batch.Speakers}}
	case !tooLong:
		if chat, ok := extractor.(ChatExtractor); ok {
			model.Record(ctx, model.Usage{Role: extractPrompt.Role(), Model: chat.Caller.Chat.Name(), Blocked: 1})
		}
		tuples, err = LocalExtractor{}.Extract(ctx, batch)
		return tuples, 1, err
	case len(turn.Text) >= leastPartBytes:
		for _, turn.Text = range halves(abridge(turn.Text, shownTextBytes)) {
			parts = append(parts, Batch{Turns: []memory.Turn{turn}, Speakers: batch.Speakers})
		}
	default:
		return nil, 0, err
	}
	tuples = nil
	for _, part := range parts {
		more, count, err := extractInParts(ctx, extractor, part)
		if err != nil {
			return nil, 0, err
		}
		tuples, blocked = append(tuples, more...), blocked+count
	}
	return tuples, min(blocked, len(batch.Turns)), nil
}

// halves cuts a text near its middle: after a sentence, if one ends there.
func halves(text string) []string {
	at := len(text) / 2
	if end := strings.LastIndexAny(text[at/2:at], ".!?\n"); end >= 0 {
		at = at/2 + end + 1
	}
	return []string{strings.ToValidUTF8(text[:at], ""), strings.ToValidUTF8(text[at:], "")}
}

// insertBatch stores the tuples of the given turns, unless another process has.
func (tx *transaction) insertBatch(turns []turnRow, tuples []Tuple, blocked int) {
	claimed := tx.Exec(`UPDATE raw_memory SET extracted = 1 WHERE position BETWEEN ? AND ? AND NOT extracted`,
		turns[0].Position, turns[len(turns)-1].Position)
	if claimed == 0 {
		return
	}
	tx.addToCount(blockedTurnsNote, blocked)
	byTurn, dropped := groupTuples(turns, tuples)
	tx.meta.Dropped += dropped
	links := tx.hasEdgeLayer()
	for _, turn := range turns {
		for place, t := range byTurn[turn.ID] {
			position := tuplePosition(turn.Position, place)
			tx.Exec(`INSERT INTO memory_index
				(id, raw_id, dia_id, speaker, memory_type, subject, subject_type, predicate, object, object_type,
				 event_time, event_time_text, fingerprint, record_time, updated_at, position)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				tupleID(position), rawID(turn.Position), turn.ID, turn.RawSpeaker, cmp.Or(t.Kind, "other"),
				t.Subject, orNull(t.SubjectType), t.Predicate, orNull(t.Object), orNull(t.ObjectType),
				orNull(t.Time), orNull(t.TimeText), fingerprint(t.Fact), orNull(turn.Time), orNull(turn.Time), position)
			if links {
				tx.linkInTurn(position)
			}
		}
	}
}

// groupTuples groups the tuples by turn, without repeats, and counts those
// that are unusable.
func groupTuples(turns []turnRow, tuples []Tuple) (byTurn map[string][]Tuple, dropped int) {
	byTurn = make(map[string][]Tuple, len(turns))
	for _, turn := range turns {
		byTurn[turn.ID] = nil
	}
	seen := map[[2]string]bool{}
	for _, t := range tuples {
		t.Subject, t.Predicate, t.Object = strings.TrimSpace(t.Subject), strings.TrimSpace(t.Predicate), strings.TrimSpace(t.Object)
		earlier, known := byTurn[t.TurnID]
		key := [2]string{t.TurnID, strings.ToLower(t.String())}
		switch {
		case !known || t.Subject == "" || t.Predicate == "" || len(earlier) == tuplesPerTurn:
			dropped++
		case !seen[key]:
			seen[key] = true
			byTurn[t.TurnID] = append(earlier, t)
		}
	}
	return byTurn, dropped
}

// fingerprint is the Python version's: the parts of the statement and its day,
// those that are present, in lower case.
func fingerprint(f memory.Fact) string {
	parts := []string{f.Subject, f.Predicate, f.Object}
	if day := wallClock(f.Time); !day.IsZero() {
		parts = append(parts, f.Time[:len(time.DateOnly)])
	}
	return strings.ToLower(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "|"))
}

// A Tuple is a row of the Index layer: one fact and the turn that states it.
type Tuple struct {
	memory.Fact
	TurnID string
	// Kind is the Python version's memory_type, such as "episodic" for an event
	// and "semantic" for a lasting state. Empty is stored as "other".
	Kind string
	// SubjectType and ObjectType, such as "person", may be empty.
	SubjectType, ObjectType string
}

// A Batch is a run of consecutive turns to extract from. It may span sessions.
type Batch struct {
	Context  []memory.Turn // the turns just before; not extracted from
	Turns    []memory.Turn
	Speakers []string // those of Turns and of the 100 turns before
}

// An Extractor draws tuples from turns. It is safe for concurrent use.
type Extractor interface {
	// Name changes whenever the same turns would give other tuples.
	Name() string
	// Extract returns the tuples of the batch's turns. Having none is not an
	// error; a failed model call is. A tuple that lacks a subject or a predicate,
	// or names a turn outside Turns, is dropped and counted by the memory.
	Extract(context.Context, Batch) ([]Tuple, error)
}

//go:embed prompts
var prompts embed.FS

// Prompts returns the template of the chat extractor.
func Prompts() fs.FS { return model.Templates(prompts) }

// The keys are short because a reply repeats them for every fact, at about 35
// tokens a fact. A reply that runs out of room is asked for again with more.
var extractPrompt = model.NewPrompt[extractRequest, extractReply](prompts, model.Spec{
	Name: "extract", Role: "extract", MaxTokens: 4096,
	Schema: `{"type": "object", "required": ["facts"], "properties": {"facts": {"type": "array", "items": {
		"type": "object", "required": ["n", "s", "p"], "properties": {
			"n": {"type": "integer"}, "s": {"type": "string"}, "p": {"type": "string"}, "o": {"type": "string"},
			"phrase": {"type": "string"}, "date": {"type": "string"}}}}}}`,
})

// How much of a turn the model sees. The Raw layer keeps all of it.
const (
	shownTextBytes    = 8000
	shownEarlierBytes = 1000
	shownLabelBytes   = 600 // of a caption or a speaker's name
	shownDates        = 12
)

// ChatExtractor draws tuples with a chat model, one call a batch.
type ChatExtractor struct {
	Caller model.Caller
}

// Name joins the model's name and the hash of the prompt in effect.
func (c ChatExtractor) Name() string {
	name, hash := "no model", "unreadable"
	if c.Caller.Chat != nil {
		name = c.Caller.Name()
	}
	// A template that cannot be read fails in Extract, with the reason.
	if hashes, err := model.PromptHashes(c.Caller.Overrides, Prompts()); err == nil {
		hash = hashes["extract.tmpl"]
	}
	return fmt.Sprintf("%s (prompt %.12s)", name, hash)
}

// Extract implements [Extractor]. A fact under a number that was not offered
// gets no TurnID, for the memory to drop and count. An unreadable reply is an
// error, never "no facts".
func (c ChatExtractor) Extract(ctx context.Context, batch Batch) ([]Tuple, error) {
	if !slices.ContainsFunc(batch.Turns, func(t memory.Turn) bool { return strings.TrimSpace(t.Content()) != "" }) {
		return nil, nil
	}
	reply, _, err := extractPrompt.Run(ctx, c.Caller, newExtractRequest(batch))
	if err != nil {
		return nil, err
	}
	tuples := make([]Tuple, len(reply.Facts))
	for i, f := range reply.Facts {
		t := Tuple{Fact: memory.Fact{Subject: f.S, Predicate: f.P, Object: f.O, TimeText: strings.TrimSpace(f.Phrase)}}
		if f.N >= 1 && f.N <= float64(len(batch.Turns)) {
			turn := batch.Turns[int(f.N)-1]
			t.TurnID, t.Time = turn.ID, eventTime(strings.TrimSpace(f.Date), turn)
		}
		if t.Time != "" || t.TimeText != "" {
			t.Kind = "episodic"
		}
		t.SubjectType, t.ObjectType = personType(t.Subject, batch.Speakers), personType(t.Object, batch.Speakers)
		tuples[i] = t
	}
	return tuples, nil
}

type extractReply struct {
	Facts []struct {
		N                     float64 // whole, by the schema, but of any size
		S, P, O, Phrase, Date string
	}
}

// eventTime returns the model's date in the form of [memory.Fact], or nothing
// if it is not a date or can only have been made up.
func eventTime(date string, turn memory.Turn) string {
	period, ok := dates.ParseISO(date)
	if !ok {
		return ""
	}
	// With no day to count from, a model counts from the day it believes it is.
	if turn.At.IsZero() && !strings.Contains(turn.Content(), strconv.Itoa(period.From.Year())) {
		return ""
	}
	if _, err := time.Parse("2006-01-02T15:04", date); err == nil {
		return date
	}
	return period.ISO()
}

// extractRequest is what extract.tmpl is given.
type extractRequest struct {
	Speakers          []string
	Earlier, Messages []shownTurn
}

type shownTurn struct {
	Number                 int // from 1; 0 for an earlier turn
	Speaker, Text, Caption string
	Dates                  []string // time phrases as the rules resolve them

	Day        string // empty if unknown
	Heading    bool   // the turn is the first of its list, session or day
	NewSession bool
}

func newExtractRequest(batch Batch) extractRequest {
	var request extractRequest
	for _, speaker := range batch.Speakers {
		request.Speakers = append(request.Speakers, abridge(speaker, shownLabelBytes))
	}
	turns := slices.Concat(batch.Context, batch.Turns)
	for i, turn := range turns {
		shown := shownTurn{
			Speaker: abridge(turn.Speaker, shownLabelBytes), Caption: abridge(turn.Caption, shownLabelBytes),
			Day: excerpt.Date(turn.At), NewSession: i > 0 && !turn.Follows(turns[i-1]),
		}
		shown.Heading = i == 0 || i == len(batch.Context) || shown.NewSession || shown.Day != excerpt.Date(turns[i-1].At)
		if i < len(batch.Context) {
			shown.Text = abridge(turn.Text, shownEarlierBytes)
			request.Earlier = append(request.Earlier, shown)
			continue
		}
		shown.Number, shown.Text = len(request.Messages)+1, abridge(turn.Text, shownTextBytes)
		shown.Dates = dateHints(shown.Text, turn)
		request.Messages = append(request.Messages, shown)
	}
	return request
}

// dateHints does the calendar arithmetic, at which models are poor.
func dateHints(text string, turn memory.Turn) []string {
	var hints []string
	for _, m := range dates.InTurn(text, turn) {
		if !m.Relative || m.Vague || m.Period.IsZero() || len(hints) == shownDates {
			continue
		}
		relation := "="
		if m.Since {
			relation = "began"
		}
		if hint := fmt.Sprintf(`"%s" %s %s`, m.Text, relation, m.Period.ISO()); !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	return hints
}

// abridge keeps both ends of a text that is too long: people say their own part
// before or after what they paste.
func abridge(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := text[:limit*3/4], text[len(text)-limit/4:]
	return strings.ToValidUTF8(head, "") + " […] " + strings.ToValidUTF8(tail, "")
}
