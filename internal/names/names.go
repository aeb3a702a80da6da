// Package names makes file names, IDs and printable addresses from text that
// users and data files supply, and reads, writes and matches lists of names.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/xrash/smetrics"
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

// Canonical undoes what editors and clipboards do to spaces and accents.
func Canonical(text string) string { return norm.NFC.String(strings.Join(strings.Fields(text), " ")) }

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

// List joins the first few names and counts the rest, so that a message stays
// short however many there are. A very long name is cut.
func List(names []string, few int) string {
	shown := make([]string, min(few, len(names)))
	for i := range shown {
		shown[i] = fmt.Sprintf("%.200s", names[i])
	}
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-few)
	}
	return strings.Join(shown, ", ")
}

// Split returns the distinct names in lists that commas separate, in order.
func Split(values ...string) []string {
	var list []string
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Nearest returns the first of the choices that is fewest slips from what was
// typed, or "" if none is near. A dotted choice also goes by its last part.
func Nearest(typed string, choices []string) (nearest string) {
	const longest = 100 // the distance takes quadratic time
	if len(typed) > longest {
		return ""
	}
	tooFar := 1 + min(len(typed)/3, 2)
	for _, choice := range choices {
		for _, spelling := range []string{choice, choice[strings.LastIndex(choice, ".")+1:]} {
			if slips := smetrics.WagnerFischer(strings.ToLower(typed), spelling, 1, 1, 1); slips < tooFar {
				nearest, tooFar = choice, slips
			}
		}
	}
	return nearest
}

// PublicURL returns a base URL without the parts that can hold a secret: the
// user name, the password and every query parameter but api-version.
func PublicURL(baseURL string) string {
	u, err := url.Parse(baseURL)
	if baseURL != "" && (err != nil || u.Host == "") {
		return "(not a URL)"
	}
	public := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	if version := u.Query().Get("api-version"); version != "" {
		public.RawQuery = url.Values{"api-version": {version}}.Encode()
	}
	return public.String()
}

// Union returns the distinct names of the lists, sorted.
func Union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// Distinct returns the names in their order, without repeats.
func Distinct(names []string) (list []string) {
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			list, seen[name] = append(list, name), true
		}
	}
	return list
}

// Unnamed returns the speaker who goes by a word that chat logs and notes put for their owner, or "".
func Unnamed(speakers ...string) string {
	for _, word := range []string{"user", "me", "you", "human"} {
		if i := slices.IndexFunc(speakers, func(s string) bool { return strings.EqualFold(s, word) }); i >= 0 {
			return speakers[i]
		}
	}
	return ""
}

// Fits reports whether what was typed is a speaker's whole name or first name, in any case.
func Fits(typed, speaker string) bool {
	first, _, _ := strings.Cut(speaker, " ")
	return strings.EqualFold(speaker, typed) || strings.EqualFold(first, typed)
}
