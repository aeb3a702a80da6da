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
	var statements [][]string
	for _, e := range pool {
		for _, text := range statementsOf(e) {
			statements = append(statements, nlp.Words(text))
		}
	}
	counted := make([]Entity, len(entities))
	for i, entity := range entities {
		name := nlp.Words(entity.Name)
		counted[i].Name = entity.Name
		for _, words := range statements {
			if nlp.IndexRun(words, name) >= 0 {
				counted[i].Facts++
			}
		}
		counted[i].Thin = counted[i].Facts < minFacts
	}
	return counted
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
