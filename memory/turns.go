package memory

import (
	"errors"
	"fmt"
)

// MaxTurnBytes bounds the fields of one turn, taken together.
const MaxTurnBytes = 16 << 20

// ErrConflict is wrapped by the error for a turn whose ID belongs to a different turn.
var ErrConflict = errors.New("the id is taken by a different turn")

// NewTurns does the checking for a store's Add. It returns the turns that
// stored does not find, once each, or an error if any turn is invalid or its ID
// belongs to a different one.
func NewTurns(turns []Turn, stored func(id string) (Turn, bool, error)) ([]Turn, error) {
	var fresh []Turn
	places := map[string]int{}
	for i, turn := range turns {
		if err := turn.Validate(); err != nil {
			return nil, fmt.Errorf("turn %d of %d %w", i+1, len(turns), err)
		}
		earlier, known, err := stored(turn.ID)
		if err != nil {
			return nil, err
		}
		if place, repeated := places[turn.ID]; repeated {
			earlier = fresh[place]
		} else if !known {
			places[turn.ID] = len(fresh)
			fresh = append(fresh, turn)
			continue
		}
		if field := DifferingField(earlier, turn); field != "" {
			return nil, fmt.Errorf("turn %.80q: %w (its %s differs)", turn.ID, ErrConflict, field)
		}
	}
	return fresh, nil
}

// Validate says what keeps a turn from being stored, in words that follow "the turn".
func (t Turn) Validate() error {
	if t.ID == "" {
		return errors.New("has no id")
	}
	if size := len(t.ID) + len(t.Session) + len(t.Speaker) + len(t.Text) + len(t.Caption) + len(t.Metadata); size > MaxTurnBytes {
		return fmt.Errorf("has %d bytes; the limit is %d MiB", size, MaxTurnBytes>>20)
	}
	return nil
}

// DifferingField names the weightiest field, Metadata aside, in which two turns
// of one ID differ. It is empty if they are the same turn.
func DifferingField(a, b Turn) string {
	switch {
	case a.Text != b.Text:
		return "text"
	case a.Speaker != b.Speaker:
		return "speaker"
	case a.Caption != b.Caption:
		return "caption"
	case !a.At.Equal(b.At):
		return "time"
	case a.Session != b.Session:
		return "session"
	}
	return ""
}
