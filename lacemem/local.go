package lacemem

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
)

// LocalExtractor draws tuples from English by rule, with no model: it puts a
// sentence in the third person and cuts it at its first verb. A sentence that it
// cannot cut may be kept whole, as (speaker, "said", sentence).
type LocalExtractor struct{}

// localRules starts the name of every version of the rules.
const localRules = "local-rules-"

// Limits on what one turn gives. The whole turn stays in the Raw layer.
const (
	maxLocalTuples     = 40
	maxAssistantTuples = 8
	maxLocalField      = 400 // bytes
)

// Name identifies this version of the rules.
func (LocalExtractor) Name() string { return localRules + "7" }

// Extract returns the tuples of each turn. They depend only on the turn and on
// who spoke just before, so it makes no difference how turns are batched.
func (LocalExtractor) Extract(ctx context.Context, batch Batch) ([]Tuple, error) {
	var tuples []Tuple
	turns := slices.Concat(batch.Context, batch.Turns)
	for i := len(batch.Context); i < len(turns); i++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		turn, addressee := turns[i], ""
		if i > 0 && turn.Follows(turns[i-1]) && turns[i-1].Speaker != turn.Speaker {
			addressee = turns[i-1].Speaker
		}
		for _, t := range localTuples(turn, addressee) {
			t.TurnID = turn.ID
			t.Subject, t.Predicate, t.Object = clipField(t.Subject), clipField(t.Predicate), clipField(t.Object)
			t.SubjectType, t.ObjectType = personType(t.Subject, batch.Speakers), personType(t.Object, batch.Speakers)
			tuples = append(tuples, t)
		}
	}
	return tuples, nil
}

var captionStart = regexp.MustCompile(`(?i)^(?:an? |the )?(?:photo|photograph|photography|picture|image) of `)

func localTuples(turn memory.Turn, addressee string) []Tuple {
	turn.Speaker = cmp.Or(turn.Speaker, "the speaker")
	var tuples []Tuple
	if turn.ByAssistant() {
		tuples = assistantTuples(turn)
	} else {
		tuples = personTuples(turn, addressee)
	}
	if caption := strings.Join(strings.Fields(turn.Caption), " "); caption != "" {
		tuples = append(tuples, newTuple("resource", turn.Speaker, "shared an image of", captionStart.ReplaceAllString(caption, "")))
	}
	return tuples
}

func newTuple(kind, subject, predicate, object string) Tuple {
	return Tuple{Kind: kind, Fact: memory.Fact{Subject: subject, Predicate: predicate, Object: object}}
}

// personTuples gives each fact of a person's turn once. A turn without any
// gives its longest remark.
func personTuples(turn memory.Turn, addressee string) []Tuple {
	var tuples []Tuple
	var longest Tuple
	reader := clauseReader{turn: turn, addressee: addressee}
	for _, s := range proseOf(turn.Text) {
		facts, remark := reader.read(s.heading + s.text)
		tuples = append(tuples, facts...)
		if len(remark.Object) > len(longest.Object) {
			longest = remark
		}
	}
	if len(tuples) == 0 && longest.Object != "" {
		return []Tuple{longest}
	}
	seen := map[Tuple]bool{}
	tuples = slices.DeleteFunc(tuples, func(t Tuple) bool {
		repeated := seen[t]
		seen[t] = true
		return repeated
	})
	return keepBest(tuples, maxLocalTuples, func(t Tuple) bool { return t.Kind != "semantic" })
}

var (
	adviceWords = regexp.MustCompile(`(?i)^(?:try|consider|use|make sure|remember to)\b|\b(?:you (?:could|should|might|can|may)|recommend|suggest)\b`)
	// courtesies open the sentences in which a model talks about the exchange itself.
	courtesies = regexp.MustCompile(`(?i)^(?:congratulations|i hope|i['’]m (?:glad|happy|sorry)|i['’]d be|i apologi|as an ai|let me know|feel free|good luck|what an? |that['’]s |you['’]re )`)
)

