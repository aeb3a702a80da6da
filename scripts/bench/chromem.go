//go:build ignore

// Chromem is chromem-go as a contender. It is built with chromem.mod in place
// of go.mod, so that the product does not depend on it.
package main

import (
	"context"
	"os"
	"strconv"

	"github.com/philippgille/chromem-go"
)

func main() {
	ctx, queries := context.Background(), readMatrix(os.Args[2], os.Args[3])
	collection := must(chromem.NewDB().CreateCollection("rows", nil, nil))
	for i, row := range readMatrix(os.Args[1], os.Args[3]) {
		check(collection.AddDocument(ctx, chromem.Document{ID: strconv.Itoa(i), Embedding: row}))
	}
	serve(func(n int) (cosines []float32) {
		for _, found := range must(collection.QueryEmbedding(ctx, queries[n%len(queries)], topK, nil, nil)) {
			cosines = append(cosines, found.Similarity)
		}
		return cosines
	})
}
