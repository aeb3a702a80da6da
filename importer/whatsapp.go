package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// A whatsApp chat is a file with what its headers show when all are seen.
type whatsApp struct {
	*file
	layouts map[layout]*layoutUse
	senders map[string]*sender // by their names up to the first colon
	// bracketed counts whole messages such as "<Medya dahil edilmedi>".
	bracketed map[string]int
}

type layoutUse struct {
	proof    orderProof
	order    input.DateOrder
	err      error // from proof; it matters only if the layout is not just quoted
	lastLine int
}

type sender struct {
	headers int
	// surnames counts what stands between the first colon and a second, for a
	// contact such as "Dr: Smith". It is nil once a header has nothing like that.
	surnames map[string]int
}

func (f *file) whatsApp(head string) error {
	f.eachLine(func(line string, _ int) {
		if _, _, ok := cutHeader(line, stampEnds); ok {
			f.countMessages(1)
		}
	})
	w := &whatsApp{f, map[layout]*layoutUse{}, map[string]*sender{}, map[string]int{}}
	switch w.readHeaders(); {
	case f.err != nil:
		return f.err
	case len(w.senders) == 0 && f.isPlainNote(head):
		return f.notes()
	case len(w.layouts) == 0:
		first, _, _ := strings.Cut(strings.TrimSpace(head), "\n")
		return fmt.Errorf("%w: expected JSON, a WhatsApp export, or CSV whose header has speaker and text, but it starts %.60q; notes go in a .md file", ErrFormat, first)
	}
	owner, speakers := "", map[string]bool{}
	w.messages(func(m *message) {
		if d, without := w.draft(m); d.Text != "" {
			speakers[d.Speaker] = true
		} else if without == skipDeleted && strings.Contains(m.rest, deletedByOwner) {
			owner = d.Speaker
		}
	})
	owner = cmp.Or(owner, f.nameChat(slices.Sorted(maps.Keys(speakers))))
	f.found(WhatsApp)
	f.User = cmp.Or(f.User, owner)
	w.messages(func(m *message) {
		if m.written == "" {
			f.skip(skipTitle, 0)
			return
		}
		d, without := w.draft(m)
		d.ByOwner, d.DateOrder = d.Speaker == owner, string(w.layouts[m.layout].order)
		if f.fail(w.layouts[m.layout].err); d.Text == "" {
			f.skip(without, m.line)
		} else {
			f.finish(d)
		}
	})
	return f.err
}

// readHeaders notes the layouts and the senders.
func (w *whatsApp) readHeaders() {
	const most = 100
	unread := map[string]header{} // lines like headers but for their time, by sender
	w.eachLine(func(line string, number int) {
		h, ok := parseHeader(line)
		if h.line = number; !ok {
			if _, seen := unread[h.name]; !seen && h.name != "" && len(unread) < most {
				unread[h.name] = h
			}
			return
		}
		if w.layouts[h.layout] == nil {
			w.layouts[h.layout] = &layoutUse{}
		}
		if strings.HasPrefix(h.rest, "<") && strings.HasSuffix(h.rest, ">") && len(h.rest) < 200 && (len(w.bracketed) < most || w.bracketed[h.rest] > 0) {
			w.bracketed[h.rest]++
		}
		w.layouts[h.layout].lastLine = number
		w.layouts[h.layout].proof.add(h.draft())
		if w.senders[h.name] == nil && h.name != "" {
			w.senders[strings.Clone(h.name)] = &sender{surnames: map[string]int{}}
		}
		if s := w.senders[h.name]; s != nil {
			s.headers++
			if surname, _ := cutSurname(h.rest); surname == "" || len(s.surnames) > most {
				s.surnames = nil
			} else if s.surnames != nil {
				s.surnames[surname]++
			}
		}
	})
	for _, h := range slices.SortedFunc(maps.Values(unread), func(a, b header) int { return a.line - b.line }) {
		if d := h.draft(); w.senders[h.name] != nil && dateAndClock.MatchString(h.written) {
			w.fail(d.badTime(input.ErrBadTime))
		}
	}
	// A layout that proves no order takes that of the others, if they agree.
	proved := map[input.DateOrder]bool{}
	for _, use := range w.layouts {
		if use.order = w.order; use.order == "" {
			use.order, use.err = use.proof.order(true)
		}
		proved[use.order] = true
	}
	delete(proved, input.UnknownOrder)
	for _, use := range w.layouts {
		if len(proved) == 1 {
			use.order = slices.Collect(maps.Keys(proved))[0]
		}
	}
}

