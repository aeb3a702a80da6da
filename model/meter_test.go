package model_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestMetersNest(t *testing.T) {
	run := model.NewMeter(model.Prices{"paid": {Input: 2, CachedInput: 1, Output: 10}})
	ctx := model.WithMeter(model.WithMeter(t.Context(), run), run)
	var questions sync.WaitGroup
	for range 4 {
		questions.Go(func() {
			inner := model.NewMeter(nil)
			ctx := model.WithMeter(ctx, inner)
			model.Record(ctx, model.Usage{Role: "assess", Model: "unpriced", Calls: 1, Adapted: []string{"b", "a"}})
			model.Record(ctx, model.Usage{Role: "answer", Model: "paid", Calls: 1, Tokens: model.Tokens{Input: 1e6, CachedInput: 5e5, Output: 1e5}})
			if usage := inner.Usage(); len(usage) != 2 || usage[0].Calls != 1 {
				t.Errorf("a question counted %+v", usage)
			}
		})
	}
	questions.Wait()
	want := []model.Usage{
		{Role: "answer", Model: "paid", Calls: 4, Tokens: model.Tokens{Input: 4e6, CachedInput: 2e6, Output: 4e5}, Cost: new(10.0), UncachedCost: new(12.0)},
		{Role: "assess", Model: "unpriced", Calls: 4, Adapted: []string{"a", "b"}},
	}
	if diff := cmp.Diff(want, run.Usage()); diff != "" {
		t.Error(diff)
	}
	if dollars, complete := run.Cost(); dollars != 10 || complete {
		t.Errorf("Cost() = %v, %v", dollars, complete)
	}
}

func TestCostLimit(t *testing.T) {
	meter := model.NewMeter(model.Prices{"fake-chat": {Output: 1e6}}) // a dollar a token
	for _, bad := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		if meter.SetLimit(bad) == nil {
			t.Errorf("a limit of %v was accepted", bad)
		}
	}
	if err := meter.SetLimit(2, "fake-chat", "mystery"); err == nil || !strings.Contains(err.Error(), "mystery") {
		t.Errorf("an unpriced model gave %v", err)
	}
	if err := meter.SetLimit(2, "fake-chat"); err != nil {
		t.Fatal(err)
	}
	ctx := model.WithMeter(model.WithMeter(t.Context(), meter), model.NewMeter(nil))
	if err := model.CheckBudget(ctx, "mystery"); !model.IsFatal(err) {
		t.Errorf("a call to an unpriced model gave %v", err)
	}
	chat := modeltest.Replies("one")
	var err error
	for range 5 {
		_, err = chat.Complete(ctx, model.Request{})
	}
	if !errors.Is(err, model.ErrCostLimit) || !model.IsFatal(err) || len(chat.Requests()) != 2 {
		t.Errorf("got %v after %d calls", err, len(chat.Requests()))
	}
}

func loadPrices(t *testing.T, text string) (model.Prices, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return model.LoadPrices(path)
}

func TestPrices(t *testing.T) {
	prices, err := loadPrices(t, "\uFEFFgpt-4o: {input: 1, output: 2}\r\nllama3:8b: {input: 0}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]model.Price{
		"gpt-4o":                     {Input: 1, CachedInput: 1, Output: 2},
		"llama3:8b":                  {},
		"gpt-4o-mini-2024-07-18":     {Input: 0.15, CachedInput: 0.075, Output: 0.6},
		"text-embedding-3-small@256": {Input: 0.02, CachedInput: 0.02},
	} {
		if got, ok := prices.Of(name); !ok || got != want {
			t.Errorf("%s: got %v, %v", name, got, ok)
		}
	}
	if price, ok := prices.Of("gpt-4o-turbo"); ok {
		t.Errorf("an unknown model costs %v", price)
	}
}

func TestBadPricesAreRefusedInOneLine(t *testing.T) {
	for text, want := range map[string]string{
		"m: {input: 1, outputs: 2}":    `unknown key "outputs"`,
		"m: {output: 2}":               "input price is missing",
		"m: {input: -1}":               "zero or more",
		"m: {input: .nan}":             "zero or more",
		"m: {input: }":                 "zero or more",
		"m: {input: $1, output: $2}":   "line 1",
		"m: {input: 1}\nm: {input: 2}": "already defined",
		"m: [":                         "line 1",
	} {
		if _, err := loadPrices(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEndpointPrintsNoSecret(t *testing.T) {
	e := model.Endpoint{BaseURL: "https://ann:secret@example.test/v1?key=secret&api-version=1#secret", APIKey: "secret"}
	const public = "https://example.test/v1?api-version=1"
	if got := fmt.Sprintf("%v %+v %#v", e, e, e); got != public+" "+public+" "+public {
		t.Error(got)
	}
}
