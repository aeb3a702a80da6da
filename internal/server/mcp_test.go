package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// An assistant is the SDK's client, joined to ServeMCP by pipes.
type assistant struct {
	*testing.T
	session *mcp.ClientSession
}

func newAssistant(ctx context.Context, t *testing.T, m *evimem.Memory) assistant {
	return assistantOn(ctx, t, blankFile(t), func(context.Context, string, evimem.Options) (*evimem.Memory, error) { return m, nil })
}

func blankFile(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "memory.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func assistantOn(ctx context.Context, t *testing.T, path string, open Opener) assistant {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	served := make(chan error, 1)
	go func() { served <- ServeMCP(ctx, "test", path, open, serverIn, serverOut) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Close()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return assistant{t, session}
}

// call checks that the tool fails or not as expected, and that its text holds the words.
func (a assistant) call(tool, arguments string, fails bool, words ...string) string {
	a.Helper()
	result, err := a.session.CallTool(a.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		a.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != fails || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) {
		a.Errorf("%s %.100s: got %s (error: %t), want %q", tool, arguments, text, result.IsError, words)
	}
	return text
}

func TestTheTools(t *testing.T) {
	m, err := openWith(&evimem.Models{})(t.Context(), filepath.Join(t.TempDir(), "m.db"), evimem.Options{User: "Ada"})
	if err != nil {
		t.Fatal(err)
	}
	a := newAssistant(t.Context(), t, m)
	var names []string
	for tool, err := range a.session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, fmt.Sprint(tool.Name, ":", tool.Annotations.ReadOnlyHint))
	}
	same(t, "the tools and whether they only read", names, "[add_memory:false ask_memory:true delete_memory:false get_context:true list_memories:true memory_stats:true read_around:true search_memories:true update_memory:false]")

	const fern = `{"text":"I repotted the fern yesterday.","time":"2021-03-10"}`
	a.call("search_memories", `{"query":"fern"}`, false, `{"evidence":[]}`)
	var added event
	if err := json.Unmarshal([]byte(a.call("add_memory", fern, false, `"ADD"`)), &added); err != nil {
		t.Fatal(err)
	}
	a.call("add_memory", fern, false, `"NONE"`, added.ID)
	a.call("add_memory", `{"text":"Get a canoe.","speaker":"assistant","time":"none"}`, false)
	a.call("search_memories", `{"query":"canoe","limit":1}`, false, `"speaker":"assistant"`, `"time":null`)
	a.call("ask_memory", `{"question":"When did I repot the fern?"}`, false, `"answer":"9 March 2021"`, added.ID, `"speaker":"Ada"`)
	a.call("get_context", `{"query":"fern","tokens":50}`, false, `[1] Ada: I repotted the fern yesterday.","ids":["`+added.ID+`"]}`)
	a.call("delete_memory", `{"id":"`+added.ID+`"}`, false, added.ID)
	a.call("ask_memory", `{"question":"When did I repot the fern?"}`, false, `"abstained":true`, `"answer":"Not mentioned"`)

	a.call("delete_memory", `{"id":"`+added.ID+`"}`, false, added.ID)
	a.call("delete_memory", `{"id":"unknown"}`, true, "unknown")
	a.call("add_memory", `{"text":" "}`, true, "nothing was stored")
	a.call("add_memory", `{"text":"Hi.","time":"03/04/22"}`, true, "2024-03-04")
	a.call("add_memory", `{"content":"Hi."}`, true, "content")
	a.call("search_memories", `{"query":"fern","limit":500000}`, true, "100000")
	a.call("ask_memory", `{"question":""}`, true, "question")
}

// The context carries the meter that enforces --max-cost.
func TestModelCallsInheritTheServersContext(t *testing.T) {
	type key struct{}
	m, err := openWith(&evimem.Models{Strategy: func(ctx context.Context, _ memory.Retriever, _ memory.Question) (memory.Answer, error) {
		return memory.Answer{}, fmt.Errorf("failed under %v", ctx.Value(key{}))
	}})(t.Context(), t.TempDir()+"/m.db", evimem.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	newAssistant(context.WithValue(t.Context(), key{}, "the meter"), t, m).call("ask_memory", `{"question":"Who?"}`, true, "failed under the meter")
}

const greeting = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestBadLinesAreAnsweredAndNoReplyIsLostAtTheEnd(t *testing.T) {
	in := "\ufeff" + greeting + strings.Join([]string{
		"hello", "", `{"jsonrpc":"1.0","id":2,"method":"ping"}`,
		`{"jsonrpc":"2.0","id":3,"method":"ping","params":` + strings.Repeat("[", 64) + strings.Repeat("]", 64) + "}",
		strings.Repeat("x", 32<<20+1),
		`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"add_memory","arguments":{"text":"Still here."}}}`,
	}, "\r\n")
	var out strings.Builder
	if err := ServeMCP(t.Context(), "test", blankFile(t), openWith(&evimem.Models{}), strings.NewReader(in), &out); err != nil {
		t.Fatal(err)
	}
	var replies []string
	for line := range strings.Lines(out.String()) {
		var reply struct {
			ID    any
			Error struct{ Code int }
		}
		if err := json.Unmarshal([]byte(line), &reply); err != nil {
			t.Fatal(err)
		}
		replies = append(replies, fmt.Sprint(reply.ID, ":", reply.Error.Code))
	}
	slices.Sort(replies)
	same(t, "ids and error codes", replies, "[1:0 2:-32600 3:-32600 4:0 <nil>:-32600 <nil>:-32700]")
	same(t, "the last call was made", strings.Contains(out.String(), `"event":"ADD"`), true)
}

func FuzzMCPLine(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":{},"method":"ping"}`)
	f.Add(`[{"jsonrpc":"2.0","id":2,"method":"ping"}]`)
	f.Add(`{"jsonrpc":"2.0","id":7,"result":{}}`)
	f.Add("null")
	path := blankFile(f) // making a memory for each input would take most of the run
	f.Fuzz(func(t *testing.T, line string) {
		var out strings.Builder
		in := greeting + line + "\n" + `{"jsonrpc":"2.0","id":"the last","method":"ping"}`
		if err := ServeMCP(t.Context(), "test", path, openWith(&evimem.Models{}), strings.NewReader(in), &out); err != nil || !strings.Contains(out.String(), `"the last"`) {
			t.Errorf("the session ended early (%v): %s", err, &out)
		}
	})
}

func TestMCPOverHTTPReachesTheUserThatItsURLNames(t *testing.T) {
	s := diarySite(t)
	for user, want := range map[string]string{"ada": `"total":30`, "bo": `"total":0`} {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: s.url + "/mcp?user_id=" + user, HTTPClient: s.client}, nil)
		if err != nil {
			t.Fatal(err)
		}
		assistant{t, session}.call("list_memories", `{}`, false, want)
		_ = session.Close()
	}
	s.expect(s.call("POST /mcp", "{}"), http.StatusBadRequest, "user_id")
}
