package lacemem

import (
	"cmp"
	"time"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// What format 1 shows of the new columns. It knew an assistant by its name, and
// a forgotten turn left its position empty.
const (
	format1Role = `iif(lower(speaker) IN ('ai', 'bot', 'chatbot', 'chatgpt', 'gpt', 'model', 'system', 'tool'), 'assistant', '')`
	format1Gap  = `position > 1 AND NOT EXISTS (SELECT 1 FROM raw_memory before WHERE before.position = raw_memory.position - 1)`
)

// format1Source is the source of all turns of a file of format 1. A benchmark's have none.
func (tx *transaction) format1Source() string {
	if tx.meta.Source != "" {
		return ""
	}
	return DefaultSource
}

// migrate brings a file of format 1 up to date. It is part of the first write,
// so that reading never changes a file.
func (tx *transaction) migrate() {
	if tx.meta.Format != 1 {
		return
	}
	tx.Exec(additions + `UPDATE raw_memory SET role = ` + format1Role + `, after_gap = ` + format1Gap + `;
		UPDATE lacemem_meta SET format = 2`)
	tx.meta.Format = 2
	tx.meta.Generation++
	tx.setNote(migratedNote, "1")
	tx.Exec(`INSERT INTO lacemem_source SELECT 0, ? FROM raw_memory LIMIT 1`, tx.format1Source())
	for row := range tx.turns(`true`) {
		seen := newSeenRow(row.Turn)
		seen.Position = row.Position
		if tx.placeLast(&seen); row.At.IsZero() && row.AfterGap {
			seen.Tick++
		}
		tx.saveSeen(seen)
	}
	tx.joinUser()
}

// correctMisread mends the stored turns whose speaker or calendar was mistaken.
// A made-up ID is a hash of the line as it is written, so it shows that they are the same.
func (im *importing) correctMisread() {
	const misread = `SELECT i.n, s.id AS seen, s.position FROM incoming i CROSS JOIN raw_memory r ON r.dia_id = i.dia
		CROSS JOIN lacemem_seen s ON s.position = r.position AND NOT s.replaced
		WHERE NOT i.hasid AND i.thread = 0 AND (r.speaker <> i.speaker AND r.raw_text = i.bare OR abs(s.tick - i.tick) > 2 * ?)`
	for r := range sqlite.Rows[struct{ N, Seen, Position int64 }](im.Tx, misread, zoneReach) {
		row := im.message(r.N)
		seen := newSeenRow(row.Turn)
		im.changed, im.corrected[r.Position] = append(im.changed, r.Position), true
		im.Exec(`UPDATE raw_memory SET speaker = ?, raw_text = ?, session = ?, record_time = ?4, update_time = ?4 WHERE position = ?5`,
			row.Speaker, row.Text, row.Session, row.Time, r.Position)
		im.Exec(`UPDATE lacemem_seen SET session = ?, tick = ?, words = ? WHERE id = ?`, seen.Session, seen.Tick, seen.Words, r.Seen)
	}
}

// forgottenInFormat1 tries the IDs that a message may have had in an earlier
// export. Format 1 kept only a hash of a forgotten turn's ID and text, and that
// ID changes with the sender's name, the phone's zone and whether it shows seconds.
func (im *importing) forgottenInFormat1(t memory.Turn, row incomingRow, to destination) bool {
	said := memory.Turn{Text: cmp.Or(row.Bare, t.Text), Caption: t.Caption}
	had := func(id string) bool {
		return im.format1Forgotten[string(turnDigest(memory.Turn{ID: id, Text: said.Text, Caption: said.Caption}))]
	}
	if found := had(t.ID) || had(row.ID); found || len(im.format1Forgotten) == 0 || row.HasID || !to.recognised || t.At.IsZero() {
		return found
	}
	people := im.people()
	speakers := []string{people.of(t.Speaker)}
	for alias, person := range people {
		if person == speakers[0] {
			speakers = append(speakers, alias)
		}
	}
	minute := wallClock(row.Time).Add(to.wallShift).Truncate(time.Minute)
	for _, said.Speaker = range speakers {
		for _, summer := range []time.Duration{0, -time.Hour, time.Hour} {
			for second := range time.Duration(60) {
				if had(memory.NthID(memory.IdentityOf(said, minute.Add(summer+second*time.Second)), 1)) {
					return true
				}
			}
		}
	}
	return false
}
