package modeltest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem/model"
)

// A Call is one request to a Server, in any provider's protocol.
type Call struct {
	Gemini, Ollama bool
	Model          string

	// Of a chat call.
	System, User string
	Schema       json.RawMessage // nil unless the client asked the server to enforce one
	Prompt       string          // the schema's name, which is the prompt's; OpenAI's protocol only

	// Of an embedding call.
	Embed bool
	Texts []string

	URL    string // the path and query
	Header http.Header
	Body   string
	Fault  bool // the server failed this call on purpose, without asking the handler
}

// A Response says how to answer a Call. The zero value answers an embedding
// call with a Vector for each text.
type Response struct {
	Text         string
	CutOff       bool        // end with the finish reason for the token limit
	PromptTokens int         // 0 counts a token for every four bytes
	Vectors      [][]float32 // in place of the usual ones

	// If Status or Body is set, they are sent as they are.
	Status int
	Body   string
	Header http.Header
	Drop   bool // close the connection without an answer
}

// Error returns a Response with an error body that both protocols use.
func Error(status int, message string) Response {
	body, _ := json.Marshal(object{"error": object{"code": status, "message": message}})
	return Response{Status: status, Body: string(body)}
}

// ServerOptions say how a Server misbehaves. The zero value is a sound server.
type ServerOptions struct {
	Latency time.Duration // before each answer
	// FailRate is the share of calls that get a 500, a 503, a dropped connection
	// or a garbled body. Seed decides which, by order of arrival.
	FailRate float64
	Seed     uint64
	Width    int // of vectors, unless the client asks for one; 0 for 64
}

// A Server is a mock provider on loopback. It serves OpenAI's routes under any
// base URL, such as URL+"/v1", and Gemini's and Ollama's under URL.
type Server struct {
	URL string

	server  *httptest.Server
	handle  func(Call) Response
	options ServerOptions

	mu     sync.Mutex
	random *rand.Rand
	calls  []Call
}

// NewServer starts a Server that stops when the test ends. The handler sees chat
// and embedding calls alike, and may be called concurrently.
func NewServer(t testing.TB, handle func(Call) Response, options ServerOptions) *Server {
	s := StartServer(handle, options)
	t.Cleanup(s.Close)
	return s
}

// StartServer is NewServer outside a test. The caller must call Close.
func StartServer(handle func(Call) Response, options ServerOptions) *Server {
	s := &Server{handle: handle, options: options, random: rand.New(rand.NewPCG(options.Seed, 0))}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL
	return s
}

// Close stops the server.
func (s *Server) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
}

// Calls returns every request so far, in order of arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

