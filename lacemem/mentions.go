package lacemem

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/memory"
)

// What may stand between a whole word and the spaces around it.
var (
	wordOpens  = regexp.MustCompile(`(^|[\s\pZ\p{So}\p{Cf}…—])[("'“‘@]*$`)
	wordCloses = regexp.MustCompile(`^(['’]\pL{1,2})?[.,;:!?)"'”’]*($|[\s\pZ\p{So}\p{Cf}…—])`)
	nameGoesOn = regexp.MustCompile(`^ \p{Lu}\p{Ll}`)
)

// A mention is a place where an alias is written as a whole word, in any case.
type mention struct {
	alias, said   string
	tokens        []english.Token // of the whole text
	first, behind int             // the alias is tokens[first:behind]
}

// inText puts for each alias in a text the name that its person goes by, unless that name
// stands there already or counts rejects the mention. It also returns the names that it put.
func (p aliasMap) inText(text string, counts func(mention) bool) (_ string, put []string) {
	if len(p) == 0 { // every turn that is indexed comes by here
		return text, nil
	}
	lower := strings.ToLower(text)
	aliases := slices.DeleteFunc(slices.Collect(maps.Keys(p)), func(alias string) bool {
		return alias == p[alias] || !strings.Contains(lower, strings.ToLower(alias)) || isUnnamed(alias) ||
			strings.Contains(text, p[alias]) && !strings.Contains(alias, p[alias])
	})
	if len(aliases) == 0 {
		return text, nil
	}
	slices.SortFunc(aliases, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var renamed strings.Builder
	tokens, copied := english.Tokens(text), 0
	for i, token := range tokens {
		for _, alias := range aliases {
			start, end := token.Start, min(token.Start+len(alias), len(text))
			if start < copied || !strings.EqualFold(text[start:end], alias) ||
				!wordOpens.MatchString(text[max(0, start-12):start]) || !wordCloses.MatchString(text[end:]) || nameGoesOn.MatchString(text[end:]) {
				continue
			}
			m := mention{alias, text[start:end], tokens, i, i}
			for m.behind < len(tokens) && tokens[m.behind].Start < end {
				m.behind++
			}
			if counts(m) {
				renamed.WriteString(text[copied:start] + p[alias])
				copied, put = end, append(put, p[alias])
			}
			break // a shorter alias would be only part of this one
		}
	}
	return renamed.String() + text[copied:], put
}

// inQuestion is inText for a question, in which "12 May" and "Ana's Mum" stay as they do in a turn.
// Case counts, since a name may also be a word.
func (p aliasMap) inQuestion(text string) string {
	when := sync.OnceValue(func() []dates.Mention { return dates.InTurn(text, memory.Turn{}) })
	renamed, _ := p.inText(text, func(m mention) bool {
		at := m.tokens[m.first].Start
		anothers := m.isKin() && slices.Contains([]string{"'s", "his", "her", "their"}, m.word(m.first-1))
		return m.said == m.alias && !anothers && !slices.ContainsFunc(when(), func(d dates.Mention) bool { return d.Start <= at && at < d.End })
	})
	return renamed
}

// inTurn is inText for what a turn says of others. It leaves whatever is in doubt,
// since a missed mention costs a refusal and a false one gives a wrong answer.
func (p aliasMap) inTurn(t *memory.Turn, asker string) (text string, put []string) {
	var when []dates.Mention
	var sentences []english.Span
	named := map[string]bool{} // in this sentence, where the word a second time is more likely a value
	return p.inText(t.Text, func(m mention) bool {
		// A first name is understood as it is.
		if t.Speaker == p[m.alias] || strings.HasPrefix(p[m.alias], m.alias+" ") || !m.isName() || m.isValue() {
			return false
		}
		if sentences == nil {
			when, sentences = dates.InTurn(t.Text, *t), english.Sentences(t.Text)
		}
		at := m.tokens[m.first].Start
		for ; len(sentences) > 0 && sentences[0].End <= at; sentences = sentences[1:] {
			clear(named)
		}
		since := 0 // where the last date before it ends
		for ; len(when) > 0 && when[0].End <= at; when = when[1:] {
			since = when[0].End
		}
		if named[m.alias] || len(when) > 0 && when[0].Start <= at || m.isOwned(since, t.Speaker == asker) {
			return false
		}
		named[m.alias] = true
		return true
	})
}

// word is the token at i in lower case, or "" beyond either end.
func (m mention) word(i int) string {
	if i < 0 || i >= len(m.tokens) {
		return ""
	}
	return m.tokens[i].Lower
}

// isKin is true of an alias that is also a word for a person, such as Mum or Landlord.
func (m mention) isKin() bool { return english.People[strings.ToLower(m.alias)] }

// isName allows "mum" for Mum and "Uncle Bobby", but not "rose", "Will you", "Desert Rose" or "anas mum".
func (m mention) isName() bool {
	i, before, kin := m.first, m.word(m.first-1), m.isKin()
	switch {
	case i > 0 && english.NameEnd(m.tokens[:i], i-1) == i && !english.People[before]:
		return false
	case m.said != m.alias:
		return kin && (i == 0 || !m.tokens[i-1].IsWord() || english.IsCommon(before))
	}
	return kin || m.behind > i+1 || !m.tokens[i].Capitalized() || english.NameEnd(m.tokens[:min(i+3, len(m.tokens))], i) > i
}

var beforeValue = english.NewSet(`is was are named : = " “ ‘`)

// isValue is true of "the password is Rose" and "it is called Rose", but not of "it is Rose's turn" or "I called Rose".
func (m mention) isValue() bool {
	before := m.first - 1
	if m.word(before) == "called" {
		before--
	}
	return beforeValue[m.word(before)] && m.word(m.behind) != "'s"
}

var owners = english.NewSet(`my your ur his her its our their whose a an the this another every 's ' ’`)

// isOwned is true of "Ana's poor old mum", "her mum and dad" and "mum of two".
// It looks back to a verb, a mark or the offset since, and a few words at most. The asker's "my mum" is the one that is meant.
func (m mention) isOwned(since int, byAsker bool) bool {
	if byAsker && m.word(m.first-1) == "my" && m.isKin() {
		return false
	}
	for i := m.first - 1; i >= max(0, m.first-5) && m.tokens[i].Start >= since; i-- {
		word := m.word(i)
		_, verb := english.LookupVerb(word)
		if owners[word] {
			return true
		} else if !m.tokens[i].IsWord() && word != "&" || english.IsFunctionWord(word) && word != "and" && word != "or" ||
			verb && !english.IsAdjective(word) && !owners[m.word(i-1)] {
			break
		}
	}
	return m.word(m.behind) == "of"
}
