package bert_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/evimem-go/evimem/model/bert"
)

// The first run downloads the reader's weights; no key is needed.
func Example() {
	ctx := context.Background()
	reader, err := bert.OpenReader(ctx, bert.DefaultReader, bert.Options{Progress: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	passage := "Odile keeps her spare key under the blue flowerpot."
	readings, err := reader.Read(ctx, "Where is the spare key?", []string{passage})
	if err != nil {
		log.Fatal(err)
	}
	if best := readings[0].Spans[0]; best.Score > readings[0].NoAnswer {
		fmt.Println(passage[best.Start:best.End])
	}
}
