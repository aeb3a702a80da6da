package testenv

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for the page before it gives up.
const Patience = 30 * time.Second

// A Browser is one tab of headless Chromium, driven over its DevTools pipe.
type Browser struct {
	testing.TB
	commands *os.File
	pipe     *os.File
	replies  *bufio.Reader // of pipe
	session  string
	lastID   int

	loaded   bool
	Problems []string // console messages, exceptions and refusals by the page's policy
	Requests []string // but for data, blobs and a page opened from disk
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
	Unavailable(tb, "needs Chromium: put it on PATH, or name it in CHROMIUM")
	return ""
}

// NewBrowser starts Chromium, and ends it with the test. It can look up no name.
func NewBrowser(tb testing.TB) *Browser {
	program := findChromium(tb)
	// Not TempDir, which fails a test if one of Chromium's processes writes there a moment too late.
	profile, err := os.MkdirTemp("", "chromium")
	Must(tb, err)
	cmd := exec.Command(program, "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--disable-gpu", "--disable-quic",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	Must(tb, err)
	replies, theirReplies, err := os.Pipe()
	Must(tb, err)
	cmd.ExtraFiles = []*os.File{theirCommands, theirReplies}
	Must(tb, cmd.Start())
	_, _ = theirCommands.Close(), theirReplies.Close()
	tb.Cleanup(func() {
		_, _ = commands.Close(), replies.Close() // which ends Chromium
		defer time.AfterFunc(10*time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_, _ = cmd.Wait(), os.RemoveAll(profile)
	})

	b := &Browser{TB: tb, commands: commands, pipe: replies, replies: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	Must(tb, json.Unmarshal(b.Call("Target.createTarget", "url", "about:blank"), &tab))
	Must(tb, json.Unmarshal(b.Call("Target.attachToTarget", "targetId", tab.TargetID, "flatten", true), &tab))
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.Call(domain + ".enable")
	}
	b.Call("Emulation.setFocusEmulationEnabled", "enabled", true)
	b.Resize(1280)
	return b
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

// Call sends a command with its parameters as names and values in turn, and waits for its result.
func (b *Browser) Call(method string, pairs ...any) json.RawMessage {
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
	Must(b, err)
	_, err = b.commands.Write(append(text, 0))
	Must(b, err)
	for {
		if m := b.receive(); m.ID == b.lastID && m.Error != nil {
			b.Fatalf("%s: %s", method, m.Error)
		} else if m.ID == b.lastID {
			return m.Result
		}
	}
}

func (b *Browser) receive() (m message) {
	Must(b, b.pipe.SetReadDeadline(time.Now().Add(Patience)))
	text, err := b.replies.ReadBytes(0)
	if err != nil {
		b.Fatalf("Chromium does not answer: %v", err)
	}
	Must(b, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded":
		b.Problems = append(b.Problems, string(m.Params))
	case "Network.requestWillBeSent":
		var event struct {
			Type    string
			Request struct{ URL string }
		}
		Must(b, json.Unmarshal(m.Params, &event))
		scheme, _, _ := strings.Cut(event.Request.URL, ":")
		if scheme != "data" && scheme != "blob" && (scheme != "file" || event.Type != "Document") {
			b.Requests = append(b.Requests, event.Request.URL)
		}
	}
	return m
}

// Open loads a page, and forgets the problems and requests so far. The address
// must differ from the last in more than its fragment.
func (b *Browser) Open(address string) {
	b.Problems, b.Requests = nil, nil
	b.load("Page.navigate", "url", address)
}

// Reload loads the page again.
func (b *Browser) Reload() { b.load("Page.reload") }

func (b *Browser) load(method string, pairs ...any) {
	b.loaded = false
	b.Call(method, pairs...)
	for !b.loaded {
		b.receive()
	}
}

// Resize sets the window's width.
func (b *Browser) Resize(width int) {
	b.Call("Emulation.setDeviceMetricsOverride", "width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false)
}

// Eval returns an expression's value as a string, waiting for it if it is a promise.
func (b *Browser) Eval(expression string) string {
	b.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	Must(b, json.Unmarshal(b.Call("Runtime.evaluate", "expression", "(async () => String(await ("+expression+")))()", "awaitPromise", true), &reply))
	if reply.ExceptionDetails != nil {
		b.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func quoted(s string) string {
	text, _ := json.Marshal(s)
	return string(text)
}

// First is an expression for the first element that fits a selector.
func First(selector string) string { return "document.querySelector(" + quoted(selector) + ")" }

// WaitFor waits until an element fits a selector.
func (b *Browser) WaitFor(selector string) {
	b.Helper()
	b.Until(First(selector))
}

// Until waits until an expression holds.
func (b *Browser) Until(expression string) {
	b.Helper()
	for deadline := time.Now().Add(Patience); b.Eval("!!("+expression+")") != "true"; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("%s never held; the console has %q", expression, b.Problems)
		}
	}
}

// Texts joins the text of every element that fits a selector.
func (b *Browser) Texts(selector string) string {
	return b.Eval(`[...document.querySelectorAll(` + quoted(selector) + `)].map((node) => node.textContent).join("|")`)
}

// Click focuses an element and clicks it.
func (b *Browser) Click(selector string) {
	b.Helper()
	b.Eval(`(node => (node.focus(), node.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}))))(` + First(selector) + `)`)
}

// Choose sets the field that has an id.
func (b *Browser) Choose(id, value string) {
	b.Eval(`Object.assign(` + First("#"+id) + `, {value: ` + quoted(value) + `}).dispatchEvent(new Event("change"))`)
}

// Press presses a key that types the text.
func (b *Browser) Press(key, text string) {
	b.Call("Input.dispatchKeyEvent", "type", "keyDown", "key", key, "text", text)
	b.Call("Input.dispatchKeyEvent", "type", "keyUp", "key", key)
}

// Wants checks a value.
func (b *Browser) Wants(what, got, want string) {
	b.Helper()
	if got != want {
		b.Errorf("%s = %q, want %q", what, got, want)
	}
}

// Shows checks that the elements that fit a selector have all the words.
func (b *Browser) Shows(selector string, words ...string) {
	b.Helper()
	text := b.Texts(selector)
	for _, word := range words {
		if !strings.Contains(text, word) {
			b.Errorf("%s lacks %q in %q", selector, word, text)
		}
	}
}
