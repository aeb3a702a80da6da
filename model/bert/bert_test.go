package bert_test

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

var (
	_ model.Embedder = (*bert.Embedder)(nil)
	_ model.Reranker = (*bert.Reranker)(nil)
	_ model.Reader   = (*bert.Reader)(nil)
	_ model.Checker  = (*bert.Checker)(nil)
)

var tinyTolerance = map[bert.Precision]float64{bert.Float32: 2e-5, bert.Int16: 2e-3, bert.Int8: 0.1}

// wantDirection checks that got is want, scaled to unit length.
func wantDirection(t *testing.T, got []float32, want []float64, tolerance float64) {
	t.Helper()
	for i, w := range want {
		if w /= floats.Norm(want, 2); !near(got[i], float32(w), tolerance) {
			t.Fatalf("element %d is %v, want %v", i, got[i], w)
		}
	}
}

func TestEmbedderFollowsItsRecipe(t *testing.T) {
	m := newTiny(1)
	for name, tc := range map[string]struct {
		files   map[string]string
		purpose model.Purpose
		tokens  string
		first   bool
	}{
		"plain":    {nil, model.ForQuery, "[CLS] the red boat ##s sail ##ed . [SEP]", false},
		"e5-small": {nil, model.ForQuery, "[CLS] query : the red boat ##s sail ##ed . [SEP]", false},
		"my-e5":    {nil, model.ForPassage, "[CLS] passage : the red boat ##s sail ##ed . [SEP]", false},
		"tune5-a":  {nil, model.ForPassage, "[CLS] the red boat ##s sail ##ed . [SEP]", false},
		"models--acme--e5-tiny/snapshots/0a1b": {
			nil, model.ForQuery, "[CLS] query : the red boat ##s sail ##ed . [SEP]", false,
		},
		"prompted": {
			map[string]string{"config_sentence_transformers.json": `{"prompts": {"document": "where "}}`},
			model.ForPassage, "[CLS] where the red boat ##s sail ##ed . [SEP]", false,
		},
		"first token": {
			map[string]string{"1_Pooling/config.json": `{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}`},
			model.ForQuery, "[CLS] the red boat ##s sail ##ed . [SEP]", true,
		},
		"short, saved on Windows": {
			map[string]string{"sentence_bert_config.json": "\ufeff{\"max_seq_length\": 8}", "vocab.txt": "\ufeff" + strings.Join(tinyWords, "\r\n")},
			model.ForQuery, "[CLS] the red boat ##s sail ##ed [SEP]", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := m.encode(tc.tokens)
			if tc.first {
				want = want[:1]
			}
			for precision, tolerance := range tinyTolerance {
				e := must(bert.OpenEmbedder(t.Context(), m.save(t, name, tc.files), bert.Options{Precision: precision}))
				got := must(e.Embed(t.Context(), tc.purpose, []string{"", "The red boats sailed.", " \n"}))
				if len(got) != 3 || got[0] != nil || got[2] != nil {
					t.Fatalf("got %v, want nil for the blank texts", got)
				}
				wantDirection(t, got[1], sum(want), tolerance)
			}
		})
	}
}

func TestTokensLeaveOutPrefixAndSpecialTokens(t *testing.T) {
	m := newTiny(2)
	e := must(bert.OpenEmbedder(t.Context(), m.save(t, "e5-tiny", nil), bert.Options{}))
	got := must(e.Tokens(t.Context(), []string{" ", "red boats"}))
	if len(got[0]) != 0 || len(got[1]) != 3 {
		t.Fatalf("got %d and %d vectors, want 0 and 3", len(got[0]), len(got[1]))
	}
	for i, want := range m.encode("[CLS] query : red boat ##s [SEP]")[3:6] {
		wantDirection(t, got[1][i], want, tinyTolerance[bert.Int8])
	}
}

func TestRerankerCutsTheLongerText(t *testing.T) {
	m := newTiny(3)
	for precision, tolerance := range tinyTolerance {
		r := must(bert.OpenReranker(t.Context(), m.save(t, "tiny", nil), bert.Options{Precision: precision}))
		for _, n := range [][4]int{{2, 5, 2, 5}, {0, 0, 0, 0}, {3, 900, 3, 34}, {900, 3, 34, 3}, {900, 900, 18, 19}} {
			first := m.encode("[CLS] " + strings.Repeat("red ", n[2]) + "[SEP] " + strings.Repeat("boat ", n[3]) + "[SEP]")[0]
			want := m.dense("classifier", apply(m.dense("bert.pooler.dense", first), math.Tanh))[0]
			got := must(r.Rerank(t.Context(), strings.Repeat("red ", n[0]), []string{strings.Repeat("boat ", n[1])}))[0]
			if !near(got, float32(want), tolerance) {
				t.Errorf("%s, %d and %d words: got %v, want %v", precision, n[0], n[1], got, want)
			}
		}
	}
}

