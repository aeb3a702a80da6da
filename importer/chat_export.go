package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// A node is a message in the tree of a chat with a model, where editing a
// message or asking for another reply starts a branch.
type node struct {
	id, parent    string
	speaker, text string
	bare          string // see [memory.Message]
	time          string
	skip          string // why it is no speech
}

// A tree is one chat of an export.
type tree struct {
	id, title, start string
	leaf             string // the last message of the branch that the user sees
	nodes            []node
}

// messageList is what errors call the messages of a chat, however it holds them.
const messageList = "the list of messages"

// export reads one chat of ChatGPT or Claude. It passes on the messages of the branch that
// the user sees, then those beside it as withdrawn. One without a time gets that of the one before.
func (f *file) export(format Format, line int, m members) {
	read := chatGPT
	if format == Claude {
		read = claude
	}
	t, err := read(record{object: m})
	path, beside, loop := t.branch()
	if err = cmp.Or(err, loop); err != nil {
		f.fail(fmt.Errorf("the %s chat on line %d: %w", format, line, err))
		return
	}
	f.found(format)
	f.countMessages(len(t.nodes))
	f.chats++
	f.User = cmp.Or(f.User, user)
	source, session := cmp.Or(names.Canonical(t.title), string(format)), cmp.Or(t.id, fmt.Sprintf("chat-%.8s", fingerprintOf(cmp.Or(t.start, t.title))))
	message := func(n node, withdrawn bool) memory.Message {
		turn := memory.Turn{ID: fingerprintOf(session, n.id), Source: source, Session: session, Speaker: n.speaker, Text: n.text, Role: roleOf(n.speaker)}
		return memory.Message{Turn: turn, Chat: f.chats, SourceGuessed: true, Line: line, ByOwner: n.speaker == user, Bare: n.bare, Withdrawn: withdrawn}
	}
	for range beside {
		f.skip(skipBranch, 0)
	}
	written := t.start
	for _, n := range path {
		if n.time != "" && n.time != "0" && n.time != "0.0" {
			written = n.time
		}
		if n.skip != "" {
			f.skip(n.skip, 0)
			continue
		}
		d := draft{Message: message(n, false)}
		f.setTime(&d, written)
		// The server writes UTC, which says nothing of where the user was.
		if _, offset := d.stamp.Literal(input.UnknownOrder).Zone(); offset == 0 {
			d.stamp.Kind = input.Instant
		}
		f.finish(d)
	}
	for _, n := range beside {
		if n.skip == "" {
			f.keep(message(n, true))
		}
	}
}

// branch returns the nodes from the root to the leaf, and the other messages.
func (t tree) branch() (path, beside []node, err error) {
	byID, onPath := make(map[string]node, len(t.nodes)), map[string]bool{}
	for _, n := range t.nodes {
		byID[n.id] = n
	}
	for n, ok := byID[t.leaf]; ok; n, ok = byID[n.parent] {
		if path, onPath[n.id] = append(path, n), true; len(path) > len(t.nodes) {
			return nil, nil, errors.New("its messages are one another's parents")
		}
	}
	slices.Reverse(path)
	return path, slices.DeleteFunc(slices.Clone(t.nodes), func(n node) bool { return onPath[n.id] || n.skip == skipSilently }), nil
}

