// Package wording holds the sentences that both prompts and providers add to a request.
package wording

import "encoding/json"

// Schema asks in words for a reply that follows schema, for servers
// that cannot enforce one.
func Schema(schema json.RawMessage) string {
	return "Reply with one JSON value and nothing else. It must be an instance of this JSON Schema: " + string(schema)
}
