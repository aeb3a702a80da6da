package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// manual returns the text of README.md and of each page under docs/.
func manual(t *testing.T) map[string]string {
	root, pages := os.DirFS(testenv.Root(t)), map[string]string{}
	for _, name := range slices.Concat([]string{"README.md"}, must(fs.Glob(root, "docs/*.md"))) {
		pages[name] = strings.ReplaceAll(string(must(fs.ReadFile(root, name))), "\r\n", "\n")
	}
	return pages
}

var (
	// shellText is a block that is fenced as a shell's, or an indented line with one of our programs.
	shellText  = regexp.MustCompile("(?ms)^ *```(?:sh|bash|console)\n(.*?)^ *```|^    ((?:iris|builddb|precompute) [^\n]*)")
	shellToken = regexp.MustCompile(`#.*|\d?[<>]+ *\S+|[|&;()\n]|(?:'[^']*'|"[^"]*"|[^\s|&;()<>])+`)
	substitute = regexp.MustCompile(`"(\$\(.*\))"`)
	quoted     = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// commandLines returns the words of each call of our programs in a script, also where another program makes the call.
func commandLines(script string) (lines [][]string) {
	script = substitute.ReplaceAllString(strings.ReplaceAll(script, "\\\n", " "), "$1")
	script = strings.NewReplacer("go run ./cmd/", "", "./iris ", "iris ").Replace(script)
	var words []string
	for _, token := range shellToken.FindAllString(script+"\n", -1) {
		switch {
		case strings.Contains("|&;()\n", token):
			if start := slices.IndexFunc(words, func(w string) bool { return slices.Contains(programs, w) }); start >= 0 && words[0] != "go" {
				lines = append(lines, words[start:])
			}
			words = nil
		case !strings.ContainsAny(token[:min(2, len(token))], "#<>"): // neither a comment nor a redirection
			words = append(words, quoted.ReplaceAllString(token, "$1$2"))
		}
	}
	return lines
}

func commandOf(words []string) (command, []string, error) {
	if words[0] == "iris" && (len(words) == 1 || words[1] == "help") {
		return commandCalled("run"), nil, nil
	}
	return findCommand(words[0], words[1:])
}

var (
	// hosted marks a line whose chat models a mock can play.
	hosted = regexp.MustCompile(`--provider openai|--model |--base-url|--judge [^ln]`)
	// elsewhere marks a line that names a server which we cannot stand in for. It becomes a dry run.
	elsewhere = regexp.MustCompile(`--role-base-url|google_ai|--system external`)
	// notRun marks a line that waits for input, holds a placeholder, or needs weights or the reader's own id or system.
	notRun = regexp.MustCompile(`^iris (serve|mcp|forget|update|show|add --db \S+$)|=NAME|local:|--bertscore|chunks`)
)

// playAnyRole is play with a judge.
func playAnyRole(c modeltest.Call) modeltest.Response {
	if strings.HasPrefix(c.Prompt, "judge") {
		return modeltest.Response{Text: `{"reason": "r", "verdict": "correct", "rating": 5}`}
	}
	return play(c)
}

// The commands of each page run in their order, in a folder of the page's own. A
// mock embeds, the in-process models are off, and stand-ins play the reader's files.
func TestTheCommandsThatAreShownWork(t *testing.T) {
	pages := manual(t)
	for _, c := range allCommands() {
		pages[c.name+" --help"] = "```sh\n" + c.examples + "\n```"
	}
	for name, page := range pages {
		var lines [][]string
		for _, m := range shellText.FindAllStringSubmatch(page, -1) {
			lines = append(lines, commandLines(m[1]+m[2])...)
		}
		if len(lines) == 0 && (name == "README.md" || strings.HasSuffix(name, "--help")) {
			t.Errorf("%s seems to show no command", name)
		}
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			mockURL := modeltest.NewServer(t, playAnyRole, modeltest.ServerOptions{}).URL + "/v1"
			d.write("test.yaml", "roles.embed: {model: text-embedding-3-small, base_url: "+mockURL+"}\nrerank_model: none\nreader_model: none")
			t.Setenv("IRIS_CONFIG", "test.yaml")
			t.Setenv("IRIS_QUESTIONS_PER_CASE", "2")
			for _, words := range lines {
				if err := d.follow(page, mockURL, words); err != nil {
					t.Errorf("%s: %v", strings.Join(words, " "), err)
				}
			}
		})
	}
}

