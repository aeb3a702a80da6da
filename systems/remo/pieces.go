package remo

import (
	"strings"
	"unicode/utf8"
)

// pieces cuts a text into about equal parts of at most limit bytes, at spaces
// where it can. None is blank.
func pieces(text string, limit int) []string {
	var parts []string
	for text = strings.TrimSpace(text); len(text) > limit; {
		end := len(text) / (len(text)/limit + 1)
		if space := strings.IndexAny(text[end:limit], " \n"); space >= 0 {
			end += space
		} else if space := strings.LastIndexAny(text[:end], " \n"); space > end/2 {
			end = space
		}
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[end]); back++ {
			end--
		}
		parts, text = append(parts, text[:end]), strings.TrimSpace(text[end:])
	}
	if text != "" {
		parts = append(parts, text)
	}
	return parts
}
