package english

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSentences(t *testing.T) {
	for _, want := range []string{
		"It rained.| We left!| Did you?!",
		"Dr. Okafor paid $3.50 at example.com.| J. R. Hale did too.",
		`She said "Stop."| Then "Why?" she asked.`,
		"Well... maybe not...| Fine.",
		"So did I.| no capitals here.| none",
		"Shopping|\r\n1. Eggs|\n2. Rice",
		"我到了。|你呢？|好",
	} {
		text := strings.ReplaceAll(want, "|", "")
		var got []string
		for _, s := range Sentences(text) {
			got = append(got, text[s.Start:s.End])
		}
		parts := strings.Split(want, "|")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		if !slices.Equal(got, parts) {
			t.Errorf("Sentences(%q) = %q, want %q", text, got, parts)
		}
	}
}

func TestKindsOfSentence(t *testing.T) {
	for name, test := range map[string]struct {
		is      func(string) bool
		yes, no []string
	}{
		"IsQuestion": {
			IsQuestion,
			[]string{"Ready? 🙂", "so where did you park", "Have you eaten", "你好吗？", `He asked "why?"`},
			[]string{"", "What a mess!", "When I left it was dark.", "Did it at last!", "Will is here."},
		},
		"IsPleasantry": {
			IsPleasantry,
			[]string{"Thanks so much, Priya!", "Hi Tomasz!", "That sounds wonderful.", "Talk soon, take care", "Good morning, nice work!", "👍"},
			[]string{"Thanks for the ladder.", "I love Lisbon.", "Lisbon!", "Three.", "我住在北京", "I got a job!", "I work nights."},
		},
		"FirstPerson": {FirstPerson, []string{"I’m late", "that is ours", "im late"}, []string{"The US team won", "Iris is mining"}},
	} {
		for _, text := range slices.Concat(test.yes, test.no) {
			if got := test.is(text); got != slices.Contains(test.yes, text) {
				t.Errorf("%s(%q) = %v", name, text, got)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"When did Priya's brother meet Tomasz in March?":    "Priya|Tomasz",
		"Oluwaseun moved. Yesterday Oluwaseun called.":      "Oluwaseun",
		"Where do Åsa and Дмитрий work on Mondays?":         "Åsa|Дмитрий",
		"Did Ludwig van der Berg join the Bank of England?": "Ludwig van der Berg|Bank of England",
		"New Zealand is far, says Anne-Marie O'Hara.":       "New Zealand|Anne-Marie O'Hara",
		`Who lent me "a tale of two kettles"?`:              "a tale of two kettles",
		"Will Ingrid come? Will you?":                       "Ingrid",
		"What did Will buy in May?":                         "Will",
		"Will's van broke.":                                 "Will",
		"May bought a kite. May I see it?":                  "May",
		"What did Ines do in mid-June?":                     "Ines",
		"Where does May live?":                              "May",
		"What is April's job?":                              "April",
		"What did she do on 3 May, or May 4?":               "",
		"Hope moved to Leeds. Hope you're well.":            "Hope|Leeds",
		"Grace is a welder. Rose's van is red.":             "Grace|Rose",
		"Ted, Manning and Emily left.":                      "Ted|Manning|Emily",
		"Beverly sings.":                                    "Beverly",
		"Mohammed rides.":                                   "Mohammed",
		"Which city did An visit with So-yeon?":             "An|So-yeon",
		"Cooking is fun. List the iPhone models.":           "iPhone",
	} {
		if got := strings.Join(Names(text), "|"); got != want {
			t.Errorf("Names(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestThirdPerson(t *testing.T) {
	for _, test := range [][3]string{
		{"I love my dog", "", "Ann loves Ann's dog"},
		{"I’m sure I don't  really try, and it's fine.", "", "Ann is sure Ann does not  really try, and it's fine."},
		{"I've fixed it and I'll never go", "", "Ann has fixed it and Ann will never go"},
		{"I usually watch, but I went", "", "Ann usually watches, but Ann went"},
		{"Do you like your flat?", "Bo", "Does Bo like Bo's flat?"},
		{"You're kind to me", "", "You're kind to Ann"},
		{"I saw My Fair Lady and I Am Legend with my Mum", "", "Ann saw My Fair Lady and I Am Legend with Ann's Mum"},
		{"It helps you relax", "Bo", "It helps Bo relax"},
		{"Tom and I walk to our shed", "", "Tom and Ann walk to Ann's shed"},
		{`We sang "I Want You" in the US`, "Bo", `Ann and others sang "I Want You" in the US`},
	} {
		if got := ThirdPerson(test[0], "Ann", test[1]); got != test[2] {
			t.Errorf("ThirdPerson(%q) = %q, want %q", test[0], got, test[2])
		}
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"I'm Dr. O'Neil's 1,000th “guest”…", "n't 's '", "我。\xff\u0301", "https://", "a+ 'd", "\u0e31x", "İm K's"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if slices.Contains(Words(text), "") || slices.Contains(Terms(text), "") || slices.Contains(Names(text), "") {
			t.Errorf("an empty word, term or name in %q", text)
		}
		end := 0
		for _, s := range Sentences(text) {
			if s.Start < end || s.End <= s.Start || strings.TrimSpace(text[end:s.Start]) != "" {
				t.Fatalf("sentence %v of %q overlaps or skips text", s, text)
			}
			end = s.End
		}
		if got := ThirdPerson(text, "", ""); got != text {
			t.Errorf("ThirdPerson(%q) with no names = %q", text, got)
		}
		if got := ThirdPerson(text, "Ann", "Bo"); utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("ThirdPerson(%q) = %q, which is not UTF-8", text, got)
		}
		if !IsQuestion(text + "?") {
			t.Errorf("%q with a question mark is no question", text)
		}
		if IsPleasantry(text + " 12 kilos") {
			t.Errorf("%q with a figure is a pleasantry", text)
		}
	})
}
