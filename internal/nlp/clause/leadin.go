package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// leadIns are the stock phrases that open a sentence and add nothing to it.
var leadIns = splitPhrases(`by the way, to be honest, of course, for sure, in fact, as a result, for example,
		for instance, after all, all in all, on top of that, that said, speaking of which, on the other hand, in addition,
		on another note, on a different note, guess what, as for me, as you know, at least, other than that, believe it or not,
		thank you, no worries, no problem, in the meantime, as it happens, at first, for one, here you go,
		that is why, a couple of times, a few times, in the end, rest assured`)

// splitPhrases turns a list that commas separate into the words of each phrase.
func splitPhrases(list string) [][]string {
	var all [][]string
	for text := range strings.SplitSeq(list, ",") {
		all = append(all, strings.Fields(text))
	}
	return all
}

// skipLeadIn drops the interjections, conjunctions and sentence adverbs that open p.
func skipLeadIn(p phrase) phrase {
	for range maxSubject {
		n := leadInLength(p)
		if n == 0 {
			break
		}
		p = p[min(n, len(p)):]
	}
	return p
}

func leadInLength(p phrase) int {
	first, second := p.at(0), p.at(1)
	for _, words := range leadIns {
		if n := len(words); p.startsWith(words) && (p.at(n).class == mark || p.at(n).is("though") || personalSubjects[p.at(n).Lower]) {
			return n
		}
	}
	switch {
	case len(p) == 0 || first.time > 0 || hedges[first.Lower] || negations[first.Lower] || second.is("longer"):
		return 0
	case announcementLength(p) > 0:
		return announcementLength(p)
	case first.is("so") && second.is("far"), first.is("for") && second.is("me") && (p.at(2).is(",", "i")):
		return 2
	case first.is("speaking") && second.is("of"):
		return 1 + slices.IndexFunc(p[:min(len(p), 8)], func(w word) bool { return w.is(",") })
	case first.is("congrats", "congratulations") && second.is("on"):
		return 0
	case first.is("thanks") && second.is("to", "for"):
		return 0
	case first.is(",", "-", "–", "—", ":", "!", ".") || first.class == interjection || first.class == conjunction:
		return 1
	case first.class == adverb && (second.class != open && second.class != adjective):
		return 1
	case evaluations[first.Lower] && second.is("i", "we") && second.Start > first.End+1:
		return 1 // an emoji stood between them
	case second.is(",") && (first.is("no", "sure", "right", "true", "besides", "sorry", "look", "like") || lexicon.Praise[first.Lower]):
		return 1
	case second.is("know", "mean", "see") && first.is("you", "i") && p.at(2).is(","):
		return 2
	case first.is("since") && second.is("we", "our") && p.at(2).is("last"):
		return 4 // "since we last spoke"
	case first.is("since", "as", "because") && verbFollowsPronoun(p, 1) && frontEnd(p) == 0:
		return 1
	}
	return 0
}

// announcementLength measures an opening such as "I wanted to let you know".
func announcementLength(p phrase) int {
	i := 0
	if p.at(0).is("i") {
		i = 1
	}
	if i = p.skipAdverbs(i); !p.at(i).is("wanted", "want", "have", "had") || !p.at(i+1).is("to") || !secondPersons[p.at(i+3).Lower] {
		return 0
	}
	switch {
	case p.at(i + 2).is("tell"):
		i += 4
	case p.at(i+2).is("let") && p.at(i+4).is("know"):
		i += 5
	default:
		return 0
	}
	if p.at(i).is("that") {
		i++
	}
	if !p.at(i).is("i", "we", "my") {
		return 0
	}
	return i
}
