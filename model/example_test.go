package model_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func ExamplePrompt() {
	files := fstest.MapFS{"prompts/mood.tmpl": {Data: []byte(`
		{{define "system"}}Rate the mood of the note from 0 to 1.{{end}}
		{{define "user"}}<note>{{data .}}</note>{{end}}`)}}
	mood := model.NewPrompt[string, struct{ Mood float64 }](files, model.Spec{
		Name: "mood", Role: "assess", MaxTokens: 20,
		Schema: `{"type": "object", "required": ["mood"], "properties": {"mood": {"type": "number"}}}`,
	})

	meter := model.NewMeter(nil)
	ctx := model.WithMeter(context.Background(), meter)
	chat := modeltest.Replies(`Certainly! {"Mood": "0.9"}`)
	rating, _, err := mood.Run(ctx, model.Caller{Chat: chat}, "The fern has a new leaf.")
	if err != nil {
		log.Fatal(err)
	}
	usage := meter.Usage()[0]
	fmt.Println(rating.Mood, usage.Role, usage.Calls)
	// Output: 0.9 assess 1
}
