package report

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
)

// patience is how long a test waits for the page before it gives up.
const patience = time.Minute

// A browser is one tab of headless Chromium, driven over its DevTools pipe.
type browser struct {
	testing.TB
	commands *os.File
	pipe     *os.File
	replies  *bufio.Reader // of pipe
	session  string
	lastID   int

	loaded   bool
	problems []string // console messages, exceptions and refusals by the page's policy
	requests []string // for anything but the page itself and its own data
}

func findChromium(tb testing.TB) string {
	if runtime.GOOS == "windows" {
		tb.Skip("Go cannot hand Chromium a DevTools pipe on Windows")
	}
	for _, name := range []string{os.Getenv("CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	testenv.Unavailable(tb, "needs Chromium: put it on PATH, or name it in CHROMIUM")
	return ""
}

func newBrowser(tb testing.TB) *browser {
	program := findChromium(tb)
	// Not TempDir, which fails a test if one of Chromium's processes writes there a moment too late.
	profile, err := os.MkdirTemp("", "chromium")
	must(tb, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	must(tb, err)
	replies, theirReplies, err := os.Pipe()
	must(tb, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	must(tb, cmd.Start())
	_, _ = theirCommands.Close(), theirReplies.Close()
	tb.Cleanup(func() {
		_, _ = commands.Close(), replies.Close() // which ends Chromium
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), os.RemoveAll(profile)
	})

	b := &browser{TB: tb, commands: commands, pipe: replies, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	must(tb, json.Unmarshal(b.call("Target.createTarget", "url", "about:blank"), &tab))
	must(tb, json.Unmarshal(b.call("Target.attachToTarget", "targetId", tab.TargetID, "flatten", true), &tab))
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.call(domain + ".enable")
	}
	b.call("Emulation.setFocusEmulationEnabled", "enabled", true)
	b.resize(1280)
	return b
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

// call sends a command with its parameters as names and values in turn, and waits for its result.
func (b *browser) call(method string, pairs ...any) json.RawMessage {
	b.Helper()
	params := map[string]any{}
	for i := 0; i < len(pairs); i += 2 {
		params[pairs[i].(string)] = pairs[i+1]
	}
	b.lastID++
	command := map[string]any{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	must(b, err)
	_, err = b.commands.Write(append(text, 0))
	must(b, err)
	for {
		if m := b.receive(); m.ID == b.lastID && m.Error != nil {
			b.Fatalf("%s: %s", method, m.Error)
		} else if m.ID == b.lastID {
			return m.Result
		}
	}
}

func (b *browser) receive() (m message) {
	must(b, b.pipe.SetReadDeadline(time.Now().Add(patience)))
	text, err := b.replies.ReadBytes(0)
	if err != nil {
		b.Fatalf("Chromium does not answer: %v", err)
	}
	must(b, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded":
		b.problems = append(b.problems, string(m.Params))
	case "Network.requestWillBeSent":
		var event struct {
			Type    string
			Request struct{ URL string }
		}
		must(b, json.Unmarshal(m.Params, &event))
		scheme, _, _ := strings.Cut(event.Request.URL, ":")
		if scheme != "data" && scheme != "blob" && (scheme != "file" || event.Type != "Document") {
			b.requests = append(b.requests, event.Request.URL)
		}
	}
	return m
}

// open saves a page and loads it at a fragment.
func (b *browser) open(page []byte, fragment string) {
	path := filepath.Join(b.TempDir(), "report.html")
	must(b, os.WriteFile(path, page, 0o644))
	b.loaded = false
	b.call("Page.navigate", "url", (&url.URL{Scheme: "file", Path: path}).String()+"#"+fragment)
	for !b.loaded {
		b.receive()
	}
}

func (b *browser) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", "width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false)
}

// eval returns an expression's value as a string, waiting for it if it is a promise.
func (b *browser) eval(expression string) string {
	b.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	must(b, json.Unmarshal(b.call("Runtime.evaluate", "expression", "(async () => String(await ("+expression+")))()", "awaitPromise", true), &reply))
	if reply.ExceptionDetails != nil {
		b.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func quoted(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// first is an expression for the first element that fits a selector.
func first(selector string) string { return "document.querySelector(" + quoted(selector) + ")" }

func (b *browser) waitFor(selector string) {
	b.Helper()
	for deadline := time.Now().Add(patience); b.eval(first(selector)) == "null"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("no %s appeared; the console has %q", selector, b.problems)
		}
	}
}

// texts joins the text of every element that fits a selector.
func (b *browser) texts(selector string) string {
	return b.eval(`[...document.querySelectorAll(` + quoted(selector) + `)].map((node) => node.textContent).join("|")`)
}

func (b *browser) click(selector string) {
	b.eval(first(selector) + `.dispatchEvent(new MouseEvent("click", {bubbles: true}))`)
}

func (b *browser) choose(id, value string) {
	b.eval(`Object.assign(` + first("#"+id) + `, {value: ` + quoted(value) + `}).dispatchEvent(new Event("change"))`)
}

// press presses a key that types the text.
func (b *browser) press(key, text string) {
	b.call("Input.dispatchKeyEvent", "type", "keyDown", "key", key, "text", text)
	b.call("Input.dispatchKeyEvent", "type", "keyUp", "key", key)
}
