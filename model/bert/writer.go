package bert

import (
	"cmp"
	"context"
	"strings"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/model"
)

// maxWritten bounds the tokens of a reply.
const maxWritten = 32

// A Writer is a T5 model that follows instructions. It implements [model.Writer].
type Writer struct{ encoder *encoder }

// OpenWriter opens the writer with a hub name or in a folder.
func OpenWriter(ctx context.Context, nameOrFolder string, opts Options) (*Writer, error) {
	enc, err := open(ctx, nameOrFolder, textHead, opts)
	if err != nil {
		return nil, err
	}
	return &Writer{enc}, nil
}

// Name has the form of [Embedder.Name].
func (r *Writer) Name() string { return r.encoder.name }

// Write takes the likeliest token at each step, up to 32 of them. A special token,
// such as the one for a character that the model cannot spell, has its chance in
// Tokens but adds nothing to Text. A word's opening is the chance of its first
// token. Of a prompt too long for the model it reads the beginning.
func (r *Writer) Write(ctx context.Context, prompt string, words []string) (model.Written, error) {
	if err := ctx.Err(); err != nil {
		return model.Written{}, err
	}
	l, err := r.encoder.load()
	if err != nil {
		return model.Written{}, err
	}
	reply, err := l.write(ctx, l.appendText(nil, l.Encode(prompt, r.encoder.maxTokens-1)), words)
	if err := cmp.Or(l.unchanged(), err); err != nil {
		return model.Written{}, err
	}
	return reply, nil
}

func (l loaded) write(ctx context.Context, prompt []int32, words []string) (reply model.Written, _ error) {
	w, err := takeWorkspace(ctx)
	if err != nil {
		return reply, err
	}
	defer func() { workspaces <- w }()
	source, err := l.t5.encode(ctx, w, prompt)
	if err != nil {
		return reply, err
	}
	past := make([][]float32, len(source))
	for id := int32(0); len(reply.Tokens) < maxWritten; {
		logs, err := l.t5.decode(ctx, w, id, past, source)
		if err != nil {
			return reply, err
		}
		for _, word := range words[len(reply.Openings):] { // at the first step only
			reply.Openings = append(reply.Openings, logs[l.appendText(nil, l.Encode(word, 1))[0]])
		}
		id = int32(vek32.ArgMax(logs[:len(l.pieces)])) // the model's vocabulary is padded
		if reply.Tokens = append(reply.Tokens, logs[id]); id == l.Separator {
			break
		}
		reply.Text += l.pieces[id]
	}
	reply.Text = strings.TrimSpace(strings.ReplaceAll(reply.Text, wordMarker, " "))
	return reply, nil
}
