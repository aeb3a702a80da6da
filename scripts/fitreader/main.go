// Command fitreader fits the weights of the in-process answerer on LoCoMo
// conversations, and reports F1 with each conversation left out in turn.
//
//	go run ./scripts/fitreader -data locomo-dev.json -out internal/extractive/weights.json
//
// Give it development conversations only, never those that results are reported on.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/extractive"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

type options struct {
	data, out, evidence, answers string
	reader                       string
	readerOnly                   bool
}

func main() {
	var o options
	flag.StringVar(&o.data, "data", "", "LoCoMo `file` with two or more development conversations")
	flag.StringVar(&o.out, "out", "", "`file` to write the weights to; without it they are only evaluated")
	flag.StringVar(&o.evidence, "evidence", "", "`file` that keeps what was retrieved, to skip the search next time")
	flag.StringVar(&o.answers, "answers", "", "`file` to list the held-out answers in")
	flag.StringVar(&o.reader, "reader", bert.DefaultReader, "`name` or folder of the span reader")
	flag.BoolVar(&o.readerOnly, "reader-only", false, "keep the weights that apply without a reader as they are")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fitreader:", err)
		os.Exit(1)
	}
}

// A trial is one answerable question, read and ready to be answered with any weights.
type trial struct {
	datasets.Case
	conversation string
	draft        *extractive.Draft
	examples     []example
}

func run(ctx context.Context, o options) error {
	if o.data == "" {
		return errors.New("name the conversations with -data")
	}
	samples, err := locomo.ReadFile(o.data)
	if err != nil {
		return err
	}
	if len(samples) < 2 {
		return errors.New("leaving one conversation out needs at least two")
	}
	m, err := openModels(ctx, o.reader)
	if err != nil {
		return err
	}
	defer m.close()
	evidence, err := loadEvidence(ctx, o.evidence, samples, m)
	if err != nil {
		return err
	}

	weights := maps.Clone(extractive.Fitted())
	table := newReport()
	if !o.readerOnly {
		trials, err := prepare(ctx, nil, samples, evidence)
		if err != nil {
			return err
		}
		table.add("no reader, held out", heldOut(samples, trials))
		maps.Copy(weights, fit(trials, ""))
	}
	trials, err := prepare(ctx, m.reader, samples, evidence)
	if err != nil {
		return err
	}
	unseen := heldOut(samples, trials)
	maps.Copy(weights, fit(trials, ""))
	table.add("reader, held out", unseen)
	table.add("reader, fitted on all", answerAll(trials, weights, ""))
	if err := errors.Join(table.write(os.Stdout), writeAnswers(o.answers, unseen)); err != nil || o.out == "" {
		return err
	}
	return writeJSON(o.out, weights)
}

func prepare(ctx context.Context, reader model.Reader, samples []datasets.Sample, evidence map[string][]memory.Evidence) ([]trial, error) {
	var trials []trial
	for _, s := range samples {
		for _, c := range s.Cases {
			if c.Gold.Unanswerable {
				continue
			}
			draft, err := extractive.Prepare(ctx, reader, c.Question, evidence[c.ID])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", c.ID, err)
			}
			trials = append(trials, trial{c, s.ID, draft, examplesOf(c, draft)})
		}
	}
	return trials, nil
}

// heldOut answers each conversation's questions with weights fitted on the others.
func heldOut(samples []datasets.Sample, trials []trial) []outcome {
	var outcomes []outcome
	for _, s := range samples {
		outcomes = append(outcomes, answerAll(trials, fit(trials, s.ID), s.ID)...)
	}
	return outcomes
}

func writeJSON(path string, v any) error {
	data, err := json.MarshalIndent(v, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(data, '\n'), 0o644)
}
