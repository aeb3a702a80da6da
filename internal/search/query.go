package search

import (
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/question"
	"github.com/evimem-go/evimem/memory"
)

// parsed is a query taken apart into whom, when and what it asks about.
type parsed struct {
	text    string
	shape   question.Shape
	chats   bool     // a person asks it of their chats with an assistant
	subject string   // the speaker whom it is about; empty if none or several
	named   []string // all whom it is about
	dates   []dates.Mention
	terms   []string // the rest, in order
	kin     []string // other terms in which a change of the fact may be told
	topic   string   // the same as they were written, for the embedder
}

func (x *Index) parse(q memory.Query, c Config) parsed {
	p := parsed{text: q.Text, shape: question.Parse(q.Text)}
	topic := q.Text
	if c.Dates {
		for _, m := range slices.Backward(dates.Find(q.Text, q.At)) {
			if !m.Period.IsZero() || m.Month != 0 {
				p.dates = append(p.dates, m)
				topic = topic[:m.Start] + " " + topic[m.End:]
			}
		}
	}
	people := asking.About(q.Text, q.Asker, x.speakers)
	p.named, p.subject = people.Meant, people.Subject
	// In a chat a name is mostly a form of address, and so marks the other person's turns.
	names := nlp.Terms(strings.Join(people.Named, " "))
	unnamed := func(text string) []string {
		return slices.DeleteFunc(nlp.Terms(text), func(t string) bool { return slices.Contains(names, t) })
	}
	var kept []string
	for _, t := range nlp.Tokens(topic) {
		if t.IsWord() && len(unnamed(t.Text)) > 0 {
			kept = append(kept, t.Text)
		}
	}
	p.terms, p.topic = unnamed(topic), strings.Join(kept, " ")
	if len(p.terms) == 0 {
		p.terms, p.topic = nlp.Terms(q.Text), q.Text
	}
	persons := slices.DeleteFunc(slices.Clone(x.speakers), memory.IsAssistant)
	p.chats = q.Asker != "" && slices.Equal(persons, []string{q.Asker}) && len(x.speakers) > 1
	if p.chats {
		// Every stored vector is the asker's, so the name favours none, and a whole sentence embeds better.
		p.topic = nlp.ThirdPerson(topic, q.Asker, "assistant")
	}
	if asking.VersionOf(q.Text) != asking.Any {
		p.kin = asking.Kin(p.terms)
	}
	return p
}

const day = 24 * time.Hour

// daysAfter is how long after the query's dates a day falls: 0 if within one,
// negative if before. The nearest date counts.
func (p parsed) daysAfter(d time.Time) (days float64, ok bool) {
	for _, m := range p.dates {
		period := periodNear(m, d)
		gap := 0.0
		if d.Before(period.From) {
			gap = float64(d.Sub(period.From) / day)
		} else if d.After(period.To) {
			gap = float64(d.Sub(period.To) / day)
		}
		if !ok || gap*gap < days*days {
			days, ok = gap, true
		}
	}
	return days, ok && !d.IsZero()
}

// overlap is how far an event's period agrees with a date in the query, from 0 to 1.
func (p parsed) overlap(event dates.Period) float64 {
	best := 0.0
	for _, m := range p.dates {
		asked := periodNear(m, event.From)
		if shared := min(asked.To.Unix(), event.To.Unix()) - max(asked.From.Unix(), event.From.Unix()); shared >= 0 {
			const oneDay = int64(day / time.Second)
			best = max(best, float64(shared+oneDay)/float64(event.To.Unix()-event.From.Unix()+oneDay))
		}
	}
	return best
}

// periodNear gives a date without a year the year of the day it is compared with.
func periodNear(m dates.Mention, near time.Time) dates.Period {
	if !m.Period.IsZero() {
		return m.Period
	}
	from := time.Date(near.Year(), m.Month, max(m.Day, 1), 0, 0, 0, 0, time.UTC)
	if m.Day != 0 {
		return dates.Period{From: from, To: from}
	}
	return dates.Period{From: from, To: from.AddDate(0, 1, -1)}
}
