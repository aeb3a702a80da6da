package datasets

import (
	"cmp"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// A History is a sample's conversation.
type History struct {
	Turns []memory.Turn // in the order spoken; all that a memory system may see
	// Names holds the data file's IDs of turns and sessions, by their IDs in
	// Turns. It is nil unless the file's own would give the evidence away.
	Names map[string]string
}

// Name returns what the data file, and so [Gold], calls a turn or a session.
func (h History) Name(id string) string { return cmp.Or(h.Names[id], id) }

// Named returns the turn under the data file's IDs.
func (h History) Named(t memory.Turn) memory.Turn {
	t.ID, t.Session = h.Name(t.ID), h.Name(t.Session)
	return t
}

// A Stream stands for a conversation that is left in its file until it is needed.
type Stream struct {
	Digest string // of the turns
	// Read is safe for concurrent use, and quickest in the order of the file.
	Read func() (History, error)
}

// History returns the conversation, from the file if the sample is streamed.
func (s Sample) History() (History, error) {
	if s.Stream != nil {
		return s.Stream.Read()
	}
	return History{Turns: s.Turns}, nil
}

// Digest changes when the turns do. It reads no file.
func (s Sample) Digest() string {
	if s.Stream != nil {
		return s.Stream.Digest
	}
	return names.Digest(s.Turns)
}

// Is reports whether name is the sample's ID or, if it is streamed, its only question's.
func (s Sample) Is(name string) bool { return name == s.ID || name == s.Name() }

// Name is what users know the sample by. Unlike ID, it may give the gold away.
func (s Sample) Name() string {
	if s.Stream != nil && len(s.Cases) == 1 {
		return s.Cases[0].ID
	}
	return s.ID
}
