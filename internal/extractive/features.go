package extractive

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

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
	f.add("content.log", math.Log(content))
	f.add("asked", asked/content)
	f.flag("asked.any", asked > 0)
	f.add("speaker", speakers/content)
	d.both(f, "small.talk", smallTalk/content)
	d.both(f, "names", float64(st.count(name))/length)
	d.both(f, "adjectives", float64(st.count(adjective))/length)
	d.both(f, "verbs", min(float64(st.count(verb)+st.count(gerund)), 2)/2)
	for _, c := range []class{comma, dash, conjunction, linker, pronoun, auxiliary, timeWord, preposition} {
		f.flag("holds."+string(c), st.count(c) > 0)
	}
	f.flag("series", st.count(comma) > 0 && st.count(conjunction) > 0 && st.count(pronoun)+st.count(auxiliary) == 0)
	f.flag("holds.subject", slices.ContainsFunc(s.tokens[st.from+1:st.to], func(t nlp.Token) bool { return subjects[t.Lower] || t.Lower == "it" }))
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
	f.flag("series.cut.after", s.linksSeries(st.to))
	f.flag("series.cut.before", s.linksSeries(st.from-1))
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
		f.flag("focus.last.kind", s.terms[st.to-1] == q.focus && q.has("kind", "kinds", "type", "types", "sort"))
		f.flag("focus.next", st.to < len(s.terms) && s.terms[st.to] == q.focus)
		f.flag("focus.earlier", slices.Contains(s.terms[max(st.from-4, 0):st.from], q.focus))
	}
}

// describeNovelty says how much of the stretch is unusual, repeats the turn
// before, or comes up in other turns too.
func (d *Draft) describeNovelty(f *features, st stretch) {
	s, x := st.in, st.in.of
	var rare, echo, elsewhere float64
	for i := st.from; i < st.to; i++ {
		if term := s.terms[i]; term != "" && !s.asked[i] {
			rare += linear.Flag(!lexicon.IsCommon(s.lower(i)))
			echo += linear.Flag(x.previousTerms[term])
			elsewhere += linear.Flag(slices.ContainsFunc(d.excerpts, func(y *excerpt) bool { return y != x && y.terms[term] }))
		}
	}
	n := float64(max(len(st.content()), 1))
	f.add("rare", rare/n)
	f.add("echo", echo/n)
	f.add("elsewhere", elsewhere/n)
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
