package skim_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/baseline"
	"github.com/evimem-go/evimem/systems/skim"
)

// The loop over another store, with no model at all.
func Example() {
	ctx := context.Background()
	store, err := baseline.OpenBM25(ctx, "", base.Options{})
	if err != nil {
		log.Fatal(err)
	}
	loop, err := iris.New(iris.Default(), new(skim.Skimmer).Roles(nil))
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
