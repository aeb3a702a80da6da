package lacemem_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

func TestAnAssistantsTurnIsEmbeddedOnlyAsACandidate(t *testing.T) {
	for _, search := range []lacemem.SearchConfig{lacemem.DefaultSearch(), lacemem.PaperSearch()} {
		embedder, options := newEmbedder(), fakes()
		options.Embedder, options.Search = embedder, search
		m := open(t, newPath(t), options)
		must(t, m.Add(t.Context(), []memory.Turn{
			{ID: "1", Speaker: "user", Text: "Moths ate my jumper."}, {ID: "2", Speaker: "assistant", Text: "Try cedar blocks."},
			{ID: "3", Speaker: "user", Text: "The door squeaks."}, {ID: "4", Speaker: "assistant", Text: "Oil the hinges."},
		}))
		embedded := func(word string) bool {
			return slices.ContainsFunc(embedder.Texts(), func(text string) bool { return strings.Contains(text, word) })
		}
		equal(t, "embedded by the build", []bool{embedded("jumper"), embedded("Try"), embedded("Oil")}, []bool{true, false, false})
		equal(t, "best turn", turnIDs(retrieve(t, m, "cedar blocks", 1))[0], "2")
		equal(t, "embedded by the search", []bool{embedded("Try"), embedded("Oil")}, []bool{true, false})
	}
}
