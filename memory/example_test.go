package memory_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// Any search can stand behind a strategy. This one looks for the query's last word.
func ExampleRetrieverFunc() {
	turns := []memory.Turn{
		{ID: "1", Speaker: "Ana", Text: "The ferry leaves from Pier Nine."},
		{ID: "2", Speaker: "Tom", Text: "I will bring a thermos."},
	}
	search := memory.RetrieverFunc(func(_ context.Context, q memory.Query) (found []memory.Evidence, _ error) {
		word := strings.Trim(q.Text[strings.LastIndex(q.Text, " ")+1:], "?")
		for i, turn := range turns {
			if strings.Contains(turn.Text, word) {
				found = append(found, memory.Evidence{ID: turn.ID, Turns: []memory.Turn{turn}, Position: i, Score: 1})
			}
		}
		return found, nil
	})

	once := answer.Once{Answerer: answer.Local{}, TopK: 5}
	for _, question := range []string{"What will Tom bring?", "Who owns the lighthouse?"} {
		a, err := once.Ask(context.Background(), search, memory.Question{Text: question})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(a.Text, "- turns cited:", len(memory.Sources(a.Evidence)))
	}
	// Output:
	// a thermos - turns cited: 1
	// Not mentioned - turns cited: 0
}
