package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A refusal is an error with its own status. Errors go out as {"detail": ...},
// the form of FastAPI, on which both mem0 and REMO are built.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

// A fieldError says what is wrong with one parameter.
type fieldError struct {
	Loc  []any  `json:"loc"` // "body" or "query", then the way to the field
	Msg  string `json:"msg"`
	Type string `json:"type"`
}

// fieldErrors go out with the status 422.
type fieldErrors []fieldError

func (list fieldErrors) Error() string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = strings.TrimSpace(fmt.Sprintln(e.Loc[1:]...)) + ": " + e.Msg
	}
	return strings.Join(parts, "; ")
}

// badField is the error for a field of the body.
func badField(message string, path ...any) error {
	return fieldErrors{{append([]any{"body"}, path...), message, "value_error"}}
}

func missingField(path ...any) error {
	return fieldErrors{{append([]any{"body"}, path...), "Field required", "missing"}}
}

// A plainError goes out as plain text with the status 500.
type plainError struct{ error }

func statusOf(err error) int {
	if r, ok := errors.AsType[refusal](err); ok {
		return r.status
	}
	switch {
	case errors.As(err, new(fieldErrors)):
		return http.StatusUnprocessableEntity
	case errors.Is(err, evimem.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, lacemem.ErrConflict), errors.As(err, new(*memory.MismatchError)):
		return http.StatusConflict
	case errors.As(err, new(*lacemem.IncompleteError)), errors.As(err, new(*lacemem.RebuildError)), errors.Is(err, model.ErrUnreadable), model.IsFatal(err):
		return http.StatusBadGateway
	}
	return http.StatusInternalServerError
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := statusOf(err)
	switch {
	case status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case status >= http.StatusInternalServerError && r.Context().Err() == nil:
		s.opts.Log.Printf("%s failed: %q", r.Pattern, err)
	}
	text := forClient(err, s.pool.path(""))
	if fields, ok := errors.AsType[fieldErrors](err); ok {
		s.send(w, r, status, map[string]any{"detail": fields})
	} else if errors.As(err, new(plainError)) {
		http.Error(w, text, status)
	} else {
		s.send(w, r, status, map[string]any{"detail": text})
	}
}

// forClient words an error without saying where on the disk anything lies. Of a file
// that is beside the given database, or temporary, it leaves the name. The log has the rest.
func forClient(err error, database string) string {
	text := err.Error()
	if _, ours := err.(refusal); ours { //nolint:errorlint // only a bare one is known to name routes, and no files
		return text
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		text = strings.ReplaceAll(text, failure.Op+" "+failure.Path, failure.Op+" "+filepath.Base(failure.Path))
	}
	absolute, _ := filepath.Abs(database) // if that fails, no error can hold it
	var folders []string
	for _, path := range []string{database, absolute, filepath.Join(os.TempDir(), "file")} {
		folder, _ := filepath.Split(path)
		folders = append(folders, folder)
	}
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) }) // one may lie in another
	var pairs []string
	for _, folder := range folders {
		// A path begins a word, which keeps a short relative one from matching inside others.
		pairs = append(pairs, " "+folder, " ", "\n"+folder, "\n")
	}
	return strings.NewReplacer(pairs...).Replace(" " + text)[1:]
}

func (s *Server) send(w http.ResponseWriter, r *http.Request, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	// Only the sending is timed: the work before it may rightly take long.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(replyTime))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n')) // a client that has gone cannot be told
}

// A quote is a turn that was found.
type quote struct {
	ID       string         `json:"id"`
	Source   string         `json:"source" jsonschema:"the chat that it came from"`
	Speaker  string         `json:"speaker"`
	Time     *time.Time     `json:"time" jsonschema:"when it was said; null if that is unknown"`
	Text     string         `json:"text"`
	Score    float64        `json:"score" jsonschema:"higher is better, within this list"`
	Role     memory.Role    `json:"role,omitempty" jsonschema:"assistant, if a chat model said it"`
	Updated  time.Time      `json:"updated,omitzero" jsonschema:"in a listing, when its text was last replaced"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

func quotes(hits []evimem.Hit) []quote {
	list := make([]quote, len(hits))
	for i, h := range hits {
		list[i] = quote{ID: h.ID, Source: h.Source, Speaker: h.Speaker, Time: orNull(h.At), Text: h.Content(), Score: h.Score, Metadata: labelOf(h.Turn).Metadata}
		if h.ByAssistant() {
			list[i].Role = memory.Assistant
		}
	}
	return list
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}
