// Fetchmodels downloads the models that the tests need into the cache.
// With -all it adds the multilingual models and the alternatives that the documentation names.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"

	"github.com/evimem-go/evimem/model/bert"
)

func main() {
	all := flag.Bool("all", false, "also fetch the multilingual and alternative models (1.8 GB)")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	names := []string{bert.DefaultEmbedder, bert.DefaultReranker, bert.DefaultReader, "sentence-transformers/all-MiniLM-L6-v2"}
	if *all {
		names = append(names, bert.MultilingualEmbedder, bert.MultilingualReranker,
			"sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
			"deepset/tinyroberta-squad2",
			"distilbert/distilbert-base-cased-distilled-squad")
	}
	opts := bert.Options{Progress: os.Stderr}
	if _, err := bert.OpenChecker(ctx, bert.DefaultChecker, opts); err != nil {
		log.Fatal("fetchmodels: ", err)
	}
	for _, name := range names {
		// Any encoder opens as an embedder, and the files are the same for every role.
		if _, err := bert.OpenEmbedder(ctx, name, opts); err != nil {
			log.Fatal("fetchmodels: ", err)
		}
	}
}
