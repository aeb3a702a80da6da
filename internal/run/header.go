package run

import (
	"cmp"
	"encoding/json"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/model"
)

// Format is the version of the folder's format that this package writes.
const Format = 1

// UpperBoundNote goes with every score of a run that is marked [Header.UpperBound].
const UpperBoundNote = "it was handed the gold evidence, so it is an upper bound and no memory system's result."

// A Header says how a folder's answers were made.
type Header struct {
	Format int `json:"format"`
	// Name is the folder's name, less any shard. It ends in a digest of all that can change an answer.
	Name string `json:"name"`
	// Label is a short name for tables, such as a sweep's row.
	Label string `json:"label"`
	// Baseline marks the run that its sweep measured the others against.
	Baseline bool  `json:"baseline,omitempty"`
	Build    Build `json:"build"`

	System   string            `json:"system"`
	Strategy string            `json:"strategy,omitempty"`
	Preset   string            `json:"preset"`
	Provider string            `json:"provider"`
	Settings json.RawMessage   `json:"settings"`          // every setting, as a settings file names it
	Models   map[string]string `json:"models"`            // by role
	Prompts  map[string]string `json:"prompts,omitempty"` // the SHA-256 of each template, by file name
	Kernel   string            `json:"kernel"`            // of the in-process models: a SIMD instruction set, or "portable"
	// UpperBound marks a run that was handed the gold evidence, and so measures no memory.
	UpperBound bool `json:"upper_bound,omitempty"`
	// Unranked marks a run whose evidence is in no order of merit, and so has no recall.
	Unranked bool `json:"unranked,omitempty"`
	// Fallbacks names each model that could not be had, and what was done without it.
	Fallbacks []string `json:"fallbacks,omitempty"`

	Data      datasets.Source `json:"data"`
	Selection Selection       `json:"selection"`
	Shard     *Shard          `json:"shard,omitempty"`
	Repeat    int             `json:"repeat,omitempty"` // counts the runs that were asked afresh after the first
	// Series is the Name of the first repeat, and so is the same in all the repeats of a configuration.
	Series string `json:"series,omitempty"`

	// NotIndexed holds, by sample, the IDs of the turns that no search of its memory can return.
	NotIndexed map[string][]string `json:"not_indexed,omitempty"`
	// ResultFiles holds, by sample, the name of its file in another program's format, beside the folder.
	ResultFiles map[string]string `json:"result_files,omitempty"`

	// Complete is true once every selected question has a line and none failed.
	Complete bool `json:"complete"`
	// Seconds and Usage add up over all the attempts at the run, building included.
	Seconds float64 `json:"seconds"`
	Usage   []Usage `json:"usage"`
}

// SetResultFile records the name of a sample's file in another program's format.
func (r *Header) SetResultFile(sample, name string) {
	r.ResultFiles = lo.Assign(r.ResultFiles, map[string]string{sample: name}) // a new map, as copies of the Header share the old
}

// A Build identifies the program.
type Build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitempty"`
	Modified bool   `json:"modified,omitempty"` // the checkout had uncommitted changes
	Go       string `json:"go"`
	Rules    string `json:"rules"` // the version of the local roles' rules and fitted weights
}

// A Selection is the questions that a run is to answer.
type Selection struct {
	Samples  []string `json:"samples"`
	Category string   `json:"category,omitempty"`
	Offset   int      `json:"question_offset,omitempty"`
	Limit    int      `json:"questions_per_case,omitempty"` // 0: no limit
	// Questions holds their IDs in the order of answers.jsonl. A shard lists only its own.
	Questions []string `json:"questions"`
}

// A Shard is one part of a run that is split by conversation. The zero Shard is the whole run.
type Shard struct {
	Index int `json:"index"` // from 0
	Count int `json:"count"`
	// All holds, in a Header, the IDs of the whole run's questions, in order.
	All []string `json:"all_questions"`
}

// Usage counts the calls of one role to one model. Tokens and cost are those of
// the calls that reached the model.
type Usage struct {
	Role         string   `json:"role"`
	Model        string   `json:"model"`
	Calls        int      `json:"calls"`
	Cached       int      `json:"cached_calls"` // answered from the cache; not among Calls
	InputTokens  int      `json:"input_tokens"`
	OutputTokens int      `json:"output_tokens"`
	Estimated    int      `json:"estimated_calls,omitempty"` // calls whose tokens the server did not report
	Adapted      []string `json:"adapted,omitempty"`         // how requests were changed to suit the server
	Blocked      int      `json:"blocked_texts,omitempty"`   // texts that the role went without, as a safety filter stopped them
	Cost         *float64 `json:"cost_usd"`                  // nil if the model's price is unknown
	Served       []string `json:"served,omitempty"`          // what the server called the model

	// What the cached calls took when they were first made, and the cost with no cache at all.
	SavedInput   int      `json:"saved_input_tokens,omitempty"`
	SavedOutput  int      `json:"saved_output_tokens,omitempty"`
	SavedSeconds float64  `json:"saved_seconds,omitempty"`
	UncachedCost *float64 `json:"uncached_cost_usd,omitempty"`
}

// UsageOf returns what a meter has counted.
func UsageOf(meter *model.Meter) (usage []Usage) {
	for _, u := range meter.Usage() {
		usage = append(usage, Usage{
			Role: u.Role, Model: u.Model, Calls: u.Calls, Cached: u.Cached, InputTokens: u.Tokens.Input, OutputTokens: u.Tokens.Output,
			Estimated: u.Estimated, Blocked: u.Blocked, Adapted: u.Adapted, Cost: u.Cost, Served: u.Served,
			SavedInput: u.Saved.Input, SavedOutput: u.Saved.Output, SavedSeconds: u.SavedSeconds, UncachedCost: u.UncachedCost,
		})
	}
	return usage
}

// AddKnown is the sum of two figures, or nil if either is unknown.
func AddKnown(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// SumUsage adds up usage by role and model, and sorts it by them.
func SumUsage(lists ...[]Usage) []Usage {
	sum := []Usage{}
	for _, u := range slices.Concat(lists...) {
		i := slices.IndexFunc(sum, func(s Usage) bool { return s.Role == u.Role && s.Model == u.Model })
		if i < 0 {
			sum = append(sum, u)
			continue
		}
		s := &sum[i]
		s.Calls += u.Calls
		s.Cached += u.Cached
		s.InputTokens += u.InputTokens
		s.OutputTokens += u.OutputTokens
		s.Estimated += u.Estimated
		s.Blocked += u.Blocked
		s.SavedInput += u.SavedInput
		s.SavedOutput += u.SavedOutput
		s.SavedSeconds += u.SavedSeconds
		s.Adapted, s.Served = names.Union(s.Adapted, u.Adapted), names.Union(s.Served, u.Served)
		s.Cost, s.UncachedCost = AddKnown(s.Cost, u.Cost), AddKnown(s.UncachedCost, u.UncachedCost)
	}
	slices.SortFunc(sum, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Model, b.Model))
	})
	return sum
}

// ThisBuild describes the running program, but for its Rules.
func ThisBuild() Build {
	info, _ := debug.ReadBuildInfo()
	info = cmp.Or(info, &debug.BuildInfo{})
	settings := lo.SliceToMap(info.Settings, func(s debug.BuildSetting) (string, string) { return s.Key, s.Value })
	return Build{
		Version: cmp.Or(info.Main.Version, "(devel)"), Go: runtime.Version(),
		Commit: settings["vcs.revision"], Modified: settings["vcs.modified"] == "true",
	}
}
