package evimem_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestRepeatedImportAddsOnlyWhatIsNew(t *testing.T) {
	var turns []evimem.Turn // with no id, time or session
	for _, text := range []string{"I bought a kite.", "ok", "It is red.", "ok", "It flies well.", "Nice.", "ok", "Bye."} {
		turns = append(turns, evimem.Turn{Speaker: "Ilse", Text: text})
	}
	embedder, chat := newEmbedder(), modeltest.Replies(`{"facts": []}`)
	m := open(t, newPath(t), evimem.Options{Models: &evimem.Models{Embedder: embedder, Chat: chat}})
	calls := func() []int { return []int{len(chat.Requests()), len(embedder.Texts())} }

	first := add(t, m, turns[:6]...)
	equal(t, "first", first, evimem.Added{IDs: first.IDs, New: first.IDs})
	equal(t, "calls", calls(), []int{1, 6})
	equal(t, "again", add(t, m, turns[:6]...), evimem.Added{IDs: first.IDs, Present: first.IDs})
	equal(t, "calls", calls(), []int{1, 6})

	grown := add(t, m, turns...)
	equal(t, "grown", grown, evimem.Added{IDs: grown.IDs, Present: first.IDs, New: grown.IDs[6:]})
	for i := range turns {
		turns[i].ID, turns[i].Source, turns[i].Session = grown.IDs[i], "default", "undated"
	}
	equal(t, "stored", stored(t, m), turns)
}

func TestConflictsAreReportedAndTheRestIsStored(t *testing.T) {
	m := open(t, newPath(t), withFakes())
	add(t, m, evimem.Turn{ID: "1", Text: "one"}, evimem.Turn{ID: "2", Text: "two", Metadata: `{"a":1}`})
	added := add(t, m, evimem.Turn{ID: "1", Text: "uno"}, evimem.Turn{ID: "2", Text: "two", Session: "moved"}, evimem.Turn{ID: "3", Text: "three"})
	equal(t, "added", added, evimem.Added{
		IDs: []string{"1", "2", "3"}, New: []string{"3"}, Present: []string{"2"}, Conflicts: []evimem.Conflict{{ID: "1", Field: "text"}},
	})
	turn, err := m.Turn(t.Context(), "2")
	must(t, err)
	equal(t, "turn", turn, evimem.Turn{ID: "2", Source: "default", Session: "undated", Text: "two", Metadata: `{"a":1}`})
	_, err = m.Turn(t.Context(), "4")
	equal(t, "not found", errors.Is(err, evimem.ErrNotFound), true)
}

func TestForgottenTurnsStayForgotten(t *testing.T) {
	path := newPath(t)
	m := open(t, path, withFakes())
	turns := chat(march(1), "I painted the ochre shed. Do you like the ochre shed?", "I love it.", "The gate is green.", "The gate is green.")
	ids := add(t, m, turns...).IDs
	must(t, m.Forget(t.Context(), ids[0], ids[2]))

	m = open(t, path, evimem.Options{Models: &evimem.Models{}})
	equal(t, "hits", search(t, m, "ochre"), nil)
	equal(t, "the fact's other source", search(t, m, "green gate")[0].ID, ids[3])
	equal(t, "imported again", add(t, m, turns...), evimem.Added{IDs: ids, Present: []string{ids[1], ids[3]}, Forgotten: []string{ids[0], ids[2]}})
	file, err := os.ReadFile(path)
	must(t, err)
	equal(t, "in the file", strings.Contains(string(file), "ochre"), false)

	equal(t, "its id is free", add(t, m, evimem.Turn{ID: ids[2], Text: "The gate is blue."}).New, ids[2:3])
	restored, err := m.Restore(t.Context(), turns[0])
	must(t, err)
	equal(t, "restored", restored.New, ids[:1])
	equal(t, "in its place", stored(t, m)[0].ID, ids[0])
}

