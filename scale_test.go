//go:build unix

package evimem_test

import (
	"context"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

var (
	scaleTurns = flag.Int("turns", 100_000, "the size of the memory in BenchmarkScale")
	scaleFile  = flag.String("memory", "", "keep BenchmarkScale's memory in this file, and build it only if it is missing")
)

// BenchmarkScale builds a large memory and then uses it. Run it with -benchtime 1x.
//
// The conversation is generated, and its bulk gets synthetic vectors. The turns
// that are then added one by one, and the queries, also go through the default
// embedder, so that its time counts. Asking loads the other default models too.
func BenchmarkScale(b *testing.B) {
	embedder, path := newSynthetic(), *scaleFile
	defaults, err := evimem.LocalModels(b.Context(), bert.Options{})
	must(b, err)
	reranker := &laterReranker{}
	opts := evimem.Options{Models: &evimem.Models{Embedder: embedder, Reranker: reranker, Reader: defaults.Reader}}
	if path == "" {
		path = filepath.Join(b.TempDir(), "large.db")
	}
	build := func(path string, turns int) func() {
		return func() {
			m := open(b, path, opts)
			add(b, m, newTalker(1).turns(turns)...)
			must(b, m.Close())
		}
	}
	if _, err := os.Stat(path); err != nil {
		measure(b, "build a tenth", 1, build(filepath.Join(b.TempDir(), "small.db"), *scaleTurns/10))
		measure(b, "build", 1, build(path, *scaleTurns))
	}

	var m *evimem.Memory
	talker := newTalker(rand.Uint64())
	search := func() {
		hits, err := m.Search(b.Context(), evimem.Query{Text: talker.question()})
		must(b, err)
		equal(b, "hits", len(hits), evimem.DefaultLimit)
	}
	measure(b, "open and search", 1, func() { m = open(b, path, opts); search() })
	info, err := m.Store().Info(b.Context())
	must(b, err)
	file, err := os.Stat(path)
	must(b, err)
	fmt.Printf("%d turns, %d tuples, %d edges, %d MB on disk\n", info.Turns, info.Tuples, info.Edges, file.Size()/1e6)

	embedder.real, err = bert.OpenEmbedder(b.Context(), bert.DefaultEmbedder, bert.Options{})
	must(b, err)
	search() // loads its weights
	talker.at = time.Now().UTC()
	var last evimem.Turn
	measure(b, "search, no reranker", 200, search)
	measure(b, "add a turn", 100, func() { last = talker.turns(1)[0]; last.ID = add(b, m, last).New[0] })
	reranker.real = defaults.Reranker
	measure(b, "ask", 10, func() { ask(b, m, talker.question()) })
	measure(b, "forget a turn", 1, func() { must(b, m.Forget(b.Context(), last.ID)) })
	measure(b, "search after that", 1, search)
}

// A laterReranker does no work until it is given a real one.
type laterReranker struct{ real model.Reranker }

func (*laterReranker) Name() string { return "later" }

func (r *laterReranker) Rerank(ctx context.Context, query string, passages []string) ([]float32, error) {
	if r.real == nil {
		return make([]float32, len(passages)), nil
	}
	return r.real.Rerank(ctx, query, passages)
}

// measure prints the time of a step by the clock and on all cores together.
func measure(b *testing.B, name string, times int, step func()) {
	var clock []time.Duration
	before, _ := usage(b)
	for range times {
		start := time.Now()
		step()
		clock = append(clock, time.Since(start))
	}
	after, peak := usage(b)
	slices.Sort(clock)
	cpu := (after - before) / time.Duration(times)
	const unit = 100 * time.Microsecond
	fmt.Printf("%-20s CPU %-10v median %-10v 95th percentile %-10v peak resident so far %d MB\n",
		name, cpu.Round(unit), clock[times/2].Round(unit), clock[times*95/100].Round(unit), peak/1e6)
}

func usage(b *testing.B) (cpu time.Duration, peakBytes int64) {
	var u syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	if runtime.GOOS != "darwin" {
		u.Maxrss *= 1024
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano()), int64(u.Maxrss) //nolint:unconvert // an int32 on some systems
}

// A synthetic embedder sums a random vector for each word. Like the default one
// it has 384 dimensions, none of them zero, and puts all cosines above 0.7.
type synthetic struct {
	words [4096][384]float32
	real  model.Embedder // if set, it is run too, only for its cost
}

func newSynthetic() *synthetic {
	s, random := new(synthetic), rand.New(rand.NewPCG(1, 1))
	for i := range s.words {
		for j := range s.words[i] {
			s.words[i][j] = float32(random.NormFloat64())
		}
	}
	return s
}

func (*synthetic) Name() string { return "synthetic" }

func (s *synthetic) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	if s.real != nil {
		if _, err := s.real.Embed(ctx, purpose, texts); err != nil {
			return nil, err
		}
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		v := make([]float32, len(s.words[0]))
		for word := range strings.FieldsSeq(text) {
			vek32.Add_Inplace(v, s.words[crc32.ChecksumIEEE([]byte(word))%uint32(len(s.words))][:])
		}
		vek32.MulNumber_Inplace(v, 0.6*vek32.Norm(s.words[0][:])/vek32.Norm(v))
		vek32.Add_Inplace(v, s.words[0][:])
		vek32.DivNumber_Inplace(v, vek32.Norm(v))
		vectors[i] = v
	}
	return vectors, nil
}

// A talker makes up a chat of two people, about things whose names are drawn
// from 50,000 by Zipf's law. A turn has three sentences; a day, about 20 turns.
type talker struct {
	random *rand.Rand
	things *rand.Zipf
	at     time.Time
	said   int
}

func newTalker(seed uint64) *talker {
	random := rand.New(rand.NewPCG(seed, 2))
	return &talker{random: random, things: rand.NewZipf(random, 1.1, 5, 50_000), at: time.Date(2001, 1, 1, 9, 0, 0, 0, time.UTC)}
}

func (t *talker) turns(n int) []evimem.Turn {
	turns := make([]evimem.Turn, n)
	for i := range turns {
		t.at, t.said = t.at.Add(72*time.Minute), t.said+1
		text := t.fill("I bought a new * for the * yesterday.", "We painted the * last week.", "My sister found an old * in the *.", "I repaired my * two days ago.") +
			t.fill(" I really love the * near the *.", " My * needs a better *.", " I am learning about the * this year.", " Our neighbour sells a * and a *.") +
			t.fill(" Did you ever try the *?", " That sounds great, thanks!", " I plan to visit the * next month.", " How is your * doing?")
		turns[i] = evimem.Turn{Speaker: []string{"Ilse", "Bram"}[t.said%2], Text: text, At: t.at}
	}
	return turns
}

func (t *talker) question() string {
	return t.fill("When did Ilse buy a new * for the *?", "What did Bram's sister find in the *?", "What did Bram paint in March 2003?", "Does Ilse love the * near the *?")
}

// fill picks one of the forms, and puts a thing for each star.
func (t *talker) fill(forms ...string) string {
	text := forms[t.random.IntN(len(forms))]
	for strings.Contains(text, "*") {
		name := "k"
		for n := t.things.Uint64() + 1; n > 0; n /= 40 {
			name += string("aeiou"[n%5]) + string("bkmnprtv"[n/5%8])
		}
		text = strings.Replace(text, "*", name, 1)
	}
	return text
}
