package base_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/systems/base"
)

// A record and the mark of its step are written together. Package example has a whole system.
func ExampleChange() {
	ctx := context.Background()
	f, err := base.Open(ctx, "", "summaries", "format 1", base.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var c base.Change
	c.Put("summary", "first", "Ida adopted a greyhound.")
	c.Mark("summarised", 8)
	if err := f.Commit(ctx, &c); err != nil {
		log.Fatal(err)
	}
	summaries, err := base.Records[string](ctx, f, "summary")
	fmt.Println(summaries, f.Mark("summarised"), err, f.Close())
	// Output: [Ida adopted a greyhound.] 8 <nil> <nil>
}
