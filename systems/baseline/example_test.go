package baseline_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/baseline"
)

func ExampleOpenBM25() {
	ctx := context.Background()
	store, err := baseline.OpenBM25(ctx, "", base.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = store.Add(ctx, []memory.Turn{
		{ID: "1", Speaker: "Ida", Text: "I adopted a greyhound."},
		{ID: "2", Speaker: "Bo", Text: "I bought a cello."},
	})
	if err != nil {
		log.Fatal(err)
	}
	found, err := store.Retrieve(ctx, memory.Query{Text: "cellos", Limit: 5})
	fmt.Println(memory.Sources(found)[0].Text, err, store.Close())
	// Output: I bought a cello. <nil> <nil>
}
