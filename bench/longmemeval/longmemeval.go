// Package longmemeval reads the LongMemEval benchmark (Wu et al., ICLR 2025),
// in which every question has a history of its own.
//
// A file can hold gigabytes, so its samples are streamed: they hold the
// question and its gold, and [datasets.Sample.History] reads the turns when
// they are needed. The file's IDs show where the evidence is and which
// questions have no answer, so samples, sessions and turns get opaque ones.
package longmemeval

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// Benchmark returns LongMemEval's entry.
func Benchmark() datasets.Benchmark {
	return datasets.Benchmark{
		Name: "LongMemEval", Categories: categories,
		Recognise: func(s datasets.Source) bool { return key.Match(s.Head()) },
		Read:      func(_ context.Context, s datasets.Source) (*datasets.Data, error) { return Load(s.Path) },
		Downloads: []datasets.Download{
			published("oracle", "longmemeval_oracle.json", "821a2034d219ab45846873dd14c14f12cfe7776e73527a483f9dac095d38620c"),
			published("s", "longmemeval_s_cleaned.json", "d6f21ea9d60a0d56f34a05b609c79c88a451d2ae03597821ea3d5a9678c3a442"),
			published("m", "longmemeval_m_cleaned.json", "9d79e5524794a2e6900a3aa9cb7d9152c5a3e8319c9a87c25494ba1eacee495f"),
		},

		Local: func(ctx context.Context, c datasets.Case, answer string) (datasets.Verdict, error) {
			return rules[c.Gold.Category.ID].Judge(ctx, c, answer)
		},
		Chat: judge.NewPrompt(prompts, "longmemeval").ByRules(rules), Prompts: prompts, CountsUnanswerable: true,

		Tables: retrieval(nil)[:1], Evidence: retrieval,
	}
}

// key tells the format. Inside a JSON string the quotes would be escaped, so a
// chat about the format does not match.
var key = regexp.MustCompile(`[{,]\s*"(?:haystack_(?:sessions|session_ids|dates)|answer_session_ids)"\s*:`)

// published is a file as it was cleaned in September 2025.
func published(size, file, sha256 string) datasets.Download {
	return datasets.Download{
		Name: "longmemeval-" + size, Folder: "longmemeval", Files: map[string]string{file: sha256},
		Repository: "datasets/xiaowu0162/longmemeval-cleaned", Revision: "98d7416c24c778c2fee6e6f3006e7a073259d48f",
	}
}

// rules say when an answer is right, by the question's type.
var rules = map[string]judge.Rule{
	"single-session-user":       judge.Whole,
	"single-session-assistant":  judge.Whole,
	"single-session-preference": judge.Preference,
	"multi-session":             judge.Whole,
	"temporal-reasoning":        judge.OffByOne,
	"knowledge-update":          judge.Updated,
}

var categories = datasets.Categories(slices.Sorted(maps.Keys(rules))...)

//go:embed prompts
var prompts embed.FS

// retrieval measures evidence at 5 and at each k. The first table is the form in
// which memory systems publish their figures; the paper's two know only what the user said.
func retrieval(ks []int) []datasets.MetricTable {
	ks = slices.Compact(slices.Sorted(slices.Values(append([]int{5}, ks...))))
	table := func(prefix, title, over string, lists func(datasets.Outcome) (gold, ranked []string)) datasets.MetricTable {
		t := datasets.MetricTable{Title: title, Over: over, Prefix: prefix}
		add := func(name string, k int, measure func(gold, ranked []string, k int) float64) {
			t.Metrics = append(t.Metrics, datasets.Metric{Name: fmt.Sprint(prefix, name, "@", k), Of: func(o datasets.Outcome) (float64, bool) {
				gold, ranked := lists(o)
				return measure(gold, ranked, k), len(gold) > 0 && !o.Gold.Unanswerable
			}})
		}
		for _, k := range ks {
			add("recall_all", k, judge.All)
			add("recall_any", k, judge.Any)
			add("ndcg_any", k, ndcgAny)
		}
		return t
	}
	tables := []datasets.MetricTable{
		table("session ", "Retrieval by session", "that are not abstentions; the gold is answer_session_ids",
			func(o datasets.Outcome) (gold, ranked []string) { return o.Gold.Sessions, o.Sessions }),
		table("user session ", "Retrieval by session, as in the paper", "that have evidence in a user's turn; the gold is the sessions of those turns",
			func(o datasets.Outcome) (gold, ranked []string) {
				return o.SessionsOf(byAsker(o, o.Gold.Turns)), o.Sessions
			}),
		table("user turn ", "Retrieval by turn, as in the paper", "that have evidence in a user's turn; the assistant's turns are left out of gold and ranking",
			func(o datasets.Outcome) (gold, ranked []string) { return byAsker(o, o.Gold.Turns), byAsker(o, o.Turns) }),
	}
	tables[0].Metrics[0].About = "The share of the answerable questions with all their answer sessions among the first five sessions found."
	return tables
}

