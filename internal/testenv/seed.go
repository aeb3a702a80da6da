package testenv

import (
	"flag"
	"testing"
)

// Seed makes rapid's property tests repeatable, unless -rapid.seed names another seed.
func Seed(t testing.TB) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
}
