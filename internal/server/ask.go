package server

import (
	"cmp"
	"net/http"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
)

// A quote is a turn that was found.
type quote struct {
	ID       string         `json:"id"`
	Speaker  string         `json:"speaker"`
	Time     *time.Time     `json:"time" jsonschema:"when it was said; null if that is unknown"`
	Text     string         `json:"text"`
	Score    float64        `json:"score" jsonschema:"higher is better, within this list"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

func quotes(hits []evimem.Hit) []quote {
	list := make([]quote, len(hits))
	for i, h := range hits {
		list[i] = quote{h.ID, h.Speaker, timeOf(h.Turn), h.Content(), h.Score, labelOf(h.Turn).Metadata}
	}
	return list
}

func timeOf(t evimem.Turn) *time.Time {
	if t.At.IsZero() {
		return nil
	}
	return &t.At
}

func (s *Server) ask(r *http.Request) (any, error) {
	var request struct {
		selection
		Question string `json:"question"`
		Query    string `json:"query"` // so that the body of a search will do
		Asker    string `json:"asker"`
		At       any    `json:"at"`
	}
	if err := decodeBody(r, &request); err != nil {
		return nil, err
	}
	question, questionErr := newQuestion(cmp.Or(request.Question, request.Query), request.Asker, request.At)
	database, err := request.resolve()
	if err = cmp.Or(questionErr, err); err != nil {
		return nil, err
	}
	if request.narrows() {
		return nil, refuse(http.StatusBadRequest, "a question is put to a whole memory: give one identifier and no other filter")
	}
	answer := evimem.Answer{Text: memory.NotMentioned, Abstained: true, Tier: memory.None, Reason: "Nothing is stored under this identifier."}
	err = s.pool.useExisting(r.Context(), database, func(k *keeper) (err error) {
		answer, err = k.Ask(r.Context(), question)
		return err
	})
	if err != nil {
		return nil, err
	}
	reply := evimem.Report(answer)
	for i, id := range reply.Turns {
		reply.Turns[i] = memoryID(database, id)
		reply.Evidence[i].ID = reply.Turns[i]
	}
	return struct {
		evimem.Reply
		Evidence []quote `json:"evidence"`
	}{reply, quotes(reply.Evidence)}, nil
}
