package extractive

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/internal/nlp/places"
)

var levels = map[string]places.Level{
	"city": places.City, "cities": places.City, "state": places.State, "states": places.State,
	"country": places.Country, "countries": places.Country, "continent": places.Continent, "continents": places.Continent,
}

// A spot is a known place that a sentence names.
type spot struct {
	stretch
	place *places.Place
}

func (s *sentence) spots(q *query) []spot {
	var found []spot
	lowerCase := !s.caption && !strings.ContainsFunc(s.of.turn.Text, unicode.IsUpper)
	for i := 0; i < len(s.tokens); i++ {
		// Some people write no capitals at all.
		couldBeName := s.tokens[i].Capitalized() || (lowerCase && len(s.lower(i)) > 3 && !lexicon.IsCommon(s.lower(i)))
		if !couldBeName || slices.Contains(q.speakers, s.tokens[i].Text) || s.class(i-1) == name && i > 1 {
			continue
		}
		for to := min(i+places.MaxWords, len(s.tokens)); to > i; to-- {
			if p := places.Lookup(nlp.Join(s.tokens[i:to])); p != nil && s.tokens[to-1].IsWord() {
				found, i = append(found, spot{stretch{s, i, to}, p}), to-1
				break
			}
		}
	}
	return found
}

// place answers "which country" and the like, also from the name of a city in
// it. It comes up empty if the best turns name no place that it knows.
func (d *Draft) place() Result {
	q := &d.query
	level, ok := levels[q.Focus]
	if !ok {
		return Result{}
	}
	bounds := d.bounds(level)
	type tally struct {
		name, step string
		fit        float64
	}
	var found []tally
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			for _, at := range s.spots(q) {
				whole := at.place.Within(level)
				if whole == nil || (q.mentions(whole.Name) && whole == at.place) || (bounds != nil && whole.Within(bounds.Level) != bounds) {
					continue
				}
				t := tally{whole.Name, s.quote(), d.fitOf(s)}
				if whole == at.place || level == places.City {
					t.name = nlp.Join(s.tokens[at.from:at.to])
				}
				if i := slices.IndexFunc(found, func(u tally) bool { return places.Lookup(u.name) == whole }); i >= 0 {
					found[i].fit = max(found[i].fit, t.fit) + min(found[i].fit, t.fit)/4
				} else if t.fit > 0.02 {
					found = append(found, t)
				}
			}
		}
	}
	slices.SortStableFunc(found, func(a, b tally) int { return cmp.Compare(b.fit, a.fit) })
	var r Result
	var names []string
	for i, t := range found {
		if i > 0 && (!q.List || !strings.HasSuffix(q.Focus, "s") || t.fit < found[0].fit/4) {
			break
		}
		names, r.Steps = append(names, t.name), append(r.Steps, t.step)
	}
	r.Text, r.Steps = strings.Join(names, ", "), slices.Compact(r.Steps)
	return r
}

// bounds returns the larger place that the question looks within, as in "which
// cities in Spain", or nil.
func (d *Draft) bounds(level places.Level) *places.Place {
	for _, n := range nlp.Names(d.query.text) {
		if p := places.Lookup(n); p != nil && p.Level > level && !slices.Contains(d.query.named, n) {
			return p
		}
	}
	return nil
}

func (q *query) mentions(name string) bool { return nlp.IndexRun(q.words, nlp.Words(name)) >= 0 }