func TestDatesCountFromTheConversation(t *testing.T) {
	said := evimem.Turn{Speaker: "user", Text: "I repotted the fern yesterday.", At: march(10)}
	m := open(t, newPath(t), withFakes())
	add(t, m, said)
	a := ask(t, m, "When did I repot the fern?")
	equal(t, "answer and fact", []string{a.Text, a.Evidence[0].Facts[0].Time}, []string{"9 March 2021", "2021-03-09"})

	said.At = time.Time{}
	m = open(t, newPath(t), withFakes())
	add(t, m, said)
	a = ask(t, m, "When did I repot the fern?")
	equal(t, "undated", []string{a.Evidence[0].Facts[0].Time, a.Evidence[0].Facts[0].TimeText}, []string{"", "yesterday"})
	equal(t, "a year in "+a.Text, strings.Contains(a.Text, "20"), false)

	chat := modeltest.Replies(`{"facts": []}`)
	add(t, open(t, newPath(t), evimem.Options{Models: &evimem.Models{Chat: chat}}), said)
	equal(t, "this year in the prompt", strings.Contains(chat.Requests()[0].User, time.Now().Format("2006")), false)
}

func TestSuggestionsAreNotFactsAboutTheUser(t *testing.T) {
	turns := []evimem.Turn{{Speaker: "user", Text: "Which boat suits a small lake?"}, {Speaker: "assistant", Text: "Get a canoe."}}
	m := open(t, newPath(t), withDefaults(t))
	add(t, m, turns...)
	a := ask(t, m, "Which boat do I own?")
	equal(t, "answer", a.Text, "Not mentioned")
	for _, e := range a.Evidence {
		for _, f := range e.Facts {
			equal(t, "about the user: "+f.String(), f.Subject == "user" && strings.Contains(f.Object, "canoe"), false)
		}
	}
	equal(t, "speaker of the evidence", search(t, m, "canoe")[0].Speaker, "assistant")

	chat := modeltest.Replies(`{"facts": []}`)
	add(t, open(t, newPath(t), evimem.Options{Models: &evimem.Models{Chat: chat}}), turns...)
	equal(t, "speaker in the prompt", strings.Contains(chat.Requests()[0].User, "assistant: Get a canoe."), true)
}

func TestOrderOfArrivalDoesNotMatter(t *testing.T) {
	turns := slices.Concat(
		chat(march(1), "Where do you live now?", "I live in Ghent.", "Do you have a pet?", "A tortoise."),
		chat(march(5), "I moved to Porto.", "How is the flat?", "It has a balcony."))
	want := open(t, newPath(t), withFakes())
	add(t, want, turns...)
	// What a reply replies to, and where it stands in the conversation.
	places := func(m *evimem.Memory) map[string]string {
		evidence, err := m.Store().Retrieve(t.Context(), evimem.Query{Text: "live pet tortoise Porto flat balcony", Limit: 10})
		must(t, err)
		places := map[string]string{}
		for _, e := range evidence {
			places[e.ID] = fmt.Sprint(e.Position, e.Previous)
		}
		equal(t, "turns found", len(places), len(turns))
		return places
	}
	for seed := range uint64(4) {
		shuffled := slices.Clone(turns)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(turns), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		atOnce, singly := open(t, newPath(t), withFakes()), open(t, newPath(t), withFakes())
		add(t, atOnce, shuffled...)
		equal(t, "hits", search(t, atOnce, "Bram's pet"), search(t, want, "Bram's pet"))
		for _, turn := range shuffled {
			add(t, singly, turn)
			search(t, singly, "flat")
		}
		equal(t, "turns", stored(t, singly), stored(t, want))
		equal(t, "places", places(singly), places(want))
	}
}

func TestWhoIsI(t *testing.T) {
	for _, c := range []struct{ speakers, set, want string }{
		{"assistant,User", "", "User"},
		{"Me,Bram", "", "Me"},
		{"Ilse,Assistant", "", "Ilse"},
		{"Ilse,Bram", "", ""},
		{"Ilse Maes,Bram", "ilse", "Ilse Maes"},
		{"Ilse Maes,Ilse Roos", "Ilse", "Ilse"},
		{"Ilse,Ilse Roos", "ilse", "Ilse"},
		{"user,Bram", "Bram", "Bram"},
	} {
		path := newPath(t)
		m := open(t, path, evimem.Options{Models: &evimem.Models{}, User: c.set})
		for speaker := range strings.SplitSeq(c.speakers, ",") {
			add(t, m, evimem.Turn{Speaker: speaker, Text: "Hello."})
		}
		user, err := open(t, path, withFakes()).User(t.Context())
		must(t, err)
		equal(t, "user among "+c.speakers, user, c.want)
	}
}

