package cache

// entryOverhead is roughly what a map spends on an entry besides its value.
const entryOverhead = 100

// recent holds the entries used last, in two generations: when the young one
// has half of the limit, the old one is dropped whole.
type recent struct {
	limit, youngBytes int
	young, old        map[key][]byte
}

func (r *recent) get(k key) []byte {
	if value, ok := r.young[k]; ok {
		return value
	}
	value, ok := r.old[k]
	if ok {
		r.put(k, value)
	}
	return value
}

func (r *recent) put(k key, value []byte) {
	if r.young == nil || r.youngBytes >= r.limit/2 {
		r.old, r.young, r.youngBytes = r.young, make(map[key][]byte), 0
	}
	r.young[k] = value
	r.youngBytes += len(value) + entryOverhead
}
