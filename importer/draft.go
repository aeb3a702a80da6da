package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// A draft is a message whose time waits for the order of day and month. It may
// lack an ID, a session and a source.
type draft struct {
	memory.Message
	written string // the time as the file has it; empty if undated
	stamp   input.Stamp
	// uncorrected holds the speaker and text that make the identity, if they were
	// corrected in a way that another export of the chat might not repeat.
	uncorrected *memory.Turn
}

// setTime takes the time as the file has it.
func (f *file) setTime(d *draft, written string) {
	if d.written = written; written == "" {
		return
	}
	stamp, err := input.ParseStamp(written)
	if d.stamp = stamp; err != nil {
		f.fail(d.badTime(err))
	}
}

func (d *draft) needsOrder() bool { return d.stamp.NeedsOrder() && d.DateOrder == "" }

func (d *draft) badTime(err error) error {
	return fmt.Errorf("line %d: cannot read the time %.60q: %w", d.Line, d.written, err)
}

func (d *draft) wrongDate(err error) error {
	switch {
	case errors.Is(err, input.ErrAmbiguousDate):
		return fmt.Errorf("line %d: %.60q could be day first or month first, and no other date settles it: %w", d.Line, d.written, ErrDateOrder)
	case errors.Is(err, input.ErrHijri):
		return d.badTime(err)
	case d.DateOrder != "":
		return d.badTime(fmt.Errorf("there is no such day in the order %s", d.DateOrder))
	}
	return d.badTime(errors.New("there is no such day"))
}

// finishOnce leaves out a message whose ID came before, as when files overlap.
func (f *file) finishOnce(d draft) {
	if d.ID != "" && f.ids[d.ID] {
		f.skip(skipRepeat, d.Line)
		return
	}
	f.ids[d.ID] = true
	f.finish(d)
}

// finish dates and identifies a draft, and passes it on.
func (f *file) finish(d draft) {
	d.DateOrder = cmp.Or(d.DateOrder, string(f.order))
	var literal time.Time // without the zone, so that naming another does not make new turns
	if order := input.DateOrder(d.DateOrder); d.written != "" {
		at, err := d.stamp.Time(order)
		if err != nil {
			f.fail(d.wrongDate(err))
		}
		literal, d.At = d.stamp.Literal(order), f.inZone(at, d.stamp.Kind)
	}
	if d.ID == "" {
		d.Speaker = names.Canonical(d.Speaker)
	}
	said := cmp.Or(d.uncorrected, &d.Turn)
	if said.Text != d.Text {
		d.Bare = said.Text
	}
	content := memory.IdentityOf(memory.Turn{Session: d.Session, Speaker: said.Speaker, Text: said.Text, Caption: d.Caption}, literal)
	identity, day := content, d.At.Format(time.DateOnly)
	if d.At.IsZero() {
		// Only what it answers tells this "ok" from one in another file.
		identity, day = fingerprintOf(content, cmp.Or(f.previous, noMessage)), "undated"
	}
	if f.previous = content; d.ID == "" {
		d.Identity = identity
	}
	d.Session = cmp.Or(d.Session, day)
	f.keep(d.Message)
}

// keep passes on a finished message.
func (f *file) keep(m memory.Message) {
	if m.Source == "" {
		m.Source, m.SourceGuessed = f.source, true
	}
	if f.opts.Source != "" {
		m.Source, m.SourceGuessed = f.opts.Source, false
	}
	if len(m.ID)+len(m.Source)+len(m.Session)+len(m.Speaker)+len(m.Text)+len(m.Caption)+len(m.Metadata) > memory.MaxTurnBytes {
		f.fail(errLongTurn(m.Line))
	}
	if m.Chat = cmp.Or(m.Chat, f.chat); m.ByOwner {
		f.User = cmp.Or(f.User, m.Speaker)
	}
	if !m.Withdrawn {
		f.kept++
	}
	if f.opts.Progress != nil {
		f.opts.Progress()
	}
	if f.err == nil {
		f.err = f.yield(m)
	}
}

// inZone moves a time that was read as UTC to its zone, unless it has its own offset.
func (j *job) inZone(t time.Time, kind input.StampKind) time.Time {
	switch zone := j.opts.Zone; {
	case kind == input.Instant:
		if zone == nil && j.Zone == "" {
			j.Zone = machineZone(t)
		}
		_, offset := t.In(cmp.Or(zone, time.Local)).Zone()
		return t.In(input.FixedZone(offset))
	case kind == input.WallClock && zone != nil:
		// In an hour that the clocks skipped, this still keeps the day and time as written.
		_, offset := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone).Zone()
		return t.Add(-time.Duration(offset) * time.Second).In(input.FixedZone(offset))
	}
	return t
}

// machineZone names the machine's zone as --timezone takes it. Where the system
// gives no such name, as on Windows, it is the zone's offset at t.
func machineZone(t time.Time) string {
	name := time.Local.String()
	if name == "Local" {
		name, _ = os.Readlink("/etc/localtime")
	}
	if _, inside, ok := strings.Cut(name, "zoneinfo/"); ok {
		name = inside
	}
	if name == "" || filepath.IsAbs(name) {
		return t.Local().Format("-07:00")
	}
	return name
}

// An orderProof gathers what the dates of a file say about the order of day and month.
type orderProof struct {
	dates input.OrderClues
	first map[input.DateOrder]*draft // by the order that it proves alone
}

func (p *orderProof) add(d draft) {
	if !d.needsOrder() {
		return
	}
	if p.first == nil {
		p.first = map[input.DateOrder]*draft{}
	}
	p.dates.Add(d.stamp)
	var alone input.OrderClues
	alone.Add(d.stamp)
	if order := alone.Order(false); p.first[order] == nil {
		p.first[order] = &draft{Message: memory.Message{Line: d.Line}, written: d.written}
	}
}

func (p *orderProof) order(chronological bool) (input.DateOrder, error) {
	day, month := p.first[input.DayFirst], p.first[input.MonthFirst]
	switch {
	case p.dates.MayBeYearFirst():
		d := cmp.Or(day, month, p.first[input.UnknownOrder])
		return "", fmt.Errorf("line %d: %.60q may start with its year: %w", d.Line, d.written, ErrDateOrder)
	case day != nil && month != nil:
		return "", fmt.Errorf("line %d has the day first (%.60q), but line %d the month (%.60q): write the dates one way", day.Line, day.written, month.Line, month.written)
	}
	return p.dates.Order(chronological), nil
}

// fingerprintOf has 64 bits: two of a million turns share one once in 37 million memories.
func fingerprintOf(parts ...string) string { return fmt.Sprintf("%.8x", names.Fingerprint(parts...)) }

// noMessage stands for the fingerprint before a file's first.
const noMessage = "0000000000000000"
