package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// A scope is mem0's three identifiers. The first that is given names the
// database, and the others narrow the request to a part of it.
type scope struct {
	UserID  string `json:"user_id,omitempty"`
	AgentID string `json:"agent_id,omitempty"`
	RunID   string `json:"run_id,omitempty"`
}

var identifiers = []string{"user_id", "agent_id", "run_id"}

func (s *scope) fields() map[string]*string {
	return map[string]*string{"user_id": &s.UserID, "agent_id": &s.AgentID, "run_id": &s.RunID}
}

// anyValue is mem0's filter for a field that has a value, whichever it is.
const anyValue = "*"

// The names of databases that belong to no user. An "@" in an id is escaped.
const (
	agentPrefix = "agent@"
	runPrefix   = "run@"
)

// database returns the name of the scope's file, without its extension.
func (s scope) database() (string, error) {
	for _, id := range []string{s.UserID, s.AgentID, s.RunID} {
		if len(id) > maxIDBytes {
			return "", refuse(http.StatusBadRequest, "an identifier has %d bytes; the limit is %d", len(id), maxIDBytes)
		}
		// Decoding turns every broken character into the same one, which would merge users.
		if strings.ContainsFunc(id, func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError }) || strings.TrimSpace(id) != id {
			return "", refuse(http.StatusBadRequest, "the identifier %q has a space at either end, a control character or broken Unicode", id)
		}
	}
	switch {
	case cmp.Or(s.UserID, s.AgentID, s.RunID) == anyValue:
		return "", refuse(http.StatusBadRequest, `a request reaches one memory, so its first identifier cannot be "*"`)
	case s.UserID != "":
		return escapeID(s.UserID), nil
	case s.AgentID != "":
		return agentPrefix + escapeID(s.AgentID), nil
	case s.RunID != "":
		return runPrefix + escapeID(s.RunID), nil
	}
	return "", refuse(http.StatusBadRequest, "say whose memory is meant, with user_id (or else agent_id or run_id)")
}

// maxEscapedBytes leaves room for a prefix and SQLite's "-journal" in a file name of 255.
const maxEscapedBytes = 200

var (
	windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)
	digestName    = regexp.MustCompile(`^sha256@[0-9a-f]{64}$`)
)

// escapeID writes each byte outside a-z, 0-9, "_" and "-" as "+" and two digits.
// No two ids meet, even on a disk that ignores case or normalises Unicode, and
// no name holds a dot or a slash. An id too long for that is named by its digest.
func escapeID(id string) string {
	var name strings.Builder
	for i, c := range []byte(id) {
		plain := 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-'
		if plain && (i > 0 || c != '-' && !windowsDevice.MatchString(id)) {
			name.WriteByte(c)
		} else {
			fmt.Fprintf(&name, "+%02x", c)
		}
	}
	if name.Len() > maxEscapedBytes {
		return fmt.Sprintf("sha256@%x", sha256.Sum256([]byte(id)))
	}
	return name.String()
}

// ownerOf undoes [scope.database], and reports whether that could have made the
// name. A digest cannot be undone, and gives an empty scope.
func ownerOf(database string) (scope, bool) {
	var s scope
	field, name := &s.UserID, database
	if rest, ok := strings.CutPrefix(database, agentPrefix); ok {
		field, name = &s.AgentID, rest
	} else if rest, ok := strings.CutPrefix(database, runPrefix); ok {
		field, name = &s.RunID, rest
	}
	if digestName.MatchString(name) {
		return s, true
	}
	*field, _ = url.PathUnescape(strings.ReplaceAll(name, "+", "%")) // a bad escape fails the check below
	again, err := s.database()
	return s, err == nil && again == database
}

// memoryID names a turn among all the databases, since mem0's routes for one
// memory are not told the user.
func memoryID(database, turn string) string { return database + "." + turn }

// A selection is a scope with mem0's filters and our own.
type selection struct {
	scope
	Filters map[string]any `json:"filters"`
	ActorID string         `json:"actor_id"`
	Role    string         `json:"role"`
	filterInput

	name    string // of the database; set by resolve, as is filter
	filter  memory.Filter
	updated map[string]time.Time // by turn; set by [Server.useSelection]
}

// takeIdentifiers finds those that are in the filters, where newer clients put them.
func (s *scope) takeIdentifiers(filters map[string]any) error {
	for key, field := range s.fields() {
		id, _ := identifierIn(filters, key)
		if id != "" && *field != "" && *field != id {
			return badField("Input should be the same as outside the filters", "filters", key)
		}
		if *field = cmp.Or(*field, id); filters[key] == nil || filters[key] == id {
			delete(filters, key)
		}
	}
	return nil
}

