package bench_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/bench"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems"
)

type parrotConfig struct {
	Says  string `json:"says"`
	Times int64  `json:"times"`
}

func (c parrotConfig) Validate() error {
	if c.Times < 1 {
		return errors.New("a parrot speaks at least once")
	}
	return nil
}

// A parrot is a store that answers for itself.
type parrot struct {
	memory.Store
	parrotConfig
	chat model.Chat // which it asks twice, if it has one
}

func (p parrot) Ask(ctx context.Context, q memory.Question) (memory.Answer, error) {
	for i := 0; i < 2 && p.chat != nil; i++ {
		if _, err := p.chat.Complete(ctx, model.Request{Role: "answer", User: q.Text, MaxTokens: 16}); err != nil {
			return memory.Answer{}, err
		}
	}
	return memory.Answer{Text: strings.Repeat(p.Says, int(p.Times))}, nil
}

func init() {
	bench.RegisterSystem(bench.System{
		Name: "grey-parrot", Keywords: true, Config: parrotConfig{"squawk", 1},
		Open: func(ctx context.Context, _ string, p bench.Parts) (memory.Store, error) {
			store, err := systems.OpenBM25(ctx, "", p)
			return parrot{store, p.Config.(parrotConfig), p.Caller("answer").Chat}, err
		},
	})
}

func TestASystemHasItsSettingsAndItsAnswers(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_CACHE", t.TempDir())
	const run = "run --sample --provider local --embed-model none --rerank-model none --reader-model none --system grey-parrot --set "
	var out strings.Builder
	if err := bench.Run(t.Context(), strings.Fields(run+"grey_parrot.times=2"), &out, io.Discard); err != nil || !strings.Contains(out.String(), " squawksquawk\n") {
		t.Errorf("%v:\n%s", err, &out)
	}
	if err := bench.Run(t.Context(), strings.Fields(run+"times=0"), io.Discard, io.Discard); !strings.Contains(fmt.Sprint(err), "at least once") {
		t.Errorf("a bad setting gave %v", err)
	}
}

func TestADryRunCountsTheAnswersOfASystem(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_CACHE", t.TempDir())
	const run = "run --sample --questions-per-case 3 --system grey-parrot --provider openai --model m --dry-run"
	var out strings.Builder
	err := bench.Run(t.Context(), strings.Fields(run), &out, io.Discard)
	if err != nil || !strings.Contains(strings.Join(strings.Fields(out.String()), " "), "answer m 6 ") {
		t.Errorf("%v:\n%s", err, &out)
	}
}

type listConfig struct{ Words []string }

func (listConfig) Validate() error { return nil }

func TestAnEntryThatCannotWorkIsRefused(t *testing.T) {
	open := systems.OpenBM25
	for want, s := range map[string]bench.System{
		"small letters":       {Name: "../mine", Open: open},
		"bm25 is taken":       {Name: "bm25", Open: open},
		"search is taken":     {Name: "search", Open: open}, // by a group of settings
		"has no Open":         {Name: "mine"},
		"must be among":       {Name: "mine", Open: open, Roles: []string{"judge"}},
		"numbers and boolean": {Name: "mine", Open: open, Config: listConfig{}},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %q", got, want)
				}
			}()
			bench.RegisterSystem(s)
		}()
	}
}
