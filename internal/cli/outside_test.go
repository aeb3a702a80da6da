package cli

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
)

// startTemplate runs one of the Python templates on a free port, and returns its URL.
func startTemplate(t *testing.T, name string) string {
	path := filepath.Join(testenv.Root(t), "examples", "python", name+".py")
	if text, err := os.ReadFile(path); err != nil || bytes.Count(text, []byte("\n")) >= 60 {
		t.Fatalf("%s is missing, or is no longer under 60 lines: %v", path, err)
	}
	// -I and -S keep every installed package out.
	cmd := exec.CommandContext(t.Context(), "python3", "-I", "-S", path, "0")
	out, err := cmd.StdoutPipe()
	testenv.Must(t, err)
	if err := cmd.Start(); err != nil {
		testenv.Unavailable(t, "no Python: %v", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(out).ReadString('\n')
	testenv.Must(t, err)
	return strings.TrimSpace(url)
}

func TestAPythonMemoryIsScoredWithoutRecall(t *testing.T) {
	run := "iris run --sample --questions-per-case 3 --system external --set external.url=" + startTemplate(t, "memory")
	d := newDesk(t)
	for dir, flags := range map[string]string{"searched": "", "answered": " --set external.answers=true"} {
		if out := d.do(run + " --output-dir " + dir + flags).stdout; !strings.Contains(out, "F1") || strings.Contains(out, "recall") {
			t.Errorf("%s:\n%s", dir, out)
		}
		d.contains(d.answers(dir), `"abstained":false`, `"evidence_turns":[]`)
		d.contains(d.do("iris score --jsonl "+dir).stdout, `"gold_ranks":null`, `"recall":null`)
	}
	d.contains(d.answers("answered"), `"iterations":0`)
	d.fails(run+" --set external.answers=true --strategy iris", 2, "by itself")
}

func TestPythonFillsTheRoles(t *testing.T) {
	run := "iris run --sample --questions-per-case 6 --output-dir out"
	for _, role := range []string{"assess", "refine", "answer"} {
		run += fmt.Sprintf(" --role-model %s=external --role-base-url %[1]s=%s", role, startTemplate(t, role))
	}
	d := newDesk(t)
	d.do(run)
	d.contains(d.answers("out"), `"tier":"EXACT"`, `"move":"reworded"`)
	d.fails("iris run --sample --role-model assess=external", 2, "--role-base-url assess=")
	d.fails("iris run --sample --role-model extract=external", 2, "only assess, refine, answer")
}
