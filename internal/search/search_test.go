package search_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model/modeltest"
)

// searcherOf indexes lines of the form "Speaker: text". An empty line starts a
// session a month later, and " | " adds a fact.
func searcherOf(lines ...string) search.Searcher {
	const width = 256
	at := time.Date(2021, time.January, 10, 9, 0, 0, 0, time.UTC)
	var previous *memory.Turn
	var docs search.Documents
	for _, line := range lines {
		if line == "" {
			at, previous = at.AddDate(0, 1, 0), nil
			continue
		}
		speaker, rest, _ := strings.Cut(line, ": ")
		text, fact, hasFact := strings.Cut(rest, " | ")
		doc := search.Document{Turn: memory.Turn{ID: fmt.Sprint(len(docs)), Session: at.String(), Speaker: speaker, Text: text, At: at}}
		if hasFact {
			doc.Facts = []memory.Fact{{Subject: speaker, Predicate: fact}}
		}
		doc.Vector = modeltest.Vector(search.Passage(previous, doc.Turn), width)
		docs, previous = append(docs, doc), &doc.Turn
	}
	s := docs.Searcher()
	s.Embed = func(_ context.Context, texts []string) (vectors [][]float32, _ error) {
		for _, text := range texts {
			vectors = append(vectors, modeltest.Vector(strings.ReplaceAll(text, "acorn", "oak"), width))
		}
		return vectors, nil
	}
	return s
}

func find(t *testing.T, s search.Searcher, q memory.Query) []search.Hit {
	t.Helper()
	q.Limit = 100
	hits, err := s.Search(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return hits
}

func scoreOf(hits []search.Hit, doc int) float64 {
	for _, h := range hits {
		if h.Document == doc {
			return h.Score
		}
	}
	return 0
}

type rerankerFunc func(passage string) (float32, error)

func (rerankerFunc) Name() string { return "fake" }

func (f rerankerFunc) Rerank(_ context.Context, _ string, passages []string) (logits []float32, err error) {
	logits = make([]float32, len(passages))
	for i, p := range passages {
		if logits[i], err = f(p); err != nil {
			return nil, err
		}
	}
	return logits, nil
}

// In each case two documents are alike but for one signal, so the better one
// must gain on the other when that signal is on.
func TestEachSignalCounts(t *testing.T) {
	for _, tc := range []struct {
		name          string
		lines         []string
		query         memory.Query
		better, worse int
		off           func(*search.Searcher)
	}{
		{"keywords", []string{"Ida: We sang songs.", "", "Ida: We rowed boats.", "", "Ida: We sang loudly."},
			memory.Query{Text: "Who sang a song?"}, 0, 2, func(s *search.Searcher) { s.Config.Keywords = false }},
		{"dense", []string{"Ida: A tree, an elm.", "", "Ida: A tree, an oak.", "", "Ida: Rain fell."},
			memory.Query{Text: "acorn tree"}, 1, 0, func(s *search.Searcher) { s.Config.Dense = false }},
		{"facts", []string{"Ida: The oak, again. | likes tea", "", "Ida: The oak, again. | planted oak", "", "Bo: Hm. | naps"},
			memory.Query{Text: "planted oak"}, 1, 0, func(s *search.Searcher) { s.Config.Facts = false }},
		{"speaker", []string{"Bo: I planted an oak.", "", "Ida: I planted an oak."},
			memory.Query{Text: "What did Ida plant?"}, 1, 0, func(s *search.Searcher) { s.Config.Speaker = false }},
		{"dates", []string{"Ida: I planted a tree.", "", "Ida: I planted a tree."},
			memory.Query{Text: "What did Ida plant in February?"}, 1, 0, func(s *search.Searcher) { s.Config.Dates = false }},
		{"neighbours", []string{"Bo: Nice day?", "Ida: An oak tree.", "", "Bo: Which tree did you plant?", "Ida: An elm tree."},
			memory.Query{Text: "Which tree did Ida plant?"}, 3, 1, func(s *search.Searcher) { s.Config.Neighbours = false }},
		{"session", []string{"Ida: The oak.", "", "Ida: The oak.", "Bo: Hm.", "Bo: Hm.", "Bo: Hm.", "Bo: A garden plan, an oak garden."},
			memory.Query{Text: "oak garden plan"}, 1, 0, func(s *search.Searcher) { s.Config.Session = false }},
		{"priors", []string{"Bo: Oak.", "", "Ida: Is it an oak?", "", "Ida: It is an oak."},
			memory.Query{Text: "oak"}, 2, 1, func(s *search.Searcher) { s.Config.Priors = false }},
		{"reranker", []string{"Ida: The oak fell.", "", "Ida: The oak thrives."},
			memory.Query{Text: "How is the oak?"}, 1, 0, func(s *search.Searcher) { s.Config.RerankDepth = 0 }},
		{"feedback", []string{"Bo: Birds, hills and maps.", "", "Ida: My hobby: I glaze clay pots in a kiln.", "", "Ida: My hobby is kilns, clay and glazes.", "", "Ida: My hobby is birds, hills and maps."},
			memory.Query{Text: "hobby pots", Like: []string{"1"}}, 2, 3, func(s *search.Searcher) { s.Config.Feedback = false }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := searcherOf(tc.lines...)
			s.Reranker = rerankerFunc(func(p string) (float32, error) { return 10 * float32(strings.Count(p, "thrives")), nil })
			lead := func() float64 {
				hits := find(t, s, tc.query)
				return (scoreOf(hits, tc.better) + 1e-9) / (scoreOf(hits, tc.worse) + 1e-9)
			}
			on := lead()
			tc.off(&s)
			if off := lead(); on <= 1 || on <= off*1.01 {
				t.Errorf("the better document leads by a factor of %.3g with the signal and %.3g without", on, off)
			}
		})
	}
}

