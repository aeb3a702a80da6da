package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestHelpNamesEveryFlagAndHelpAllExplainsIt(t *testing.T) {
	d := newDesk(t)
	for _, c := range allCommands() {
		short, long := d.do(c.name+" -h").stdout, d.do(c.name+" --no-such-flag --help-all").stdout
		d.contains(d.do("iris help").stdout, strings.TrimPrefix(c.name, "iris "))
		if c.description == "" || !strings.Contains(c.examples, c.name) {
			t.Errorf("%s lacks a description or an example", c.name)
		}
		for _, f := range visible(c.flags) {
			d.contains(short, f.written())
			d.contains(long, f.help())
			if help := f.help(); strings.Count(help, "(default") > 1 || f.kind != isSwitch && !strings.Contains(f.usage, "`") {
				t.Errorf("%s repeats a default or leaves a value unnamed:\n%s", c.name, help)
			}
		}
		if lines := strings.Count(short, "\n"); lines > 100 {
			t.Errorf("%s --help has %d lines", c.name, lines)
		}
	}
}

func TestAFlagIsWrittenAlikeInEveryCommand(t *testing.T) {
	// The Python version's precompute takes --model for the embedder, and iris serve has a folder where others have a file.
	otherNames := map[string]string{"precompute model": "embed-model", "iris serve db": "dir", "iris search top-k": "limit"}
	switches := map[string]bool{}
	for _, c := range allCommands() {
		for name, o := range spellings(c.flags) {
			if was, seen := switches[name]; seen && was != (o.kind == isSwitch) {
				t.Errorf("--%s takes a value in only some commands", name)
			}
			switches[name] = o.kind == isSwitch
			if !regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(name) {
				t.Errorf("%s --%s is not lower-case words with hyphens", c.name, name)
			}
		}
	}
	firstNames := map[string]string{}
	for _, c := range allCommands() {
		for name, s := range spellings(c.flags) {
			first := s.name
			if otherNames[c.name+" "+name] == first {
				continue
			}
			if was, seen := firstNames[name]; seen && was != first {
				t.Errorf("--%s is --%s in %s, and --%s elsewhere", name, first, c.name, was)
			}
			firstNames[name] = first
		}
	}
}

func TestASlipGetsAHint(t *testing.T) {
	d := newDesk(t)
	for line, hint := range map[string]string{
		"iris run --topk 3":          "did you mean --top-k?",
		"iris run --judge m":         "it belongs to iris sweep, iris score, iris compare",
		"iris run --set topk=3":      "did you mean iris.top_k?",
		"iris run --system nemory":   "did you mean nemori?",
		"iris serve --dir memory.db": "memory.db is a file",
	} {
		d.write("memory.db", "")
		d.fails(line, 2, hint)
	}
}

func TestVersion(t *testing.T) {
	d := newDesk(t)
	for _, line := range []string{"iris --version", "iris version", "iris score --version", "builddb --version", "precompute --version"} {
		d.contains(d.do(line).stdout, strings.Fields(line)[0]+" version ", runtime.Version())
	}
	d.fails("precompute --ver absent.db", 1, "absent.db") // still short for --verify
}

// completions are command lines, and what Tab offers at their end.
var completions = map[string]string{
	"iris se":                     "search serve settings",
	"iris help co":                "compare completion context",
	"iris completion ":            "bash fish zsh",
	"iris run --sample --no-t":    "--no-temporal-inference --no-temporal-rules --no-tiers",
	"iris --locomo":               "--locomo-path",
	"iris sweep --preset ":        "default paper reference",
	"iris run --system=ne":        "--system=nemori",
	"builddb --no-e":              "--no-embed",
	"precompute --ver":            "--verify --version",
	"iris export --preset ":       "",
	"iris ask -- --":              "",
	"iris walk --":                "",
	"iris score --data absent/fi": "",
}

func TestCompletion(t *testing.T) {
	d := newDesk(t)
	for line, want := range completions {
		words := strings.Split(line, " ")
		var out strings.Builder
		if err := Run(d.Context(), words[0], append([]string{completeFlag}, words[1:]...), &out, &out); err != nil || offered(out.String()) != want {
			t.Errorf("%q offers %q, %v; want %q", line, offered(out.String()), err, want)
		}
	}
	d.fails("iris completion tcsh", 2, "bash, zsh, fish")
}

func offered(lines string) string {
	return strings.Join(strings.Fields(regexp.MustCompile(`\t.*`).ReplaceAllString(lines, "")), " ")
}

func TestEveryOfferedValueIsAccepted(t *testing.T) {
	d := newDesk(t)
	d.Setenv("IRIS_OFFLINE", "true")
	d.Setenv("IRIS_CONFIG", "external.yaml")
	d.write("external.yaml", "external.url: http://localhost")
	for flag, s := range spellings(commandCalled("sweep").flags) {
		if s.choices == nil {
			continue
		}
		// The data is read only when every flag has been found good.
		line := "iris sweep --data absent.json --grid top_k=5 --role-provider answer=openai --role-model answer=gpt-4o --small-model m --" + flag + " "
		if flag != "metric" { // whose names depend on the data
			d.fails(line+"nonsense", 2)
		}
		for _, value := range s.choices {
			d.fails(line+value, 1, "absent.json")
		}
	}
}

func TestShellsComplete(t *testing.T) {
	// Each prints the offers for the line in $1. For zsh, stubs stand in for its interactive part.
	drivers := map[string][]string{
		"bash": {"--norc", "-c", `eval "$(iris completion bash)"; COMP_LINE=$1 COMP_POINT=${#1}; _evimem "${1%% *}"; echo "${COMPREPLY[@]}"`, "bash"},
		"zsh": {"-fc", `compdef() {}; compset() {}; _files() {}; _describe() { print -rl -- ${found%%:*} }
			eval "$(iris completion zsh)"; words=("${(@s: :)1}"); CURRENT=$#words; _evimem`, "zsh"},
		"fish": {"--no-config", "-c", `iris completion fish | source; complete -C $argv[1]`},
	}
	for shell, driver := range drivers {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil || runtime.GOOS == "windows" {
				t.Skip("needs " + shell)
			}
			d := newDesk(t)
			for _, name := range programs {
				script := "#!/bin/sh\nEVIMEM_TEST_PROGRAM=" + name + " exec " + shellWord(must(os.Executable())) + ` "$@"`
				if err := os.WriteFile(filepath.Join(d.cache, name), []byte(script), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			t.Setenv("PATH", d.cache+":"+os.Getenv("PATH"))
			t.Setenv("HOME", t.TempDir())
			for _, line := range []string{"iris se", "iris sweep --preset ", "iris run --system=ne", "builddb --no-e", "precompute --ver"} {
				want := completions[line]
				if shell == "bash" { // which replaces only what follows "="
					want = strings.TrimPrefix(want, "--system=")
				}
				out, err := exec.CommandContext(t.Context(), shell, append(slices.Clone(driver), line)...).CombinedOutput()
				if got := offered(string(out)); err != nil || got != want {
					t.Errorf("%q offers %q, %v; want %q", line, got, err, want)
				}
			}
		})
	}
}
