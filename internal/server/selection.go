package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/evimem-go/evimem"
)

// A selection is a scope with mem0's filters, of which equality is supported.
type selection struct {
	scope
	Filters map[string]any `json:"filters"`
}

// resolve moves the identifiers out of the filters, where newer clients put
// them, and returns the name of the database.
func (s *selection) resolve() (string, error) {
	identifiers := map[string]*string{"user_id": &s.UserID, "agent_id": &s.AgentID, "run_id": &s.RunID}
	for key, value := range s.Filters {
		switch value.(type) {
		case []any, map[string]any:
			return "", refuse(http.StatusBadRequest, `the filter %.60q is not supported: filters test equality only, as in {"topic": "garden"}`, key)
		}
		if field := identifiers[key]; field != nil {
			id, isText := value.(string)
			if value != nil && (!isText || *field != "" && *field != id) {
				return "", badField("Input should be a string, and the same as outside the filters", "filters", key)
			}
			*field = cmp.Or(*field, id)
			delete(s.Filters, key)
		}
	}
	return s.database()
}

// narrows reports whether the selection is only a part of its database.
func (s selection) narrows() bool {
	return len(s.Filters) > 0 || s.UserID != "" && s.AgentID != "" || s.UserID+s.AgentID != "" && s.RunID != ""
}

func (s selection) holds(t evimem.Turn) bool {
	if !s.narrows() {
		return true
	}
	l := labelOf(t)
	if s.AgentID != "" && s.AgentID != l.AgentID || s.RunID != "" && s.RunID != l.RunID {
		return false
	}
	for key, want := range s.Filters {
		got := l.Metadata[key]
		switch {
		case got == nil && key == "role":
			got = roleOf(t, l)
		case got == nil && key == "actor_id":
			got = t.Speaker
		}
		if !sameValue(want, got) {
			return false
		}
	}
	return true
}

// sameValue takes 2 and 2.0 as equal, but never two different whole numbers.
func sameValue(want, got any) bool {
	a, _ := want.(json.Number)
	b, _ := got.(json.Number)
	_, errA := a.Int64()
	_, errB := b.Int64()
	if a == "" || b == "" || (errA == nil) == (errB == nil) {
		return want == got
	}
	x, _ := a.Float64()
	y, _ := b.Float64()
	return x == y
}

// selectionIn reads the identifiers of a query string.
func selectionIn(r *http.Request) (s selection, database string, query url.Values, err error) {
	// URL.Query drops a parameter that it cannot read, which would widen the selection.
	if query, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		return s, "", nil, refuse(http.StatusBadRequest, "the query string cannot be read: %v", err)
	}
	s.scope = scope{query.Get("user_id"), query.Get("agent_id"), query.Get("run_id")}
	database, err = s.resolve()
	return s, database, query, err
}
