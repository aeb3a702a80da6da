// Bench times EviMem and its peers in turns, on the same inputs, and prints a
// Markdown table. scripts/bench.sh installs the peers and starts it.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/model/bert"
)

var (
	workDir  = flag.String("work", "", "the `folder` with the programs and the Python environment")
	peersPy  = flag.String("peers", "", "the `path` of peers.py")
	dataPath = flag.String("data", "", "a LoCoMo `file` that has conv-26 (default: as for iris run)")
	only     = flag.String("only", "search,embed,retrieve,commands", "the `parts` to run, or else scale")
	sizes    = flag.String("turns", "1000,100000,1000000", "the `sizes` of the memories in scale")
	ownStep  = flag.String("contend", "", "be our own contender in this `part`")

	ctx, _ = signal.NotifyContext(context.Background(), os.Interrupt)
)

var parts = map[string]func([]datasets.Sample){
	"search": timeSearch, "embed": timeEmbed, "retrieve": timeRetrieve, "commands": timeCommands,
}

// steps are what bench does in a process of its own, in the current folder.
var steps = map[string]func(args []string){
	"search": serveSearch, "embed": serveEmbed,
	"chat": writeChat, "vectors": addVectors, "export": exportChat, "locomo": exportLoCoMo, "warm": timeWarm, "needles": findNeedles,
}

func main() {
	flag.Parse()
	if step := steps[*ownStep]; step != nil {
		step(flag.Args())
		return
	}
	if *workDir == "" || *peersPy == "" {
		check(errors.New("start me with scripts/bench.sh"))
	}
	names := strings.Split(*only, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 && *only != "scale" {
		check(fmt.Errorf("unknown part %q: use search, embed, retrieve and commands, or scale alone", names[i]))
	}
	scratch = must(os.MkdirTemp(*workDir, "scratch"))
	defer func() { _ = os.RemoveAll(scratch) }()

	fmt.Printf("%s, %d cores, %s/%s, %s, kernel `%s`, %s.\n\n", processor(), runtime.NumCPU(),
		runtime.GOOS, runtime.GOARCH, runtime.Version(), bert.Kernel(), time.Now().Format(time.DateOnly))
	file := must(catalog.LoadData(ctx, datasets.Source{Path: *dataPath}, false, os.Stderr))
	*dataPath = must(filepath.Abs(file.Source.Path)) // commands run in folders of their own
	if *only == "scale" {
		timeScale()
		return
	}
	fmt.Println("| Work | Threads | EviMem | Peers, and how many times as long they take | Target |\n|---|---|---|---|---|")
	for _, name := range names {
		parts[name](file.Samples)
	}
}

// ours is the command line of one of the steps.
func ours(step string, args ...string) []string {
	return append([]string{filepath.Join(*workDir, "bench"), "-contend", step}, args...)
}

// python is the command line of one of the engines in peers.py.
func python(engine string, args ...string) []string {
	return append([]string{filepath.Join(*workDir, "python", "bin", "python"), *peersPy, engine}, args...)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	field := func(name string) string {
		if m := regexp.MustCompile(`(?m)^` + name + `\s*: (.*)`).FindSubmatch(info); m != nil {
			return string(m[1])
		}
		return ""
	}
	if field("cpu family") == "" {
		return cmp.Or(field("model name"), "An unnamed processor")
	}
	return fmt.Sprintf("%s (family %s, model %s)", field("model name"), field("cpu family"), field("model"))
}

func printRow(work string, threads int, seconds float64, peers, target string, met bool) {
	verdict := map[bool]string{true: "met", false: "**missed**"}[met]
	fmt.Printf("| %s | %d | %s | %s | %s: %s |\n", work, threads, duration(seconds), peers, target, verdict)
}

func duration(seconds float64) string {
	if seconds >= 0.9995 {
		return fmt.Sprintf("%.1f s", seconds)
	}
	if seconds < 1e-4 {
		return fmt.Sprintf("%.2g ms", 1000*seconds)
	}
	return fmt.Sprintf("%.3g ms", 1000*seconds)
}

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// medianTime does work so many times, and returns the median seconds.
func medianTime(times int, work func()) float64 {
	seconds := make([]float64, times)
	for i := range seconds {
		start := time.Now()
		work()
		seconds[i] = time.Since(start).Seconds()
	}
	return median(seconds)
}

func writeJSON(path string, value any) { check(os.WriteFile(path, must(json.Marshal(value)), 0o644)) }

func decode[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}
