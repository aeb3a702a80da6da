package gemini_test

import (
	"context"
	"fmt"
	"log"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A mock stands in for the provider here. For the real one, set APIKey and leave BaseURL empty.
func Example() {
	ctx := context.Background()
	server := modeltest.StartServer(func(call modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: "You said: " + call.User}
	}, modeltest.ServerOptions{})
	defer server.Close()

	client, err := gemini.New(ctx, model.Endpoint{BaseURL: server.URL})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = client.Close() }()
	reply, err := client.Chat(gemini.DefaultChat).Complete(ctx, model.Request{User: "Hello."})
	fmt.Println(reply.Text, err)
	// Output: You said: Hello. <nil>
}
