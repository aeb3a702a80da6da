package extractive

import (
	"cmp"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A phrase is a stretch that could be given as the answer.
type phrase struct {
	stretch
	features features
}

const maxPhraseTokens = 24

// findPhrases returns the reader's spans, and every stretch that starts and
// ends where a phrase can.
func (d *Draft) findPhrases() []phrase {
	var phrases []phrase
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			common := s.describe()
			for _, st := range s.stretches() {
				f := slices.Clone(common)
				d.describeWords(&f, st)
				d.describeEdges(&f, st)
				d.describePlace(&f, st)
				if d.read {
					d.describeReading(&f, st)
				}
				phrases = append(phrases, phrase{st, f})
			}
		}
	}
	return phrases
}

func (s *sentence) stretches() []stretch {
	var found []stretch
	for from := range s.tokens {
		if !s.opens(from) {
			continue
		}
		for to := from + 1; to <= min(len(s.tokens), from+maxPhraseTokens); to++ {
			if st := (stretch{s, from, to}); s.closes(to) && st.hasContent() {
				found = append(found, st)
			}
		}
	}
	for _, span := range s.of.spans {
		if span.in == s && span.belief > 0.1 && span.hasContent() && !slices.Contains(found, span.stretch) {
			found = append(found, span.stretch)
		}
	}
	if whole := (stretch{s, 0, len(s.tokens)}).trimmed(); len(found) == 0 && whole.from < whole.to {
		found = append(found, whole)
	}
	return found
}

func (s stretch) hasContent() bool {
	return slices.ContainsFunc(s.in.terms[s.from:s.to], func(t string) bool { return t != "" })
}

func (s stretch) content() []string {
	return slices.DeleteFunc(slices.Clone(s.in.terms[s.from:s.to]), func(t string) bool { return t == "" })
}

func (s stretch) count(c class) int {
	n := 0
	for _, have := range s.in.classes[s.from:s.to] {
		if have == c {
			n++
		}
	}
	return n
}

// both adds a feature as it is, and again for this sort of question alone.
func (d *Draft) both(f *features, feature string, value float64) {
	f.add(feature, value)
	f.add(d.query.wants+":"+feature, value)
}

// describeWords says what the stretch holds.
func (d *Draft) describeWords(f *features, st stretch) {
	s, q := st.in, &d.query
	var content, asked, smallTalk, speakers float64
	for i := st.from; i < st.to; i++ {
		w := s.lower(i)
		switch {
		case s.terms[i] == "":
			continue
		case s.asked[i] && s.terms[i] != q.focus:
			asked++
		case slices.Contains(q.speakers, s.tokens[i].Text):
			speakers++
		case lexicon.Praise[w], lexicon.SmallTalk[w], lexicon.SmallTalk[lexicon.Lemma(w)]:
			smallTalk++
		}
		content++
	}
	content = max(content, 1)
	length := float64(st.to - st.from)
	d.both(f, "length.log", math.Log(length))
	d.both(f, "length", length/10)
	f.add("asked", asked/content)
	f.flag("asked.any", asked > 0)
	f.flag("asked.only", !slices.ContainsFunc(st.content(), func(t string) bool { return q.weights[t] == 0 }))
	f.add("speaker", speakers/content)
	d.both(f, "small.talk", smallTalk/content)
	d.both(f, "names", float64(st.count(name))/length)
	d.both(f, "adjectives", float64(st.count(adjective))/length)
	d.both(f, "verbs", min(float64(st.count(verb)+st.count(gerund)), 2)/2)
	for _, c := range []class{comma, dash, conjunction, linker, pronoun, auxiliary, timeWord, preposition} {
		f.flag("holds."+string(c), st.count(c) > 0)
	}
	f.flag("series", st.count(comma) > 0 && st.count(conjunction) > 0 && st.count(pronoun)+st.count(auxiliary) == 0)
	f.flag("series.wanted", q.List && st.count(conjunction) > 0)
	f.flag("quoted", s.class(st.from-1) == quote && s.class(st.to) == quote && st.count(quote) == 0)
	f.flag("caption.frame", s.caption && st.from < 3 && slices.Contains(pictureWords, s.lower(1)))
}

var pictureWords = []string{"photo", "photograph", "photography", "picture", "image"}

