package asking

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/memory"
)

// SpeakerNamed returns the one speaker whose name, or first name, is name in
// any case. If there is no such one, it returns name.
func SpeakerNamed(speakers []string, name string) string {
	matches := slices.DeleteFunc(slices.Clone(speakers), func(s string) bool {
		first, _, _ := strings.Cut(s, " ")
		return !strings.EqualFold(s, name) && !strings.EqualFold(first, name)
	})
	if len(matches) == 1 {
		return matches[0]
	}
	return name
}

// LikelyUser returns the speaker who is called "user" or the like, or else the
// only one who is no assistant, or else "".
func LikelyUser(speakers []string) string {
	for _, name := range []string{"user", "me", "you", "human"} {
		if i := slices.IndexFunc(speakers, func(s string) bool { return strings.EqualFold(s, name) }); i >= 0 {
			return speakers[i]
		}
	}
	if people := slices.DeleteFunc(slices.Clone(speakers), memory.IsAssistant); len(people) == 1 {
		return people[0]
	}
	return ""
}
