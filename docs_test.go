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
	all := []string{"README.md"}
	for _, pattern := range []string{"docs/*.md", "docs/*/*.md", "*/README.md", "testdata/*/README.md"} {
		found, err := fs.Glob(os.DirFS("."), pattern)
		must(t, err)
		all = append(all, found...)
	}
	return all
}

func TestTheDocsLinksAndPathsResolve(t *testing.T) {
	read := func(name string) string {
		content, err := os.ReadFile(name)
		must(t, err)
		return string(content)
	}
	unlinked := slices.DeleteFunc(pages(t), func(page string) bool { return !strings.HasPrefix(page, "docs/") })
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(read(page), ""), -1) {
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
			} else if anchor != "" && !slices.Contains(anchors(read(target)), anchor) {
				t.Errorf("%s links to %s, and that page has no such heading", page, m[1])
			}
		}
		for _, m := range sourcePath.FindAllStringSubmatch(read(page), -1) {
			if _, err := os.Stat(m[1]); err != nil {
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

var placedFigures = regexp.MustCompile(`(?s)<!-- (results/[\w-]+\.md) -->(.*?)<!-- end -->`)

func TestEachSummaryStandsOnceInTheDocs(t *testing.T) {
	placed := map[string]int{"results/README.md": 1}
	for _, page := range pages(t) {
		text, err := os.ReadFile(page)
		must(t, err)
		for _, m := range placedFigures.FindAllStringSubmatch(string(text), -1) {
			placed[m[1]]++
			summary, err := os.ReadFile(m[1])
			must(t, err)
			if strings.TrimSpace(m[2]) != strings.TrimSpace(string(summary)) {
				t.Errorf("%s differs from its copy in %s: take the docs step of scripts/figures.sh", m[1], page)
			}
		}
	}
	summaries, err := fs.Glob(os.DirFS("."), "results/*.md")
	must(t, err)
	for _, summary := range summaries {
		if placed[summary] != 1 {
			t.Errorf("%s stands in %d places", summary, placed[summary])
		}
	}
}
