package porter

// A word is held as runes because NLTK counts characters, not bytes.
type word []rune

func (w word) cut(n int) word { return w[:len(w)-n] }

// endsWith takes an ASCII suffix.
func (w word) endsWith(suffix string) bool {
	offset := len(w) - len(suffix)
	if offset < 0 {
		return false
	}
	for i := len(suffix) - 1; i >= 0; i-- {
		if w[offset+i] != rune(suffix[i]) {
			return false
		}
	}
	return true
}

// isConsonant classifies r. A y is a vowel only after a consonant.
func isConsonant(r rune, afterConsonant bool) bool {
	switch r {
	case 'a', 'e', 'i', 'o', 'u':
		return false
	case 'y':
		return !afterConsonant
	}
	return true
}

func (w word) consonant(i int) bool {
	c := false
	for _, r := range w[:i+1] {
		c = isConsonant(r, c)
	}
	return c
}

func (w word) hasVowel() bool {
	c := false
	for _, r := range w {
		if c = isConsonant(r, c); !c {
			return true
		}
	}
	return false
}

// measure counts the places where a consonant follows a vowel.
func (w word) measure() int {
	m, previous := 0, false
	for i, r := range w {
		c := isConsonant(r, previous)
		if c && i > 0 && !previous {
			m++
		}
		previous = c
	}
	return m
}

// endsShort reports whether the last syllable is short, as in "hop" or "ax".
func (w word) endsShort() bool {
	n := len(w)
	if n < 2 || !w.consonant(n-1) || w.consonant(n-2) {
		return false
	}
	return n == 2 || w.consonant(n-3) && w[n-1] != 'w' && w[n-1] != 'x' && w[n-1] != 'y'
}
