package cli

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

const keywordsOnly = " --embed-model none --rerank-model none --reader-model none "

func (d *desk) copyExport(name, as string) {
	d.write(as, d.read(testenv.Root(d), "importer", "testdata", name))
}

func TestAddingAGrownExportStoresOnlyItsNewTurns(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	add := "iris add --db m.db chat.csv" + p.flags
	d.copyExport("chat.csv", "chat.csv")
	d.contains(d.do(add).stdout, "chat.csv (CSV): 6 added, 0 already there, 0 skipped")
	first := len(p.fresh())
	d.contains(d.do(add).stdout, "0 added, 6 already there")
	if again := len(p.fresh()); first == 0 || again > 0 {
		t.Errorf("%d model calls, then %d for the same file", first, again)
	}
	d.write("chat.csv", d.read("chat.csv")+"Tobias,2024-04-03 08:00,ok\nInés,2024-04-03T23:30:00-08:00,Bye\n")
	d.contains(d.do(add).stdout, "2 added, 6 already there")
	export := d.do("iris export --db m.db").stdout
	if strings.Count(export, "\n") != 8 || strings.Count(export, `"ok"`) != 3 || !strings.Contains(export, "2024-04-03T23:30:00-08:00") {
		t.Error(export)
	}
}

func TestAnExportMakesTheSameMemory(t *testing.T) {
	d := newDesk(t)
	files := []string{"ios.txt", "chatgpt.json", "claude.json", "openai.jsonl"}
	for _, name := range files {
		d.copyExport(name, name)
	}
	d.write("notes.jsonl", `{"id":"n","speaker":"Ana","text":" Look ","caption":"a kite","metadata":{"app": 1},"time":"2024-01-01T00:00:00.5+05:30"}`)
	d.do("iris add --db a.db notes.jsonl " + strings.Join(files, " ") + keywordsOnly)
	export := d.do("iris export --db a.db").stdout
	d.write("a.jsonl", export)
	d.contains(d.do("iris add --db a.db a.jsonl"+keywordsOnly).stdout, "0 added, 16 already there, 0 skipped")

	piped := exec.CommandContext(d.Context(), os.Args[0], strings.Fields("add --db b.db"+keywordsOnly)...)
	piped.Env, piped.Stdin = append(os.Environ(), "EVIMEM_TEST_PROGRAM=iris"), strings.NewReader(export)
	output, err := piped.CombinedOutput()
	d.contains(fmt.Sprint(string(output), err), "standard input (JSON): 16 added")
	if again := d.do("iris export --db b.db").stdout; again != export {
		t.Errorf("got\n%s\nwant\n%s", again, export)
	}
}

func TestForgottenTurnsAndAliasesMoveWithAnExport(t *testing.T) {
	d := newDesk(t)
	d.copyExport("android.txt", "chat.txt")
	d.write("notes.csv", "speaker,text\nme,The code is 4417.\nme,The shed is ochre.\nme,So 4417 it is.")
	d.do("iris add --db a.db chat.txt notes.csv --user Inés" + keywordsOnly)
	d.contains(d.do("iris alias --db a.db Toby Tobias").stdout, "Inés, Toby.")
	d.fails("iris alias --db a.db Toby Tobbe", 1, "nobody is called")
	idOf := func(text string) string {
		return regexp.MustCompile(`"id":"(\w+)".*` + text).FindStringSubmatch(d.do("iris export --db a.db").stdout)[1]
	}
	forget := "iris forget --db a.db " + idOf("Heron") + " " + idOf("The code") + keywordsOnly
	d.contains(d.do(forget).stdout, "Forgot 2 turns", "still seem to hold", idOf("So 4417"))
	d.do(forget)

	export := d.do("iris export --db a.db").stdout
	d.write("moved.jsonl", export)
	d.contains(d.do("iris add --db b.db moved.jsonl"+keywordsOnly).stdout, "7 added")
	d.contains(d.do("iris add --db b.db chat.txt notes.csv"+keywordsOnly).stdout,
		"(WhatsApp): 0 added, 5 already there", "(CSV): 0 added, 2 already there, 1 skipped")
	state := regexp.MustCompile(`,"memory_state":.*`)
	if again := d.do("iris export --db b.db").stdout; state.ReplaceAllString(again, "") != state.ReplaceAllString(export, "") || !strings.Contains(again, `"Tobias":"Toby"`) {
		t.Errorf("got\n%s\nwant\n%s", again, export)
	}
}

