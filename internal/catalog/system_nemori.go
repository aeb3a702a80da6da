package catalog

import (
	"context"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/systems/nemori"
)

var nemoriEntry = entry{
	roles:    []string{"extract"},
	prompts:  nemori.Prompts(),
	defaults: func(s *Settings) { s.Nemori = nemori.Default() },
	config:   func(s *Settings) config { return s.Nemori },
	topK:     10,
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return nemori.Open(ctx, path, nemori.Options{Options: w.base, Config: w.Nemori, Writer: w.callers["extract"]})
	},
	once: func(w parts, usual answer.Once) memory.Strategy {
		if caller, ok := w.caller("answer"); ok {
			usual.Answerer = nemori.Answerer{Caller: caller}
		}
		return usual.Ask
	},
	building: nemoriBuilding,
}

// nemoriBuilding takes an episode to hold eight turns, and a session twenty.
func nemoriBuilding(s *Settings, turns, tokens int) (g guess) {
	const instructions = 400
	add := func(calls, text, reply int) {
		g.calls, g.input, g.output = g.calls+calls, g.input+calls*instructions+text, g.output+calls*reply
	}
	episodes := 1 + turns/8
	if s.Nemori.Segmenter == nemori.ByBoundary {
		add(turns, 5*min(tokens, 150*turns), 50)
	} else {
		add(turns/20, min(tokens, 150*turns), 120)
	}
	add(episodes, tokens, 300)
	if s.Nemori.Merge {
		add(episodes/2, episodes*200, 50)
	}
	if s.Nemori.Semantic {
		add(2*episodes, tokens+episodes*250, 100)
	}
	return g
}
