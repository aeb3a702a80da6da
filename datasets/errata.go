package datasets

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/memory"
)

// An Erratum says that a case's gold is wrong.
type Erratum struct {
	CaseID   string
	Question string // the case's question, as a check on CaseID; may be empty

	WrongAnswer bool     // false if only the evidence is wrong
	Answer      string   // the right answer, if WrongAnswer and one is known
	Turns       []string // the right evidence, if known; some IDs may not exist
}

// Fits reports whether the erratum is about this case.
func (e Erratum) Fits(c Case) bool {
	return e.CaseID == c.ID && (e.Question == "" || c.Asks(e.Question))
}

// Correct returns the gold as it should be, given the turns of its conversation.
func (e Erratum) Correct(gold Gold, turns []memory.Turn) Gold {
	if e.Answer != "" {
		gold.Answer, gold.Numeric = e.Answer, false
	}
	var evidence []string
	for _, t := range turns {
		if slices.Contains(e.Turns, t.ID) {
			evidence = append(evidence, t.ID)
		}
	}
	if len(evidence) > 0 {
		gold.Turns = evidence
	}
	return gold
}

// Asks reports whether question is this case's, but for spacing, capitals, curly quotes and how accents are encoded.
func (c Case) Asks(question string) bool {
	words := func(text string) []string { return strings.Fields(straightQuotes.Replace(norm.NFC.String(text))) }
	return slices.EqualFunc(words(c.Question.Text), words(question), strings.EqualFold)
}

var straightQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`)
