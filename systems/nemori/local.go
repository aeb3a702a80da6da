package nemori

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// local fills the roles with rules and the embedder. It reads English.
type local struct {
	file   *base.File
	config Writing
}

const (
	window     = 3 // messages on either side of a possible cut
	titleWords = 10
)

// segment cuts where the windows on either side are least alike, if their
// cosine is a standard deviation below the run's mean.
func (l local) segment(ctx context.Context, run []int) ([]group, error) {
	turns := l.file.Turns()
	passages := make([][]string, len(run))
	for i, at := range run {
		if !turns[at].ByAssistant() {
			passages[i] = base.Passages(turns, run[i:i+1])
		}
	}
	vectors, err := l.file.EmbedGroups(ctx, passages)
	if err != nil {
		return nil, err
	}
	var cuts []int // a cut at i is before run[i]
	cosines := make([]float64, len(run))
	var sum, squares float64
	for i := window; i+window <= len(run); i++ {
		if vectors[i] != nil { // an assistant's reply stays with its question
			cosines[i] = base.Cosine(base.Mean(vectors[i-window:i]), base.Mean(vectors[i:i+window]))
			cuts, sum, squares = append(cuts, i), sum+cosines[i], squares+cosines[i]*cosines[i]
		}
	}
	mean := sum / float64(len(cuts))
	floor := mean - math.Sqrt(max(0, squares/float64(len(cuts))-mean*mean))
	slices.SortStableFunc(cuts, func(a, b int) int { return cmp.Compare(cosines[a], cosines[b]) })
	made := []int{0, len(run)}
	for _, i := range cuts {
		if cosines[i] < floor && !slices.ContainsFunc(made, func(j int) bool { return max(i-j, j-i) < window }) {
			made = append(made, i)
		}
	}
	slices.Sort(made)
	return lo.Map(made[1:], func(end, i int) group { return group{turns: run[made[i]:end]} }), nil
}

// narrate keeps the speakers' own sentences, without the small talk.
func (l local) narrate(_ context.Context, g group) (episode, error) {
	turns := base.Pick(l.file.Turns(), g.turns)
	var lines []string
	if day := excerpt.Date(turns[0].At); day != "" {
		lines = append(lines, "On "+day+".")
	}
	for _, t := range turns {
		var told []string
		text := t.Content()
		for _, s := range english.Sentences(text) {
			if sentence := text[s.Start:s.End]; !english.IsPleasantry(sentence) {
				told = append(told, withDates(sentence, t))
			}
		}
		if told != nil {
			lines = append(lines, t.Speaker+": "+strings.Join(told, " "))
		}
	}
	return episode{Title: titleOf(turns), Narrative: strings.Join(lines, "\n"), Turns: g.turns}, nil
}

// withDates follows each relative time with its calendar date.
func withDates(sentence string, t memory.Turn) string {
	var dated strings.Builder
	done := 0
	for _, m := range dates.InTurn(sentence, t) {
		if m.Relative && !m.Vague && !m.Period.IsZero() {
			dated.WriteString(sentence[done:m.End] + " (" + lo.Ternary(m.Since, "since ", "") + m.Period.String() + ")")
			done = m.End
		}
	}
	return dated.String() + sentence[done:]
}

// titleOf lists the words of substance that the turns use most.
func titleOf(turns []memory.Turn) string {
	speakers := lo.FlatMap(turns, func(t memory.Turn, _ int) []string { return english.Words(t.Speaker) })
	words := lo.FlatMap(turns, func(t memory.Turn, _ int) []string { return english.Words(t.Text) })
	counts := lo.CountValues(words)
	words = slices.DeleteFunc(lo.Uniq(words), func(w string) bool {
		verb, isVerb := english.LookupVerb(w)
		smallTalk := english.SmallTalk[lo.Ternary(isVerb, verb.Base, w)] || english.Praise[w]
		return english.IsFunctionWord(w) || smallTalk || slices.Contains(speakers, w)
	})
	slices.SortStableFunc(words, func(a, b string) int { return cmp.Compare(counts[b], counts[a]) })
	return strings.Join(lo.Take(words, titleWords), " ")
}

// passage leaves out an assistant's turns. Kept nearly whole, the first of them
// would fill a small embedder's window.
func (l local) passage(e episode) string {
	turns := base.Pick(l.file.Turns(), e.Turns)
	return strings.Join(slices.DeleteFunc(strings.Split(e.text(), "\n"), func(line string) bool {
		return slices.ContainsFunc(turns, func(t memory.Turn) bool { return t.ByAssistant() && strings.HasPrefix(line, t.Speaker+": ") })
	}), "\n")
}

func (l local) merge(ctx context.Context, e episode, candidates []episode) (int, episode, error) {
	i := slices.IndexFunc(candidates, func(x episode) bool { return base.Cosine(e.vector, x.vector) >= l.config.MergeCosine })
	if i < 0 {
		return -1, e, nil
	}
	both, err := l.narrate(ctx, group{turns: base.Union(candidates[i].Turns, e.Turns)})
	return i, both, err
}

// learn takes the known statements as the prediction. It keeps what speakers
// say of themselves, if that is far from all of them or adds a name or a number.
func (l local) learn(ctx context.Context, e episode, known []string) ([]statement, error) {
	said, err := l.personal(ctx, e)
	if err != nil {
		return nil, err
	}
	vectors, err := l.file.Embed(ctx, append(textsOf(said), known...))
	if err != nil {
		return nil, err
	}
	return lo.Reject(said, func(s statement, i int) bool {
		for j, text := range known {
			if base.Cosine(vectors[i], vectors[len(said)+j]) >= l.config.PredictedCosine && !surprises(s, text) {
				return true
			}
		}
		return false
	}), nil
}

func (l local) personal(ctx context.Context, e episode) ([]statement, error) {
	turns := l.file.Turns()
	var said []statement
	for i, at := range e.Turns {
		if turns[at].ByAssistant() {
			continue
		}
		tuples, err := base.Tuples(ctx, turns, e.Turns[i:i+1])
		if err != nil {
			return nil, err
		}
		for _, t := range tuples {
			if strings.HasPrefix(t.Subject, turns[at].Speaker) && t.Kind != "resource" && t.Kind != "procedural" {
				said = append(said, statement{Text: t.Statement(), Turns: []int{at}, Facts: []memory.Fact{t.Fact}})
			}
		}
	}
	return said, nil
}

// surprises reports whether s denies a known statement, or has a date, a name or
// a number that it lacks.
func surprises(s statement, known string) bool {
	held := english.Words(known)
	for _, t := range english.Tokens(s.Text) {
		particular := t.Capitalized() || english.Numbers[t.Lower] || strings.ContainsFunc(t.Text, unicode.IsDigit)
		if particular && english.IndexRun(held, english.Words(t.Text)) < 0 {
			return true
		}
	}
	return s.when() != "" || denies(s.Text) != denies(known)
}
