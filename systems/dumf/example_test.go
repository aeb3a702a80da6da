package dumf_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/systems/dumf"
)

func Example() {
	ctx := context.Background()
	store, err := dumf.Open(ctx, "", dumf.Options{Config: dumf.Default()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	if err := store.Add(ctx, memorytest.Conversation()); err != nil {
		log.Fatal(err)
	}
	found, err := store.Retrieve(ctx, memory.Query{Text: "Who bought a secondhand cello?", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found[0].Text)
	// Output:
	// Tomas bought a secondhand cello for 400 euros (from Tomas)
}
