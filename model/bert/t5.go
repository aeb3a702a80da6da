package bert

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/simd"
	"github.com/evimem-go/evimem/model"
)

// A t5 is the encoder and decoder of a T5 v1.1 model, such as FLAN-T5.
type t5 struct {
	config           config
	file             io.ReaderAt
	words            tensor
	encoder, decoder t5Stack
	vocabulary       *simd.Linear // gives the next token's logits
}

type t5Stack struct {
	blocks   []t5Block
	distance []float32 // each head's bias, by bucket of distance
	norm     []float32
}

type t5Block struct {
	self, cross    t5Attention // an encoder has no cross
	norm           []float32
	gate, up, down *simd.Linear
}

type t5Attention struct {
	norm                 []float32
	query, keyValue, mix *simd.Linear
}

const (
	// T5 knows where a token is only by its distance from another. Distances fall
	// into t5Buckets, and those from t5Reach on share the last.
	t5Buckets, t5Reach = 32, 128
	// t5Tokens is the length of the prompts on which T5 was trained.
	t5Tokens = 512
)

// parseT5Config is parseConfig for T5, which has its own names and defaults.
func parseT5Config(data []byte) (config, error) {
	file := struct {
		Vocabulary    int     `json:"vocab_size"`
		Width         int     `json:"d_model"`
		HeadWidth     int     `json:"d_kv"`
		Inner         int     `json:"d_ff"`
		Heads         int     `json:"num_heads"`
		Layers        int     `json:"num_layers"`
		DecoderLayers int     `json:"num_decoder_layers"`
		Epsilon       float32 `json:"layer_norm_epsilon"`
		FeedForward   string  `json:"feed_forward_proj"`
		Tied          bool    `json:"tie_word_embeddings"`
		Buckets       int     `json:"relative_attention_num_buckets"`
		Reach         int     `json:"relative_attention_max_distance"`
		Start         int     `json:"decoder_start_token_id"`
	}{HeadWidth: 64, Epsilon: 1e-6, FeedForward: "relu", Tied: true, Buckets: t5Buckets, Reach: t5Reach}
	if err := json.Unmarshal(data, &file); err != nil {
		return config{}, err
	}
	need := func(setting string, got, want any) error {
		if got == want {
			return nil
		}
		return fmt.Errorf("unsupported T5 model: %s is %v, and must be %v as in FLAN-T5", setting, got, want)
	}
	c := config{
		Family: "t5", Vocabulary: file.Vocabulary, Width: file.Width, Inner: file.Inner, Layers: file.Layers,
		Heads: file.Heads, Positions: t5Tokens, Epsilon: file.Epsilon, attentionWidth: file.Heads * file.HeadWidth,
	}
	if c.Width%simd.Lanes != 0 || c.Vocabulary%simd.Lanes != 0 {
		return c, fmt.Errorf("unsupported sizes: d_model (%d) and vocab_size (%d) must be multiples of %d", c.Width, c.Vocabulary, simd.Lanes)
	}
	return c, cmp.Or(
		need("feed_forward_proj", file.FeedForward, "gated-gelu"),
		need("tie_word_embeddings", file.Tied, false),
		need("relative_attention_num_buckets", file.Buckets, t5Buckets),
		need("relative_attention_max_distance", file.Reach, t5Reach),
		need("num_decoder_layers", cmp.Or(file.DecoderLayers, file.Layers), file.Layers),
		need("decoder_start_token_id", file.Start, 0),
		c.checkSizes())
}

func (l *loader) t5() *t5 {
	c := l.Config
	return &t5{
		config: c, file: l.file, words: l.tensor("shared.weight", c.Vocabulary, c.Width),
		encoder: l.t5Stack("encoder"), decoder: l.t5Stack("decoder"),
		vocabulary: l.linear(c.Width, c.Vocabulary, "lm_head"),
	}
}

