// Package importer reads a conversation from the files that people have: CSV
// and JSON Lines, the exports of chat apps and assistants, coding agents'
// transcripts, notes, and benchmarks; see [Format]. It detects the format and
// the encoding, and looks inside gzip files, zips and folders.
//
// Every turn gets a session, and an ID that is the same whenever the same or a
// grown export is read, so a memory that is given both stores each turn once.
// What cannot be read without a guess is an error that names the line.
package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/memory"
)

// A Format is a kind of file.
type Format string

// The formats.
const (
	CSV         Format = "CSV"
	JSON        Format = "JSON"
	OpenAI      Format = "OpenAI messages"
	ChatGPT     Format = "ChatGPT"
	Claude      Format = "Claude"
	WhatsApp    Format = "WhatsApp"
	Slack       Format = "Slack"
	Telegram    Format = "Telegram"
	Discord     Format = "Discord"
	Messenger   Format = "Messenger or Instagram"
	ClaudeCode  Format = "Claude Code"
	Codex       Format = "Codex"
	Mem0        Format = "mem0"
	Notes       Format = "notes"
	LoCoMo      Format = "LoCoMo"
	LongMemEval Format = "LongMemEval"
)

// A DateOrder says how to read a date such as 03/04/22.
type DateOrder string

// The orders of day, month and year.
const (
	DayFirst   = DateOrder(input.DayFirst)
	MonthFirst = DateOrder(input.MonthFirst)
	YearFirst  = DateOrder(input.YearFirst)
)

func isDateOrder(o DateOrder) bool {
	return o == "" || o == DayFirst || o == MonthFirst || o == YearFirst
}

// Options settle what a file leaves open. The zero value suits most files.
type Options struct {
	// DateOrder is needed only if none of the file's dates proves one.
	DateOrder DateOrder
	// Zone is where times without an offset were written, and where a server's
	// are shown, which decides their calendar day. If it is nil, the former are
	// marked UTC and the latter take the machine's zone.
	Zone *time.Location
	// Encoding is the character set, such as windows-1251, of text that is not UTF-8. Empty means to detect it.
	Encoding string
	// Source names the chat that all turns come from, whatever the file says.
	Source string
	// Sample picks one conversation of a benchmark, by sample_id or question_id.
	Sample string
	// Name is the file name of a stream or of a temporary copy. It tells notes from other text, and may name the chat.
	Name string
	// Progress, if not nil, is called for each message that is read.
	Progress func()
}

// A Conversation is what was read.
type Conversation struct {
	Format Format // of the first file, if there were several
	Turns  []memory.Turn
	// User is the speaker who made the export, if the file shows who that is.
	User string
	// FileIDs says that the IDs are the file's, which another file may use too.
	FileIDs bool
	Skipped []Skip
	// Unread lists the columns of a CSV or JSON file that were passed over.
	Unread []string
	// Encoding names the character set, if it was detected and is not UTF-8.
	Encoding string
	// Zone names the machine's zone, if a server's time was moved to it.
	Zone string
	// State is the JSON under the key memory_state, which iris export writes.
	State []byte
}

// A Skip counts what was left out for one reason.
type Skip struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
	First  string `json:"first,omitempty"` // where, such as "line 7"
}

func (s Skip) String() string {
	switch {
	case s.First == "":
		return fmt.Sprintf("%s: %d", s.Reason, s.Count)
	case s.Count == 1:
		return fmt.Sprintf("%s: 1 (%s)", s.Reason, s.First)
	}
	return fmt.Sprintf("%s: %d (first: %s)", s.Reason, s.Count, s.First)
}

// The errors that callers may want to tell apart. Their text names the flag of
// iris add that does what the option does.
var (
	// ErrFormat is wrapped by the error for a file in none of the formats.
	ErrFormat = errors.New("not a conversation in a known format")
	// ErrNoTurns is wrapped by the error for a file in which nobody says anything.
	ErrNoTurns = errors.New("no turns")
	// ErrDateOrder asks for [Options.DateOrder].
	ErrDateOrder = errors.New("give --date-order dmy (day first), mdy (month first) or ymd (year first)")
	// ErrEncoding is wrapped by the error that asks for [Options.Encoding].
	ErrEncoding = input.ErrEncoding
	// ErrSample asks for [Options.Sample].
	ErrSample = errors.New("pick one with --indices ID")
	// ErrLimit is wrapped by the error for a file or a zip that is too large.
	ErrLimit = errors.New("over the limit")
)

// ReadFile reads a file, a zip, or the folder that a zip was unpacked to.
func ReadFile(path string, opts Options) (Conversation, error) {
	all := newCollector()
	return all.finish(ScanFile(path, opts, all.add))
}

// Read is [ReadFile] for a stream.
func Read(r io.Reader, opts Options) (Conversation, error) {
	all := newCollector()
	return all.finish(Scan(r, opts, all.add))
}

// Split keeps apart the conversations that scan yields, by [memory.Message.Conversation].
// Each may use the same IDs.
func Split(scan func(yield func(memory.Message) error) (Conversation, error)) (map[string]Conversation, error) {
	collectors := map[string]*collector{}
	whole, err := scan(func(m memory.Message) error {
		if collectors[m.Conversation] == nil {
			collectors[m.Conversation] = newCollector()
		}
		return collectors[m.Conversation].add(m)
	})
	parts := map[string]Conversation{}
	for _, name := range slices.Sorted(maps.Keys(collectors)) {
		parts[name], err = collectors[name].finish(whole, err)
	}
	return parts, err
}

