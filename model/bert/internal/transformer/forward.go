package transformer

import (
	"context"
	"fmt"
	"io"

	"github.com/evimem-go/evimem/model/bert/internal/kernel"
	"github.com/evimem-go/evimem/model/bert/internal/safetensors"
)

// A Model is a loaded encoder and its head. It is safe for concurrent use.
type Model struct {
	config Config
	// The words' vectors stay in the file: they are a third or more of it, and few are ever used.
	file                io.ReaderAt
	words               safetensors.Tensor
	positions, segments []float32
	norm                kernel.Norm
	layers              []layer
	head                []dense
}

type layer struct {
	query, keyValue, mix, up, down *kernel.Linear
	mixNorm, downNorm              kernel.Norm
}

// A Sequence is one input to a model.
type Sequence struct {
	IDs []int32 // from 1 to Config.MaxTokens of them, each within the vocabulary
	// Second is the index at which the second text of a pair starts, or zero.
	Second int
	// Skip is the number of tokens, after the first, whose vectors are not
	// wanted. The last layer does not compute them.
	Skip int
}

// A workspace holds the activations of a batch: its sequences' rows, end to end.
type workspace struct {
	x, y, q, kv, inner []float32
	scratch            kernel.Scratch
}

// forward leaves the wanted vectors of the batch in w.x.
func (m *Model) forward(ctx context.Context, w *workspace, batch []Sequence) error {
	rows := countTokens(batch)
	// Attention pads each sequence where it lies, so the last one may reach past PadRows(rows).
	room, width := kernel.PadRows(rows)+kernel.PadRows(1), m.config.Width
	w.x, w.y, w.q = kernel.Resize(w.x, room*width), kernel.Resize(w.y, room*width), kernel.Resize(w.q, room*width)
	w.kv, w.inner = kernel.Resize(w.kv, room*2*width), kernel.Resize(w.inner, room*m.config.Inner)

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
		kernel.GELU(w.inner[:rows*m.config.Inner])
		l.down.Apply(w.y, w.inner, rows, &w.scratch)
		l.downNorm.AddApply(w.x[:rows*width], w.y)
	}
	return nil
}

func (m *Model) embed(w *workspace, batch []Sequence) error {
	width, at := m.config.Width, 0
	for _, s := range batch {
		for i, id := range s.IDs {
			row, err := m.words.Row(int(id)).Read(w.x[at:at], m.file)
			if err != nil {
				return fmt.Errorf("tensor %q: %w", wordsName, err)
			}
			if segment := m.segments; segment != nil {
				if s.Second > 0 && i >= s.Second && m.config.Segments > 1 {
					segment = segment[width:]
				}
				for j := range row {
					row[j] += segment[j]
				}
			}
			m.norm.AddApply(row, m.positions[(m.config.firstPosition+i)*width:])
			at += width
		}
	}
	return nil
}

// attend fills w.y. Sequences go in order, since each overwrites a few rows of the next.
func (m *Model) attend(w *workspace, batch []Sequence, skipped bool) {
	attention := kernel.Attention{Width: m.config.Width, Heads: m.config.Heads}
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
func dropSkipped(x []float32, width int, batch []Sequence) int {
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
func (m *Model) Logits(x []float32) []float32 {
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
