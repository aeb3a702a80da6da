package table

import "strings"

// Brackets and stars are braced because \\ and \midrule would take them as arguments.
var latexSyntax = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`,
	`|`, `\textbar{}`, `[`, `{[}`, `]`, `{]}`, `*`, `{*}`, `--`, `-{}-`, "`", `\textasciigrave{}`,
)

func escapeLaTeX(s string) string { return latexSyntax.Replace(oneLine(s)) }

func latexNumber(c Cell) string {
	signed := strings.NewReplacer("e-", "e-", "-", "$-$").Replace(c.String())
	if mean, intervals, ok := strings.Cut(signed, " "); ok {
		return mean + ` {\scriptsize ` + intervals + `}`
	}
	return signed
}

func renderLaTeX(t Table) string {
	lines := []string{`\begin{table}`, `\centering`}
	if t.Title != "" {
		lines = append(lines, `\caption{`+escapeLaTeX(t.Title)+`}`)
	}
	if len(t.Rows) > 0 {
		lines = append(lines, `\begin{tabular}{`+strings.Join(t.alignments("l", "r"), "")+`}`, `\toprule`)
		for i, row := range t.rows(escapeLaTeX, latexNumber) {
			lines = append(lines, strings.Join(row, " & ")+` \\`)
			if i == 0 {
				lines = append(lines, `\midrule`)
			}
		}
		lines = append(lines, `\bottomrule`, `\end{tabular}`)
	}
	for _, note := range t.Notes {
		lines = append(lines, `\par{\footnotesize `+escapeLaTeX(note)+`}`)
	}
	return strings.Join(append(lines, `\end{table}`, ""), "\n")
}
