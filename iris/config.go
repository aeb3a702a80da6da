package iris

import (
	"errors"
	"fmt"
)

// Config holds every constant of the loop. Start from [Default], [Paper] or
// [Reference]; an ablation changes one field.
type Config struct {
	// MaxIterations is the budget of rounds.
	MaxIterations int `json:"max_iterations" yaml:"max_iterations"`
	// Round i searches for TopK + (i-1)×TopKStep hits.
	TopK     int `json:"top_k" yaml:"top_k"`
	TopKStep int `json:"top_k_step" yaml:"top_k_step"`
	// SinglePass searches once and answers without a verdict.
	SinglePass bool `json:"single_pass" yaml:"single_pass"`

	// Moves are the typed searches that a round may make.
	Moves Moves `json:"moves" yaml:"moves"`
	// DualRetrieval searches for the question as well as for the refined query,
	// with AnchorShare of the round's size but at least AnchorMin.
	DualRetrieval bool    `json:"dual_retrieval" yaml:"dual_retrieval"`
	AnchorShare   float64 `json:"anchor_share" yaml:"anchor_share"`
	AnchorMin     int     `json:"anchor_min" yaml:"anchor_min"`
	// RefinedWeight scales the scores found for other words or among fewer turns, so
	// that a hit for a side question does not outrank a better one for the question.
	RefinedWeight float64 `json:"refined_weight" yaml:"refined_weight"`
	// PromoteCited ranks first the evidence that a verdict rests on.
	PromoteCited bool `json:"promote_cited" yaml:"promote_cited"`

	// Tiers off makes the verdict a yes or a no, reported as EXACT or PARTIAL.
	Tiers bool `json:"tiers" yaml:"tiers"`
	// Diagnosis off rewords the question without regard to what is missing.
	Diagnosis bool `json:"diagnosis" yaml:"diagnosis"`
	// Sufficient is the confidence at which EXACT or INFERRABLE ends the search.
	Sufficient float64 `json:"sufficient" yaml:"sufficient"`

	// TemporalRules off treats questions about time like any other.
	TemporalRules bool `json:"temporal_rules" yaml:"temporal_rules"`
	// TemporalInference off accepts only EXACT for a question about time.
	TemporalInference     bool    `json:"temporal_inference" yaml:"temporal_inference"`
	TemporalSufficient    float64 `json:"temporal_sufficient" yaml:"temporal_sufficient"` // for EXACT
	TemporalExactFloor    float64 `json:"temporal_exact_floor" yaml:"temporal_exact_floor"`
	TemporalInferrableCap float64 `json:"temporal_inferrable_cap" yaml:"temporal_inferrable_cap"`
	TemporalPartialCap    float64 `json:"temporal_partial_cap" yaml:"temporal_partial_cap"`

	// EntityTracking finds whom the question names and checks the evidence for each.
	EntityTracking bool `json:"entity_tracking" yaml:"entity_tracking"`
	// An entity with fewer than EntityMinFacts pooled facts is thin: the verdict
	// becomes PARTIAL, with a confidence of at most ThinEntityCap.
	EntityMinFacts int     `json:"entity_min_facts" yaml:"entity_min_facts"`
	ThinEntityCap  float64 `json:"thin_entity_cap" yaml:"thin_entity_cap"`
	// ThinEntityOnce lets a thin entity downgrade only until it has been searched
	// for. A question may name something known from outside the conversation.
	ThinEntityOnce bool `json:"thin_entity_once" yaml:"thin_entity_once"`

	// AbstainThreshold makes a verdict PARTIAL when its support is lower. Raising
	// it refuses more unanswerable questions, and more answerable ones.
	AbstainThreshold float64 `json:"abstain_threshold" yaml:"abstain_threshold"`
	// CheckAnswer lets an answerer that knows its chance of being right have the last
	// word. That chance is then the confidence, and the answer is withheld under
	// AbstainThreshold, and is EXACT only from ExactConfidence up. A local reader is
	// also asked when a verdict's support is under AbstainThreshold, down to half of it.
	CheckAnswer     bool    `json:"check_answer" yaml:"check_answer"`
	ExactConfidence float64 `json:"exact_confidence" yaml:"exact_confidence"`
	// AnswerPartial answers on a final PARTIAL verdict instead of abstaining.
	AnswerPartial bool `json:"answer_partial" yaml:"answer_partial"`
	// Approximate off abstains instead of giving an approximate answer.
	Approximate bool `json:"approximate" yaml:"approximate"`
	// NoAnswer stops after retrieval.
	NoAnswer bool `json:"no_answer" yaml:"no_answer"`
	// A confidence under WeakConfidence with fewer than WeakFacts facts abstains.
	WeakConfidence float64 `json:"weak_confidence" yaml:"weak_confidence"`
	WeakFacts      int     `json:"weak_facts" yaml:"weak_facts"`
	// AbstainConfidence is the confidence that an abstention reports.
	AbstainConfidence float64 `json:"abstain_confidence" yaml:"abstain_confidence"`

	// INFERRABLE is answered directly from DirectConfidence up, and PARTIAL by
	// inference from InferPartialConfidence up.
	DirectConfidence       float64 `json:"direct_confidence" yaml:"direct_confidence"`
	InferPartialConfidence float64 `json:"infer_partial_confidence" yaml:"infer_partial_confidence"`
	// An approximate answer loses ApproximatePenalty, down to ApproximateFloor.
	ApproximatePenalty float64 `json:"approximate_penalty" yaml:"approximate_penalty"`
	ApproximateFloor   float64 `json:"approximate_floor" yaml:"approximate_floor"`
	// ChainMinFacts is the fewest facts from which a reasoning chain is built.
	ChainMinFacts int `json:"chain_min_facts" yaml:"chain_min_facts"`

	// CombineCalls has the verdict carry the next query and the answer carry
	// the reasoning chain, which halves the chat calls.
	CombineCalls bool `json:"combine_calls" yaml:"combine_calls"`
	// ContextTokens bounds the evidence in a chat request; 0 shows all of it.
	ContextTokens int `json:"context_tokens" yaml:"context_tokens"`
}

