package run

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
)

// maxShards is far above any cluster's array size.
const maxShards = 100_000

func (s Shard) valid() bool { return 0 <= s.Index && s.Index < s.Count && s.Count <= maxShards }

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
	if indexErr != nil || countErr != nil || !(Shard{Index: i, Count: n}).valid() {
		return Shard{}, fmt.Errorf("--shard takes I/N with I from 0 to N-1, auto, or auto/N; %q is none of them", strings.TrimSuffix(index+"/"+count, "/"))
	}
	return Shard{Index: i, Count: n}, nil
}

func scheduledShard(givenCount string, getenv func(string) string) (index, count string, err error) {
	task := getenv("SLURM_ARRAY_TASK_ID")
	index, count = getenv("JOB_COMPLETION_INDEX"), cmp.Or(givenCount, getenv("JOB_COMPLETIONS"))
	switch {
	case task != "" && givenCount != "":
		return task, givenCount, nil // lets a few failed tasks be submitted again
	case task != "":
		return slurmShard(getenv)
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
	return lo.Filter(items, func(_ T, i int) bool { return s.Count == 0 || i%s.Count == s.Index })
}

// Merge joins the shards that lie in or at the given paths into the folders
// that unsharded runs would have left, beside each run's first shard. It writes
// nothing unless every shard of every run is there and has tried all its questions.
func Merge(paths []string) ([]*Log, error) {
	byRun, err := findShards(paths)
	if err != nil {
		return nil, err
	}
	var splits [][]*Log
	for _, name := range slices.Sorted(maps.Keys(byRun)) {
		split, err := wholeSplit(byRun[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w%s", name, err, strayShard(byRun, name))
		}
		splits = append(splits, split)
	}
	return lo.MapErr(splits, func(split []*Log, _ int) (*Log, error) { return join(split) })
}

// strayShard describes a run that has only shards which the named one lacks, as it was probably meant to be the same.
func strayShard(byRun map[string][]*Log, name string) string {
	index := func(log *Log, _ int) int { return log.Run.Shard.Index }
	for _, other := range slices.Sorted(maps.Keys(byRun)) {
		if lo.None(lo.Map(byRun[name], index), lo.Map(byRun[other], index)) {
			ours, theirs := byRun[name][0].Run.configuration(), byRun[other][0].Run.configuration()
			differing := lo.Filter(lo.UniqKeys(ours, theirs), func(key string, _ int) bool { return !reflect.DeepEqual(ours[key], theirs[key]) })
			slices.Sort(differing)
			return fmt.Sprintf("; %s is of another configuration, which differs in %s", byRun[other][0].Dir, cmp.Or(strings.Join(differing, ", "), "its databases"))
		}
	}
	return ""
}

// configuration holds, by name, what the shards of a run would have in common.
func (r Header) configuration() map[string]any {
	var settings map[string]any
	_ = json.Unmarshal(r.Settings, &settings) // they were read as JSON
	others := map[string]any{"models": r.Models, "prompts": r.Prompts, "data": r.Data.SHA256, "rules": r.Build.Rules, "repeat": r.Repeat}
	return lo.Assign(lo.OmitByKeys(settings, []string{"shard", "output_dir"}), others)
}

// findShards returns the shards by their run's name.
func findShards(paths []string) (map[string][]*Log, error) {
	byRun := map[string][]*Log{}
	for _, path := range paths {
		dirs, err := Find(path)
		if err != nil {
			return nil, err
		}
		for _, dir := range dirs {
			log, err := Read(dir)
			if err != nil {
				return nil, err
			}
			if s := log.Run.Shard; s != nil && s.valid() {
				byRun[log.Run.Name] = append(byRun[log.Run.Name], log)
			}
		}
	}
	if len(byRun) == 0 {
		return nil, fmt.Errorf("no shard is in %s: shards are the folders that --shard leaves", names.List(paths, maxListed))
	}
	return byRun, nil
}

// wholeSplit returns a shard of each index. A run may have been split more than
// once, into different numbers of shards. Any whole split will do, but one without failures is preferred.
func wholeSplit(shards []*Log) (best []*Log, err error) {
	byCount := lo.GroupBy(shards, func(log *Log) int { return log.Run.Shard.Count })
	for _, count := range slices.Sorted(maps.Keys(byCount)) {
		split := make([]*Log, count)
		for _, log := range byCount[count] {
			if i := log.Run.Shard.Index; split[i] == nil || log.Run.Complete || len(log.Records) > len(split[i].Records) {
				split[i] = log
			}
		}
		if err = checkSplit(split); err == nil && (best == nil || Failures(best...) != nil) {
			best = split
		}
	}
	return best, lo.Ternary(best == nil, err, nil)
}

func checkSplit(shards []*Log) error {
	var missing []string
	answered := 0
	for i, log := range shards {
		switch {
		case log == nil:
			missing = append(missing, fmt.Sprintf("%d/%d", i, len(shards)))
		case len(log.Records) < len(log.Run.Selection.Questions):
			return fmt.Errorf("shard %d/%d has unanswered questions: run it again", i, len(shards))
		default:
			answered += len(log.Records)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("missing shard %s", names.List(missing, maxListed))
	}
	if answered != len(shards[0].Run.Shard.All) {
		return errors.New("the shards do not add up to the run's questions")
	}
	return nil
}

func join(shards []*Log) (*Log, error) {
	header := shards[0].Run
	header.Selection.Questions, header.Shard = header.Shard.All, nil
	if filepath.Base(header.Name) != header.Name || !filepath.IsLocal(header.Name) {
		return nil, fmt.Errorf("%s: %q is not a folder's name", shards[0].Dir, header.Name)
	}
	details := map[string]Detail{}
	for _, shard := range shards {
		part, err := ReadDetails(shard.Dir)
		if err != nil {
			return nil, err
		}
		maps.Copy(details, part)
	}

	folder, err := Open(filepath.Join(shards[0].Dir, "..", header.Name), header, false)
	if err != nil {
		return nil, err
	}
	run := &folder.run
	run.Seconds, run.Usage = 0, nil
	for _, shard := range shards {
		for _, r := range shard.Records {
			if !r.Failed() || !folder.answered(r.id()) {
				folder.records[r.id()] = r
			} else if detail, ok := folder.details[r.id()]; ok {
				details[r.id()] = detail // the merged run has tried it again since
			}
		}
		run.Seconds, run.Usage = run.Seconds+shard.Run.Seconds, SumUsage(run.Usage, shard.Run.Usage)
		run.NotIndexed, run.ResultFiles = lo.Assign(run.NotIndexed, shard.Run.NotIndexed), lo.Assign(run.ResultFiles, shard.Run.ResultFiles)
	}
	folder.details = details
	err = folder.Close()
	log, _ := folder.Log()
	return log, err
}

// SampleIDs lists the samples' IDs in order.
func SampleIDs(samples []datasets.Sample) []string {
	return lo.Map(samples, func(s datasets.Sample, _ int) string { return s.ID })
}

func questionIDs(samples []datasets.Sample) []string {
	return lo.Map(datasets.Cases(samples...), func(c datasets.Case, _ int) string { return c.ID })
}

// maxListed keeps a message short when the data has hundreds of samples.
const maxListed = 20

// Describe completes a header with the questions, the shard, the build and the
// name. The name changes with the header's data, selection and repeat, the user's label, and
// configuration, which must stand for everything else that can change an answer.
func Describe(h Header, label, configuration string, samples []datasets.Sample, shard Shard) Header {
	rules := h.Build.Rules
	h.Build = ThisBuild()
	h.Build.Rules = rules
	h.Selection.Samples, h.Selection.Questions = SampleIDs(samples), questionIDs(samples)

	subject := fmt.Sprintf("%d-samples", len(samples))
	if len(samples) == 1 {
		subject = samples[0].ID
	}
	if h.Selection.Category != "" {
		subject += "-cat" + h.Selection.Category
	}
	if label != "" {
		subject, configuration = names.File(label)+"_"+subject, names.Digest(label, configuration)
	}
	name := func(repeat int) string {
		digest := names.Digest(Format, configuration, h.Data.SHA256, h.Selection, repeat)
		return names.File(subject) + "_" + h.System + "-" + h.Preset + "-" + h.Provider + "_" + digest
	}
	h.Name, h.Series = name(h.Repeat), name(0)

	if shard.Count > 0 {
		shard.All, h.Shard = h.Selection.Questions, &shard
		h.Selection.Questions = questionIDs(Part(samples, shard))
	}
	return h
}

func folderName(h Header) string {
	if h.Shard == nil {
		return h.Name
	}
	return fmt.Sprintf("%s%s%d-of-%d", h.Name, ShardMark, h.Shard.Index, h.Shard.Count)
}
