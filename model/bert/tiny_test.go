package bert_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

const (
	tinyWidth, tinyInner, tinyHeads, tinyLayers, tinyPositions = 32, 48, 2, 2, 40

	tinyConfig = `{"model_type": "bert", "vocab_size": 16, "hidden_size": 32, "intermediate_size": 48,
		"num_attention_heads": 2, "num_hidden_layers": 2, "max_position_embeddings": 40}`
)

var tinyWords = strings.Fields("[UNK] [CLS] [SEP] query passage : the red boat ##s sail ##ed where did ? .")

// A tiny is a random BERT with every head, which runs by the textbook formulas.
type tiny map[string]matrix

type matrix [][]float64

// adder returns a function that gives m a random tensor.
func (m tiny) adder(seed uint64) func(name string, rows, columns int, mean float64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	return func(name string, rows, columns int, mean float64) {
		for range rows {
			row := make([]float64, columns)
			for i := range row {
				row[i] = float64(float32(mean + rng.NormFloat64()/5))
			}
			m[name] = append(m[name], row)
		}
	}
}

func newTiny(seed uint64) tiny {
	m := tiny{}
	add := m.adder(seed)
	dense := func(name string, in, out int) { add(name+".weight", out, in, 0); add(name+".bias", 1, out, 0) }
	norm := func(name string) { add(name+".weight", 1, tinyWidth, 1); add(name+".bias", 1, tinyWidth, 0) }

	add("bert.embeddings.word_embeddings.weight", len(tinyWords), tinyWidth, 0)
	add("bert.embeddings.position_embeddings.weight", tinyPositions, tinyWidth, 0)
	add("bert.embeddings.token_type_embeddings.weight", 2, tinyWidth, 0)
	norm("bert.embeddings.LayerNorm")
	for i := range tinyLayers {
		layer := fmt.Sprintf("bert.encoder.layer.%d.", i)
		for _, part := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			dense(layer+"attention."+part, tinyWidth, tinyWidth)
		}
		norm(layer + "attention.output.LayerNorm")
		dense(layer+"intermediate.dense", tinyWidth, tinyInner)
		dense(layer+"output.dense", tinyInner, tinyWidth)
		norm(layer + "output.LayerNorm")
	}
	dense("bert.pooler.dense", tinyWidth, tinyWidth)
	dense("classifier", tinyWidth, 1)
	dense("qa_outputs", tinyWidth, 2)
	return m
}

// files returns the model as it would be saved.
func (m tiny) files() map[string]string {
	var data []byte
	header := map[string]any{"__metadata__": map[string]string{"format": "pt"}}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		start, shape := len(data), []int{len(m[name]), len(m[name][0])}
		if strings.HasSuffix(name, ".bias") || strings.Contains(name, "LayerNorm") || strings.Contains(name, "layer_norm") {
			shape = shape[1:]
		}
		for _, v := range slices.Concat(m[name]...) {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(float32(v)))
		}
		header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
	}
	text := must(json.Marshal(header))
	return map[string]string{
		"config.json":       tinyConfig,
		"vocab.txt":         strings.Join(tinyWords, "\n"),
		"model.safetensors": string(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data)),
	}
}

// save writes the model to a new folder of the given name. Changes replace its
// files, or remove them if empty.
func (m tiny) save(t testing.TB, name string, changes map[string]string) string {
	dir, files := filepath.Join(t.TempDir(), name), m.files()
	maps.Copy(files, changes)
	for file, content := range files {
		if content != "" {
			writeFile(t, filepath.Join(dir, file), content)
		}
	}
	return dir
}

func writeFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// encode returns the vector of each token. Tokens are separated by spaces.
func (m tiny) encode(tokens string) (x matrix) {
	segment := 0
	for i, token := range strings.Fields(tokens) {
		x = append(x, m.norm("bert.embeddings.LayerNorm",
			m["bert.embeddings.word_embeddings.weight"][slices.Index(tinyWords, token)],
			m["bert.embeddings.position_embeddings.weight"][i],
			m["bert.embeddings.token_type_embeddings.weight"][segment]))
		if token == "[SEP]" {
			segment = 1
		}
	}
	for i := range tinyLayers {
		layer := fmt.Sprintf("bert.encoder.layer.%d.", i)
		var next matrix
		for _, row := range x {
			mixed := m.dense(layer+"attention.output.dense", m.attend(layer+"attention.self.", row, x))
			row = m.norm(layer+"attention.output.LayerNorm", row, mixed)
			inner := apply(m.dense(layer+"intermediate.dense", row), func(v float64) float64 { return v * (1 + math.Erf(v/math.Sqrt2)) / 2 })
			next = append(next, m.norm(layer+"output.LayerNorm", row, m.dense(layer+"output.dense", inner)))
		}
		x = next
	}
	return x
}

func (m tiny) attend(name string, row []float64, all matrix) []float64 {
	const size = tinyWidth / tinyHeads
	query, out, totals := m.dense(name+"query", row), make([]float64, tinyWidth), make([]float64, tinyWidth)
	for _, other := range all {
		key, value := m.dense(name+"key", other), m.dense(name+"value", other)
		for i := range out {
			head := i / size * size
			weight := math.Exp(floats.Dot(query[head:head+size], key[head:head+size]) / math.Sqrt(size))
			out[i], totals[i] = out[i]+weight*value[i], totals[i]+weight
		}
	}
	return floats.DivTo(out, out, totals)
}

func (m tiny) dense(name string, x []float64) (y []float64) {
	for o, row := range m[name+".weight"] {
		y = append(y, floats.Dot(row, x)+m[name+".bias"][0][o])
	}
	return y
}

func (m tiny) norm(name string, terms ...[]float64) []float64 {
	x := sum(terms)
	floats.AddConst(-floats.Sum(x)/tinyWidth, x)
	floats.Scale(1/math.Sqrt(floats.Dot(x, x)/tinyWidth), x)
	floats.Mul(x, m[name+".weight"][0])
	return floats.AddTo(x, x, m[name+".bias"][0])
}

func sum(rows matrix) []float64 {
	total := make([]float64, tinyWidth)
	for _, row := range rows {
		floats.Add(total, row)
	}
	return total
}

func apply(x []float64, f func(float64) float64) (y []float64) {
	for _, v := range x {
		y = append(y, f(v))
	}
	return y
}
