package main

import (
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

// comparePeers times the stores on the made-up chat in s. Recall means more on real talk, so they also search some of that.
func (b *bench) comparePeers(s *sandbox) string {
	talk := b.newSandbox(s.ctx)
	s.step(b, nil, "export")
	talk.step(b, nil, "locomo", b.data)
	table := "\n| store | opening and one search | each further search | on disk | recall@10, made-up chat | recall@10, LoCoMo |\n|---|--:|--:|--:|--:|--:|\n"
	for _, store := range [][3]string{{"EviMem", "", "memory.db"}, {"sqlite-vec with FTS5", "sqlite-vec", "vec.db"}, {"LanceDB", "lancedb", "lance"}} {
		var l [2]lookup
		for i, in := range []*sandbox{s, talk} {
			if store[1] == "" {
				in.step(b, &l[i], "needles", strconv.FormatBool(in == talk))
			} else {
				in.run(nil, b.python("", store[1], 0, "build", store[2]).args...)
				in.run(&l[i], b.python("", store[1], 0, "search", store[2]).args...)
			}
		}
		table += fmt.Sprintf("| %s | %s | %s | %s | %.1f | %.1f |\n",
			store[0], duration(l[0].First), duration(l[0].Each), sizeOf(filepath.Join(s.dir, store[2])), 100*l[0].Recall, 100*l[1].Recall)
	}
	s.err = cmp.Or(s.err, talk.err)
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