// ndcgAny is the benchmark's nDCG, in which the first two ranks weigh the same.
func ndcgAny(gold, ranked []string, k int) float64 {
	return judge.Gain(gold, ranked, k, func(rank int) float64 { return 1 / math.Log2(float64(max(rank, 1)+1)) })
}

// byAsker keeps the turns that the asker spoke, and any that the data lacks.
func byAsker(o datasets.Outcome, turnIDs []string) []string {
	return slices.DeleteFunc(slices.Clone(turnIDs), func(id string) bool {
		turn, known := o.Turn(id)
		return known && turn.Speaker != o.Question.Asker
	})
}

// Asker is the speaker who asks every question.
const Asker = "user"

// Load checks the whole file at path and returns its samples, streamed. The
// file holds a JSON list or one question a line, and may be gzipped.
func Load(path string) (*datasets.Data, error) {
	file := new(datasets.Data)
	seen, filler, source := map[string]bool{}, false, &cursor{path: path, read: ended}
	for v, err := range input.FileItems(path) {
		if err != nil {
			return nil, err
		}
		e, c, history, err := read(v.JSON)
		if err == nil && seen[c.ID] {
			err = errors.New("an earlier question has the same question_id")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d, question %d (id %.60q): %w", path, v.Line, source.entries+1, e.ID.String(), err)
		}
		n := source.entries
		seen[c.ID], filler, source.entries = true, filler || !lo.Every(e.AnswerSessions, e.SessionIDs), n+1
		stream := datasets.NewStream(path, history.Turns, func() (datasets.History, error) {
			v, err := source.item(n)
			again, _ := historyOf(v.JSON) // the stream reports that the file has changed
			return again, err
		})
		file.Samples = append(file.Samples, datasets.Sample{ID: "history-" + names.Digest(c.ID), Cases: []datasets.Case{c}, Stream: stream})
	}
	if len(file.Samples) == 0 {
		return nil, fmt.Errorf("%s holds no questions", path)
	}
	if !filler {
		file.Warnings = []string{"these histories hold only their evidence sessions, as in LongMemEval's oracle file, so their retrieval scores mean nothing"}
	}
	return file, nil
}

// Turns returns the history of one question, given as its JSON object, under opaque IDs.
func Turns(question []byte) ([]memory.Turn, error) {
	history, err := historyOf(question)
	return history.Turns, err
}

func historyOf(question []byte) (h datasets.History, err error) {
	var e entry
	if err = input.Unmarshal(question, &e, "the file"); err == nil {
		h, _, err = e.history()
	}
	return h, err
}

// A cursor reads entries again. Gzip cannot seek, so it keeps its place between
// reads, and starts over only to go back.
type cursor struct {
	path    string
	entries int

	mu   sync.Mutex
	next func() (input.Value, error, bool) //nolint:staticcheck // as iter.Pull2 gives it
	stop func()
	read int // entries so far, or ended
}

// ended is the place of a cursor whose file is not open.
const ended = math.MaxInt

// item reads entry n, from 0.
func (c *cursor) item(n int) (v input.Value, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n < c.read {
		if c.read != ended {
			c.stop()
		}
		c.next, c.stop = iter.Pull2(input.FileItems(c.path))
		c.read = 0
		runtime.AddCleanup(c, func(stop func()) { stop() }, c.stop) // for a file that is left half read
	}
	for more := true; more && err == nil && c.read <= n; c.read++ {
		v, err, more = c.next()
	}
	if v.JSON == nil || c.read == c.entries {
		c.stop()
		c.read = ended
	}
	return v, err
}

