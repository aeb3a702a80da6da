package search

import (
	"slices"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

func TestOrder(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2021, 3, n, 0, 0, 0, 0, time.UTC) }
	var o Order
	for _, doc := range []struct {
		session string
		at      time.Time
	}{{"b", day(5)}, {"c", time.Time{}}, {"a", day(2)}, {"b", day(4)}, {"a", time.Time{}}, {"b", day(5)}, {"a", day(1)}} {
		o.Add(memory.Turn{Session: doc.session, At: doc.at})
		o.Rank(0) // sorting in between changes nothing
	}
	want := [][]int32{{6, 2, 4}, {3, 0, 5}, {1}}
	var got [][]int32
	for _, n := range o.inSequence() {
		got = append(got, o.sessions[n].docs)
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("the sessions are %v, want %v", got, want)
	}
	for rank, doc := range slices.Concat(want...) {
		if got := o.Rank(int(doc)); got != rank {
			t.Errorf("document %d has the rank %d, want %d", doc, got, rank)
		}
	}
	if before, ok := o.Beside(0, -1); !ok || before != 3 {
		t.Errorf("before document 0 is %d (%v), want 3", before, ok)
	}
	if _, ok := o.Beside(4, 1); ok {
		t.Error("the last document of a session has one after it")
	}
}
