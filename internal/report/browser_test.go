package report

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
)

type browser struct{ *testenv.Browser }

var first = testenv.First

// open saves a page and loads it at a fragment.
func (b browser) open(page []byte, fragment string) {
	path := filepath.Join(b.TempDir(), "report.html")
	must(b, os.WriteFile(path, page, 0o644))
	b.Open((&url.URL{Scheme: "file", Path: path}).String() + "#" + fragment)
}

// state gives the values of some keys in the address.
func (b browser) state(keys ...string) string {
	query, err := url.ParseQuery(b.Eval("location.hash.slice(1)"))
	must(b, err)
	for i, key := range keys {
		keys[i] = query.Get(key)
	}
	return strings.Join(keys, "|")
}

// copied returns what a card's nth button for copying gives the clipboard.
func (b browser) copied(card, n string) string {
	b.Eval(`navigator.clipboard.writeText = async (text) => (window.copied = text)`)
	b.Click(card + " .copy button:nth-of-type(" + n + ")")
	return b.Eval("window.copied")
}

func (b browser) lists(ids string) {
	b.Helper()
	b.Wants("listed at "+b.Eval("location.hash"), b.Eval(`[...document.querySelectorAll(".question")].map((row) => row.dataset.id)`), ids)
}

// visitEverything opens every view, and all that can be opened in it.
func (b browser) visitEverything(check func()) {
	for _, view := range []string{"findings", "questions", "runs"} {
		b.Click("#to-" + view)
		b.WaitFor("#to-" + view + "[aria-current]")
		for b.Eval(first("details:not([open])")) != "null" {
			b.Eval(`document.querySelectorAll("details").forEach((details) => (details.open = true))`)
			b.WaitFor("main:not(:has(details[open] > summary:only-child))")
		}
		check()
	}
}

