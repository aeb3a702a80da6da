package nemori_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/systems/nemori"
)

func Example() {
	ctx := context.Background()
	store, err := nemori.Open(ctx, "", nemori.Options{Config: nemori.Default()})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	if err := store.Add(ctx, memorytest.Conversation()); err != nil {
		log.Fatal(err)
	}
	found, err := store.Retrieve(ctx, memory.Query{Text: "Who bought a cello?", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("an episode of", len(found[0].Turns), "turns")
	fmt.Println(found[1].Text)
	// Output:
	// an episode of 8 turns
	// Tomas bought a secondhand cello for 400 euros
}
