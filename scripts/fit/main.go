// Fit regenerates the weights of the hybrid search and of the local assessor
// from LoCoMo conversations, and prints leave-one-conversation-out figures.
//
//	go run ./scripts/fit -data DEVELOPMENT.json -write
//
// Give it the development conversations only (docs/search.md lists them): the
// others are the test. Run it from the root of the repository. Model outputs
// are cached, so a second run takes a fraction of the first.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/linear"
)

func main() {
	data := flag.String("data", "", "the development conversations, in LoCoMo's format")
	only := flag.String("only", "", "fit just these models, separated by commas")
	write := flag.Bool("write", false, "replace the weights in the repository")
	flag.Parse()
	if *data == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *data, *only, *write)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, data, only string, write bool) (err error) {
	bench, err := openBench(ctx, data)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bench.close()) }()
	for _, s := range stages {
		if only != "" && !slices.Contains(strings.Split(only, ","), s.model) {
			continue
		}
		weights, err := bench.fit(ctx, s)
		if err != nil {
			return fmt.Errorf("%s: %w", s.model, err)
		}
		if write {
			if err := save(s.file, s.model, weights); err != nil {
				return err
			}
		}
	}
	return bench.reportLoop(ctx)
}

func save(file, model string, weights linear.Weights) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var models linear.Models
	if err := json.Unmarshal(data, &models); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	models[model] = weights
	if data, err = json.MarshalIndent(models, "", "  "); err != nil {
		return err
	}
	return os.WriteFile(file, append(data, '\n'), 0o644)
}