// ScanFile is [ReadFile] for files of any length. It keeps no turns, but passes
// each message to yield in the file's order, and leaves repeats to the caller.
// An error, which may be yield's own, can come after some messages were passed.
func ScanFile(path string, opts Options, yield func(memory.Message) error) (Conversation, error) {
	c, err := run(opts, yield, func(j *job) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close() //nolint:errcheck // only read from
		info, err := f.Stat()
		if err != nil {
			return err
		}
		whole, _ := filepath.Abs(path) // only its names are wanted
		in := &file{job: j, name: filepath.Base(whole), folder: filepath.Base(filepath.Dir(whole)), open: fromStart(f)}
		if opts.Name != "" {
			in.name, in.folder = opts.Name, ""
		}
		if unnamed.MatchString(in.name) && chatName(in.folder) != "" {
			in.name = in.folder + ".txt"
		}
		switch {
		case info.IsDir():
			return in.directory(os.DirFS(path))
		case info.Mode().IsRegular():
			return in.read(info.Size())
		}
		return j.stream(f, in.folder)
	})
	if failure, ok := errors.AsType[*fs.PathError](err); err != nil && (!ok || failure.Path != path) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return c, err
}

// Scan is [ScanFile] for a stream. A long one is kept in a private temporary file meanwhile.
func Scan(r io.Reader, opts Options, yield func(memory.Message) error) (Conversation, error) {
	return run(opts, yield, func(j *job) error { return j.stream(r, "") })
}

func run(opts Options, yield func(memory.Message) error, read func(*job) error) (Conversation, error) {
	if !isDateOrder(opts.DateOrder) {
		return Conversation{}, fmt.Errorf("unknown date order %.20q: %w", opts.DateOrder, ErrDateOrder)
	}
	j := newJob(opts, yield)
	if err := input.Encoding(opts.Encoding).Check(); err != nil {
		return Conversation{}, err
	}
	switch err := read(j); {
	case err != nil:
		return Conversation{}, err
	case j.kept > 0 || j.State != nil:
		return j.Conversation, nil
	case j.Skipped == nil:
		return Conversation{}, fmt.Errorf("%w: it holds no messages", ErrNoTurns)
	}
	var skipped []string
	for _, s := range j.Skipped {
		skipped = append(skipped, s.String())
	}
	return Conversation{}, fmt.Errorf("%w, as all was skipped: %s", ErrNoTurns, strings.Join(skipped, "; "))
}

// A collector gathers messages as turns, each once.
type collector struct {
	turns   []memory.Turn
	starts  []int // of each chat in turns
	chat    int
	counts  map[string]int   // by identity, within the chat
	places  map[string]place // by turn ID
	repeats Skip
	clash   error // counts only if the IDs are the file's own
}

type place struct{ index, line int }

func newCollector() *collector {
	return &collector{places: map[string]place{}, repeats: Skip{Reason: skipRepeat}}
}

func (c *collector) add(m memory.Message) error {
	if m.Withdrawn {
		return nil
	}
	if m.Chat != c.chat {
		c.chat, c.counts, c.starts = m.Chat, map[string]int{}, append(c.starts, len(c.turns))
	}
	if m.ID == "" {
		c.counts[m.Identity]++
		m.ID = memory.NthID(m.Identity, c.counts[m.Identity])
	}
	first, taken := c.places[m.ID]
	if !taken {
		c.places[m.ID] = place{len(c.turns), m.Line}
		c.turns = append(c.turns, m.Turn)
		return nil
	}
	if old := c.turns[first.index]; m.Identity == "" && (old.Speaker != m.Speaker || old.Text != m.Text || !old.At.Equal(m.At)) {
		c.clash = cmp.Or(c.clash, fmt.Errorf("line %d: the id %.60q belongs to a different turn, on line %d: make the ids unique, or leave them out", m.Line, m.ID, first.line))
	}
	if c.repeats.Count++; c.repeats.Count == 1 && m.Line > 0 {
		c.repeats.First = fmt.Sprint("line ", m.Line)
	}
	return nil
}

func (c *collector) finish(read Conversation, err error) (Conversation, error) {
	if err == nil && read.FileIDs {
		err = c.clash
	}
	if err != nil {
		return Conversation{}, err
	}
	if read.Turns = c.turns; c.repeats.Count > 0 {
		read.Skipped = append(read.Skipped, c.repeats)
	}
	if read.Format == ChatGPT || read.Format == Claude { // they list the newest chat first
		var chats [][]memory.Turn
		for i, end := range append(c.starts, len(c.turns))[1:] {
			if start := c.starts[i]; start < end {
				chats = append(chats, c.turns[start:end])
			}
		}
		slices.SortStableFunc(chats, func(a, b []memory.Turn) int { return a[0].At.Compare(b[0].At) })
		read.Turns = slices.Concat(chats...)
	}
	if read.Format == Messenger { // it lists the newest message first
		slices.SortStableFunc(read.Turns, func(a, b memory.Turn) int { return a.At.Compare(b.At) })
	}
	return read, nil
}
