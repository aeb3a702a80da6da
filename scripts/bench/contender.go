package main

// This is the side of the benchmark that is timed, for programs in Go. It is
// compiled into chromem.go too, so it uses only the standard library.
//
// A contender is a process. It loads its input and prints the answer of its
// first operation, as a JSON list of numbers. Then, for each line that it reads,
// it works for at least that many seconds and prints the seconds per operation.

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strconv"
	"time"
)

// topK is the number of rows that a search finds.
const topK = 10

// A task does its nth operation and returns the answer.
type task func(n int) []float32

// serve follows the protocol until the input ends.
func serve(work task) {
	check(json.NewEncoder(os.Stdout).Encode(work(0)))
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(secondsEach(work, must(strconv.ParseFloat(lines.Text(), 64))))
	}
}

// secondsEach repeats work for at least so many seconds, and returns the mean.
func secondsEach(work task, atLeast float64) float64 {
	start := time.Now()
	for n := 1; ; n++ {
		work(n)
		if elapsed := time.Since(start).Seconds(); elapsed >= atLeast {
			return elapsed / float64(n)
		}
	}
}

// readMatrix reads a file of little-endian floats. A search's arguments are two such files, and their width.
func readMatrix(path, width string) [][]float32 {
	data := must(os.ReadFile(path))
	floats := make([]float32, len(data)/4)
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return slices.Collect(slices.Chunk(floats, must(strconv.Atoi(width))))
}

// scratch is the folder that this process deletes when it ends, if it has made one.
var scratch string

// check ends the process at any error, since no figure can be trusted after one.
func check(err error) {
	if err != nil {
		_ = os.RemoveAll(scratch)
		log.New(os.Stderr, "bench: ", 0).Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
