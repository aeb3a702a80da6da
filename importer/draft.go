package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/timestamp"
	"github.com/evimem-go/evimem/memory"
)

// A draft is a turn whose time waits for the rest of its file, which decides
// the order of day and month. It may lack an ID and a session.
type draft struct {
	memory.Turn
	line     int
	written  string // the time as the file has it; empty if undated
	stamp    timestamp.Stamp
	onlyDate bool // it was skipped, but its date may prove the order
}

// finish dates, names and keeps the turns of one file.
func (j *job) finish(format Format, drafts []draft) error {
	j.found(format)
	order, err := j.dateOrder(drafts, format == WhatsApp)
	if err != nil {
		return err
	}
	j.Turns = slices.Grow(j.Turns, len(drafts))
	var previous fingerprint
	counts := map[fingerprint]int{}
	for _, d := range drafts {
		if d.onlyDate {
			continue
		}
		if d.written != "" {
			if d.At, err = d.stamp.Time(order); err != nil {
				return d.wrongDate(order, err)
			}
		}
		if d.ID == "" {
			d.Speaker = canonical(d.Speaker)
		}
		// The zone comes later, so that naming another does not make new turns.
		content := fingerprintOf(d.Session, d.Speaker, canonical(d.Text), canonical(d.Caption), d.At.UTC().Format(time.RFC3339Nano))
		identity := content
		if d.At.IsZero() {
			// Only what it answers tells this "ok" from one in another file.
			identity = fingerprintOf(content.String(), previous.String())
		}
		if previous = content; d.ID == "" {
			counts[identity]++
			d.ID = fingerprintOf(identity.String(), fmt.Sprint(counts[identity])).String()
		}
		if d.At.IsZero() {
			d.Session = cmp.Or(d.Session, "undated")
		} else {
			d.At = inZone(d.At, d.stamp.Kind, j.opts.Zone)
			d.Session = cmp.Or(d.Session, d.At.Format(time.DateOnly))
		}
		if err := j.keep(d.Turn, d.line); err != nil {
			return err
		}
	}
	return nil
}

// keep adds a finished turn, once.
func (j *job) keep(t memory.Turn, line int) error {
	id := t.ID
	if j.opts.Prefix != "" {
		t.ID, t.Session = j.opts.Prefix+"/"+t.ID, j.opts.Prefix+"/"+t.Session
	}
	if len(t.ID)+len(t.Session)+len(t.Speaker)+len(t.Text)+len(t.Caption)+len(t.Metadata) > memory.MaxTurnBytes {
		return fmt.Errorf("line %d: a turn is %w of %d MiB", line, ErrLimit, memory.MaxTurnBytes>>20)
	}
	first, taken := j.places[id]
	if !taken {
		j.places[id] = place{len(j.Turns), line}
		j.Turns = append(j.Turns, t)
		return nil
	}
	if old := j.Turns[first.index]; j.OwnIDs && (old.Speaker != t.Speaker || old.Text != t.Text || !old.At.Equal(t.At)) {
		return fmt.Errorf("line %d: the id %.60q belongs to a different turn, on line %d: make the ids unique, or leave them out", line, id, first.line)
	}
	j.skip(skipRepeat, line)
	return nil
}

// canonical undoes what editors and clipboards do to spaces and accents.
func canonical(text string) string { return norm.NFC.String(strings.Join(strings.Fields(text), " ")) }

// A fingerprint has 64 bits: two of a million turns share one once in 37 million memories.
type fingerprint [8]byte

func fingerprintOf(parts ...string) fingerprint { return fingerprint(names.Fingerprint(parts...)) }

func (f fingerprint) String() string { return fmt.Sprintf("%x", f[:]) }
