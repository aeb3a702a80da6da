package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// The limits, which lie far above real exports.
const (
	// maxBytes bounds all the text of one file, zip or folder, once unpacked.
	maxBytes = 4 << 30
	// maxEntries bounds the files in a zip or folder, media included.
	maxEntries = 1_000_000
	// maxMessages bounds the messages of one file, zip or folder, skipped ones included.
	maxMessages = 5_000_000
)

var errTooMuch = fmt.Errorf("%w of %d GiB of text: split it", ErrLimit, maxBytes>>30)

func errLongTurn(line int) error {
	return fmt.Errorf("line %d: a turn is %w of %d MiB", line, ErrLimit, memory.MaxTurnBytes>>20)
}

// The reasons for skipping.
const (
	skipBlank      = "without text"
	skipNoSpeaker  = "without a speaker"
	skipRepeat     = "repeated under the same id"
	skipSystem     = "system or hidden instructions"
	skipTool       = "tool calls or results"
	skipReasoning  = "model reasoning"
	skipBranch     = "on a branch that was edited away"
	skipNotice     = "system notices"
	skipMedia      = "media without words"
	skipDeleted    = "deleted"
	skipTitle      = "lines above the first message"
	skipFile       = "files that hold no conversation"
	skipAttachment = "attachments"
	skipOther      = "other files beside an export, which can be added by themselves"
	skipWebPage    = "chats in HTML: export them again, and choose JSON as the format"
	skipNotes      = "notes beside a chat, which can be added by themselves"
	skipSubagent   = "between an agent and its subagents"
	skipDamaged    = "lines that are damaged or not yet written out"
	// skipSilently is for what is no message at all, and is not counted.
	skipSilently = "-"
)

// A job is the reading of one file, zip or folder.
type job struct {
	Conversation
	opts  Options
	yield func(memory.Message) error
	// err is the first fault in a message. From then on none is passed on, and no more text is read.
	err          error
	left         int64 // of maxBytes
	listed       int   // entries of zips and folders
	messageCount int   // skipped ones included
	kept         int   // messages that were passed on to be stored
	chats        int
	fromApp      bool

	chatNumbers map[string]int    // of apps' chats, which may span files
	ids         map[string]bool   // see finishOnce
	slackNames  map[string]string // by id
}

func newJob(opts Options, yield func(memory.Message) error) *job {
	return &job{opts: opts, yield: yield, left: maxBytes, chatNumbers: map[string]int{}, ids: map[string]bool{}, slackNames: map[string]string{}}
}

func (j *job) fail(err error) { j.err = cmp.Or(j.err, err) }

func (j *job) countMessages(n int) {
	if j.messageCount += n; j.messageCount > maxMessages {
		j.fail(fmt.Errorf("%w of %d messages: split it", ErrLimit, maxMessages))
	}
}

func (j *job) found(format Format) { j.Format = cmp.Or(j.Format, format) }

// An opener gives a file's bytes from their start, as often as it is called.
type opener func() (io.ReadCloser, error)

// A file is read several times rather than held: first only to count its
// messages, so that too many are refused at once, then for what its end may
// tell about its start, such as the order of day and month.
type file struct {
	*job
	name       string   // empty for a stream
	folder     string   // the name of the one that it lies in
	inside     []string // the path to it through zips and folders
	open       opener
	deferNotes bool
	// onlyExports refuses all but apps' exports, in this file and in any that it holds.
	onlyExports bool

	size     int64 // of its text, as far as it was read
	chat     int
	order    input.DateOrder // for messages that have none of their own
	source   string          // guessed, for messages that name none
	previous string          // of the last message

	lateHeads    map[int]members // those that go on after their chat's messages, for the next walk
	onlyCounting bool            // a walk may give nil for an object that can only be a message
}

func (f *file) skip(reason string, line int) {
	if i := slices.IndexFunc(f.Skipped, func(s Skip) bool { return s.Reason == reason }); i >= 0 {
		f.Skipped[i].Count++
	} else if reason != skipSilently {
		where := strings.Join(f.inside, "/")
		if line > 0 {
			where = strings.TrimSpace(fmt.Sprintf("%s line %d", where, line))
		}
		f.Skipped = append(f.Skipped, Skip{reason, 1, where})
	}
}

// read takes the file's size, or 0 if that is unknown.
func (f *file) read(size int64) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read from
	raw := bufio.NewReaderSize(r, headSize)
	head, _ := raw.Peek(headSize) // the next read meets any error again
	isZip := bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
	switch at, ok := r.(io.ReaderAt); {
	case isZip && ok && size > 0:
		return f.zip(at, size)
	case isZip:
		return f.streamedZip(raw)
	case size > f.left:
		return errTooMuch
	}
	f.chats++
	f.chat, f.order, f.source = f.chats, input.DateOrder(f.opts.DateOrder), cmp.Or(stem(f.name), "stdin")
	// A log may be cut inside a character, which must not pass for another character set.
	if writer := logWriter(head); writer != nil && !markdownName.MatchString(f.name) {
		err = f.log(writer, &metered{Reader: raw, file: f})
	} else {
		err = f.detect()
	}
	f.left -= f.size
	return cmp.Or(f.err, err)
}

