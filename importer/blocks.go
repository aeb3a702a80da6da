package importer

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/evimem-go/evimem/internal/records"
)

// The speakers of a chat with a model, whatever its format calls them.
const (
	user      = "user"
	assistant = "assistant"
)

// A block is one part of a message's content: a string, or an object with a type.
type block struct {
	Type        string `json:"type"`
	ContentType string `json:"content_type"` // in ChatGPT's exports
	Text        string `json:"text"`
	Refusal     string `json:"refusal"`
}

// spoken returns the words of content that is text, a block or a list of
// blocks, and the reason to skip the message in case there are none.
func spoken(content records.Field) (text, without string, err error) {
	if content.JSON == nil {
		return content.Text, skipBlank, nil
	}
	var parts []json.RawMessage
	if json.Unmarshal(content.JSON, &parts) != nil {
		parts = []json.RawMessage{content.JSON}
	}
	var texts []string
	without = skipBlank
	for _, part := range parts {
		field := records.FieldOf(part)
		b := block{Text: field.Text}
		if field.JSON != nil && (json.Unmarshal(part, &b) != nil || b == block{}) {
			without, err = skipMedia, errors.New(`the content must be text, or blocks such as {"type": "text", "text": "…"}`)
		}
		switch kind := b.Type + b.ContentType; {
		case strings.Contains(kind, "tool"):
			without = skipTool
		case strings.Contains(kind, "thinking") || strings.Contains(kind, "reasoning"):
			without = skipReasoning
		case strings.TrimSpace(b.Text+b.Refusal) != "":
			texts = append(texts, strings.TrimSpace(b.Text+b.Refusal))
		case kind != "" && !strings.HasSuffix(kind, "text"):
			without = skipMedia
		}
	}
	return strings.Join(texts, "\n\n"), without, err
}
