// Package names fits the names that users and data files supply into paths and messages.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"
)

// Digest returns twelve hexadecimal digits that change when any value does.
// The values must be plain data, which JSON can hold.
func Digest(values ...any) string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(values); err != nil {
		panic("names: " + err.Error())
	}
	return hex.EncodeToString(sum.Sum(nil))[:12]
}

var awkward = regexp.MustCompile(`[^\pL\pN._-]+|^[.-]|\.$`)

// maxBytes leaves room for what callers add within the usual limit of 255.
const maxBytes = 100

// File returns text as one element of a path. Text that is not fit for that
// is cleaned and given a digest, so that different texts stay different.
func File(text string) string {
	if text != "" && len(text) <= maxBytes && !awkward.MatchString(text) {
		return text
	}
	clean := awkward.ReplaceAllString(text, "_")
	return strings.ToValidUTF8(clean[:min(len(clean), maxBytes)], "") + "_" + Digest([]byte(text))
}
