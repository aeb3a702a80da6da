package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
)

const markup = `<img src=x onerror="window.hit=1"></script>`

// longChat is a WhatsApp export whose dates do not prove their order. Its fortieth line has the answer.
func longChat() string {
	var chat strings.Builder
	for i := range 500 {
		speaker, text := []string{"Ana", "Tom"}[i%2], fmt.Sprint("note number ", i)
		if i == 39 {
			text = "I adopted a beagle named Biscuit. " + markup
		}
		at := time.Date(2024, time.March, 4, 0, i, 0, 0, time.UTC)
		fmt.Fprintf(&chat, "%s - %s: %s\n", at.Format("02/01/2006, 15:04"), speaker, text)
	}
	return chat.String()
}

type tab struct{ *testenv.Browser }

func (b tab) drop(name, content string) {
	file := must(json.Marshal([]any{[]string{content}, name}))
	b.Eval(`(dataTransfer => (dataTransfer.items.add(new File(...` + string(file) + `)), dispatchEvent(new DragEvent("drop", {dataTransfer}))))(new DataTransfer())`)
}

// enter types into a field, over what it holds, and presses Enter.
func (b tab) enter(selector, text string) {
	b.WaitFor(selector)
	b.Eval(testenv.First(selector) + ".select()")
	b.Call("Input.insertText", "text", text)
	b.Press("Enter", "\r")
}

func (b tab) await(selector, words string) {
	b.Helper()
	b.Until(fmt.Sprintf("%s?.textContent.includes(%q)", testenv.First(selector), words))
}

// inSight is an expression for the first message that can be seen.
const inSight = `[...document.querySelectorAll(".message")].find((row) => row.getBoundingClientRect().bottom > messages.getBoundingClientRect().top + 2)?.dataset.id`

func TestServeRefusesAFileThatIsNoMemory(t *testing.T) {
	d := newDesk(t)
	d.write("chat.txt", longChat())
	d.fails("iris serve --addr 127.0.0.1:0 --db chat.txt"+withoutWeights, 1, "chat.txt")
	d.fails("iris serve --addr 127.0.0.1:0 --db a.db --dir people"+withoutWeights, 2, "not both")
}

func TestThePageFromAnExportToForgetting(t *testing.T) {
	b := tab{testenv.NewBrowser(t)}
	d := newDesk(t)
	server := d.serve(" --db memory.db --token sesame")
	b.Open(server.url)
	b.enter("#token", "wrong")
	b.await("dialog .problem", "not the server's token")
	b.enter("#token", "sesame")
	b.await("#welcome", "Nothing is remembered yet")

	b.drop("WhatsApp Chat with Ana.txt", longChat())
	b.await(".uploads", "How should 03/04 be read?")
	b.Click(".uploads button")
	b.await(".uploads", "Added 500 messages")
	b.Click("#done")
	b.await("#messages", "note number 499")
	b.Shows("#browse", "Ana250", "4 Mar 2024")

	// The evidence is far from the end of the chat.
	b.Press("/", "/")
	b.enter("#question:focus", "What is the name of Tom's beagle?")
	b.await(".message.cited.target mark", "Biscuit")
	b.Shows("#rounds", "Round 1", "question", "beagle")
	b.Shows(".message.cited", markup)
	b.Wants("what the text did", b.Eval("[document.images.length, window.hit]"), "1,")

	b.Until(`(messages.scrollTop = 1e6, messages.textContent.includes("note number 499"))`)
	b.Wants("the messages that are drawn", b.Eval(`document.querySelectorAll(".message").length`), "320")
	b.Eval("messages.scrollTop = 3000")
	b.Until(fmt.Sprintf(`history.state.place.index === 180 + [...document.querySelectorAll(".message")].findIndex((row) => row.dataset.id === %s)`, inSight))
	place := fmt.Sprintf("%s === %q", inSight, b.Eval(inSight))
	b.Click(`#speakers [title="Ana"]`)
	b.await("#heading", "250 messages")
	b.Eval("history.back()")
	b.Until(place)
	b.Reload()
	b.Until(place)

	b.WaitFor(".quote.cited")
	b.Click(".quote.cited")
	b.WaitFor(".message.target")
	b.Press("j", "j")
	b.Press("Enter", "\r")
	b.await(".message.target .details", "Correct")
	b.Click(".details .correct")
	b.Eval(`document.activeElement.select()`)
	b.Call("Input.insertText", "text", "I adopted a beagle named Waffle.")
	b.Click(".details .primary")
	b.await("#reply", "Waffle")
	b.await(".details del", "Biscuit")
	b.Shows(".details li", "Tom adopted")

	b.Resize(320)
	b.Eval(`import("./page/dom.js").then(({el, notify}) => notify("", el("ul", {class: "uploads"}, el("li", {}, "An import's notice"))))`)
	for i := range 3 {
		b.Click(fmt.Sprintf("#tabs a:nth-child(%d)", i+1))
		b.Wants("panes that overflow", b.Eval(`[...document.querySelectorAll("html, header, #browse, #messages, #answer, #notice > div")].filter((n) => n.scrollWidth > n.clientWidth).length`), "0")
	}
	b.Resize(1280)

	b.Click(".details .danger")
	b.Click("dialog .danger")
	b.await("#reply", "Not mentioned")
	b.Click(`#speakers [title="Ana"]`)
	b.WaitFor("#forget-all")
	b.Click("#forget-all")
	b.await("dialog", "Forget 250 messages?")
	b.Click("dialog .danger")
	b.await("#heading", "249 messages")
	if file := d.read("memory.db"); strings.Contains(file, "Biscuit") || strings.Contains(file, "Waffle") {
		t.Error("the forgotten text is still in the file")
	}

	// Chromium logs the two tokens and the export that were refused.
	b.Wants("console", strings.Join(slices.DeleteFunc(b.Problems, func(p string) bool { return strings.Contains(p, "status of 40") }), "\n"), "")
	b.Wants("outside requests", strings.Join(slices.DeleteFunc(b.Requests, func(url string) bool { return strings.HasPrefix(url, server.url) }), "\n"), "")

	folder := d.serve(" --db people") // a name without an extension is a folder
	b.Open(folder.url)
	b.enter("#new-memory", "ada")
	b.enter(".note", "The spare key is with Ana.")
	b.await("#messages", "The spare key is with Ana.")
	b.Click("footer a")
	b.await(".memories", "ada")
	d.contains(d.do("iris export --db people/ada.db").stdout, "spare key")
}
