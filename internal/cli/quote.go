package cli

import (
	"regexp"
	"strings"
	"unicode"
)

// oneLine keeps text from a file or a server from breaking lines or steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

var plainWord = regexp.MustCompile(`^[\w./=:+,@-]+$`)

// shellWord writes a path so that a printed command can be pasted.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
