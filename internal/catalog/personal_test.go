package catalog

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model/modeltest"
)

// builtWith makes a memory as a Go program would, with vectors under an embedder's name.
func builtWith(t *testing.T, embedder string) *evimem.Memory {
	path := filepath.Join(t.TempDir(), "memory.db")
	m, err := evimem.Open(t.Context(), path, evimem.Options{Models: &evimem.Models{Embedder: modeltest.NewEmbedder(embedder, 8)}})
	if err == nil {
		_, err = m.Add(t.Context(), evimem.Turn{Text: "Hello."})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func TestAMemoryKeepsItsEmbedderButChoosesNoServer(t *testing.T) {
	for _, c := range [][3]string{ // built with, typed, embedder
		{"some/model@float32", "provider=openai", "some/model 0"},
		{"some/model@int16", "", "some/model 0"},
		{"text-embedding-3-large@256", "provider=openai", "text-embedding-3-large 256"},
		{"text-embedding-3-small", "provider=google_ai", "none 0 warned"},
		{"text-embedding-3-small", "provider=ollama model=m", "none 0 warned"},
		{"text-embedding-3-small", "", "none 0 warned"},
	} {
		env := environmentOf("OPENAI_API_KEY=o GEMINI_API_KEY=g")
		env.Private, env.Typed = true, assignmentsOf(c[1])
		p, err := NewPlan(settingsOf(t, c[1]), env)
		if err == nil {
			err = p.keepEmbedder(t.Context(), "memory.db", builtWith(t, c[0]).Store())
		}
		if err != nil {
			t.Fatal(err)
		}
		e := p.roles["embed"]
		if got := fmt.Sprint(e, " ", e.dimensions, strings.Repeat(" warned", len(p.Warnings))); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
