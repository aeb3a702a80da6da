package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// memoryRoutes are those of mem0's self-hosted server and of its client, and /ask.
func (s *Server) memoryRoutes() []route {
	return []route{
		{"POST /memories", s.addMemories},
		{"GET /memories", s.listMemories},
		{"DELETE /memories", s.deleteMemories},
		{"GET /memories/{memory_id}", s.getMemory},
		{"PUT /memories/{memory_id}", s.updateMemory},
		{"DELETE /memories/{memory_id}", s.deleteMemory},
		{"GET /memories/{memory_id}/history", s.memoryHistory},
		{"POST /search", s.searchMemories},
		{"POST /list", s.pageMemories},
		{"POST /ask", s.ask},
		{"GET /entities", s.listEntities},
		{"DELETE /entities/{type}/{name}", s.deleteEntity},
		// The client refuses to start without an organisation and a project.
		{"GET /ping", func(*http.Request) (any, error) {
			return map[string]string{"status": "ok", "org_id": "local", "project_id": "local"}, nil
		}},
	}
}

// clientPaths are the paths of mem0's client that differ from ours by more than their version.
var clientPaths = map[string]string{
	"/v3/memories/add": "/memories", "/v3/memories": "/list", "/v2/memories": "/list",
	"/v3/memories/search": "/search", "/v2/memories/search": "/search", "/v1/memories/search": "/search",
}

var clientVersion = regexp.MustCompile(`^/v[123]/`)

// withPlainPath drops a trailing slash, and gives a path of mem0's client its name here.
func withPlainPath(r *http.Request) *http.Request {
	path := cmp.Or(strings.TrimSuffix(r.URL.EscapedPath(), "/"), "/")
	path = cmp.Or(clientPaths[path], clientVersion.ReplaceAllString(path, "/"))
	r = r.Clone(r.Context())
	r.URL.RawPath = path
	r.URL.Path, _ = url.PathUnescape(path) // EscapedPath is well-formed
	return r
}

// useSelection does nothing if the selection's database has no file.
func (s *Server) useSelection(r *http.Request, chosen *selection, do func(*evimem.Memory) error) error {
	return s.pool.access(chosen.name)(r.Context(), false, func(m *evimem.Memory) (err error) {
		if chosen.updated, err = m.Store().UpdateTimes(r.Context()); err != nil {
			return err
		}
		return do(m)
	})
}