func TestAnEditedNoteSaysThatItsOldTextStays(t *testing.T) {
	d := newDesk(t)
	d.write("home.md", "The code is 4417.\n\nBins go out on Monday.")
	d.do("iris add --db m.db home.md" + keywordsOnly)
	d.write("home.md", "The code is 8823.\n\nBins go out on Monday.")
	d.contains(d.do("iris add --db m.db home.md"+keywordsOnly).stdout, "1 added, 1 already there", "keeps its old turn")
	d.contains(d.do("iris list --db m.db").stdout, "4417", "8823")
}

func TestANoteIsSaidNow(t *testing.T) {
	d := newDesk(t)
	for _, floor := range []string{"2", "5", "2"} {
		d.contains(d.do("iris add --db m.db --text floor"+floor+keywordsOnly).stdout, "1 added")
	}
	piped := exec.CommandContext(d.Context(), os.Args[0], strings.Fields("add --db m.db"+keywordsOnly)...)
	piped.Env, piped.Stdin = append(os.Environ(), "EVIMEM_TEST_PROGRAM=iris"), strings.NewReader(`{"speaker": "user", "text": "floor5"}`)
	output, err := piped.CombinedOutput()
	d.contains(fmt.Sprint(string(output), err), "1 added")
	d.write("notes.md", "Buy rope.")
	d.do("iris add --db m.db notes.md" + keywordsOnly)
	d.contains(d.do("iris forget --db m.db --source notes --yes"+keywordsOnly).stdout, "Forgot 1 turn.")
	note := regexp.MustCompile(`"source":"default","session":"[-\d]+","speaker":"user","text":"floor.","time":"2`)
	if export := d.do("iris export --db m.db").stdout; len(note.FindAllString(export, -1)) != 4 {
		t.Error(export)
	}
	d.fails("iris add --db m.db --text two words", 2, "in quotes")
}

func TestAddRefusesWhatItWouldHaveToGuess(t *testing.T) {
	d := newDesk(t)
	add := "iris add --db m.db" + keywordsOnly
	d.write("a.csv", "id,speaker,text\n1,Ana,Hello")
	d.write("b.csv", "id,speaker,text\n1,Ben,Other\n2,Ben,More")
	d.write("dates.txt", "03/04/22, 23:30 - Ana: Hello")
	d.write("empty.csv", "speaker,text\n")
	d.fails(add+"a.csv dates.txt", 1, "dates.txt: line 1", "--date-order")
	d.fails(add+"empty.csv", 1, "no turns")
	d.fails(add+"absent.csv", 1, "absent.csv")
	d.fails(add+"a.csv --timezone Atlantis", 2, "--timezone")
	d.fails(add+"a.csv --date-order us", 2, "mdy")
	if _, err := os.Stat("m.db"); err == nil {
		t.Error("a refused command made the memory")
	}
	d.do(add + "a.csv dates.txt --date-order dmy --timezone America/New_York")
	d.contains(d.do(add+"dates.txt --date-order dmy").stdout, "0 added, 1 already there, 0 skipped\n")
	d.contains(d.do(add+"b.csv --prefix b").stdout, "2 added")
	d.contains(d.do("iris export --db m.db").stdout, "2022-04-03T23:30:00-04:00", `"b/1"`)

	d.do("iris forget --db m.db b/2" + keywordsOnly)
	d.contains(d.do(add+"b.csv --prefix b").stdout, "0 added, 1 already there, 1 skipped", "--restore")
	d.contains(d.do(add+"b.csv --prefix b --restore").stdout, "1 added")
}

