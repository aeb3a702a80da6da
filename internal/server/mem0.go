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
	"strings"
	"time"

	"github.com/samber/lo"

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
		{"GET /memories/{memory_id}", s.onTurn(getMemory)},
		{"PUT /memories/{memory_id}", s.updateMemory},
		{"DELETE /memories/{memory_id}", s.onTurn(deleteMemory)},
		{"GET /memories/{memory_id}/history", s.onTurn(memoryHistory)},
		{"POST /search", s.searchMemories},
		{"POST /list", s.pageMemories},
		{"POST /ask", s.ask},
		{"GET /entities", s.listEntities},
		{"DELETE /entities/{type}/{name}", s.deleteEntity},
		// The client refuses to start without an organisation and a project.
		{"GET /ping", func(*http.Request) (any, error) {
			return object{"status": "ok", "org_id": "local", "project_id": "local"}, nil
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

// An item is a turn as mem0 shows a memory.
type item struct {
	ID     string   `json:"id"`
	Memory string   `json:"memory"`
	Hash   string   `json:"hash"`
	Score  *float64 `json:"score,omitempty"`
	scope
	Role      string         `json:"role,omitempty"`
	ActorID   string         `json:"actor_id"`
	Metadata  map[string]any `json:"metadata"`
	CreatedAt *time.Time     `json:"created_at"` // when it was said
	UpdatedAt *time.Time     `json:"updated_at"` // when its text was last replaced
}

func (s *selection) item(t evimem.Turn) item {
	l := labelOf(t)
	return item{
		ID: memoryID(s.name, t.ID), Memory: t.Content(), Hash: digest(t.Content()),
		scope: scope{s.UserID, l.AgentID, l.RunID}, Role: roleOf(t, l), ActorID: t.Speaker, Metadata: l.Metadata,
		CreatedAt: orNull(t.At), UpdatedAt: orNull(s.updated[t.ID]),
	}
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
	err := decodeBody(r, &request)
	if err = cmp.Or(queryOf(r).err, err, request.takeIdentifiers(request.Filters)); err != nil || len(request.Filters) > 0 {
		return nil, cmp.Or(err, refuse(http.StatusBadRequest, "the filters of an add may only name a user_id, an agent_id and a run_id"))
	}
	database, err := request.database()
	arrivals, invalid := request.arrivals()
	if err = cmp.Or(err, invalid); err != nil {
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
	return object{"results": events, "skipped": len(request.Messages) - len(arrivals)}, err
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
	err := decodeBody(r, &request)
	if err = cmp.Or(queryOf(r).err, err, requireQuery("query", request.Query), request.resolve()); err != nil {
		return nil, err
	}
	items := []item{}
	err = s.useSelection(r, &request.selection, func(m *evimem.Memory) error {
		hits, err := m.Search(r.Context(), evimem.Query{Text: request.Query, At: timeOf(request.At), Limit: cmp.Or(request.TopK, request.Limit), Filter: request.filter})
		for _, hit := range hits {
			if it := request.item(hit.Turn); hit.Score >= request.Threshold {
				it.Score = &hit.Score
				items = append(items, it)
			}
		}
		return err
	})
	return object{"results": items}, err
}

func (s *Server) listMemories(r *http.Request) (any, error) {
	chosen, query := selectionIn(r, "top_k", "limit", "offset")
	limit, offset := cmp.Or(query.count("top_k"), query.count("limit"), math.MaxInt), query.count("offset")
	if query.err != nil {
		return nil, query.err
	}
	items := []item{}
	err := s.useSelection(r, chosen, func(m *evimem.Memory) error {
		turns, err := m.Select(r.Context(), chosen.filter)
		for _, t := range lo.Take(turns[min(offset, len(turns)):], limit) {
			items = append(items, chosen.item(t))
		}
		return err
	})
	return object{"results": items}, err
}

// pageMemories is the client's get_all.
func (s *Server) pageMemories(r *http.Request) (any, error) {
	var request struct {
		selection
		Start string `json:"start_date"`
		End   string `json:"end_date"`
	}
	query, err := queryOf(r, "page", "page_size"), decodeBody(r, &request)
	request.Since, request.Until = cmp.Or(request.Since, request.Start), cmp.Or(request.Until, request.End)
	number, size := max(1, min(query.count("page"), math.MaxInt32)), min(cmp.Or(query.count("page_size"), 100), maxResults)
	if err = cmp.Or(query.err, err, request.resolve()); err != nil {
		return nil, err
	}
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
	return object{"count": total, "previous": link(number - 1), "next": link(number + 1), "results": items}, err
}

func (s *Server) deleteMemories(r *http.Request) (any, error) {
	chosen, query := selectionIn(r, "filters")
	if query.err != nil {
		return nil, query.err
	}
	// Ignoring a misspelt or empty run_id would delete all that the user has.
	for name, values := range query.Values {
		if name != "filters" && !slices.Contains(identifiers, name) || values[0] == "" {
			return nil, refuse(http.StatusBadRequest, "nothing was deleted, because the parameter %.60q is unknown or empty", name)
		}
	}
	reply := deletion{Message: "All relevant memories deleted"}
	err := s.useSelection(r, chosen, func(m *evimem.Memory) error {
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

// onTurn gives a handler the memory and the turn that the path names.
func (s *Server) onTurn(handle func(ctx context.Context, m *evimem.Memory, in *selection, turn string) (any, error)) handler {
	return func(r *http.Request) (reply any, err error) {
		query := queryOf(r, "user_id")
		database, turn, _ := strings.Cut(r.PathValue("memory_id"), ".")
		owner, ok := ownerOf(database)
		if err = query.err; err == nil && ok && turn != "" && (!query.Has("user_id") || escapeID(query.Get("user_id")) == database) {
			in := &selection{scope: owner, name: database}
			err = s.useSelection(r, in, func(m *evimem.Memory) (err error) {
				reply, err = handle(r.Context(), m, in, turn)
				return err
			})
		}
		if reply == nil && err == nil || errors.Is(err, evimem.ErrNotFound) {
			err = refuse(http.StatusNotFound, "no memory has the id %.200q", r.PathValue("memory_id"))
		}
		return reply, err
	}
}

func getMemory(ctx context.Context, m *evimem.Memory, in *selection, id string) (any, error) {
	t, err := m.Turn(ctx, id)
	return in.item(t), err
}

func (s *Server) updateMemory(r *http.Request) (any, error) {
	var request struct {
		Text     *string        `json:"text"`
		Metadata map[string]any `json:"metadata"`
	}
	switch err := cmp.Or(queryOf(r, "user_id").err, decodeBody(r, &request)); {
	case err != nil:
		return nil, err
	case request.Text == nil && request.Metadata == nil:
		return nil, missingField("text")
	case len(label{Metadata: request.Metadata}.String()) > maxMetadataBytes:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the limit on metadata is %d KiB", maxMetadataBytes>>10)
	}
	return s.onTurn(func(ctx context.Context, m *evimem.Memory, in *selection, id string) (any, error) {
		t, err := m.Turn(ctx, id)
		if err == nil && request.Text != nil {
			var updated turnOutput
			updated, err = updateTurn(ctx, m, updateInput{id, *request.Text})
			in.updated = map[string]time.Time{id: updated.Turn.Updated}
		}
		if l := labelOf(t); err == nil && request.Metadata != nil {
			l.Metadata = request.Metadata
			err = m.Store().SetMetadata(ctx, id, l.String())
		}
		reply, readErr := getMemory(ctx, m, in, id)
		return reply, cmp.Or(err, readErr)
	})(r)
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

func memoryHistory(ctx context.Context, m *evimem.Memory, in *selection, id string) (any, error) {
	var changes []change
	d, err := m.Details(ctx, id)
	next := change{MemoryID: memoryID(in.name, id), Event: "ADD", At: orNull(d.Turn.At)}
	for i, version := range append(d.History, lacemem.Version{Text: d.Turn.Text}) {
		next.ID, next.New = fmt.Sprintf("%s#%d", next.MemoryID, i+1), version.Text
		changes = append(changes, next)
		next.Old, next.Event, next.At = &version.Text, "UPDATE", &version.Replaced
	}
	return changes, err
}

func deleteMemory(ctx context.Context, m *evimem.Memory, in *selection, id string) (any, error) {
	if _, err := m.Turn(ctx, id); err != nil {
		// A repeat is 404, as in mem0, but finishes a deletion that was cut short.
		return nil, cmp.Or(m.Forget(ctx, id), err)
	}
	reply := &deletion{Message: "Memory deleted successfully"}
	return reply, reply.forget(ctx, m, in.name, id)
}

// An entity is the owner of a database.
type entity struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

func (s *Server) listEntities(r *http.Request) (any, error) {
	files, err := os.ReadDir(s.opts.Folder)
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
	return object{"count": len(entities), "results": entities}, cmp.Or(queryOf(r).err, err)
}

// deleteEntity removes the file, and so also the names and hashes that forgetting keeps.
func (s *Server) deleteEntity(r *http.Request) (any, error) {
	var owner scope
	if id := owner.fields()[r.PathValue("type")+"_id"]; id != nil {
		*id = r.PathValue("name")
	}
	database, err := owner.database()
	if err = cmp.Or(err, queryOf(r).err); err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.pool.path(database)); err != nil {
		return nil, errNothingStored
	}
	return object{"message": "Entity deleted successfully."}, s.pool.remove(r.Context(), database)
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
	err := decodeBody(r, &request)
	text := cmp.Or(request.Question, request.Query)
	if err = cmp.Or(queryOf(r).err, err, requireQuery("question", text), request.resolve()); err != nil {
		return nil, err
	}
	answer := nothingStored
	err = s.useSelection(r, &request.selection, func(m *evimem.Memory) (err error) {
		answer, err = m.Ask(r.Context(), evimem.Question{Text: text, Asker: request.Asker, At: timeOf(request.At), Filter: request.filter})
		return err
	})
	reply := evimem.Report(answer).Best(cmp.Or(request.TopK, request.Limit, evimem.DefaultLimit))
	for i, id := range reply.Turns {
		reply.Turns[i] = memoryID(request.name, id)
		reply.Evidence[i].ID = reply.Turns[i]
	}
	for i, id := range reply.Closest {
		reply.Closest[i] = memoryID(request.name, id)
	}
	return struct {
		evimem.Reply
		Evidence []quote `json:"evidence"`
	}{reply, quotes(reply.Evidence)}, err
}
