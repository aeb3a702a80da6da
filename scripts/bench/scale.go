package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model/bert"
)

// peerTurns is the size at which the peers are measured.
const peerTurns = 100_000

// scale prints a table with a column for each size of memory, and then one of the peers.
func (b *bench) scale(ctx context.Context) error {
	if _, err := evimem.LocalModels(ctx, bert.Options{Progress: os.Stderr}); err != nil { // downloads are not timed
		return err
	}
	rows, peers := []string{"| turns |", "|---|"}, ""
	for _, size := range strings.Split(b.sizes, ",") {
		turns, err := strconv.Atoi(size)
		if err != nil || turns < 100 {
			return fmt.Errorf("-turns has %q, which is no number of 100 or more", size)
		}
		s := b.newSandbox(ctx)
		rows[0], rows[1] = rows[0]+" "+grouped(turns)+" |", rows[1]+"--:|"
		for i, cell := range b.measureSize(s, turns) {
			if len(rows) == i+2 {
				rows = append(rows, "| "+cell[0]+" |")
			}
			rows[i+2] += " " + cell[1] + " |"
		}
		if turns == peerTurns {
			peers = b.comparePeers(s)
		}
		if err := errors.Join(s.err, os.RemoveAll(s.dir)); err != nil {
			return err
		}
	}
	fmt.Printf("%s\n%s", strings.Join(rows, "\n"), peers)
	return nil
}

// measureSize builds a memory by keywords and then with vectors, and returns the names and values of its figures.
func (b *bench) measureSize(s *sandbox, turns int) (cells [][2]string) {
	add := func(name, value string) { cells = append(cells, [2]string{name, value}) }
	questions, forgotten := newTalker(2), 0
	repeat := func(times int, command string, flags ...string) string {
		seconds := make([]float64, times)
		for i := range seconds {
			last := questions.question()
			if command == "forget" {
				forgotten++
				last = strconv.Itoa(turns * forgotten / 7)
			}
			seconds[i] = s.time(command, append(flags, "--db", "memory.db", last)...)
		}
		return duration(median(seconds))
	}
	keywords := []string{"--embed-model", "none", "--rerank-model", "none", "--reader-model", "none"}
	s.step(b, nil, "chat", strconv.Itoa(turns))
	add("`iris add` by keywords, turns a second", grouped(int(float64(turns)/s.time("add", append(keywords, "--db", "memory.db", "chat.jsonl")...))))
	add("`iris search` by keywords, start to exit", repeat(7, "search", keywords...))
	add("`iris forget` of a turn, by keywords", repeat(3, "forget", keywords...))
	s.step(b, nil, "vectors")
	add("the file, with vectors", sizeOf(filepath.Join(s.dir, "memory.db")))
	add("`iris forget` of a turn, with vectors", repeat(3, "forget", "--embed-model", "local"))
	s.peak = 0
	add("`iris ask` with the default models, start to exit", repeat(3, "ask", "--embed-model", "local"))
	add("most memory resident in that, with the models", fmt.Sprintf("%d MB", s.peak/1e6))
	var warm struct{ Search, Add float64 }
	s.step(b, &warm, "warm")
	add("a search of an open memory, with no reranker", duration(warm.Search))
	add("adding a turn to it", duration(warm.Add))
	return cells
}

// A lookup is how a store did on the needles: the seconds to open it and answer
// the first, the median of the rest, and the share that it found in its top 10.
type lookup struct{ First, Each, Recall float64 }

func (b *bench) comparePeers(s *sandbox) string {
	s.step(b, nil, "export")
	table := fmt.Sprintf("\n| at %s turns | opening and one search | each further search | recall@10 | on disk |\n|---|--:|--:|--:|--:|\n", grouped(peerTurns))
	for _, store := range [][3]string{{"EviMem", "", "memory.db"}, {"sqlite-vec with FTS5", "sqlite-vec", "vec.db"}, {"LanceDB", "lancedb", "lance"}} {
		var l lookup
		if store[1] == "" {
			s.step(b, &l, "needles")
		} else {
			s.run(nil, b.python("", store[1], 0, "build", store[2]).args...)
			s.run(&l, b.python("", store[1], 0, "search", store[2]).args...)
		}
		table += fmt.Sprintf("| %s | %s | %s | %.1f | %s |\n", store[0], duration(l.First), duration(l.Each), 100*l.Recall, sizeOf(filepath.Join(s.dir, store[2])))
	}
	return table
}

func sizeOf(path string) string {
	var bytes int64
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error { // a missing file has shown as a failed command
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return err
	})
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// step runs one of the scaleSteps in a process of its own. A child's peak of
// memory starts from its parent's, so this one has to stay small.
func (s *sandbox) step(b *bench, result any, name string, args ...string) {
	s.run(result, b.ours(name, args...).args...)
}

