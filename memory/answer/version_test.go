package answer_test

import (
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/berttest"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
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

func TestAWeekdayIsNobody(t *testing.T) {
	got := askLocal(t, answer.Local{}, "Who gives Tomas cello lessons?", ranked("2021-01-10 Tomas: My neighbour Odile gives me cello lessons on Thursdays."))
	if !strings.Contains(got.Text, "Odile") {
		t.Errorf("got %q", got.Text)
	}
}

func TestNeitherAQuestionNorAdviceIsAFactAboutTheAsker(t *testing.T) {
	evidence := ranked("2021-01-10 user: Which boat suits a small lake?", "2021-01-10 assistant: Get a canoe.")
	for question, abstains := range map[string]bool{"Which boat do I own?": true, "Which boat did you suggest?": false} {
		r, err := answer.Local{}.Answer(t.Context(), answer.Request{Question: memory.Question{Text: question, Asker: "user"}, Evidence: evidence})
		if err != nil || r.Abstained != abstains {
			t.Errorf("%s: got %+v, %v", question, r, err)
		}
	}
}

func TestARunningTotalIsTheLatest(t *testing.T) {
	evidence := ranked(
		"2021-01-10 user: I have been rowing for two years. I own three boats.",
		"2022-01-10 user: I have been rowing for three years. As for boats, I own four good ones.",
	)
	for question, want := range map[string]string{"How long have I been rowing?": "three years", "How many boats do I own?": "four"} {
		r, err := answer.Local{}.Answer(t.Context(), answer.Request{Question: memory.Question{Text: question, Asker: "user"}, Evidence: evidence})
		if err != nil || r.Text != want {
			t.Errorf("%s: got %+v, %v", question, r, err)
		}
	}
}
