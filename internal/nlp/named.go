package nlp

import (
	"cmp"
	"slices"
)

// Named returns those of the people whom text names, in order of first mention.
// The first word of a longer name is enough, unless two people share it.
func Named(text string, people []string) []string {
	words := Words(text)
	firstNames := map[string]int{}
	for _, person := range people {
		if name := Words(person); len(name) > 0 {
			firstNames[name[0]]++
		}
	}
	position := map[string]int{}
	var named []string
	for _, person := range people {
		name := Words(person)
		at := IndexRun(words, name)
		if at < 0 && len(name) > 1 && firstNames[name[0]] == 1 && isNameIn(text, name[0]) {
			at = slices.Index(words, name[0])
		}
		// Will is named only where the word is used as a name.
		if at >= 0 && (len(Terms(person)) > 0 || isNameIn(text, name[0])) {
			position[person] = at
			named = append(named, person)
		}
	}
	slices.SortStableFunc(named, func(a, b string) int { return cmp.Compare(position[a], position[b]) })
	return named
}

func isNameIn(text, word string) bool {
	return slices.ContainsFunc(Names(text), func(name string) bool { return slices.Contains(Words(name), word) })
}

// IndexRun returns where run first occurs in words, or -1. An empty run occurs nowhere.
func IndexRun(words, run []string) int {
	for i := 0; len(run) > 0 && i+len(run) <= len(words); i++ {
		if slices.Equal(words[i:i+len(run)], run) {
			return i
		}
	}
	return -1
}

// Subject returns the one of the named people, as [Named] lists them, whom the
// text is about: the first, unless it joins them as in "Ann and Bo".
func Subject(text string, named []string) string {
	if len(named) == 0 || len(named) > 1 && IndexRun(Words(text), Words(named[0]+" and "+named[1])) >= 0 {
		return ""
	}
	return named[0]
}
