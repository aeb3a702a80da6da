// Package contender is the side of the benchmark that is timed, for programs in Go.
//
// A contender is a process. It loads its input and prints the answer of its
// first operation, as a JSON list of numbers. Then, for each line that it reads,
// it works for at least that many seconds and prints the seconds per operation.
package contender

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"time"
)

// Top is the number of rows that a search finds.
const Top = 10

// Work does its nth operation and returns the answer.
type Work func(n int) ([]float32, error)

// Serve follows the protocol until the input ends.
func Serve(work Work) error {
	answer, err := work(0)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode(answer); err != nil {
		return err
	}
	for {
		var atLeast float64
		if _, err := fmt.Scanln(&atLeast); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		seconds, err := SecondsEach(work, atLeast)
		if err != nil {
			return err
		}
		fmt.Println(seconds)
	}
}

// SecondsEach repeats work for at least so many seconds, and returns the mean.
func SecondsEach(work Work, atLeast float64) (float64, error) {
	start := time.Now()
	for n := 1; ; n++ {
		_, err := work(n)
		if elapsed := time.Since(start).Seconds(); elapsed >= atLeast || err != nil {
			return elapsed / float64(n), err
		}
	}
}

// Matrices reads a search's arguments: two files of little-endian floats, and their width.
func Matrices(args []string) (rows, queries [][]float32, err error) {
	width, err := strconv.Atoi(args[2])
	if err != nil {
		return nil, nil, err
	}
	if rows, err = matrix(args[0], width); err != nil {
		return nil, nil, err
	}
	queries, err = matrix(args[1], width)
	return rows, queries, err
}

func matrix(path string, width int) ([][]float32, error) {
	data, err := os.ReadFile(path)
	floats := make([]float32, len(data)/4)
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return slices.Collect(slices.Chunk(floats, width)), err
}
