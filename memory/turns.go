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
		if turn.ID == "" {
			return nil, fmt.Errorf("turn %d of %d has no id", i+1, len(turns))
		}
		if size := len(turn.ID) + len(turn.Session) + len(turn.Speaker) + len(turn.Text) + len(turn.Caption); size > MaxTurnBytes {
			return nil, fmt.Errorf("turn %d of %d has %d bytes; the limit is %d MiB", i+1, len(turns), size, MaxTurnBytes>>20)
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
		if field := differingField(earlier, turn); field != "" {
			return nil, fmt.Errorf("turn %.80q: %w (its %s differs)", turn.ID, ErrConflict, field)
		}
	}
	return fresh, nil
}

func differingField(a, b Turn) string {
	switch {
	case a.Text != b.Text:
		return "text"
	case a.Speaker != b.Speaker:
		return "speaker"
	case a.Caption != b.Caption:
		return "caption"
	case a.Session != b.Session:
		return "session"
	case !a.At.Equal(b.At):
		return "time"
	}
	return ""
}
