package importer

import (
	"regexp"
	"strings"
)

const (
	// leftToRight is the invisible mark with which iOS starts what WhatsApp wrote itself, in any language.
	leftToRight    = "\u200e"
	deletedByOwner = "You deleted this message"
)

var (
	// placeholder matches what stands for an attachment, whose caption may follow.
	placeholder = regexp.MustCompile(`(?i)^(?:<[^<>\n]*(?:m[eéií]di|omit|attached:|медиа|媒体|媒體|メディア|미디어)[^<>\n]*>` +
		`|[^\n]+\.\w{2,4} \(file attached\)|[a-z]{3}-\d{8}-wa\d+\.\w+ \([^()\n]+\)` +
		`|(?:image|video|audio|sticker|gif|document|contact card) omitted\b)`)
	// remark matches the note that a message was edited, and an attachment after its caption.
	remark  = regexp.MustCompile(`(?:<This message was edited>|\x{200e}<[^<>\n]*>|\x{200e}\w+ omitted)$`)
	deleted = regexp.MustCompile(`^(?:This message was deleted|` + deletedByOwner + `|Diese Nachricht wurde gelöscht|Se eliminó este mensaje|Ce message a été supprimé|Mensagem apagada)\.?$`)
	notice  = regexp.MustCompile(`^(?:null|Missed (?:group )?(?:voice|video) call|Waiting for this message|Messages and calls are end-to-end encrypted\..*)$`)
)

// wordsOf returns what the sender wrote, and the reason to skip the message in case that is nothing.
func wordsOf(body string, iOS bool) (text, without string) {
	lines := strings.Split(strings.TrimSpace(body), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " \t")
	}
	body = strings.Join(lines, "\n")
	// A poll and a place are marked too, but hold the sender's own choice.
	marked := iOS && strings.HasPrefix(body, leftToRight) && !strings.Contains(body, "://") && len(lines) == 1
	if strings.HasSuffix(body, ">") || strings.HasSuffix(body, " omitted") {
		if body = remark.ReplaceAllString(body, ""); strings.TrimFunc(body, isBlank) == "" {
			return "", skipMedia
		}
	}
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if isDirection(r) {
			return -1
		}
		return r
	}, body))
	if at := placeholder.FindStringIndex(text); at != nil {
		return strings.TrimSpace(text[at[1]:]), skipMedia
	}
	switch {
	case deleted.MatchString(text):
		return "", skipDeleted
	case marked || notice.MatchString(text):
		return "", skipNotice
	}
	return text, skipBlank
}