// With the real models, the first walk gives the answer and the evidence that it shows.
func TestTheFirstWalkGivesItsAnswer(t *testing.T) {
	testenv.Embedder(t)
	testenv.Reranker(t)
	testenv.Reader(t)
	testenv.Checker(t)
	blocks := fenced.FindAllStringSubmatch(manual(t)["docs/first-memory.md"], -1)
	chat, add, ask, shown := blocks[0][2], blocks[1][2], blocks[2][2], blocks[3][2]
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_PROVIDER", "local")
	testenv.Must(t, os.WriteFile("chat.txt", []byte(chat), 0o600))
	var stdout, stderr bytes.Buffer
	for _, words := range commandLines(add + ask) {
		stdout.Reset()
		testenv.Must(t, Run(t.Context(), words[0], words[1:], &stdout, &stderr))
	}
	confidence := regexp.MustCompile(`confidence [\d.]+`) // which moves with every refit
	if confidence.ReplaceAllString(stdout.String(), "") != confidence.ReplaceAllString(shown, "") {
		t.Errorf("the page shows\n%s\nbut iris prints\n%s", shown, &stdout)
	}
}

// follow checks a command line, and runs as much of it as can run here.
func (d *desk) follow(page, mockURL string, words []string) error {
	line := strings.Join(words, " ")
	command, args, err := commandOf(words)
	if err != nil {
		return err
	}
	if overruling(args) == "" {
		_, err = normalize(command, args)
	}
	if err := cmp.Or(err, checkNames(line, command)); err != nil {
		return err
	}
	switch {
	case notRun.MatchString(line):
		d.Log("parsed:", line)
		return nil
	case elsewhere.MatchString(line):
		d.Log("dry run:", line)
		words = append(words, "--dry-run", "--offline")
	case hosted.MatchString(line) && !strings.Contains(line, "--dry-run"):
		d.Log("against a mock:", line)
		words = append(words, "--base-url", mockURL)
	default:
		d.Log("run:", line)
	}
	if strings.Contains(line, "--data everyday") { // two of its chats are enough
		words = append(words, "--every", "8")
	}
	d.furnish(page, words)
	var stdout, stderr bytes.Buffer
	if err := Run(d.Context(), words[0], words[1:], &stdout, &stderr); err != nil {
		return errors.Join(err, errors.New(stderr.String()))
	}
	if command.name == "iris settings" { // whose output the next line may read
		d.write("paper.yaml", stdout.String())
	}
	return nil
}

// furnish makes a stand-in for each file that a command line expects the reader to have.
func (d *desk) furnish(page string, words []string) {
	ours := func(name string) string { return d.read(testenv.Root(d), name) }
	for _, name := range append([]string{"locomo/data/locomo10.json"}, words[1:]...) {
		is := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(name) }
		if _, err := os.Stat(name); err == nil {
			continue
		}
		switch {
		case is(`^bench/\w+/testdata/\w+$`):
			testenv.Must(d, os.CopyFS(name, os.DirFS(filepath.Join(testenv.Root(d), name))))
		case is(`^examples/`):
			d.write(name, ours(name))
		case is(`^(bench/)?longmemeval[-/]`):
			d.write(name, ours("bench/longmemeval/testdata/tiny.json"))
		case is(`^(.*locomo.*|mine)\.json$`):
			d.writeData(names.Split(regexp.MustCompile(`conv-\d\d`).FindAllString("conv-26 conv-30 "+page, -1)...)...)
			d.write(name, d.read("data.json"))
		case is(`^(answers|ours|theirs)\.jsonl$`):
			d.write(name, `{"question_id": "conv-26:0", "hypothesis": "In March"}`+"\n"+`{"question_id": "now", "hypothesis": "Leeds"}`)
		case is(`\.txt$`):
			d.write(name, ours("importer/testdata/android.txt"))
		case is(`^~/\.(claude|codex)/`): // no shell is at work, so this lies in the test's folder
			d.write(name+"/log.jsonl", ours("importer/testdata/apps/codex.jsonl"))
		case is(`\.zip$`):
			d.write(name, ours("importer/testdata/chatgpt.json"))
		case is(`^questions\.csv$`):
			d.write(name, regexp.MustCompile("(?s)```csv\n(question.*?)```").FindStringSubmatch(page)[1])
		case is(`^sweep\.yaml$`):
			d.write(name, regexp.MustCompile("```yaml\n([^`]*runs:[^`]*)```").FindStringSubmatch(page)[1])
		case is(`^memory\.db$`) && words[1] != "add":
			d.write("earlier.txt", ours("importer/testdata/android.txt"))
			d.do("iris add --db memory.db earlier.txt")
		case is(`^results/memory_retrieval`):
			d.do("iris run --sample --output-dir " + name)
		}
	}
}

