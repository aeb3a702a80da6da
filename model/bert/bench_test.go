//go:build unix

package bert_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

const benchQuestion = "When did the old boat leave the harbor?"

// benchTexts returns n texts of a number of tokens that ten divides.
func benchTexts(n, tokens int) []string {
	return slices.Repeat([]string{strings.Repeat(" The old boat left the harbor early on Monday.", tokens/10)}, n)
}

// measure adds processor time, which other programs disturb less than they do the clock.
func measure(b *testing.B, work func()) {
	used := func() float64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
	}
	start := used()
	for b.Loop() {
		work()
	}
	b.ReportMetric((used()-start)/float64(b.N), "cpu-ms/op")
}

// eachPrecision times the work that prepare returns, with the weights loaded.
func eachPrecision(b *testing.B, prepare func(b *testing.B, p bert.Precision) (work func())) {
	for _, precision := range []bert.Precision{bert.Int8, bert.Int16, bert.Float32} {
		b.Run(string(precision), func(b *testing.B) {
			work := prepare(b, precision)
			work()
			measure(b, work)
		})
	}
}

func BenchmarkEmbed64Texts(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		embedder, texts := testenv.Model(b, bert.OpenEmbedder, bert.DefaultEmbedder, p), benchTexts(64, 30)
		return func() { must(embedder.Embed(b.Context(), model.ForPassage, texts)) }
	})
}

func BenchmarkEmbedQuery(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		embedder := testenv.Model(b, bert.OpenEmbedder, bert.DefaultEmbedder, p)
		return func() { must(embedder.Embed(b.Context(), model.ForQuery, []string{benchQuestion})) }
	})
}

func BenchmarkRerank24Passages(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		reranker, passages := testenv.Model(b, bert.OpenReranker, bert.DefaultReranker, p), benchTexts(24, 60)
		return func() { must(reranker.Rerank(b.Context(), benchQuestion, passages)) }
	})
}

func BenchmarkRead4Passages(b *testing.B) {
	eachPrecision(b, func(b *testing.B, p bert.Precision) func() {
		reader, passages := testenv.Model(b, bert.OpenReader, bert.DefaultReader, p), benchTexts(4, 70)
		return func() { must(reader.Read(b.Context(), benchQuestion, passages)) }
	})
}

func BenchmarkOpenReader(b *testing.B) {
	testenv.Reader(b)
	measure(b, func() { must(bert.OpenReader(b.Context(), bert.DefaultReader, bert.Options{Offline: true})) })
}

// BenchmarkFirstCall opens each default model, which is already prepared, and uses it once.
func BenchmarkFirstCall(b *testing.B) {
	ctx, opts, passage := b.Context(), bert.Options{Offline: true}, benchTexts(1, 250)
	testenv.Embedder(b)
	testenv.Reranker(b)
	testenv.Reader(b)
	testenv.Checker(b)
	run := func(role string, work func()) {
		b.Run(role, func(b *testing.B) {
			work()
			measure(b, work)
		})
	}
	run("embedder", func() {
		must(must(bert.OpenEmbedder(ctx, bert.DefaultEmbedder, opts)).Embed(ctx, model.ForQuery, []string{benchQuestion}))
	})
	run("reranker", func() {
		must(must(bert.OpenReranker(ctx, bert.DefaultReranker, opts)).Rerank(ctx, benchQuestion, benchTexts(24, 30)))
	})
	run("reader", func() { must(must(bert.OpenReader(ctx, bert.DefaultReader, opts)).Read(ctx, benchQuestion, passage)) })
	run("checker", func() {
		must(must(bert.OpenChecker(ctx, bert.DefaultChecker, opts)).Weigh(ctx, passage[0]+"\n"+benchQuestion, benchTexts(16, 3)))
	})
}
