package search

import (
	"iter"
	"runtime"
	"sync/atomic"
)

// bytesPerCore of sketches take long enough to pay for waking a core.
const bytesPerCore = 3 << 19

// inShares divides the blocks among as many cores as they are worth. Each takes
// the next block that is free, so a core that wakes late delays no other.
func (x *Vectors) inShares(work func(share iter.Seq[*block])) {
	blocks := x.blocks
	var taken, helping atomic.Int64
	share := func(yield func(*block) bool) {
		for {
			if n := int(taken.Add(1)); n > len(blocks) || !yield(&blocks[n-1]) {
				return
			}
		}
	}
	help := func() {
		helping.Add(1)
		defer helping.Add(-1)
		if int(taken.Load()) < len(blocks) {
			work(share)
		}
	}
	if cores := min(runtime.GOMAXPROCS(0), len(blocks)*blockRows*x.width/bytesPerCore); cores > 1 {
		// One helper is spare: the scheduler holds the newest goroutine back for this core.
		for range cores {
			go help()
		}
	}
	work(share)
	// A helper has at most one block left, which takes less time than parking and waking.
	for helping.Load() > 0 {
		runtime.Gosched()
	}
}