func TestAMoveReachesOnlyWhatLiesItsWay(t *testing.T) {
	s := searcherOf("Ida: I planted an oak sapling too.", "", "Ida: I planted an oak sapling.", "Bo: Where did the boat and all its oars and sails go to?", "", "Ida: The oak died.")
	for move, want := range map[memory.Move][]int{memory.MoveAfter: {2, 3}, memory.MoveLinked: {0}, memory.MoveMore: {0, 2, 3}} {
		var got []int
		for _, h := range find(t, s, memory.Query{Text: "planted oak", Like: []string{"1"}, Follow: move, Filter: memory.Filter{Exclude: []string{"1"}}}) {
			got = append(got, h.Document)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s found %v, want %v", move, got, want)
		}
	}
}

func TestIdentifiersMatchExactlyAndSlipsAreFound(t *testing.T) {
	s := searcherOf(
		"Ida: OPS-171 is closed.", "", "Ida: OPS-117 is closed.", "", "Ida: The port is in C#.", "", "Ida: The port is in C++.", "",
		"Ida: Call fetchInvoiceTotal first.", "", "Ida: The restaarant is booked.", "", "Ida: The passport is lost.", "", "Ida: Set retry_limit to 3.",
	)
	s.Embed = nil
	for query, want := range map[string]int{
		"OPS-117": 1, "ops171": 0, "c++ port": 3, "C# port": 2, "invoice total": 4, "fetchinvoicetotal": 4, "restaurant": 5, "pasport": 6, "retryLimit": 7,
	} {
		if hits := find(t, s, memory.Query{Text: query}); len(hits) == 0 || hits[0].Document != want {
			t.Errorf("%s: got %+v, want document %d", query, hits, want)
		}
	}
}