var (
	codeSpan     = regexp.MustCompile("`([^`]+)`")
	fenced       = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	flagName     = regexp.MustCompile(`(?:^|\s)--([a-z][a-z-]*[a-z]|[a-z])(?:$|[\s=])`)
	assigned     = regexp.MustCompile(`--(?:set|grid)[ =]([a-z][\w.-]*)=`)
	settingTable = regexp.MustCompile(`(?m)^\| setting \|.*\n(?:\|.*\n)+`)
	firstCell    = regexp.MustCompile(`(?m)^\|[^|]*`)
)

// checkNames finds the flags in text that none of the commands spells so, and the settings that do not exist.
func checkNames(text string, commands ...command) (err error) {
	// Doubled spaces keep one match from taking the start of the next.
	for _, m := range flagName.FindAllStringSubmatch(strings.ReplaceAll(text, " ", "  "), -1) {
		has := func(c command) bool { return spellings(c.flags)[m[1]].name != "" }
		if !slices.ContainsFunc(commands, has) && overruling([]string{"--" + m[1]}) == "" && m[1] != "flag" {
			err = errors.Join(err, fmt.Errorf("there is no flag --%s", m[1]))
		}
	}
	for _, m := range assigned.FindAllStringSubmatch(text, -1) {
		err = errors.Join(err, checkSetting(m[1], "unknown setting", "could be"))
	}
	return err
}

// checkSetting fails only for the faults that are named, since the value is made up.
func checkSetting(key string, faults ...string) error {
	_, err := catalog.NewSettings([]catalog.Assignment{{Key: key, Value: "1"}})
	if err != nil && slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(err.Error(), fault) }) {
		return fmt.Errorf("%.100w", err)
	}
	return nil
}

// checkProse checks the flags, settings and variables that a page names outside its commands.
func checkProse(page string) (err error) {
	for _, m := range codeSpan.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		words := strings.Fields(m[1])
		if len(words) > 0 && strings.HasPrefix(words[0], "--") {
			err = errors.Join(err, checkNames(strings.Join(words, " "), allCommands()...))
		} else if len(words) > 1 && slices.Contains(programs, words[0]) && words[1] != "COMMAND" {
			command, _, unknown := commandOf(words)
			if err = errors.Join(err, unknown); unknown == nil {
				err = errors.Join(err, checkNames(strings.Join(words, " "), command))
			}
		}
	}
	for _, cell := range firstCell.FindAllString(strings.Join(settingTable.FindAllString(page, -1), ""), -1) {
		for _, key := range regexp.MustCompile("`([a-z][a-z_.]*)`").FindAllStringSubmatch(cell, -1) {
			err = errors.Join(err, checkSetting(key[1], "unknown setting"))
		}
	}
	for _, m := range regexp.MustCompile(`\bIRIS_([A-Z_]+)`).FindAllStringSubmatch(page, -1) {
		if m[1] != "CACHE" && m[1] != "EXTERNAL_KEY" {
			err = errors.Join(err, checkNames("--"+strings.ToLower(strings.ReplaceAll(m[1], "_", "-")), allCommands()...))
		}
	}
	return err
}

func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	d := newDesk(t)
	for name, page := range manual(t) {
		err := checkProse(page)
		for _, block := range fenced.FindAllStringSubmatch(page, -1) {
			if block[1] != "yaml" {
				continue
			}
			d.write("shown.yaml", block[2])
			if _, notPrices := model.LoadPrices("shown.yaml"); notPrices != nil {
				err = errors.Join(err, d.try("iris settings --config shown.yaml").err)
			}
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAMistakeInTheDocsIsNoticed(t *testing.T) {
	d := newDesk(t)
	for _, prose := range []string{
		"`--sample --top-n`", "`iris ask --sample`", "`iris walk`", "`--set depht=1`", "IRIS_TOP_N", "| setting | does |\n|---|---|\n| `depht` | |\n",
	} {
		if checkProse(prose) == nil {
			t.Errorf("%q passed", prose)
		}
	}
	for _, script := range []string{"iris serve --adr x", "go run ./cmd/iris run --sampl # a prefix", "x=$(time iris run --model m \\\n --set depht=1)", "iris merge absent"} {
		if lines := commandLines(script); len(lines) != 1 || d.follow("", "", lines[0]) == nil {
			t.Errorf("%q passed, as %q", script, lines)
		}
	}
}
