package iris

import (
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

// distinctEntities drops blanks and repeats.
func distinctEntities(names []string) []Entity {
	var entities []Entity
	seen := map[string]bool{"": true}
	for _, name := range names {
		if key := strings.Join(nlp.Words(name), " "); !seen[key] {
			seen[key] = true
			entities = append(entities, Entity{Name: strings.TrimSpace(name)})
		}
	}
	return entities
}

// countFacts counts, for each entity, the pooled facts that mention it.
func countFacts(entities []Entity, pool []memory.Evidence, minFacts int) []Entity {
	if len(entities) == 0 {
		return nil
	}
	counted := make([]Entity, len(entities))
	for i, entity := range entities {
		counted[i].Name = entity.Name
		name := nlp.Words(entity.Name)
		for _, e := range pool {
			counted[i].Facts += mentions(e, name)
		}
		counted[i].Thin = counted[i].Facts < minFacts
	}
	return counted
}

// mentions counts the statements of the evidence that hold the name. Where the
// evidence is a whole turn, its text counts too, as no tuple may have the name.
func mentions(e memory.Evidence, name []string) int {
	n := 0
	for _, text := range statementsOf(e) {
		if nlp.IndexRun(nlp.Words(text), name) >= 0 {
			n++
		}
	}
	if n == 0 && len(e.Turns) == 1 && e.Turns[0].ID == e.ID && nlp.IndexRun(nlp.Words(e.Turns[0].Content()), name) >= 0 {
		return 1
	}
	return n
}

// statementsOf returns the evidence's facts, or its turns if it has no facts.
func statementsOf(e memory.Evidence) []string {
	var texts []string
	for _, f := range e.Facts {
		texts = append(texts, f.Statement())
	}
	if len(texts) == 0 {
		for _, t := range e.Turns {
			texts = append(texts, t.Speaker+": "+t.Content())
		}
	}
	return texts
}

func countStatements(pool []memory.Evidence) int {
	n := 0
	for _, e := range pool {
		n += len(statementsOf(e))
	}
	return n
}
