package locomo

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
)

func parseCases(n node, sample datasets.Sample) ([]datasets.Case, error) {
	if n.absent() {
		return nil, nil // a conversation alone is enough to build a memory from
	}
	items, err := n.list("a list of questions")
	if err != nil {
		return nil, err
	}
	turns := indexTurns(sample.Turns)
	cases := make([]datasets.Case, len(items))
	for i, item := range items {
		if cases[i], err = parseCase(item, turns); err != nil {
			return nil, err
		}
		cases[i].ID = fmt.Sprintf("%s:%d", sample.ID, i)
	}
	return cases, nil
}

func parseCase(n node, turns turnIndex) (datasets.Case, error) {
	o, err := n.object("an object with question, answer, evidence and category")
	if err != nil {
		return datasets.Case{}, err
	}
	question, questionErr := o.get("question").required()
	category, categoryErr := parseCategory(o.get("category"))
	evidence, evidenceErr := o.get("evidence").scalars()
	answers, answerErr := o.get("answer").scalars()
	trap, trapErr := o.get("adversarial_answer").optional()
	if err := cmp.Or(questionErr, categoryErr, evidenceErr, answerErr, trapErr); err != nil {
		return datasets.Case{}, err
	}

	gold := datasets.Gold{Category: category, Turns: turns.resolve(evidence)}
	switch answer := strings.Join(answers, ", "); {
	case category == Adversarial:
		// Some copies of the file move the trap into "answer".
		gold.Unanswerable, gold.Trap = true, cmp.Or(trap, answer)
	case strings.TrimSpace(answer) == "":
		return datasets.Case{}, o.get("answer").errorf("a question of category %s needs an answer", category.ID)
	default:
		gold.Answer, gold.Numeric = answer, o.get("answer").kind() == kindNumber
	}
	return datasets.Case{Question: memory.Question{Text: question}, Gold: gold}, nil
}

func parseCategory(n node) (datasets.Category, error) {
	if n.absent() {
		return datasets.Category{}, n.expected("a number from 1 to 5")
	}
	id, err := n.required()
	if err != nil {
		return datasets.Category{}, err
	}
	for _, category := range Categories() {
		if category.ID == strings.TrimSuffix(id, ".0") {
			return category, nil
		}
	}
	return datasets.Category{}, n.errorf("expected a number from 1 to 5, found %.40q", id)
}

// citation matches a turn id however it was mistyped: D3:4, D:3:4, d3:04.
var citation = regexp.MustCompile(`(?i)D:?\s*0*(\d+)\s*:\s*0*(\d+)`)

// A turnIndex holds the ids of a conversation's turns.
type turnIndex map[string]bool

func indexTurns(turns []memory.Turn) turnIndex {
	index := turnIndex{}
	for _, t := range turns {
		index[t.ID] = true
	}
	return index
}

// resolve returns the distinct real turns that the evidence names. One entry
// may name several, and some name none.
func (index turnIndex) resolve(evidence []string) []string {
	var ids []string
	seen := map[string]bool{}
	for _, entry := range evidence {
		candidates := []string{strings.TrimSpace(entry)}
		if !index[candidates[0]] {
			candidates = citedIDs(entry)
		}
		for _, id := range candidates {
			if index[id] && !seen[id] {
				ids, seen[id] = append(ids, id), true
			}
		}
	}
	return ids
}

// citedIDs returns every id that an entry of evidence may mean.
func citedIDs(entry string) []string {
	var ids []string
	for _, match := range citation.FindAllStringSubmatch(entry, -1) {
		ids = append(ids, "D"+match[1]+":"+match[2])
	}
	return append(ids, strings.FieldsFunc(entry, func(r rune) bool { return strings.ContainsRune(";, ", r) })...)
}
