package dates

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

// wednesday is 13 March 2024, late enough that UTC is already on the next day.
var wednesday = time.Date(2024, time.March, 13, 23, 30, 0, 0, time.FixedZone("", -5*3600))

// Each line is a text, with the phrase to be found in brackets, and its period.
const resolved = `
We met on [3 May 2021]. | 2021-05-03
The exam is [a week on Friday] | 2024-03-22
We fly [two weeks from Monday] | 2024-04-01
Due [a week tomorrow] | 2024-03-21
Due [a week today] | 2024-03-20
We met on [May 3rd, 2021] | 2021-05-03
It was [the 3rd of May, 2021] | 2021-05-03
It was [the twenty-first of May 2021] | 2021-05-21
Due [Tue, Sept. 5, 2023] | 2023-09-05
Due [5-Sep-2023] | 2023-09-05
Due [2023-09-05] | 2023-09-05
At [2023-09-05T10:00:00Z] | 2023-09-05
Due [2023/9/5] | 2023-09-05
Due [9/5/2023] | 2023-09-05
Due [25/12/23] | 2023-12-25
Due [5.9.2023] | 2023-09-05
What did she do on [October 9,2021]? | 2021-10-09
It opened in [May 2021] | 2021-05
It opened in [Dec '19] | 2019-12
It opened in [2019] | 2019
It was built in [the 1990s] | 1990/1999
I moved in [June] | 2023-06
It was a bakery, and we are opening in [June] | 2024-06
I will move in [June] | 2024-06
I moved in [June last year] | 2023-06
I moved [last March] | 2023-03
We leave [next January] | 2025-01
I was born on [29 February] | 2024-02-29
I went to Rome on [18 April] | 2023-04-18
I got us a table for lunch on [Thu 18th April] | 2024-04-18
I had lunch there on [Tuesday, the 18th of April] | 2023-04-18
Lunch on [Tue April 18] | 2023-04-18
Dinner on [Sat 12/14] | 2024-12-14
She picked [Monday the 25th]. | 2024-03-25
We changed the plan, and it targets [March 31] | 2024-03-31
The first sprint will end [March 8] | 2024-03-08
Maps from the 17th and 18th centuries came [yesterday] | 2024-03-12
Paid. Reopen [Friday 5th] | 2024-04-05
See you [Friday] 2nd floor | 2024-03-15
I got tickets for [18 April] | 2024-04-18
I bought a cake for [2 March] | 2024-03-02
They moved the party to [18 April] | 2024-04-18
I reserved a table on [18 April] | 2024-04-18
I told her on [18 April] | 2023-04-18
I checked, and the party is on [18 April] | 2024-04-18
I was in Rome [from 3 April to 9 April] | 2023-04-03/2023-04-09
It arrived on [the 15th]. | 2024-02-15
I'll go on [the 15th]. | 2024-03-15
Back on [the 9th] | 2024-04-09
Dentist on [the 12th], no cavities | 2024-03-12
It is due by [the 31st], sadly. | 2024-03-31
they cancelled, rebooked for [the 9th] | 2024-04-09
the vet moved it to [the 20th], same time | 2024-03-20
landlord says keys [may 29] now | 2024-05-29
we head home [march 28] | 2024-03-28
party is [12 may], bring chairs | 2024-05-12
I got the job, start [1st july] | 2024-07-01
signed the lease and we move in on [1 August] | 2024-08-01
I flew to Oslo, for work, on [2 January] | 2024-01-02
We met Bo, my old work friend, on [Sunday] | 2024-03-10
Thanks for dinner on [Sunday] | 2024-03-10
Went to Rome, [3 May] | 2023-05-03
I went running and swimming on [Monday] | 2024-03-11
I am in Oslo [Nov 2 to Dec 6] | 2024-11-02/2024-12-06
wedding [oct 16] | 2024-10-16
photos from [20 Feb] | 2024-02-20
feedback by [monday] pls | 2024-03-18
shot the video [monday] | 2024-03-11
dentist [thurs] 3:40 | 2024-03-14
I'll do [tues], or sat | 2024-03-19
collect it on [xmas eve] | 2024-12-24
[Yesterday] was long | 2024-03-12
[yesterday's] match | 2024-03-12
I slept badly [last night] | 2024-03-12
It came [the day before yesterday] | 2024-03-11
I ran [this morning] | 2024-03-13
See you [tomorrow evening] | 2024-03-14
I saw her [the other day] | 2024-03-06/2024-03-12
I went [last Fri]. | 2024-03-08
I went [last sat] | 2024-03-09
I went [last Wednesday] | 2024-03-06
I went [this past Tuesday] | 2024-03-12
I went on [Monday] | 2024-03-11
I went on [Wednesday] | 2024-03-06
I'll go on [Monday] | 2024-03-18
I go [next Thursday] | 2024-03-14
I go [Thursday next week] | 2024-03-21
We hiked [last weekend] | 2024-03-09/2024-03-10
We hiked [this weekend] | 2024-03-09/2024-03-10
We're going to hike [this weekend] | 2024-03-16/2024-03-17
We hiked over [the weekend] | 2024-03-09/2024-03-10
We hiked [two weekends ago] | 2024-03-02/2024-03-03
We hiked [the weekend before last] | 2024-03-02/2024-03-03
It broke [last week] | 2024-03-04/2024-03-10
It broke [earlier this month] | 2024-03-01/2024-03-13
It starts [next month] | 2024-04
It broke [last year] | 2023
We sailed [last summer] | 2023-06/2023-08
We skied [last winter] | 2023-12/2024-02
We sail [this summer] | 2024-06/2024-08
It was [the summer of 2019] | 2019-06/2019-08
We met [last Christmas] | 2023-12-25
We met on [New Year's Eve] | 2023-12-31
We met at [Easter 2019] | 2019-04-21
We met on [Thanksgiving] | 2023-11-23
I quit [two years ago] | 2022
I quit [about 3 months ago] | 2023-12
I quit [a year and a half ago] | 2022-09
I quit [a decade ago] | 2014
I quit [a year ago today] | 2023-03-13
I quit [twenty-one days ago] | 2024-02-21
I quit [a couple of days back] | 2024-03-10/2024-03-11
I quit [a few weeks ago] | 2024-02-12/2024-03-03
I quit [a few years ago] | 2020/2022
It starts [in two weeks] | 2024-03-24/2024-03-30
It starts [three days from now] | 2024-03-16
I have rowed [since 2019] | 2019
I row [for three years now] | 2021
I've been rowing [for six months] | 2023-09
It rained over [the past two weeks] | 2024-02-28/2024-03-13
Away [between 3 and 9 May 2021] | 2021-05-03/2021-05-09
Away [between May 3 and May 9, 2021] | 2021-05-03/2021-05-09
Away [May 3-9, 2021] | 2021-05-03/2021-05-09
Away [from November to February 2021] | 2020-11/2021-02
Away [from April to June 2021] | 2021-04/2021-06
Away [2019–2021] | 2019/2021
In [the first week of June 2021] | 2021-06-01/2021-06-07
In [the last week of June 2021] | 2021-06-24/2021-06-30
In [the last two weeks of June 2021] | 2021-06-17/2021-06-30
On [the second Sunday of May 2021] | 2021-05-09
On [the first weekend of May 2021] | 2021-05-01/2021-05-02
I saw her [last week] | 2024-03-04/2024-03-10
I saw her [last Friday] | 2024-03-08
I saw her [last night] | 2024-03-12
It broke [last wk] | 2024-03-04/2024-03-10
I went [Monday last]. | 2024-03-11
I went [two Fridays ago] | 2024-03-01
I quit [2yrs ago] | 2022
I quit [years ago] | 2019/2021
I quit [a while back] | 2023-09-15/2024-02-28
We met [this time last year] | 2023-03
We met back in ['09] | 2009
It expired [05/2021] | 2021-05
I went on [3/1]. | 2024-03-01
We met on [the Fourth of July] | 2023-07-04
We met on [Labor Day] | 2023-09-04
In [early March 2021] | 2021-03-01/2021-03-10
In [mid-March 2021] | 2021-03-11/2021-03-20
At [the end of March 2021] | 2021-03-21/2021-03-31
In [late 2021] | 2021-09/2021-12
In [the week before 4 April 2020] | 2020-03-28/2020-04-03
On [the Sunday before April 4, 2020] | 2020-03-29
[Two days after 4 April 2020] | 2020-04-06
`

