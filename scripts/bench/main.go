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
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/model/bert"
)

type bench struct {
	work, peers, data, sizes string
	scratch                  string // deleted at the end
	samples                  []datasets.Sample
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var b bench
	flag.StringVar(&b.work, "work", "", "the `folder` with the programs and the Python environment")
	flag.StringVar(&b.peers, "peers", "", "the `path` of peers.py")
	flag.StringVar(&b.data, "data", "", "a LoCoMo `file` that has conv-26 (default: as for iris run)")
	only := flag.String("only", "search,embed,retrieve,commands", "the `parts` to run, or else scale")
	flag.StringVar(&b.sizes, "turns", "1000,100000,1000000", "the `sizes` of the memories in scale")
	part := flag.String("contend", "", "be our own contender in this `part`")
	flag.Parse()
	if *part != "" {
		return contend(ctx, *part, flag.Args())
	}
	if b.work == "" || b.peers == "" {
		return errors.New("start me with scripts/bench.sh")
	}
	parts := map[string]func(context.Context) error{"search": b.search, "embed": b.embed, "retrieve": b.retrieve, "commands": b.commands}
	names := strings.Split(*only, ",")
	if i := slices.IndexFunc(names, func(name string) bool { return parts[name] == nil }); i >= 0 && *only != "scale" {
		return fmt.Errorf("unknown part %q: use search, embed, retrieve and commands, or scale alone", names[i])
	}
	var err error
	if b.scratch, err = os.MkdirTemp(b.work, "scratch"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.scratch) }()

	fmt.Printf("%s, %d cores, %s/%s, %s, kernel `%s`, %s.\n\n", processor(), runtime.NumCPU(),
		runtime.GOOS, runtime.GOARCH, runtime.Version(), bert.Kernel(), time.Now().Format(time.DateOnly))
	file, err := catalog.LoadData(ctx, datasets.Source{Path: b.data}, false, os.Stderr)
	if err != nil {
		return err
	}
	b.samples = file.Samples
	if b.data, err = filepath.Abs(file.Source.Path); err != nil { // commands run in folders of their own
		return err
	}
	if *only == "scale" {
		return b.scale(ctx)
	}
	fmt.Println("| Work | Threads | EviMem | Peers, and how many times as long they take | Target |\n|---|---|---|---|---|")
	for _, name := range names {
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// contend makes this process our own contender.
func contend(ctx context.Context, part string, args []string) (err error) {
	if step := scaleSteps[part]; step != nil {
		result, err := step(ctx, args)
		return cmp.Or(err, json.NewEncoder(os.Stdout).Encode(result))
	}
	var work task
	if part == "search" {
		work, err = searchTask(args)
	} else {
		work, err = embedTask(ctx, args[0])
	}
	if err != nil {
		return err
	}
	return serve(work)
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

func printRow(work string, threads int, ours float64, peers, target string, met bool) {
	if target != "" {
		target += map[bool]string{true: ": met", false: ": **missed**"}[met]
	}
	fmt.Printf("| %s | %d | %s | %s | %s |\n", work, threads, duration(ours), peers, target)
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

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

const (
	turnSeconds = 0.15
	// rest lets one contender's idle threads stop spinning before the next starts.
	rest = 100 * time.Millisecond
)

// A contender is a command that follows the protocol in contender.go.
type contender struct {
	name      string
	args, env []string
	tolerance float64 // how far its answer may lie from the first contender's
}

func (b *bench) ours(part string, args ...string) contender {
	return contender{name: "EviMem", args: append([]string{filepath.Join(b.work, "bench"), "-contend", part}, args...)}
}

func (b *bench) python(name, engine string, tolerance float64, args ...string) contender {
	command := []string{filepath.Join(b.work, "python", "bin", "python"), b.peers, engine}
	return contender{name: name, args: append(command, args...), tolerance: tolerance}
}

// A runner is a contender that has started.
type runner struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

func (c contender) start(ctx context.Context, threads int) (r runner, err error) {
	r.command = exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	r.command.Stderr, r.command.Env = os.Stderr, append(os.Environ(), c.env...)
	for _, name := range []string{"GOMAXPROCS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS"} {
		r.command.Env = append(r.command.Env, fmt.Sprint(name, "=", threads))
	}
	if r.in, err = r.command.StdinPipe(); err != nil {
		return r, err
	}
	out, err := r.command.StdoutPipe()
	if err != nil {
		return r, err
	}
	r.out = json.NewDecoder(out)
	return r, r.command.Start()
}

func (r runner) stop() {
	_ = r.in.Close()
	_ = r.command.Wait() // a failure has shown as a missing reply
}

// contest checks that the contenders agree, lets them take turns, and returns each one's median seconds.
func contest(ctx context.Context, contenders []contender, threads, rounds int) ([]float64, error) {
	runners, answers := make([]runner, len(contenders)), make([][]float64, len(contenders))
	for i, c := range contenders {
		r, err := c.start(ctx, threads)
		if err != nil {
			return nil, err
		}
		defer r.stop()
		if err := r.out.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("%s gave no answer: %w", c.name, err)
		}
		near := func(x, y float64) bool { return math.Abs(x-y) <= c.tolerance }
		if len(answers[i]) == 0 || !slices.EqualFunc(answers[i], answers[0], near) {
			return nil, fmt.Errorf("%s answers %.4g, but %s answers %.4g", c.name, answers[i], contenders[0].name, answers[0])
		}
		runners[i] = r
	}
	times := make([][]float64, len(contenders))
	for range rounds {
		for i, r := range runners {
			time.Sleep(rest)
			fmt.Fprintln(r.in, turnSeconds)
			var seconds float64
			if err := r.out.Decode(&seconds); err != nil {
				return nil, fmt.Errorf("%s gave no time: %w", contenders[i].name, err)
			}
			times[i] = append(times[i], seconds)
		}
	}
	medians := make([]float64, len(contenders))
	for i := range medians {
		medians[i] = median(times[i])
	}
	return medians, nil
}

// against lists the peers' times, each with its ratio to ours.
func against(ours float64, peers []contender, times []float64) string {
	var cells []string
	for i, peer := range peers {
		cells = append(cells, fmt.Sprintf("%s %s (%.2f×)", peer.name, duration(times[i]), times[i]/ours))
	}
	return strings.Join(cells, ", ")
}
