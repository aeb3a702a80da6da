package catalog

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model/modeltest"
)

// planWith makes a plan in an environment of one variable. No test here calls a model.
func planWith(t *testing.T, variable string) *Plan {
	settings, err := NewSettings([]Assignment{{Key: "no_cache", Value: "true"}})
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewPlan(settings, "", func(name string) string { return map[string]string{variable: "a-key"}[name] })
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// builtWith makes a memory as a Go program would, with vectors under an embedder's name.
func builtWith(t *testing.T, embedder string) string {
	path := filepath.Join(t.TempDir(), "memory.db")
	m, err := evimem.Open(t.Context(), path, evimem.Options{Models: &evimem.Models{Embedder: modeltest.NewEmbedder(embedder, 8)}})
	if err == nil {
		_, err = m.Add(t.Context(), evimem.Turn{Text: "Hello."})
	}
	if err != nil || m.Close() != nil {
		t.Fatal(err)
	}
	return path
}

func TestAMemoryKeepsItsBuilders(t *testing.T) {
	for _, c := range []struct {
		embedder, variable string
		use                Use
		want               string
	}{
		{"some/model@float32", "OPENAI_API_KEY", Adding, "local some/model 0 float32"},
		{"some/model@int16", "GEMINI_API_KEY", Searching, "local some/model 0 int16"},
		{"text-embedding-3-large@256", "OPENAI_API_KEY", Adding, "local text-embedding-3-large 256 int16"},
		{"text-embedding-3-small", "GEMINI_API_KEY", Asking, "set OPENAI_API_KEY, or go by keywords alone"},
		{"text-embedding-3-small", "", Forgetting, "local none"},
	} {
		p, err := planWith(t, c.variable).ForMemory(t.Context(), builtWith(t, c.embedder), c.use)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(p.chat["extract"], " ", p.embed, " ", p.EmbedDimensions, " ", p.Precision)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOpenerRefusesAServerThatWasNotAnnounced(t *testing.T) {
	p := planWith(t, "OPENAI_API_KEY")
	p.Only() // as if the command had been started with local models
	models := NewModels(p.Execution, io.Discard, func(string) {})
	open, err := models.Opener(t.Context(), p, Adding)
	if err != nil {
		t.Fatal(err)
	}
	_, err = open(t.Context(), builtWith(t, "text-embedding-3-small"), evimem.Options{})
	if !strings.Contains(fmt.Sprint(err), "a model at openai, which this command was not started with") {
		t.Fatalf("got %v", err)
	}
}
