// Package inputs holds what the models all do with a batch of texts.
package inputs

import "strings"

// NotBlank returns the positions of the texts that hold more than white space.
func NotBlank(texts []string) (positions []int) {
	for i, text := range texts {
		if strings.TrimSpace(text) != "" {
			positions = append(positions, i)
		}
	}
	return positions
}

// Tokens estimates the texts' size at a token for every four bytes.
func Tokens(texts ...string) int {
	bytes := 0
	for _, text := range texts {
		bytes += len(text)
	}
	return (bytes + 3) / 4
}
