package lacemem

import (
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

var family = aliasMap{"Mum": "Helen", "Dad": "Ian", "Rose": "Kay", "Rose B": "Beth", "May": "Chen", "Will": "Liam", "+44 7700": "Ben", "June": "June Li"}

func TestOnlyAMentionOfThePersonIsRenamed(t *testing.T) {
	for _, text := range []string{
		"I bought [Mum|Helen] a scarf", "[mum|Helen]'s flight is late. It is [MUM|Helen]’s first!", "thanks [Mum|Helen]❤️",
		"My sister told [mum|Helen] and [Dad|Ian].", "This morning [Mum|Helen] fell", "I heard that [Mum|Helen] fell", "I called [Mum|Helen]",
		"ask [+44 7700|Ben], or [Rose B|Beth] (not [Will|Liam])", "[Will|Liam] said so. Will you come? I will.",
		"Ana's mum broke her hip", "Ana’s Mum fell", "James' mum fell", "anas mum fell", "my poor old mum fell", "Ana's step mum fell",
		"her mum and dad moved", "Mum of two wins", "I love being a mum",
		"[Rose|Kay]'s password is rose#2024", "use Rose#2024, Rose!24, #Rose, Rose@example.com, x.org/Rose or Rose_1", `type "Rose" or ` + "`Rose`",
		"the password is Rose I think", "the cat is called Rose", "password: Rose", "[Rose|Kay] changed her password to Rose", "[Rose|Kay] painted it rose pink",
		"Rose bushes need sun", "she sang Desert Rose", "12 Rose Street", "Rosemary and primRose",
		"[May|Chen]'s birthday party is in May.", "[May|Chen] gets married on 12 May", "see you in May", "May 12 suits me", "May I come?",
		"June's party is in June",
	} {
		written, want := text, text
		for _, rest := range strings.Split(text, "[")[1:] {
			pair, _, _ := strings.Cut(rest, "]")
			alias, person, _ := strings.Cut(pair, "|")
			written, want = strings.Replace(written, "["+pair+"]", alias, 1), strings.Replace(want, "["+pair+"]", person, 1)
		}
		if got, _ := family.inTurn(&memory.Turn{Speaker: "Tom", Text: written}, ""); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestManyMentionsTakeLinearTime(t *testing.T) {
	for _, piece := range []string{"Mum has a bike. ", "Mum "} {
		started := time.Now()
		family.inTurn(&memory.Turn{Text: strings.Repeat(piece, 100_000) + "Mum"}, "")
		if took := time.Since(started); took > 20*time.Second {
			t.Errorf("%q took %v", piece, took)
		}
	}
}
