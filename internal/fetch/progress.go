package fetch

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

const (
	megabyte = 1_000_000
	// quietBelow is the size under which a download ends too soon to be worth a line.
	quietBelow   = 2 * megabyte
	lineInterval = 10 * time.Second
)

// A progress shows a download: as a bar on a terminal, and elsewhere as a line now and then.
type progress struct {
	w           io.Writer
	label       string
	done, total int64 // total is negative if the server did not say
	bar         *progressbar.ProgressBar
	lastLine    time.Time
}

func newProgress(w io.Writer, label string, total int64) *progress {
	p := &progress{w: w, label: label, total: total, lastLine: time.Now()}
	if total < quietBelow {
		return p
	}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(w),
			progressbar.OptionSetDescription("Downloading "+label),
			progressbar.OptionSetWidth(15),
			progressbar.OptionShowBytes(true),
			progressbar.OptionThrottle(100*time.Millisecond))
	} else {
		fmt.Fprintf(w, "Downloading %s (%d MB)\n", label, total/megabyte)
	}
	return p
}

func (p *progress) add(n int) {
	p.done += int64(n)
	switch {
	case p.bar != nil:
		_ = p.bar.Add(n) // a failure to draw must not stop the download
	case time.Since(p.lastLine) < lineInterval:
	case p.total > 0:
		p.lastLine = time.Now()
		fmt.Fprintf(p.w, "Downloading %s: %d%%\n", p.label, 100*p.done/p.total)
	default:
		p.lastLine = time.Now()
		fmt.Fprintf(p.w, "Downloading %s: %d MB\n", p.label, p.done/megabyte)
	}
}

func (p *progress) end() {
	if p.bar != nil {
		fmt.Fprintln(p.w)
	}
}
