package importer

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/memory"
)

var (
	markdownName = regexp.MustCompile(`(?i)\.(md|markdown)(\.gz)?$`)
	plainName    = regexp.MustCompile(`(?i)\.txt(\.gz)?$`)
	// stampedLine is how the lines of a chat or a log start.
	stampedLine     = regexp.MustCompile(`(?m)^\W{0,3}\d{1,4}[-./] ?\d.{0,20}\d:\d\d.*\pL{3}`)
	dayInName       = regexp.MustCompile(`(\d{4})[-_](\d\d)[-_](\d\d)`)
	heading         = regexp.MustCompile(`^(#{1,6})\s+(.*?)[\s#]*$`)
	listItem        = regexp.MustCompile(`^([-*+•]|\d{1,3}[.)])(\s+|$)`)
	rule            = regexp.MustCompile(`^([-*_=] *){3,}$`)
	property        = regexp.MustCompile(`(?i)^(title|date|created):\s*["']?(.*?)["']?$`)
	numberOrVersion = regexp.MustCompile(`^(\d+([.,]\d+)?|\d\.\d+\.\d\d?)$`)
)

// errNotes puts off a note in a folder, until it is known whether that is an export with attachments.
var errNotes = errors.New("notes")

// isPlainNote reports whether a file in no other format is meant as notes, and
// is not a chat in a layout that cannot be read.
func (f *file) isPlainNote(head string) bool {
	stamped := len(stampedLine.FindAllString(head, -1))
	lines := len(strings.FieldsFunc(head, func(r rune) bool { return r == '\n' }))
	return plainName.MatchString(f.name) && chatName(f.name) == "" && !unnamed.MatchString(f.name) && (stamped < 2 || 3*stamped < lines)
}

// longNote is the size at which a paragraph ends with its line.
const longNote = 1000

// A note is a file whose paragraphs and list items are turns of the user.
type note struct {
	*file
	title, section string // which stand above each turn, as it often says nothing without them
	day, fileDay   string
	dayLevel       int // of the heading that gave the day
	text           string
	line           int // on which text starts
}

func (f *file) notes() error {
	if f.deferNotes {
		return errNotes
	}
	f.found(Notes)
	n := &note{file: f}
	name := stem(f.name)
	if m := dayInName.FindStringSubmatch(name); m != nil && n.isDay(strings.Join(m[1:], "-")) {
		n.fileDay, name = strings.Join(m[1:], "-"), strings.Trim(strings.Replace(name, m[0], "", 1), " -_")
	}
	if f.source = cmp.Or(name, f.folder, f.source); markdownName.MatchString(f.name) {
		n.title = name
	}
	var fence string // what ends the front matter or code that is being read
	started := false
	f.eachLine(func(line string, number int) {
		line = strings.TrimRight(line, " \t")
		switch bare := strings.TrimSpace(line); {
		case !started && line == "---":
			fence = line
		case fence == "---" && line == fence:
			fence = ""
			n.flush()
		case fence == "---" && n.setProperty(line):
		case fence != "":
			if strings.HasPrefix(bare, fence) {
				fence = ""
			}
			n.add(line, number)
		case (strings.HasPrefix(bare, "```") || strings.HasPrefix(bare, "~~~")) && !strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:3]
			n.add(line, number)
		default:
			n.prose(line, number)
		}
		started = started || line != ""
	})
	n.flush()
	return f.err
}

// setProperty takes the title or the date from a line of front matter. Other lines are text.
func (n *note) setProperty(line string) bool {
	switch m := property.FindStringSubmatch(line); {
	case m != nil && strings.EqualFold(m[1], "title"):
		n.title = m[2]
	case m != nil && n.isDay(m[2]):
		n.fileDay = cmp.Or(n.fileDay, m[2])
	default:
		return false
	}
	return true
}

func (n *note) prose(line string, number int) {
	first, _, _ := strings.Cut(n.text, "\n")
	switch h, day := heading.FindStringSubmatch(line), strings.TrimSuffix(line, ":"); {
	case h != nil:
		n.setHeading(len(h[1]), h[2])
	case n.text == "" && n.isDay(day):
		n.setHeading(lowestHeading, day)
	case line == "" || rule.MatchString(line):
		n.flush()
	case listItem.MatchString(line) && !strings.HasSuffix(first, ":"): // a list stays with a line that introduces it
		n.flush()
		n.add(listItem.ReplaceAllString(line, ""), number)
	default:
		n.add(line, number)
	}
}

const lowestHeading = 6

func (n *note) setHeading(level int, words string) {
	n.flush()
	if n.section = ""; level <= n.dayLevel {
		n.day = ""
	}
	switch {
	case n.isDay(words):
		n.day, n.dayLevel = words, level
	case level == 1:
		n.title = words
	default:
		n.section = words
	}
}

// isDay reports whether text is a date and nothing else. One that could be two days stays text.
func (n *note) isDay(text string) bool {
	_, err := input.ReadTime(text, input.DateOrder(n.opts.DateOrder))
	return err == nil && !numberOrVersion.MatchString(text)
}

func (n *note) add(line string, number int) {
	if len(n.text) >= longNote {
		n.flush()
	}
	if n.text == "" {
		n.text, n.line = line, number
	} else {
		n.text += "\n" + line
	}
}

func (n *note) flush() {
	text := strings.TrimSpace(n.text)
	if n.text = ""; text == "" {
		return
	}
	d := draft{Message: memory.Message{Line: n.line, ByOwner: true, Bare: text}}
	d.Source, d.Speaker = n.source, user
	d.Text = strings.TrimSpace(strings.Trim(n.title+": "+n.section, ": ") + "\n" + text)
	// With the place left out of its ID, a paragraph is known wherever it moves.
	d.ID = fingerprintOf(n.source, cmp.Or(n.day, n.fileDay), strings.Join(strings.Fields(d.Text), " "))
	n.countMessages(1)
	n.setTime(&d, cmp.Or(n.day, n.fileDay))
	n.finishOnce(d)
}
