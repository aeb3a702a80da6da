package longmemeval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/timestamp"
	"github.com/evimem-go/evimem/memory"
)

// An entry is one question as the file has it.
type entry struct {
	ID             scalar      `json:"question_id"`
	Type           string      `json:"question_type"`
	Question       string      `json:"question"`
	Date           string      `json:"question_date"`
	Answer         scalar      `json:"answer"`
	AnswerSessions []string    `json:"answer_session_ids"`
	SessionIDs     []string    `json:"haystack_session_ids"`
	Dates          []string    `json:"haystack_dates"`
	Sessions       [][]message `json:"haystack_sessions"`
}

type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	HasAnswer bool   `json:"has_answer"`
}

// A scalar is a JSON string or number.
type scalar struct {
	text    string
	numeric bool
}

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if s.numeric = raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9'; s.numeric {
		s.text = string(raw)
		return nil
	}
	return json.Unmarshal(raw, &s.text)
}

func decode(raw []byte) (*entry, error) {
	e := new(entry)
	err := json.Unmarshal(raw, e)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s holds an unexpected JSON %s", cmp.Or(mismatch.Field, "the file"), mismatch.Value)
	}
	return e, err
}

func read(raw []byte) (e *entry, c datasets.Case, history datasets.History, err error) {
	if e, err = decode(raw); err == nil {
		c, err = e.question()
	}
	if err == nil {
		history, c.Gold.Turns, err = e.history()
	}
	return e, c, history, err
}

func (e *entry) question() (c datasets.Case, err error) {
	c = datasets.Case{ID: strings.TrimSpace(e.ID.text), Question: memory.Question{Text: e.Question, Asker: Asker}}
	c.Gold = datasets.Gold{Category: datasets.Category{ID: e.Type}, Sessions: e.AnswerSessions}
	for _, t := range types {
		if t.name == e.Type {
			c.Gold.Rule = t.rule
		}
	}
	if c.Gold.Unanswerable = strings.HasSuffix(c.ID, "_abs"); c.Gold.Unanswerable {
		c.Gold.Why = e.Answer.text
	} else {
		c.Gold.Answer, c.Gold.Numeric = e.Answer.text, e.Answer.numeric
	}
	switch {
	case c.ID == "":
		return c, errors.New("question_id is missing")
	case strings.TrimSpace(e.Question) == "":
		return c, errors.New("question is missing")
	case !c.Gold.Unanswerable && strings.TrimSpace(c.Gold.Answer) == "":
		return c, errors.New("answer is missing")
	case c.Gold.Rule == "":
		return c, fmt.Errorf("question_type is %.40q; the types are %v", e.Type, Categories())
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
	order, times := make([]int, len(e.Sessions)), make([]time.Time, len(e.Sessions))
	for i, date := range e.Dates {
		order[i] = i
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

func (e *entry) hasFiller() bool {
	return slices.ContainsFunc(e.SessionIDs, func(id string) bool { return !slices.Contains(e.AnswerSessions, id) })
}

// parseDate reads an empty date as unknown.
func parseDate(text string) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	// The format has the year first, so 23/05/30 must not pass as a day in 2030.
	if stamp, err := timestamp.Parse(text); err == nil && !stamp.NeedsOrder() {
		if t, err := stamp.Time(timestamp.Unknown); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date such as 2023/05/30 (Tue) 21:56", text)
}
