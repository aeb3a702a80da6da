package bert

import (
	"cmp"
	"container/heap"
	"fmt"
	"regexp"
	"unicode"
	"unicode/utf8"
)

// wordRule is GPT-2's: a contraction, a run of letters, of digits or of other
// signs with the space before it, or a run of white space.
const wordRule = `^(?:'(?:s|t|re|ve|m|ll|d)| ?\pL+| ?\pN+| ?[^\t-\r\x85\pZ\pL\pN]+|[\t-\r\x85\pZ]+)`

// A merge joins two neighbouring tokens. The lowest rank goes first.
type merge struct{ rank, id int32 }

type bytePairs struct {
	word    *regexp.Regexp
	bytes   [256]int32
	merges  map[[2]int32]merge
	longest int
}

func newBytePairs(vocabulary map[string]int32, pairs []mergePair) (*bytePairs, error) {
	p := &bytePairs{word: regexp.MustCompile(wordRule), merges: make(map[[2]int32]merge, len(pairs)), longest: longestKey(vocabulary)}
	// The vocabulary spells unprintable bytes with the characters from U+0100 on.
	standIn := rune(0x100)
	for b := range rune(256) {
		char := b
		if b == ' ' || !unicode.IsPrint(b) {
			char = standIn
			standIn++
		}
		id, ok := vocabulary[string(char)]
		if !ok {
			return nil, fmt.Errorf("the vocabulary lacks byte %#x", b)
		}
		p.bytes[b] = id
	}
	for rank, pair := range pairs {
		left, hasLeft := vocabulary[pair[0]]
		right, hasRight := vocabulary[pair[1]]
		both, hasBoth := vocabulary[pair[0]+pair[1]]
		if !hasLeft || !hasRight || !hasBoth {
			return nil, fmt.Errorf("the merge %q is not in the vocabulary", pair)
		}
		p.merges[[2]int32{left, right}] = merge{int32(rank), both}
	}
	return p, nil
}

func (p *bytePairs) split(text string, limit int) (tokens []token) {
	// No token is longer than p.longest, so the rest of a huge text cannot be reached.
	text = text[:min(len(text), (limit+1)*p.longest)]
	for at := 0; at < len(text) && len(tokens) < limit; {
		word := p.word.FindString(text[at:])
		if last, size := utf8.DecodeLastRuneInString(word); unicode.IsSpace(last) && len(word) > size && at+len(word) < len(text) {
			word = word[:len(word)-size] // the last space goes with what follows
		}
		symbols := p.join(word)
		for i := 0; i < len(symbols); i = symbols[i].next {
			t := token{ID: symbols[i].id, Start: at + i, End: at + symbols[i].next, Continues: i > 0}
			for t.Start < t.End && text[t.Start] == ' ' {
				t.Start++
			}
			if t.Start < t.End {
				t.Start, _ = charAround(text, t.Start)
				_, t.End = charAround(text, t.End-1)
			}
			tokens = append(tokens, t)
		}
		at += len(word)
	}
	return tokens
}

// charAround returns the extent of the character that holds byte i.
func charAround(text string, i int) (start, end int) {
	for start = i; start >= max(0, i-utf8.UTFMax+1); start-- {
		if _, size := utf8.DecodeRuneInString(text[start:]); size > 1 && start+size > i {
			return start, start + size
		}
	}
	return i, i + 1
}

// A symbol is a token in a linked list, stored at the index of its first byte.
type symbol struct {
	id         int32 // negative once merged into the symbol before
	prev, next int
}

// A queuedMerge is a merge that was possible at an index when it was queued.
type queuedMerge struct {
	merge
	at int
}

// join applies merges in order of rank and then position, from a heap, so
// that a huge word does not take quadratic time.
func (p *bytePairs) join(word string) (symbols []symbol) {
	var queue mergeQueue
	mergeAt := func(at int) (merge, bool) {
		if at < 0 || symbols[at].next == len(symbols) {
			return merge{}, false
		}
		found, ok := p.merges[[2]int32{symbols[at].id, symbols[symbols[at].next].id}]
		return found, ok
	}
	offer := func(at int) {
		if found, ok := mergeAt(at); ok {
			heap.Push(&queue, queuedMerge{found, at})
		}
	}
	for i := range len(word) {
		symbols = append(symbols, symbol{p.bytes[word[i]], i - 1, i + 1})
		offer(i - 1)
	}
	for len(queue) > 0 {
		c := heap.Pop(&queue).(queuedMerge)
		if now, ok := mergeAt(c.at); !ok || now != c.merge {
			continue
		}
		left := &symbols[c.at]
		right := &symbols[left.next]
		left.id, left.next, right.id = c.id, right.next, -1
		if left.next < len(word) {
			symbols[left.next].prev = c.at
		}
		offer(left.prev)
		offer(c.at)
	}
	return symbols
}

// mergeQueue implements heap.Interface.
type mergeQueue []queuedMerge

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(c any)   { *q = append(*q, c.(queuedMerge)) }

func (q mergeQueue) Less(i, j int) bool {
	return cmp.Or(int(q[i].rank-q[j].rank), q[i].at-q[j].at) < 0
}

func (q *mergeQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
