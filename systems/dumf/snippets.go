package dumf

import (
	"context"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

const (
	snippetsFrom  = 1500 // the mean size of the exchanges, in bytes
	snippetBatch  = 8000
	snippetTokens = 150 // about five sentences
)

type snippetsReply struct {
	Extracts []struct {
		Message int
		Text    string
	}
}

// withSnippets gives long exchanges a text of the extracts that bear on the
// question. One that has none stays whole.
func (a Answerer) withSnippets(ctx context.Context, question string, evidence []memory.Evidence) ([]memory.Evidence, error) {
	var batches [][]memory.Turn
	total, units, size := 0, 0, 0
	for _, e := range evidence {
		if !isRaw(e) {
			continue
		}
		length := 0
		for _, t := range e.Turns {
			length += len(t.Content())
		}
		if total, units, size = total+length, units+1, size+length; batches == nil || size > snippetBatch {
			batches, size = append(batches, nil), length
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], e.Turns...)
	}
	if total <= snippetsFrom*units {
		return evidence, nil
	}
	extracts := map[string][]string{} // by turn
	for _, batch := range batches {
		if err := a.extract(ctx, question, batch, extracts); err != nil {
			return nil, err
		}
	}
	evidence = slices.Clone(evidence)
	for i, e := range evidence {
		var quotes []string
		for _, t := range e.Turns {
			if found := extracts[t.ID]; found != nil && isRaw(e) {
				quotes = append(quotes, t.Speaker+": "+strings.Join(found, " … "))
			}
		}
		if quotes != nil {
			evidence[i].Text = "Extracts. " + strings.Join(quotes, " ")
		}
	}
	return evidence, nil
}

func (a Answerer) extract(ctx context.Context, question string, turns []memory.Turn, extracts map[string][]string) error {
	if a.Helper.Chat == nil {
		for _, t := range turns {
			extracts[t.ID] = []string{excerpt.Focus(t.Content(), nlp.Terms(question), snippetTokens)}
		}
		return nil
	}
	reply, _, err := snippetsPrompt.Run(ctx, a.Helper, questionBrief{Question: question, Lines: excerpt.Transcript(turns, messageTokens)})
	for _, x := range reply.Extracts {
		if x.Message < 1 || x.Message > len(turns) {
			continue
		}
		// What is not in the message would pass for the speaker's own words.
		if t := turns[x.Message-1]; nlp.IndexRun(nlp.Words(t.Content()), nlp.Words(x.Text)) >= 0 {
			extracts[t.ID] = append(extracts[t.ID], x.Text)
		}
	}
	return err
}
