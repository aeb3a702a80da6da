package lexicon

import "testing"

func TestLookupVerb(t *testing.T) {
	for word, want := range map[string]Verb{
		"stopped": {Base: "stop", Form: Past | Participle}, "hoping": {Base: "hope", Form: Gerund},
		"hopping": {Base: "hop", Form: Gerund}, "carries": {Base: "carry", Form: Third},
		"tying": {Base: "tie", Form: Gerund}, "travelled": {Base: "travel", Form: Past | Participle},
		"traveled": {Base: "travel", Form: Past | Participle}, "cut": {Base: "cut", Form: Base | Past | Participle},
		"found": {Base: "find", Form: Past | Participle}, "gotten": {Base: "get", Form: Participle},
		"quitting": {Base: "quit", Form: Gerund}, "teapot": {},
	} {
		if got, _ := LookupVerb(word); got.Base != want.Base || got.Form != want.Form {
			t.Errorf("LookupVerb(%q) = %+v, want %+v", word, got, want)
		}
	}
}

func TestInflections(t *testing.T) {
	for _, forms := range [][3]string{
		{"go", "goes", "going"}, {"have", "has", "having"}, {"try", "tries", "trying"}, {"play", "plays", "playing"},
		{"swim", "swims", "swimming"}, {"visit", "visits", "visiting"}, {"begin", "begins", "beginning"},
		{"see", "sees", "seeing"}, {"fix", "fixes", "fixing"}, {"read", "reads", "reading"}, {"eat", "eats", "eating"},
	} {
		if got := [3]string{forms[0], ThirdSingular(forms[0]), PresentParticiple(forms[0])}; got != forms {
			t.Errorf("got %q, want %q", got, forms)
		}
	}
}
