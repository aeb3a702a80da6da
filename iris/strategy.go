package iris

import (
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/question"
)

// A strategy is a way of writing the next query.
type strategy struct{ Name, Advice string }

// Each round casts wider than the one before.
var (
	generalStrategies = []strategy{
		{"general_1", "Use the names and the key terms that a message stating the missing fact would contain."},
		{"general_2", "Aim at events or attributes next to the missing fact, using names that the evidence has turned up."},
		{"general_3", "Use synonyms, or a broader category, or likely examples of the thing asked for."},
	}
	temporalStrategies = []strategy{
		{"temporal_1", "Name the event, with the words that would date it in speech, such as yesterday, ago, last or next."},
		{"temporal_2", "Aim at the event's start or end, or at what came just before or after it."},
		{"temporal_3", "Aim at the wider story that the event belongs to, such as plans for it or later looks back on it."},
	}
	genericStrategy = strategy{"generic", "Say the question again in other words."}
)

// strategy is picked by rule from the round and the kind of question.
func (s State) strategy() strategy {
	if !s.Config.Diagnosis {
		return genericStrategy
	}
	list := generalStrategies
	if s.Temporal {
		list = temporalStrategies
	}
	return list[min(s.Round, len(list))-1]
}

// queryFromVerdict completes the query that came with the verdict.
func (s State) queryFromVerdict() Refinement {
	next := Refinement{Query: unquote(s.Verdict.NextQuery)}
	for _, name := range s.thinEntities() {
		if nlp.IndexRun(nlp.Words(next.Query), nlp.Words(name)) < 0 {
			next.Query += " " + name
		}
	}
	if gathers(question.Parse(s.Question.Text)) {
		next.Like = s.Verdict.Cited
	}
	return next
}

// gathers reports whether the answer is put together from several mentions.
func gathers(shape question.Shape) bool { return shape.List || shape.Kind == question.Count }

// unquote strips the quotes that models like to put round a query.
func unquote(query string) string {
	query = strings.TrimSpace(query)
	for _, quote := range []string{`"`, `'`} {
		if len(query) > 1 && strings.HasPrefix(query, quote) && strings.HasSuffix(query, quote) && strings.Count(query, quote) == 2 {
			return strings.TrimSpace(query[1 : len(query)-1])
		}
	}
	return query
}
