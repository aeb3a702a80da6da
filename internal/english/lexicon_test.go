package english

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

func TestThirdSingular(t *testing.T) {
	for base, want := range map[string]string{"go": "goes", "have": "has", "try": "tries", "play": "plays", "fix": "fixes"} {
		if got := ThirdSingular(base); got != want {
			t.Errorf("ThirdSingular(%q) = %q, want %q", base, got, want)
		}
	}
}

func TestAMessageIsForeignByItsGrammarOrScript(t *testing.T) {
	for text, want := range map[string]bool{
		"wifi pw bluefrog42": true, "Casa de la Luz, 8pm": true, "we had pie a la mode en route to the hotel": true,
		"Flight lands LA 5pm EST": true, "Chili con carne con queso": true,
		"Packing: passport, charger, toothbrush, sunscreen, adapter, earplugs, kindle, sandals, goggles, umbrella, plasters, snacks": true,
		"El código del portal es 2280.": false, "Le code wifi est soleil99.": false, "Ich wohne nicht mehr in Berlin.": false, "门禁密码是多少": false,
	} {
		if got := !IsForeign(text); got != want {
			t.Errorf("%q is English: %v, want %v", text, got, want)
		}
	}
}
