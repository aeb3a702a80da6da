package remo_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/remo"
)

func Example() {
	// With no models, the summaries are extracts and the tree is searched by words.
	ctx := context.Background()
	store, err := remo.Open(ctx, "", remo.Options{Config: remo.Default()})
	if err != nil {
		log.Fatal(err)
	}
	err = store.Add(ctx, []memory.Turn{
		{ID: "1", Speaker: "Bo", Text: "Which boat did you get?"},
		{ID: "2", Speaker: "Ida", Text: "A red canoe."},
		{ID: "3", Speaker: "Bo", Text: "I painted my shed."},
	})
	if err != nil {
		log.Fatal(err)
	}
	path, err := store.Path(ctx, "Ida's boat")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(path)-1, "summaries lead to:", path[len(path)-1])
	// Output: 2 summaries lead to: Bo: Which boat did you get? --- Ida: A red canoe.
}
