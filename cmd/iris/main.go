// Iris answers a benchmark's questions from LaceMem memories with the IRIS
// loop, and scores and compares the answers. It needs no API key:
//
//	iris run --sample
//
// `iris help` lists the commands.
package main

import (
	"os"

	"github.com/evimem-go/evimem/internal/cli"
)

func main() { os.Exit(cli.Main("iris", cli.Iris)) }
