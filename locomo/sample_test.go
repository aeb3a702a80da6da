package locomo

import (
	"bytes"
	"os"
	"testing"
)

func TestOurConversationsCoverEveryCategoryWithRealEvidence(t *testing.T) {
	second, err := os.ReadFile("../testdata/second-conversation.json")
	if err != nil {
		t.Fatal(err)
	}
	for id, text := range map[string][]byte{"sample": Sample(), "second": second} {
		samples, err := Read(bytes.NewReader(text))
		if err != nil || samples[0].ID != id {
			t.Fatalf("%s: %v", id, err)
		}
		counts, cited := map[string]int{}, 0
		for _, c := range samples[0].Cases {
			counts[c.Gold.Category.ID]++
			cited += len(c.Gold.Turns)
		}
		for _, category := range Categories() {
			if counts[category.ID] < 3 {
				t.Errorf("%s has %d questions of category %s", id, counts[category.ID], category.ID)
			}
		}
		// Every id in the file is either a turn's own or a citation.
		if written := len(citation.FindAll(text, -1)) - len(samples[0].Turns); cited != written {
			t.Errorf("%s cites %d turns, of which %d exist", id, written, cited)
		}
	}
}
