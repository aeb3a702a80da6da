package importer

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/records"
	"github.com/evimem-go/evimem/internal/textfile"
)

type claudeChat struct {
	UUID      scalar          `json:"uuid"`
	Name      scalar          `json:"name"`
	CreatedAt scalar          `json:"created_at"`
	Leaf      string          `json:"current_leaf_message_uuid"`
	Messages  []claudeMessage `json:"chat_messages"`
}

type claudeMessage struct {
	UUID      string          `json:"uuid"`
	Parent    string          `json:"parent_message_uuid"` // absent from older exports
	Sender    string          `json:"sender"`
	CreatedAt scalar          `json:"created_at"`
	Text      string          `json:"text"`
	Content   json.RawMessage `json:"content"`
}

// toolPlaceholder stands in a message's text where a tool was used.
const toolPlaceholder = "```\nThis block is not supported on your current device yet.\n```"

func (j *job) claude(v textfile.Value) ([]draft, error) {
	var c claudeChat
	if err := json.Unmarshal(v.JSON, &c); err != nil {
		return nil, err
	}
	t := tree{id: string(c.UUID), title: string(c.Name), start: c.CreatedAt, line: v.Line}
	known := map[string]bool{}
	for i, m := range c.Messages {
		n := m.node()
		if n.id == "" || known[n.id] {
			n.id += "#" + strconv.Itoa(i)
		}
		// A message follows the one before it, unless it names an earlier one or the root.
		if n.parent = m.Parent; !known[m.Parent] && (i == 0 || m.Parent == "" || m.Parent != c.Messages[0].Parent) {
			n.parent = t.leaf
		}
		t.nodes, t.leaf, known[n.id] = append(t.nodes, n), n.id, true
	}
	if known[c.Leaf] {
		t.leaf = c.Leaf
	}
	return j.branch(t)
}

func (m claudeMessage) node() node {
	n := node{id: m.UUID, speaker: strings.ToLower(strings.TrimSpace(m.Sender)), time: m.CreatedAt}
	if n.speaker == "human" {
		n.speaker = user
	}
	// The blocks come first, since the text can have the thinking mixed into it.
	text, without, _ := spoken(records.FieldOf(m.Content)) // an unknown block is media
	if without != skipReasoning {
		text = cmp.Or(text, m.Text)
	}
	n.text = strings.TrimSpace(strings.ReplaceAll(text, toolPlaceholder, ""))
	if !slices.Contains([]string{user, assistant}, n.speaker) {
		n.skip = skipSystem
	} else if n.text == "" {
		n.skip = without
	}
	return n
}
