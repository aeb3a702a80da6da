package run

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one of Count parts of a job. The zero Shard is the whole job.
type Shard struct{ Index, Count int }

// maxShards is far above any cluster's array size.
const maxShards = 100_000

// ParseShard reads I/N, or "auto" for the index that Slurm or Kubernetes put
// in the environment. Kubernetes does not tell the count, so it takes auto/N.
func ParseShard(text string, getenv func(string) string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	index, count, _ := strings.Cut(text, "/")
	if index == "auto" {
		var err error
		if index, count, err = scheduledShard(count, getenv); err != nil {
			return Shard{}, fmt.Errorf("--shard %s: %w", text, err)
		}
	}
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 0 || i >= n || n > maxShards {
		return Shard{}, fmt.Errorf("--shard takes I/N with I from 0 to N-1, auto, or auto/N; %q is none of them", strings.TrimSuffix(index+"/"+count, "/"))
	}
	return Shard{i, n}, nil
}

func scheduledShard(givenCount string, getenv func(string) string) (index, count string, err error) {
	if task := getenv("SLURM_ARRAY_TASK_ID"); task != "" {
		if givenCount != "" {
			return task, givenCount, nil // lets a few failed tasks be submitted again
		}
		return slurmShard(getenv)
	}
	index, count = getenv("JOB_COMPLETION_INDEX"), givenCount
	if count == "" {
		count = getenv("JOB_COMPLETIONS")
	}
	switch {
	case index == "":
		err = errors.New("neither SLURM_ARRAY_TASK_ID nor JOB_COMPLETION_INDEX is set, so this is no Slurm array task or indexed Kubernetes job")
	case count == "":
		err = errors.New("an indexed Kubernetes job is not told its number of completions: write auto/N, or set JOB_COMPLETIONS")
	}
	return index, count, err
}

// slurmShard numbers an array's tasks from 0, whatever its first index and step.
func slurmShard(getenv func(string) string) (index, count string, err error) {
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(getenv("SLURM_ARRAY_TASK_" + name)); err == nil {
			return n
		}
		return otherwise
	}
	n, first, step := number("COUNT", 0), number("MIN", 0), max(number("STEP", 1), 1)
	if n < 1 {
		return "", "", errors.New("SLURM_ARRAY_TASK_COUNT is not set: write auto/N")
	}
	if last := first + (n-1)*step; number("MAX", last) != last {
		return "", "", errors.New("the array's indices are unevenly spaced: write auto/N, which takes each index as a shard's number")
	}
	return strconv.Itoa((number("ID", first-step) - first) / step), strconv.Itoa(n), nil
}

// Part deals items out like cards and returns the shard's hand.
func Part[T any](items []T, s Shard) []T {
	if s.Count == 0 {
		return items
	}
	var part []T
	for i := s.Index; i < len(items); i += s.Count {
		part = append(part, items[i])
	}
	return part
}
