package question

import (
	"reflect"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Shape{
		"When did Ann sell the van?":                    {Kind: When},
		"date of the audit":                             {Kind: When, Focus: "date", Lookup: true},
		"launch day":                                    {Kind: When, Focus: "day", Lookup: true},
		"What did Ann say about the van?":               {Lookup: true},
		"when's the audit":                              {Kind: When},
		"In which year did Ann retire?":                 {Kind: When, Focus: "year"},
		"Which year's vintage did Ann pour?":            {Kind: When, Focus: "year"},
		"What was the date of the audit?":               {Kind: When, Focus: "date"},
		"For how long did Ann teach?":                   {Kind: Duration},
		"How many weeks did the repair take?":           {Kind: Duration, Focus: "weeks"},
		"How many bee hives does Ann keep?":             {Kind: Count, Focus: "hives"},
		"How many times did the boiler fail?":           {Kind: Count, Focus: "times"},
		"Did Ann sell the van?":                         {Kind: YesNo},
		"Did Ann sell the van or not?":                  {Kind: YesNo},
		"Has Ann sold the van and/or the car?":          {Kind: YesNo},
		"How many weeks ago did Ann leave?":             {Kind: Duration, Focus: "weeks"},
		"Would Ann enjoy a cruise?":                     {Kind: YesNo, Hypothetical: true},
		"Does Ann prefer tea or coffee?":                {Kind: Choice, Options: []string{"tea", "coffee"}},
		"Did Ann rent a small flat or a house in Ely?":  {Kind: Choice, Options: []string{"a small flat", "a house"}},
		"Which came first, the audit or the move?":      {Kind: Choice, Options: []string{"the audit", "the move"}},
		"Does Ann read P. D. James or Ruth Rendell?":    {Kind: Choice, Options: []string{"P. D. James", "Ruth Rendell"}},
		"Who fixed the roof?":                           {Kind: Who},
		"Where has Ann lived?":                          {Kind: Where, List: true},
		"Which countries did Ann cross?":                {Kind: Where, List: true, Focus: "countries"},
		"Can you tell me where Ann parked?":             {Kind: Where},
		"How come Ann left?":                            {Kind: Why},
		"How did Ann fix the tap?":                      {Kind: How},
		"What kind of boat does Ann sail?":              {Focus: "boat"},
		"What tools did Ann borrow?":                    {List: true, Focus: "tools"},
		"What are Ann's duties?":                        {List: true, Focus: "duties"},
		"What is Ann's address?":                        {Focus: "address"},
		"Which file holds the key?":                     {Focus: "file"},
		"Which drawer has the key?":                     {Focus: "drawer"},
		"What annoyed Ann?":                             {},
		"What has Ann been building?":                   {},
		"What does Ann have in the shed?":               {},
		"When Ann moved, what did she sell?":            {},
		"What did Ann say when the van or car stalled?": {},
		"Which tool does Ann have to return?":           {Focus: "tool"},
		"":                                              {Lookup: true},
		"?":                                             {},
	} {
		if got := Parse(text); !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %+v, want %+v", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"is , or x", "what , or", "Which, a or b?", "how many", "İ or what's"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := Parse(text)
		if (s.Kind == Choice) != (len(s.Options) == 2) || (s.Kind == Choice && (s.Options[0] == "" || s.Options[1] == "")) {
			t.Fatalf("Parse(%q) = %+v", text, s)
		}
	})
}

func TestAPoliteRequestIsNoYesOrNo(t *testing.T) {
	for text, want := range map[string]Kind{
		"Can you name the glue?": What, "Do you remember my shoe size?": What, "Can you tell me if it rained?": YesNo, "Do you row?": YesNo,
	} {
		if got := Parse(text).Kind; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
}
