package report

import (
	"encoding/json"
	"path/filepath"
	"strings"
)

// flatten lists a run's settings under dotted keys. A report gets passed
// around, so an absolute path keeps only its last element.
func flatten(settings json.RawMessage) map[string]string {
	flat := map[string]string{}
	var walk func(key string, value json.RawMessage)
	walk = func(key string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		var text string
		switch {
		case json.Unmarshal(value, &fields) == nil:
			for name, field := range fields {
				walk(strings.TrimPrefix(key+"."+name, "."), field)
			}
		case json.Unmarshal(value, &text) != nil:
			flat[key] = strings.Join(strings.Fields(string(value)), " ")
		case filepath.IsAbs(text):
			flat[key] = filepath.Base(text)
		case text != "":
			flat[key] = text
		}
	}
	if len(settings) > 0 {
		walk("", settings)
	}
	return flat
}
