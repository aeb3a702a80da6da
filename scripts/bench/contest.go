package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	turnSeconds = 0.15
	// rest lets one contender's idle threads stop spinning before the next starts.
	rest = 100 * time.Millisecond
)

// An entrant is a command that follows the protocol of package contender.
type entrant struct {
	name      string
	args, env []string
	tolerance float64 // how far its answer may lie from the first entrant's
}

func (b *bench) ours(part string, args ...string) entrant {
	return entrant{name: "EviMem", args: append([]string{filepath.Join(b.work, "bench"), "-contend", part}, args...)}
}

func (b *bench) python(name, engine string, tolerance float64, args ...string) entrant {
	command := []string{filepath.Join(b.work, "python", "bin", "python"), b.peers, engine}
	return entrant{name: name, args: append(command, args...), tolerance: tolerance}
}

// A runner is an entrant that has started.
type runner struct {
	command *exec.Cmd
	in      io.WriteCloser
	out     *json.Decoder
}

func (e entrant) start(ctx context.Context, threads int) (r runner, err error) {
	r.command = exec.CommandContext(ctx, e.args[0], e.args[1:]...)
	r.command.Stderr, r.command.Env = os.Stderr, append(os.Environ(), e.env...)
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

// contest checks that the entrants agree, lets them take turns, and returns each one's median seconds.
func contest(ctx context.Context, entrants []entrant, threads, rounds int) ([]float64, error) {
	runners, answers := make([]runner, len(entrants)), make([][]float64, len(entrants))
	for i, e := range entrants {
		r, err := e.start(ctx, threads)
		if err != nil {
			return nil, err
		}
		defer r.stop()
		if err := r.out.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("%s gave no answer: %w", e.name, err)
		}
		near := func(x, y float64) bool { return math.Abs(x-y) <= e.tolerance }
		if len(answers[i]) == 0 || !slices.EqualFunc(answers[i], answers[0], near) {
			return nil, fmt.Errorf("%s answers %.4g, but %s answers %.4g", e.name, answers[i], entrants[0].name, answers[0])
		}
		runners[i] = r
	}
	times := make([][]float64, len(entrants))
	for range rounds {
		for i, r := range runners {
			time.Sleep(rest)
			fmt.Fprintln(r.in, turnSeconds)
			var seconds float64
			if err := r.out.Decode(&seconds); err != nil {
				return nil, fmt.Errorf("%s gave no time: %w", entrants[i].name, err)
			}
			times[i] = append(times[i], seconds)
		}
	}
	medians := make([]float64, len(entrants))
	for i := range medians {
		medians[i] = median(times[i])
	}
	return medians, nil
}

// against lists the peers' times, each with its ratio to ours.
func against(ours float64, peers []entrant, times []float64) string {
	var cells []string
	for i, peer := range peers {
		cells = append(cells, fmt.Sprintf("%s %s (%.2f×)", peer.name, duration(times[i]), times[i]/ours))
	}
	return strings.Join(cells, ", ")
}