// A message is a header with the lines below it.
type message struct {
	header
	at    time.Time // zero if it cannot be told
	first string    // the header's whole line
	below []byte    // each line after a line break
}

// lookAhead is how many headers after and before one help to tell whether it is quoted.
const lookAhead = 100

// messages visits the messages, with any quoted headers as part of their text.
// A line above the first comes as a message without a time.
func (w *whatsApp) messages(visit func(*message)) {
	var queue []*message // the first is certainly no quotation
	var recent []string
	settle := func() {
		m := queue[0]
		quoted := w.quoted(m, queue[1:], recent)
		for _, q := range queue[1 : 1+quoted] {
			w.extend(m, q.first+string(q.below))
		}
		if queue = slices.Delete(queue, 1, 1+quoted); quoted == 0 {
			queue, recent = queue[1:], append(recent[max(len(recent)-lookAhead, 0):], m.first)
			visit(m)
		}
	}
	w.eachLine(func(line string, number int) {
		h, ok := parseHeader(line)
		switch h.line = number; {
		case ok && (w.layouts[h.layout] == nil || h.name != "" && w.senders[h.name] == nil):
			w.fail(errors.New("the file changed while it was read"))
		case ok:
			at, _ := h.stamp.Time(w.layouts[h.layout].order) // finish reports a bad one
			if queue = append(queue, &message{header: h, at: at, first: line}); len(queue) > lookAhead {
				settle()
			}
		case len(queue) > 0:
			w.extend(queue[len(queue)-1], line)
		case strings.TrimFunc(line, isBlank) != "":
			visit(&message{})
		}
	})
	for w.err == nil && len(queue) > 0 {
		settle()
	}
}

func (w *whatsApp) extend(m *message, lines string) {
	if m.below = append(append(m.below, '\n'), lines...); len(m.below) > memory.MaxTurnBytes {
		w.fail(errLongTurn(m.line))
	}
}

// quoted returns how many of the headers after m were typed or pasted into its
// text. Such a run breaks the chat's layout or its order in time. But so do
// exports that were joined and messages that arrived late, so it takes a second sign.
func (w *whatsApp) quoted(m *message, after []*message, recent []string) int {
	if len(after) == 0 {
		return 0
	}
	h := after[0]
	if h.name == "" && (h.layout != m.layout || punctuation(h.written) != punctuation(m.written)) && !startsExport(h.rest) {
		return 1 // "20/03/2024 10:00 - ferry" is a line of a plan
	}
	const day = 24 * time.Hour
	back, sameLayout := m.at.Sub(h.at), h.layout == m.layout
	if m.at.IsZero() || h.at.IsZero() {
		back = 0
	}
	inOrder := sameLayout && back <= 0
	if m.name == "" || h.name == "" || startsExport(h.rest) || inOrder && w.senders[h.name].headers > lookAhead {
		return 0
	}
	// The run ends where the chat resumes. One that lies ahead ends where time falls back.
	end := 1 + slices.IndexFunc(after[1:], func(r *message) bool {
		return r.layout == m.layout && !r.at.Before(m.at) && (!inOrder || h.at.Sub(r.at) > day)
	})
	resumes := end > 0 && after[end].first != m.first && !slices.Contains(recent, after[end].first)
	if end == 0 {
		end = len(after)
	}
	last := end == len(after) && end < lookAhead-1
	text := strings.TrimRightFunc(m.rest+string(m.below), isBlank)

	var sign bool
	switch {
	case inOrder:
		sign = resumes && w.strangers(after[:end])
	case !sameLayout && back > 0:
		sign = last || w.layouts[m.layout].lastLine > h.line
	case !sameLayout:
		sign = resumes && after[end].at.Before(h.at) || (resumes || last) && w.strangers(after[:end])
	case resumes || last:
		sign = strings.HasSuffix(text, ":") || back > 5*time.Minute && w.strangers(after[:end]) ||
			resumes && (back > 2*time.Hour || slices.Contains(recent, h.first))
	}
	if !sign {
		return 0
	}
	return end
}

