package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/evimem-go/evimem"
)

func checkQuery(field, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return missingField(field)
	case len(text) > evimem.MaxQuestionBytes:
		return refuse(http.StatusRequestEntityTooLarge, "the %s has %d bytes; the limit is %d KiB", field, len(text), evimem.MaxQuestionBytes>>10)
	}
	return nil
}

// resultCount reads how many hits are wanted; 0 leaves it to us.
func resultCount(field string, asked int) (int, error) {
	switch {
	case asked == 0:
		return evimem.DefaultLimit, nil
	case asked < 0 || asked > maxResults:
		return 0, badField(fmt.Sprintf("Input should be from 1 to %d", maxResults), field)
	}
	return asked, nil
}

// newQuestion checks a question. With no time it is asked now.
func newQuestion(text, asker string, at any) (q evimem.Question, err error) {
	q = evimem.Question{Text: text, Asker: asker}
	if len(asker) > maxIDBytes {
		return q, badField(fmt.Sprintf("a name may have %d bytes", maxIDBytes), "asker")
	}
	if err = checkQuery("question", text); err == nil && at != nil && at != "" {
		q.At, err = readTime(at, "at")
	}
	return q, err
}
