package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model/bert"
)

const (
	conversation = "conv-26"
	// Each round starts from nothing, which takes long, and then repeats the quick commands.
	commandRounds, repeats = 2, 3
)

// A desk is a folder in which iris has nothing but the models' weights.
type desk struct {
	ctx       context.Context
	iris, dir string
	err       error // the first failure; later commands are skipped
}

func (b *bench) newDesk(ctx context.Context) *desk {
	d := &desk{ctx: ctx, iris: filepath.Join(b.work, "iris")}
	cache, err := fetch.CacheDir()
	if err == nil {
		cache, err = filepath.Abs(cache)
	}
	if err == nil {
		d.dir, err = os.MkdirTemp(b.scratch, "desk")
	}
	if err == nil {
		err = os.Symlink(filepath.Join(cache, "models"), filepath.Join(d.dir, "models"))
	}
	d.err = err
	return d
}

// time returns the seconds from a command's start to its end.
func (d *desk) time(name string, args ...string) float64 {
	if d.err != nil {
		return 0
	}
	command := exec.CommandContext(d.ctx, d.iris, append([]string{name, "--provider", "local"}, args...)...)
	command.Dir, command.Env = d.dir, append(os.Environ(), "IRIS_CACHE="+d.dir)
	start := time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		d.err = fmt.Errorf("iris %s %s: %w\n%s", name, strings.Join(args, " "), err, output)
	}
	return time.Since(start).Seconds()
}

func (b *bench) commands(ctx context.Context) error {
	at := slices.IndexFunc(b.samples, func(s datasets.Sample) bool { return s.Is(conversation) })
	if at < 0 {
		return fmt.Errorf("%s has no %s", b.data, conversation)
	}
	for _, name := range []string{bert.DefaultEmbedder, bert.DefaultReranker, bert.DefaultReader} {
		if _, err := bert.OpenEmbedder(ctx, name, bert.Options{Progress: os.Stderr}); err != nil { // downloads are not timed
			return err
		}
	}
	job := []string{"--data", b.data, "--indices", conversation, "--category", "2", "--db", "memory.db"}
	var cold, repeated, anew, asked, swept []float64
	for round := range commandRounds {
		d := b.newDesk(ctx)
		cold = append(cold, d.time("run", job...))
		for i := range repeats {
			repeated = append(repeated, d.time("run", job...))
			anew = append(anew, d.time("run", append([]string{"--output-dir", fmt.Sprint("again", i)}, job...)...))
			question := b.samples[at].Cases[round*repeats+i].Question.Text
			asked = append(asked, d.time("ask", "--db", "memory.db", "--no-cache", question))
		}
		if d.err != nil {
			return d.err
		}
		d = b.newDesk(ctx)
		if swept = append(swept, d.time("sweep", append([]string{"--ablations"}, job...)...)); d.err != nil {
			return d.err
		}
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
	return nil
}
