package remo

import "errors"

// Config holds the method's settings. All but Beam decide the tree.
type Config struct {
	// ClusterSize is the mean number of a summary's children, and the most
	// nodes at the top. No summary has more than twice as many.
	ClusterSize int `json:"cluster_size"`
	// AttachCosine is what a new pair must exceed to join a summary. 0 sets it
	// by the embedder: halfway from the mean cosine of two pairs to 1.
	AttachCosine float64 `json:"attach_cosine"`
	// EmbedPairs embeds a pair's joined text, as the original does. Otherwise its
	// vector is the mean of its messages', which takes half the work.
	EmbedPairs bool `json:"embed_pairs"`
	// ReplyWords is how much of an assistant's message is embedded; 0 is all.
	ReplyWords int `json:"reply_words"`
	// Beam is how many summaries a search follows at each level.
	Beam int `json:"beam"`
}

// Default returns the settings that the command uses.
func Default() Config { return Config{ClusterSize: 5, ReplyWords: 50, Beam: 3} }

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	switch {
	case c.ClusterSize < 2 || c.ClusterSize > 1000:
		return errors.New("cluster_size must be from 2 to 1000")
	case !(c.AttachCosine >= 0 && c.AttachCosine <= 1):
		return errors.New("attach_cosine must be from 0 to 1")
	case c.ReplyWords < 0:
		return errors.New("reply_words cannot be negative")
	case c.Beam < 1:
		return errors.New("beam must be at least 1")
	}
	return nil
}
