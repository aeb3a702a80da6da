package importer

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// apps are the exports that differ in little but their keys. See [app] for the notation.
var apps = []*app{{
	format: Slack, sign: "ts type=message user|bot_id|subtype",
	skips: []skipRule{
		{"subtype=tombstone,message_deleted", skipDeleted},
		{"subtype !subtype=bot_message,me_message,thread_broadcast,reply_broadcast,file_share,file_comment", skipNotice},
	},
	id: "ts", speaker: "user_profile.real_name|user_profile.name|username|bot_profile.name", time: "ts", edited: "edited",
	text: "text", otherwise: "attachments.pretext attachments.title attachments.text|attachments.fallback blocks.text.text",
	adjust: adjustSlack,
}, {
	format: Telegram, sign: "from_id|actor_id type=message,service date|date_unixtime",
	skips: []skipRule{{"!date|date_unixtime", skipSilently}, {"type=service", skipNotice}},
	chat:  "^id", title: "^name",
	id: "id", speaker: "forwarded_from|from", time: "date_unixtime|date", edited: "edited",
	text: "poll.question poll.answers.text place_name address " +
		"contact_information.first_name contact_information.last_name contact_information.phone_number",
	adjust: adjustTelegram,
}, {
	format: Discord, sign: "author.discriminator timestamp",
	// 20 and 23 are a bot's replies to commands, which the exporter has no names for.
	skips: []skipRule{{"!type=Default,Reply,0,19,20,23", skipNotice}},
	chat:  "^channel.id", title: "^channel.name",
	id: "id", speaker: "author.nickname|author.name", time: "timestamp", edited: "timestampEdited",
	text: "content", otherwise: "embeds.title embeds.description",
	adjust: adjustDiscord,
}, {
	// The second spelling of each key is that of end-to-end encrypted chats.
	format: Messenger, sign: "sender_name|senderName timestamp_ms|^threadName",
	skips: []skipRule{{"is_unsent|isUnsent", skipDeleted}, {"call_duration", skipNotice}, {"type=Call,Subscribe,Unsubscribe", skipNotice}},
	chat:  "^thread_path|^threadName", title: "^title|^threadName",
	speaker: "sender_name|senderName", time: "timestamp_ms|timestamp",
	text: "content|text", otherwise: "share.share_text share.link",
	adjust: adjustMessenger,
}, {
	format: ClaudeCode, sign: "sessionId uuid message.role", head: "cwd",
	skips: []skipRule{
		{"toolUseResult", skipTool},
		{"!type=user,assistant !attachment.type=queued_command", skipSilently}, // the latter was typed while the agent worked
		{"isSidechain", skipSubagent},
		{"isMeta", skipSystem}, {"isCompactSummary", skipSystem}, {"isApiErrorMessage", skipNotice}, {"message.model=<synthetic>", skipNotice},
		{"origin.kind|attachment.origin.kind !origin.kind|attachment.origin.kind=human", skipNotice},
	},
	title: "^cwd",
	id:    "uuid", speaker: "message.role", time: "timestamp", session: "sessionId",
	text:   "message.content|attachment.prompt",
	adjust: adjustAgent,
}, {
	// Early versions wrote no payload around an item. Events repeat the items, and are passed over.
	format: Codex, sign: "type|record_type=session_meta,response_item,state payload|record_type", head: "payload.cwd|id",
	skips: []skipRule{
		{"type=event_msg", skipSilently}, {"payload.type|type=reasoning", skipReasoning}, {"payload.call_id|call_id", skipTool},
		{"!payload.type|type=message", skipSilently}, {"^payload.source.subagent", skipSubagent}, {"!payload.role|role=user,assistant", skipSystem},
	},
	title:   "^payload.cwd",
	speaker: "payload.role|role", time: "timestamp|^timestamp", session: "^payload.id|^id",
	text:   "payload.content|content",
	adjust: adjustAgent,
}, {
	format: Mem0, sign: "memory id|user_id !text|content|message",
	id: "id", speaker: "actor_id|user_id|agent_id", time: "created_at", session: "run_id",
	text:   "memory",
	adjust: adjustMem0,
}, {
	// OpenMemory, which is mem0's own server.
	format: Mem0, sign: "state=active,paused,archived,deleted app|app_id id content created_at",
	skips: []skipRule{{"state=deleted", skipDeleted}},
	id:    "id", time: "created_at",
	text:   "content",
	adjust: adjustMem0,
}}