func TestFindResolves(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(resolved)) {
		marked, want, _ := strings.Cut(strings.TrimSpace(line), " | ")
		phrase := marked[strings.Index(marked, "[")+1 : strings.Index(marked, "]")]
		got := Find(strings.NewReplacer("[", "", "]", "").Replace(marked), wednesday)
		if len(got) != 1 || got[0].Text != phrase || got[0].Period.ISO() != want {
			t.Errorf("%s: got %+v, want %s", marked, got, want)
		}
	}
}

func TestARangeWithoutAYearGoesByTheRuleOfOneDate(t *testing.T) {
	for text, want := range map[string]string{
		"They moved the lesson from jan 5 to jan 7":      "2025-01-05/2025-01-07",
		"They moved the lesson from the 5th to 7 Jan":    "2025-01-05/2025-01-07",
		"They moved the lesson from jan 7 to jan 5":      "2025-01-07 2025-01-05",
		"I moved to Lyon and worked from jan 5 to jan 7": "2024-01-05/2024-01-07",
		"I checked, and the fair is from jan 5 to jan 7": "2025-01-05/2025-01-07",
		"I got tickets for 5-7 Jan":                      "2025-01-05/2025-01-07",
		"I was away from 5 to 7 Jan":                     "2024-01-05/2024-01-07",
		"I will be away from 5 to 7 Dec":                 "2025-12-05/2025-12-07",
		"I will be away from dec 20 to jan 7":            "2024-12-20/2025-01-07",
		"I'm away from dec 20 until jan 7":               "2024-12-20/2025-01-07",
		"We rent it from May to January":                 "2024-05/2025-01",
		"Away from Fri 5 Jan to Sun 7 Jan":               "2024-01-05/2024-01-07",
		"I will be away from 29 Feb to 2 March":          "2028-02-29/2028-03-02",
	} {
		var got []string
		for _, m := range Find(text, date(2024, time.December, 28)) {
			got = append(got, m.Period.ISO())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestFindIgnoresLookalikes(t *testing.T) {
	for _, text := range []string{
		"I may go", "May I come in?", "This may help", "Those 3 may break", "She sat in the sun", "They wed young",
		"We march on", "we march 20 abreast", "those 3 may leave", "I live on the 3rd floor", "Back on the 45th", "My favourite symphony is the 9th",
		"April and June came to dinner", "I got it from April's mother", "an august body",
		"It costs around 2000 dollars", "version 1.2.3", "a score of 3/4", "my last week at work", "the last night of the tour",
		"I swim every Monday", "Bins go out Monday nights", "What a day!", "One day I will", "twice a week", "She is 5 years old", "a 3-year-old",
		"on her last night", "who I am today", "Black Friday deals", "She teaches Sunday school", "on 3/4 of it",
		"a Christmas tree", "I swim in the summer", "Don't fall", "on the 3rd floor", "31/02/2021", "",
	} {
		if got := Find(text, wednesday); len(got) > 0 {
			t.Errorf("%q: found %+v", text, got)
		}
	}
}

func TestFindDurations(t *testing.T) {
	for _, c := range []struct {
		text, words string
		days        float64
		since       bool
	}{
		{"We stayed for two weeks", "two weeks", 14, false},
		{"I read it in three days", "three days", 3, false},
		{"It took an hour and a half", "an hour and a half", 1.5 / 24, false},
		{"a 12-hour shift", "12-hour", 0.5, false},
		{"I lived there for a fortnight", "a fortnight", 14, false},
		{"I had been ill for ten days", "ten days", 10, false},
		{"I've known him for about four years", "about four years", 1461, true},
		{"It's been 2-3 weeks", "2-3 weeks", 21, true},
	} {
		got := Find(c.text, wednesday)
		if len(got) != 1 {
			t.Errorf("%q: got %+v", c.text, got)
			continue
		}
		m := got[0]
		if m.Duration.Words != c.words || fmt.Sprintf("%.4f", m.Duration.Days()) != fmt.Sprintf("%.4f", c.days) || m.Since != c.since || m.Period.IsZero() == c.since {
			t.Errorf("%q: got %+v, want %+v", c.text, m, c)
		}
	}
}

func TestFindWithoutADay(t *testing.T) {
	for _, c := range []struct {
		text, iso string
		month     time.Month
		day       int
	}{
		{"last week", "", 0, 0},
		{"in June", "", time.June, 0},
		{"on 3 May", "", time.May, 3},
		{"the first week of June", "", time.June, 0},
		{"between 3 and 9 May", "", time.May, 0},
		{"on 3 May 2021", "2021-05-03", 0, 0},
		{"between May 3 and May 9, 2021", "2021-05-03/2021-05-09", 0, 0},
	} {
		got := Find(c.text, time.Time{})
		if len(got) != 1 || got[0].Period.ISO() != c.iso || got[0].Month != c.month || got[0].Day != c.day {
			t.Errorf("got %+v, want %+v", got, c)
		}
	}
}

func TestLastWeekdayOnEveryDay(t *testing.T) {
	for offset := range 14 {
		said := wednesday.AddDate(0, 0, offset)
		for day := time.Sunday; day <= time.Saturday; day++ {
			got := Find("last "+day.String(), said)[0]
			if gap := DaysBetween(got.Period.From, said); gap < 1 || gap > 7 || got.Period.From.Weekday() != day || got.Relation != "the "+day.String()+" before" {
				t.Errorf("last %s on %s: got %+v", day, said, got)
			}
		}
		if got := Find("last weekend", said)[0].Period; got.From.Weekday() != time.Saturday || DaysBetween(got.To, said) < 1 || DaysBetween(got.To, said) > 7 {
			t.Errorf("last weekend on %s: got %s", said, got)
		}
	}
}

func TestPeriodForms(t *testing.T) {
	for iso, want := range map[string]string{
		"2023": "2023", "2023-07": "July 2023", "2023-07-14": "14 July 2023", "2019/2021": "2019 to 2021",
		"2023-05-03/2023-05-09": "3 to 9 May 2023", "2023-05-29/2023-06-04": "29 May to 4 June 2023",
		"2023-12-30/2024-01-02": "30 December 2023 to 2 January 2024", "2023-04/2023-06": "April to June 2023",
	} {
		if p, ok := ParseISO(iso); !ok || p.String() != want || p.ISO() != iso {
			t.Errorf("ParseISO(%q) = %q, %q, %v; want %q", iso, p, p.ISO(), ok, want)
		}
	}
	if p, _ := ParseISO("2024-03-04T09:15"); p.ISO() != "2024-03-04" {
		t.Errorf("a time of day gave %s", p)
	}
	if got := Find("last winter", wednesday)[0].Period.String(); got != "winter 2023/2024" {
		t.Errorf("last winter is %q", got)
	}
	for _, bad := range []string{"", "soon", "2023-13", "2023-02-30", "2024/2023", "2023/"} {
		if p, ok := ParseISO(bad); ok {
			t.Errorf("ParseISO(%q) = %s", bad, p)
		}
	}
}

func FuzzFind(f *testing.F) {
	for line := range strings.Lines(resolved) {
		f.Add(strings.NewReplacer("[", "", "]", "").Replace(line))
	}
	f.Add("9999 decades ago 's the 's of \xff in 0.1 years, the 31st")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, m := range Find(text, wednesday) {
			if m.Start < end || m.Text == "" || m.Text != text[m.Start:m.End] || m.Period.To.Before(m.Period.From) {
				t.Fatalf("bad mention %+v", m)
			}
			if _, ok := ParseISO(m.Period.ISO()); ok == m.Period.IsZero() {
				t.Fatalf("%q does not read back", m.Period.ISO())
			}
			end = m.End
		}
	})
}

func BenchmarkFind(b *testing.B) {
	text := strings.Repeat("We drove up the coast last Friday and talked about the house for two hours. ", 1000)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		Find(text, wednesday)
	}
}