// strangers reports whether the senders of a run write nowhere else, in a chat that has two others.
func (w *whatsApp) strangers(run []*message) bool {
	headers := map[string]int{}
	for _, m := range run {
		if m.name != "" {
			headers[m.name]++
		}
	}
	for name, n := range headers {
		if w.senders[name].headers > n {
			return false
		}
	}
	return len(w.senders) >= len(headers)+2
}

var title = regexp.MustCompile(`^(?i:dra?|mrs?|ms|prof|sra?)\.?$`)

// draft returns a message's turn, and the reason to skip it in case that has no text.
func (w *whatsApp) draft(m *message) (d draft, without string) {
	if d = m.draft(); m.name == "" {
		return d, skipNotice
	}
	// Android marks its placeholder for media in no way, but it recurs.
	if d.Speaker = m.name; w.bracketed[m.rest] >= 3 && len(bytes.TrimSpace(m.below)) == 0 {
		return d, skipMedia
	}
	d.Text, without = wordsOf(m.rest+string(m.below), m.layout.end == "]")
	d.uncorrected = &memory.Turn{Speaker: d.Speaker, Text: d.Text}
	if surname, rest := cutSurname(m.rest); surname != "" && w.hasSurname(m.name, surname) {
		d.Speaker += ": " + surname
		d.Text, without = wordsOf(rest+string(m.below), m.layout.end == "]")
	}
	d.Edited = hasEditMark(m.rest + string(m.below))
	if d.Edited {
		d.Text = strings.TrimSpace(editMark.ReplaceAllString(d.Text, ""))
	}
	return d, without
}

// hasSurname tells "Dr: Smith: hello" from "Ana: Note: buy milk".
func (w *whatsApp) hasSurname(name, surname string) bool {
	s := w.senders[name]
	return s.surnames != nil &&
		(s.surnames[surname] > 1 || title.MatchString(name) || letters(chatName(w.name)) == letters(name+surname))
}

var (
	// namedFor matches "WhatsApp Chat with Ana (2).txt" and its like in other languages.
	namedFor = regexp.MustCompile(`(?i)whatsapp\S*(?: business)?(?:(?: chat\S*)? (?:with|mit|con|com|avec|met|med|с)|(?: \S+)? -) (.+?)(?: ?\(\d+\))?(?:\.txt|\.zip)?(?:\.gz)?$`)
	// unnamed matches what iOS calls every chat.
	unnamed = regexp.MustCompile(`^_chat[ \d()]*\.txt`)
)

// chatName returns the name that WhatsApp put into a file's name, or "".
func chatName(fileName string) string {
	if m := namedFor.FindStringSubmatch(names.Canonical(strings.ReplaceAll(fileName, "_", " "))); m != nil {
		return m[1]
	}
	return ""
}

// nameChat guesses the source, and returns the owner if the name shows who that
// is: a chat of two is named for the one who did not export it.
func (f *file) nameChat(speakers []string) (owner string) {
	const listed = 5
	name := chatName(f.name)
	other := slices.IndexFunc(speakers, func(s string) bool { return s == name || letters(name) != "" && letters(s) == letters(name) })
	switch {
	case other >= 0 && len(speakers) == 2:
		f.source, owner = speakers[other], speakers[1-other]
	case name != "":
		f.source = name
	case f.name != "" && !unnamed.MatchString(f.name):
	case len(speakers) > listed:
		f.source = strings.Join(speakers[:listed], ", ") + ", …"
	default:
		f.source = strings.Join(speakers, ", ")
	}
	return owner
}

// letters is what is left of a name in any file system.
func letters(name string) string {
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit) }), "")
}