func TestReaderRanksRunsOfWholeWords(t *testing.T) {
	m := newTiny(4)
	const passage = "The red\u0301 boats sailed."
	words := []struct{ start, end, firstToken, lastToken int }{{0, 3, 4, 4}, {4, 9, 5, 5}, {10, 15, 6, 7}, {16, 22, 8, 9}, {22, 23, 10, 10}}
	var starts, ends []float64
	for _, vector := range m.encode("[CLS] where ? [SEP] the red boat ##s sail ##ed . [SEP]") {
		logits := m.dense("qa_outputs", vector)
		starts, ends = append(starts, logits[0]), append(ends, logits[1])
	}
	var want []model.Span
	for i, a := range words {
		for _, b := range words[i:] {
			score := slices.Max(starts[a.firstToken:a.lastToken+1]) + slices.Max(ends[b.firstToken:b.lastToken+1])
			want = append(want, model.Span{Start: a.start, End: b.end, Score: float32(score)})
		}
	}
	slices.SortFunc(want, func(a, b model.Span) int { return int(1e6 * (b.Score - a.Score)) })

	r := must(bert.OpenReader(t.Context(), m.save(t, "tiny", nil), bert.Options{Precision: bert.Float32}))
	got := must(r.Read(t.Context(), "Where?", []string{passage, " "}))
	if len(got[0].Spans) != 8 || len(got[1].Spans) != 0 || !near(got[0].NoAnswer, float32(starts[0]+ends[0]), 1e-4) {
		t.Fatalf("got %v, want eight spans and none, and no answer at %v", got, starts[0]+ends[0])
	}
	for i, s := range got[0].Spans {
		if s.Start != want[i].Start || s.End != want[i].End || !near(s.Score, want[i].Score, 1e-4) {
			t.Errorf("span %d is %v, want %v", i, s, want[i])
		}
	}
}

// wantIndependent checks that a batch gives the bits of lone calls, made concurrently.
func wantIndependent[T any](t *testing.T, texts []string, call func([]string) ([]T, error)) {
	t.Helper()
	together := must(call(texts))
	var wg sync.WaitGroup
	for i := 0; i < len(texts); i += 13 {
		wg.Go(func() {
			if alone := must(call(texts[i : i+1]))[0]; !reflect.DeepEqual(alone, together[i]) {
				t.Errorf("text %d gives %v alone and %v in a batch", i, alone, together[i])
			}
		})
	}
	wg.Wait()
}

func TestBatchingChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 0))
	texts := make([]string, 1200)
	for i := range texts {
		for range rng.IntN(12) {
			texts[i] += tinyWords[rng.IntN(len(tinyWords))] + " "
		}
	}
	ctx, dir := t.Context(), newTiny(5).save(t, "tiny", nil)
	for precision := range tinyTolerance {
		opts := bert.Options{Precision: precision}
		embedder, reranker, reader := must(bert.OpenEmbedder(ctx, dir, opts)), must(bert.OpenReranker(ctx, dir, opts)), must(bert.OpenReader(ctx, dir, opts))
		wantIndependent(t, texts, func(s []string) ([][]float32, error) { return embedder.Embed(ctx, model.ForQuery, s) })
		wantIndependent(t, texts[:200], func(s []string) ([]float32, error) { return reranker.Rerank(ctx, "where?", s) })
		wantIndependent(t, texts[:200], func(s []string) ([]model.Reading, error) { return reader.Read(ctx, "where?", s) })
	}
}

// Caches and databases trust that equal names mean equal results, on any machine.
func TestBitsArePinned(t *testing.T) {
	dir := newTiny(7).save(t, "tiny", nil)
	for precision, want := range map[bert.Precision]uint32{bert.Int8: 0x185621d0, bert.Int16: 0xd346a311, bert.Float32: 0x6c5c50a7} {
		e := must(bert.OpenEmbedder(t.Context(), dir, bert.Options{Precision: precision}))
		vectors := must(e.Embed(t.Context(), model.ForQuery, []string{strings.Repeat("Where did the red boats sail? ", 4)}))
		if got := crc32.ChecksumIEEE(fmt.Append(nil, vectors)); got != want {
			t.Errorf("%s on %s: checksum %#x, want %#x", precision, bert.Kernel(), got, want)
		}
	}
}

func TestCancelledCallFails(t *testing.T) {
	e := must(bert.OpenEmbedder(t.Context(), newTiny(6).save(t, "tiny", nil), bert.Options{}))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got, err := e.Embed(ctx, model.ForQuery, []string{"boat"}); got != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v; want context.Canceled", got, err)
	}
}
