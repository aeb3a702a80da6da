package clause

import (
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/nlp"
)

// read gives the statements of Ann's turn, as "subject|predicate|object; ...",
// with the general ones marked. Text before a "//" is Bo's turn just before.
func read(text string) string {
	marks := map[bool]string{true: "(general) "}
	var r Reader
	var statements []string
	scenes := []Scene{{Speaker: "Bo", Addressee: "Ann"}, {Speaker: "Ann", Addressee: "Bo"}}
	turns := strings.Split(text, "//")
	for i, turn := range turns {
		scene := scenes[(len(turns)-i)%2]
		scene.Speakers = []string{"Ann", "Bo"}
		r.Begin(scene)
		statements = nil
		for _, span := range nlp.Sentences(turn) {
			for _, s := range r.Read(turn[span.Start:span.End], nil) {
				statements = append(statements, marks[s.General]+s.Subject+"|"+s.Predicate+"|"+s.Object)
			}
		}
	}
	return strings.Join(statements, "; ")
}

func check(t *testing.T, tests map[string]string) {
	t.Helper()
	for text, want := range tests {
		if got := read(text); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", text, got, want)
		}
	}
}

func TestClauses(t *testing.T) {
	check(t, map[string]string{
		"I keep bees.": "Ann|keeps|bees",
		"Oh, by the way, Bo, I'm allergic to wasps 🐝":       "Ann|is allergic to|wasps",
		"I sold the van and bought a moped.":                "Ann|sold|the van; Ann|bought|a moped",
		"I bought nails and glue.":                          "Ann|bought|nails and glue",
		"I mend clocks, but my brother repairs boilers.":    "Ann|mends|clocks; Ann's brother|repairs|boilers",
		"The roofs of the village need new slates.":         "(general) the roofs of the village|need|new slates",
		"The kettle I ordered arrived with a dent.":         "the kettle Ann ordered|arrived with|a dent",
		"My aunt, Ingrid, runs a ferry.":                    "Ann's aunt, Ingrid|runs|a ferry",
		"I rang Tomasz, who lives in Gdynia.":               "Ann|rang|Tomasz; Tomasz|lives in|Gdynia",
		"I lost my scarf, which I knitted in Oslo.":         "Ann|lost|Ann's scarf; Ann|knitted|Ann's scarf in Oslo",
		"I left because the rent doubled.":                  "Ann|left|because the rent doubled",
		"I'm savin' coins so I can buy a loom.":             "Ann|is saving|coins so Ann can buy a loom",
		"I moved to Cork, do you know any plumbers?":        "Ann|moved to|Cork",
		"my landlord raised the rent and i dont have a car": "Ann's landlord|raised|the rent; Ann|does not have|a car",
	})
}

func TestEllipsis(t *testing.T) {
	check(t, map[string]string{
		"Went rowing on the canal.":     "Ann|went rowing on|the canal",
		"Been learning Welsh.":          "Ann|has been learning|Welsh",
		"Gonna repaint the shed.":       "Ann|is going to repaint|the shed",
		"Never tried oysters.":          "Ann|never tried|oysters",
		"Smoked herring is my weakness": "smoked herring|is|Ann's weakness",
	})
}

func TestNegationAndModality(t *testing.T) {
	check(t, map[string]string{
		"I don't eat pork.":                                  "Ann|does not eat|pork",
		"I can't swim.":                                      "Ann|cannot swim|",
		"I no longer smoke.":                                 "Ann|no longer smokes|",
		"I'm not a vegetarian.":                              "Ann|is not|a vegetarian",
		"I didn't sell the van or buy a moped.":              "Ann|did not sell|the van or buy a moped",
		"I might move to Turin.":                             "Ann|might move to|Turin",
		"Maybe I'll rent a barge.":                           "Ann|will rent|a barge, maybe",
		"I almost bought a barge.":                           "Ann|almost bought|a barge",
		"Almost bought a barge.":                             "Ann|almost bought|a barge",
		"I think I'll rent a barge.":                         "Ann|will probably rent|a barge",
		"I plan to sell the piano.":                          "Ann|plans to sell|the piano",
		"If the loan clears, I'll buy a barge.":              "Ann|will buy|a barge, if the loan clears",
		"I wish I had a barge and I lived in Ghent.":         "Ann|wishes|Ann had a barge and Ann lived in Ghent",
		"If I win, I'll buy a barge and I'll sail to Ghent.": "Ann|will buy|a barge, if Ann wins; Ann|will sail to|Ghent, if Ann wins",
	})
}

