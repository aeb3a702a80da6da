package nlp

import "unicode/utf8"

// EstimateTokens guesses how many tokens a language model would count in text:
// one for four ASCII characters, for two other letters, or for each Chinese,
// Japanese or Korean character or emoji.
func EstimateTokens(text string) int {
	quarters := 0
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			quarters++
		case isUnspaced(r) || isEmoji(r) || r >= 0x3000:
			quarters += 4
		default:
			quarters += 2
		}
	}
	return (quarters + 3) / 4
}