func TestAddReadsItsFilesBeforeItFetchesAModel(t *testing.T) {
	d := newDesk(t)
	d.write("a.csv", "speaker,text\nAna,Hello")
	d.fails("iris add --db m.db a.csv absent.csv", 1, "absent.csv")
	if d.hubHits.Load() > 0 {
		t.Error("a model was asked for before the missing file was reported")
	}
	d.do("iris add --db m.db a.csv")
	if d.hubHits.Load() == 0 {
		t.Error("a good file asks for no model either, so this test shows nothing")
	}
}

func TestAddLearnsWhoIIs(t *testing.T) {
	d := newDesk(t)
	add := "iris add --db m.db" + keywordsOnly
	d.copyExport("android.txt", "chat.txt")
	d.copyExport("android.txt", "WhatsApp_Chat_with_Tobias.txt")
	d.contains(d.do(add+"chat.txt").stderr, "--user NAME", "Inés, Tobias")
	d.contains(d.do(add+"WhatsApp_Chat_with_Tobias.txt").stderr, `"I" is Inés`)
	d.contains(d.do(add+"chat.txt --user tobias").stderr, `"I" is Tobias`)
	d.contains(d.do(add+"WhatsApp_Chat_with_Tobias.txt").stderr, `"I" is Tobias`)
}

func TestBrowsingCorrectingAndForgettingByFilter(t *testing.T) {
	d := newDesk(t)
	d.write("chat.csv", "id,speaker,time,text\na,Ana,2024-03-01 09:00,I live in Linz.\nb,Tom,2024-03-02 09:00,The gate is green.\nc,Ana,2024-04-03 09:00,Bye.\n")
	d.do("iris add --db m.db chat.csv" + keywordsOnly)
	d.contains(d.do("iris stats --db m.db").stdout, "3 turns from 2024-03-01 to 2024-04-03", "Ana")
	d.contains(d.do("iris list --db m.db --limit 1").stdout, "Bye.")
	d.contains(d.do("iris list --db m.db --speaker ana --until 2024-03-31 --json").stdout, `{"evidence":[{"id":"a"`, `"total":1`)
	d.contains(d.do("iris update --db m.db a I live in Graz."+keywordsOnly).stdout, "Ana lives in Graz", "it said:\n  I live in Linz.")
	d.contains(d.do("iris show --db m.db a --json").stdout, `"history":[{"text":"I live in Linz."`)
	d.contains(d.do("iris context --db m.db --tokens 50 --json Graz"+keywordsOnly).stdout, `[1] Ana: I live in Graz.","evidence":[{"id":"a"`)
	d.do("iris backup --db m.db copy.db")

	d.fails("iris update --db m.db z Hello"+keywordsOnly, 1, "no turn has this id")
	d.fails("iris update --db m.db a", 2, "new text")
	d.fails("iris context --db m.db --tokens 0", 2, "at least 1")
	d.fails("iris backup --db m.db copy.db", 1, "already exists")
	d.fails("iris backup --db m.db -", 2, "file to write")
	d.fails("iris backup --db m.db absent/copy.db", 1, "copy.db: ")
	d.fails("iris list --db m.db --speaker Ana Tom", 2, "are repeated")
	d.fails("iris forget --db m.db --yes", 2, "or else")
	d.fails("iris forget --db m.db a --speaker Ana", 2, "or else")
	d.fails("iris forget --db m.db --speaker Ana"+keywordsOnly, 2, "would forget 2 turns", "--yes")
	d.contains(d.do("iris forget --db m.db --speaker Ana --yes"+keywordsOnly).stdout, "Forgot 2 turns.")
	if file := d.read("m.db"); strings.Contains(file, "Linz") || strings.Contains(file, "Graz") || !strings.Contains(file, "green") {
		t.Error("the file should hold only the gate")
	}
	d.contains(d.do("iris context --db copy.db").stdout, "Graz", "Bye.")
}
