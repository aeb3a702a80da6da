package cli

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/model/openai"
)

const withoutWeights = " --embed-model none --rerank-model none --reader-model none"

// A daemon is iris serve in a process of its own, on a free port of loopback.
type daemon struct {
	*exec.Cmd
	url, token string
}

func (d *desk) serve(flags string) daemon {
	d.Helper()
	cmd, stderr := process("iris serve --addr 127.0.0.1:0" + withoutWeights + flags)
	stdout := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	d.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // most tests have ended it
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	url, ok := strings.CutPrefix(strings.TrimSpace(line), "Listening on ")
	if !ok {
		d.Fatalf("the server said %q and ended with %v: %s", line, cmd.Wait(), stderr)
	}
	return daemon{Cmd: cmd, url: url}
}

// call returns a reply's body. Any status but 200 is an error.
func (s daemon) call(method, path, body string) (string, error) {
	request := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	request.Header.Set("X-API-Key", s.token)
	request.Close = true
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", reply.Status, text)
	}
	return string(text), err
}

func (s daemon) add(text string) error {
	_, err := s.call("POST", "/memories", fmt.Sprintf(`{"user_id":"ada","messages":[{"role":"user","content":%q}]}`, text))
	return err
}

func TestAcknowledgedWritesSurviveAKill(t *testing.T) {
	d := newDesk(t)
	var acknowledged []string
	for life := range 3 {
		s := d.serve("")
		// The kill follows an acknowledgement at once, while other writes are under way.
		var mu sync.Mutex
		var writers sync.WaitGroup
		goal := len(acknowledged) + 4 + life
		for writer := range 3 {
			writers.Go(func() {
				for n := 0; ; n++ {
					text := fmt.Sprintf("I shelved jar j%dx%dx%dx.", life, writer, n)
					if s.add(text) != nil {
						return
					}
					mu.Lock()
					if acknowledged = append(acknowledged, text); len(acknowledged) == goal {
						_ = s.Process.Kill()
					}
					mu.Unlock()
				}
			})
		}
		if writers.Wait(); len(acknowledged) < goal {
			t.Fatalf("only %d writes were acknowledged", len(acknowledged))
		}
		_ = s.Wait() // it was killed
	}
	s := d.serve("")
	for _, text := range acknowledged {
		d.contains(must(s.call("POST", "/search", fmt.Sprintf(`{"user_id":"ada","query":%q,"top_k":3}`, text))), text)
	}
}

func TestASignalLetsARequestFinish(t *testing.T) {
	d := newDesk(t)
	s := d.serve(" --dir kept")
	address := strings.TrimPrefix(s.url, "http://")
	const body = `{"user_id":"ada","messages":[{"role":"user","content":"I was on my way."}]}`
	conn := must(net.Dial("tcp", address))
	defer func() { _ = conn.Close() }()
	fmt.Fprintf(conn, "POST /memories HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\nExpect: 100-continue\r\n\r\n", address, len(body))
	replies := bufio.NewReader(conn)
	d.contains(must(replies.ReadString('\n')), "100 Continue") // so the handler has begun

	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		t.Skip("no SIGTERM on this system:", err)
	}
	for err := error(nil); err == nil; {
		_, err = s.call("GET", "/health", "")
	}
	fmt.Fprint(conn, body)
	d.contains(string(must(io.ReadAll(replies))), "200 OK", `"event":"ADD"`)
	if err := s.Wait(); err != nil {
		t.Errorf("the server ended with %v", err)
	}
	d.contains(d.do("iris export --db kept/ada.db").stdout, "I was on my way.")
}

