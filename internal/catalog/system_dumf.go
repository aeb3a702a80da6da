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
		a := dumf.Answerer{Config: w.DuMF, Caller: w.callers["answer"], Local: usual.Answerer}
		// A dry run ends at the first call that it counts, which must be the answer's.
		if _, dry := w.callers["refine"].Chat.(counter); !dry {
			a.Helper = w.callers["refine"]
		}
		usual.Answerer = a
		return usual.Ask
	},
	// Four calls read each chunk, and the last chunk of a session is seldom full.
	building: func(_ *Settings, turns, tokens int) guess {
		chunks := 1 + max(tokens/800, turns/16)
		return guess{calls: 4 * chunks, input: 4*tokens + 2200*chunks, output: 1200 * chunks}
	},
	asking: func(s *Settings) guess {
		calls := 0
		if s.DuMF.ExpandQuery && s.DuMF.KeywordFacts > 0 {
			calls++
		}
		if s.strategy() == strategyOnce && !s.Iris.NoAnswer {
			calls++ // to classify
		}
		return guess{calls: calls, input: 200 * calls, output: 30 * calls}
	},
}
