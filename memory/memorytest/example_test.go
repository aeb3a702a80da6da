package memorytest_test

import (
	"fmt"

	"github.com/evimem-go/evimem/memory/memorytest"
)

func ExampleConversation() {
	turns := memorytest.Conversation()
	fmt.Println(len(turns), "turns, from", turns[0].ID, "to", turns[len(turns)-1].ID)
	// Output: 24 turns, from s1:1 to s3:8
}
