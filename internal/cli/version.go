package cli

import (
	"fmt"
	"io"
	"runtime"

	"github.com/evimem-go/evimem/internal/runlog"
)

func printVersion(w io.Writer, program string) {
	b := runlog.ThisBuild()
	commit := ""
	if b.Commit != "" {
		commit = fmt.Sprintf("commit %.12s, ", b.Commit)
	}
	if b.Modified {
		commit += "modified, "
	}
	fmt.Fprintf(w, "%s version %s (%s%s, %s/%s)\n", program, b.Version, commit, b.Go, runtime.GOOS, runtime.GOARCH)
}