// An entry is one question as the file has it.
type entry struct {
	ID             datasets.Texts  `json:"question_id"`
	Type           string          `json:"question_type"`
	Question       string          `json:"question"`
	Date           string          `json:"question_date"`
	Answer         json.RawMessage `json:"answer"`
	AnswerSessions []string        `json:"answer_session_ids"`
	SessionIDs     []string        `json:"haystack_session_ids"`
	Dates          []string        `json:"haystack_dates"`
	Sessions       [][]message     `json:"haystack_sessions"`
}

type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	HasAnswer bool   `json:"has_answer"`
}

func read(raw []byte) (e entry, c datasets.Case, history datasets.History, err error) {
	if err = input.Unmarshal(raw, &e, "the file"); err == nil {
		c, err = e.question()
	}
	if err == nil {
		history, c.Gold.Turns, err = e.history()
	}
	return e, c, history, err
}

func (e *entry) question() (c datasets.Case, err error) {
	c = datasets.Case{ID: e.ID.String(), Question: memory.Question{Text: e.Question, Asker: Asker}}
	c.Gold = datasets.Gold{Category: datasets.Category{ID: e.Type}, Sessions: e.AnswerSessions}
	answer := input.FieldOf(e.Answer).Text
	if c.Gold.Unanswerable = strings.HasSuffix(c.ID, "_abs"); c.Gold.Unanswerable {
		c.Gold.Why = answer
	} else {
		c.Gold.Answer, c.Gold.Numeric = answer, answer != "" && e.Answer[0] != '"'
	}
	switch {
	case c.ID == "":
		return c, errors.New("question_id is missing")
	case strings.TrimSpace(e.Question) == "":
		return c, errors.New("question is missing")
	case !c.Gold.Unanswerable && strings.TrimSpace(c.Gold.Answer) == "":
		return c, errors.New("answer is missing")
	case rules[e.Type] == "":
		return c, fmt.Errorf("question_type is %.40q; the types are %v", e.Type, categories)
	}
	if c.Question.At, err = parseDate(e.Date); err != nil {
		return c, fmt.Errorf("question_date: %w", err)
	}
	return c, nil
}

// history returns the sessions in order of date, and the file's names of the
// turns that hold the answer. Sessions are told apart by position, as a file
// may repeat an ID.
func (e *entry) history() (h datasets.History, evidence []string, err error) {
	if len(e.Sessions) == 0 || len(e.SessionIDs) != len(e.Sessions) || len(e.Dates) != len(e.Sessions) {
		return h, nil, fmt.Errorf("haystack_sessions, haystack_session_ids and haystack_dates must have one item for each session, and have %d, %d and %d",
			len(e.Sessions), len(e.SessionIDs), len(e.Dates))
	}
	order, times := lo.Range(len(e.Sessions)), make([]time.Time, len(e.Sessions))
	for i, date := range e.Dates {
		if times[i], err = parseDate(date); err != nil {
			return h, nil, fmt.Errorf("haystack_dates[%d]: %w", i, err)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return times[a].Compare(times[b]) })
	h.Names = map[string]string{}
	for place, i := range order {
		session := fmt.Sprint("S", place+1)
		h.Names[session] = e.SessionIDs[i]
		for n, m := range e.Sessions[i] {
			speaker := strings.ToLower(strings.TrimSpace(m.Role))
			if speaker == "" {
				return h, nil, fmt.Errorf("haystack_sessions[%d][%d] has no role", i, n)
			}
			t := memory.Turn{ID: fmt.Sprint(session, ":", n+1), Session: session, Speaker: speaker, Text: m.Content, At: times[i]}
			h.Turns, h.Names[t.ID] = append(h.Turns, t), fmt.Sprint(e.SessionIDs[i], "_", n+1)
			if m.HasAnswer {
				evidence = append(evidence, h.Names[t.ID])
			}
		}
	}
	if !slices.ContainsFunc(h.Turns, func(t memory.Turn) bool { return t.Text != "" }) {
		return h, nil, errors.New("no turn of haystack_sessions has any content")
	}
	return h, evidence, nil
}

// parseDate reads an empty date as unknown.
func parseDate(text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	// The format has the year first, so 23/05/30 must not pass as a day in 2030.
	if stamp, err := input.ParseStamp(text); err == nil && !stamp.NeedsOrder() {
		if t, err := stamp.Time(input.UnknownOrder); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date such as 2023/05/30 (Tue) 21:56", text)
}
