// Package names makes file names and IDs from text that users and data files
// supply, and reads and writes lists of names.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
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

// Fingerprint returns the SHA-256 of a list of texts. Stored IDs are made from
// it, so it must never change, or their turns would be added again.
func Fingerprint(parts ...string) []byte {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return sum.Sum(nil)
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
