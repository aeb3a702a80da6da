package asking

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/memory"
)

// shortMemory turns are fewer than one search returns.
const shortMemory = 60

// Everyday reports a question that is asked on a known day, of a short memory or
// of a chat among people. The local models saw none such when they were fitted,
// so rules make up for them. Long chats with an assistant have rules of their own.
func Everyday(q memory.Question, evidence []memory.Evidence) bool {
	return !q.At.IsZero() && (Short(evidence) || !slices.ContainsFunc(memory.Sources(evidence), func(t memory.Turn) bool {
		return memory.IsAssistant(t.Speaker)
	}))
}

// Short reports that all the evidence is from a memory's first few turns.
func Short(evidence []memory.Evidence) bool {
	return !slices.ContainsFunc(evidence, func(e memory.Evidence) bool { return e.Position >= shortMemory })
}

// Lately returns the phrases of a question, such as "last week", that count
// back from the day on which it is asked.
func Lately(q memory.Question) []dates.Mention {
	return slices.DeleteFunc(dates.Find(q.Text, q.At), func(m dates.Mention) bool {
		return !m.Relative || m.Period.IsZero() || m.Month != 0 || m.Vague || m.Since || m.Period.From.After(dates.Day(q.At))
	})
}

// Standing reports a question in the simple present, such as "What is the door
// code?", which wants the latest value whoever it is about.
func Standing(text string) bool {
	words := nlp.Words(text)
	at := slices.IndexFunc(words, func(w string) bool { return present[w] || past[w] })
	return at >= 0 && slices.Contains([]string{"is", "does"}, words[at])
}