func TestALookupFindsTheTurnThatHasItsWordsFirst(t *testing.T) {
	s := searcherOf("Bo: Is the kettle by the ladder?", "Ida: I bought a ladder last week, a Hailo with 7 steps, and I love it.", "",
		"Ida: My ladder is my pride.", "Ida: ladder, kettle, whatever")
	s.Reranker = rerankerFunc(func(p string) (float32, error) { return 8 * float32(strings.Count(p, "Hailo")), nil })
	for text, holders := range map[string][]int{"kettle ladder": {0, 3}, "What did Ida say about the kettle and the ladder?": {3}} {
		if best := find(t, s, memory.Query{Text: text})[0].Document; !slices.Contains(holders, best) {
			t.Errorf("%s found %d first, want one of %v", text, best, holders)
		}
	}
}

func TestALongMessageIsMatchedByItsParts(t *testing.T) {
	filler := strings.Repeat("Rain fell on grey roofs all morning long. ", 40)
	s := searcherOf("Ida: An oak. "+filler+"A sapling. "+filler, "", "Ida: "+filler+"An oak sapling there. "+filler, "", "Bo: Hm.")
	s.Embed = nil
	if hits := find(t, s, memory.Query{Text: "sapling oak"}); hits[0].Document != 1 {
		t.Errorf("got %+v", hits)
	}
}

func TestTopicIgnoresWhoSpoke(t *testing.T) {
	s := searcherOf("Ida: Oak.", "", "Bo: I planted an oak.", "", "Ida: I planted an oak.", "", "Bo: I planted an oak.")
	topics := func(hits []search.Hit) map[int]float64 {
		topic := map[int]float64{}
		for _, h := range hits {
			topic[h.Document] = h.Match.Topic
		}
		return topic
	}
	ida, bo := find(t, s, memory.Query{Text: "What did Ida plant?"}), find(t, s, memory.Query{Text: "What did Bo plant?"})
	if !maps.Equal(topics(ida), topics(bo)) || scoreOf(ida, 2) < 2*scoreOf(ida, 3) || scoreOf(bo, 3) < 2*scoreOf(bo, 2) {
		t.Errorf("of Ida %+v, of Bo %+v", ida, bo)
	}
}

func TestKeywordsAloneFindPlainWordsInAnyScript(t *testing.T) {
	s := searcherOf(
		"Ida: Part QX-7 is in the shed.", "", "Bo: Notes for v2.5 are ready.", "", "Ida: Tea and cake.", "",
		"王伟: 我上周在北京买了一辆自行车。", "", "花子: 昨日、京都でラーメンを食べました。", "", "Olga: Я живу в Самаре.", "", "Will: Café crème.",
	)
	s.Embed = nil
	for query, want := range map[string]int{
		"where's part QX-7?": 0, "v2.5: notes": 1, "tea AND": 2, `"open cake`: 2,
		"王伟在哪里买的自行车？": 3, "ラーメンはどこで": 4, "САМАРЕ": 5, "cafe": 6,
	} {
		if hits := find(t, s, memory.Query{Text: query}); len(hits) == 0 || hits[0].Document != want {
			t.Errorf("%s: got %+v, want document %d", query, hits, want)
		}
	}
	for _, query := range []string{"???", "", "xylophone"} {
		if hits := find(t, s, memory.Query{Text: query}); len(hits) != 0 {
			t.Errorf("%q found %+v", query, hits)
		}
	}
}

func TestAFailedModelIsAnError(t *testing.T) {
	outage := errors.New("outage")
	embeds, reranks := searcherOf("Ida: An oak."), searcherOf("Ida: An oak.")
	embeds.Embed = func(context.Context, []string) ([][]float32, error) { return nil, outage }
	reranks.Reranker = rerankerFunc(func(string) (float32, error) { return 0, outage })
	for _, s := range []search.Searcher{embeds, reranks} {
		if hits, err := s.Search(t.Context(), memory.Query{Text: "oak", Limit: 1}); !errors.Is(err, outage) {
			t.Errorf("got %v, %v", hits, err)
		}
	}
}

