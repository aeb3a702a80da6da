package english

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The stems are those of NLTK 3.10's PorterStemmer.
func TestStemAgreesWithNLTK(t *testing.T) {
	const table = `
		day:day days:day Skies:sky dying:die lying:lie news:news innings:inning proceed:proceed ties:tie dies:die
		flies:fli died:die spied:spi tried:tri caresses:caress ponies:poni caress:caress decreed:decre feed:feed
		bled:bled plastered:plaster motoring:motor sing:sing conflated:conflat troubled:troubl sized:size
		hopping:hop falling:fall hissing:hiss fizzed:fizz filing:file failing:fail aging:age owed:owe axed:axe
		happy:happi enjoy:enjoy spy:spi by:by as:as relational:relat conditional:condit valency:valenc
		digitizer:digit conformably:conform radically:radic rationally:ration differently:differ vilely:vile
		analogously:analog predication:predic operator:oper feudalism:feudal decisiveness:decis hopefulness:hope
		hopefully:hope formality:formal sensitivity:sensit sensibility:sensibl geology:geolog biology:biolog
		archaeology:archaeolog triplicate:triplic formative:form formalize:formal electrical:electr goodness:good
		revival:reviv allowance:allow airliner:airlin adjustable:adjust replacement:replac adjustment:adjust
		dependent:depend adoption:adopt opinion:opinion communism:commun activate:activ effective:effect
		probate:probat rate:rate cease:ceas controlling:control roll:roll syzygy:syzygi yyyy:yyyi cafés:café
		naïvely:naïv 1990s:1990 don't:don't overseeded:overseed provisional:provision intervention:intervent`
	for pair := range strings.FieldsSeq(table) {
		word, want, _ := strings.Cut(pair, ":")
		if got := Stem(word); got != want {
			t.Errorf("Stem(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzStem(f *testing.F) {
	for _, seed := range []string{"", "ies", "ing", "yyyed", "éééing", "\xffs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if stem := Stem(word); (stem == "") != (word == "") || utf8.ValidString(word) && !utf8.ValidString(stem) {
			t.Errorf("Stem(%q) = %q", word, stem)
		}
	})
}
