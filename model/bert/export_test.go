package bert

import "github.com/evimem-go/evimem/model/bert/internal/token"

// Tokenizer loads the model's tokenizer without its weights.
func (e *Embedder) Tokenizer() (*token.Tokenizer, error) { return e.encoder.folder.tokenizer() }

// Dir returns the folder that holds the model.
func (e *Embedder) Dir() string { return e.encoder.folder.dir }
