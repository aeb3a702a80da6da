package catalog

import (
	"context"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/systems/dumf"
)

var dumfEntry = entry{
	roles:    []string{"extract", "refine"},
	prompts:  dumf.Prompts(),
	defaults: func(s *Settings) { s.DuMF = dumf.Default() },
	config:   func(s *Settings) config { return s.DuMF },
	topK:     80,
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return dumf.Open(ctx, path, dumf.Options{Options: w.base, Config: w.DuMF, Writer: w.callers["extract"], Expander: w.callers["refine"]})
	},
	once: func(w parts, usual answer.Once) memory.Strategy {
		usual.Answerer = dumf.Answerer{Config: w.DuMF, Caller: w.callers["answer"], Helper: w.callers["refine"], Local: usual.Answerer}
		return usual.Ask
	},
	// Four calls read each chunk, and the last chunk of a session is seldom full.
	building: func(_ *Settings, _, tokens int) guess {
		chunks := 1 + tokens/800
		return guess{calls: 4 * chunks, input: 4*tokens + 2200*chunks, output: 1200 * chunks}
	},
	asking: func(s *Settings) guess {
		if !s.DuMF.ExpandQuery || s.DuMF.KeywordFacts == 0 {
			return guess{}
		}
		return guess{calls: 1, input: 200, output: 50}
	},
}