func (l *loader) t5Stack(name string) t5Stack {
	c := l.Config
	attention := func(layer, kind string) t5Attention {
		return t5Attention{
			norm:     l.read(nil, layer+"layer_norm.weight", c.Width),
			query:    l.linear(c.Width, c.attentionWidth, layer+kind+".q"),
			keyValue: l.linear(c.Width, c.attentionWidth, layer+kind+".k", layer+kind+".v"),
			mix:      l.linear(c.attentionWidth, c.Width, layer+kind+".o"),
		}
	}
	stack := t5Stack{
		distance: l.read(nil, name+".block.0.layer.0.SelfAttention.relative_attention_bias.weight", t5Buckets, c.Heads),
		norm:     l.read(nil, name+".final_layer_norm.weight", c.Width),
	}
	for i := 0; i < c.Layers && l.err == nil; i++ {
		p := fmt.Sprintf("%s.block.%d.layer.", name, i)
		b, last := t5Block{self: attention(p+"0.", "SelfAttention")}, p+"1."
		if name == "decoder" {
			b.cross, last = attention(p+"1.", "EncDecAttention"), p+"2."
		}
		b.norm = l.read(nil, last+"layer_norm.weight", c.Width)
		b.gate = l.linear(c.Width, c.Inner, last+"DenseReluDense.wi_0")
		b.up = l.linear(c.Width, c.Inner, last+"DenseReluDense.wi_1")
		b.down = l.linear(c.Inner, c.Width, last+"DenseReluDense.wo")
		stack.blocks = append(stack.blocks, b)
	}
	return stack
}

// bias returns what each head adds to the score of a key, for every offset of
// key from query between -tokens and tokens.
func (m *t5) bias(stack *t5Stack, tokens int) [][]float32 {
	heads := make([][]float32, m.config.Heads)
	for offset := -tokens; offset <= tokens; offset++ {
		buckets, bucket, distance := t5Buckets, 0, max(offset, -offset)
		if stack == &m.encoder { // half of its buckets are for later keys, which a decoder never has
			if buckets /= 2; offset > 0 {
				bucket = buckets
			}
		}
		if exact := buckets / 2; distance >= exact { // further buckets grow wider
			share := math.Log(float64(distance)/float64(exact)) / math.Log(t5Reach/float64(exact))
			distance = min(buckets-1, exact+int(share*float64(exact)+1e-6)) // a bucket's edge must not round down
		}
		for h := range heads {
			heads[h] = append(heads[h], stack.distance[(bucket+distance)*len(heads)+h])
		}
	}
	return heads
}

// normalise writes each row of x to dst, scaled to a root mean square of 1 and by the gain.
func (m *t5) normalise(dst, x, gain []float32) {
	for at := 0; at < len(x); at += len(gain) {
		row, squares := x[at:][:len(gain)], 0.0
		for _, v := range row {
			squares += float64(v) * float64(v)
		}
		scale := float32(1 / math.Sqrt(squares/float64(len(gain))+float64(m.config.Epsilon)))
		vek32.MulNumber_Inplace(vek32.Mul_Into(dst[at:][:len(gain)], row, gain), scale)
	}
}

