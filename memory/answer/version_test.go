package answer_test

import (
	"testing"

	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model/bert/berttest"
)

func TestALaterStatementSupersedesWithoutErasing(t *testing.T) {
	evidence := ranked(
		"2021-01-10 Ines: I live in Porto.", "2021-06-01 Ines: I now live in Oslo.",
		"2021-03-02 Ines: We just moved to Madrid.", "2021-07-01 Ines: I bought a new bike in Bergen.",
		"2021-08-01 Ines: I will move to Rome next year.",
	)
	cases := []localCase{
		{"Where do I live?", "Oslo", evidence},
		{"Where does Ines live now?", "Oslo", evidence},
		{"Where did I live before?", "Madrid", evidence},
	}
	checkLocal(t, answer.Local{}, cases)
	checkLocal(t, answer.Local{Reader: berttest.Reader(t)}, cases)
}
