package safetensors

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func file(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func readAll(data []byte) (values []float32, err error) {
	r := bytes.NewReader(data)
	tensors, err := ReadHeader(r, r.Size())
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
	{file: file(`[`, ""), err: "unreadable"},
	{file: []byte("<!DOCTYPE html>"), err: "not a safetensors file"},
	{err: "not a safetensors file"},
}

func TestRead(t *testing.T) {
	for _, tc := range cases {
		got, err := readAll(tc.file)
		if !slices.Equal(got, tc.want) || (err == nil) != (tc.err == "") || err != nil && !strings.Contains(err.Error(), tc.err) {
			t.Errorf("%q: got %v, %v; want %v, %q", tc.file, got, err, tc.want, tc.err)
		}
	}
}

// A tensor that the header lets through has as many elements as its shape says.
func FuzzRead(f *testing.F) {
	for _, tc := range cases {
		f.Add(tc.file)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		tensors, _ := ReadHeader(r, r.Size())
		for _, tensor := range tensors {
			want := 1
			for _, n := range tensor.Shape {
				want *= n
			}
			if values, err := tensor.Read(nil, r); err == nil && len(values) != want {
				t.Errorf("%d elements for shape %v", len(values), tensor.Shape)
			}
		}
	})
}
