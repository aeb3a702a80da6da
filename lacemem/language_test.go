package lacemem_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A sizedEmbedder's vectors cannot be compared with those of another size.
type sizedEmbedder int

func (e sizedEmbedder) Name() string { return fmt.Sprint("sized", int(e)) }

func (e sizedEmbedder) Embed(_ context.Context, _ model.Purpose, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		vectors = append(vectors, modeltest.Vector(text, int(e)))
	}
	return vectors, nil
}

func TestTheEmbedderGoesByTheMemorysLanguage(t *testing.T) {
	const (
		english = "I left the spare keys with the neighbour, and she said that you can have them after six."
		spanish = "Dejé las llaves de repuesto con la vecina, y dice que puedes pasar por ellas después de las seis."
	)
	for _, tc := range []struct {
		name  string
		adds  []string
		other model.Embedder
		want  string
	}{
		{"English", []string{english, english}, sizedEmbedder(32), "sized16"},
		{"Chinese", []string{"钥匙在邻居家"}, sizedEmbedder(32), "sized32"},
		{"a greeting, then Spanish", []string{"hola", spanish, spanish}, sizedEmbedder(32), "sized32"},
		{"never back", []string{spanish, english, english, english}, sizedEmbedder(32), "sized32"},
		{"the other cannot be had", []string{spanish}, nil, "sized16"},
	} {
		path := filepath.Join(t.TempDir(), "m.db")
		embedder := model.ByLanguage{Embedder: sizedEmbedder(16), OtherName: "sized32", Other: func(context.Context) (model.Embedder, error) { return tc.other, nil }}
		for i, text := range tc.adds {
			m, err := lacemem.Open(t.Context(), path, lacemem.Options{Extractor: lacemem.LocalExtractor{}, Embedder: embedder})
			if err != nil {
				t.Fatal(tc.name, err)
			}
			if err := m.Add(t.Context(), []memory.Turn{{ID: fmt.Sprint(i), Speaker: "Ida", Text: text}}); err != nil {
				t.Fatal(tc.name, err)
			}
			if found, err := m.Retrieve(t.Context(), memory.Query{Text: "zzz", Limit: 9}); err != nil || len(found) != i+1 {
				t.Errorf("%s: %d of %d turns were found by their vectors, %v", tc.name, len(found), i+1, err)
			}
			if err := m.Close(); err != nil {
				t.Fatal(err)
			}
		}
		if info, err := lacemem.Inspect(t.Context(), path); err != nil || info.Embedder != tc.want {
			t.Errorf("%s: the vectors are of %s, %v", tc.name, info.Embedder, err)
		}
	}
}
