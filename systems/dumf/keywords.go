package dumf

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

const (
	expansions  = 12
	phraseWords = 3 // a longer keyword is dropped
	feedback    = 5 // the nearest facts, from which rules take their keywords
)

// generic holds words that shape a question without being its subject.
var generic = lexicon.NewSet(`thing things something anything kind kinds type types time times total number amount
	mention mentioned remember remind conversation previous earlier recently currently likely information user assistant`)

type expandReply struct{ Keywords []string }

// keywordHits runs BM25 for the question's telling words and their expansions.
func (v *view) keywordHits(ctx context.Context, q memory.Query, nearest []base.Scored) ([]base.Scored, error) {
	if v.config.KeywordFacts == 0 || len(v.facts) == 0 || strings.TrimSpace(q.Text) == "" {
		return nil, nil
	}
	terms := specific(tellingWords(q.Text))
	switch {
	case !v.config.ExpandQuery:
	case v.expander.Chat == nil:
		terms = append(terms, v.feedbackTerms(nearest)...)
	default:
		reply, _, err := expandPrompt.Run(ctx, v.expander, questionBrief{Question: q.Text})
		if err != nil {
			return nil, err
		}
		terms = append(terms, specific(reply.Keywords[:min(expansions, len(reply.Keywords))])...)
	}
	return v.factIndex.Keywords(strings.Join(terms, " "), v.config.KeywordFacts), nil
}

// tellingWords returns those that are quoted, capitalised, numeric or long.
func tellingWords(question string) []string {
	const long = 5
	var words []string
	quoted := false
	for _, t := range nlp.Tokens(question) {
		switch {
		case strings.ContainsAny(t.Text, `"“”`):
			quoted = !quoted
		case quoted || t.Capitalized() || utf8.RuneCountInString(t.Text) >= long || strings.ContainsFunc(t.Text, unicode.IsDigit):
			words = append(words, t.Text)
		}
	}
	return words
}

// specific drops the keywords that are generic or wordy.
func specific(keywords []string) []string {
	return slices.DeleteFunc(keywords, func(k string) bool { return generic[normal(k)] || len(strings.Fields(k)) > phraseWords })
}

// feedbackTerms returns the terms of the nearest facts that are highest by TF-IDF.
func (v *view) feedbackTerms(nearest []base.Scored) []string {
	weights := map[string]float64{}
	for _, hit := range nearest[:min(feedback, len(nearest))] {
		for _, term := range nlp.Words(v.facts[hit.Index].Text) {
			if !lexicon.IsFunctionWord(term) {
				weights[term] += math.Log(float64(len(v.facts)) / float64(v.holders[term]))
			}
		}
	}
	terms := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	return terms[:min(expansions, len(terms))]
}
