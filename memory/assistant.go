package memory

import (
	"slices"
	"strings"
)

var assistants = []string{"assistant", "ai", "bot", "chatbot", "chatgpt", "gpt", "model", "system", "tool"}

// IsAssistant reports whether a speaker has one of the names that chat logs give a model.
func IsAssistant(speaker string) bool {
	return slices.ContainsFunc(assistants, func(name string) bool { return strings.EqualFold(name, speaker) })
}
