package evimem_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/remo"
)

func sampleTurns(t *testing.T, n int) []evimem.Turn {
	samples, err := locomo.Read(bytes.NewReader(locomo.Sample()))
	must(t, err)
	history, err := samples[0].History()
	must(t, err)
	return history.Turns[:n]
}

func withoutModels() evimem.Options { return evimem.Options{MustExist: true, Models: &evimem.Models{}} }

func TestFormat1LaceMemOpens(t *testing.T) {
	path := testenv.Format1(t, "lacemem.db")
	info, err := lacemem.Verify(t.Context(), path)
	must(t, err)
	equal(t, "turns, tuples, edges, width, unfinished", []int{info.Turns, info.Tuples, info.Edges, info.Width, info.Unextracted + info.Unembedded}, []int{29, 28, 15, 384, 0})

	m := open(t, path, withoutModels())
	equal(t, "turns", stored(t, m), sampleTurns(t, 29))
	equal(t, "best turn", search(t, m, "hydrologist")[0].ID, "D1:4")
}

func TestFormat1VectorsServeTheDefaultEmbedder(t *testing.T) {
	// No word of the query is in the conversation.
	equal(t, "best turn", bestByTuples(t, testenv.Format1(t, "lacemem.db"), "feline allergy").ID, "D2:4")
}

// bestByTuples searches the stored vectors of a memory's tuples with the default embedder.
func bestByTuples(t *testing.T, path, query string) evimem.Turn {
	m, err := lacemem.Open(t.Context(), path, lacemem.Options{Embedder: testenv.Embedder(t), Search: lacemem.PaperSearch()})
	must(t, err)
	defer func() { must(t, m.Close()) }()
	found, err := m.Retrieve(t.Context(), evimem.Query{Text: query, Limit: 1})
	must(t, err)
	return found[0].Turns[0]
}

func TestFormat1OwnMemoryOpens(t *testing.T) {
	turns := sampleTurns(t, 14)
	for i := range turns {
		turns[i].At = turns[i].At.Add(6 * time.Hour).In(time.FixedZone("", -6*60*60))
		turns[i].Source = lacemem.DefaultSource
	}
	turns[13].AfterGap = true
	turns[3].Metadata = `{"source":"phone"}`
	m := open(t, testenv.Format1(t, "own.db"), withoutModels())

	got := stored(t, m)
	equal(t, "turns", got, slices.Delete(slices.Clone(turns), 12, 13))
	equal(t, "time", got[0].At.Format(time.RFC3339), "2024-02-11T19:42:00-06:00")
	user, err := m.User(t.Context())
	must(t, err)
	equal(t, "user", user, "Marisol")
	equal(t, "answer", ask(t, m, "When did I have my first cello lesson?").Text, "10 February 2024")

	added := add(t, m, append(turns, evimem.Turn{ID: "new", Speaker: "Marisol", Text: "I bought a metronome.", At: turns[0].At.AddDate(0, 1, 0)})...)
	equal(t, "forgotten", added.Forgotten, []string{"D1:13"})
	equal(t, "new", added.New, []string{"new"})
	equal(t, "best turn", search(t, m, "metronome")[0].ID, "new")
}

func TestFormat1ExportsAreSortedIntoTheirChats(t *testing.T) {
	path := testenv.Format1(t, "exports.db")
	original, err := os.ReadFile(path)
	must(t, err)
	m := open(t, path, withoutModels())
	before := stored(t, m)
	equal(t, "best turn", search(t, m, "bakery Leiden")[0].Speaker, "Tobias")
	after, err := os.ReadFile(path)
	must(t, err)
	equal(t, "reading changed the file", bytes.Equal(original, after), true)

	add(t, m, evimem.Turn{ID: "new", Text: "A first write.", At: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)})
	equal(t, "turns after migrating", stored(t, m)[:len(before)], before)

	// Format 1 took the greeting to Ben for the one to Ana, and lost it.
	for _, c := range []struct{ file, want string }{
		{"ana.txt", "2 present, 1 forgotten"}, {"ben.txt", "1 new, 2 present"}, {"android.txt", "6 present"},
		{"claude.json", "2 present"}, {"openai.jsonl", "4 present"},
	} {
		equal(t, c.file, importFile(t, m, filepath.Join(filepath.Dir(path), "exports", c.file), lacemem.ImportOptions{}), c.want)
	}
	equal(t, "Ben's chat", textsIn(t, m, "ben"), []string{"Tom, where did you park the van?", "Behind the bakery.", "Happy new flat!"})
	equal(t, "left over", textsIn(t, m, lacemem.DefaultSource), []string{"A first write."})
	renamed := strings.ReplaceAll(anaChat, "Ana:", "Ana Ruiz:")
	equal(t, "renamed", importText(t, m, "_chat.txt", renamed), "2 present, 1 forgotten")
}