func TestFiguresFollowTheOrderOfTheChat(t *testing.T) {
	for _, c := range []struct{ order, text, want string }{
		{"", "5/3/2021", "2021-05-03"}, {"dmy", "5/3/2021", "2021-03-05"}, {"mdy", "5/3/2021", "2021-05-03"},
		{"dmy", "5/23/2021", "2021-05-23"}, {"mdy", "23/5/2021", "2021-05-23"}, {"mdy", "5.3.2021", "2021-05-03"},
		{"dmy", "on 5/3", "2024-03-05"}, {"ymd", "21/3/5", "2021-03-05"}, {"dmy", "2021/3/5", "2021-03-05"},
	} {
		found := InTurn(c.text, memory.Turn{At: wednesday, DateOrder: c.order})
		if len(found) != 1 || found[0].Period.From.Format(time.DateOnly) != c.want {
			t.Errorf("%s in the order %q: got %v, want %s", c.text, c.order, found, c.want)
		}
	}
}

func TestARateIsNoWeekFromADay(t *testing.T) {
	for _, text := range []string{"I have lessons once a week on Friday", "two hours a week on Friday", "I pay £50 a week on Friday"} {
		found := Find(text, wednesday)
		if got := found[len(found)-1].Period.String(); got != "15 March 2024" {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
