package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/names"
)

func assignmentsOf(pairs string) (assignments []Assignment) {
	for _, pair := range strings.Fields(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		assignments = append(assignments, Assignment{key, value, "test"})
	}
	return assignments
}

func variablesOf(pairs string) map[string]string {
	variables := map[string]string{}
	for _, a := range assignmentsOf(pairs) {
		variables[a.Key] = a.Value
	}
	return variables
}

func environmentOf(pairs string) Environment {
	return Environment{Lookup: func(name string) (string, bool) {
		value, set := variablesOf(pairs)[name]
		return value, set
	}}
}

func settingsOf(t *testing.T, pairs string) Settings {
	t.Helper()
	s, err := NewSettings(assignmentsOf(pairs))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWrittenSettingsReadBack(t *testing.T) {
	want := settingsOf(t, "preset=reference category=2 model=null indices=007 db=~ roles.embed.model=no min_cosine=1e-7 tiers=off full_context.window=9000 "+
		`temperature=0 roles.answer.seed=0 extra_body={"a":[1]}`)
	var text bytes.Buffer
	if err := want.WriteYAML(&text); err != nil {
		t.Fatal(err)
	}
	file, err := parseFile("file", text.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	if got, err := NewSettings(file.Assignments); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v from:\n%s", got, err, &text)
	}
}

func TestFileThatExpandsWithoutEndIsRefused(t *testing.T) {
	doubling := "a0: &a0 {x: 1}\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d {l: *a%d, r: *a%[2]d}\n", i+1, i)
	}
	for _, text := range []string{doubling, "a: &a {b: *a}", "a: &a {<<: *a}"} {
		if _, err := parseFile("file", []byte(text)); err == nil {
			t.Errorf("accepted %.40q", text)
		}
	}
}

func TestEveryAblationIsADifferentConfiguration(t *testing.T) {
	seen := map[string]string{}
	for _, v := range append(Ablations(), signalRows(settingsOf(t, ""))...) {
		s, err := NewSettings(v.Assignments)
		if other, taken := seen[names.Digest(s)]; err != nil || taken {
			t.Errorf("%s: %v; the same as %q", v.Label, err, other)
		}
		seen[names.Digest(s)] = v.Label
	}
}

func FuzzSettingsFile(f *testing.F) {
	f.Add("iris: {top_k: 3}\ngrid: {tiers: [on, off]}\nruns: [{label: a, preset: paper}]")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseFile("file", []byte(text))
		if err != nil {
			return
		}
		if s, err := NewSettings(file.Assignments); err == nil && s.Iris.TopK < 1 {
			t.Errorf("accepted top_k %d", s.Iris.TopK)
		}
		if variants, _ := cross(file.Runs, file.Grid); len(file.Grid) > 0 && len(variants) > maxVariants {
			t.Errorf("%d variants", len(variants))
		}
	})
}

func TestRecordedSettingsHoldNoSecret(t *testing.T) {
	const url = "http://ann:secret@box/v1"
	s := settingsOf(t, "base_url="+url+" roles.answer.base_url="+url+" external.url="+url)
	text, err := json.Marshal(s.public())
	if server, _ := s.memoryServer("external"); err != nil || bytes.Contains(text, []byte("secret")) || server != url {
		t.Errorf("got %s, %v; the settings now say %s", text, err, server)
	}
}
