package extractive

import (
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/memory"
)

// An excerpt is the part of one turn that may hold the answer.
type excerpt struct {
	turn      memory.Turn
	addressee string
	previous  string // the turn before, if someone else spoke it
	prompt    string // the questions in it
	position  int    // in the evidence
	share     float64
	sentences []*sentence
	features  features

	overlap       float64 // of the whole turn with the question
	promptOverlap float64
	replyOverlap  float64 // of the turn and the one before together

	spans  []readSpan
	margin float64 // of the reader's best span over "no answer"
	best   float64 // that span's score
}

// A sentence is one sentence of a turn, or its image's caption.
type sentence struct {
	of      *excerpt
	index   int // in of.sentences
	text    string
	tokens  []nlp.Token
	terms   []string // one for each token; "" for a stop word
	asked   []bool   // whether the question has that term
	classes []class
	termSet lexicon.Set
	times   []dates.Mention
	overlap float64

	caption, question, pleasantry bool
	opening                       bool // the first of the turn that tells something
}

// A turn is cut down to this many tokens, and a sentence to half as many, which
// bounds the cost of everything after.
const maxExcerptTokens = 160

func newExcerpts(q *query, evidence []memory.Evidence, depth int) []*excerpt {
	var excerpts []*excerpt
	var turns []memory.Turn
	for i, e := range evidence {
		previous := e.Previous
		for _, t := range e.Turns {
			known := slices.ContainsFunc(turns, func(u memory.Turn) bool { return u.ID == t.ID && u.Text == t.Text })
			if !known && len(turns) < depth {
				x := &excerpt{turn: t, position: i, share: shareOf(evidence, i, len(turns))}
				turns, excerpts = append(turns, t), append(excerpts, x)
				x.describeMatch(e.Match)
				x.follow(q, previous)
			}
			previous = &t
		}
	}
	q.weigh(turns)
	for rank, x := range excerpts {
		x.split(q)
		x.describe(q, rank)
	}
	return excerpts
}

// shareOf is the weight of evidence i against the best. Only the hybrid search
// gives scores that mean this; with any other, the rank has to do.
func shareOf(evidence []memory.Evidence, i, rank int) float64 {
	if evidence[i].Match == nil || !(evidence[0].Score > 0) || !(evidence[i].Score > 0) {
		return math.Pow(float64(1+rank), -1.5)
	}
	return clamp(evidence[i].Score/evidence[0].Score, 0.001, 1)
}

func (x *excerpt) describeMatch(m *memory.Match) {
	if m != nil && m.Reranked {
		x.features.add("relevance", clamp(m.Relevance, -10, 10)/5)
	}
}

// follow notes whom and what the turn replies to.
func (x *excerpt) follow(q *query, previous *memory.Turn) {
	if len(q.speakers) == 2 && x.turn.Speaker != "" {
		x.addressee = q.speakers[1-slices.Index(q.speakers, x.turn.Speaker)]
	}
	if previous == nil || previous.Speaker == x.turn.Speaker {
		return
	}
	x.addressee, x.previous = previous.Speaker, previous.Content()
	var asked []string
	for _, s := range nlp.Sentences(previous.Text) {
		if text := previous.Text[s.Start:s.End]; len(text) <= 2*maxExcerptTokens && nlp.IsQuestion(text) {
			asked = append(asked, text)
		}
	}
	x.prompt = strings.Join(asked[max(len(asked)-2, 0):], " ")
}

func (x *excerpt) split(q *query) {
	var all []*sentence
	for _, s := range nlp.Sentences(x.turn.Text) {
		all = append(all, x.newSentences(q, x.turn.Text[s.Start:s.End])...)
	}
	for _, s := range x.newSentences(q, x.turn.Caption) {
		s.caption, s.question, s.pleasantry = true, false, false
		all = append(all, s)
	}
	x.sentences = worthReading(all)
	for i, s := range x.sentences {
		s.index = i
		s.times = dates.Find(s.text, x.turn.At)
		s.classes = s.classify()
		s.terms, s.asked = make([]string, len(s.tokens)), make([]bool, len(s.tokens))
		for j, t := range s.tokens {
			s.terms[j] = termOf(t.Text)
			s.asked[j] = q.weights[s.terms[j]] > 0
		}
	}
	if i := slices.IndexFunc(x.sentences, (*sentence).tells); i >= 0 {
		x.sentences[i].opening = true
	}
}