func TestPassageNamesTheSpeakersAndTheQuestionRepliedTo(t *testing.T) {
	previous := memory.Turn{Speaker: "Bo", Text: "Lovely. What do you grow?"}
	for text, want := range map[string]string{
		"I grow leeks, kale, beans, chard, peas and squash.": "What does Ida grow? Ida grows leeks, kale, beans, chard, peas and squash. [image: a field]",
		"Leeks.": "Lovely. What do you grow? Leeks. [image: a field]",
	} {
		if got := search.Passage(&previous, memory.Turn{Speaker: "Ida", Text: text, Caption: "a field"}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func ExampleSearcher_Search() {
	turns := []memory.Turn{
		{ID: "1", Speaker: "Bo", Text: "Which instrument are you learning?"},
		{ID: "2", Speaker: "Ida", Text: "The oboe, since spring."},
		{ID: "3", Speaker: "Bo", Text: "Brave."},
	}
	var docs search.Documents
	for _, turn := range turns {
		docs = append(docs, search.Document{Turn: turn})
	}
	hits, err := docs.Searcher().Search(context.Background(), memory.Query{Text: "Which instrument is Ida learning?", Limit: 1})
	if err != nil {
		panic(err)
	}
	fmt.Println(turns[hits[0].Document].Text)
	// Output: The oboe, since spring.
}

func TestIIsTheAsker(t *testing.T) {
	s := searcherOf("Ann: I keep bees.", "", "Bo: I keep bees.")
	for doc, asker := range []string{"Ann", "Bo"} {
		if got := find(t, s, memory.Query{Text: "What do I keep?", Asker: asker})[0].Document; got != doc {
			t.Errorf("%s got document %d", asker, got)
		}
	}
}

func TestChats(t *testing.T) {
	s := searcherOf(
		"user: I bought a kayak paddle for the river rapids.", "assistant: Try a carbon blade.", "",
		"user: I mended the fence and painted a shed.", "assistant: Well done.", "",
		"user: I took a canoe down the river rapids.", "assistant: Well done.", "",
		"user: I baked rye bread with a friend.", "assistant: A kayak paddle makes a poor oven peel.", "",
	)
	at := time.Date(2021, time.February, 11, 9, 0, 0, 0, time.UTC)
	for text, want := range map[string]int{
		"Which kayak paddle did I buy?":  0,
		"Which blade did you suggest?":   1,
		"What did I mend yesterday?":     2,
		"What did I get done yesterday?": 2,
	} {
		if got := find(t, s, memory.Query{Text: text, Asker: "user", At: at})[0].Document; got != want {
			t.Errorf("%s: got document %d, want %d", text, got, want)
		}
	}
	hits := find(t, s, memory.Query{Text: "Which kayak paddle did I buy?", Asker: "user"})
	if kindred, other := scoreOf(hits, 4), scoreOf(hits, 2); kindred <= other {
		t.Errorf("a chat on the best one's topic scores %v, and one on another %v", kindred, other)
	}
}

func TestSharingASearchAmongCoresChangesNothing(t *testing.T) {
	var lines []string
	for i := range 1300 { // more than a shortlist, with many ties
		if lines = append(lines, fmt.Sprintf("%s: I planted oak %d yesterday. | planted tree %d", []string{"Ida", "Bo"}[i%2], i%7, i%5)); i%40 == 39 {
			lines = append(lines, "")
		}
	}
	s := searcherOf(lines...)
	searches := func() (all [][]search.Hit) {
		for _, q := range []memory.Query{
			{Text: "Which oak 3 did Ida plant in March?"},
			{Text: "planted tree 2 in 2022", Filter: memory.Filter{Speakers: []string{"Bo"}}},
			{Text: "oak", Like: []string{"5"}},
		} {
			all = append(all, find(t, s, q))
		}
		return all
	}
	want := searches()
	search.UseAllCores(t)
	if got := searches(); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}
