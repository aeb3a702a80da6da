package catalog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
)

func TestWhatDataCanName(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_CACHE", t.TempDir())
	const usersCopy = "locomo/data/locomo10.json"
	check := func(want map[string]string) {
		for name, words := range want {
			data, err := LoadData(t.Context(), datasets.Source{Path: name}, true, nil)
			if got := filepath.ToSlash(fmt.Sprint(data, err)); !strings.Contains(got, words) {
				t.Errorf("--data %q: got %s, want %q", name, got, words)
			}
		}
	}
	check(map[string]string{
		"": "save it as " + usersCopy, usersCopy: "save it as", "typo.json": "typo.json does not exist",
		"longmemeval-s": "no good copy of longmemeval_s_cleaned.json", ".": "is no benchmark's",
	})
	testenv.Must(t, os.MkdirAll(filepath.Dir(usersCopy), 0o700))
	for _, name := range []string{usersCopy, "longmemeval-s"} {
		testenv.Must(t, os.WriteFile(name, locomo.Sample(), 0o600))
	}
	check(map[string]string{"": usersCopy + " <nil>", "locomo": usersCopy + " <nil>", "longmemeval-s": "longmemeval-s <nil>"})
}
