package external_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/external"
)

func Example() {
	// This stands in for a server that draws facts from messages.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"results": [{"id": "m1", "memory": "Owns a canoe", "score": 0.8}]}`)
	}))
	defer server.Close()

	ctx := context.Background()
	store, err := external.Open(ctx, "", external.Options{Config: external.Config{URL: server.URL}})
	if err != nil {
		log.Fatal(err)
	}
	if err := store.Add(ctx, []memory.Turn{{ID: "1", Speaker: "Ida", Text: "I bought a canoe."}}); err != nil {
		log.Fatal(err)
	}
	found, err := store.Retrieve(ctx, memory.Query{Text: "Which boat does Ida have?", Limit: 5})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(found[0].Text, "<-", found[0].Turns[0].Text)
	// Output: Owns a canoe <- I bought a canoe.
}
