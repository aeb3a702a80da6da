package systems_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/systems"
)

// The loop over another store, with no model at all.
func ExampleSkimmer() {
	ctx := context.Background()
	store, err := systems.OpenBM25(ctx, "", systems.Parts{})
	if err != nil {
		log.Fatal(err)
	}
	loop, err := iris.New(iris.Default(), new(systems.Skimmer).Roles(nil))
	if err != nil {
		log.Fatal(err)
	}
	system := memory.NewSystem(store, loop.Ask)
	if err := system.Add(ctx, memorytest.Conversation()); err != nil {
		log.Fatal(err)
	}
	a, err := system.Ask(ctx, memory.Question{Text: "When did Ingrid bake a rhubarb tart?"})
	fmt.Println(a.Text, err, system.Close())
	// Output: 5 April 2024 <nil> <nil>
}

func ExampleOpenBM25() {
	ctx := context.Background()
	store, err := systems.OpenBM25(ctx, "", systems.Parts{})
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
