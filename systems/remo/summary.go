package remo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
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
	before := map[int]int{}
	for _, n := range nodes {
		for _, piece := range pieces(n.Text, pieceBytes) {
			lines = append(lines, line{Text: piece, Summary: true})
		}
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
	total := lo.SumBy(lines, func(l line) int { return len(l.Text) })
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

// A draft is a summary that is kept until the tree is stored, so that a build that
// fails pays for none twice.
type draft struct {
	Key  string `json:"key"`
	Text string `json:"text"`
}

// write has the chat model summarise the lines.
func (b *builder) write(ctx context.Context, lines []line) (string, error) {
	parts, err := lo.MapErr(requestsOf(lines), func(request []line, _ int) (string, error) {
		key := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", request)))
		if d, ok := b.drafts[key]; ok {
			return d.Text, nil
		}
		reply, _, err := summarisePrompt.Run(ctx, b.writer, request)
		if err != nil {
			return "", fmt.Errorf("summarise: %w", err)
		}
		var c base.Change
		c.Put(draftKind, key, draft{key, strings.TrimSpace(reply)})
		return strings.TrimSpace(reply), b.file.Commit(context.WithoutCancel(ctx), &c)
	})
	return strings.Join(parts, " "), err
}

const (
	extractSentences = 5
	// relevanceWeight sets a sentence's fit to the cluster against its likeness
	// to those already chosen.
	relevanceWeight = 0.7
	// Bounds on what one message offers, so that a pasted document stays cheap.
	sentenceTokens, offeredBytes, offeredSentences = 80, 8000, 40
)

// A quote is a sentence of a turn.
type quote struct {
	Turn     int    `json:"turn"`
	Sentence int    `json:"sentence"`
	Text     string `json:"text"`
}

// extract chooses sentences by maximal marginal relevance and puts them in the
// order in which they were said. They are compared by their words, as embedding
// each would double the cost of a build.
func (t *tree) extract(children []*node) []quote {
	offered := t.sentencesOf(children)
	if len(offered) == 0 {
		return nil
	}
	bags := lo.Map(offered, func(q quote, _ int) []float32 { return bagOfWords(q.Text) })
	centre := mean(bags)
	fit := lo.Map(bags, func(bag []float32, _ int) float32 { return vek32.Dot(bag, centre) })
	likeness := make([]float32, len(offered))
	worth := func(i int) float32 { return relevanceWeight*fit[i] - (1-relevanceWeight)*likeness[i] }
	var chosen []quote
	for left := lo.Range(len(offered)); len(left) > 0 && len(chosen) < extractSentences; {
		best := lo.MaxBy(left, func(i, j int) bool { return worth(i) > worth(j) })
		chosen = append(chosen, offered[best])
		left = slices.DeleteFunc(left, func(i int) bool { return offered[i].Text == offered[best].Text })
		for _, i := range left {
			likeness[i] = max(likeness[i], vek32.Dot(bags[i], bags[best]))
		}
	}
	slices.SortFunc(chosen, func(a, b quote) int { return cmp.Or(t.earlier(a.Turn, b.Turn), a.Sentence-b.Sentence) })
	return chosen
}

// sentencesOf returns what the children say, without pleasantries unless that is all.
func (t *tree) sentencesOf(children []*node) []quote {
	all := lo.FlatMap(children, func(child *node, _ int) []quote { return child.Quotes })
	for _, position := range t.messagesOf(children) {
		text := pieces(t.turns[position].Content(), offeredBytes)[0]
		for i, s := range lo.Take(english.Sentences(text), offeredSentences) {
			all = append(all, quote{position, i, excerpt.Focus(strings.Join(strings.Fields(text[s.Start:s.End]), " "), nil, sentenceTokens)})
		}
	}
	if telling := lo.Reject(all, func(q quote, _ int) bool { return english.IsPleasantry(q.Text) }); len(telling) > 0 {
		return telling
	}
	return all
}

// extractText gives each quoted turn a line.
func (t *tree) extractText(quotes []quote) string {
	var text strings.Builder
	for i, q := range quotes {
		if i > 0 && quotes[i-1].Turn == q.Turn {
			text.WriteString(" ")
		} else {
			text.WriteString("\n" + label(t.turns[q.Turn]))
		}
		text.WriteString(q.Text)
	}
	return strings.TrimSpace(text.String())
}

// quoted returns the positions of an extract's turns.
func quoted(quotes []quote) []int {
	return slices.Compact(lo.Map(quotes, func(q quote, _ int) int { return q.Turn }))
}
