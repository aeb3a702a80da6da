package bert_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

var all = flag.Bool("all", false, "also check the alternative models, which fetchmodels -all downloads")

var usualModels = []string{bert.DefaultEmbedder, bert.DefaultReranker, bert.DefaultReader, bert.DefaultChecker, "sentence-transformers/all-MiniLM-L6-v2"}

// logitTolerance is how far a logit may lie from the Python model's.
var logitTolerance = map[bert.Precision]float64{bert.Float32: 0.001, bert.Int16: 0.05, bert.Int8: 0.5}

// A reference is a line written by scripts/bert_reference.py.
type reference struct {
	Model, Question, Text, Answer string
	Purpose                       model.Purpose
	Repeats                       int
	IDs                           []int32
	Offsets                       [][2]int
	Replies                       []string
	Chances                       [][]float32
	Vector                        []float32
	Score, None                   float32
}

// eachModel runs check in a subtest for each model in a file of references.
func eachModel(t *testing.T, file string, check func(t *testing.T, name string, refs []reference)) {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil || len(data) == 0 {
		t.Fatalf("no references: %v", err)
	}
	byModel := map[string][]reference{}
	for line := range bytes.Lines(data) {
		var r reference
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		r.Text += strings.Repeat(" "+r.Text, max(0, r.Repeats-1))
		if *all || slices.Contains(usualModels, r.Model) {
			byModel[r.Model] = append(byModel[r.Model], r)
		}
	}
	for name, refs := range byModel {
		t.Run(name, func(t *testing.T) { check(t, name, refs) })
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func cosine(a, b []float32) float64 { return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b)) }

func near(a, b float32, tolerance float64) bool { return math.Abs(float64(a-b)) <= tolerance }

// must returns a call's result, and panics on its error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTokensMatchPython(t *testing.T) {
	eachModel(t, "tokens.jsonl", func(t *testing.T, name string, refs []reference) {
		tokenizer := must(testenv.Model(t, bert.OpenEmbedder, name, bert.Int16).Tokenizer())
		for _, want := range refs {
			got := want
			got.IDs, got.Offsets = nil, nil
			for _, token := range tokenizer.Encode(want.Text, 512) {
				got.IDs, got.Offsets = append(got.IDs, token.ID), append(got.Offsets, [2]int{token.Start, token.End})
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%q (-Python +Go):\n%s", want.Text, diff)
			}
		}
	})
}

func TestVectorsMatchPython(t *testing.T) {
	eachModel(t, "vectors.jsonl", func(t *testing.T, name string, refs []reference) {
		for precision, least := range map[bert.Precision]float64{bert.Float32: 0.9999999, bert.Int16: 0.99999, bert.Int8: 0.998} {
			embedder := testenv.Model(t, bert.OpenEmbedder, name, precision)
			for _, r := range refs {
				got := must(embedder.Embed(t.Context(), r.Purpose, []string{r.Text}))[0]
				if c := cosine(got, r.Vector); !(c > least) || !near(float32(dot(got, got)), 1, 1e-6) {
					t.Errorf("%s, %.30q: cosine %v, squared length %v", precision, r.Text, c, dot(got, got))
				}
			}
		}
	})
}

func TestScoresMatchPython(t *testing.T) {
	eachModel(t, "scores.jsonl", func(t *testing.T, name string, refs []reference) {
		for precision, tolerance := range logitTolerance {
			reranker := testenv.Model(t, bert.OpenReranker, name, precision)
			for _, r := range refs {
				if got := must(reranker.Rerank(t.Context(), r.Question, []string{r.Text}))[0]; !near(got, r.Score, tolerance) {
					t.Errorf("%s, %.30q: got %v, want %v", precision, r.Text, got, r.Score)
				}
			}
		}
	})
}

func TestReadingsMatchPython(t *testing.T) {
	eachModel(t, "readings.jsonl", func(t *testing.T, name string, refs []reference) {
		for precision, tolerance := range logitTolerance {
			reader := testenv.Model(t, bert.OpenReader, name, precision)
			if precision == bert.Int8 && name == bert.DefaultReader {
				tolerance = 0.75 // the tuned reader strays further in 8 bits
			}
			// 8 bits tip one of DistilBERT's ties between two ends.
			mayRunOn := precision == bert.Int8 && strings.HasPrefix(name, "distilbert/")
			for _, r := range refs {
				got := must(reader.Read(t.Context(), r.Question, []string{r.Text}))[0]
				best := got.Spans[0]
				answer := r.Text[best.Start:best.End]
				same := answer == r.Answer || mayRunOn && strings.HasPrefix(answer, r.Answer)
				if !same || !near(best.Score, r.Score, tolerance) || !near(got.NoAnswer, r.None, tolerance) {
					t.Errorf("%s: got %q at %v against %v, want %q at %v against %v", precision, answer, best.Score, got.NoAnswer, r.Answer, r.Score, r.None)
				}
			}
		}
	})
}

func TestRepliesMatchPython(t *testing.T) {
	tolerances := map[bert.Precision]float64{bert.Int8: 1} // the end of an unlikely reply moves that far
	if *all {                                              // they take gigabytes
		tolerances[bert.Int16] = 0.05
		tolerances[bert.Float32] = 0.03 // the original approximates GELU
	}
	eachModel(t, "replies.jsonl", func(t *testing.T, name string, refs []reference) {
		for precision, tolerance := range tolerances {
			checker := testenv.Model(t, bert.OpenChecker, name, precision)
			for _, r := range refs {
				if diff := cmp.Diff(r.Chances, must(checker.Weigh(t.Context(), r.Text, r.Replies)), cmpopts.EquateApprox(0.01, tolerance)); diff != "" {
					t.Errorf("%s, %.30q (-Python +Go):\n%s", precision, r.Text, diff)
				}
			}
		}
	})
}

func TestCopyOfDefaultEmbedderKeepsItsPrefixes(t *testing.T) {
	cached := testenv.Embedder(t)
	dir := filepath.Join(t.TempDir(), "copy")
	if err := os.Symlink(cached.Dir(), dir); err != nil {
		t.Skip(err)
	}
	copied, texts := must(bert.OpenEmbedder(t.Context(), dir, bert.Options{})), []string{"The ferry is late."}
	if !slices.Equal(must(copied.Embed(t.Context(), model.ForQuery, texts))[0], must(cached.Embed(t.Context(), model.ForQuery, texts))[0]) {
		t.Errorf("%s and %s give different vectors", copied.Name(), cached.Name())
	}
}

func TestCopyOfDefaultReaderIsTunedToo(t *testing.T) {
	cached := testenv.Reader(t)
	dir := filepath.Join(t.TempDir(), "copy")
	if err := os.Symlink(cached.Dir(), dir); err != nil {
		t.Skip(err)
	}
	copied := must(bert.OpenReader(t.Context(), dir, bert.Options{}))
	read := func(r *bert.Reader) []model.Reading {
		return must(r.Read(t.Context(), "What is late?", []string{"Odile: the ferry is late."}))
	}
	if diff := cmp.Diff(read(cached), read(copied)); diff != "" || !strings.Contains(copied.Name(), "+chats.") {
		t.Errorf("%s differs from %s:\n%s", copied.Name(), cached.Name(), diff)
	}
}
