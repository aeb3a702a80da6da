package input

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestSpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2021-05-18T13:56:00Z": {
			"1:56 pm on 18 May, 2021", "1:56PM on 18th of May 2021", "May 18, 2021 at 1:56 p.m.", "Tuesday, 18 MAY 2021 13:56",
			"2021-05-18 13:56", "2021/05/18 (Tue) 13:56", "18/05/2021 13:56", "5/18/21, 1:56\u202fPM", "18/5/21 1:56\u00a0p.\u00a0m.",
			"18.05.2021 13:56", "18-May-21 1.56pm", "Tue, 18 May 2021 13:56:00 GMT", "2021年5月18日 13:56", "13:56 18-05-2021",
			"1621346160", "1621346160000", "1621346160000000", "1.62134616e9", "44334.580556", "20210518T135600Z", "20210518135600",
			"18.5.2021 klo 13.56.00", "18/05/21 13.56", "2021-05-18 13 h 56", "2021. 5. 18. 오후 1:56", "2021/5/18 下午1:56",
			"١٨\u200f/٥\u200f/٢٠٢١، ١:٥٦ م", "18.05.21, 1:56 nachm.", "18.05.21, 1:56 mittags", "18 de mayo de 2021, 13:56",
			"Tue May 18 13:56:00 UTC 2021", "18 May 2021 13:56 pm",
		},
		"2021-05-18T13:56:00.25Z": {"2021-05-18T13:56:00.250Z", "2021-05-18 13:56:00,25", "1621346160.25", "1621346160250"},
		"2021-05-18T23:30:00-07:00": {
			"2021-05-18T23:30:00-07:00", "Tue, 18 May 2021 23:30:00 -0700", "2021-05-18 23:30:00-07", "May 18, 2021 11:30 PM PDT",
			"2021-05-18 23:30:00 -0700 PDT", "Tue May 18 2021 23:30:00 GMT-0700 (Pacific Daylight Time)", "18 May 2021 23:30 UTC-7",
			"2021-05-18T23:30-07:00[America/Los_Angeles]",
		},
		"2021-05-18T00:15:00-03:30": {"2021-05-18 00:15 -0330", "18/05/21 00:15 a. m. -03:30", "18.05.21 12:15 am GMT-3:30"},
		"2021-09-01T00:00:00Z":      {"1 Sept 2021", "12 am on 1 September, 2021", "20210901", "44440", "2021-09-01 12:00 nachts"},
		"2021-09-01T12:10:00Z":      {"12:10 pm on 1 September, 2021"},
		"": {
			"", "03/04/2021", "May 2021", "8 May", "soon", "25:00 on 8 May 2021", "30 February 2021", "8 May June 2021", "13:56", "12.5",
			"18 May 2021 13:56 am", "18 May 2021 13:56 IST", "1.62135E+12", "1.20.3", "2021-05-18 13:56 +25:00", "8 jui 2021",
			"2021-05-18T13:56:00+24:00", "2021-05-18T13:56:00-23:60",
		},
	} {
		for _, text := range spellings {
			got, err := ReadTime(text, UnknownOrder)
			if (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
				t.Errorf("ReadTime(%q) = %v, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestOrderOfAFile(t *testing.T) {
	for _, c := range []struct {
		dates               string
		anyOrder, inOrder   DateOrder
		mayStartWithTheYear bool
	}{
		{"03/04/22 03/05/22", UnknownOrder, UnknownOrder, false},
		{"03/04/22 13/04/22", DayFirst, DayFirst, false},
		{"03/04/22 03/14/22", MonthFirst, MonthFirst, false},
		{"12/03/22 01/04/22", UnknownOrder, DayFirst, false},
		{"13/04/22 04/14/22", UnknownOrder, UnknownOrder, false},
		{"24/03/10 24/03/11", DayFirst, DayFirst, true},
		{"23/12/31 24/01/02", DayFirst, DayFirst, true},
	} {
		var clues OrderClues
		for text := range strings.FieldsSeq(c.dates) {
			stamp, err := ParseStamp(text)
			if err != nil {
				t.Fatal(text, err)
			}
			clues.Add(stamp)
		}
		if clues.Order(false) != c.anyOrder || clues.Order(true) != c.inOrder || clues.MayBeYearFirst() != c.mayStartWithTheYear {
			t.Errorf("%s: got %q, %q and %v", c.dates, clues.Order(false), clues.Order(true), clues.MayBeYearFirst())
		}
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	layouts := map[string]DateOrder{
		time.RFC3339: UnknownOrder, time.RFC1123Z: UnknownOrder, "2006-01-02 15:04:05 -07:00": DayFirst, "3:04:05 pm -0700 on 2 January, 2006": UnknownOrder,
		"2/1/06 3:04:05 PM -0700": DayFirst, "01-02-2006, 15:04:05Z07:00": MonthFirst, "06/01/02 15:04:05 -0700": YearFirst,
	}
	rapid.Check(t, func(t *rapid.T) {
		zone := time.FixedZone("", 15*60*rapid.IntRange(-48, 56).Draw(t, "quarters"))
		want := time.Unix(rapid.Int64Range(0, 3e9).Draw(t, "seconds"), 0).In(zone)
		for layout, order := range layouts {
			if got, err := ReadTime(want.Format(layout), order); err != nil || got.Format(time.RFC3339) != want.Format(time.RFC3339) {
				t.Fatalf("%s: got %v, %v", want.Format(layout), got, err)
			}
		}
	})
}

func FuzzReadTime(f *testing.F) {
	for _, seed := range []string{"18.5.2021 klo 13.56.00", "Tue, 18 May 2021 11:30:00 pm -0700", "1.62134616e9", "44334.58"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ReadTime(text, DayFirst)
		if err != nil {
			return
		}
		if _, err := first.MarshalJSON(); err != nil {
			t.Errorf("%q cannot be stored: %v", text, err)
		}
		if again, err := ReadTime(first.Format(time.RFC3339Nano), UnknownOrder); err != nil || !again.Equal(first) {
			t.Errorf("%q is %v, which reads as %v, %v", text, first, again, err)
		}
	})
}

func TestPersianDates(t *testing.T) {
	for text, want := range map[string]string{
		"1403/1/1": "2024-03-20", "1403/12/30": "2025-03-20", "1404/1/1": "2025-03-21", "1399/12/30": "2021-03-20",
		"1388/7/1": "2009-09-23", "1402/2/31": "2023-05-21", "1402/12/30": "0001-01-01", "1402/7/31": "0001-01-01",
	} {
		if got, _ := ReadTime(text, UnknownOrder); got.Format(time.DateOnly) != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}