func (s *Server) addMemories(r *http.Request) (any, error) {
	var request addition
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	if err := request.takeIdentifiers(request.Filters); err != nil || len(request.Filters) > 0 {
		return nil, cmp.Or(err, refuse(http.StatusBadRequest, "the filters of an add may only name a user_id, an agent_id and a run_id"))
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
		err = s.pool.access(database)(r.Context(), true, func(m *evimem.Memory) (err error) {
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
		At        any     `json:"reference_date"`
	}
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	limit, limitErr := resultCount("top_k", cmp.Or(request.TopK, request.Limit))
	at, atErr := optionalTime(request.At, "reference_date")
	if err := cmp.Or(checkQuery("query", request.Query), limitErr, atErr, request.resolve()); err != nil {
		return nil, err
	}
	items := []item{}
	err := s.useSelection(r, &request.selection, func(m *evimem.Memory) error {
		hits, err := m.Search(r.Context(), evimem.Query{Text: request.Query, At: at, Limit: limit, Filter: request.filter})
		for _, hit := range hits {
			if it := request.item(hit.Turn); hit.Score >= request.Threshold {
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
	chosen, query, err := selectionIn(r, "top_k", "limit", "offset")
	topK, topKErr := countIn(query, "top_k")
	limit, limitErr := countIn(query, "limit")
	offset, offsetErr := countIn(query, "offset")
	if err = cmp.Or(err, topKErr, limitErr, offsetErr); err != nil {
		return nil, err
	}
	items := []item{}
	err = s.useSelection(r, chosen, func(m *evimem.Memory) error {
		turns, err := m.Select(r.Context(), chosen.filter)
		turns = turns[min(offset, len(turns)):]
		for _, t := range turns[:min(cmp.Or(topK, limit, len(turns)), len(turns))] {
			items = append(items, chosen.item(t))
		}
		return err
	})
	return results[item]{items}, err
}

// pageMemories is the client's get_all.
func (s *Server) pageMemories(r *http.Request) (any, error) {
	var request struct {
		selection
		Start string `json:"start_date"`
		End   string `json:"end_date"`
	}
	err := decodeBody(r, &request, "page", "page_size")
	request.Since, request.Until = cmp.Or(request.Since, request.Start), cmp.Or(request.Until, request.End)
	number, numberErr := countIn(r.URL.Query(), "page")
	size, sizeErr := countIn(r.URL.Query(), "page_size")
	if err = cmp.Or(err, numberErr, sizeErr, request.resolve()); err != nil {
		return nil, err
	}
	number, size = max(1, min(number, math.MaxInt32)), min(cmp.Or(size, 100), maxResults)
	items, total := []item{}, 0
	err = s.useSelection(r, &request.selection, func(m *evimem.Memory) error {
		page, err := m.List(r.Context(), evimem.Listing{Filter: request.filter, Limit: size, Offset: (number - 1) * size})
		for _, t := range page.Turns {
			items = append(items, request.item(t.Turn))
		}
		total = page.Total
		return err
	})
	link := func(n int) any {
		if n < 1 || (n-1)*size >= total {
			return nil
		}
		return fmt.Sprintf("/v3/memories/?page=%d&page_size=%d", n, size)
	}
	return map[string]any{"count": total, "previous": link(number - 1), "next": link(number + 1), "results": items}, err
}

func (s *Server) deleteMemories(r *http.Request) (any, error) {
	chosen, query, err := selectionIn(r, "filters")
	if err != nil {
		return nil, err
	}
	// Ignoring a misspelt or empty run_id would delete all that the user has.
	for name, values := range query {
		if !slices.Contains([]string{"user_id", "agent_id", "run_id", "filters"}, name) || values[0] == "" {
			return nil, refuse(http.StatusBadRequest, "nothing was deleted, because the parameter %.60q is unknown or empty", name)
		}
	}
	reply := deletion{Message: "All relevant memories deleted"}
	err = s.useSelection(r, chosen, func(m *evimem.Memory) error {
		page, err := m.List(r.Context(), evimem.Listing{Filter: chosen.filter})
		if page.Total == 0 {
			return err
		}
		return reply.forget(r.Context(), m, chosen.name, page.IDs()...)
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
func (s *Server) withTurn(r *http.Request, do func(m *evimem.Memory, in *selection, turn string) error) error {
	query, err := queryOf(r, "user_id")
	if err != nil {
		return err
	}
	found := false
	database, turn, ok := splitMemoryID(r.PathValue("memory_id"))
	if ok && (!query.Has("user_id") || escapeID(query.Get("user_id")) == database) {
		in := &selection{name: database}
		in.scope, _ = ownerOf(database)
		err := s.useSelection(r, in, func(m *evimem.Memory) error {
			err := do(m, in, turn)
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
	err := s.withTurn(r, func(m *evimem.Memory, in *selection, id string) error {
		t, err := m.Turn(r.Context(), id)
		found = in.item(t)
		return err
	})
	return found, err
}

func (s *Server) updateMemory(r *http.Request) (any, error) {
	var request struct {
		Text     *string        `json:"text"`
		Metadata map[string]any `json:"metadata"`
	}
	err := decodeBody(r, &request, "user_id")
	switch {
	case err != nil:
		return nil, err
	case request.Text == nil && request.Metadata == nil:
		return nil, missingField("text")
	case len(label{Metadata: request.Metadata}.String()) > maxMetadataBytes:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the limit on metadata is %d KiB", maxMetadataBytes>>10)
	}
	err = s.withTurn(r, func(m *evimem.Memory, _ *selection, id string) error {
		t, err := m.Turn(r.Context(), id)
		if err == nil && request.Text != nil {
			_, err = updateTurn(r.Context(), m, updateInput{id, *request.Text})
		}
		if l := labelOf(t); err == nil && request.Metadata != nil {
			l.Metadata = request.Metadata
			err = m.Store().SetMetadata(r.Context(), id, l.String())
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s.getMemory(r)
}

// A change is one step of a memory's history.
type change struct {
	ID       string     `json:"id"`
	MemoryID string     `json:"memory_id"`
	Old      *string    `json:"old_memory"`
	New      string     `json:"new_memory"`
	Event    string     `json:"event"`
	At       *time.Time `json:"created_at"`
}

func (s *Server) memoryHistory(r *http.Request) (any, error) {
	var changes []change
	err := s.withTurn(r, func(m *evimem.Memory, in *selection, id string) error {
		d, err := m.Details(r.Context(), id)
		next := change{MemoryID: memoryID(in.name, id), Event: "ADD", At: orNull(d.Turn.At)}
		for i, version := range append(d.History, lacemem.Version{Text: d.Turn.Text}) {
			next.ID, next.New = fmt.Sprintf("%s#%d", next.MemoryID, i+1), version.Text
			changes = append(changes, next)
			next.Old, next.Event, next.At = &version.Text, "UPDATE", &version.Replaced
		}
		return err
	})
	return changes, err
}

func (s *Server) deleteMemory(r *http.Request) (any, error) {
	reply := deletion{Message: "Memory deleted successfully"}
	err := s.withTurn(r, func(m *evimem.Memory, in *selection, id string) error {
		if _, err := m.Turn(r.Context(), id); err != nil {
			// A repeat is 404, as in mem0, but finishes a deletion that was cut short.
			return cmp.Or(m.Forget(r.Context(), id), err)
		}
		return reply.forget(r.Context(), m, in.name, id)
	})
	return reply, err
}

// An entity is the owner of a database.
type entity struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

func (s *Server) listEntities(r *http.Request) (any, error) {
	_, err := queryOf(r)
	files, readErr := os.ReadDir(s.opts.Folder)
	entities := []entity{}
	for _, file := range files {
		database, isDatabase := strings.CutSuffix(file.Name(), ".db")
		owner, isOurs := ownerOf(database)
		for field, id := range owner.fields() {
			if isDatabase && isOurs && *id != "" {
				entities = append(entities, entity{strings.TrimSuffix(field, "_id"), *id})
			}
		}
	}
	return map[string]any{"count": len(entities), "results": entities}, cmp.Or(err, readErr)
}

// deleteEntity removes the file, and so also the names and hashes that forgetting keeps.
func (s *Server) deleteEntity(r *http.Request) (any, error) {
	var owner scope
	if id := owner.fields()[r.PathValue("type")+"_id"]; id != nil {
		*id = r.PathValue("name")
	}
	database, err := owner.database()
	if _, queryErr := queryOf(r); err != nil || queryErr != nil {
		return nil, cmp.Or(err, queryErr)
	}
	if _, err := os.Stat(s.pool.path(database)); err != nil {
		return nil, errNothingStored
	}
	return map[string]string{"message": "Entity deleted successfully."}, s.pool.remove(r.Context(), database)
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
	limit, limitErr := resultCount("top_k", cmp.Or(request.TopK, request.Limit))
	if err := cmp.Or(checkQuery("question", question.Text), checkAsker(question.Asker), atErr, limitErr, request.resolve()); err != nil {
		return nil, err
	}
	question.Filter = request.filter
	answer := nothingStored
	err := s.useSelection(r, &request.selection, func(m *evimem.Memory) (err error) {
		answer, err = m.Ask(r.Context(), question)
		return err
	})
	reply := evimem.Report(answer).Best(limit)
	for i, id := range reply.Turns {
		reply.Turns[i] = memoryID(request.name, id)
		reply.Evidence[i].ID = reply.Turns[i]
	}
	return struct {
		evimem.Reply
		Evidence []quote `json:"evidence"`
	}{reply, quotes(reply.Evidence)}, err
}
