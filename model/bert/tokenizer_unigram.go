package bert

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/graphemes"
)

const (
	wordMarker = "▁"
	// unknownPenalty is how far an unknown character scores below the rarest piece.
	unknownPenalty = 10
	// maxClusterBytes is the longest grapheme cluster that is normalised as a whole.
	maxClusterBytes = 5
)

type unigram struct {
	vocabulary   map[string]int32
	scores       []float64 // log probabilities, by ID
	unknown      int32
	unknownScore float64
	longest      int
	charMap      charMap
}

func (u *unigram) split(text string, limit int) (tokens []token) {
	var w normalWord
	room := (limit + 1) * u.longest // bytes of one word
	flush := func() {
		tokens = u.appendPieces(tokens, &w)
		w.reset()
	}
	add := func(normalised string, from origin) {
		for _, r := range normalised {
			if unicode.IsSpace(r) {
				flush()
				continue
			}
			// A huge word is cut once it fills the limit. Its length does not tell
			// that, since any run of unknown characters is one token.
			if len(w.text) > room {
				if len(u.appendPieces(tokens, &w)) > limit {
					flush()
				} else {
					room *= 2
				}
			}
			if len(w.text) == 0 {
				w.add(wordMarker, from)
			}
			w.add(string(r), from)
		}
	}
	for clusters := graphemes.FromString(text); len(tokens) < limit && clusters.Next(); {
		at, end := clusters.Start(), clusters.End()
		if replacement, ok := u.charMap.lookUp(text[at:end]); ok && end-at <= maxClusterBytes {
			_, size := utf8.DecodeRuneInString(text[at:end])
			add(replacement, origin{at, at + size}) // as in WordPiece, without its combining marks
			continue
		}
		for at < end && len(tokens) < limit {
			_, size := utf8.DecodeRuneInString(text[at:end])
			char, _ := u.charMap.lookUp(text[at : at+size])
			add(char, origin{at, at + size})
			at += size
		}
	}
	flush()
	return tokens
}

// appendPieces covers w with its likeliest pieces, by the Viterbi algorithm.
func (u *unigram) appendPieces(tokens []token, w *normalWord) []token {
	type step struct {
		score   float64
		from    int
		id      int32
		reached bool
	}
	best := make([]step, len(w.text)+1)
	for from := 0; from < len(w.text); {
		_, size := utf8.DecodeRune(w.text[from:])
		for to := from + size; to <= min(len(w.text), from+max(size, u.longest)); to++ {
			s := step{score: best[from].score + u.unknownScore, from: from, id: u.unknown, reached: true}
			if id, ok := u.vocabulary[string(w.text[from:to])]; ok {
				s.id, s.score = id, best[from].score+u.scores[id]
			} else if to > from+size {
				continue
			}
			if !best[to].reached || s.score > best[to].score {
				best[to] = s
			}
		}
		from += size
	}
	before := len(tokens)
	for to := len(w.text); to > 0; {
		id, from := best[to].id, best[to].from
		for id == u.unknown && from > 0 && best[from].id == u.unknown {
			from = best[from].from
		}
		tokens, to = append(tokens, w.token(id, from, to)), from
	}
	slices.Reverse(tokens[before:])
	return tokens
}

// A charMap is SentencePiece's compiled normaliser: a double-array trie whose
// values are offsets into NUL-terminated replacements.
type charMap struct{ trie, replacements []byte }

func newCharMap(data []byte) (charMap, error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return charMap{}, errors.New("the normaliser's character map is missing or cut short")
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return charMap{data[4:end], data[end:]}, nil
}

// lookUp returns the replacement for the shortest prefix of s that has one, or else s.
func (m charMap) lookUp(s string) (string, bool) {
	const label, hasLeaf, value = 1<<31 | 0xff, 1 << 8, 1<<31 - 1
	children := func(unit uint32) uint32 { return unit >> 10 << (unit & (1 << 9) >> 6) }
	at := children(m.unit(0))
	for i := 0; i < len(s) && s[i] != 0; i++ {
		at ^= uint32(s[i])
		unit := m.unit(at)
		if unit&label != uint32(s[i]) {
			break
		}
		if at ^= children(unit); unit&hasLeaf != 0 {
			start := min(int(m.unit(at)&value), len(m.replacements))
			replacement, _, _ := bytes.Cut(m.replacements[start:], []byte{0})
			return string(replacement), true
		}
	}
	return s, false
}

func (m charMap) unit(i uint32) uint32 {
	if i >= uint32(len(m.trie)/4) {
		return 0
	}
	return binary.LittleEndian.Uint32(m.trie[4*i:])
}
