package bert

import (
	"slices"
	"testing"
)

// Tokenizer loads the model's tokenizer without its weights.
func (e *Embedder) Tokenizer() (*tokenizer, error) { return e.folder.tokenizer() }

// Dir returns the folder that holds the model.
func (e *encoder) Dir() string { return e.folder.dir }

func TestSpansAreLimitedUnlessOneWord(t *testing.T) {
	spans := spansByLine("a b c", []word{
		{start: 0, end: 1, firstToken: 0, lastToken: 0, opens: 9},
		{start: 2, end: 3, firstToken: 1, lastToken: maxSpanTokens - 1, closes: 1},
		{start: 4, end: 5, firstToken: maxSpanTokens, lastToken: 3 * maxSpanTokens, closes: 5},
	})
	var got [][2]int
	for _, s := range spans {
		got = append(got, [2]int{s.Start, s.End})
	}
	if want := [][2]int{{0, 3}, {0, 1}, {4, 5}, {2, 3}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSpansStayInTheirLineAndEveryLineHasSome(t *testing.T) {
	const passage = "a b c d e\nf g h\r\n\ni"
	var words []word
	for at, char := range passage {
		if char >= 'a' {
			logit := -float32(len(words))
			words = append(words, word{at, at + 1, len(words), len(words), logit, 1.01 * logit})
		}
	}
	words[5].closes = 3 // "a b c d e\nf" would be the best span of all
	var got []string
	for _, s := range spansByLine(passage, words) {
		got = append(got, passage[s.Start:s.End])
	}
	want := []string{"a", "a b", "f", "b", "a b c", "b c", "a b c d", "c", "f g", "i"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
