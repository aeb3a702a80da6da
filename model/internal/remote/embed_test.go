package remote_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// fussy is a server that refuses blank texts, a chosen width, and input past its limits.
func fussy(mostTexts, mostBytes int, tooLong response) func(call) response {
	return func(c call) response {
		if len(c.Texts) > mostTexts {
			return modeltest.Error(400, fmt.Sprintf("at most %d requests can be in one batch", mostTexts))
		}
		if strings.Contains(strings.ToLower(c.Body), "dimension") {
			return modeltest.Error(400, "this model has one width")
		}
		for _, text := range c.Texts {
			switch {
			case strings.TrimSpace(text) == "" || strings.ContainsRune(text, utf8.RuneError):
				return modeltest.Error(400, "bad input")
			case len(text) > mostBytes:
				return tooLong
			}
		}
		return response{}
	}
}

func TestVectorsLandOnTheirTexts(t *testing.T) {
	eachProvider(t, func(p provider) {
		texts := []string{"hello", "", "  ", "bye"}
		for i := range 228 {
			texts = append(texts, fmt.Sprint("text ", i))
		}
		for _, mostTexts := range []int{100, 32} {
			server, c := p.serve(fussy(mostTexts, 8000, response{}))
			vectors, err := c.Embedder("e", 0).Embed(p.Context(), model.ForPassage, texts)
			if err != nil || len(vectors) != len(texts) {
				p.Fatalf("got %d vectors, %v", len(vectors), err)
			}
			for i, text := range texts {
				var want []float32
				if strings.TrimSpace(text) != "" {
					want = modeltest.Vector(text, 64)
				}
				if !slices.Equal(vectors[i], want) {
					p.Errorf("%q has the wrong vector", text)
				}
			}
			if n := len(server.Calls()); mostTexts == 100 && n != 3 {
				p.Errorf("230 texts took %d requests", n)
			}
		}
	})
}

func TestLongTextIsCutAndItsNeighbourIsNot(t *testing.T) {
	eachProvider(t, func(p provider) {
		long, neighbour := strings.Repeat(" ", 9000)+strings.Repeat("日本語", 25_000), strings.Repeat("tea ", 200)+"cup"
		for mostBytes, tooLong := range map[int]response{
			8000: modeltest.Error(500, "oops"),
			1000: modeltest.Error(500, "input is too large to process"),
		} {
			_, c := p.serve(fussy(100, mostBytes, tooLong))
			vectors, err := c.Embedder("e", 0).Embed(p.Context(), model.ForPassage, []string{long, neighbour})
			if err != nil || len(vectors[0]) != 64 || !slices.Equal(vectors[1], modeltest.Vector(neighbour, 64)) {
				p.Errorf("limit %d: got %v, %v", mostBytes, vectors, err)
			}
		}
	})
}

func TestUnusableVectorsAreAnError(t *testing.T) {
	eachProvider(t, func(p provider) {
		for want, vectors := range map[string][][]float32{
			"1 vectors came back for 3 texts": {{1, 0}},
			"3 dimensions, not 2":             {{1, 0}, {1, 0}, {1, 0, 0}},
			"zero":                            {{1, 0}, {0, 0}, {1, 0}},
			"empty":                           {{1, 0}, {}, {1, 0}},
		} {
			_, c := p.serve(always(response{Vectors: vectors}))
			got, err := c.Embedder("e", 0).Embed(p.Context(), model.ForPassage, []string{"a", "b", "c"})
			if got != nil || err == nil || !strings.Contains(err.Error(), want) {
				p.Errorf("got %v, %v; want %q", got, err, want)
			}
		}
	})
}

func TestChosenWidth(t *testing.T) {
	eachProvider(t, func(p provider) {
		_, c := p.serve(always(response{}))
		embedder := c.Embedder("e", 12)
		vectors, err := embedder.Embed(p.Context(), model.ForQuery, []string{"tea"})
		if err != nil || len(vectors[0]) != 12 || embedder.Name() != "e@12" {
			p.Errorf("%s gave %v, %v", embedder.Name(), vectors, err)
		}
	})
}

func TestVectorsAreScaledToUnitLength(t *testing.T) {
	eachProvider(t, func(p provider) {
		_, c := p.serve(always(response{Vectors: [][]float32{{3, 4}}}))
		vectors, err := c.Embedder("e", 0).Embed(p.Context(), model.ForQuery, []string{"tea"})
		if err != nil || !slices.Equal(vectors[0], []float32{0.6, 0.8}) {
			p.Errorf("got %v, %v", vectors, err)
		}
	})
}
