package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/evimem-go/evimem"
)

// A site is a server on loopback with a folder of its own and no model weights.
// Every reply that it gives is checked against the OpenAPI document.
type site struct {
	*testing.T
	server *Server
	folder string
	url    string
	client *http.Client
	stop   func() error // shuts down, and may be called again
}

func openWith(models *evimem.Models) Opener {
	return func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
		opts.Models = models
		return evimem.Open(ctx, path, opts)
	}
}

func newSite(t *testing.T, changes ...func(*Options)) *site {
	opts := Options{Folder: filepath.Join(t.TempDir(), "memories"), Open: openWith(&evimem.Models{}), Log: log.New(t.Output(), "", 0)}
	for _, change := range changes {
		change(&opts)
	}
	server, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, server: server, folder: opts.Folder, url: "http://" + listener.Addr().String()}
	s.client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.Serve(ctx, listener) }()
	s.stop = sync.OnceValue(func() error {
		cancel()
		err := <-served
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		return err
	})
	t.Cleanup(func() { _ = s.stop() }) // the tests of shutting down look at the error
	return s
}

type response struct {
	status int // 0 if none came
	header http.Header
	text   string
}

// call sends a request such as "GET /health". Headers are written "Name: value".
func (s *site) call(line, body string, headers ...string) response {
	s.Helper()
	return s.stream(line, strings.NewReader(body), headers...)
}

func (s *site) stream(line string, body io.Reader, headers ...string) response {
	s.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, s.url+target, body)
	if err != nil {
		return response{text: err.Error()}
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return response{text: err.Error()}
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return response{text: err.Error()}
	}
	r := response{reply.StatusCode, reply.Header, string(text)}
	if _, pattern := s.server.mux.Handler(request); strings.Contains(pattern, " ") && r.status != http.StatusRequestHeaderFieldsTooLarge {
		if err := checkReply(pattern, r); err != nil {
			s.Errorf("%.80s: the document does not allow %d %.300s: %v", line, r.status, r.text, err)
		}
	}
	return r
}

// ok makes a call that must succeed, and decodes the reply unless into is nil.
func (s *site) ok(line, body string, into any) {
	s.Helper()
	r := s.call(line, body)
	if r.status != http.StatusOK {
		s.Fatalf("%.80s %.200s: %d %s", line, body, r.status, r.text)
	}
	if into != nil {
		if err := unmarshal([]byte(r.text), into); err != nil {
			s.Fatal(err)
		}
	}
}

// expect checks a reply's status, and that it holds the words.
func (s *site) expect(r response, status int, words ...string) {
	s.Helper()
	if r.status != status {
		s.Errorf("got %d %.300s, want %d", r.status, r.text, status)
	}
	for _, word := range words {
		if !strings.Contains(r.text, word) {
			s.Errorf("no %q in %.300s", word, r.text)
		}
	}
}

// said is the body that adds a user's messages.
func said(user string, texts ...string) string {
	messages := []map[string]string{}
	for _, text := range texts {
		messages = append(messages, map[string]string{"role": "user", "content": text})
	}
	return toJSON(map[string]any{"user_id": user, "messages": messages})
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

type results[T any] struct{ Results []T }

func (s *site) add(body string) []event {
	s.Helper()
	var reply results[event]
	s.ok("POST /memories", body, &reply)
	return reply.Results
}

func (s *site) items(line, body string) []item {
	s.Helper()
	var reply results[item]
	s.ok(line, body, &reply)
	return reply.Results
}

func (s *site) list(user string) []item {
	s.Helper()
	return s.items("GET /memories?user_id="+url.QueryEscape(user), "")
}

// texts joins the items' texts with bars.
func texts(items []item) string {
	var all []string
	for _, it := range items {
		all = append(all, it.Memory)
	}
	return strings.Join(all, "|")
}

func (s *site) files() (names []string) {
	s.Helper()
	entries, err := os.ReadDir(s.folder)
	if err != nil {
		s.Fatal(err)
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// same compares two values as they print.
func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