func TestPronouns(t *testing.T) {
	check(t, map[string]string{
		"My sister lives in Perth. She trains pilots.":    "Ann's sister|lives in|Perth; Ann's sister|trains|pilots",
		"I bought a loom. It weighs 40 kilos.":            "Ann|bought|a loom; the loom|weighs|40 kilos",
		"I joined a choir. It helps me sleep.":            "Ann|joined|a choir; (general) joining a choir|helps|Ann sleep",
		"How is your uncle? // He broke his wrist.":       "Ann's uncle|broke|his wrist",
		"I have two goats. They eat my roses.":            "Ann|has|two goats; two goats|eat|Ann's roses",
		"Ivan and I hired a tandem. We rode to Bruges.":   "Ivan and Ann|hired|a tandem; Ivan and Ann|rode to|Bruges",
		"We rode to Bruges.":                              "Ann and others|rode to|Bruges",
		"My uncle met my brother. He sells tractors.":     "Ann's uncle|met|Ann's brother",
		"I bought a loom. It is hard to find wool in Fez": "Ann|bought|a loom; (general) Ann|thinks|it is hard to find wool in Fez",
	})
}

func TestAttribution(t *testing.T) {
	check(t, map[string]string{
		"The new tram is terrible.":          "(general) Ann|thinks|the new tram is terrible",
		"You should visit Ghent.":            "(general) Ann|suggested that|Bo should visit Ghent",
		"You left your keys in Ghent.":       "(general) Ann|said that|Bo left Bo's keys in Ghent",
		"Soak the lentils in cold water.":    "(general) Ann|told Bo to|soak the lentils in cold water",
		"Where did you go? // Ghent!":        `Ann|answered|"where did Ann go?" with: Ghent`,
		"Ich wohne seit Jahren in Bremen.":   "Ann|noted|Ich wohne seit Jahren in Bremen.",
		"Was ich am liebsten esse, ist Käse": "Ann|noted|Was ich am liebsten esse, ist Käse",
		"Me gusta mucho la paella.":          "Ann|noted|Me gusta mucho la paella.",
		"我住在北京。":                             "Ann|noted|我住在北京。",
		"Я живу в Казани.":                   "Ann|noted|Я живу в Казани.",
	})
}

// Everyday words carry facts too, however often small talk uses them.
func TestPlainFactsSurvive(t *testing.T) {
	check(t, map[string]string{
		"I got a job!":        "Ann|got|a job",
		"I'm pregnant.":       "Ann|is|pregnant",
		"I retired.":          "Ann|retired|",
		"I work nights.":      "Ann|works|nights",
		"I am 34.":            "Ann|is|34",
		"My name is Ann Lee.": "Ann's name|is|Ann Lee",
		"My cat died.":        "Ann's cat|died|",
		"The boiler broke.":   "the boiler|broke|",
		"Call me Annie.":      "Ann|told Bo to|call Ann Annie",
	})
}

func TestSmallTalkStatesNothing(t *testing.T) {
	for _, text := range []string{
		"Hi Bo! Good to hear from you.", "Thanks for the ladder, Bo!", "It is great.", "Your garden looks lovely!",
		"Where did you park the van?", "You sold the van?", "Seen any otters?", "Keep going, you can do it!",
		"I hope your exam goes well.", "I was wondering if you could list some ferries.", "I love it!", "你住在哪里？", "...", "👍",
	} {
		if got := read(text); got != "" {
			t.Errorf("%s\n got: %s", text, got)
		}
	}
}