func roleOf(speaker string) (role memory.Role) {
	if speaker == assistant {
		role = memory.Assistant
	}
	return role
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// toolPlaceholder stands in a message's text where a tool was used.
const toolPlaceholder = "```\nThis block is not supported on your current device yet.\n```"

func claude(chat record) (tree, error) {
	t := tree{id: chat.text("uuid"), title: chat.text("name"), start: chat.text("created_at")}
	var messages []members
	err := input.Unmarshal(chat.object["chat_messages"], &messages, messageList)
	known, root := map[string]bool{}, ""
	for i, m := range messages {
		n := claudeNode(record{object: m})
		if n.id == "" || known[n.id] {
			n.id += "#" + strconv.Itoa(i)
		}
		// A message follows the one before it, unless it names an earlier one or the root. Older exports name none.
		if i == 0 {
			root, n.parent = n.parent, ""
		} else if !known[n.parent] && (n.parent == "" || n.parent != root) {
			n.parent = t.leaf
		}
		t.nodes, t.leaf, known[n.id] = append(t.nodes, n), n.id, true
	}
	if leaf := chat.text("current_leaf_message_uuid"); known[leaf] {
		t.leaf = leaf
	}
	return t, err
}

func claudeNode(m record) node {
	n := node{id: m.text("uuid"), parent: m.text("parent_message_uuid"), speaker: strings.ToLower(m.text("sender")), time: m.text("created_at")}
	if n.speaker == "human" {
		n.speaker = user
	}
	// The blocks come first, since the text can have the thinking mixed into it.
	text, without, _ := spoken(input.FieldOf(m.object["content"])) // an unknown block is media
	if text == "" && without != skipReasoning {
		text = m.text("text")
	}
	texts := []string{strings.TrimSpace(strings.ReplaceAll(text, toolPlaceholder, ""))}
	// An artifact is written by a tool: whole, or as the new words of a change.
	for _, field := range m.find("content") {
		if b := recordOf(field.JSON); b.passes("name=artifacts") {
			texts = append(texts, b.text("input.content|input.new_str"))
		}
	}
	// Attachments hold what the user pasted, and the text of their files.
	texts = append(texts, m.texts("attachments.extracted_content")...)
	if n.text = paragraphs(texts); n.text != texts[0] {
		n.bare = texts[0]
	}
	if !slices.Contains([]string{user, assistant}, n.speaker) {
		n.skip = skipSystem
	} else if n.text == "" {
		n.skip = without
	}
	return n
}

func chatGPT(chat record) (tree, error) {
	t := tree{id: chat.text("conversation_id|id"), title: chat.text("title"), start: chat.text("create_time"), leaf: chat.text("current_node")}
	var mapping map[string]struct {
		Parent  string  `json:"parent"`
		Message members `json:"message"`
	}
	err := input.Unmarshal(chat.object["mapping"], &mapping, messageList)
	for _, id := range slices.Sorted(maps.Keys(mapping)) {
		n := node{skip: skipSilently}
		if m := mapping[id].Message; m != nil {
			n = gptNode(record{object: m})
		}
		n.id, n.parent = id, mapping[id].Parent
		t.nodes = append(t.nodes, n)
	}
	if _, ok := mapping[t.leaf]; !ok {
		t.leaf = newestLeaf(t.nodes)
	}
	return t, err
}

// newestLeaf stands in for a current_node that is missing.
func newestLeaf(nodes []node) (leaf string) {
	isParent := map[string]bool{}
	for _, n := range nodes {
		isParent[n.parent] = true
	}
	newest := -1.0
	for _, n := range nodes {
		if at, _ := strconv.ParseFloat(n.time, 64); !isParent[n.id] && at > newest { // no time counts as the oldest
			leaf, newest = n.id, at
		}
	}
	return leaf
}

func gptNode(m record) node {
	n := node{speaker: strings.ToLower(m.text("author.role")), time: m.text("create_time")}
	content, metadata, recipient := recordOf(m.object["content"]), recordOf(m.object["metadata"]), m.text("recipient")
	text, without, _ := spoken(input.FieldOf(content.object["parts"])) // an unknown part is media
	text = cmp.Or(text, content.text("text"))
	if document := cmp.Or(canvas(recipient, text), research(metadata, n.speaker, text)); document != "" {
		n.speaker, n.text = assistant, strings.TrimSpace(withoutMarkers(document))
		return n
	}
	n.text = strings.TrimSpace(withoutMarkers(text))
	switch kind := content.text("content_type"); {
	case n.speaker == "system" && n.text == "":
		n.skip = skipSilently
	case n.speaker == "tool" || recipient != "" && recipient != "all":
		n.skip = skipTool
	case kind == "thoughts" || strings.HasPrefix(kind, "reasoning"):
		n.skip = skipReasoning
	case n.speaker != user && n.speaker != assistant, strings.HasSuffix(kind, "_context"),
		metadata.passes("is_visually_hidden_from_conversation"), metadata.passes("is_user_system_message"):
		n.skip = skipSystem
	case kind != "" && !strings.HasSuffix(kind, "text"):
		n.skip = skipTool
	case n.text == "":
		n.skip = without
	}
	return n
}

// canvas returns what a message writes into a canvas: a new document, or the new words of a change.
func canvas(recipient, call string) (document string) {
	if strings.HasPrefix(recipient, "canmore.") {
		document, _ = recordOf([]byte(call)).words("name content updates.replacement")
	}
	return document
}

// research returns the report of a deep research, which is kept in the state of its widget.
func research(metadata record, speaker, text string) (report string) {
	state := input.FieldOf(recordOf(metadata.object["chatgpt_sdk"]).object["widget_state"]) // an object, or a string that holds one
	if told, ok := strings.CutPrefix(text, "The latest state of the widget is:"); ok && speaker == "tool" {
		state.Text = cmp.Or(state.Text, told)
	}
	report, _ = recordOf([]byte(cmp.Or(string(state.JSON), state.Text))).words("report_message.content.parts")
	return report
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
		var entity []json.RawMessage // its kind, its name, and more
		if json.Unmarshal([]byte(parts[1]), &entity) == nil && len(entity) > 1 {
			return strings.TrimSpace(input.FieldOf(entity[1]).Text)
		}
		return parts[1]
	})
}
