package lacemem

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/memory"
)

var localDay = time.Date(2031, 3, 12, 23, 30, 0, 0, time.FixedZone("", -8*3600))

func extractLocally(t testing.TB, before []memory.Turn, turns ...memory.Turn) []Tuple {
	t.Helper()
	tuples, err := LocalExtractor{}.Extract(t.Context(), Batch{Context: before, Turns: turns, Speakers: []string{"Ann", "Bo"}})
	if err != nil {
		t.Fatal(err)
	}
	return tuples
}

func TestLocalExtractorTuples(t *testing.T) {
	for name, test := range map[string]struct {
		turn memory.Turn
		want []string
	}{
		"relative time": {
			memory.Turn{Speaker: "Ann", At: localDay, Text: "Yesterday I sold the van and bought a moped. I keep bees."},
			[]string{"episodic: Ann sold the van (time: 2031-03-11)", "episodic: Ann bought a moped (time: 2031-03-11)", "core: Ann keeps bees"},
		},
		"a time for each clause": {
			memory.Turn{Speaker: "Ann", At: localDay, Text: "I left Cork last year and I'll move to Turin next month."},
			[]string{"episodic: Ann left Cork (time: 2030)", "episodic: Ann will move to Turin (time: 2031-04)"},
		},
		"undated turn": {
			memory.Turn{Speaker: "Ann", Text: "Sold the van yesterday."},
			[]string{"episodic: Ann sold the van (time_ref: yesterday)"},
		},
		"duration": {
			memory.Turn{Speaker: "Ann", At: localDay, Text: "I rowed for two hours."},
			[]string{"episodic: Ann rowed for two hours"},
		},
		"image": {
			memory.Turn{Speaker: "Bo", Text: "This is my workshop.", Caption: "a photo of a lathe"},
			[]string{"episodic: Bo showed Bo's workshop", "resource: Bo shared an image of a lathe"},
		},
		"pointing at an image": {
			memory.Turn{Speaker: "Bo", At: localDay, Text: "I carved this yesterday. I use this spoon for jam.", Caption: "a spoon"},
			[]string{"episodic: Bo carved what the image shows (time: 2031-03-11)", "core: Bo uses the spoon in the image for jam", "resource: Bo shared an image of a spoon"},
		},
		"a remark gives way to a fact": {
			memory.Turn{Speaker: "Ann", Text: "Wasps ruin picnics. I keep bees."},
			[]string{"core: Ann keeps bees"},
		},
		"the best remark stands in for a fact": {
			memory.Turn{Speaker: "Ann", Text: "I varnished it with linseed oil. The new tram is terrible. The old ferry is awful."},
			[]string{"semantic: Ann thinks the new tram is terrible"},
		},
		"assistant": {
			memory.Turn{Speaker: "Assistant", Text: "Happy to help! You could move to Turin.\n\nOptions:\n1. **Trams** run all night.\nAnything else?"},
			[]string{"procedural: Assistant suggested You could move to Turin.", "knowledge: Assistant said Trams run all night."},
		},
		"list and code": {
			memory.Turn{Speaker: "Ann", Text: "I packed:\n- a tent\n- 3 flares\n```\nI am a comment\n```\nif (x) { y[0] = 1; }\nI use Vim. I use Vim."},
			[]string{"episodic: Ann packed a tent", "episodic: Ann packed 3 flares", "core: Ann uses Vim"},
		},
	} {
		var got []string
		for _, tuple := range extractLocally(t, nil, test.turn) {
			got = append(got, tuple.Kind+": "+tuple.String())
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLocalExtractorIgnoresBatching(t *testing.T) {
	turns := []memory.Turn{
		{ID: "1", Session: "a", Speaker: "Ann", Text: "My uncle bought a barge."},
		{ID: "2", Session: "a", Speaker: "Bo", Text: "He sailed to Ghent with my niece."},
		{ID: "3", Session: "a", Speaker: "Ann", Text: "Lovely!"},
		{ID: "4", Session: "a", Speaker: "Bo", Text: "She plays the oboe."},
		{ID: "5", Session: "b", Speaker: "Ann", Text: "She moved to Turin."},
	}
	whole := extractLocally(t, nil, turns...)
	var single []Tuple
	for i, turn := range turns {
		single = append(single, extractLocally(t, turns[:i], turn)...)
	}
	if diff := cmp.Diff(whole, single); diff != "" {
		t.Errorf("(-at once +one by one):\n%s", diff)
	}
	if len(whole) != 3 || whole[1].Subject != "Ann's uncle" || whole[2].Subject != "Bo's niece" {
		t.Errorf("an antecedent should cross turns but not sessions: %v", whole)
	}
}

// longTurns returns awkward turns of about size bytes.
func longTurns(size int) map[string]string {
	var prose strings.Builder
	for i := 0; prose.Len() < size; i++ {
		fmt.Fprintf(&prose, "- Crate %d holds brass hinges.\n```go\nx := %d\n```\n", i, i)
	}
	turns := map[string]string{"markdown": prose.String()}
	for name, unit := range map[string]string{
		"one word": "x", "commas": "nails, ", "run-on": "I sold a van and ", "shared verbs": "sold a van and ", "adverbs": "really ",
		"stops": ". ", "quotes": `"a `, "brackets": "(a ", "dashes": "a - ", "han": "北京", "names": "Bo of ", "dates": "last week ",
		"initials": "A. ", "codes": "a-1", "clitics": "it's ", "pronouns": "I met her and she met him, ",
		"pointers": "van one for that ",
	} {
		turns[name] = strings.Repeat(unit, size/len(unit))
	}
	return turns
}

func TestLocalExtractorBoundsLongTurns(t *testing.T) {
	turns := longTurns(70_000)
	for _, name := range []string{"markdown", "one word", "run-on", "han"} {
		tuples := extractLocally(t, nil, memory.Turn{ID: "1", Speaker: "Ann", Text: turns[name] + "\nI keep bees."})
		checkLocalTuples(t, tuples)
		if !slices.ContainsFunc(tuples, func(t Tuple) bool { return t.Statement() == "Ann keeps bees" }) {
			t.Errorf("%s: the fact at the end was lost", name)
		}
	}
}

func checkLocalTuples(t *testing.T, tuples []Tuple) {
	t.Helper()
	if len(tuples) > maxLocalTuples {
		t.Errorf("%d tuples from one turn", len(tuples))
	}
	for _, tuple := range tuples {
		if tuple.Subject == "" || tuple.Predicate == "" || tuple.TurnID != "1" || !utf8.ValidString(tuple.String()) ||
			max(len(tuple.Subject), len(tuple.Predicate), len(tuple.Object)) > maxLocalField {
			t.Errorf("malformed tuple %+v", tuple)
		}
	}
}

func TestLocalExtractorStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (LocalExtractor{}).Extract(ctx, Batch{Turns: []memory.Turn{{Text: "I keep bees."}}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzLocalExtractor(f *testing.F) {
	for _, seed := range []string{
		"My aunt, Ingrid, who I met last week, isn't here - she's called \"Inge\".", "I think I'll", "since we last", "I bought:\n- ",
		"Been workin' on it, which I love; if so, and but", "\xff's (", "How's your dog? It made me happy to see Bo and I swim.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		turn := memory.Turn{ID: "1", Speaker: "Ann", Text: text, At: localDay}
		checkLocalTuples(t, extractLocally(t, []memory.Turn{{Speaker: "Bo", Text: text}}, turn))
	})
}

// BenchmarkLocalExtractor shows that time is linear: both sizes should read at one rate.
func BenchmarkLocalExtractor(b *testing.B) {
	for _, size := range []int{7_000, 70_000} {
		for name, text := range longTurns(size) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					extractLocally(b, nil, memory.Turn{Speaker: "Ann", Text: text, At: localDay})
				}
			})
		}
	}
}
