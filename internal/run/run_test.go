package run

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// obedient is a system that does what each question says.
type obedient struct{ memory.System }

func (obedient) Close() error { return nil }

func (obedient) Ask(_ context.Context, q memory.Question) (memory.Answer, error) {
	switch q.Text {
	case "panic":
		panic("told to")
	case "fail":
		return memory.Answer{Text: "half an answer"}, errors.New("told to")
	case "stop":
		return memory.Answer{}, model.ErrQuota
	}
	return memory.Answer{Text: "done"}, nil
}

func TestOnlyAFatalErrorStopsTheRun(t *testing.T) {
	sample := datasets.Sample{ID: "../s"}
	for _, text := range []string{"panic", "fail", "answer", "stop", "never asked"} {
		sample.Cases = append(sample.Cases, datasets.Case{ID: text, Question: memory.Question{Text: text}})
	}
	samples, out := []datasets.Sample{sample}, t.TempDir()
	log, err := Run(t.Context(), Job{
		OutputDir: out, Header: Describe(Header{}, "", "", samples, Shard{}), Samples: samples, Concurrency: 1, Progress: NewProgress(io.Discard),
		Open: func(context.Context, string, []memory.Turn) (memory.System, []string, error) {
			return obedient{}, nil, nil
		},
	})
	if !errors.Is(err, model.ErrQuota) {
		t.Fatalf("got %v", err)
	}
	var got []string
	for _, r := range log.Records {
		got = append(got, r.Hypothesis+"|"+r.Error)
	}
	if want := "|internal error: told to, |told to, done|"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if dirs, _ := Find(out); len(dirs) != 1 {
		t.Errorf("the folder %s is not in the output folder", log.Dir)
	}
}

func TestARecordNamesEveryTurnAsTheDataDoes(t *testing.T) {
	found := []memory.Evidence{{ID: "e", Turns: []memory.Turn{{ID: "hidden turn", Session: "hidden session"}}}}
	history := datasets.History{Names: map[string]string{"hidden turn": "t", "hidden session": "s"}}
	record := recorder{history}.record("q", memory.Question{}, memory.Answer{
		Evidence: found, Rounds: []memory.Round{{Pool: found, Searches: []memory.Search{{Found: found}}}},
	})
	var line strings.Builder
	check(t, encoder(&line).Encode(record))
	if got := line.String(); strings.Contains(got, "hidden") || strings.Count(got, `"t"`) != 4 || !strings.Contains(got, `["s"]`) {
		t.Errorf("got %s", got)
	}
}

func TestParseShard(t *testing.T) {
	for _, c := range []struct {
		text, env string
		want      [2]int // zero for an error
	}{
		{"1/3", "", [2]int{1, 3}},
		{"3/3", "", [2]int{}},
		{"-1/3", "", [2]int{}},
		{"0/0", "", [2]int{}},
		{"2", "", [2]int{}},
		{"auto", "", [2]int{}},
		{"auto", "ID=0 COUNT=4 MIN=0 MAX=3 STEP=1", [2]int{0, 4}},
		{"auto", "ID=4 COUNT=4 MIN=1 MAX=4", [2]int{3, 4}},
		{"auto", "ID=5 COUNT=4 MIN=1 MAX=7 STEP=2", [2]int{2, 4}},
		{"auto", "ID=1 COUNT=2", [2]int{1, 2}},
		{"auto", "ID=2 COUNT=3 MIN=1 MAX=7 STEP=1", [2]int{}},
		{"auto/10", "ID=7 COUNT=1 MIN=7 MAX=7", [2]int{7, 10}},
		{"auto", "JOB_COMPLETION_INDEX=2", [2]int{}},
		{"auto/5", "JOB_COMPLETION_INDEX=2", [2]int{2, 5}},
		{"auto", "JOB_COMPLETION_INDEX=2 JOB_COMPLETIONS=3", [2]int{2, 3}},
	} {
		env := map[string]string{}
		for _, pair := range strings.Fields(c.env) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		got, err := ParseShard(c.text, func(name string) string { return env[strings.TrimPrefix(name, "SLURM_ARRAY_TASK_")] })
		if [2]int{got.Index, got.Count} != c.want || (err != nil) != (c.want == [2]int{}) {
			t.Errorf("%s with %s: got %v, %v; want %v", c.text, c.env, got, err, c.want)
		}
	}
}
