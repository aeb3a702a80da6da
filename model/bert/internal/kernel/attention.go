package kernel

import "math"

var noBias [Lanes]float32

// Attention is multi-head scaled dot-product attention over rows of Width.
// Lanes must divide the width of a head.
type Attention struct{ Width, Heads int }

// Apply lets the given number of rows of q attend to one sequence. Each row of
// kv holds a token's keys and then its values. Both q and dst must hold
// PadRows(queries) rows, and all of those in dst are overwritten.
func (a Attention) Apply(dst, q []float32, queries int, kv []float32, s *Scratch) {
	size, stride := a.Width/a.Heads, 2*a.Width
	tokens := len(kv) / stride
	rows, columns := PadRows(queries), roundUp(tokens, Lanes)
	dst, q = dst[:rows*a.Width], q[:rows*a.Width]
	s.keys, s.scores = Resize(s.keys, columns*size), Resize(s.scores, tileRows*columns)
	clear(s.keys[(columns-Lanes)*size:])
	scale := float32(1 / math.Sqrt(float64(size)))

	for head := 0; head < a.Heads*size; head += size {
		packColumns(cells(s.keys), cells(kv[head:]), tokens, size, stride)
		values := kv[a.Width+head:]
		for r := 0; r < rows; r += tileRows {
			at := r*a.Width + head
			for c := 0; c < columns; c += Lanes {
				active.tileFloat(s.scores[c:], columns, q[at:], a.Width, s.keys[c*size:], Lanes, size, noBias[:])
			}
			for i := range tileRows {
				row := s.scores[i*columns:][:columns]
				for c := tokens; c < columns; c++ {
					row[c] = -math.MaxFloat32
				}
				softmax(row, scale)
			}
			for c := 0; c < size; c += Lanes {
				active.tileFloat(dst[at+c:], a.Width, s.scores, columns, values[c:], stride, tokens, noBias[:])
			}
		}
	}
}
