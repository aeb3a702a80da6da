package model

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"text/template"
	"unicode"
)

const templateExt = ".tmpl"

var templateFuncs = template.FuncMap{"data": asData, "join": strings.Join}

func parseTemplate(files fs.FS, name string) (*template.Template, error) {
	text, err := readTemplate(files, name)
	if err != nil {
		return nil, err
	}
	t, err := template.New(path.Base(name)).Funcs(templateFuncs).Option("missingkey=error").Parse(text)
	if err != nil {
		return nil, err
	}
	for _, part := range []string{"system", "user"} {
		if t.Lookup(part) == nil {
			return nil, fmt.Errorf("%s has no {{define %q}}", path.Base(name), part)
		}
	}
	return t, nil
}

// readTemplate evens out line ends, so that neither a request nor a hash
// depends on how the file was checked out.
func readTemplate(files fs.FS, name string) (string, error) {
	text, err := fs.ReadFile(files, name)
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

func render(t *template.Template, in any) (system, user string, err error) {
	var parts [2]string
	for i, name := range []string{"system", "user"} {
		var text strings.Builder
		if err := t.ExecuteTemplate(&text, name, in); err != nil {
			return "", "", err
		}
		parts[i] = strings.ToValidUTF8(strings.TrimSpace(text.String()), "\uFFFD")
	}
	return parts[0], parts[1], nil
}

// tagStart matches every "<" but those of "<3" and "x <= 5", which no tag or
// special token begins with.
var tagStart = regexp.MustCompile(`<(?: ?[0-9=])?`)

func asData(value any) string {
	words := strings.FieldsFunc(fmt.Sprint(value), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return tagStart.ReplaceAllStringFunc(strings.Join(words, " "), func(match string) string {
		if match == "<" {
			return "&lt;"
		}
		return match
	})
}
