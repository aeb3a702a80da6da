package extractive

import (
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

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

// fitOf is a rough measure, from 0 to about 1, of how well a sentence suits the
// question, for the rules that have too few examples to be fitted.
func (d *Draft) fitOf(s *sentence) float64 {
	x := s.of
	fit := math.Pow(x.share, 0.4) * (0.2 + s.overlap/2 + x.replyOverlap/2)
	if x.bySomeoneElse(&d.query) {
		fit /= 3
	}
	if len(d.query.times) > 0 && !d.query.fits(dates.DayOf(x.turn.At)) && !d.query.fits(dates.DayOf(s.day())) {
		fit /= 4
	}
	return fit
}