// describeEdges says how the stretch starts and ends.
func (d *Draft) describeEdges(f *features, st stretch) {
	s := st.in
	d.both(f, "first."+string(s.class(st.from)), 1)
	f.add("last."+string(s.class(st.to-1)), 1)
	f.add("before."+string(s.class(st.from-1)), 1)
	f.add("after."+string(s.class(st.to)), 1)
	f.flag("ragged", !s.opens(st.from) || !s.closes(st.to))
	f.flag(d.query.wants+":ends.clause", s.class(st.to) == edge || s.class(st.to) == dash)
	f.flag("introduced", introducers[s.lower(st.from-1)] || s.class(st.from-1) == quote && introducers[s.lower(st.from-2)])
	f.flag("cause", d.query.wants == "reason" && (causes[s.lower(st.from)] || causes[s.lower(st.from-1)]))
}

var (
	introducers = lexicon.NewSet("called named titled like including especially")
	causes      = lexicon.NewSet("because cause cuz since so to")
)

// describePlace says where the stretch lies among the question's words.
func (d *Draft) describePlace(f *features, st stretch) {
	s, q := st.in, &d.query
	var left, right float64
	for i, term := range s.terms {
		switch {
		case i < st.from:
			left += q.weights[term] / math.Sqrt(float64(st.from-i))
		case i >= st.to:
			right += q.weights[term] / math.Sqrt(float64(i-st.to+1))
		}
	}
	f.add("near.left", left)
	f.add("near.right", right)
	i := st.from - 1
	for i >= 0 && s.terms[i] == "" {
		i--
	}
	f.flag("follows.asked", i >= 0 && s.asked[i])
	f.flag("follows.last.word", len(q.words) > 0 && s.lower(st.from-1) == q.words[len(q.words)-1])
	if q.focus != "" {
		f.flag("focus.last", s.terms[st.to-1] == q.focus)
		f.flag("focus.next", st.to < len(s.terms) && s.terms[st.to] == q.focus)
		f.flag("focus.earlier", slices.Contains(s.terms[max(st.from-4, 0):st.from], q.focus))
	}
}

// describeReading says how far the reader agrees.
func (d *Draft) describeReading(f *features, st stretch) {
	x := st.in.of
	var agreement, covered, starts, ends, inSentence float64
	for _, span := range x.spans {
		if span.in != st.in {
			continue
		}
		shared := float64(st.shared(span.stretch))
		inSentence += span.belief
		agreement += span.belief * 2 * shared / float64(st.to-st.from+span.to-span.from)
		covered += span.belief * shared / float64(span.to-span.from)
		if span.from == st.from {
			starts += span.belief
		}
		if span.to == st.to {
			ends += span.belief
		}
	}
	margin := clamp(x.margin, -15, 15) / 10
	f.add("reader.agreement", agreement)
	f.add("reader.agreement.log", math.Log(agreement+0.02)/2)
	f.add("reader.covered", covered)
	f.add("reader.starts", math.Sqrt(starts))
	f.add("reader.ends", math.Sqrt(ends))
	f.add("reader.sentence", inSentence)
	f.add("reader.margin", margin)
	f.add("reader.best", x.best/10)
	f.add("reader.margin.agreement", margin*agreement)
}

// byPhrase answers with the best phrase, and with more items if a list is wanted.
func (d *Draft) byPhrase(w Weights) Result {
	if len(d.phrases) == 0 {
		return Result{}
	}
	return d.list(w, d.bestPhrase(w[d.decision(ChoosePhrase)]))
}

// finalists is how many of the likeliest phrases vote on the answer.
const finalists = 40

// bestPhrase returns the phrase that agrees most with the other likely ones, so
// that an answer which several turns give, or which is sure but for its edges,
// beats one that scores a little higher alone.
func (d *Draft) bestPhrase(weights map[string]float64) phrase {
	belief := make([]float64, len(d.phrases))
	for i, p := range d.phrases {
		belief[i] = p.features.score(weights)
	}
	order := descending(softmax(belief))
	order = order[:min(len(order), finalists)]
	content := make([][]string, len(order))
	for k, i := range order {
		content[k] = d.phrases[i].content()
	}
	best, most := order[0], 0.0
	for k, i := range order {
		votes := belief[i] / 10 // settles ties between phrases of the same content
		for l, j := range order {
			votes += belief[j] * likeness(content[k], content[l])
		}
		if votes > most {
			best, most = i, votes
		}
	}
	return d.phrases[best]
}

// descending returns the indexes of the values, largest first.
func descending(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(values[b], values[a]) })
	return order
}

// likeness is the Dice coefficient of two lists of terms.
func likeness(a, b []string) float64 {
	return float64(common(a, b)+common(b, a)) / float64(max(len(a)+len(b), 1))
}

// common counts the terms of a that b has too.
func common(a, b []string) int {
	n := 0
	for _, t := range a {
		if slices.Contains(b, t) {
			n++
		}
	}
	return n
}
