package evimem

import (
	"context"
	"strings"

	"github.com/evimem-go/evimem/internal/asking"
)

const userNote = "user"

// Speakers lists everyone who has a turn, by name.
func (m *Memory) Speakers(ctx context.Context) ([]string, error) { return m.store.Speakers(ctx) }

// SetUser says which speaker "I" stands for in questions. The file remembers it.
func (m *Memory) SetUser(ctx context.Context, speaker string) error {
	return m.store.SetNote(ctx, userNote, strings.TrimSpace(speaker))
}

// User returns the speaker whom "I" stands for: the one given to SetUser, or else
// one called "user", "me", "you" or "human", or else the only speaker who is no
// assistant. It is empty if there is no telling.
func (m *Memory) User(ctx context.Context) (string, error) { return m.Speaker(ctx, "") }

// Speaker returns a name as the turns spell it: "ana" will do for "Ana Ruiz", if
// there is no other Ana. A name that fits nobody is returned as it is, and an
// empty one stands for the user.
func (m *Memory) Speaker(ctx context.Context, name string) (string, error) {
	speakers, err := m.Speakers(ctx)
	if err == nil && name == "" {
		name, err = m.store.Note(ctx, userNote)
	}
	switch {
	case err != nil:
		return "", err
	case name == "":
		return asking.LikelyUser(speakers), nil
	}
	return asking.SpeakerNamed(speakers, name), nil
}