func TestWhatFormat1ForgotStaysOutOfAnyExport(t *testing.T) {
	for name, export := range map[string]string{
		"another zone": strings.NewReplacer(" 18:", " 20:", " 19:", " 21:").Replace(anaChat),
		"with seconds": regexp.MustCompile(`(?m)^(.{17}) - `).ReplaceAllString(anaChat, "[$1:12] "),
	} {
		m := open(t, testenv.Format1(t, "exports.db"), withoutModels())
		equal(t, name, importText(t, m, "_chat.txt", export), "2 present, 1 forgotten")
	}
}

func TestAddingAgainCorrectsWhatFormat1Misread(t *testing.T) {
	path := testenv.Format1(t, "misread.db")
	m := open(t, path, withoutModels())
	for _, c := range []struct{ file, first, again string }{
		{"doctor.txt", "2 present, 1 forgotten, 2 edited", "4 present, 1 forgotten"},
		{"persian.txt", "2 edited", "2 present"},
		{"paste.json", "1 new, 1 present, 1 forgotten", "2 present, 1 forgotten"},
	} {
		for _, want := range []string{c.first, c.again} {
			equal(t, c.file, importFile(t, m, filepath.Join(filepath.Dir(path), "exports", c.file), lacemem.ImportOptions{}), want)
		}
	}
	equal(t, "turns", len(stored(t, m)), 8)
	equal(t, "speaker", turnSaying(t, m, "results").Speaker, "Dr: Smith")
	equal(t, "day", turnSaying(t, m, "deux").At.Format(time.DateOnly), "2024-05-15")
}

func TestFormat1SystemFileOpens(t *testing.T) { remoOpens(t, testenv.Format1(t, "remo.db")) }

func remoOpens(t *testing.T, path string) {
	files, err := remo.Export(t.Context(), path, t.TempDir()) // reads every record and vector
	must(t, err)
	equal(t, "messages, pairs and summaries", files, 64)

	f, err := base.OpenAsBuilt(t.Context(), path, "remo")
	must(t, err)
	equal(t, "turns", f.Turns(), sampleTurns(t, 29))
	must(t, f.Close())

	store, err := remo.Open(t.Context(), path, remo.Options{Options: base.Options{Embedder: testenv.Embedder(t)}, Config: remo.Default()})
	must(t, err)
	defer func() { must(t, store.Close()) }()
	found, err := store.Retrieve(t.Context(), evimem.Query{Text: "Who joined a curling club?", Limit: 1})
	must(t, err)
	equal(t, "found", slices.ContainsFunc(found[0].Turns, func(turn evimem.Turn) bool { return turn.ID == "D2:13" }), true)
}

func TestFormat1RunOpens(t *testing.T) {
	lines := readRun(t, testenv.Format1(t, "run"))
	equal(t, "F1", f1Of(lines), []float64{1.0 / 3, 1, 1, 1})
	equal(t, "saved verdict", lines[0].Verdicts["mock (paper)"].Reason, "a mock passes everything")
}

// readRun checks that nothing in a run's folder is lost, and scores its stored answers.
func readRun(t *testing.T, dir string) []score.Line {
	log, err := run.Read(dir)
	must(t, err)
	details, err := run.ReadDetails(dir)
	must(t, err)
	var records, inOrder []any
	for _, record := range log.Records {
		records, inOrder = append(records, record), append(inOrder, details[record.QuestionID])
	}
	keepsAll(t, filepath.Join(dir, run.HeaderFile), log.Run)
	keepsAll(t, filepath.Join(dir, run.AnswersFile), records...)
	keepsAll(t, filepath.Join(dir, run.DetailsFile), inOrder...)

	load := func(s datasets.Source) (*datasets.Data, error) { return catalog.LoadData(t.Context(), s, true, nil) }
	result, err := score.Open(score.Options{Load: load}, dir)
	must(t, err)
	result.LoadVerdicts()
	return result.Lines()
}

func f1Of(lines []score.Line) (f1 []float64) {
	for _, line := range lines {
		f1 = append(f1, line.F1)
	}
	return f1
}

// keepsAll checks that what was read from a file of JSON values still has each of their keys, with its value.
func keepsAll(t *testing.T, path string, read ...any) {
	content, err := os.ReadFile(path)
	must(t, err)
	decoder := json.NewDecoder(bytes.NewReader(content))
	for _, value := range read {
		var want any
		must(t, decoder.Decode(&want))
		if diff := testenv.Lost(t, want, value); diff != "" {
			t.Errorf("%s (-file +read):\n%s", filepath.Base(path), diff)
		}
	}
	equal(t, "values left unread in "+path, decoder.More(), false)
}
