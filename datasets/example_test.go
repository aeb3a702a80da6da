package datasets_test

import (
	"fmt"
	"log"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
)

// A memory system is given the history's turns and each case's question. The gold is for scoring.
func ExampleSample() {
	sample := datasets.Sample{
		ID:    "trip",
		Turns: []memory.Turn{{ID: "D1:1", Speaker: "Ana", Text: "I booked the ferry to Hydra."}},
		Cases: []datasets.Case{{
			ID:       "trip:0",
			Question: memory.Question{Text: "Where is Ana going?"},
			Gold:     datasets.Gold{Answer: "Hydra", Turns: []string{"D1:1"}},
		}},
	}
	history, err := sample.History()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(history.Turns[0].Text, sample.Cases[0].Question.Text)
	// Output: I booked the ferry to Hydra. Where is Ana going?
}
