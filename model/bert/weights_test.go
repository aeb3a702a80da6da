package bert

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func file(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func readAll(data []byte) (values []float32, err error) {
	r := bytes.NewReader(data)
	tensors, err := readHeader(r, r.Size())
	for _, t := range tensors {
		if values, err = t.Read(values, r); err != nil {
			break
		}
	}
	return values, err
}

var cases = []struct {
	file []byte
	want []float32
	err  string
}{
	{file: file(`{"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}`, "\x00\x00\xc0\xbf"), want: []float32{-1.5}},
	{file: file(`{"a":{"dtype":"BF16","shape":[1,1],"data_offsets":[1,3]}}`, "?\x20\x40"), want: []float32{2.5}},
	{file: file(`{"a":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}}`, "\x00\xbe\x01\x00\xff\x7b\x00\x00"), want: []float32{-1.5, 0x1p-24, 65504, 0}},
	{file: file(`{"a":{"dtype":"F16","shape":[1],"data_offsets":[0,2]}}`, "\x00\x7c"), err: "holds +Inf"},
	{file: file(`{"a":{"dtype":"I8","shape":[1],"data_offsets":[0,1]}}`, "x"), err: "unsupported type"},
	{file: file(`{"a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}}`, "xxxx"), err: "cut short"},
	{file: file(`{"a":{"dtype":"F32","shape":[1],"data_offsets":[-4,0]}}`, ""), err: "impossible offsets"},
	{file: file(`{"a":{"dtype":"F32","shape":[-1,-1],"data_offsets":[0,4]}}`, "xxxx"), err: "negative"},
	{file: file(`{"a":{"dtype":"F32","shape":[1073741824,1073741824,4],"data_offsets":[0,0]}}`, ""), err: "does not fit"},
	{file: file(`{"__metadata__":{"shape":"round"},"a":{"dtype":"BF16","shape":[],"data_offsets":[0,2]}}`, "\x20\x40"), want: []float32{2.5}},
	{file: file(`{"a":{"shape":"round"}}`, ""), err: "unreadable"},
	{file: file(`[`, ""), err: "unreadable"},
	{file: []byte("<!DOCTYPE html>"), err: "not a safetensors file"},
	{err: "not a safetensors file"},
}

func TestReadTensors(t *testing.T) {
	for _, tc := range cases {
		got, err := readAll(tc.file)
		if !slices.Equal(got, tc.want) || (err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%q: got %v, %v; want %v, %q", tc.file, got, err, tc.want, tc.err)
		}
	}
}

// element draws a finite number of a type, and works out its value from the format's definition.
func element(t *rapid.T, dtype string) (encoded []byte, value float32) {
	bits := map[string]struct{ exponent, fraction int }{"F32": {8, 23}, "BF16": {8, 7}, "F16": {5, 10}}[dtype]
	sign := rapid.IntRange(0, 1).Draw(t, "sign")
	exponent := rapid.IntRange(0, 1<<bits.exponent-2).Draw(t, "exponent")
	fraction := rapid.IntRange(0, 1<<bits.fraction-1).Draw(t, "fraction")
	significand := (1 - 2*sign) * (min(exponent, 1)<<bits.fraction + fraction)
	value = float32(math.Ldexp(float64(significand), max(exponent, 1)-(1<<(bits.exponent-1)-1)-bits.fraction))
	encoded = binary.LittleEndian.AppendUint32(nil, uint32((sign<<bits.exponent|exponent)<<bits.fraction|fraction))
	return encoded[:elementBytes[dtype]], value
}

func TestWhatIsWrittenIsReadBackAndNoPartOfItIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		header, want := map[string]tensor{}, map[string][]float32{}
		var data []byte
		for _, name := range rapid.SliceOfNDistinct(rapid.StringN(0, 4, -1), 1, 3, rapid.ID).Draw(t, "names") {
			dtype := rapid.SampledFrom([]string{"F32", "F16", "BF16"}).Draw(t, "type")
			shape, start := rapid.SliceOfN(rapid.IntRange(1, 4), 2, 2).Draw(t, "shape"), len(data)
			for range shape[0] * shape[1] {
				encoded, value := element(t, dtype)
				data, want[name] = append(data, encoded...), append(want[name], value)
			}
			header[name] = tensor{dtype, shape, [2]int64{int64(start), int64(len(data))}}
		}
		text, _ := json.Marshal(header)
		whole := file(string(text)+strings.Repeat(" ", rapid.IntRange(0, 7).Draw(t, "padding")), string(data))
		r := bytes.NewReader(whole)
		tensors, err := readHeader(r, r.Size())
		if err != nil || len(tensors) != len(want) {
			t.Fatalf("got %v, %v", tensors, err)
		}
		for name, tensor := range tensors {
			atOnce, err := tensor.Read(nil, r)
			var byRow []float32
			for i := 0; i < tensor.Shape[0] && err == nil; i++ {
				byRow, err = tensor.Row(i).Read(byRow, r)
			}
			if err != nil || !slices.Equal(atOnce, want[name]) || !slices.Equal(byRow, want[name]) {
				t.Fatalf("%q: got %v, by row %v, %v; want %v", name, atOnce, byRow, err, want[name])
			}
		}
		r.Reset(whole[:rapid.IntRange(0, len(whole)-1).Draw(t, "length")])
		if _, err := readHeader(r, r.Size()); err == nil {
			t.Fatalf("%d of %d bytes passed for the file", r.Size(), len(whole))
		}
	})
}

// A tensor that the header lets through lies in the file, and has as many
// elements as its shape says, all of them finite.
func FuzzReadTensors(f *testing.F) {
	for _, tc := range cases {
		f.Add(tc.file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		tensors, _ := readHeader(r, r.Size())
		for _, tensor := range tensors {
			want := 1
			for _, n := range tensor.Shape {
				want *= n
			}
			if from, to := tensor.Offsets[0], tensor.Offsets[1]; from < 8 || to < from || to > r.Size() {
				t.Errorf("bytes %d to %d of %d", from, to, r.Size())
			}
			values, err := tensor.Read(nil, r)
			if err == nil && (len(values) != want || slices.ContainsFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) })) {
				t.Errorf("%v for shape %v", values, tensor.Shape)
			}
		}
	})
}