// resolve checks the selection, and works out its database and its filter.
func (s *selection) resolve() (err error) {
	if err := s.takeIdentifiers(s.Filters); err != nil {
		return err
	}
	if s.name, err = s.database(); err != nil {
		return err
	}
	if s.filter, err = s.filterInput.filter(), s.check(); err != nil || !s.narrows() {
		return err
	}
	var c compiler
	passes := c.all(s.Filters)
	s.filter.Where = func(t evimem.Turn) bool {
		l := labelOf(t)
		return fits(s.AgentID, l.AgentID) && fits(s.RunID, l.RunID) && fits(s.ActorID, t.Speaker) && fits(s.Role, roleOf(t, l)) &&
			passes(func(name string) any { return s.fieldOf(t, l, name) })
	}
	return c.err
}

// narrows reports whether mem0's parameters choose only a part of the database.
func (s *selection) narrows() bool {
	return len(s.Filters) > 0 || s.ActorID+s.Role != "" || s.UserID != "" && s.AgentID != "" || s.UserID+s.AgentID != "" && s.RunID != ""
}

func fits(want, got string) bool { return want == "" || want == got || want == anyValue && got != "" }

// fieldOf returns a value of a memory's metadata, or else one that mem0 keeps beside it, or else nil.
func (s *selection) fieldOf(t evimem.Turn, l label, name string) (value any) {
	if value := l.Metadata[name]; value != nil && s.fields()[name] == nil {
		return value
	}
	switch name {
	case "user_id":
		value = s.UserID
	case "agent_id":
		value = l.AgentID
	case "run_id":
		value = l.RunID
	case "id", "memory_ids":
		value = memoryID(s.name, t.ID)
	case "role":
		value = roleOf(t, l)
	case "actor_id", "speaker":
		value = t.Speaker
	case "source":
		value = t.Source
	case "data", "memory", "keywords":
		value = t.Content()
	case "hash":
		value = digest(t.Content())
	case "created_at", "timestamp":
		value = t.At
	case "updated_at":
		value = s.updated[t.ID]
	}
	if value == "" || value == (time.Time{}) {
		return nil
	}
	return value
}

// selectionIn reads the selection in a query string, which may also have the named parameters.
func selectionIn(r *http.Request, others ...string) (*selection, *parameters) {
	p := queryOf(r, slices.Concat(others, identifiers, []string{"actor_id", "role"})...)
	s := &selection{scope: scope{p.Get("user_id"), p.Get("agent_id"), p.Get("run_id")}, ActorID: p.Get("actor_id"), Role: p.Get("role")}
	if text := p.Get("filters"); p.Has("filters") {
		if !strings.ContainsAny(text, `"\`) { // mem0's delete_all sends a dict of plain strings as Python prints it
			text = strings.ReplaceAll(text, "'", `"`)
		}
		if checkShape([]byte(text)) != nil || !json.Valid([]byte(text)) || unmarshal([]byte(text), &s.Filters) != nil {
			p.fault("filters", "Input should be a JSON object", "json_invalid")
		}
	}
	p.err = cmp.Or(p.err, checkParameters(map[string]any{"filters": s.Filters}, []string{"filters"}), s.resolve())
	return s, p
}

// A condition is one of mem0's filters. It reads a memory's fields and metadata by name.
type condition func(field func(name string) any) bool

// A compiler turns filters into conditions, and keeps the first fault that it finds in them.
type compiler struct{ err error }

// all is the condition that every key of a filter holds.
func (c *compiler) all(filter map[string]any) condition {
	var parts []condition
	for _, key := range slices.Sorted(maps.Keys(filter)) {
		parts = append(parts, c.key(key, filter[key]))
	}
	return combine("AND", parts)
}

func combine(logic string, parts []condition) condition {
	return func(field func(string) any) bool {
		// AND looks for a part that fails, OR and NOT for one that holds.
		found := slices.ContainsFunc(parts, func(c condition) bool { return c(field) == (logic != "AND") })
		return found == (logic == "OR")
	}
}

