// Package bench is the iris command as a library. A program that registers its
// own memory systems or benchmarks and then calls [Main] has every command: run,
// sweep, score, compare, report, builddb and the rest.
//
//	func main() {
//		bench.RegisterSystem(bench.System{Name: "mine", Open: open})
//		bench.Main()
//	}
//
// The built-in systems and benchmarks are entries of the same kind. A system is
// given turns and questions, in types that have no room for a gold answer.
package bench

import (
	"context"
	"io"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/cli"
	"github.com/evimem-go/evimem/systems"
)

type (
	// A System is what --system can name. Only its Name and Open are required.
	System = systems.System
	// Parts are the models and settings that a system's store is made from.
	Parts = systems.Parts
)

// RegisterSystem adds a system. Call it before [Main]. It panics if the entry is
// incomplete or its name is taken, which is a mistake in the program.
func RegisterSystem(s System) {
	if err := catalog.AddSystem(s); err != nil {
		panic("bench: " + err.Error())
	}
}

// Main runs the command that the process's arguments name, and exits.
func Main() { cli.Main("iris") }

// Run runs one command, such as {"run", "--sample"}. Results go to stdout, and
// progress and warnings to stderr.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	return cli.Run(ctx, "iris", args, stdout, stderr)
}

// A Benchmark is what --data can name: how its files are recognised, read and
// downloaded, and how answers to it are judged and measured. Package datasets has
// the types that it is made of, and package judge the usual rules and metrics.
type Benchmark = datasets.Benchmark

// RegisterBenchmark adds a benchmark, which is asked before the built-in ones whether
// it recognises a file. Call it before [Main]. It panics if the entry is
// incomplete or one of its names is taken, which is a mistake in the program.
func RegisterBenchmark(b Benchmark) {
	if err := catalog.AddBenchmark(b); err != nil {
		panic("bench: " + err.Error())
	}
}