func TestServeUsage(t *testing.T) {
	d := newDesk(t)
	// An empty --dir would stop it before it listened, even if the address passed.
	d.fails("iris serve --addr 192.0.2.1:8000 --dir=", 2, "needs a token", "IRIS_TOKEN")
	d.fails("iris serve --addr 127.0.0.1:0 --max-open 0", 2, "--max-open")
	d.fails("iris serve --addr 8000", 2, "HOST:PORT")
	d.fails("iris mcp", 2, "--db")
	d.write("file", "text")
	d.fails("iris serve --addr 127.0.0.1:0 --dir file"+withoutWeights, 2, "folder")

	t.Setenv("IRIS_TOKEN", "s3cret")
	s := d.serve("")
	d.contains(fmt.Sprint(s.add("Hello.")), "401")
	s.token = "s3cret"
	if err := s.add("Hello."); err != nil {
		t.Error(err)
	}
	d.fails("iris serve --addr "+strings.TrimPrefix(s.url, "http://")+withoutWeights, 1, "--addr")
	if help := d.do("iris serve --help").stdout; strings.Contains(help, "s3cret") {
		t.Error("the help shows the token")
	}
}

// The file does not exist when the three processes start.
func TestHTTPAndMCPShareAFile(t *testing.T) {
	d := newDesk(t)
	writer, reader := d.serve(""), d.serve("")
	lines := `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`
	for n := 1; n <= 50; n++ {
		lines += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"add_memory","arguments":{"text":"I sold jar %[1]d."}}}`+"\n", n)
	}
	assistant, stderr := process("iris mcp --db memories/ada.db" + withoutWeights)
	assistant.Stdin = strings.NewReader(lines)

	var stdout []byte
	var writers sync.WaitGroup
	writers.Go(func() {
		var err error
		if stdout, err = assistant.Output(); err != nil {
			t.Errorf("iris mcp: %v: %s", err, stderr)
		}
	})
	writers.Go(func() {
		for n := range 50 {
			if err := writer.add(fmt.Sprintf("I bought jar %d.", n)); err != nil {
				t.Error(err)
			}
		}
	})
	for range 25 {
		if _, err := reader.call("POST", "/search", `{"user_id":"ada","query":"jar"}`); err != nil {
			t.Error(err)
		}
	}
	writers.Wait()

	if stored := strings.Count(must(reader.call("GET", "/memories?user_id=ada", "")), `"memory":`); stored != 100 {
		t.Errorf("%d of 100 turns are stored", stored)
	}
	for line := range strings.Lines(string(stdout)) {
		var reply struct{ JSONRPC string }
		if err := json.Unmarshal([]byte(line), &reply); err != nil || reply.JSONRPC != "2.0" {
			t.Errorf("not JSON-RPC on standard output: %s", line)
		}
	}
	if replies := strings.Count(string(stdout), "\n"); replies != 51 {
		t.Errorf("%d replies to 51 calls", replies)
	}
	d.contains(stderr.String(), "Serving MCP")
}

func TestMCPEndsCleanlyOnASignal(t *testing.T) {
	newDesk(t)
	cmd, stderr := process("iris mcp --db m.db" + withoutWeights)
	stdin, stdout := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	must(bufio.NewReader(stdout).ReadString('\n'))
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		_ = cmd.Process.Kill()
		t.Skip("no interrupts on this system:", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v: %s", err, stderr)
	}
}

// The mock's answer is a digest of its request, so with it the doors must agree on every byte of the evidence.
func TestTheFrontDoorChangesNoAnswer(t *testing.T) {
	const day = "2024-05-01"
	for seed := range uint64(4) {
		d := newDesk(t)
		turns, asked := randomChat(rand.New(rand.NewPCG(seed, 0)))
		models, flags := &evimem.Models{}, withoutWeights
		if seed%2 == 1 {
			server := modeltest.NewServer(t, play, modeltest.ServerOptions{})
			client := must(openai.New(model.Endpoint{BaseURL: server.URL + "/v1"}))
			models = &evimem.Models{Chat: client.Chat("m"), Embedder: client.Embedder("e", 0)}
			flags += " --model m --embed-model e --base-url " + server.URL + "/v1"
		}
		var chat, questions string
		for _, turn := range turns {
			chat += toJSON(turn) + "\n"
		}
		for _, q := range asked {
			questions += toJSON(map[string]string{"question": q, "answer": "x", "date": day}) + "\n"
		}
		d.write("chat.jsonl", chat)
		d.write("questions.jsonl", questions)

		m := must(evimem.Open(t.Context(), "library.db", evimem.Options{Models: models, User: "Ana"}))
		must(m.Add(t.Context(), turns...))
		d.do("iris add --db memories/ana.db chat.jsonl --user Ana" + flags)
		d.do("iris run --data chat.jsonl --questions questions.jsonl --user Ana --output-dir out" + flags)
		web, records, answered := d.serve(flags), d.log("out").Records, 0
		cmd, _ := process("iris mcp --db memories/ana.db" + flags)
		assistant := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil))

		for i, q := range asked {
			want := evimem.Report(must(m.Ask(t.Context(), evimem.Question{Text: q, At: must(time.Parse(time.DateOnly, day))})))
			var overHTTP evimem.Reply
			body := must(web.call("POST", "/ask", toJSON(map[string]any{"user_id": "ana", "question": q, "at": day, "top_k": 1000})))
			testenv.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(body, `"ana.`, `"`)), &overHTTP)) // its ids name the user
			for door, got := range map[string]evimem.Reply{
				"iris ask": d.reply("iris ask --db memories/ana.db --json --at " + day + flags + " " + q),
				"HTTP":     overHTTP,
				"iris run": {Text: records[i].Hypothesis, Tier: records[i].Tier, Confidence: records[i].Confidence, Turns: records[i].EvidenceTurns},
			} {
				if got.Text != want.Text || got.Tier != want.Tier || math.Abs(got.Confidence-want.Confidence) > 1e-3 || !slices.Equal(got.Turns, want.Turns) {
					t.Errorf("seed %d, %q: %s gives %q %s %v %v, and the library %q %s %v %v",
						seed, q, door, got.Text, got.Tier, got.Confidence, got.Turns, want.Text, want.Tier, want.Confidence, want.Turns)
				}
			}
			result := must(assistant.CallTool(t.Context(), &mcp.CallToolParams{Name: "ask_memory", Arguments: map[string]string{"question": q, "at": day}}))
			d.contains(toJSON(result.StructuredContent), `"answer":`+toJSON(want.Text), `"tier":`+toJSON(want.Tier))
			if !want.Abstained {
				answered++
			}
		}
		if models.Chat != nil && answered < len(asked)/2 { // the rules alone refuse much, but their evidence is compared
			t.Errorf("seed %d: only %d questions were answered, which shows little", seed, answered)
		}
		testenv.Must(t, errors.Join(assistant.Close(), m.Close()))
	}
}

// randomChat returns two friends' talk over some weeks, and questions about it.
func randomChat(r *rand.Rand) (turns []evimem.Turn, questions []string) {
	pick := func(words string) string { return strings.Fields(words)[r.IntN(len(strings.Fields(words)))] }
	at := time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC)
	for i := range 30 + r.IntN(60) {
		speaker, thing := pick("Ana Tom"), pick("kayak lamp tent piano ladder teapot scarf drill easel kite")
		at = at.Add(time.Duration(1+r.IntN(12)) * time.Hour)
		text := fmt.Sprintf("I bought a %s %s in %s yesterday.", pick("red green blue yellow"), thing, pick("Leeds Porto Ghent Oslo"))
		turns = append(turns, evimem.Turn{ID: fmt.Sprint("t", i), Source: "chat", Session: at.Format(time.DateOnly), Speaker: speaker, Text: text, At: at})
		if who := strings.Replace(speaker, "Ana", "I", 1); i < 6 {
			questions = append(questions, fmt.Sprintf("%s did %s buy the %s?", pick("When Where"), who, thing))
		}
	}
	return turns, append(questions, "What did Tom buy last month?", "Which car do I drive?")
}
