package evimem_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	codeBlock  = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.*)`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	sourcePath = regexp.MustCompile("(?:[` ]|[` ]\\./)((?:scripts|internal|testdata|cmd)/[\\w./-]*\\w)")
)

func pages(t *testing.T) []string {
	all := []string{"README.md", "CHANGELOG.md"}
	for _, pattern := range []string{"docs/*.md", "*/README.md", "testdata/*/README.md"} {
		found, err := fs.Glob(os.DirFS("."), pattern)
		must(t, err)
		all = append(all, found...)
	}
	return all
}

func TestTheDocsLinksAndPathsResolve(t *testing.T) {
	unlinked := slices.DeleteFunc(pages(t), func(page string) bool { return !strings.HasPrefix(page, "docs/") })
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(readFile(t, page), ""), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
				unlinked = slices.DeleteFunc(unlinked, func(other string) bool { return other == target })
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, m[1])
			} else if anchor != "" && !slices.Contains(anchors(readFile(t, target)), anchor) {
				t.Errorf("%s links to %s, and that page has no such heading", page, m[1])
			}
		}
		for _, m := range sourcePath.FindAllStringSubmatch(readFile(t, page), -1) {
			if _, err := os.Stat(m[1]); err != nil && page != "CHANGELOG.md" { // which names what is gone
				t.Errorf("%s names %s, which does not exist", page, m[1])
			}
		}
	}
	if len(unlinked) > 0 {
		t.Errorf("no page links to %s", strings.Join(unlinked, ", "))
	}
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (slugs []string) {
	for _, m := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(strings.TrimSpace(m[1])), ""), " ", "-"))
	}
	return slugs
}

func readFile(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}

func TestTheReadmeQuotesTheResults(t *testing.T) {
	results := readFile(t, "docs/results.md")
	figures := regexp.MustCompile(`(\d+\.\d)(?:%| \|)`).FindAllStringSubmatch(readFile(t, "README.md"), -1)
	if len(figures) == 0 {
		t.Error("README.md gives no figure")
	}
	for _, figure := range figures {
		if !strings.Contains(results, "| "+figure[1]+" ") {
			t.Errorf("README.md gives %s, which is in no table of docs/results.md", figure[1])
		}
	}
}

// A step that had no place for its table would fail only after hours of measuring.
func TestEachMeasuredTableHasOnePlace(t *testing.T) {
	names := func(pattern, file string) (found []string) {
		for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(t, file), -1) {
			found = append(found, m[1])
		}
		return found
	}
	measured := append(names(`(?m)^[^#\n]*\bsave(?:_columns)? (\w+) `, "scripts/figures.sh"), "provenance")
	placed := names(`<!-- figures: (\w+) -->`, "docs/results.md")
	slices.Sort(measured)
	slices.Sort(placed)
	if !slices.Equal(measured, placed) {
		t.Errorf("scripts/figures.sh writes %v, and docs/results.md has places for %v", measured, placed)
	}
}
