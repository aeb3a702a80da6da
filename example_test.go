package evimem_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/openai"
)

// Empty Models download nothing, so this runs anywhere. Leave the field out to
// get the default models, which also find what is put in other words.
func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "evimem")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()

	m, err := evimem.Open(ctx, filepath.Join(folder, "memory.db"), evimem.Options{Models: &evimem.Models{}})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close() }()

	day := time.Date(2021, 3, 10, 9, 0, 0, 0, time.UTC)
	_, err = m.Add(ctx,
		evimem.Turn{Speaker: "user", Text: "I repotted the fern yesterday.", At: day},
		evimem.Turn{Speaker: "assistant", Text: "Keep it out of the sun for a while.", At: day},
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, question := range []string{"When did I repot the fern?", "What car do I drive?"} {
		answer, err := m.Ask(ctx, evimem.Question{Text: question})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(answer.Text)
		if !answer.Abstained {
			fmt.Println("  from:", evimem.Report(answer).Evidence[0].Text)
		}
	}
	// Output:
	// 9 March 2021
	//   from: I repotted the fern yesterday.
	// Not mentioned
}

func ExampleMemory_Add() {
	ctx := context.Background()
	m, done := scratchMemory(ctx)
	defer done()

	history := []evimem.Turn{{Speaker: "Ilse", Text: "ok"}, {Speaker: "Ilse", Text: "ok"}, {Speaker: "Bram", Text: "See you."}}
	for _, turns := range [][]evimem.Turn{history[:2], history} {
		added, err := m.Add(ctx, turns...)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(added.New), "new,", len(added.Present), "already there")
	}
	// Output:
	// 2 new, 0 already there
	// 1 new, 2 already there
}

func ExampleMemory_Forget() {
	ctx := context.Background()
	m, done := scratchMemory(ctx)
	defer done()

	turn := evimem.Turn{Speaker: "user", Text: "My locker code is 4417."}
	if _, err := m.Add(ctx, turn); err != nil {
		log.Fatal(err)
	}
	hits, err := m.Search(ctx, evimem.Query{Text: "locker", Limit: 1})
	if err != nil {
		log.Fatal(err)
	}
	if err := m.Forget(ctx, hits[0].ID); err != nil {
		log.Fatal(err)
	}
	again, err := m.Add(ctx, turn)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(again.New), "new,", len(again.Forgotten), "forgotten")
	// Output: 0 new, 1 forgotten
}

// A chat model draws the facts and writes the answers, while the search stays in
// process. Any OpenAI-compatible server will do, with Endpoint.BaseURL.
func ExampleModels() {
	ctx := context.Background()
	models, err := evimem.LocalModels(ctx, bert.Options{Progress: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	client, err := openai.New(model.Endpoint{APIKey: os.Getenv("OPENAI_API_KEY")})
	if err != nil {
		log.Fatal(err)
	}
	models.Chat = client.Chat(openai.DefaultSmallChat)

	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: models, User: "Ilse"})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = m.Close() }()
}

// scratchMemory opens a memory that needs no model, in a folder that done removes.
func scratchMemory(ctx context.Context) (m *evimem.Memory, done func()) {
	folder, err := os.MkdirTemp("", "evimem")
	if err == nil {
		m, err = evimem.Open(ctx, filepath.Join(folder, "memory.db"), evimem.Options{Models: &evimem.Models{}})
	}
	if err != nil {
		log.Fatal(err)
	}
	return m, func() { _, _ = m.Close(), os.RemoveAll(folder) }
}
