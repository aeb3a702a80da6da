package bert

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/simd"
)

// A t5 is the encoder and decoder of a T5 v1.1 model, such as FLAN-T5.
type t5 struct {
	config           config
	words            wordVectors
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

func (b *builder) t5() *t5 {
	c := b.config
	return &t5{
		config: c, words: b.words("shared.weight"),
		encoder: b.t5Stack("encoder"), decoder: b.t5Stack("decoder"),
		vocabulary: b.linear(c.Width, c.Vocabulary, "lm_head"),
	}
}

func (b *builder) t5Stack(name string) t5Stack {
	c := b.config
	attention := func(layer, kind string) t5Attention {
		return t5Attention{
			norm:     b.read(nil, layer+"layer_norm.weight", c.Width),
			query:    b.linear(c.Width, c.attentionWidth, layer+kind+".q"),
			keyValue: b.linear(c.Width, c.attentionWidth, layer+kind+".k", layer+kind+".v"),
			mix:      b.linear(c.attentionWidth, c.Width, layer+kind+".o"),
		}
	}
	stack := t5Stack{
		distance: b.read(nil, name+".block.0.layer.0.SelfAttention.relative_attention_bias.weight", t5Buckets, c.Heads),
		norm:     b.read(nil, name+".final_layer_norm.weight", c.Width),
	}
	for i := 0; i < c.Layers && b.err == nil; i++ {
		p := fmt.Sprintf("%s.block.%d.layer.", name, i)
		block, last := t5Block{self: attention(p+"0.", "SelfAttention")}, p+"1."
		if name == "decoder" {
			block.cross, last = attention(p+"1.", "EncDecAttention"), p+"2."
		}
		block.norm = b.read(nil, last+"layer_norm.weight", c.Width)
		block.gate = b.linear(c.Width, c.Inner, last+"DenseReluDense.wi_0")
		block.up = b.linear(c.Width, c.Inner, last+"DenseReluDense.wi_1")
		block.down = b.linear(c.Inner, c.Width, last+"DenseReluDense.wo")
		stack.blocks = append(stack.blocks, block)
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

// A biasing gives what a head adds to a query's score for each key.
type biasing func(head, query int) []float32

// inLine is the biasing of an encoder's tokens.
func (m *t5) inLine(tokens int) biasing {
	room := simd.PadRows(tokens)
	bias := m.bias(&m.encoder, room)
	return func(head, query int) []float32 { return bias[head][room-query:] }
}

// inTree is the biasing of a decoder's tokens that each see only their ancestors. The root's parent is -1.
func (m *t5) inTree(parents []int) biasing {
	bias, n := m.bias(&m.decoder, maxReply), len(parents)
	table := slices.Repeat([]float32{-1e9}, len(bias)*simd.PadRows(n)*n)
	row := func(head, query int) []float32 { return table[(query*len(bias)+head)*n:] }
	for query := range parents {
		for key, back := query, 0; key >= 0; key, back = parents[key], back+1 {
			for head := range bias {
				row(head, query)[key] = bias[head][maxReply-back]
			}
		}
	}
	return row
}

// run takes tokens through a stack, and returns their vectors in w.y. A decoder's
// blocks find the keys and values of the encoded text in source.
func (m *t5) run(ctx context.Context, w *workspace, stack *t5Stack, ids []int32, bias biasing, source [][]float32) error {
	rows, width, inner := len(ids), m.config.Width, m.config.Inner
	room, widest := simd.PadRows(rows), max(width, m.config.attentionWidth)
	w.x, w.y, w.q = simd.Resize(w.x, room*width), simd.Resize(w.y, room*widest), simd.Resize(w.q, room*widest)
	w.kv, w.inner = simd.Resize(w.kv, room*max(2*widest, inner)), simd.Resize(w.inner, room*inner)
	x := w.x[:rows*width]
	if err := m.words(x, ids); err != nil {
		return err
	}
	attend := func(a t5Attention, keyValues []float32, by biasing) {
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
		attend(b.self, w.kv[:2*rows*m.config.attentionWidth], bias)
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

// predict takes a prompt and a tree of tokens, and returns for each of those the
// log of every token's chance to come next. The result lies in w.
func (m *t5) predict(ctx context.Context, w *workspace, prompt, ids []int32, parents []int) ([][]float32, error) {
	if err := m.run(ctx, w, &m.encoder, prompt, m.inLine(len(prompt)), nil); err != nil {
		return nil, err
	}
	var source [][]float32
	for _, b := range m.decoder.blocks {
		b.cross.keyValue.Apply(w.kv, w.y, len(prompt), &w.scratch)
		source = append(source, slices.Clone(w.kv[:2*len(prompt)*m.config.attentionWidth]))
	}
	if err := m.run(ctx, w, &m.decoder, ids, m.inTree(parents), source); err != nil {
		return nil, err
	}
	size := m.config.Vocabulary
	w.inner, w.kv = simd.Resize(w.inner, simd.PadRows(len(ids))*size), simd.Resize(w.kv, size)
	m.vocabulary.Apply(w.inner, w.y, len(ids), &w.scratch)
	rows := slices.Collect(slices.Chunk(w.inner[:len(ids)*size], size))
	for _, logits := range rows {
		vek32.SubNumber_Inplace(logits, vek32.Max(logits))
		vek32.MaximumNumber_Inplace(logits, -80) // below which Exp fails
		vek32.SubNumber_Inplace(logits, float32(math.Log(float64(vek32.Sum(vek32.Exp_Into(w.kv[:size], logits))))))
	}
	return rows, nil
}

// maxReply bounds the tokens of a reply.
const maxReply = 32

// A Checker is a T5 model that follows instructions. It implements [model.Checker].
type Checker struct{ *encoder }

// OpenChecker opens the checker with a hub name or in a folder.
func OpenChecker(ctx context.Context, nameOrFolder string, opts Options) (*Checker, error) {
	return open[Checker](ctx, nameOrFolder, asChecker, opts)
}

// Weigh reads the first 512 tokens of the prompt, and the first 32 of each reply.
func (c *Checker) Weigh(ctx context.Context, prompt string, replies []string) ([][]float32, error) {
	chances := make([][]float32, len(replies))
	if err := c.use(ctx, func(l *loaded) error { return l.weigh(ctx, prompt, replies, chances) }); err != nil {
		return nil, err
	}
	return chances, nil
}

// weigh fills in the chances. It decodes all the replies at once, as a tree of their beginnings.
func (l *loaded) weigh(ctx context.Context, prompt string, replies []string, chances [][]float32) error {
	type step struct {
		from int // a node of the tree
		id   int32
	}
	ids, parents, nodes := []int32{0}, []int{-1}, map[step]int{}
	paths := make([][]step, len(replies))
	for i, reply := range replies {
		at := 0
		for _, id := range l.appendText(nil, l.Encode(reply, maxReply-1)) {
			s := step{at, id}
			if paths[i] = append(paths[i], s); nodes[s] == 0 && id != l.Separator {
				nodes[s], ids, parents = len(ids), append(ids, id), append(parents, at)
			}
			at = nodes[s]
		}
	}
	return withWorkspace(ctx, func(w *workspace) error {
		logs, err := l.t5.predict(ctx, w, l.appendText(nil, l.Encode(prompt, t5Tokens-1)), ids, parents)
		if err != nil {
			return err
		}
		for i, path := range paths {
			for _, s := range path {
				chances[i] = append(chances[i], logs[s.from][s.id])
			}
		}
		return nil
	})
}