// newSentences returns the text as one sentence, or as several if it runs on.
func (x *excerpt) newSentences(q *query, text string) []*sentence {
	var pieces []*sentence
	for tokens := range slices.Chunk(nlp.Tokens(text), maxExcerptTokens/2) {
		piece := text[tokens[0].Start:tokens[len(tokens)-1].End]
		s := &sentence{of: x, text: piece, tokens: nlp.Tokens(piece), termSet: termSet(piece)}
		s.question, s.pleasantry, s.overlap = nlp.IsQuestion(piece), nlp.IsPleasantry(piece), q.overlap(s.termSet)
		pieces = append(pieces, s)
	}
	return pieces
}

func (s *sentence) tells() bool { return !s.question && !s.pleasantry }

// worthReading drops small talk, and then the sentences furthest from the
// question's words until the rest is short enough.
func worthReading(all []*sentence) []*sentence {
	if slices.ContainsFunc(all, (*sentence).tells) {
		all = slices.DeleteFunc(all, func(s *sentence) bool { return !s.tells() && s.overlap == 0 })
	}
	worth := make([]float64, len(all))
	for i, s := range all {
		worth[i] = s.overlap
		if i > 0 {
			worth[i] += worth[i-1] / 3
		}
	}
	order := descending(worth)
	n, length := 0, 0
	for ; n < len(order) && length+len(all[order[n]].tokens) <= maxExcerptTokens; n++ {
		length += len(all[order[n]].tokens)
	}
	slices.Sort(order[:n])
	kept := make([]*sentence, n)
	for i, at := range order[:n] {
		kept[i] = all[at]
	}
	return kept
}

func (x *excerpt) describe(q *query, rank int) {
	terms := termSet(x.turn.Content())
	x.overlap, x.promptOverlap = q.overlap(terms), q.overlap(termSet(x.prompt))
	x.replyOverlap = q.overlap(terms, termSet(x.previous))

	f := &x.features
	f.add("share", math.Log(x.share))
	f.add("rank", math.Log(float64(1+rank)))
	f.add("turn.overlap", x.overlap)
	f.add("prompt.overlap", x.promptOverlap)
	f.add("previous.overlap", x.replyOverlap-x.overlap)
	f.flag("other.speaker", x.bySomeoneElse(q))
	f.flag("said.then", !x.turn.At.IsZero() && q.fits(dates.DayOf(x.turn.At)))
}

func (x *excerpt) bySomeoneElse(q *query) bool {
	return len(q.named) > 0 && !slices.Contains(q.named, x.turn.Speaker)
}

// describe returns the features of the sentence and of its turn.
func (s *sentence) describe() features {
	x := s.of
	f := slices.Clone(x.features)
	f.add("sentence.overlap", s.overlap)
	f.flag("sentence.closest", s.overlap > 0 && s == x.closest())
	if s.index > 0 {
		f.add("sentence.before.overlap", x.sentences[s.index-1].overlap)
	}
	if s.index+1 < len(x.sentences) {
		f.add("sentence.after.overlap", x.sentences[s.index+1].overlap)
	}
	f.flag("sentence.caption", s.caption)
	f.flag("sentence.question", s.question)
	f.flag("sentence.pleasantry", s.pleasantry)
	f.flag("sentence.first.person", nlp.FirstPerson(s.text))
	f.flag("sentence.opening", s.opening)
	if s.opening {
		f.add("sentence.reply", x.promptOverlap)
	}
	return f
}

// closest returns the first sentence that shares most with the question, or nil.
func (x *excerpt) closest() *sentence {
	var best *sentence
	for _, s := range x.sentences {
		if best == nil || s.overlap > best.overlap || (s.overlap == best.overlap && !best.tells() && s.tells()) {
			best = s
		}
	}
	return best
}

// lower is token i in lower case, or "" beyond either end.
func (s *sentence) lower(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].Lower
}

// quote cites the sentence in a step of reasoning.
func (s *sentence) quote() string {
	source := s.of.turn.Speaker
	if at := s.of.turn.At; !at.IsZero() {
		source = strings.TrimPrefix(source+", "+dates.DayOf(at).String(), ", ")
	}
	return strings.TrimPrefix(source+": "+s.text, ": ")
}
