package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model/bert"
)

// A sandbox is a folder in which iris has nothing but the models' weights.
type sandbox struct {
	dir string
	// peak is the most bytes that a command had resident. A child's peak starts from
	// its parent's, so bench stays small by taking its large steps in other processes.
	peak int64
}

func newSandbox() *sandbox {
	s := &sandbox{dir: must(os.MkdirTemp(scratch, "sandbox"))}
	check(os.Symlink(filepath.Join(must(filepath.Abs(must(fetch.CacheDir()))), "models"), filepath.Join(s.dir, "models")))
	return s
}

// run returns a command's output.
func (s *sandbox) run(args []string) []byte {
	var log strings.Builder
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr = s.dir, append(os.Environ(), "IRIS_CACHE="+s.dir), &log
	output, err := command.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &log))
	}
	if peak := reflect.ValueOf(command.ProcessState.SysUsage()).Elem().FieldByName("Maxrss"); peak.IsValid() { // Windows has none
		s.peak = max(s.peak, peak.Int()*cmp.Or(map[string]int64{"darwin": 1}[runtime.GOOS], 1024))
	}
	return output
}

// time returns the seconds from the start to the end of one of iris's commands, on the sandbox's memory.
func (s *sandbox) time(name string, args ...string) float64 {
	args = append([]string{filepath.Join(*workDir, "iris"), name, "--provider", "local", "--db", "memory.db"}, args...)
	return medianTime(1, func() { s.run(args) })
}

func (s *sandbox) sizeOf(name string) string {
	var bytes int64
	check(filepath.Walk(filepath.Join(s.dir, name), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	}))
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

const (
	conversation = "conv-26"
	// Each round starts from nothing, which takes long, and then repeats the quick commands.
	commandRounds, repeats = 2, 3
)

func timeCommands(samples []datasets.Sample) {
	at := slices.IndexFunc(samples, func(s datasets.Sample) bool { return s.Is(conversation) })
	if at < 0 {
		check(fmt.Errorf("%s has no %s", *dataPath, conversation))
	}
	must(evimem.LocalModels(ctx, bert.Options{Progress: os.Stderr})) // downloads are not timed
	job := []string{"--data", *dataPath, "--indices", conversation, "--category", "2"}
	var cold, repeated, anew, asked, swept []float64
	for round := range commandRounds {
		s := newSandbox()
		cold = append(cold, s.time("run", job...))
		for i := range repeats {
			repeated = append(repeated, s.time("run", job...))
			anew = append(anew, s.time("run", append(job, "--output-dir", fmt.Sprint("again", i))...))
			asked = append(asked, s.time("ask", "--no-cache", samples[at].Cases[round*repeats+i].Question.Text))
		}
		swept = append(swept, newSandbox().time("sweep", append(job, "--ablations")...))
	}
	row := func(work string, times []float64, limit float64) {
		printRow(work, runtime.GOMAXPROCS(0), median(times), "", fmt.Sprintf("%g s", limit), median(times) <= limit)
	}
	row("`iris run --indices conv-26 --category 2`, from nothing", cold, 20)
	row("the same, repeated", repeated, 1)
	row("the same, into a new folder, from cached model outputs", anew, 1)
	runs := median(swept) / median(cold)
	printRow(fmt.Sprintf("the same as `iris sweep --ablations`, from nothing: %.1f runs", runs), runtime.GOMAXPROCS(0), median(swept), "", "3 runs", runs <= 3)
	row("`iris ask --no-cache` on that memory, from start to exit", asked, 1.5)
}

// peerTurns is the size at which the peers are measured.
const peerTurns = 100_000

// timeScale prints a table with a column for each size of memory, and then one of the peers.
func timeScale() {
	must(evimem.LocalModels(ctx, bert.Options{Progress: os.Stderr})) // downloads are not timed
	rows, peers := []string{"| turns |", "|---|"}, ""
	for size := range strings.SplitSeq(*sizes, ",") {
		turns, err := strconv.Atoi(size)
		if err != nil || turns < 100 {
			check(fmt.Errorf("-turns has %q, which is no number of 100 or more", size))
		}
		s := newSandbox()
		rows[0], rows[1] = rows[0]+" "+grouped(turns)+" |", rows[1]+"--:|"
		for i, cell := range s.measureSize(turns) {
			if len(rows) == i+2 {
				rows = append(rows, "| "+cell[0]+" |")
			}
			rows[i+2] += " " + cell[1] + " |"
		}
		if turns == peerTurns {
			peers = s.comparePeers()
		}
		check(os.RemoveAll(s.dir))
	}
	fmt.Printf("%s\n%s", strings.Join(rows, "\n"), peers)
}

// measureSize builds a memory by keywords and then with vectors, and returns the names and values of its figures.
func (s *sandbox) measureSize(turns int) (cells [][2]string) {
	add := func(name, value string) { cells = append(cells, [2]string{name, value}) }
	questions, forgotten := newTalker(2), 0
	repeat := func(times int, command string, flags ...string) string {
		return duration(medianTime(times, func() {
			last := questions.question()
			if command == "forget" {
				forgotten++
				last = strconv.Itoa(turns * forgotten / 7)
			}
			s.time(command, append(flags, last)...)
		}))
	}
	keywords := []string{"--embed-model", "none", "--rerank-model", "none", "--reader-model", "none"}
	s.run(ours("chat", strconv.Itoa(turns)))
	add("`iris add` by keywords, turns a second", grouped(int(float64(turns)/s.time("add", append(keywords, "chat.jsonl")...))))
	add("`iris search` by keywords, start to exit", repeat(7, "search", keywords...))
	add("`iris forget` of a turn, by keywords", repeat(3, "forget", keywords...))
	s.run(ours("vectors"))
	add("the file, with vectors", s.sizeOf("memory.db"))
	add("`iris forget` of a turn, with vectors", repeat(3, "forget", "--embed-model", "local"))
	s.peak = 0
	add("`iris ask` with the default models, start to exit", repeat(3, "ask", "--embed-model", "local"))
	add("most memory resident in that, with the models", fmt.Sprintf("%d MB", s.peak/1e6))
	warm := decode[warmTimes](s.run(ours("warm")))
	add("a search of an open memory, with no reranker", duration(warm.Search))
	add("adding a turn to it", duration(warm.Add))
	return cells
}

// comparePeers times the stores on the made-up chat in s. Recall means more on real talk, so they also search some of that.
func (s *sandbox) comparePeers() string {
	talk := newSandbox()
	s.run(ours("export"))
	talk.run(ours("locomo", *dataPath))
	table := "\n| store | opening and one search | each further search | on disk | recall@10, made-up chat | recall@10, LoCoMo |\n|---|--:|--:|--:|--:|--:|\n"
	for _, store := range []struct{ name, engine, file string }{
		{"EviMem", "", "memory.db"}, {"sqlite-vec with FTS5", "sqlite-vec", "vec.db"}, {"LanceDB", "lancedb", "lance"},
	} {
		find := func(in *sandbox) lookup {
			if store.engine == "" {
				return decode[lookup](in.run(ours("needles", strconv.FormatBool(in == talk))))
			}
			in.run(python(store.engine, "build", store.file))
			return decode[lookup](in.run(python(store.engine, "search", store.file)))
		}
		madeUp, said := find(s), find(talk)
		table += fmt.Sprintf("| %s | %s | %s | %s | %.1f | %.1f |\n",
			store.name, duration(madeUp.First), duration(madeUp.Each), s.sizeOf(store.file), 100*madeUp.Recall, 100*said.Recall)
	}
	return table
}
