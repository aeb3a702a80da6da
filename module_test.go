package evimem_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
)

// The program of docs/library.md is built as another module, which cannot reach
// an internal package, and prints what the page says.
func TestAnotherModuleUsesTheLibrary(t *testing.T) {
	withDefaults(t)
	home, dir := testenv.Root(t), t.TempDir()
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(home, name))
		must(t, err)
		return strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	blocks := regexp.MustCompile("(?s)```go\n(package main.*?)```.*?```text\n(.*?)```").FindStringSubmatch(read("docs/library.md"))
	if blocks == nil {
		t.Fatal("docs/library.md has no program with its output")
	}
	ours := strings.TrimSuffix(module, "/")
	// Our own requirements let it build from the module cache, without a network.
	for name, content := range map[string]string{
		"main.go": blocks[1],
		"go.sum":  read("go.sum"),
		"go.mod": strings.Replace(read("go.mod"), ours, "example.com/diary", 1) +
			"\nrequire " + ours + " v0.0.0\nreplace " + ours + " => " + strconv.Quote(home) + "\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	run := exec.CommandContext(t.Context(), "go", "run", ".")
	run.Dir, run.Env = dir, append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	equal(t, "output", string(output), blocks[2])
}

func TestTheExampleSystemIsAModuleOfItsOwn(t *testing.T) {
	code, err := os.ReadFile("examples/system/main.go")
	must(t, err)
	guide, err := os.ReadFile("docs/extending.md")
	must(t, err)
	if shown := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(guide); shown == nil || !bytes.Contains(code, shown[1]) {
		t.Error("docs/extending.md does not quote main.go as it is")
	}
	if lines := bytes.Count(code, []byte("\n")); lines >= 60 {
		t.Errorf("the guide promises under 60 lines, and takes %d", lines)
	}
	dir := t.TempDir()
	run := exec.CommandContext(t.Context(), "go", "run", ".", "run", "--sample", "--system", "example", "--provider", "local", "--no-cache",
		"--embed-model", "none", "--rerank-model", "none", "--reader-model", "none", "--db", filepath.Join(dir, "example.db"), "--output-dir", dir)
	run.Dir, run.Env = "examples/system", append(os.Environ(), "GOWORK=off", "GOPROXY=off")
	if output, err := run.CombinedOutput(); err != nil || !bytes.Contains(output, []byte("recall@10")) {
		t.Errorf("%v: if go.mod has changed, run go mod tidy in examples/system\n%s", err, output)
	}
}
