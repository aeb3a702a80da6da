package longmemeval_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/longmemeval"
	"github.com/evimem-go/evimem/memory"
)

func TestEveryTurnIsReadUnderItsOwnName(t *testing.T) {
	type object = map[string]any
	testenv.Seed(t)
	rapid.Check(t, func(r *rapid.T) {
		var ids, dates, evidence []string
		var sessions [][]object
		want := map[string]string{}
		for s := range rapid.IntRange(1, 12).Draw(r, "sessions") {
			at := time.Unix(60*rapid.Int64Range(0, 5e7).Draw(r, "minutes"), 0).UTC()
			ids, dates, sessions = append(ids, fmt.Sprint("answer", s)), append(dates, at.Format("2006/01/02 (Mon) 15:04")), append(sessions, nil)
			for i, text := range rapid.SliceOfN(rapid.StringN(1, 8, -1), 1, 3).Draw(r, "texts") {
				name, hasAnswer := fmt.Sprint(ids[s], "_", i+1), rapid.Bool().Draw(r, "evidence")
				sessions[s] = append(sessions[s], object{"role": "user", "content": text, "has_answer": hasAnswer})
				if want[name] = fmt.Sprint(at, text); hasAnswer {
					evidence = append(evidence, name)
				}
			}
		}
		text, _ := json.Marshal(object{
			"question_id": "q", "question_type": "multi-session", "question": "Which?", "answer": "red",
			"haystack_session_ids": ids, "haystack_dates": dates, "haystack_sessions": sessions,
		})
		sample := load(t, save(t, string(text)))[0]
		h, got := history(t, sample), map[string]string{}
		for _, turn := range h.Turns {
			got[h.Name(turn.ID)] = fmt.Sprint(turn.At, turn.Text)
		}
		slices.Sort(evidence)
		if diff := cmp.Diff(want, got) + cmp.Diff(evidence, slices.Sorted(slices.Values(sample.Cases[0].Gold.Turns))); diff != "" {
			r.Fatal(diff)
		}
		checkHistory(r, h)
	})
}

var opaqueID = regexp.MustCompile(`^S\d+:\d+$`)

// checkHistory wants the turns in order of time, under distinct IDs that give nothing away.
func checkHistory(t interface{ Fatalf(string, ...any) }, h datasets.History) {
	if !slices.IsSortedFunc(h.Turns, func(a, b memory.Turn) int { return a.At.Compare(b.At) }) {
		t.Fatalf("out of order: %+v", h.Turns)
	}
	seen := map[string]bool{}
	for _, turn := range h.Turns {
		if seen[turn.ID] || !opaqueID.MatchString(turn.ID) || turn.Speaker == "" || turn.Speaker != strings.TrimSpace(turn.Speaker) {
			t.Fatalf("a system would be given %+v", turn)
		}
		seen[turn.ID] = true
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(one)
	f.Add("[" + one + "," + two + "]")
	f.Add(strings.ReplaceAll(one, `"user"`, `" User "`))
	f.Fuzz(func(t *testing.T, text string) {
		file, err := longmemeval.Load(save(t, text))
		if (err == nil) == (len(file.Samples) == 0) || err != nil && strings.Contains(err.Error(), "\n") {
			t.Fatalf("got %d samples and the error %q", len(file.Samples), err)
		}
		for _, s := range slices.Backward(file.Samples) { // so that the file is read again from its start
			checkHistory(t, history(t, s))
			if c := s.Cases[0]; c.ID == "" || c.Gold.Rule == "" || c.Gold.Unanswerable != (c.Gold.Answer == "") {
				t.Fatalf("%+v cannot be scored", c)
			}
		}
	})
}
