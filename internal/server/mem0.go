package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// memoryRoutes are those of mem0's self-hosted server, and /ask.
func (s *Server) memoryRoutes() []route {
	return []route{
		{"POST /memories", s.addMemories},
		{"GET /memories", s.listMemories},
		{"DELETE /memories", s.deleteMemories},
		{"GET /memories/{memory_id}", s.getMemory},
		{"DELETE /memories/{memory_id}", s.deleteMemory},
		{"POST /search", s.searchMemories},
		{"POST /ask", s.ask},
	}
}

func (s *Server) addMemories(r *http.Request) (any, error) {
	var request addition
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	database, err := request.database()
	if err != nil {
		return nil, err
	}
	arrivals, err := request.arrivals()
	if err != nil {
		return nil, err
	}
	events := []event{}
	if len(arrivals) > 0 {
		err = s.pool.use(r.Context(), database, func(m *evimem.Memory) (err error) {
			events, err = store(r.Context(), m, arrivals)
			return err
		})
	}
	for i := range events {
		events[i].ID = memoryID(database, events[i].ID)
	}
	return map[string]any{"results": events, "skipped": len(request.Messages) - len(arrivals)}, err
}

func (s *Server) searchMemories(r *http.Request) (any, error) {
	var request struct {
		selection
		Query     string  `json:"query"`
		TopK      int     `json:"top_k"`
		Limit     int     `json:"limit"` // top_k's older name
		Threshold float64 `json:"threshold"`
	}
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	limit, limitErr := resultCount("top_k", cmp.Or(request.TopK, request.Limit))
	database, err := request.resolve()
	if err = cmp.Or(checkQuery("query", request.Query), limitErr, err); err != nil {
		return nil, err
	}
	items := []item{}
	err = s.pool.useExisting(r.Context(), database, func(m *evimem.Memory) error {
		hits, err := m.Search(r.Context(), evimem.Query{Text: request.Query, Limit: limit, Filter: request.filter()})
		for _, hit := range hits {
			if it := newItem(database, request.UserID, hit.Turn); hit.Score >= request.Threshold {
				it.Score = &hit.Score
				items = append(items, it)
			}
		}
		return err
	})
	return results[item]{items}, err
}

// countIn reads a whole number from a query string; a missing one is 0.
func countIn(query url.Values, name string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(query.Get(name), "0"))
	if err != nil || n < 0 {
		return 0, fieldErrors{{[]any{"query", name}, "Input should be a whole number, 0 or more", "int_parsing"}}
	}
	return n, nil
}

func (s *Server) listMemories(r *http.Request) (any, error) {
	chosen, database, query, err := selectionIn(r, "top_k", "limit", "offset")
	topK, topKErr := countIn(query, "top_k")
	limit, limitErr := countIn(query, "limit")
	offset, offsetErr := countIn(query, "offset")
	if err = cmp.Or(err, topKErr, limitErr, offsetErr); err != nil {
		return nil, err
	}
	items := []item{}
	err = s.pool.useExisting(r.Context(), database, func(m *evimem.Memory) error {
		turns, err := m.Turns(r.Context())
		turns = slices.DeleteFunc(turns, func(t evimem.Turn) bool { return !chosen.holds(t) })
		turns = turns[min(offset, len(turns)):]
		for _, t := range turns[:min(cmp.Or(topK, limit, len(turns)), len(turns))] {
			items = append(items, newItem(database, chosen.UserID, t))
		}
		return err
	})
	return results[item]{items}, err
}

func (s *Server) deleteMemories(r *http.Request) (any, error) {
	chosen, database, query, err := selectionIn(r)
	if err != nil {
		return nil, err
	}
	// Ignoring a misspelt or empty run_id would delete all that the user has.
	for name, values := range query {
		if !slices.Contains([]string{"user_id", "agent_id", "run_id"}, name) || values[0] == "" {
			return nil, refuse(http.StatusBadRequest, "nothing was deleted, because the parameter %.60q is unknown or empty", name)
		}
	}
	reply := deletion{Message: "All relevant memories deleted"}
	err = s.pool.useExisting(r.Context(), database, func(m *evimem.Memory) (err error) {
		turns, err := m.Turns(r.Context())
		var ids []string
		for _, t := range turns {
			if chosen.holds(t) {
				ids = append(ids, t.ID)
			}
		}
		if len(ids) == 0 {
			return err
		}
		return reply.forget(r.Context(), m, database, ids...)
	})
	return reply, err
}

