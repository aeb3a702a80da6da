package evimem_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/bench"
	"github.com/evimem-go/evimem/memory"
)

const module = "github.com/evimem-go/evimem/"

// root stands for the package at the top of the module.
const root = "."

// layers lists the packages from the bottom up, each with those below it in the
// tree. A package imports only from its own layer and lower ones. One that is
// not listed is a helper, in the first layer.
var layers = [][]string{
	{"memory", "model", "datasets"},
	{"iris", "lacemem", "judge", "locomo", "bench/longmemeval", "importer"},
	{root},
	{"systems"},
	{"bench/*", "internal/run", "internal/python", "internal/score"},
	{"internal/catalog", "internal/report", "internal/server"},
	{"internal/cli"},
	{"bench"},
	{"cmd", "scripts"},
}

// within reports whether pkg is one of the roots or below one. A root that ends in /* is only what is below.
func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		return pkg == root || strings.HasPrefix(pkg, strings.TrimSuffix(root, "/*")+"/")
	})
}

func layerOf(pkg string) int {
	return max(0, slices.IndexFunc(layers, func(roots []string) bool { return within(pkg, roots...) }))
}

// A graph holds each package's imports, outside its tests. Ours are named from the module's root.
type graph map[string][]string

func readGraph(t *testing.T) graph {
	g := graph{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (entry.Name() == "testdata" || path == "examples" || strings.HasPrefix(entry.Name(), ".")):
			return filepath.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := filepath.ToSlash(filepath.Dir(path))
		for _, spec := range file.Imports {
			name := strings.Trim(spec.Path.Value, "\"`")
			if name+"/" == module {
				name = root
			}
			if strings.Contains(name, ".") && !slices.Contains(g[pkg], strings.TrimPrefix(name, module)) {
				g[pkg] = append(g[pkg], strings.TrimPrefix(name, module))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// route returns a chain of imports from pkg to one of the targets, or nil.
func (g graph) route(pkg string, seen map[string]bool, targets ...string) []string {
	if within(pkg, targets...) {
		return []string{pkg}
	}
	if !seen[pkg] {
		seen[pkg] = true
		for _, next := range g[pkg] {
			if rest := g.route(next, seen, targets...); rest != nil {
				return append([]string{pkg}, rest...)
			}
		}
	}
	return nil
}

func (g graph) forbid(t *testing.T, from []string, to ...string) {
	for _, pkg := range slices.Sorted(maps.Keys(g)) {
		if route := g.route(pkg, map[string]bool{}, to...); within(pkg, from...) && route != nil {
			t.Error(strings.Join(route, " imports "))
		}
	}
}

// gold lists the packages that hold or read a benchmark's answers.
var gold = []string{"datasets", "locomo", "bench/*", "judge"}

// harness lists the others that may reach them. A new package may not, until it is named here.
var harness = []string{
	"bench", "cmd", "scripts", "importer", "internal/python", "internal/score",
	"internal/catalog", "internal/run", "internal/report", "internal/cli",
}

func TestOnlyTheHarnessCanReachGold(t *testing.T) {
	g := readGraph(t)
	if g.route("cmd/iris", map[string]bool{}, gold...) == nil {
		t.Fatal("the command does not reach the gold either, so the imports were misread")
	}
	others := slices.DeleteFunc(slices.Collect(maps.Keys(g)), func(pkg string) bool {
		return within(pkg, gold...) || within(pkg, harness...)
	})
	g.forbid(t, others, gold...)
}

// What is public must keep working, so a package becomes so only by being named
// here. Every memory system and benchmark is public.
func TestPublicPackagesAreMeantToBe(t *testing.T) {
	public := []string{
		root, "bench", "iris", "lacemem", "importer", "datasets", "locomo", "judge",
		"memory", "memory/answer", "memory/memorytest",
		"model", "model/bert", "model/cache", "model/gemini", "model/ollama", "model/openai", "model/modeltest",
	}
	for pkg := range readGraph(t) {
		hidden := within(pkg, "cmd", "scripts") || slices.Contains(strings.Split(pkg, "/"), "internal")
		if !hidden && !slices.Contains(public, pkg) && !within(pkg, "systems", "bench/*") {
			t.Errorf("%s is public: move it under internal, or list it here", pkg)
		}
	}
}

func TestLoopAndStoreAreStrangers(t *testing.T) {
	g := readGraph(t)
	g.forbid(t, []string{"iris"}, "lacemem")
	g.forbid(t, []string{"lacemem"}, "iris")
}

func TestImportsRunOneWay(t *testing.T) {
	for pkg, imports := range readGraph(t) {
		for _, imported := range imports {
			if layerOf(imported) > layerOf(pkg) {
				t.Errorf("%s imports %s, which is in a higher layer", pkg, imported)
			}
		}
	}
}

func TestProvidersHaveOneImporter(t *testing.T) {
	allowed := map[string]string{
		"model/openai":                       "internal/catalog",
		"model/gemini":                       "internal/catalog",
		"model/ollama":                       "internal/catalog",
		"model/bert":                         "internal/catalog",
		"github.com/sashabaranov/go-openai":  "model/openai",
		"github.com/google/generative-ai-go": "model/gemini",
	}
	excepted := map[[2]string]bool{{root, "model/bert"}: true, {"model/ollama", "model/openai"}: true}
	for pkg, imports := range readGraph(t) {
		for _, imported := range imports {
			for provider, importer := range allowed {
				if within(imported, provider) && !within(pkg, provider, importer, "internal/testenv", "scripts") && !excepted[[2]string{pkg, provider}] {
					t.Errorf("%s imports %s, which only %s may", pkg, imported, importer)
				}
			}
		}
	}
}

// A program's own system imports package bench, and with it the gold's packages.
// What keeps the gold away is then that no type which it is handed can hold any.
func TestWhatASystemSeesHasNoRoomForGold(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		if seen[typ] {
			return
		}
		seen[typ] = true
		if pkg := strings.TrimPrefix(typ.PkgPath(), module); within(pkg, gold...) || within(pkg, harness...) {
			t.Errorf("a system can reach a %s", typ)
		}
		for method := range typ.Methods() {
			check(method.Type)
		}
		switch typ.Kind() {
		case reflect.Map:
			check(typ.Key())
			check(typ.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Chan:
			check(typ.Elem())
		case reflect.Struct:
			for field := range typ.Fields() {
				check(field.Type)
			}
		case reflect.Func:
			for _, part := range slices.Concat(slices.Collect(typ.Ins()), slices.Collect(typ.Outs())) {
				check(part)
			}
		}
	}
	check(reflect.TypeFor[bench.System]())
	if !seen[reflect.TypeFor[memory.Question]()] || !seen[reflect.TypeFor[memory.Turn]()] {
		t.Error("the walk did not reach the questions and the turns")
	}
}
