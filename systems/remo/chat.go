package remo

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

//go:embed prompts
var prompts embed.FS

// Prompts returns the template of the chat role.
func Prompts() fs.FS { return model.Templates(prompts) }

const (
	promptName = "remo-summarise"
	// pieceBytes is the most that one request summarises.
	pieceBytes = 10_000
)

var summarisePrompt = model.NewPrompt[[]line, string](prompts, model.Spec{Name: promptName, Role: "summarise", MaxTokens: 1000})

// A line is a message, a summary or a part of a long one.
type line struct {
	Text    string
	Summary bool
	Gap     bool // the message does not follow the one before it
}

// material lays nodes out for the model: summaries, then messages in order of time.
func (t *tree) material(nodes []*node) []line {
	var lines []line
	for _, n := range nodes {
		for _, piece := range pieces(n.Text, pieceBytes) {
			lines = append(lines, line{Text: piece, Summary: true})
		}
	}
	before := map[int]int{}
	for _, n := range nodes {
		if len(n.Turns) == 2 {
			before[n.Turns[1]] = n.Turns[0]
		}
	}
	positions := t.messagesOf(nodes)
	for i, position := range positions {
		previous, paired := before[position]
		gap := i > 0 && (!paired || previous != positions[i-1])
		turn := t.turns[position]
		for j, piece := range pieces(turn.Content(), pieceBytes-min(len(label(turn)), pieceBytes/2)) {
			lines = append(lines, line{Text: label(turn) + piece, Gap: gap && j == 0})
		}
	}
	return lines
}

// requestsOf parts lines into runs of about equal size, none above pieceBytes.
func requestsOf(lines []line) [][]line {
	total := 0
	for _, l := range lines {
		total += len(l.Text)
	}
	share, size := total/((total+pieceBytes-1)/pieceBytes), 0
	var runs [][]line
	for i, l := range lines {
		if i == 0 || size >= share || size+len(l.Text) > pieceBytes {
			runs, size = append(runs, nil), 0
		}
		runs[len(runs)-1], size = append(runs[len(runs)-1], l), size+len(l.Text)
	}
	return runs
}

// A writer has a chat model write summaries. Each is kept as a draft until the
// tree is stored, so a build that fails pays for none twice.
type writer struct {
	file   *base.File
	caller model.Caller
	drafts map[string]string // left by earlier builds, by key
}

type draft struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

// newWriter returns nil if there is no chat model.
func newWriter(ctx context.Context, file *base.File, caller model.Caller) (*writer, error) {
	if caller.Chat == nil {
		return nil, nil
	}
	drafts, err := base.Records[draft](ctx, file, draftKind)
	w := &writer{file, caller, map[string]string{}}
	for _, d := range drafts {
		w.drafts[d.Key] = d.Text
	}
	return w, err
}

func (w *writer) write(ctx context.Context, lines []line) (string, error) {
	var parts []string
	for _, request := range requestsOf(lines) {
		key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", request)))
		text, ok := w.drafts[key]
		if !ok {
			reply, _, err := summarisePrompt.Run(ctx, w.caller, request)
			if err != nil {
				return "", fmt.Errorf("summarise: %w", err)
			}
			text = strings.TrimSpace(reply)
			var c base.Change
			c.Put(draftKind, key, draft{key, text})
			if err := w.file.Commit(context.WithoutCancel(ctx), &c); err != nil {
				return "", err
			}
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " "), nil
}
