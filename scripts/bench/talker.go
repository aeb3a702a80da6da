package main

import (
	"context"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// A synthetic embedder sums a random vector for each word, which takes next to no
// time. It goes by the default one's name. Like that it has 384 dimensions, none
// of them zero, and puts all cosines above 0.7.
type synthetic struct {
	model.Embedder
	runReal bool // only for its cost
	words   [4096][]float32
}

func newSynthetic() *synthetic {
	s := &synthetic{Embedder: must(bert.OpenEmbedder(ctx, bert.DefaultEmbedder, bert.Options{}))}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range s.words {
		s.words[i] = normal(random, 384)
	}
	return s
}

func (s *synthetic) Embed(ctx context.Context, purpose model.Purpose, texts []string) (vectors [][]float32, err error) {
	if s.runReal {
		_, err = s.Embedder.Embed(ctx, purpose, texts)
	}
	for _, text := range texts {
		vectors = append(vectors, s.vector(text))
	}
	return vectors, err
}

func (s *synthetic) vector(text string) []float32 {
	v := make([]float32, len(s.words[0]))
	for word := range strings.FieldsSeq(text) {
		vek32.Add_Inplace(v, s.words[crc32.ChecksumIEEE([]byte(strings.Trim(word, ".,?!")))%uint32(len(s.words))])
	}
	vek32.MulNumber_Inplace(v, 0.6*vek32.Norm(s.words[0])/vek32.Norm(v))
	vek32.Add_Inplace(v, s.words[0])
	vek32.DivNumber_Inplace(v, vek32.Norm(v))
	return v
}

// A talker makes up a chat of two people, about things whose names are drawn
// from 50,000 by Zipf's law. A turn has three sentences; a day, about 20 turns.
type talker struct {
	random *rand.Rand
	things *rand.Zipf
	at     time.Time
	said   int
	named  []string // the things of the last turn
}

func newTalker(seed uint64) *talker {
	random := rand.New(rand.NewPCG(seed, 2))
	return &talker{random: random, things: rand.NewZipf(random, 1.1, 5, 50_000), at: time.Date(2001, 1, 1, 9, 0, 0, 0, time.UTC)}
}

func (t *talker) turn() evimem.Turn {
	t.at, t.said, t.named = t.at.Add(72*time.Minute), t.said+1, nil
	text := t.fill("I bought a new * for the * yesterday.", "We painted the * last week.", "My sister found an old * in the *.", "I repaired my * two days ago.") +
		t.fill(" I really love the * near the *.", " My * needs a better *.", " I am learning about the * this year.", " Our neighbour sells a * and a *.") +
		t.fill(" Did you ever try the *?", " That sounds great, thanks!", " I plan to visit the * next month.", " How is your * doing?")
	return evimem.Turn{ID: strconv.Itoa(t.said), Speaker: []string{"Ilse", "Bram"}[t.said%2], Text: text, At: t.at}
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
		text, t.named = strings.Replace(text, "*", name, 1), append(t.named, name)
	}
	return text
}
