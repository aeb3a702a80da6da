package openai

import (
	"bytes"
	"encoding/json"

	"github.com/evimem-go/evimem/model/internal/remote"
)

// strictSchema rewrites a schema for OpenAI's strict mode, in which an object
// must require all its properties and allow no others. Properties keep their
// order, since that is the order in which the model writes them. What cannot be
// read is passed on for the server to judge.
func strictSchema(schema json.RawMessage) json.RawMessage {
	var node remote.Object
	if json.Unmarshal(schema, &node) != nil || node == nil {
		return schema
	}
	if items, ok := node["items"]; ok {
		node["items"] = strictSchema(items)
	}
	if properties, ok := node["properties"]; ok {
		names, rewritten, err := strictProperties(properties)
		if err != nil {
			return schema
		}
		node["properties"] = rewritten
		node.Set("required", names)
		node.Set("additionalProperties", false)
	}
	strict, err := json.Marshal(node)
	if err != nil {
		return schema
	}
	return strict
}

func strictProperties(properties json.RawMessage) (names []json.Token, rewritten json.RawMessage, err error) {
	decoder := json.NewDecoder(bytes.NewReader(properties))
	if _, err := decoder.Token(); err != nil {
		return nil, nil, err
	}
	names = []json.Token{}
	var members [][]byte
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, nil, err
		}
		var property json.RawMessage
		if err := decoder.Decode(&property); err != nil {
			return nil, nil, err
		}
		quoted, err := json.Marshal(name)
		if err != nil {
			return nil, nil, err
		}
		names = append(names, name)
		members = append(members, append(append(quoted, ':'), strictSchema(property)...))
	}
	return names, json.RawMessage("{" + string(bytes.Join(members, []byte(","))) + "}"), nil
}