func (c *compiler) key(key string, value any) condition {
	var parts []condition
	operators, isObject := value.(map[string]any)
	switch _, isList := value.([]any); {
	case key == "AND" || key == "OR" || key == "NOT":
		for _, branch := range listOf(value) {
			filter, ok := branch.(map[string]any)
			if !ok {
				c.err = cmp.Or(c.err, badField("Input should be a list of filters", "filters", key))
			}
			parts = append(parts, c.all(filter))
		}
		return combine(key, parts)
	case key == "metadata" && isObject:
		return c.all(operators)
	case key == "keywords" && !isObject:
		operators = map[string]any{"icontains": value}
	case isList:
		operators = map[string]any{"in": value}
	case !isObject:
		operators = map[string]any{"eq": value}
	}
	for name, want := range operators {
		test := comparisons[name]
		switch {
		case c.err != nil:
		case test == nil:
			c.err = refuse(http.StatusBadRequest, "%.60q in the filter %.60q is not an operator; those are %s", name, key, strings.Join(slices.Sorted(maps.Keys(comparisons)), ", "))
		case (key == "created_at" || key == "updated_at") && want != anyValue && want != nil:
			_, c.err = readTime(want, "filters", key)
		}
		parts = append(parts, func(field func(string) any) bool { return test(field(key), want) })
	}
	return combine("AND", parts)
}

var comparisons = map[string]func(got, want any) bool{
	"eq":  equal,
	"ne":  func(got, want any) bool { return !equal(got, want) },
	"in":  among,
	"nin": func(got, want any) bool { return !among(got, want) },
	"gt":  func(got, want any) bool { order, ok := compare(got, want); return ok && order > 0 },
	"gte": func(got, want any) bool { order, ok := compare(got, want); return ok && order >= 0 },
	"lt":  func(got, want any) bool { order, ok := compare(got, want); return ok && order < 0 },
	"lte": func(got, want any) bool { order, ok := compare(got, want); return ok && order <= 0 },

	"contains":  func(got, want any) bool { return contains(got, want, strings.Clone) },
	"icontains": func(got, want any) bool { return contains(got, want, strings.ToLower) },
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// equal also holds for a list in the metadata that has the value.
func equal(got, want any) bool {
	return want == anyValue && got != nil || slices.ContainsFunc(listOf(got), func(one any) bool {
		order, ok := compare(one, want)
		return ok && order == 0
	})
}

func among(got, want any) bool {
	return slices.ContainsFunc(listOf(want), func(one any) bool { return equal(got, one) })
}

func contains(got, want any, fold func(string) string) bool {
	return slices.ContainsFunc(listOf(got), func(one any) bool {
		text, ok := one.(string)
		return ok && strings.Contains(fold(text), fold(fmt.Sprint(want)))
	})
}

// compare orders two values, and reports whether they are of one kind.
func compare(got, want any) (order int, ok bool) {
	switch got := got.(type) {
	case string:
		text, ok := want.(string)
		return strings.Compare(got, text), ok
	case json.Number:
		// 2 equals 2.0, but long whole numbers that a float64 would confuse differ.
		number, _ := want.(json.Number)
		a, _, errA := big.ParseFloat(string(got), 10, 256, big.ToNearestEven)
		b, _, errB := big.ParseFloat(string(number), 10, 256, big.ToNearestEven)
		if cmp.Or(errA, errB) == nil {
			return a.Cmp(b), true
		}
	case time.Time:
		if day, _ := want.(string); len(day) == len(time.DateOnly) && day[4] == '-' {
			return strings.Compare(got.Format(time.DateOnly), day), true // a day stands for all of it
		}
		at, err := readTime(want)
		return got.Compare(at), err == nil
	case bool, nil:
		return 0, got == want
	}
	return 0, false
}

// identifierIn returns the one value that a filter allows an identifier, if there
// is such, and reports whether the filter mentions the identifier at all.
func identifierIn(filter map[string]any, name string) (id string, mentioned bool) {
	value, mentioned := filter[name]
	if operators, ok := value.(map[string]any); ok {
		if value = operators["in"]; value == nil {
			value = operators["eq"]
		}
	}
	if values := listOf(value); len(values) == 1 {
		id, _ = values[0].(string)
	}
	for _, logic := range []string{"AND", "OR", "NOT"} {
		if filter[logic] == nil {
			continue
		}
		var ids []string
		for _, branch := range listOf(filter[logic]) {
			inner, _ := branch.(map[string]any)
			one, named := identifierIn(inner, name)
			ids, mentioned = append(ids, one), mentioned || named
		}
		if logic == "AND" || logic == "OR" && len(slices.Compact(slices.Clone(ids))) == 1 {
			id = cmp.Or(id, cmp.Or(ids...))
		}
	}
	return id, mentioned
}