func adjustMem0(_ *file, r record, d *draft) string {
	if d.SourceGuessed = false; r.find("metadata") != nil {
		d.Metadata = metadataOf(r.find("metadata")[0])
	}
	return ""
}

// slackLists are the files of a Slack export that say what its ids stand for, people first.
var slackLists = []string{"users.json", "org_users.json", "channels.json", "groups.json", "dms.json", "mpims.json"}

// learnSlackNames reads one of the slackLists.
func (j *job) learnSlackNames(e entry) error {
	return (&file{job: j, open: e.open}).objects(func(_ int, m members, _ chat) {
		r := record{object: m}
		switch path.Base(e.name) {
		case "dms.json", "mpims.json":
			people := r.texts("members")
			for i, id := range people {
				people[i] = cmp.Or(j.slackNames[id], id)
			}
			slices.Sort(people)
			j.slackNames["folder "+r.text("name|id")] = strings.Join(people, ", ")
		default:
			j.slackNames[r.text("id")] = r.text("real_name|profile.real_name|name")
		}
		j.countMessages(1)
	})
}

var (
	slackMarkup  = regexp.MustCompile(`<([@#!]?)([^<>|]+)(?:\|([^<>]*))?>`)
	slackEscapes = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

func adjustSlack(f *file, r record, d *draft) string {
	id := r.text("user|bot_id")
	if f.slackNames[id] == "" && r.passes("user_profile") { // a guest, or the export's lists are missing
		f.slackNames[id] = d.Speaker
	}
	d.Speaker = cmp.Or(f.slackNames[id], d.Speaker, id, string(Slack))
	if d.SourceGuessed = false; f.folder != "" {
		d.Source = cmp.Or(f.slackNames["folder "+f.folder], "#"+f.folder)
	}
	if thread := r.text("thread_ts"); thread != "" {
		d.Session = "thread-" + thread
	}
	d.Text = slackEscapes.Replace(slackMarkup.ReplaceAllStringFunc(d.Text, func(markup string) string {
		m := slackMarkup.FindStringSubmatch(markup)
		switch kind, target, label := m[1], m[2], m[3]; kind {
		case "@":
			return cmp.Or(f.slackNames[target], label, target)
		case "#":
			return "#" + cmp.Or(label, f.slackNames[target], target)
		case "!":
			return cmp.Or(label, "@"+target)
		}
		if !strings.Contains(m[2], ":") {
			return markup
		}
		return link(m[3], strings.TrimPrefix(strings.TrimPrefix(m[2], "mailto:"), "tel:"))
	}))
	return ""
}

// link writes out a link's words and its address, unless they say the same.
func link(words, address string) string {
	if words == "" || address == "" || strings.HasSuffix(strings.TrimSuffix(address, "/"), words) {
		return cmp.Or(address, words)
	}
	return words + " (" + address + ")"
}

func adjustTelegram(_ *file, r record, d *draft) string {
	// Formatting cuts a text into pieces, even within a word.
	var text strings.Builder
	for _, field := range r.find("text") {
		piece := struct{ Text, Href string }{Text: field.Text}
		_ = json.Unmarshal(field.JSON, &piece) // a plain piece is no object
		text.WriteString(link(piece.Text, piece.Href))
	}
	d.Text = paragraphs([]string{text.String(), d.Text})
	saved := r.passes("^type=saved_messages")
	if saved {
		d.Source = "Saved Messages"
	}
	// A chat of two has the other person's name and id.
	other := d.Speaker == d.Source || strings.TrimPrefix(r.text("from_id"), "user") == r.text("^id")
	d.ByOwner = r.passes("from !forwarded_from") && (saved || r.passes("^type=personal_chat,bot_chat ^name") && !other)
	d.Speaker = cmp.Or(d.Speaker, "Deleted Account")
	return ""
}

func adjustDiscord(_ *file, r record, d *draft) string {
	if forwarded := r.text("forwardedMessage.content"); forwarded != "" {
		d.Text = paragraphs([]string{d.Text, "Forwarded: " + forwarded})
	}
	d.ByOwner = r.passes("^channel.type=DirectTextChat !author.isBot") && d.Source != d.Speaker && d.Source != r.text("author.name")
	if r.passes("^guild.name !^guild.id=0") { // 0 holds the direct messages
		d.Source, d.SourceGuessed = r.text("^guild.name")+" #"+d.Source, false
	}
	return ""
}

var (
	threadNumber = regexp.MustCompile(`_\d+$`)
	// Messenger writes its notices as messages, these after the name of whoever caused them.
	messengerAct = regexp.MustCompile(`^ (sent an attachment|(left|created|joined) the (group|chat|call|video chat)|named the group .+|` +
		`(added|removed) .+ (to|from) the group|changed the (group photo|(chat )?theme.*)|set (the|your|his|her|their) (own )?(nickname|emoji|quick reaction) .+|` +
		`(started|missed) (an?|your) (audio |video )?(call|chat).*|(unsent|pinned) a message|shared a story)\.?$`)
	messengerNotice = regexp.MustCompile(`^(Liked a message|(.+ r|R)eacted \S+ to your message|You are now connected on Messenger|(The video|Audio) (call|chat) ended)\.?$`)
)

func adjustMessenger(_ *file, r record, d *draft) string {
	d.Speaker, d.Text, d.Source = undoLatin1(d.Speaker), undoLatin1(d.Text), threadNumber.ReplaceAllString(undoLatin1(d.Source), "")
	people := r.texts("^participants.name|^participants")
	for i, name := range people {
		people[i] = undoLatin1(name)
	}
	d.ByOwner = len(people) == 2 && d.Speaker != d.Source && slices.Contains(people, d.Speaker) && slices.Contains(people, d.Source)
	firstName, _, _ := strings.Cut(d.Speaker, " ")
	for _, actor := range []string{"You", d.Speaker, firstName} {
		if act, ok := strings.CutPrefix(d.Text, actor); ok && messengerAct.MatchString(act) || messengerNotice.MatchString(d.Text) {
			d.Text, _ = r.words("share.share_text share.link")
			if d.Text = undoLatin1(d.Text); d.Text == "" {
				return skipNotice
			}
		}
	}
	return ""
}

// undoLatin1 mends text whose UTF-8 bytes were each written as a character.
func undoLatin1(text string) string {
	if bytes, err := charmap.ISO8859_1.NewEncoder().String(text); err == nil && utf8.ValidString(bytes) {
		return bytes
	}
	return text
}

var (
	slashCommand = regexp.MustCompile(`(?s)^<command-.*?(/[^<]+)</command-name>.*<command-args>([^<].*)</command-args>`)
	// injected matches what a coding agent puts into the user's messages.
	injected = regexp.MustCompile(`(?ms)^(\s*(` + elements(`system-reminder task-notification teammate-message [\w-]+-hook command-\w+
		local-command-\w+ bash-\w+ ide_\w+ environment_context user_instructions user_shell_command user_action turn_aborted
		subagent_notification recommended_plugins skill INSTRUCTIONS`) + `|</?(image|user-memory-input)\b[^>]*>))+|</user-memory-input>` +
		`|^# AGENTS\.md instructions[^\n]*|^\[Request interrupted by user[^\n]*|^# (Context from my IDE|Files mentioned by).*?^## My request[^\n]*`)
)

// elements is a pattern for whole XML elements with the given names.
func elements(names string) string {
	var patterns []string
	for name := range strings.FieldsSeq(names) {
		patterns = append(patterns, `<`+name+`( [^>]*)?>.*?</`+name+`>`)
	}
	return strings.Join(patterns, "|")
}

// adjustAgent makes a project one source, and keeps only what the user typed of their messages.
func adjustAgent(_ *file, _ record, d *draft) string {
	if d.SourceGuessed = false; d.Source != "" {
		d.Source = path.Base(strings.ReplaceAll(d.Source, `\`, "/"))
	}
	if d.Speaker != assistant && d.Text != "" {
		if d.Text = injected.ReplaceAllString(slashCommand.ReplaceAllString(d.Text, "$1 $2"), ""); strings.TrimSpace(d.Text) == "" {
			return skipSystem
		}
	}
	return ""
}
