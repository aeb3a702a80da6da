package lacemem

import (
	"context"
	"math"
	"os"
	"time"
)

// A snapshot that takes in unfinished turns has to be loaded afresh once they are
// finished. A large one therefore leaves them out while another process may
// still be at work on them.
const (
	holdBackTurns = 2000
	holdBackTime  = time.Minute // since the file was last written
)

// acquire returns an up-to-date snapshot with m.mu held for reading.
func (m *Memory) acquire(ctx context.Context) (*snapshot, error) {
	for refreshed := false; ; refreshed = true {
		m.mu.RLock()
		s, err := m.snapshot, ctx.Err()
		current := s != nil
		if current && !refreshed && !m.file.python {
			err = m.file.read(ctx, func(tx *transaction) error {
				// During an Add, only a removal is worth loading half a build for.
				current = s.upToDate(tx.meta) || m.adding.Load() && tx.meta.Generation == s.meta.Generation
				return nil
			})
		}
		if err == nil && current {
			return s, nil
		}
		m.mu.RUnlock()
		if err == nil {
			err = m.refresh(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

// refreshIfLoaded spares a memory that is only being built the cost of a snapshot.
func (m *Memory) refreshIfLoaded(ctx context.Context) error {
	m.mu.RLock()
	loaded := m.snapshot != nil
	m.mu.RUnlock()
	if !loaded {
		return nil
	}
	return m.refresh(ctx)
}

func (m *Memory) dropSnapshot() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot = nil
}

func (m *Memory) refresh(ctx context.Context) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.snapshot
	var added *growth
	err := m.file.read(ctx, func(tx *transaction) (err error) {
		if s != nil && s.upToDate(tx.meta) {
			return nil
		}
		if err := tx.checkEmbedder(m.opts.Embedder, m.opts.EmbedderNamed); err != nil {
			return err
		}
		m.snapshot = nil // until it is whole again
		if s == nil || !s.extendable(tx.meta) {
			s = newSnapshot(m.opts.Embedder != nil && m.opts.Search.Method != MethodRawBM25)
			// The hybrid search weighs a cosine with much else, and cannot tell so small an error.
			s.turnVectors.Compact = m.opts.Search.Method == MethodHybrid
			s.tupleVectors.Compact = s.turnVectors.Compact
		}
		if s.end, err = m.lastToLoad(tx, s); err != nil {
			return err
		}
		g, err := s.load(tx)
		added = &g
		return err
	})
	if err == nil && added != nil {
		s.index(m.opts.Search, *added)
		m.snapshot = s
	}
	return err
}

// allTurns is past the position of any turn, and can still be made a tuple's.
const allTurns = math.MaxInt64/tuplesPerTurn - 1

// lastToLoad is the position of the last turn that s is to take in.
func (m *Memory) lastToLoad(tx *transaction, s *snapshot) (int64, error) {
	if len(s.turns) < holdBackTurns || m.buildFailed.Load() || !m.file.writtenWithin(holdBackTime) {
		return allTurns, nil
	}
	var last int64
	err := tx.Get(&last, `SELECT min(last) FROM (SELECT ?1 AS last
		UNION ALL SELECT min(position) - 1 FROM raw_memory WHERE NOT extracted
		UNION ALL SELECT min(position) - 1 FROM raw_memory WHERE embedding IS NULL AND ?2
		UNION ALL SELECT min(position) / ?3 - 1 FROM memory_index WHERE embedding IS NULL AND ?2)`, allTurns, s.withVectors, tuplesPerTurn)
	return last, err
}

func (f *file) writtenWithin(span time.Duration) bool {
	info, err := os.Stat(f.path)
	return err == nil && time.Since(info.ModTime()).Abs() <= span
}
