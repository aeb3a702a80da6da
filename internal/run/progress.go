package run

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const lineInterval = 10 * time.Second

// A Progress shows how far the work has got: as a bar on a terminal, and in a
// log as a line now and then. It is safe for concurrent use.
type Progress struct {
	w        io.Writer
	terminal bool
	warned   sync.Map

	mu                sync.Mutex
	preface           string
	label             string
	done              int
	bar               *progressbar.ProgressBar
	started, lastLine time.Time
}

// NewProgress returns a Progress that writes to w.
func NewProgress(w io.Writer) *Progress {
	f, ok := w.(*os.File)
	return &Progress{w: w, terminal: ok && term.IsTerminal(int(f.Fd()))}
}

// Preface sets the line that comes first. A log gets it only once something
// else is written, so that a refused command leaves nothing but its reason.
func (p *Progress) Preface(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.preface = line + "\n"; p.terminal {
		p.printf("")
	}
}

// Writer returns the writer on which others may show their own progress.
func (p *Progress) Writer() io.Writer {
	if p.terminal {
		return p.w
	}
	return p
}

// Write writes text as it is, after any preface.
func (p *Progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printf("%s", text)
	return len(text), nil
}

func (p *Progress) printf(format string, args ...any) {
	fmt.Fprint(p.w, p.preface, fmt.Sprintf(format, args...))
	p.preface = ""
}

// Step reports that done of total are through the stage that label names.
func (p *Progress) Step(label string, done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if total == 0 {
		return
	}
	if label != p.label || done == 0 {
		p.begin(label, total)
	} else if done <= p.done {
		return // overtaken by another worker
	}
	p.done = done
	switch {
	case done >= total:
		p.clear()
		p.printf("%s %d/%d in %.1f s\n", label, done, total, time.Since(p.started).Seconds())
	case p.bar != nil:
		_ = p.bar.Set(done) // a failure to draw must not stop the work
	case time.Since(p.lastLine) >= lineInterval:
		p.lastLine = time.Now()
		p.printf("%s %d/%d\n", label, done, total)
	}
}

// Count returns a function that reports n more of total done. Reporting 0 begins the stage.
func (p *Progress) Count(label string, total int) func(n int) {
	var done atomic.Int64
	return func(n int) { p.Step(label, int(done.Add(int64(n))), total) }
}

// Printf writes a line without garbling the bar.
func (p *Progress) Printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
	}
	p.printf(format+"\n", args...)
}

// Warn writes each warning that has not been given yet.
func (p *Progress) Warn(warnings ...string) {
	for _, warning := range warnings {
		if _, again := p.warned.LoadOrStore(warning, true); !again {
			p.Printf("WARNING: %s", OneLine(warning))
		}
	}
}

// OneLine keeps text from a file or a server from breaking lines or steering the terminal.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// End takes away the bar of a stage that stopped early.
func (p *Progress) End() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clear()
}

func (p *Progress) begin(label string, total int) {
	p.clear()
	p.label, p.started, p.lastLine = label, time.Now(), time.Now()
	if p.terminal {
		p.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.w),
			progressbar.OptionSetDescription(label),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionThrottle(100*time.Millisecond))
	}
}

func (p *Progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
