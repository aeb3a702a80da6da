package report

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/evimem-go/evimem/internal/runlog"
)

// An origin says how a run was made.
type origin struct {
	Folder   string            `json:"folder"`
	System   string            `json:"system"`
	Models   map[string]string `json:"models"`
	Build    runlog.Build      `json:"build"`
	Sample   bool              `json:"sample"` // the data is the built-in sample
	Checksum string            `json:"checksum"`
	Settings map[string]string `json:"settings"`
}

func describe(r *runlog.Run) *origin {
	if r == nil {
		return nil
	}
	return &origin{
		Folder: r.Name, System: r.System + ", " + r.Preset + " preset", Models: r.Models, Build: r.Build,
		Sample: r.Data.Builtin, Checksum: r.Data.SHA256, Settings: flatten(r.Settings),
	}
}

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