// run returns the seconds from a command's start to its end. It reads its output into result, unless that is nil.
func (s *sandbox) run(result any, args ...string) float64 {
	if s.err != nil {
		return 0
	}
	var log strings.Builder
	command := exec.CommandContext(s.ctx, args[0], args[1:]...)
	command.Dir, command.Env, command.Stderr = s.dir, append(os.Environ(), "IRIS_CACHE="+s.dir), &log
	start := time.Now()
	output, err := command.Output()
	seconds := time.Since(start).Seconds()
	if err == nil && result != nil {
		err = json.Unmarshal(output, result)
	}
	if err != nil {
		s.err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &log)
	} else if peak := reflect.ValueOf(command.ProcessState.SysUsage()).Elem().FieldByName("Maxrss"); peak.IsValid() { // Windows has none
		s.peak = max(s.peak, peak.Int()*cmp.Or(map[string]int64{"darwin": 1}[runtime.GOOS], 1024))
	}
	return seconds
}

// scaleSteps work in the current folder, and return what to print.
var scaleSteps = map[string]func(context.Context, []string) (any, error){
	"chat": writeChat, "export": exportChat, "warm": timeWarm, "needles": findNeedles,
	"vectors": func(ctx context.Context, _ []string) (any, error) {
		embedder, err := newSynthetic(ctx)
		if err != nil {
			return nil, err
		}
		return lacemem.Precompute(ctx, "memory.db", lacemem.PrecomputeOptions{Embedder: embedder, BatchSize: 5000, Concurrency: 2})
	},
}

func writeChat(_ context.Context, args []string) (any, error) {
	turns, err := strconv.Atoi(args[0])
	file, createErr := os.Create("chat.jsonl")
	out, talker := bufio.NewWriter(file), newTalker(1)
	for err = cmp.Or(err, createErr); err == nil && talker.said < turns; {
		err = json.NewEncoder(out).Encode(talker.turn())
	}
	return turns, cmp.Or(err, out.Flush(), file.Close())
}

// A needle asks for one turn, by its speaker and two things that it names.
type needle struct {
	Text, ID string
	Vector   []float32
}

// needles makes up the chat again, and shows each turn to see.
func needles(see func(evimem.Turn)) (all []needle) {
	for talker := newTalker(1); talker.said < peerTurns; {
		turn := talker.turn()
		if see(turn); talker.said%(peerTurns/searchQueries) == 1 {
			things := talker.named
			all = append(all, needle{Text: fmt.Sprintf("What did %s say about the %s and the %s?", turn.Speaker, things[0], things[len(things)-1]), ID: turn.ID})
		}
	}
	return all
}

// exportChat writes for the peers the vectors that our turns have, and the needles.
func exportChat(ctx context.Context, _ []string) (any, error) {
	embedder, err := newSynthetic(ctx)
	if err != nil {
		return nil, err
	}
	var rows [][]float32
	var previous *evimem.Turn
	all := needles(func(t evimem.Turn) {
		if previous != nil && previous.At.Day() != t.At.Day() {
			previous = nil
		}
		rows, previous = append(rows, embedder.vector(search.Passage(previous, t))), &t
	})
	for i, n := range all {
		all[i].Vector = embedder.vector(n.Text)
	}
	text, err := json.Marshal(all)
	return len(rows), cmp.Or(err, os.WriteFile("needles.json", text, 0o644), writeMatrix("rows", rows))
}

func findNeedles(ctx context.Context, _ []string) (any, error) {
	embedder, err := newSynthetic(ctx)
	if err != nil {
		return nil, err
	}
	all, start := needles(func(evimem.Turn) {}), time.Now()
	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: &evimem.Models{Embedder: embedder}})
	var l lookup
	var seconds []float64
	for i := 0; i < len(all) && err == nil; i++ {
		var hits []evimem.Hit
		hits, err = m.Search(ctx, evimem.Query{Text: all[i].Text})
		seconds, start = append(seconds, time.Since(start).Seconds()), time.Now()
		for _, hit := range hits {
			if hit.ID == all[i].ID {
				l.Recall += 1 / float64(len(all))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	l.First, l.Each = seconds[0], median(seconds[1:])
	return l, m.Close()
}

// timeWarm runs the default embedder too, so that its time counts.
func timeWarm(ctx context.Context, _ []string) (any, error) {
	embedder, err := newSynthetic(ctx)
	if err != nil {
		return nil, err
	}
	embedder.runReal = true
	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: &evimem.Models{Embedder: embedder}})
	talker := newTalker(3)
	talker.at = time.Now().UTC()
	timed := func(work func() error) float64 {
		seconds := make([]float64, 41)
		for i := 0; i < len(seconds) && err == nil; i++ {
			start := time.Now()
			err = work()
			seconds[i] = time.Since(start).Seconds()
		}
		return median(seconds)
	}
	searching := timed(func() error { _, err := m.Search(ctx, evimem.Query{Text: talker.question()}); return err })
	adding := timed(func() error { t := talker.turn(); t.ID = ""; _, err := m.Add(ctx, t); return err })
	if err != nil {
		return nil, err
	}
	return map[string]float64{"search": searching, "add": adding}, m.Close()
}
