package bert_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/bert/berttest"
)

const benchQuestion = "When did the old boat leave the harbor?"

// benchTexts returns n texts of a number of tokens that ten divides.
func benchTexts(n, tokens int) []string {
	return slices.Repeat([]string{strings.Repeat(" The old boat left the harbor early on Monday.", tokens/10)}, n)
}

// eachPrecision times the work that prepare returns, with the weights loaded.
func eachPrecision(b *testing.B, prepare func(b *testing.B, p bert.Precision) (work func())) {
	for _, precision := range []bert.Precision{bert.Int16, bert.Float32} {
		b.Run(string(precision), func(b *testing.B) {
			work := prepare(b, precision)
			work()
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
		})
	}
}

func BenchmarkEmbed64Texts(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		embedder, texts := berttest.Open(b, bert.OpenEmbedder, bert.DefaultEmbedder, p), benchTexts(64, 30)
		return func() { must(embedder.Embed(b.Context(), model.ForPassage, texts)) }
	})
}

func BenchmarkEmbedQuery(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		embedder := berttest.Open(b, bert.OpenEmbedder, bert.DefaultEmbedder, p)
		return func() { must(embedder.Embed(b.Context(), model.ForQuery, []string{benchQuestion})) }
	})
}

func BenchmarkRerank24Passages(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		reranker, passages := berttest.Open(b, bert.OpenReranker, bert.DefaultReranker, p), benchTexts(24, 60)
		return func() { must(reranker.Rerank(b.Context(), benchQuestion, passages)) }
	})
}

func BenchmarkRead4Passages(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		reader, passages := berttest.Open(b, bert.OpenReader, bert.DefaultReader, p), benchTexts(4, 70)
		return func() { must(reader.Read(b.Context(), benchQuestion, passages)) }
	})
}

func BenchmarkOpenReader(b *testing.B) {
	berttest.Reader(b)
	for b.Loop() {
		must(bert.OpenReader(b.Context(), bert.DefaultReader, bert.Options{Offline: true}))
	}
}

func BenchmarkFirstRead(b *testing.B) {
	berttest.Reader(b)
	for b.Loop() {
		reader := must(bert.OpenReader(b.Context(), bert.DefaultReader, bert.Options{Offline: true}))
		must(reader.Read(b.Context(), benchQuestion, benchTexts(1, 10)))
	}
}