func TestPageInChromium(t *testing.T) {
	b := browser{testenv.NewBrowser(t)}
	small, synthetic := render(t, smallResults(t)...), render(t, syntheticResults(t, 3, 5, 12)...)
	check := func(name string, page []byte, fragment string, steps func()) {
		t.Run(name, func(sub *testing.T) {
			b.TB = sub
			defer func() { b.TB = t }()
			b.open(page, fragment)
			steps()
			b.Wants("console", strings.Join(b.Problems, "\n"), "")
			b.Wants("requests", strings.Join(b.Requests, "\n"), "")
		})
	}

	check("findings", small, "", func() {
		b.Shows("#notices a", "1 of 4 answers failed")
		b.Click("#metric-1")
		b.Shows("#scores tbody tr:last-child .overall", "33.3 [6.1, 79.2]")
		b.Shows("#scores .caption", "our own key-free judge")
		b.Shows("#differences", "−66.7", "Failed or missing answers score 0")
		b.Choose("group", "2 temporal")
		b.Shows("#differences svg", "−100.0")
		b.Click("#causes .link")
		b.WaitFor("#list")
		b.lists("s:2")
		b.Wants("the comparison after a click on B's bar", b.state("a", "b", "of"), "good|"+hostile+"|b")
	})

	check("the best run leads", render(t, smallResults(t)[1], smallResults(t)[0]), "", func() {
		b.Shows("#headline", "“good” has the best F1, 100.0", "within noise", "Against the baseline", "+66.7", "p 0.500")
	})

	check("any two runs", synthetic, "a=synthetic+2&b=synthetic+1", func() {
		results := syntheticResults(t, 3, 5, 12)
		want := score.Contrasts(results[2], results[1], false, "F1")[0].Change
		b.Shows("#pair tr:nth-child(5)", "F1, 1-4 overall", strings.ReplaceAll(Change(want.Estimate).String(), "-", "−"), PValue(want.P).String())
		b.Click("#tokens summary")
		b.WaitFor("#tokens table")
		b.Shows("#tokens table", "chat tokens a question", "907")
		b.Shows("#effort tbody tr", "3.00", "900", "unknown")
		b.Shows("#latency", "synthetic 0", "seconds a question")
		b.Shows("#calibration", Float(100**results[0].Summarise(1, 1).CalibrationError, 1).String())
	})

	check("copied tables", small, "metric=our+local+judge", func() {
		for n, words := range map[string][]string{
			"1": {`\begin{tabular}{lrrrrrr}`, `good & 100.0 {\scriptsize {[}20.7, 100.0{]}}`, `\textless{}/script\textgreater{}`, `\&lt;`},
			"2": {`run,2 temporal n = 1,2 temporal n = 1 low,`, "\ngood,100.0,20.7,100.0,1,", `<!--""'>`},
			"3": {"|---|--:|", "| good | 100.0 [20.7, 100.0] |", `\</script\>`},
		} {
			for _, word := range words {
				if text := b.copied("#scores", n); !strings.Contains(text, word) {
					b.Errorf("%q is not in:\n%s", word, text)
				}
			}
		}
	})

	check("the address names what is on screen", small, "view=questions&open=s:1", func() {
		opened := `[...document.querySelectorAll(".question[open]")].map((row) => row.dataset.id)`
		b.Click(`[data-id="s:2"] > summary`)
		b.Wants("open, and in the address", b.Eval(opened)+"|"+b.state("open", "a"), "s:2|s:2|good")
		b.Choose("category", "2 temporal")
		b.Wants("a question that is filtered out", b.state("open"), "")
		b.Eval("history.back()")
		b.WaitFor(".question[open]")
		b.Reload()
		b.Wants("after Back and a reload", b.Eval(opened), "s:2")
		b.Eval(`location.hash = "view=questions&a=gone&open=s:9"`)
		b.WaitFor("#lost")
		b.Shows("#lost", "no run “gone”", "no question “s:9”")
	})

	check("focus survives a redraw", small, "", func() {
		b.Eval(first("#scores .copy button") + ".focus()")
		b.Eval("render()")
		b.Wants("focus", b.Eval("document.activeElement.ariaLabel"), "Copy “Every run: F1” as LaTeX")
		b.Click("#to-differing")
		b.WaitFor("main:focus #list")
	})

	refusal := answered("s:0", memory.NotMentioned, "t1")
	refusal.EvidenceShown = 0
	refusal.Rounds[0].Searches = []run.Search{{Move: memory.MoveQuestion, Query: "bees"}, {Move: memory.MoveAfter, Query: "around t2", Found: []string{"t2", "t1"}}}
	check("a refusal, with its searches", render(t, judged(t, smallData(), "shy", refusal)), "view=questions&open=s:0", func() {
		b.WaitFor(".round .turn.gold .unseen")
		b.Shows(".side > .facts", "t1 at #1 not shown")
		b.Wants("searches", b.Texts(".search-made"), "question bees |after around t2 1 gold")
	})

	summarised := answered("s:0", "bees")
	summarised.Rounds = []run.Round{{Query: "bees"}}
	check("a memory that names no turns", render(t, judged(t, smallData(), "summaries", summarised)), "view=questions&open=s:0", func() {
		b.WaitFor(".round")
		b.Wants("the round", b.Texts(".round dd"), "bees|No turn is named.")
	})

	check("filters", small, "view=questions", func() {
		b.lists("s:0,s:1,s:2,s:3")
		b.Choose("category", "4 single-hop")
		b.lists("s:0,s:2")
		b.Choose("versus", "only A is right")
		b.lists("s:2")
		b.Click("#clear")
		b.Choose("outcome", "refused")
		b.lists("s:3")
		b.Choose("of", "b")
		b.lists("")
		b.Choose("outcome", "not retrieved")
		b.lists("s:1")
	})

	check("keyboard", small, "view=questions", func() {
		b.Press("/", "/")
		b.Call("Input.insertText", "text", "KEEP ines")
		b.lists("s:0")
		b.Click("#clear")
		b.Eval(first("summary") + ".focus()")
		b.Press("ArrowDown", "")
		b.Press("Enter", "\r")
		b.WaitFor(".explanation")
		b.Wants("address", b.state("view", "open"), "questions|s:1")
	})

	check("rounds side by side", small, "view=questions&open=s:1", func() {
		b.WaitFor(".explanation")
		b.Wants("queries", b.Texts(".round q"), "query 1 Monday|query 2 Monday|query 1 Friday")
		b.Wants("gold in the rounds", b.Texts(".round .turn.gold .tuples"), "fact of t2")
		b.Shows(".side:first-child .round:last-child", "My ferry left on Monday.", "t2 at #1", "PARTIAL", "lacks Monday")
		b.Shows(".side:last-child", "t2 not found", "not retrieved")
	})

	check("a long list", synthetic, "view=questions", func() {
		b.Wants("rows", b.Eval(first("#list")+".children.length"), "50")
		b.Click("#more")
		b.Click(".question:nth-child(60) > summary")
		b.WaitFor(".explanation")
		b.Shows(".question[open]", "talk-4:11", "80 turns, for a pool of 80")
		b.Click(".round .more")
		b.Wants("turns", b.Eval(first(".round .turns")+".children.length"), "80")
	})

	check("hostile text", small, "search=</script>", func() {
		b.visitEverything(func() {
			b.Shows("main", hostile)
			b.Wants("elements", b.Eval(`[document.scripts.length, document.images.length, window.hit]`), "3,0,")
		})
		b.Wants("title", b.Eval("document.title"), "Title "+hostile)
	})

	check("the policy refuses what is not the page's own", small, "", func() {
		b.Eval(`new Promise((done) => Object.assign(new Image(), {onerror: done, src: "absent.png"}))`)
		if !strings.Contains(strings.Join(b.Problems, ""), "Content Security Policy") {
			b.Errorf("an image was not refused; the console has %q", b.Problems)
		}
		b.Problems, b.Requests = nil, nil
	})

	data := smallData()
	for name, results := range map[string][]*score.Result{
		"nothing but failures": {judged(t, data, "dead", run.Record{QuestionID: "s:0", Error: "no server"}), smallResults(t)[0]},
		"bare answers":         {score.New(data, []run.Record{{QuestionID: "s:0", Hypothesis: "bees"}})},
		"retrieval alone":      {score.New(data, []run.Record{answered("s:0", "", "t1", "stray")}), smallResults(t)[0]},
		"unanswerable alone":   {score.New(data.With([]datasets.Sample{{ID: "s", Cases: data.Cases()[3:]}}), []run.Record{answered("s:3", "bees", "t1")}), smallResults(t)[0]},
	} {
		check(name, render(t, results...), "a=9&metric=x&view=y", func() {
			b.visitEverything(func() {
				b.Wants("unset values", b.Eval(first("main")+`.outerHTML.match(/.{0,80}(NaN|undefined|null|\[object|>false<)/)`), "null")
			})
		})
	}

	check("dark, on a phone", synthetic, "sample=talk-0&category=2+temporal", func() {
		b.Call("Emulation.setEmulatedMedia", "features", []map[string]string{{"name": "prefers-color-scheme", "value": "dark"}})
		b.WaitFor(`[data-theme="dark"]`)
		b.Resize(320)
		defer b.Resize(1280)
		b.visitEverything(func() {
			b.Wants("sideways scroll", b.Eval("document.documentElement.scrollWidth - document.documentElement.clientWidth"), "0")
		})
	})

	check("saved figures", small, "", func() {
		folder := b.TempDir()
		b.Call("Page.setDownloadBehavior", "behavior", "allow", "downloadPath", folder)
		b.Click("#differences .save :first-child")
		var figure struct {
			Text []string `xml:"text"`
		}
		must(b, xml.Unmarshal(downloaded(b, filepath.Join(folder, "differences.svg")), &figure))
		b.Wants("title", figure.Text[0], "Change in F1 against “good”")

		b.Click("#scores .save :last-child")
		_, err := png.Decode(bytes.NewReader(downloaded(b, filepath.Join(folder, "scores.png"))))
		must(b, err)
	})
}