// Paper is the algorithm as published (arXiv 2604.27695). Constants on which
// the paper is silent come from its Python code.
func Paper() Config {
	return Config{
		MaxIterations: 3, TopK: 10, TopKStep: 3,
		DualRetrieval: true, AnchorShare: 1, RefinedWeight: 1,
		Tiers: true, Diagnosis: true, Sufficient: 0.7,
		TemporalRules: true, TemporalInference: true, TemporalSufficient: 0.85,
		TemporalExactFloor: 0.85, TemporalInferrableCap: 0.75, TemporalPartialCap: 0.5,
		EntityTracking: true, EntityMinFacts: 2, ThinEntityCap: 0.6,
		Approximate: true, AbstainConfidence: 0.1,
		DirectConfidence: 0.75, InferPartialConfidence: 0.5,
		ApproximatePenalty: 0.15, ApproximateFloor: 0.3, ChainMinFacts: 2,
	}
}

// Reference is the Python code without its faults.
func Reference() Config {
	c := Paper()
	c.AnchorShare, c.AnchorMin = 0.5, 5
	c.EntityMinFacts = 0
	c.AnswerPartial, c.WeakConfidence, c.WeakFacts = true, 0.3, 3
	return c
}

// Default is our best, made for a search whose hits are whole turns.
func Default() Config {
	c := Paper()
	c.TopK = 80
	c.Moves = Moves{Part: true, After: true, Period: true, Speaker: true, Name: true, Linked: true, More: true}
	c.RefinedWeight, c.PromoteCited = 0.05, true
	c.EntityMinFacts, c.ThinEntityOnce = 1, true
	c.AbstainThreshold, c.CheckAnswer, c.ExactConfidence = 0.4, true, 0.8
	c.CombineCalls, c.ContextTokens = true, 5000
	return c
}

// Limits far above any use, so that a slip of the keyboard is refused.
const (
	maxRounds = 100
	maxTopK   = 100_000
)

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	for _, s := range []struct {
		name             string
		value, low, high int
	}{
		{"max_iterations", c.MaxIterations, 1, maxRounds},
		{"top_k", c.TopK, 1, maxTopK},
		{"top_k_step", c.TopKStep, 0, maxTopK},
		{"anchor_min", c.AnchorMin, 0, maxTopK},
		{"entity_min_facts", c.EntityMinFacts, 0, maxTopK},
		{"weak_facts", c.WeakFacts, 0, maxTopK},
		{"chain_min_facts", c.ChainMinFacts, 0, maxTopK},
	} {
		if s.value < s.low || s.value > s.high {
			return fmt.Errorf("%s is %d; it must be from %d to %d", s.name, s.value, s.low, s.high)
		}
	}
	for _, s := range []struct {
		name  string
		value float64
	}{
		{"anchor_share", c.AnchorShare},
		{"refined_weight", c.RefinedWeight},
		{"sufficient", c.Sufficient},
		{"temporal_sufficient", c.TemporalSufficient},
		{"temporal_exact_floor", c.TemporalExactFloor},
		{"temporal_inferrable_cap", c.TemporalInferrableCap},
		{"temporal_partial_cap", c.TemporalPartialCap},
		{"thin_entity_cap", c.ThinEntityCap},
		{"abstain_threshold", c.AbstainThreshold},
		{"exact_confidence", c.ExactConfidence},
		{"weak_confidence", c.WeakConfidence},
		{"abstain_confidence", c.AbstainConfidence},
		{"direct_confidence", c.DirectConfidence},
		{"infer_partial_confidence", c.InferPartialConfidence},
		{"approximate_penalty", c.ApproximatePenalty},
		{"approximate_floor", c.ApproximateFloor},
	} {
		if !isShare(s.value) {
			return fmt.Errorf("%s is %v; it must be from 0 to 1", s.name, s.value)
		}
	}
	if c.ContextTokens < 0 {
		return errors.New("context_tokens is negative; use 0 for no limit")
	}
	return nil
}

// isShare is false for NaN too.
func isShare(x float64) bool { return x >= 0 && x <= 1 }

func (c Config) topK(round int) int { return c.TopK + (round-1)*c.TopKStep }

func (c Config) anchorK(round int) int {
	return max(1, c.AnchorMin, int(c.AnchorShare*float64(c.topK(round))))
}
