package bert

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/viterin/vek/vek32"
	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/simd"
)

// maxSize bounds every dimension, far above any real encoder's.
const maxSize = 1 << 22

// A config is the shape of a model.
type config struct {
	Family     string  `json:"model_type"`
	Vocabulary int     `json:"vocab_size"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Positions  int     `json:"max_position_embeddings"`
	Segments   int     `json:"type_vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`

	firstPosition  int // RoBERTa's positions start after its padding token's ID
	attentionWidth int // of all heads together; only in T5 can it differ from Width
}

// parseConfig reads a config.json, and refuses what cannot be run.
func parseConfig(data []byte) (config, error) {
	file := struct {
		config
		Activation string `json:"hidden_act"`
		Position   string `json:"position_embedding_type"`
		Decoder    bool   `json:"is_decoder"`
		Padding    int    `json:"pad_token_id"`
		// DistilBERT has its own names.
		Dim              int    `json:"dim"`
		HiddenDim        int    `json:"hidden_dim"`
		NLayers          int    `json:"n_layers"`
		NHeads           int    `json:"n_heads"`
		DistilActivation string `json:"activation"`
	}{config: config{Segments: 2, Epsilon: 1e-12}, Padding: 1}
	if err := json.Unmarshal(data, &file); err != nil {
		return config{}, err
	}
	c := file.config
	switch c.Family {
	case "bert":
	case "roberta", "xlm-roberta":
		c.firstPosition = file.Padding + 1
	case "distilbert":
		c.Width, c.Inner, c.Layers, c.Heads, c.Segments = file.Dim, file.HiddenDim, file.NLayers, file.NHeads, 0
	case "t5":
		return parseT5Config(data)
	default:
		return c, fmt.Errorf("unsupported architecture %q: use a bert, distilbert, roberta, xlm-roberta or t5 model", c.Family)
	}
	if activation := cmp.Or(file.Activation, file.DistilActivation, "gelu"); activation != "gelu" {
		return c, fmt.Errorf("unsupported activation %q: only gelu is implemented", activation)
	}
	if position := cmp.Or(file.Position, "absolute"); position != "absolute" {
		return c, fmt.Errorf("unsupported position embeddings %q: only absolute ones are implemented", position)
	}
	if file.Decoder {
		return c, fmt.Errorf("unsupported architecture: a %s decoder", c.Family)
	}
	c.attentionWidth = c.Width
	return c, c.checkSizes()
}

func (c config) checkSizes() error {
	for _, n := range []int{c.Vocabulary, c.Width, c.attentionWidth, c.Inner, c.Layers, c.Heads, c.MaxTokens(), c.Segments + 1, c.firstPosition + 1} {
		if n < 1 || n > maxSize {
			return fmt.Errorf("a size is missing or impossible in %+v", c)
		}
	}
	if c.MaxTokens() < minTokens {
		return fmt.Errorf("the model reads only %d tokens", c.MaxTokens())
	}
	if c.Epsilon <= 0 {
		return fmt.Errorf("layer_norm_eps is %v, and must be positive", c.Epsilon)
	}
	if c.attentionWidth%(c.Heads*simd.Lanes) != 0 || c.Inner%simd.Lanes != 0 {
		return fmt.Errorf("unsupported sizes: a head's width (%d/%d) and the inner width (%d) must be multiples of %d",
			c.attentionWidth, c.Heads, c.Inner, simd.Lanes)
	}
	return nil
}

// MaxTokens returns the length of the longest sequence.
func (c config) MaxTokens() int { return c.Positions - c.firstPosition }

// A transformer is a loaded encoder and its head. It is safe for concurrent use.
type transformer struct {
	config              config
	words               wordVectors
	positions, segments []float32
	norm                simd.Norm
	layers              []layer
	head                []dense
}

type layer struct {
	query, keyValue, mix, up, down *simd.Linear
	mixNorm, downNorm              simd.Norm
}

// A sequence is one input to a model.
type sequence struct {
	IDs []int32 // from 1 to config.MaxTokens of them, each within the vocabulary
	// Second is the index at which the second text of a pair starts, or zero.
	Second int
	// Skip is the number of tokens, after the first, whose vectors are not
	// wanted. The last layer does not compute them.
	Skip int

	index  int     // of its text in the call
	tokens []token // of that text, which is the second of a pair
}

// A workspace holds the activations of a batch: its sequences' rows, end to end.
type workspace struct {
	x, y, q, kv, inner []float32
	scratch            simd.Scratch
}

// forward does the work of run for one batch.
func (m *transformer) forward(ctx context.Context, w *workspace, batch []sequence, use func(sequence, []float32)) error {
	rows := countTokens(batch)
	// Attention pads each sequence where it lies, so the last one may reach past PadRows(rows).
	room, width := simd.PadRows(rows)+simd.PadRows(1), m.config.Width
	w.x, w.y, w.q = simd.Resize(w.x, room*width), simd.Resize(w.y, room*width), simd.Resize(w.q, room*width)
	w.kv, w.inner = simd.Resize(w.kv, room*2*width), simd.Resize(w.inner, room*m.config.Inner)

	if err := m.embed(w, batch); err != nil {
		return err
	}
	for i := range m.layers {
		if err := ctx.Err(); err != nil {
			return err
		}
		l, last := &m.layers[i], i == len(m.layers)-1
		l.keyValue.Apply(w.kv, w.x, rows, &w.scratch)
		if last {
			rows = dropSkipped(w.x, width, batch)
		}
		l.query.Apply(w.q, w.x, rows, &w.scratch)
		m.attend(w, batch, last)
		l.mix.Apply(w.q, w.y, rows, &w.scratch)
		l.mixNorm.AddApply(w.x[:rows*width], w.q)

		l.up.Apply(w.inner, w.x, rows, &w.scratch)
		simd.GELU(w.inner[:rows*m.config.Inner])
		l.down.Apply(w.y, w.inner, rows, &w.scratch)
		l.downNorm.AddApply(w.x[:rows*width], w.y)
	}
	vectors := w.x
	for _, s := range batch {
		size := (len(s.IDs) - s.Skip) * width
		use(s, vectors[:size])
		vectors = vectors[size:]
	}
	return nil
}

