package lacemem_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// With no embedder the search is by keywords, so this needs no model at all.
func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "lacemem")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()

	m, err := lacemem.Open(ctx, filepath.Join(folder, "garden.db"), lacemem.Options{Extractor: lacemem.LocalExtractor{}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close() }()

	day := time.Date(2021, 3, 10, 9, 0, 0, 0, time.UTC)
	err = m.Add(ctx, []memory.Turn{
		{ID: "1", Speaker: "Bram", Text: "My bike has a flat tyre.", At: day},
		{ID: "2", Speaker: "Ilse", Text: "I repotted the fern yesterday.", At: day},
		{ID: "3", Speaker: "Bram", Text: "I need a new pump.", At: day},
	})
	if err != nil {
		log.Fatal(err)
	}
	evidence, err := m.Retrieve(ctx, memory.Query{Text: "When did Ilse repot the fern?", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(evidence[0].Facts[0])
	fmt.Println(evidence[0].Turns[0].Text)
	// Output:
	// Ilse repotted the fern (time: 2021-03-09)
	// I repotted the fern yesterday.
}
