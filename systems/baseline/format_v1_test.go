package baseline_test

import (
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/baseline"
)

func TestFormat1Opens(t *testing.T) {
	embedder := modeltest.NewEmbedder("words", 64)
	s, err := baseline.OpenDense(t.Context(), testenv.Format1(t, "dense.db"), base.Options{Embedder: embedder})
	testenv.Must(t, err)
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), nil))
	found, err := s.Retrieve(t.Context(), memory.Query{Text: "rhubarb tart", Limit: 1})
	testenv.Must(t, err)
	if !strings.Contains(found[0].Turns[0].Text, "rhubarb tart") || len(embedder.Texts()) != 1 {
		t.Errorf("found %+v, having embedded %q", found, embedder.Texts())
	}
}
