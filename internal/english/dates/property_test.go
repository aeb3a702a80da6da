package dates

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
)

var anyDay = rapid.Map(rapid.IntRange(0, 50_000), func(n int) time.Time { return date(1950, time.January, 1+n) })

func findOne(t *rapid.T, text string, said time.Time) Mention {
	found := Find(text, said)
	if len(found) != 1 {
		t.Fatalf("%q has %+v", text, found)
	}
	return found[0]
}

func TestAWrittenDateIsFoundWheneverItIsSaid(t *testing.T) {
	layouts := []string{"2 January 2006", "January 2, 2006", "Mon, Jan 2, 2006", "2-Jan-2006", "2006-01-02", "2006/1/2", "1/2/2006", "2.1.2006"}
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		day, said := anyDay.Draw(t, "day"), anyDay.Draw(t, "said")
		for _, layout := range layouts {
			written := day.Format(layout)
			if m := findOne(t, "We met on "+written+" at the pier.", said); m.Text != written || m.Period != DayOf(day) || m.Relative {
				t.Fatalf("%s: got %+v", written, m)
			}
		}
	})
}

func TestARangeWithoutAYearKeepsItsLengthAndItsTense(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		said, from := anyDay.Draw(t, "said"), date(2021, time.January, rapid.IntRange(1, 365).Draw(t, "from"))
		to := from.AddDate(0, 0, rapid.IntRange(1, 200).Draw(t, "length"))
		written := from.Format("from Jan 2") + to.Format(" to Jan 2")
		past, future := findOne(t, "I was away "+written, said).Period, findOne(t, "I will be away "+written, said).Period
		for _, p := range []Period{past, future} {
			if p.From.Format("from Jan 2")+p.To.Format(" to Jan 2") != written || !p.From.Before(p.To) || p.Days() > 202 {
				t.Fatalf("%s: got %s", written, p)
			}
		}
		if past.From.After(said) || future.To.Before(said) || past.Contains(said) && past != future {
			t.Fatalf("%s: was %s, will be %s", written, past, future)
		}
	})
}

func TestARelativeDateHoldsTheDayThatItCountsTo(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		said, n := anyDay.Draw(t, "said"), rapid.IntRange(2, 99).Draw(t, "count")
		midMonth := date(said.Year(), said.Month(), 15)
		for text, want := range map[string]time.Time{
			"I left %d days ago":         said.AddDate(0, 0, -n),
			"I will leave in %d weeks":   said.AddDate(0, 0, 7*n),
			"I left %d months ago":       midMonth.AddDate(0, -n, 0),
			"It ends %d years from now.": midMonth.AddDate(n, 0, 0),
		} {
			if m := findOne(t, fmt.Sprintf(text, n), said); !m.Relative || !m.Period.Contains(want) {
				t.Fatalf("%s, said on %s: got %s", m.Text, DayOf(said), m.Period)
			}
		}
	})
}

func FuzzParseISO(f *testing.F) {
	for _, seed := range []string{"2023", "2023-04/2023-06", "2023-12-30/2024", "2024-03-04T09:15"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, ok := ParseISO(text)
		if again, _ := ParseISO(p.ISO()); again != p || ok != (p.Days() > 0) {
			t.Errorf("%q is %+v, %v, which reads back as %+v", text, p, ok, again)
		}
	})
}
