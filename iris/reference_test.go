package iris_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model/modeltest"
)

type pythonCase struct {
	Name, Question string
	Flags          []string
	Fault          any
	Script         struct {
		Entities string
		Verdicts json.RawMessage
		Queries  []string `json:"refined_queries"`
		Steps    []string `json:"chain_steps"`
	}
	Observed struct {
		Temporal    bool    `json:"is_temporal"`
		Stop        string  `json:"stop_reason"`
		Abstained   bool    `json:"abstained"`
		Chain       bool    `json:"chain_requested"`
		Confidence  float64 `json:"final_confidence"`
		Approximate bool    `json:"is_approximate"`
		Iterations  []struct {
			Query      string
			TopK       int     `json:"top_k"`
			Confidence float64 `json:"calibrated_confidence"`
			Strategy   string  `json:"refinement_strategy"`
			Searches   []struct {
				Hits     []string `json:"hit_ids"`
				Expanded []string `json:"expanded_ids"`
			}
		}
	}
}

func TestReferencePresetRepeatsThePythonVersion(t *testing.T) {
	var file struct{ Cases []pythonCase }
	if err := json.Unmarshal(readFixture(t, "loop.json"), &file); err != nil {
		t.Fatal(err)
	}
	store := openPythonDatabase(t)
	cases := slices.DeleteFunc(file.Cases, func(c pythonCase) bool { return c.Fault != nil })
	if len(cases) != 15 {
		t.Fatalf("%d cases without a fault, want 15", len(cases))
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			s, want := c.script(t), c.Observed
			a := ask(t, c.config(t), s.roles(), store, c.Question)
			if a.Temporal != want.Temporal || a.Stop != want.Stop || a.Abstained != want.Abstained || a.Approximate != want.Approximate ||
				math.Abs(a.Confidence-want.Confidence) > 1e-9 || (s.reasoned > 0) != want.Chain || len(a.Rounds) != len(want.Iterations) {
				t.Fatalf("got temporal %v, stop %s, abstained %v, approximate %v, confidence %v, %d chains, %d rounds; want %+v",
					a.Temporal, a.Stop, a.Abstained, a.Approximate, a.Confidence, s.reasoned, len(a.Rounds), want)
			}
			for i, round := range a.Rounds {
				want := want.Iterations[i]
				if round.Query != want.Query || round.TopK != want.TopK || round.Strategy != want.Strategy || math.Abs(round.Confidence-want.Confidence) > 1e-9 {
					t.Errorf("round %d: got %q, top %d, %q, %v; want %+v", i+1, round.Query, round.TopK, round.Strategy, round.Confidence, want)
				}
				if len(round.Searches) != len(want.Searches) {
					t.Fatalf("round %d made %d searches, want %d", i+1, len(round.Searches), len(want.Searches))
				}
				for j, search := range round.Searches {
					found := search.Found
					hits := ids(slices.DeleteFunc(slices.Clone(found), func(e memory.Evidence) bool { return e.Linked }))
					linked := slices.Sorted(slices.Values(ids(found[len(hits):])))
					if want := want.Searches[j]; !slices.Equal(hits, want.Hits) || !slices.Equal(linked, slices.Sorted(slices.Values(want.Expanded))) {
						t.Errorf("round %d, search %d: got %v and %v, want %+v", i+1, j+1, hits, linked, want)
					}
				}
			}
		})
	}
}

func (c pythonCase) config(t *testing.T) iris.Config {
	config := iris.Reference()
	switch {
	case len(c.Flags) == 0:
	case c.Flags[0] == "--no-dual-retrieval":
		config.DualRetrieval = false
	case c.Flags[0] == "--max-iterations":
		config.MaxIterations, _ = strconv.Atoi(c.Flags[1])
	default:
		t.Fatalf("unknown flags %v", c.Flags)
	}
	return config
}

func (c pythonCase) script(t *testing.T) *script {
	var verdicts []struct {
		Exact, Inferrable, Partial bool
		Confidence                 float64
		Missing                    string
	}
	if err := json.Unmarshal(c.Script.Verdicts, &verdicts); err != nil {
		t.Fatal(err)
	}
	s := &script{entities: strings.Split(c.Script.Entities, ", "), queries: c.Script.Queries, steps: c.Script.Steps}
	for _, v := range verdicts {
		tier := memory.None
		switch {
		case v.Exact:
			tier = memory.Exact
		case v.Inferrable:
			tier = memory.Inferrable
		case v.Partial:
			tier = memory.Partial
		}
		s.verdicts = append(s.verdicts, verdict(tier, v.Confidence, strings.TrimPrefix(v.Missing, "none")))
	}
	return s
}

func openPythonDatabase(t *testing.T) *lacemem.Memory {
	path := filepath.Join(t.TempDir(), "orm.sqlite.db")
	if err := os.WriteFile(path, readFixture(t, "orm.sqlite.db"), 0o600); err != nil {
		t.Fatal(err)
	}
	store, err := lacemem.Open(t.Context(), path, lacemem.Options{
		Embedder: modeltest.NewEmbedder(lacemem.PythonEmbedder, 64), Search: lacemem.ReferenceSearch(),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func readFixture(t *testing.T, name string) []byte {
	data, err := os.ReadFile(filepath.Join("..", "testdata", "python", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