func (m *transformer) embed(w *workspace, batch []sequence) error {
	width, at := m.config.Width, 0
	for _, s := range batch {
		if err := m.words(w.x[at:], s.IDs); err != nil {
			return err
		}
		for i := range s.IDs {
			row := w.x[at:][:width]
			if segment := m.segments; segment != nil {
				if s.Second > 0 && i >= s.Second && m.config.Segments > 1 {
					segment = segment[width:]
				}
				vek32.Add_Inplace(row, segment[:width])
			}
			m.norm.AddApply(row, m.positions[(m.config.firstPosition+i)*width:])
			at += width
		}
	}
	return nil
}

// attend fills w.y. Sequences go in order, since each overwrites a few rows of the next.
func (m *transformer) attend(w *workspace, batch []sequence, skipped bool) {
	attention := simd.Attention{Width: m.config.Width, Heads: m.config.Heads}
	y, q, kv := w.y, w.q, w.kv
	for _, s := range batch {
		queries, size := len(s.IDs), len(s.IDs)*2*attention.Width
		if skipped {
			queries -= s.Skip
		}
		attention.Apply(y, q, queries, kv[:size], &w.scratch)
		y, q, kv = y[queries*attention.Width:], q[queries*attention.Width:], kv[size:]
	}
}

// dropSkipped closes up the rows of x that are wanted, and returns their number.
func dropSkipped(x []float32, width int, batch []sequence) int {
	from, to := 0, 0
	for _, s := range batch {
		end := from + len(s.IDs)*width
		to += copy(x[to:], x[from:from+width])
		to += copy(x[to:], x[from+(1+s.Skip)*width:end])
		from = end
	}
	return to / width
}

// A dense is a layer of a head: too small a share of the work to need a kernel.
type dense struct {
	weights, bias []float32
	activation    func(float64) float64 // nil for none
}

func relu(x float64) float64 { return max(x, 0) }

// Logits applies the model's head to one token's vector.
func (m *transformer) Logits(x []float32) []float32 {
	for _, d := range m.head {
		y := make([]float32, len(d.bias))
		for o := range y {
			sum := float64(d.bias[o])
			for i, w := range d.weights[o*len(x):][:len(x)] {
				sum += float64(w) * float64(x[i])
			}
			if d.activation != nil {
				sum = d.activation(sum)
			}
			y[o] = float32(sum)
		}
		x = y
	}
	return x
}

// batchTokens is enough rows to pay for reading the weights, and few enough to stay in cache.
const batchTokens = 256

// workspaces holds one workspace for each core, shared by all models. Holding
// one is the right to compute, so concurrent calls neither oversubscribe the
// cores nor allocate activations.
var workspaces = func() chan *workspace {
	pool := make(chan *workspace, runtime.GOMAXPROCS(0))
	for range cap(pool) {
		pool <- new(workspace)
	}
	return pool
}()

// withWorkspace does work once a core is free.
func withWorkspace(ctx context.Context, work func(*workspace) error) error {
	select {
	case w := <-workspaces:
		defer func() { workspaces <- w }()
		w.scratch.Share = w.share
		return work(w)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// maxHelpers bounds the further cores of one layer, whose parts soon get too small.
const maxHelpers = 3

// share splits one layer's work with the cores that are idle. They are borrowed
// for that layer alone, so that no other call waits long for them.
func (w *workspace) share(work func(part, parts int, s *simd.Scratch)) {
	var helpers []*workspace
	for range min(len(workspaces), maxHelpers) {
		select {
		case idle := <-workspaces:
			helpers = append(helpers, idle)
		default:
		}
	}
	var group sync.WaitGroup
	for i, helper := range helpers {
		group.Go(func() {
			work(1+i, 1+len(helpers), &helper.scratch)
			workspaces <- helper
		})
	}
	work(0, 1+len(helpers), &w.scratch)
	group.Wait()
}

// run encodes the sequences on all free cores, and calls use, concurrently,
// with each one and its wanted vectors. The vectors lie end to end, and are
// valid only during that call. They do not depend on the other sequences.
func (m *transformer) run(ctx context.Context, sequences []sequence, use func(s sequence, vectors []float32)) error {
	var group errgroup.Group
	group.SetLimit(cap(workspaces))
	for _, batch := range batches(sequences, cap(workspaces)) {
		group.Go(func() error {
			return withWorkspace(ctx, func(w *workspace) error { return m.forward(ctx, w, batch, use) })
		})
	}
	return group.Wait()
}

// batches splits sequences into batches of about equal size, aiming at the same number for each worker.
func batches(sequences []sequence, workers int) [][]sequence {
	total, seen := countTokens(sequences), 0
	all := make([][]sequence, (total/(workers*batchTokens)+1)*workers)
	for _, s := range sequences {
		b := int64(seen+len(s.IDs)/2) * int64(len(all)) / int64(total) // the one in which its middle falls
		all[b], seen = append(all[b], s), seen+len(s.IDs)
	}
	return slices.DeleteFunc(all, func(batch []sequence) bool { return batch == nil })
}

func countTokens(sequences []sequence) (n int) {
	for _, s := range sequences {
		n += len(s.IDs)
	}
	return n
}