// Each stands for a process: they share nothing but the file.
func TestWritersAndAReaderShareAFile(t *testing.T) {
	path := newPath(t)
	reader := open(t, path, withFakes())
	var writers sync.WaitGroup
	for day := range 2 {
		// The embedder writes, which would wait for a transaction that was left open.
		embedder := newEmbedder()
		var once sync.Once
		embedder.Fail = func(string) (err error) {
			once.Do(func() { err = reader.SetUser(t.Context(), fmt.Sprint("user", day)) })
			return err
		}
		m := open(t, path, evimem.Options{Models: &evimem.Models{Embedder: embedder}})
		writers.Go(func() {
			for some := range slices.Chunk(chat(march(1+day), slices.Repeat([]string{"I saw a heron."}, 50)...), 10) {
				if _, err := m.Add(t.Context(), some...); err != nil {
					t.Error(err)
				}
				if _, err := reader.Search(t.Context(), evimem.Query{Text: "heron"}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	hits, err := reader.Search(t.Context(), evimem.Query{Text: "heron", Limit: 200})
	must(t, err)
	equal(t, "found", len(hits), 100)
}

func TestFailedModelLosesNoTurn(t *testing.T) {
	embedder := newEmbedder()
	embedder.Fail = func(string) error { return model.ErrBadKey }
	path := newPath(t)
	m := open(t, path, evimem.Options{Models: &evimem.Models{Embedder: embedder}})
	added, err := m.Add(t.Context(), chat(march(1), "I saw a heron.")...)
	equal(t, "error", errors.Is(err, model.ErrBadKey), true)
	equal(t, "found by keywords", search(t, m, "heron")[0].ID, added.New[0])

	embedder.Fail = nil
	add(t, m)
	_, err = lacemem.Verify(t.Context(), path)
	must(t, err)
}

func TestQuotes(t *testing.T) {
	r := evimem.Reply{Text: "oak, elm, ash", Shown: 4}
	for i, text := range []string{"An oak.", "Trees.", "Hello.", "The elm.", "An ash that was not shown."} {
		r.Evidence = append(r.Evidence, evimem.Hit{Turn: evimem.Turn{Text: text}, Score: []float64{0.6, 0.3, 0.05, 0.03, 0.02}[i]})
	}
	equal(t, "quotes", r.Quotes(3), []evimem.Hit{r.Evidence[0], r.Evidence[1], r.Evidence[3]})
}

func TestRefusals(t *testing.T) {
	path := newPath(t)
	_, err := evimem.Open(t.Context(), path, evimem.Options{Models: &evimem.Models{}, MustExist: true})
	equal(t, "missing", errors.Is(err, fs.ErrNotExist), true)

	m := open(t, path, withFakes())
	equal(t, "an empty memory abstains", ask(t, m, "Who?").Abstained, true)
	add(t, m, evimem.Turn{Text: "Hello."})
	_, err = evimem.Open(t.Context(), path, evimem.Options{Models: &evimem.Models{Embedder: modeltest.NewEmbedder("other", 64)}})
	equal(t, "other embedder", fmt.Sprint(err), path+" was built with the embedder fake, not other")
	_, err = m.Ask(t.Context(), evimem.Question{Text: strings.Repeat("x", evimem.MaxQuestionBytes+1)})
	equal(t, "long question", fmt.Sprint(err), "the question has 65537 bytes; the limit is 64 KiB")
}

func TestHitsAlwaysHaveATime(t *testing.T) {
	at := time.Date(2021, 3, 10, 23, 30, 0, 0, time.FixedZone("", -8*3600))
	text, err := json.Marshal([]evimem.Hit{{Turn: evimem.Turn{ID: "1"}}, {Turn: evimem.Turn{ID: "2", At: at}, Score: 0.5}})
	must(t, err)
	equal(t, "JSON", string(text), `[{"id":"1","speaker":"","text":"","score":0,"source":"","time":null},`+
		`{"id":"2","speaker":"","text":"","score":0.5,"source":"","time":"2021-03-10T23:30:00-08:00"}]`)
}
