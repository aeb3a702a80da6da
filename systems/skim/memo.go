package skim

import "sync"

// A memo keeps results, and starts afresh when it is full.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, limit int, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	m.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= limit {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value, nil
}