// assistantTuples keeps a model's sentences whole, as things that it said or
// suggested, so that none can be taken for a fact about the user. List items,
// which hold the substance of most replies, are chosen first.
func assistantTuples(turn memory.Turn) []Tuple {
	sentences := slices.DeleteFunc(proseOf(turn.Text), func(s proseSentence) bool {
		return english.IsQuestion(s.text) || english.IsPleasantry(s.text) || strings.HasSuffix(s.text, ":") || courtesies.MatchString(s.text)
	})
	var tuples []Tuple
	for _, s := range keepBest(sentences, maxAssistantTuples, func(s proseSentence) bool { return s.item }) {
		if adviceWords.MatchString(s.text) {
			tuples = append(tuples, newTuple("procedural", turn.Speaker, "suggested", s.text))
		} else {
			tuples = append(tuples, newTuple("knowledge", turn.Speaker, "said", s.text))
		}
	}
	return tuples
}

// keepBest cuts a list down to a limit, and keeps its order. It drops first the
// items that are not preferred, and then the latest.
func keepBest[T any](items []T, limit int, preferred func(T) bool) []T {
	room := limit // for those that are not preferred
	for _, item := range items {
		if preferred(item) {
			room--
		}
	}
	items = slices.DeleteFunc(items, func(item T) bool {
		if preferred(item) {
			return false
		}
		room--
		return room < 0
	})
	return items[:min(len(items), limit)]
}

// A proseSentence is a sentence of a turn, without its Markdown.
type proseSentence struct {
	text    string
	item    bool   // it opens an item of a list
	heading string // what introduced that list, such as "I packed: "
}

var listMarker = regexp.MustCompile(`^(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?`)

// proseOf finds the sentences of a text. It leaves out code, tables and
// quoted lines, which are not the speaker's own words.
func proseOf(text string) []proseSentence {
	var sentences []proseSentence
	fenced, heading := false, ""
	for line := range strings.Lines(strings.ToValidUTF8(text, " ")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") && strings.Count(line, "```") == 1 || strings.HasPrefix(line, "~~~") {
			fenced = !fenced
			continue
		}
		if fenced || strings.HasPrefix(line, ">") || looksLikeCode(line) {
			continue
		}
		marker := listMarker.FindString(line)
		line = strings.ReplaceAll(strings.TrimLeft(line[len(marker):], "# "), "**", "")
		for i, span := range english.Sentences(line) {
			s := proseSentence{text: line[span.Start:span.End], item: i == 0 && marker != ""}
			switch {
			case s.item:
				s.heading = heading
			case marker != "":
			case strings.HasSuffix(s.text, ":") && len(s.text) < maxLocalField:
				heading = s.text + " "
			default:
				heading = ""
			}
			sentences = append(sentences, s)
		}
	}
	return sentences
}

// looksLikeCode reports whether a line is a table row or dense with symbols.
func looksLikeCode(line string) bool {
	symbols := 0
	for _, r := range line {
		if strings.ContainsRune(`{}[]<>=|\`, r) {
			symbols++
		}
	}
	return strings.HasPrefix(line, "|") || strings.HasSuffix(line, "{") || strings.HasSuffix(line, ");") ||
		symbols >= 2 && symbols*12 > len(line)
}

// clipField shortens an overlong part of a tuple, at a space if there is one.
func clipField(text string) string {
	if len(text) <= maxLocalField {
		return text
	}
	text = strings.ToValidUTF8(text[:maxLocalField-len("…")], "")
	if i := strings.LastIndexByte(text, ' '); i > maxLocalField/2 {
		text = text[:i]
	}
	return text + "…"
}

func personType(entity string, speakers []string) string {
	if entity != "" && slices.Contains(speakers, entity) {
		return "person"
	}
	return ""
}
