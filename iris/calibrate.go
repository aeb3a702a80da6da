package iris

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/memory"
)

var temporalWords = regexp.MustCompile(`(?i)\b(when|what (time|date|year)|which (date|year)|how long|how many (days|months|years)|(start|end) (date|time))\b`)

// isTemporal is the Python version's rule, kept so that runs are comparable.
func isTemporal(question string) bool { return temporalWords.MatchString(question) }

// calibrate applies the loop's own rules to an assessor's verdict.
func (s State) calibrate(v Verdict) Verdict {
	c := s.Config
	if !c.Tiers {
		v.Tier = yesOrNo(v.Tier)
	}
	if answerable(v.Tier) && v.Support < c.AbstainThreshold {
		v.Tier = memory.Partial
		v.Missing = cmp.Or(v.Missing, "evidence firm enough to answer from")
	}
	if s.Temporal {
		v = c.calibrateTemporal(v)
	}
	if thin := s.thinEntities(); len(thin) > 0 && (!c.ThinEntityOnce || s.Round == 1 && !s.budgetSpent()) {
		if v.Tier != memory.None {
			v.Tier = memory.Partial
		}
		v.Confidence = min(v.Confidence, c.ThinEntityCap)
		v.Missing = strings.TrimPrefix(v.Missing+"; facts about "+strings.Join(thin, ", "), "; ")
	}
	return v
}

func (c Config) calibrateTemporal(v Verdict) Verdict {
	if v.Tier == memory.Inferrable && !c.TemporalInference {
		v.Tier = memory.Partial
		v.Missing = cmp.Or(v.Missing, "a stated date or duration")
	}
	switch v.Tier {
	case memory.Exact:
		v.Confidence = max(v.Confidence, c.TemporalExactFloor)
	case memory.Inferrable:
		v.Confidence = min(v.Confidence, c.TemporalInferrableCap)
	case memory.Partial:
		v.Confidence = min(v.Confidence, c.TemporalPartialCap)
	}
	return v
}

func answerable(t memory.Tier) bool { return t == memory.Exact || t == memory.Inferrable }

func yesOrNo(t memory.Tier) memory.Tier {
	if answerable(t) {
		return memory.Exact
	}
	return memory.Partial
}

// sufficient reports whether the latest verdict ends the search.
func (s State) sufficient() bool {
	needed := s.Config.Sufficient
	if s.Temporal && s.Verdict.Tier == memory.Exact {
		needed = s.Config.TemporalSufficient
	}
	return answerable(s.Verdict.Tier) && s.Verdict.Confidence >= needed
}
