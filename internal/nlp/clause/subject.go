package clause

import "github.com/evimem-go/evimem/internal/nlp/lexicon"

// maxSubject bounds every search for a verb, which keeps parsing linear.
const maxSubject = 18

var (
	personalSubjects = lexicon.NewSet("i we you he she it they")
	demonstratives   = lexicon.NewSet("this that these those there here")
)

// isFinite reports whether an auxiliary can be the first verb after a subject.
func isFinite(w word) bool {
	return w.class == auxiliary && !w.is("be", "been", "being", "having")
}

// findVerb returns where the verbs start in a clause that opens with its
// subject, or 0 if the words are no such clause.
func findVerb(p phrase) int {
	first := p.at(0)
	if first.class == pronoun || demonstratives[first.Lower] {
		if verbFollowsPronoun(p, 0) {
			return 1
		}
		if personalSubjects[first.Lower] && !p.at(1).is("and") {
			return 0
		}
	}
	if first.is("got", "went", "been") || opensWithCommand(p) {
		return 0
	}
	switch first.class {
	case mark:
		if !p.at(1).quoted {
			return 0
		}
	case preposition, conjunction, subordinator, auxiliary, interjection, adverb:
		if !first.is("being", "having", "what") {
			return 0
		}
	}
	return verbAfterNoun(p)
}

// opensWithCommand reports whether the first word has an object, and so is no noun.
func opensWithCommand(p phrase) bool {
	first, next := p.at(0), p.at(1)
	return first.class == open && !first.can(lexicon.Gerund) &&
		(next.is("it", "them", "me", "your") || first.can(lexicon.Base) && (next.is("the", "a", "an", "some") || feelings[next.Lower]) || first.is("keep", "stop") && next.can(lexicon.Gerund))
}

// verbFollowsPronoun reports whether the pronoun at i is the subject of the next verb.
func verbFollowsPronoun(p phrase, i int) bool {
	subject, j := p.at(i), p.skipAdverbs(i+1)
	v := p.at(j)
	switch {
	case isFinite(v):
		return true
	case subject.is("i", "we", "they"):
		return v.can(lexicon.Base|lexicon.Past) || v.class == open && v.verb.Form == 0 || v.is("been")
	case subject.is("you"):
		return v.can(lexicon.Base | lexicon.Past)
	case subject.is("he", "she"):
		return v.can(lexicon.Third|lexicon.Past) || v.class == open && lexicon.IsPlural(v.Lower)
	case subject.is("these", "those", "me", "us", "him", "her", "them"):
		return false
	}
	return v.can(lexicon.Third|lexicon.Past) && (subject.class == pronoun || !isFinite(p.at(j+1)))
}

// verbAfterNoun finds the verb of a subject that is a noun phrase or a gerund.
func verbAfterNoun(p phrase) int {
	gerund := p.at(0).can(lexicon.Gerund) || p.at(0).is("being")
	plural, headFound, clauses := false, false, 0
	for i := 1; i < min(len(p), maxSubject); i++ {
		w, before := p[i], p[i-1]
		if !headFound { // "the roofs of the town" is plural
			plural, headFound = lexicon.IsPlural(before.Lower), w.class == preposition
		}
		switch {
		case w.quoted || before.quoted && !before.is(`"`, "”"):
			continue
		case w.is(",") && listsNouns(p, i):
			continue
		case w.class == mark && !w.is("$", "%", "(", ")", `"`, "“", "'"):
			return appositionEnd(p, i)
		case w.is("but", "because", "if") || w.is("so") && p.at(i+1).class != adjective && !p.at(i+1).is("much", "many", "far"):
			return 0
		case w.is("and"):
			plural, headFound = true, true
		case w.is("i") && before.is("and"):
			if verbFollowsPronoun(p, i) {
				return i + 1
			}
		case (w.is("who", "which", "that") && before.nominal() || personalSubjects[w.Lower] && !w.is("it")) && verbFollowsPronoun(p, i):
			i += len(verbGroup(p[i+1:])) // "the book I read"
			clauses, headFound = 0, true
			continue
		case w.is("how", "what", "when", "where"):
			clauses++
		}
		if (endsSubject(before) || (before.class == adjective || particles[before.Lower] || before.is("to", "for", "with", "on") && p.at(i-2).can(lexicon.Past)) && i > 1 && isFinite(w)) && fitsSubject(p, p.skipAdverbs(i), plural, gerund) {
			if clauses == 0 {
				return i
			}
			clauses--
			i += len(verbGroup(p[i:])) - 1
		}
	}
	return 0
}

// listsNouns reports whether the comma at i lies in an opening list such as "tea, cake, and jam".
func listsNouns(p phrase, i int) bool {
	commas := 0
	for _, w := range p[:min(len(p), i+8)] {
		switch {
		case w.is("and"):
			return commas > 1 || commas == 1 && !p.at(i+1).is("and")
		case w.is(","):
			commas++
		case !w.nominal() || w.time > 0:
			return false
		}
	}
	return false
}

