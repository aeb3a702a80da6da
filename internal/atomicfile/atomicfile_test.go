package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAWholeWriteReplacesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	for _, step := range []struct {
		text string
		err  error
		want string
	}{{"old", nil, "old"}, {"half", io.ErrUnexpectedEOF, "old"}, {"new", nil, "new"}} {
		err := Write(path, func(w io.Writer) error {
			_, _ = io.WriteString(w, step.text)
			return step.err
		})
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		if !errors.Is(err, step.err) || string(got) != step.want || len(files) != 1 {
			t.Errorf("writing %q gave %v, and left %q among %d files", step.text, err, got, len(files))
		}
	}
}