func downloaded(tb testing.TB, path string) []byte {
	for deadline := time.Now().Add(testenv.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if content, _ := os.ReadFile(path); len(content) > 0 {
			return content
		}
	}
	tb.Fatalf("%s was not saved", filepath.Base(path))
	return nil
}

// BenchmarkLargePage writes and uses a page of ten runs and 2,000 questions. With -artifacts it keeps the page.
func BenchmarkLargePage(b *testing.B) {
	results := syntheticResults(b, 10, 10, 200)
	var page []byte
	for b.Loop() {
		page = render(b, results...)
	}
	b.ReportMetric(float64(len(page))/1e6, "MB")
	must(b, os.WriteFile(filepath.Join(b.ArtifactDir(), "report.html"), page, 0o644))

	tab := browser{testenv.NewBrowser(b)}
	timed := func(unit string, step func()) {
		start := time.Now()
		step()
		tab.Eval("new Promise(requestAnimationFrame)")
		b.ReportMetric(float64(time.Since(start).Milliseconds()), unit)
	}
	tab.open(render(b, smallResults(b)...), "") // Chromium's own start is not the page's
	timed("ms/load", func() { tab.open(page, "") })
	timed("ms/list", func() { tab.Click("#to-questions"); tab.WaitFor("#list") })
	timed("ms/search", func() { tab.Press("/", "/"); tab.Press("k", "k") })
	timed("ms/open", func() { tab.Click("summary"); tab.WaitFor(".round") })
}
