package modeltest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestVectorFollowsThePythonRecipe(t *testing.T) {
	text, err := os.ReadFile("../../testdata/python/retrieval.json")
	if err != nil {
		t.Fatal(err)
	}
	var fixture struct {
		Queries []struct {
			Query  string
			Vector []float32
		}
	}
	if err := json.Unmarshal(text, &fixture); err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, q := range fixture.Queries {
		// The recipe gives no direction to a text without words.
		if !slices.ContainsFunc(q.Vector, func(x float32) bool { return x != 0 }) {
			continue
		}
		compared++
		if !slices.Equal(modeltest.Vector(q.Query, 64), q.Vector) {
			t.Errorf("%q has another vector", q.Query)
		}
	}
	if compared < 10 {
		t.Errorf("only %d vectors were compared", compared)
	}
}

func ExampleReplies() {
	chat := modeltest.Replies("first", "ever after")
	for range 3 {
		reply, _ := chat.Complete(context.Background(), model.Request{User: "And then?"})
		fmt.Println(reply.Text)
	}
	// Output:
	// first
	// ever after
	// ever after
}
