// Typecheck checks the module's packages as the compiler would for another
// target, such as windows/amd64, but makes no code and so takes seconds.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	log.SetFlags(0)
	for _, target := range os.Args[1:] {
		if err := check(target); err != nil {
			log.Fatalf("%s: %v", target, err)
		}
	}
}

// A listed package is one entry of go list's output.
type listed struct {
	Dir, ImportPath string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer func(path string) *types.Package

func (i importer) Import(path string) (*types.Package, error) { return i(path), nil }

func check(target string) error {
	goos, goarch, _ := strings.Cut(target, "/")
	list := exec.Command("go", "list", "-deps", "-json=Dir,ImportPath,GoFiles,ImportMap,DepOnly", "./...")
	list.Env, list.Stderr = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0"), os.Stderr
	output, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w", err)
	}
	checked, positions := map[string]*types.Package{"unsafe": types.Unsafe}, token.NewFileSet()
	for entries := json.NewDecoder(bytes.NewReader(output)); entries.More(); { // dependencies come first
		var p listed
		if err := entries.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		files, errs := make([]*ast.File, len(p.GoFiles)), make([]error, len(p.GoFiles))
		for i, name := range p.GoFiles {
			files[i], errs[i] = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
		config := types.Config{
			IgnoreFuncBodies: p.DepOnly,
			Sizes:            types.SizesFor("gc", goarch),
			Importer:         importer(func(path string) *types.Package { return checked[cmp.Or(p.ImportMap[path], path)] }),
		}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
			return err
		}
	}
	return nil
}
