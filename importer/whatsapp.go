package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/timestamp"
)

// A header is the line that starts a message: "date, time - Name: text" on
// Android, and "[date, time] Name: text" on iOS.
type header struct {
	style      style
	written    string
	stamp      timestamp.Stamp
	rest       string
	start, end int // of the line in the file
	line       int
}

// A style is what all the headers of a file share, and one that was pasted into a message may not.
type style struct {
	bracket   bool
	separator rune
}

const longestStamp = 80

func parseHeader(line string) (h header, ok bool) {
	line = strings.TrimLeftFunc(line, isBlank)
	line, h.style.bracket = strings.CutPrefix(line, "[")
	ends := []string{" - ", " – "}
	if h.style.bracket {
		ends = []string{"]"}
	}
	for _, end := range ends {
		at := strings.Index(line[:min(len(line), longestStamp)], end)
		if at < 0 || digitRuns(line[:at]) < 4 { // a date alone starts many a line of a plan
			continue
		}
		var err error
		h.written, h.rest = line[:at], strings.TrimLeft(line[at+len(end):], " ")
		if h.stamp, err = timestamp.Parse(h.written); err == nil {
			if i := strings.IndexAny(h.written, "/.-"); i >= 0 && i < len("2024/ ") {
				h.style.separator = rune(h.written[i])
			}
			return h, true
		}
	}
	return h, false
}

func digitRuns(text string) int {
	return len(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }))
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || isDirection(r) }

func isDirection(r rune) bool { return unicode.Is(unicode.Bidi_Control, r) }

// headers returns the headers in the file's most common style.
func headers(text string) []header {
	var all []header
	var usual style
	counts, start, number := map[style]int{}, 0, 0
	for line := range strings.Lines(text) {
		number++
		if h, ok := parseHeader(line); ok {
			h.start, h.end, h.line = start, start+len(line), number
			if all = append(all, h); len(all) > maxMessages {
				return all // to be refused
			}
			if counts[h.style]++; counts[h.style] > counts[usual] {
				usual = h.style
			}
		}
		start += len(line)
	}
	kept := all[:0]
	for _, h := range all {
		// "20/03/2024 10:00 - ferry" is a line of a plan, not a notice, among headers with a comma.
		_, _, named := h.sender()
		if h.style == usual && (named || len(kept) == 0 || punctuation(h.written) == punctuation(kept[len(kept)-1].written)) {
			kept = append(kept, h)
		}
	}
	return kept
}

func punctuation(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPunct(r) }), "")
}

// sender splits the rest of a header. A notice has no colon, or one inside a quoted title.
func (h header) sender() (name, text string, ok bool) {
	name, _, ok = strings.Cut(strings.TrimSuffix(h.rest, "\n")+" ", ": ")
	open := strings.Count(name, `"`)%2 == 1 || strings.Count(name, "“")+strings.Count(name, "„")+strings.Count(name, "«") == 1 && !strings.ContainsAny(name, "”»")
	if !ok || open || len(name) > 200 {
		return "", "", false
	}
	text = h.rest[min(len(name)+len(": "), len(h.rest)):]
	name = canonical(strings.Join(strings.FieldsFunc(name, isBlank), " "))
	name = strings.TrimPrefix(name, "~ ") // marks someone who is not a contact
	return name, text, name != ""
}

func hasWhatsAppMessage(text string) bool {
	return slices.ContainsFunc(headers(text), func(h header) bool {
		_, _, ok := h.sender()
		return ok
	})
}

func (j *job) whatsApp(fileName, text string) error {
	text = strings.ReplaceAll(text, "\u00a0", " ") // as when it was copied from a page
	all := headers(text)
	if err := j.meet(len(all)); err != nil {
		return err
	}
	if len(all) == 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		return fmt.Errorf("%w: expected JSON, a WhatsApp export, or CSV whose header has speaker and text, but it starts %.60q", ErrFormat, first)
	}
	for line := range strings.Lines(text[:all[0].start]) {
		if strings.TrimFunc(line, isBlank) != "" {
			j.skip(skipTitle, 0)
		}
	}
	drafts := make([]draft, len(all))
	owner, speakers := "", map[string]bool{}
	for i, h := range all {
		d := &drafts[i]
		*d = draft{line: h.line, written: h.written, stamp: h.stamp, onlyDate: true}
		name, body, ok := h.sender()
		if !ok {
			j.skip(skipNotice, h.line)
			continue
		}
		end := len(text)
		if i+1 < len(all) {
			end = all[i+1].start
		}
		body += text[h.end:end]
		if strings.HasPrefix(strings.TrimLeftFunc(body, isBlank), deletedByOwner) {
			owner = name
		}
		var without string
		if d.Text, without = wordsOf(body, h.style.bracket); d.Text == "" {
			j.skip(without, h.line)
			continue
		}
		d.Speaker, d.onlyDate, speakers[name] = name, false, true
	}
	if owner == "" {
		owner = ownerOf(fileName, speakers)
	}
	if j.User == "" {
		j.User = owner
	}
	return j.finish(WhatsApp, drafts)
}

// namedFor matches the end of "WhatsApp Chat with Ana (2).txt" and its like in other languages.
var namedFor = regexp.MustCompile(`(?i)whatsapp.*? (?:with|-|mit|con|com|avec|met|med|с) (.+?)(?: ?\(\d+\))?(?:\.txt|\.zip)?(?:\.gz)?$`)

// ownerOf knows that a chat of two is named for the one who did not export it.
func ownerOf(fileName string, speakers map[string]bool) string {
	other := namedFor.FindStringSubmatch(canonical(strings.ReplaceAll(fileName, "_", " ")))
	for name := range speakers {
		if other != nil && len(speakers) == 2 && speakers[other[1]] && name != other[1] {
			return name
		}
	}
	return ""
}