// run takes more tokens through a stack, and returns their vectors in w.y. Each
// block's keys and values of the tokens so far are in past, which it extends,
// and those of the encoded text are in source.
func (m *t5) run(ctx context.Context, w *workspace, stack *t5Stack, ids []int32, past, source [][]float32) error {
	rows, width, inner := len(ids), m.config.Width, m.config.Inner
	room, widest := simd.PadRows(rows), max(width, m.config.attentionWidth)
	w.x, w.y, w.q = simd.Resize(w.x, room*width), simd.Resize(w.y, room*widest), simd.Resize(w.q, room*widest)
	w.kv, w.inner = simd.Resize(w.kv, room*max(2*widest, inner)), simd.Resize(w.inner, room*inner)
	x := w.x[:rows*width]
	for i, id := range ids {
		if _, err := m.words.Row(int(id)).Read(x[i*width:i*width], m.file); err != nil {
			return fmt.Errorf("the words' vectors: %w", err)
		}
	}
	keyValueWidth := 2 * m.config.attentionWidth
	bias := m.bias(stack, len(past[0])/keyValueWidth+room)
	attend := func(a t5Attention, keyValues []float32, by func(head, query int) []float32) {
		a.query.Apply(w.q, w.y, rows, &w.scratch)
		simd.Attention{Width: m.config.attentionWidth, Heads: m.config.Heads, Unscaled: true, Bias: by}.Apply(w.y, w.q, rows, keyValues, &w.scratch)
		a.mix.Apply(w.q, w.y, rows, &w.scratch)
		vek32.Add_Inplace(x, w.q[:len(x)])
	}
	for i, b := range stack.blocks {
		if err := ctx.Err(); err != nil {
			return err
		}
		m.normalise(w.y, x, b.self.norm)
		b.self.keyValue.Apply(w.kv, w.y, rows, &w.scratch)
		past[i] = append(past[i], w.kv[:rows*keyValueWidth]...)
		attend(b.self, past[i], func(head, query int) []float32 { return bias[head][room-query:] })
		if source != nil {
			m.normalise(w.y, x, b.cross.norm)
			attend(b.cross, source[i], nil)
		}
		m.normalise(w.y, x, b.norm)
		b.gate.Apply(w.inner, w.y, rows, &w.scratch)
		b.up.Apply(w.kv, w.y, rows, &w.scratch)
		simd.GELU(w.inner[:rows*inner]) // the original uses an approximation, which differs by under 0.001
		vek32.Mul_Inplace(w.inner[:rows*inner], w.kv[:rows*inner])
		b.down.Apply(w.y, w.inner, rows, &w.scratch)
		vek32.Add_Inplace(x, w.y[:len(x)])
	}
	m.normalise(w.y, x, stack.norm)
	return nil
}

// encode returns the keys and values by which each block of the decoder reads a text.
func (m *t5) encode(ctx context.Context, w *workspace, ids []int32) (source [][]float32, err error) {
	if err := m.run(ctx, w, &m.encoder, ids, make([][]float32, m.config.Layers), nil); err != nil {
		return nil, err
	}
	for _, b := range m.decoder.blocks {
		b.cross.keyValue.Apply(w.kv, w.y, len(ids), &w.scratch)
		source = append(source, slices.Clone(w.kv[:2*len(ids)*m.config.attentionWidth]))
	}
	return source, nil
}

// decode takes one more token of a reply, and returns the log of every token's chance
// to come next. The result lies in w.
func (m *t5) decode(ctx context.Context, w *workspace, id int32, past, source [][]float32) ([]float32, error) {
	if err := m.run(ctx, w, &m.decoder, []int32{id}, past, source); err != nil {
		return nil, err
	}
	w.inner = simd.Resize(w.inner, simd.PadRows(1)*m.config.Vocabulary)
	m.vocabulary.Apply(w.inner, w.y, 1, &w.scratch)
	logits := w.inner[:m.config.Vocabulary]
	top, sum := slices.Max(logits), 0.0
	for _, logit := range logits {
		if logit > top-20 { // the rest add next to nothing
			sum += math.Exp(float64(logit - top))
		}
	}
	vek32.SubNumber_Inplace(logits, top+float32(math.Log(sum)))
	return logits, nil
}

// maxWritten bounds the tokens of a reply.
const maxWritten = 32

// A Writer is a T5 model that follows instructions. It implements [model.Writer].
type Writer struct{ *encoder }

// OpenWriter opens the writer with a hub name or in a folder.
func OpenWriter(ctx context.Context, nameOrFolder string, opts Options) (*Writer, error) {
	enc, err := open(ctx, nameOrFolder, textHead, opts)
	if err != nil {
		return nil, err
	}
	return &Writer{enc}, nil
}

// Write takes the likeliest token at each step, up to 32 of them. A special token,
// such as the one for a character that the model cannot spell, has its chance in
// Tokens but adds nothing to Text. A word's opening is the chance of its first
// token. Of a prompt too long for the model it reads the beginning.
func (r *Writer) Write(ctx context.Context, prompt string, words []string) (model.Written, error) {
	if err := ctx.Err(); err != nil {
		return model.Written{}, err
	}
	l, err := r.load()
	if err != nil {
		return model.Written{}, err
	}
	reply, err := l.write(ctx, l.appendText(nil, l.Encode(prompt, r.maxTokens-1)), words)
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
