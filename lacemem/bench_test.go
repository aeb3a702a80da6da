package lacemem_test

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model/modeltest"
)

var benchTurns = flag.Int("turns", 2000, "the size of the memory in BenchmarkStore")

// BenchmarkStore measures the store alone: its models cost next to nothing.
// Each turn has two tuples, and vectors are as wide as the default embedder's.
func BenchmarkStore(b *testing.B) {
	opts := lacemem.Options{Extractor: &splitter{}, Embedder: modeltest.NewEmbedder("fake", 384), Search: lacemem.PaperSearch()}
	turns, path := chatter("t", *benchTurns), newPath(b)
	b.Run("build", func(b *testing.B) {
		for b.Loop() {
			must(b, lacemem.Remove(b.Context(), path))
			m := open(b, path, opts)
			must(b, m.Add(b.Context(), turns))
			must(b, m.Close())
		}
		info, err := os.Stat(path)
		must(b, err)
		b.ReportMetric(float64(info.Size())/1e6, "MB")
	})
	var m *lacemem.Memory
	parent := b
	b.Run("open and first search", func(b *testing.B) {
		for b.Loop() {
			m = open(parent, path, opts)
			retrieve(b, m, "old kettle", 10)
		}
	})
	b.Run("search", func(b *testing.B) {
		for b.Loop() {
			retrieve(b, m, "old kettle", 10)
		}
	})
	b.Run("add a turn and search", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(b, m.Add(b.Context(), chatter(fmt.Sprint("more", i, "-"), 1)))
			retrieve(b, m, "old kettle", 10)
		}
	})
}
