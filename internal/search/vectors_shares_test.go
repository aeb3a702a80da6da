package search

import (
	"iter"
	"runtime"
	"sync/atomic"
	"testing"
)

func TestSharesCoverEachBlockOnceBeforeReturning(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	x := &Vectors{width: bytesPerCore, blocks: make([]block, 8)}
	for range 2000 {
		var finished atomic.Int64
		x.inShares(func(share iter.Seq[*block]) {
			var seen int64
			for range share {
				seen++
				runtime.Gosched() // lets the helpers in, and some of them in too late
			}
			finished.Add(seen)
		})
		if got := finished.Load(); got != int64(len(x.blocks)) {
			t.Fatalf("%d of %d blocks were finished", got, len(x.blocks))
		}
	}
}
