package cli

import (
	"regexp"
	"strings"
)

// secretFlags are the flags whose values no message may repeat.
var secretFlags = []string{"api-key", "token"}

// keyLike matches the keys of the well-known providers, also straight after a flag's name.
var keyLike = regexp.MustCompile(`(\b|key|token)(?:sk-|AIza|gsk_|xai-|hf_)[\w-]{16,}`)

// A maskedError is an error whose text has lost its keys.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }

// withoutKeys hides a key that was typed in the wrong place, and so came to be
// quoted as an argument, a flag, a value or a file. Errors end up in logs.
func withoutKeys(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{err, keyLike.ReplaceAllString(err.Error(), "$1[hidden]")}
}

// couldBeSecret reports whether the first of the arguments is one word and no flag.
func couldBeSecret(args []string) bool {
	return len(args) > 0 && !strings.HasPrefix(args[0], "-") && len(strings.Fields(args[0])) == 1
}
