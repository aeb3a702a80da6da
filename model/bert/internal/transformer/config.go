// Package transformer runs BERT, RoBERTa and DistilBERT encoders.
package transformer

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/evimem-go/evimem/model/bert/internal/kernel"
)

// maxSize bounds every dimension, far above any real encoder's.
const maxSize = 1 << 22

// A Config is the shape of an encoder.
type Config struct {
	Family     string  `json:"model_type"`
	Vocabulary int     `json:"vocab_size"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	Positions  int     `json:"max_position_embeddings"`
	Segments   int     `json:"type_vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`

	firstPosition int // RoBERTa's positions start after its padding token's ID
}

// ParseConfig reads a config.json, and refuses what this package cannot run.
func ParseConfig(data []byte) (Config, error) {
	file := struct {
		Config
		Activation string `json:"hidden_act"`
		Position   string `json:"position_embedding_type"`
		Decoder    bool   `json:"is_decoder"`
		Padding    int    `json:"pad_token_id"`
		// DistilBERT has its own names.
		Dim              int    `json:"dim"`
		HiddenDim        int    `json:"hidden_dim"`
		NLayers          int    `json:"n_layers"`
		NHeads           int    `json:"n_heads"`
		DistilActivation string `json:"activation"`
	}{Config: Config{Segments: 2, Epsilon: 1e-12}, Padding: 1}
	if err := json.Unmarshal(data, &file); err != nil {
		return Config{}, err
	}
	c := file.Config
	switch c.Family {
	case "bert":
	case "roberta", "xlm-roberta":
		c.firstPosition = file.Padding + 1
	case "distilbert":
		c.Width, c.Inner, c.Layers, c.Heads, c.Segments = file.Dim, file.HiddenDim, file.NLayers, file.NHeads, 0
	default:
		return c, fmt.Errorf("unsupported architecture %q: use a bert, distilbert, roberta or xlm-roberta model", c.Family)
	}
	if activation := cmp.Or(file.Activation, file.DistilActivation, "gelu"); activation != "gelu" {
		return c, fmt.Errorf("unsupported activation %q: only gelu is implemented", activation)
	}
	if position := cmp.Or(file.Position, "absolute"); position != "absolute" {
		return c, fmt.Errorf("unsupported position embeddings %q: only absolute ones are implemented", position)
	}
	if file.Decoder {
		return c, fmt.Errorf("unsupported architecture: a %s decoder", c.Family)
	}
	return c, c.checkSizes()
}

func (c Config) checkSizes() error {
	for _, n := range []int{c.Vocabulary, c.Width, c.Inner, c.Layers, c.Heads, c.MaxTokens(), c.Segments + 1, c.firstPosition + 1} {
		if n < 1 || n > maxSize {
			return fmt.Errorf("a size is missing or impossible in %+v", c)
		}
	}
	if c.Epsilon <= 0 {
		return fmt.Errorf("layer_norm_eps is %v, and must be positive", c.Epsilon)
	}
	if c.Width%c.Heads != 0 || c.Width/c.Heads%kernel.Lanes != 0 || c.Inner%kernel.Lanes != 0 {
		return fmt.Errorf("unsupported sizes: a head's width (%d/%d) and the inner width (%d) must be multiples of %d",
			c.Width, c.Heads, c.Inner, kernel.Lanes)
	}
	return nil
}

// MaxTokens returns the length of the longest sequence.
func (c Config) MaxTokens() int { return c.Positions - c.firstPosition }