var faults = []Response{
	Error(http.StatusInternalServerError, "injected fault"),
	{Status: http.StatusServiceUnavailable, Body: "<html>injected fault</html>"},
	{Drop: true},
	{Body: `{"id": "injected fault", "choices": [{"mess`},
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	call, width, ok := readCall(r, body)
	if !ok {
		http.NotFound(w, r)
		return
	}
	s.mu.Lock()
	call.Fault = s.random.Float64() < s.options.FailRate
	response := faults[s.random.IntN(len(faults))]
	s.calls = append(s.calls, call)
	s.mu.Unlock()

	select {
	case <-time.After(s.options.Latency):
	case <-r.Context().Done():
		return
	}
	if !call.Fault {
		response = s.handle(call)
	}
	if response.Drop {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	maps.Copy(w.Header(), response.Header)
	if response.Status != 0 || response.Body != "" {
		w.WriteHeader(cmp.Or(response.Status, http.StatusOK))
		_, _ = io.WriteString(w, response.Body)
		return
	}
	if call.Embed && response.Vectors == nil {
		for _, text := range call.Texts {
			response.Vectors = append(response.Vectors, Vector(text, cmp.Or(width, s.options.Width, 64)))
		}
	}
	_ = json.NewEncoder(w).Encode(replyBody(call, response))
}

type object = map[string]any

type geminiContent struct{ Parts []struct{ Text string } }

func (c geminiContent) text() string {
	var text strings.Builder
	for _, part := range c.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// requestBody has the fields of all the routes.
type requestBody struct {
	Model          string
	Messages       []struct{ Role, Content string }
	ResponseFormat struct {
		JSONSchema struct {
			Name   string
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
	Format     json.RawMessage
	Input      []string
	Dimensions int

	SystemInstruction geminiContent
	Contents          []geminiContent
	GenerationConfig  struct{ ResponseJSONSchema json.RawMessage }
	Requests          []struct {
		Content              geminiContent
		OutputDimensionality int
	}
}

// readCall also returns the vector width that was asked for, if any.
func readCall(r *http.Request, body []byte) (call Call, width int, ok bool) {
	var req requestBody
	if json.Unmarshal(body, &req) != nil {
		return Call{}, 0, false
	}
	call = Call{Model: req.Model, URL: r.URL.RequestURI(), Header: r.Header.Clone(), Body: string(body)}
	name, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
	switch {
	case strings.HasSuffix(r.URL.Path, "/chat/completions"), r.URL.Path == "/api/chat":
		call.Prompt, call.Schema = req.ResponseFormat.JSONSchema.Name, req.ResponseFormat.JSONSchema.Schema
		if call.Ollama = name == "chat"; call.Ollama {
			call.Schema = req.Format
		}
		for _, message := range req.Messages {
			if message.Role == "system" {
				call.System += message.Content
			} else {
				call.User += message.Content
			}
		}
	case name == "embeddings":
		call.Embed, call.Texts, width = true, req.Input, req.Dimensions
	case method == "generateContent":
		call.Gemini, call.Model = true, name
		call.System, call.Schema = req.SystemInstruction.text(), req.GenerationConfig.ResponseJSONSchema
		for _, content := range req.Contents {
			call.User += content.text()
		}
	case method == "batchEmbedContents":
		call.Gemini, call.Model, call.Embed = true, name, true
		for _, request := range req.Requests {
			call.Texts = append(call.Texts, request.Content.text())
			width = request.OutputDimensionality
		}
	default:
		return Call{}, 0, false
	}
	return call, width, true
}

func replyBody(call Call, r Response) object {
	input := cmp.Or(r.PromptTokens, model.EstimateTokens(call.System, call.User)+model.EstimateTokens(call.Texts...))
	if call.Gemini {
		return geminiReply(call, r, input)
	}
	if call.Embed {
		data := make([]object, len(r.Vectors))
		for i, vector := range r.Vectors {
			data[i] = object{"index": i, "embedding": vector}
		}
		return object{"data": data, "usage": object{"prompt_tokens": input, "total_tokens": input}}
	}
	finish := "stop"
	if r.CutOff {
		finish = "length"
	}
	output := model.EstimateTokens(r.Text)
	if call.Ollama {
		return object{"model": call.Model, "message": object{"content": r.Text}, "done": true, "done_reason": finish, "prompt_eval_count": input, "eval_count": output}
	}
	return object{
		"model":   call.Model + "-snapshot",
		"choices": []object{{"message": object{"role": "assistant", "content": r.Text}, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
	}
}

func geminiReply(call Call, r Response, input int) object {
	if call.Embed {
		embeddings := make([]object, len(r.Vectors))
		for i, vector := range r.Vectors {
			embeddings[i] = object{"values": vector}
		}
		return object{"embeddings": embeddings}
	}
	candidate := object{"finishReason": "STOP"}
	if r.CutOff {
		candidate["finishReason"] = "MAX_TOKENS"
	}
	if r.Text != "" {
		candidate["content"] = object{"role": "model", "parts": []object{{"text": r.Text}}}
	}
	output := model.EstimateTokens(r.Text)
	return object{
		"modelVersion":  call.Model + "-snapshot",
		"candidates":    []object{candidate},
		"usageMetadata": object{"promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output},
	}
}
