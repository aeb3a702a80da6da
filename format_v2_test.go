package evimem_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
)

func TestFormat2ExportsOpen(t *testing.T) {
	path := testenv.Format2(t, "exports.db")
	info, err := lacemem.Verify(t.Context(), path)
	must(t, err)
	equal(t, "turns, tuples, edges, width, unfinished", []int{info.Turns, info.Tuples, info.Edges, info.Width, info.Unextracted + info.Unembedded}, []int{7, 5, 4, 384, 0})

	m := open(t, path, withoutModels())
	var turns []string
	for _, turn := range stored(t, m) {
		turns = append(turns, fmt.Sprintf("%s, %s, %s: %s", turn.Source, turn.At.Format(time.RFC3339), turn.Speaker, turn.Text))
	}
	equal(t, "turns", turns, []string{
		"android, 2024-03-09T18:05:00+01:00, Inés: I finally bought the kayak, a yellow one from the café’s noticeboard.",
		"android, 2024-03-09T18:07:00+01:00, Tobias: ok",
		"android, 2024-03-09T18:07:00+01:00, Tobias: ok",
		"Claude, 2024-03-10T00:01:00+01:00, user: I bake rye.",
		"Claude, 2024-03-10T00:02:00+01:00, assistant: Use a starter.",
		"android, 2024-03-16T00:10:00+01:00, Tobias: I started a job at the bakery in Leiden.",
		"android, 2024-04-02T12:30:00+02:00, Inés: My sister Marta is visiting in June.",
	})
	bakery := search(t, m, "bakery Leiden")[0]
	equal(t, "best turn, its session and date order", []string{bakery.ID, bakery.Session, bakery.DateOrder}, []string{"9675402a11076901", "2024-03-16", "dmy"})
	user, err := m.User(t.Context())
	must(t, err)
	equal(t, "user", user, "Tobias")

	zone, err := time.LoadLocation("Europe/Amsterdam")
	must(t, err)
	for file, want := range map[string]string{"android.txt": "5 present, 1 forgotten", "claude.json": "2 present"} {
		equal(t, file, importFile(t, m, testenv.Format1(t, "exports/"+file), lacemem.ImportOptions{}, importer.Options{Zone: zone}), want)
	}
	add(t, m, evimem.Turn{ID: "new", Speaker: "Tobias", Text: "I bought a metronome.", At: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	equal(t, "best turn", search(t, m, "metronome")[0].ID, "new")
}

func TestFormat2VectorsServeTheDefaultEmbedder(t *testing.T) {
	// No word of the query is in the chats.
	equal(t, "best turn", bestByTuples(t, testenv.Format2(t, "exports.db"), "canoe purchase").ID, "af5a92add7b62dfb")
}

func TestFormat2SystemFileOpens(t *testing.T) { remoOpens(t, testenv.Format2(t, "remo.db")) }

func TestFormat2RunOpens(t *testing.T) {
	lines := readRun(t, testenv.Format2(t, "run"))
	equal(t, "F1", f1Of(lines), []float64{0, 1, 0, 1})
	equal(t, "saved verdict", lines[1].Verdicts["mock (paper)"].Reason, "a mock passes everything")
}
