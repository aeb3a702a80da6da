package dialogue

import (
	"errors"
	"strings"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// A Reply is what a system's own answering prompt asks for.
type Reply struct {
	Reasoning string
	Evidence  []int // the numbers of the excerpts that it rests on
	Answer    string
}

// Validate keeps an empty reply from passing as an abstention.
func (r *Reply) Validate() error {
	if strings.TrimSpace(r.Answer) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}

// Result is the reply as an answer or an abstention.
func (r Reply) Result(shown int) answer.Result {
	result := answer.Result{Text: strings.TrimSpace(r.Answer), Shown: shown}
	reasoning := strings.TrimSpace(r.Reasoning)
	if reasoning != "" {
		result.Chain = []string{reasoning}
	} else {
		reasoning = "The answering model gave no reason."
	}
	if strings.EqualFold(strings.Trim(result.Text, `."* `), memory.NotMentioned) {
		return answer.Result{Abstained: true, Reason: reasoning, Shown: shown}
	}
	return result
}