// A deletion is the reply to a DELETE.
type deletion struct {
	Message string   `json:"message"`
	Deleted int      `json:"deleted"`
	Echoes  []string `json:"echoes,omitempty"`
}

func (d *deletion) forget(ctx context.Context, m *evimem.Memory, database string, ids ...string) (err error) {
	d.Deleted = len(ids)
	d.Echoes, err = forget(ctx, m, ids...)
	for i, id := range d.Echoes {
		d.Echoes[i] = memoryID(database, id)
	}
	return err
}

// withTurn runs do on the memory that the path names.
func (s *Server) withTurn(r *http.Request, do func(m *evimem.Memory, database, turn string) error) error {
	query, err := queryOf(r, "user_id")
	if err != nil {
		return err
	}
	found := false
	database, turn, ok := splitMemoryID(r.PathValue("memory_id"))
	if ok && (!query.Has("user_id") || escapeID(query.Get("user_id")) == database) {
		err := s.pool.useExisting(r.Context(), database, func(m *evimem.Memory) error {
			err := do(m, database, turn)
			found = err == nil
			return err
		})
		if found || err != nil && !errors.Is(err, evimem.ErrNotFound) {
			return err
		}
	}
	return refuse(http.StatusNotFound, "no memory has the id %.200q", r.PathValue("memory_id"))
}

func (s *Server) getMemory(r *http.Request) (any, error) {
	var found item
	err := s.withTurn(r, func(m *evimem.Memory, database, id string) error {
		t, err := m.Turn(r.Context(), id)
		owner, _ := ownerOf(database)
		found = newItem(database, owner.UserID, t)
		return err
	})
	return found, err
}

func (s *Server) deleteMemory(r *http.Request) (any, error) {
	reply := deletion{Message: "Memory deleted successfully"}
	err := s.withTurn(r, func(m *evimem.Memory, database, id string) error {
		if _, err := m.Turn(r.Context(), id); err != nil {
			// A repeat is 404, as in mem0, but finishes a deletion that was cut short.
			return cmp.Or(m.Forget(r.Context(), id), err)
		}
		return reply.forget(r.Context(), m, database, id)
	})
	return reply, err
}

// nothingStored is the answer of a memory that has no file.
var nothingStored = evimem.Answer{Text: memory.NotMentioned, Abstained: true, Tier: memory.None, Reason: "Nothing is stored in this memory."}

func (s *Server) ask(r *http.Request) (any, error) {
	var request struct {
		selection
		Question string `json:"question"`
		Query    string `json:"query"` // so that the body of a search will do
		Asker    string `json:"asker"`
		At       any    `json:"at"`
		TopK     int    `json:"top_k"`
		Limit    int    `json:"limit"`
	}
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	at, atErr := optionalTime(request.At, "at")
	question := evimem.Question{Text: cmp.Or(request.Question, request.Query), Asker: request.Asker, At: at}
	database, err := request.resolve()
	if err = cmp.Or(checkQuery("question", question.Text), checkAsker(question.Asker), atErr, err); err != nil {
		return nil, err
	}
	question.Filter = request.filter()
	answer := nothingStored
	err = s.pool.useExisting(r.Context(), database, func(m *evimem.Memory) (err error) {
		answer, err = m.Ask(r.Context(), question)
		return err
	})
	if err != nil {
		return nil, err
	}
	reply := evimem.Report(answer)
	for i, id := range reply.Turns {
		reply.Turns[i] = memoryID(database, id)
		reply.Evidence[i].ID = reply.Turns[i]
	}
	if limit := cmp.Or(request.TopK, request.Limit); limit > 0 {
		reply.Evidence = reply.Evidence[:min(limit, len(reply.Evidence))]
	}
	return struct {
		evimem.Reply
		Evidence []quote `json:"evidence"`
	}{reply, quotes(reply.Evidence)}, nil
}