func endsSubject(w word) bool {
	return w.nominal() || w.class == pronoun || w.class == auxiliary || w.class == adverb ||
		w.is(`"`, "”", ")", "'", "this", "that", "these", "those", "out", "up", "favorite", "favourite")
}

// fitsSubject reports whether the word at i is a verb that agrees with the
// noun before it, rather than one more noun.
func fitsSubject(p phrase, i int, plural, gerund bool) bool {
	v, next := p.at(i), p.at(i+1)
	switch {
	case isFinite(v):
		return true
	case v.class != open && !v.is("like") || isFinite(next) || next.is("of", "'s") || v.time > 0:
		return false
	case p.at(i-1).is("me", "us", "them", "him", "it") && !v.can(lexicon.Third) && next.class != determiner && next.class != pronoun:
		return false // "keeping me motivated"
	case v.is("helps") && next.can(lexicon.Base):
		return true
	case next.is("me", "us") && !gerund && !v.can(lexicon.Gerund):
		return true
	case v.can(lexicon.Past) && !v.can(lexicon.Base):
		return !v.is("called", "named", "based") && !next.is("by") && !p.at(i-1).is("get", "be", "stay", "feel", "getting", "feeling", "staying") &&
			(next.class != preposition || !auxiliaryAhead(p, i))
	case v.can(lexicon.Third):
		return (gerund || !plural) && takesObject(p, i)
	case v.can(lexicon.Base):
		return (plural && !gerund && !v.is("like") || v.can(lexicon.Past)) && takesObject(p, i)
	}
	return false
}

// takesObject reports whether what follows a word that may be a noun shows it to be a verb.
func takesObject(p phrase, i int) bool {
	next := p.at(i + 1)
	if next.class == determiner && !next.is("that", "all", "both") || next.class == pronoun && !next.is("i", "we", "he", "she", "they") {
		return true
	}
	nextIsVerb := next.can(lexicon.Base) && p.at(i+2).is("me", "us", "my", "a", "the") // "the dance moves get me"
	if nextIsVerb || lexicon.IsNoun(p[i].Lower) || next.class == mark || next.class == conjunction || next.can(lexicon.Past) {
		return false
	}
	return !auxiliaryAhead(p, i) && (p.at(i-1).class == name || next.class != pronoun && !next.is("that"))
}

// auxiliaryAhead reports whether a likelier main verb follows within the clause.
func auxiliaryAhead(p phrase, i int) bool {
	for _, w := range p[i+1 : min(len(p), i+8)] {
		if w.class == mark || w.class == conjunction || w.class == subordinator || w.is("that", "to") || personalSubjects[w.Lower] {
			break
		}
		if isFinite(w) {
			return true
		}
	}
	return false
}

// appositionEnd finds the verb in "my dog, Rex, barks", given the first comma.
func appositionEnd(p phrase, comma int) int {
	if !p[comma].is(",") || !p[comma-1].nominal() && !p[comma-1].is("them") || p.at(comma+1).class != name && !p.at(comma+1).is("a", "an", "my", "who") {
		return 0
	}
	for i := comma + 2; i < min(len(p), maxSubject); i++ {
		if p[i].is(",") {
			if v := p.at(p.skipAdverbs(i + 1)); isFinite(v) || v.can(lexicon.Past|lexicon.Third) {
				return i + 1
			}
			break
		}
	}
	return 0
}

// verbGroup returns the auxiliaries, adverbs and main verb that open p.
func verbGroup(p phrase) phrase {
	end := min(p.skipAdverbs(0)+1, len(p))
	for end < 8 && p.at(end-1).class == auxiliary {
		aux, i := p[end-1], p.skipAdverbs(end)
		v := p.at(i)
		var continues bool
		switch aux.verb.Base {
		case "be":
			continues = v.is("being") || v.can(lexicon.Gerund|lexicon.Participle) && v.class != adjective && !isMood(v)
		case "have":
			continues = v.is("been") || v.can(lexicon.Participle)
		case "do":
			continues = v.can(lexicon.Base) && !aux.is("doing", "done") && (i > end || !lexicon.IsNoun(v.Lower))
		default:
			continues = v.is("be") || v.can(lexicon.Base) || v.class == open
		}
		if !continues {
			if p.at(end).is("not", "never") {
				end++
			}
			break
		}
		end = i + 1
	}
	return p[:end]
}

// isMood reports whether a participle after "be" describes rather than acts.
func isMood(w word) bool { return evaluations[w.Lower] || feelings[w.Lower] }

// startsClause reports whether p opens with a subject and its verb.
func startsClause(p phrase) bool { return findVerb(p) > 0 }
