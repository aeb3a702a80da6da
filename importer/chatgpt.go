package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/records"
	"github.com/evimem-go/evimem/internal/textfile"
)

type gptChat struct {
	ID             scalar `json:"id"`
	ConversationID scalar `json:"conversation_id"`
	Title          scalar `json:"title"`
	CreateTime     scalar `json:"create_time"`
	CurrentNode    string `json:"current_node"`
	Mapping        map[string]struct {
		Parent  string      `json:"parent"`
		Message *gptMessage `json:"message"`
	} `json:"mapping"`
}

type gptMessage struct {
	Author struct {
		Role string `json:"role"`
	} `json:"author"`
	CreateTime scalar `json:"create_time"`
	Recipient  string `json:"recipient"`
	Content    struct {
		Type  string          `json:"content_type"`
		Parts json.RawMessage `json:"parts"`
		Text  scalar          `json:"text"`
	} `json:"content"`
	Metadata struct {
		Hidden       bool `json:"is_visually_hidden_from_conversation"`
		Instructions bool `json:"is_user_system_message"`
	} `json:"metadata"`
}

func (j *job) chatGPT(v textfile.Value) ([]draft, error) {
	var c gptChat
	if err := json.Unmarshal(v.JSON, &c); err != nil {
		return nil, err
	}
	t := tree{id: string(cmp.Or(c.ConversationID, c.ID)), title: string(c.Title), start: c.CreateTime, leaf: c.CurrentNode, line: v.Line}
	for _, id := range slices.Sorted(maps.Keys(c.Mapping)) {
		n := node{silent: true}
		if m := c.Mapping[id].Message; m != nil {
			n = m.node()
		}
		n.id, n.parent = id, c.Mapping[id].Parent
		t.nodes = append(t.nodes, n)
	}
	if _, ok := c.Mapping[t.leaf]; !ok {
		t.leaf = newestLeaf(t.nodes)
	}
	return j.branch(t)
}

// newestLeaf stands in for a current_node that is missing.
func newestLeaf(nodes []node) (leaf string) {
	isParent := map[string]bool{}
	for _, n := range nodes {
		isParent[n.parent] = true
	}
	newest := -1.0
	for _, n := range nodes {
		if at, _ := strconv.ParseFloat(string(n.time), 64); !isParent[n.id] && at > newest { // no time counts as the oldest
			leaf, newest = n.id, at
		}
	}
	return leaf
}

func (m *gptMessage) node() node {
	n := node{speaker: strings.ToLower(strings.TrimSpace(m.Author.Role)), time: m.CreateTime}
	text, without, _ := spoken(records.FieldOf(m.Content.Parts)) // an unknown part is media
	n.text = strings.TrimSpace(withoutMarkers(cmp.Or(text, string(m.Content.Text))))
	switch kind := m.Content.Type; {
	case n.speaker == "system" && n.text == "":
		n.silent = true
	case n.speaker == "tool" || m.Recipient != "" && m.Recipient != "all":
		n.skip = skipTool
	case kind == "thoughts" || strings.HasPrefix(kind, "reasoning"):
		n.skip = skipReasoning
	case n.speaker != user && n.speaker != assistant, m.Metadata.Hidden, m.Metadata.Instructions, strings.HasSuffix(kind, "_context"):
		n.skip = skipSystem
	case kind != "" && !strings.HasSuffix(kind, "text"):
		n.skip = skipTool
	case n.text == "":
		n.skip = without
	}
	return n
}

// marker matches what ChatGPT's page draws as a citation, a link or a widget.
var marker = regexp.MustCompile(`【[^【】†]*†[^【】]*】|\x{e200}[^\x{e200}\x{e201}]*\x{e201}|[\x{e200}-\x{e206}]`)

func withoutMarkers(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '†' || '\ue200' <= r && r <= '\ue206' }) {
		return text
	}
	return marker.ReplaceAllStringFunc(text, func(m string) string {
		// Two kinds stand for words of the sentence.
		parts := strings.Split(strings.Trim(m, "\ue200\ue201"), "\ue202")
		if len(parts) < 2 || parts[0] != "entity" && parts[0] != "url" {
			return ""
		}
		var entity []scalar // its kind, its name, and more
		if json.Unmarshal([]byte(parts[1]), &entity) == nil && len(entity) > 1 {
			return string(entity[1])
		}
		return parts[1]
	})
}
