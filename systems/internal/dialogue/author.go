package dialogue

import (
	"fmt"
	"io/fs"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
)

// Author names what builds a memory, for its recipe: a chat model with the wording
// of the named prompts, or else the rules.
func Author(c model.Caller, builtIn fs.FS, prompts ...string) (string, error) {
	if c.Chat == nil {
		return lacemem.LocalExtractor{}.Name(), nil
	}
	hashes, err := model.PromptHashes(c.Overrides, builtIn)
	var used []string
	for _, name := range prompts {
		used = append(used, hashes[name+".tmpl"])
	}
	return fmt.Sprintf("%s (prompts %s)", c.Chat.Name(), names.Digest(used)), err
}
