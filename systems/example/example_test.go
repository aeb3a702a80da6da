package example_test

import (
	"os"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/example"
)

func TestConformance(t *testing.T) {
	memorytest.Run(t, func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error) {
		return example.Open(t.Context(), path, base.Options{Embedder: embedder})
	})
}

func TestTheGuideShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	code := read("example.go")
	if !strings.Contains(read("../../docs/adding-a-system.md"), "```go\n"+code+"```\n") {
		t.Error("docs/adding-a-system.md does not show example.go as it is")
	}
	const registering = 3
	if lines := strings.Count(code, "\n") + registering; lines >= 60 {
		t.Errorf("the guide promises under 60 lines, and takes %d", lines)
	}
}