// stem is a file's name without its extension.
func stem(name string) string {
	name = strings.TrimSuffix(name, ".gz")
	return names.Canonical(strings.ToValidUTF8(strings.TrimSuffix(name, path.Ext(name)), "?"))
}

var (
	webPage    = regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`)
	errWebPage = fmt.Errorf("%w: this is HTML: export the chat again, and choose JSON as the format", ErrFormat)
)

// headSize is how much of a file tells its format.
const headSize = 256 << 10

func (f *file) head() (head []byte, err error) {
	err = f.lines(func(text io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(text, headSize))
		return err
	})
	return head, err
}

func (f *file) detect() error {
	head, err := f.head()
	switch {
	case errors.Is(err, input.ErrNotText):
		return fmt.Errorf("%w: %w", ErrFormat, err)
	case err != nil || len(head) < headSize && len(bytes.TrimSpace(head)) == 0:
		return err
	case markdownName.MatchString(f.name):
		return f.notes()
	case webPage.Match(head):
		return errWebPage
	case input.IsJSON(head):
		return f.json()
	case f.onlyExports:
		return ErrFormat
	}
	table, ok := input.NewRecordReader(columns...).FindTable(string(head), speakerColumns, []string{"text"})
	// A message can hold a line that looks like a header.
	if ok && !hasWhatsAppMessage(table.Title) {
		return f.table(table)
	}
	return f.whatsApp(string(head))
}

// text gives read the file's text from its start.
func (f *file) text(read func(io.Reader) error) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read from
	decoded, err := input.Encoding(f.opts.Encoding).NewReader(r)
	if err != nil {
		return err
	}
	err = read(&metered{Reader: decoded, file: f})
	f.Encoding = cmp.Or(f.Encoding, string(input.Detected(decoded)))
	return cmp.Or(f.err, err)
}

// lines is text with plain line ends.
func (f *file) lines(read func(io.Reader) error) error {
	return f.text(func(text io.Reader) error { return read(input.Tidied(text)) })
}

// eachLine visits the lines of the file, which are numbered from 1.
func (f *file) eachLine(visit func(line string, number int)) {
	f.fail(f.lines(func(text io.Reader) error {
		lines, number := bufio.NewScanner(text), 1
		lines.Buffer(nil, memory.MaxTurnBytes)
		for ; lines.Scan() && lines.Err() == nil; number++ { // an error cuts the last line short
			visit(strings.ReplaceAll(lines.Text(), "\u00a0", " "), number) // as when it was copied from a page
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			return errLongTurn(number)
		}
		return lines.Err()
	}))
}

// A metered reader notes the size of a file. It fails once that passes the limit, or the job has failed.
type metered struct {
	io.Reader
	file *file
	used int64
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.used += int64(n)
	if m.file.size = max(m.file.size, m.used); m.used > m.file.left || m.file.err != nil {
		return 0, cmp.Or(m.file.err, errTooMuch)
	}
	return n, err
}

// spoolInMemory is the size from which a stream is kept on disk.
const spoolInMemory = 1 << 20

// spooled lets use read a stream again and again.
func (j *job) spooled(r io.Reader, use func(io.ReaderAt) error) error {
	r = &metered{Reader: r, file: &file{job: &job{left: j.left}}}
	start, err := io.ReadAll(io.LimitReader(r, spoolInMemory))
	if err != nil {
		return err
	} else if len(start) < spoolInMemory {
		return use(bytes.NewReader(start))
	}
	file, err := os.CreateTemp("", "evimem-import-")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // so that even a kill leaves nothing; Windows refuses until it is closed
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	return use(&spool{stream: io.MultiReader(bytes.NewReader(start), r), file: file})
}

// A spool copies a stream to a file, but only as far as it is read.
type spool struct {
	stream io.Reader
	file   *os.File
	size   int64
	err    error // the stream's, once it has ended
}

func (s *spool) ReadAt(p []byte, at int64) (int, error) {
	if lacking := at + int64(len(p)) - s.size; lacking > 0 && s.err == nil {
		lacking, s.err = io.CopyN(s.file, s.stream, lacking)
		s.size += lacking
	}
	n, err := s.file.ReadAt(p, at)
	if errors.Is(err, io.EOF) {
		err = s.err
	}
	return n, err
}

// fromStart opens what can be read at any offset.
func fromStart(r io.ReaderAt) opener {
	return func() (io.ReadCloser, error) { return section{io.NewSectionReader(r, 0, 1<<62)}, nil }
}

type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

func (j *job) stream(r io.Reader, folder string) error {
	return j.spooled(r, func(at io.ReaderAt) error {
		return (&file{job: j, name: j.opts.Name, folder: folder, open: fromStart(at)}).read(0)
	})
}
