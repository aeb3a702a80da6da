package server

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/evimem-go/evimem"
)

func gzipped(text string) string {
	var packed strings.Builder
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestEachLimitLiesWhereItIsStated(t *testing.T) {
	s := newSite(t)
	x := func(n int) string { return strings.Repeat("x", n) }
	// The messages are the system's, so that they are checked but not stored.
	messages := func(n int, more string) string {
		return `{"user_id":"a","messages":[` + strings.Repeat(`{"role":"system","content":""},`, n-1) + `{"role":"system","content":"` + more + `"}]`
	}
	for _, c := range []struct {
		what, line    string
		limit, status int
		body          func(n int) string
	}{
		{"nests deeper", "POST /memories", 64, 413, func(n int) string {
			return messages(1, `[[\"[`) + `,"x":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}"
		}},
		{"values", "POST /memories", 1_000_000, 413, func(n int) string { return `{"user_id":"a","messages":[],"x":[0` + strings.Repeat(",0", n-5) + "]}" }},
		{"messages came", "POST /memories", 10_000, 413, func(n int) string { return messages(n, "") + "}" }},
		{"message 0 has", "POST /memories", 8 << 20, 413, func(n int) string { return messages(1, x(n)) + "}" }},
		{"metadata", "POST /memories", 64 << 10, 413, func(n int) string { return messages(1, "") + `,"metadata":{"k":"` + x(n-8) + `"}}` }},
		{"copied", "POST /memories", 512, 413, func(n int) string { return messages(n, "") + `,"metadata":{"k":"` + x(64<<10-8) + `"}}` }},
		{"identifier", "POST /memories", 512, 400, func(n int) string { return said(x(n)) }},
		{"an id", "POST /memories", 512, 422, func(n int) string { return messages(1, `","id":"`+x(n)) + "}" }},
		{"query", "POST /search", 64 << 10, 413, func(n int) string { return `{"user_id":"a","query":"` + x(n) + `"}` }},
		{"question", "POST /ask", 64 << 10, 413, func(n int) string { return `{"user_id":"a","question":"` + x(n) + `"}` }},
		{"top_k", "POST /search", 100_000, 422, func(n int) string { return fmt.Sprintf(`{"user_id":"a","query":"x","top_k":%d}`, n) }},
	} {
		s.expect(s.call(c.line, c.body(c.limit)), http.StatusOK)
		s.expect(s.call(c.line, c.body(c.limit+1)), c.status, c.what)
	}
	s.expect(s.call("GET /health?x="+x(1<<20-200), ""), http.StatusOK)
	s.expect(s.call("GET /health?x="+x(1<<20+8<<10), ""), http.StatusRequestHeaderFieldsTooLarge)
}

func TestTheBodyLimitHoldsHoweverTheBodyComes(t *testing.T) {
	s := newSite(t)
	full := said("a") + strings.Repeat(" ", 32<<20-len(said("a")))
	s.expect(s.call("POST /memories", full), http.StatusOK)
	s.expect(s.call("POST /memories", gzipped(full+" ")), http.StatusRequestEntityTooLarge, "32 MiB")

	// Neither of these bodies may be read past the limit.
	trap := iotest.ErrReader(io.ErrNoProgress)
	for length, body := range map[int64]io.Reader{32<<20 + 1: trap, -1: io.MultiReader(strings.NewReader(full), strings.NewReader(" "), trap)} {
		request, reply := httptest.NewRequest(http.MethodPost, s.url+"/memories", body), httptest.NewRecorder()
		request.ContentLength = length
		s.server.ServeHTTP(reply, request)
		s.expect(response{status: reply.Code, text: reply.Body.String()}, http.StatusRequestEntityTooLarge, "32 MiB")
	}
}

func TestIdleDatabasesMakeRoomAndBusyOnesRefuse(t *testing.T) {
	var opened atomic.Int64
	s := newSite(t, func(o *Options) {
		open := o.Open
		o.MaxOpen, o.Open = 2, func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
			opened.Add(1)
			return open(ctx, path, opts)
		}
	})
	for _, user := range []string{"a", "b", "a", "c", "a"} {
		s.add(said(user, "I am "+user))
	}
	same(t, "openings, with a kept open", opened.Load(), 3)
	same(t, "a memory that was closed", texts(s.list("b")), "I am b")

	var first *evimem.Memory
	err := s.server.pool.access("a")(t.Context(), true, func(m *evimem.Memory) error {
		first = m
		return s.server.pool.access("b")(t.Context(), true, func(*evimem.Memory) error {
			r := s.call("POST /memories", said("c", "Later."))
			s.expect(r, http.StatusServiceUnavailable, "2 databases")
			same(t, "Retry-After", r.header.Get("Retry-After"), 1)
			same(t, "a memory that is open", texts(s.list("b")), "I am b")
			return nil
		})
	})
	if err != nil {
		t.Fatal(err)
	}
	s.add(said("c", "Later."))
	s.add(said("d", "Later."))
	if _, err := first.Turns(t.Context()); err == nil {
		t.Error("a database that made room is still open")
	}
}

func TestADamagedDatabaseFailsOnlyItsUser(t *testing.T) {
	s := newSite(t, func(o *Options) { o.MaxOpen = 1 })
	path := filepath.Join(s.folder, "ada.db")
	damaged := slices.Repeat([]byte("not a database "), 100)
	if err := os.WriteFile(path, damaged, 0o600); err != nil {
		t.Fatal(err)
	}
	s.expect(s.call("POST /memories", said("ada", "Hello.")), http.StatusInternalServerError, "not a SQLite database")
	s.add(said("bo", "Hello."))
	if after, err := os.ReadFile(path); err != nil || !slices.Equal(after, damaged) {
		t.Errorf("the file was changed (%v)", err)
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	s := newSite(t)
	for range 255 {
		s.server.inFlight <- struct{}{}
	}
	s.expect(s.call("GET /memories?user_id=a", ""), http.StatusOK)
	s.server.inFlight <- struct{}{}
	s.expect(s.call("GET /memories?user_id=a", ""), http.StatusServiceUnavailable, "256 requests")
}
