package clause

import "testing"

func TestOneClaimEach(t *testing.T) {
	check(t, map[string]string{
		"I want to sell the van and buy a moped.":                 "Ann|wants to sell|the van; Ann|wants to buy|a moped",
		"I'm tiling the porch and painting radiators.":            "Ann|is tiling|the porch; Ann|is painting|radiators",
		"We pitched tents and grilled sardines on the dunes.":     "Ann and others|pitched|tents; Ann and others|grilled|sardines on the dunes",
		"I rebuilt the gearbox, swearing the whole time.":         "Ann|rebuilt|the gearbox",
		"I climbed Snowdon - exhausting!":                         "Ann|climbed|Snowdon",
		"I bought a boat - a Dutch barge.":                        "Ann|bought|a boat - a Dutch barge",
		"I grow leeks, beans and plums.":                          "Ann|grows|leeks, beans and plums",
		"I don't want to sell the van and buy a moped.":           "Ann|does not want to sell|the van and buy a moped",
		"I hired a joiner to fix the stairs and build a cupboard": "Ann|hired|a joiner to fix the stairs",
	})
}

func TestLooseEnds(t *testing.T) {
	check(t, map[string]string{
		"I baked a quiche for them.":                  "Ann|baked|a quiche",
		"I learned welding there.":                    "Ann|learned|welding",
		"I found a wallet and I liked that.":          "Ann|found|a wallet",
		"I don't cook pork for them.":                 "",
		"I want the tenants to sign it.":              "",
		"I varnished it with linseed oil.":            "",
		"I took it to Ghent.":                         "",
		"One of them, Rex, is a whippet.":             "Rex|is|a whippet",
		"It's a chart of the Baltic.":                 "Ann|described|a chart of the Baltic",
		"Have you been to Malta? I got married there": "Ann|got married in|Malta",
	})
}

func TestAntecedents(t *testing.T) {
	check(t, map[string]string{
		"I adopted two ferrets. // Lovely! // They eat raw quail.": "two ferrets|eat|raw quail",
		"I had three meetings. They loved my sketches.":            "Ann|had|three meetings",
		"I got a kitten. I named her Mabel.":                       "Ann|got|a kitten; Ann|named|the kitten Mabel",
		"I reached the last page. It's a novel about whalers.":     "Ann|reached|the last page; (general) Ann|described|a novel about whalers",
		`I read "Emma". It's a comedy of manners.`:                 `Ann|read|"Emma"; "Emma"|is|a comedy of manners`,
		"I went to a parish meeting. It lasted 3 hours.":           "Ann|went to|a parish meeting; the parish meeting|lasted|3 hours",
		"I bought a loom. I quit my IT job.":                       "Ann|bought|a loom; Ann|quit|Ann's IT job",
	})
}

func TestImpliedFacts(t *testing.T) {
	check(t, map[string]string{
		"What should I cook for my niece?":                          "Ann|has|a niece",
		"Is my new kiln safe indoors?":                              "(general) Ann|has|a new kiln",
		"What are their names? Where is the kennel? // Rex and Pip": "",
		"What would my future husband say?":                         "",
		"Which opera did you see? // It was Tosca":                  `Ann|answered|"which opera did Ann see?" with: Tosca`,
	})
}

func TestMisreadings(t *testing.T) {
	check(t, map[string]string{
		"Rowing across the Channel - that's brave!":        "",
		"Gonna resit my exams, which is annoying.":         "Ann|is going to resit|Ann's exams",
		"I`m a locksmith.":                                 "Ann|is|a locksmith",
		"Recently joined a brass band.":                    "Ann|recently joined|a brass band",
		"I should buy a tandem shouldn't I.":               "Ann|should buy|a tandem",
		"I'd join you, except I don't like oysters.":       "Ann|does not like|oysters",
		`"Moby Dick" is my favourite novel.`:               `"Moby Dick"|is|Ann's favourite novel`,
		"The play that I auditioned for was cancelled.":    "the play that Ann auditioned for|was cancelled|",
		"Just wanted to let you know I sold the van.":      "Ann|sold|the van",
		"Back from Tromsø.":                                "Ann|is back from|Tromsø",
		"Speaking of boats, I passed my navigation exam.":  "Ann|passed|Ann's navigation exam",
		"I'm putting together a quiz.":                     "Ann|is putting together|a quiz",
		"Having a lodger who cooks Thai food is a luxury.": "having a lodger who cooks Thai food|is|a luxury",
	})
}

func TestVagueClausesStateNothing(t *testing.T) {
	for _, text := range []string{
		"I'm trying to stay cheerful.", "I'll pursue my purpose.", "I'm on cloud nine!", "I will never surrender.", "We made real progress.",
		"Obstacles are lessons.", "Singing brings us together.", "It was a strange moment.", "I'm sorry about the delay.",
		"Let's paint the town red!", "See you at the Red Lion!", "I'm glad the ladder fits the van.", "The mud, the midges, the laughs.", "Congrats on winning the Leeds marathon!",
	} {
		if got := read(text); got != "" {
			t.Errorf("%s\n got: %s", text, got)
		}
	}
}
