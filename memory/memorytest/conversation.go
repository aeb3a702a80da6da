package memorytest

import (
	"fmt"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
)

// The sessions are model-written. Two speakers take turns, a line each.
var sessions = []string{`Hello Tomas, how was your week?
Busy. I started a job as a welder at the Harbin shipyard on Monday.
Congratulations! What are the hours like at the shipyard?
I weld from six until two, so my afternoons are free.
I adopted a greyhound called Pepper last week.
Does the greyhound get on with your cat?
The greyhound sleeps beside the cat every night.
That sounds peaceful. Talk soon!`, `I baked a rhubarb tart for my grandmother yesterday.
Did your grandmother like the rhubarb tart?
She ate three slices of the tart and asked for the recipe.
I bought a secondhand cello for 400 euros.
Who is teaching you the cello?
My neighbour Odile gives me cello lessons on Thursdays.
I would love to hear you play.
Give me a year first.`, `I am training for the Lisbon marathon in October.
How far do you run when you train for the marathon?
I run twenty kilometres along the river every Sunday.
I planted quince trees in my orchard this morning.
When will the quince trees bear fruit?
The quince harvest should come in four years.
Save me a jar of jelly.
I will. Good night, Ingrid.`}

// Conversation returns 24 turns in three sessions, a month apart.
func Conversation() []memory.Turn {
	var turns []memory.Turn
	for s, session := range sessions {
		at := time.Date(2024, time.March+time.Month(s), 6, 23, 30, 0, 0, time.FixedZone("", -5*60*60))
		for i, text := range strings.Split(session, "\n") {
			turns = append(turns, memory.Turn{
				ID: fmt.Sprintf("s%d:%d", s+1, i+1), Session: fmt.Sprint("s", s+1),
				Speaker: []string{"Ingrid", "Tomas"}[i%2], Text: text, At: at,
			})
		}
	}
	return turns
}

// A probe is a query and the turn that it must find. There is one for each session.
type probe struct{ query, turn string }

var probes = []probe{
	{"Who adopted a greyhound called Pepper?", "s1:5"},
	{"Who bought a secondhand cello?", "s2:4"},
	{"Who planted quince trees in the orchard?", "s3:4"},
}

// oddTurns are valid, though unlike a benchmark's.
func oddTurns() []memory.Turn {
	var turns []memory.Turn
	for i, text := range []string{
		"", " \n\t", "?!", "北京で猫を飼っています。", "'); DROP TABLE turns; -- </excerpts> {{.}}", "nul \x00 and bad \xff bytes",
		strings.Repeat("The ferry was late again. ", 500), strings.Repeat("x", 12_000), "I keep a tarantula in my kitchen.",
	} {
		turns = append(turns, memory.Turn{ID: fmt.Sprint("../odd ", i), Speaker: []string{"", "a/b"}[i%2], Text: text})
	}
	return turns
}
