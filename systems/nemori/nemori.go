// Package nemori cuts a conversation at its changes of topic and keeps each
// piece retold as a dated narrative, an episode. It then guesses each episode
// from the statements known so far, and keeps what the guess missed.
//
// The method is from "Nemori" (arXiv 2508.03341, github.com/nemori-ai/nemori).
//
// # Where we depart
//
//   - A batch ends with a session or an Add, never on a timer. It is committed
//     whole, and a failed one is resumed: there are no fallback episodes.
//   - A message that the model leaves out, or puts alone, joins its neighbour.
//   - The limits on size and silence are enforced, and no message is shared across a silence.
//   - An episode has its first message's time, and a statement its latest source's.
//   - Statements are deduplicated and cite their messages, so the extracting
//     prompt shows the messages beside the narrative.
//   - Both versions share one BM25, with the first version's field weights. It
//     keeps numbers, and needs only one word to match.
//   - An episode is told once, not once for each speaker.
//   - The default ranking fuses vectors and BM25; the authors' benchmark runs use vectors.
//   - MergeCosine is 0.9. At the original's unused 0.85, the local embedder joins
//     most of a session back together.
//   - Temperature is 0, and lists and advice may exceed five words.
package nemori

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// format is to be raised with any change of code that changes the records.
const format = 1

// Options say how a memory is built and searched.
type Options struct {
	base.Options
	Config Config
	// Writer fills the roles that build the memory. Without a chat model, rules do.
	Writer model.Caller
}

// A group is the turns of an episode to be.
type group struct {
	turns []int
	topic string
}

// A writer fills the roles of the write path.
type writer interface {
	// segment groups a run of turns by topic. It may leave some out.
	segment(ctx context.Context, run []int) ([]group, error)
	// narrate gives an episode its title and narrative.
	narrate(ctx context.Context, g group) (episode, error)
	// passage returns the text to embed for an episode.
	passage(e episode) string
	// merge returns which of the candidates, nearest first, e continues, with one
	// title and narrative for both. It is -1 if e continues none.
	merge(ctx context.Context, e episode, candidates []episode) (int, episode, error)
	// learn returns what e says that the known statements do not foretell.
	learn(ctx context.Context, e episode, known []string) ([]statement, error)
}

type nemori struct {
	file   *base.File
	config Config
	writer writer
}

// Open opens or creates a memory. An empty path keeps it in memory.
func Open(ctx context.Context, path string, o Options) (*base.Store, error) {
	author, err := base.Author(o.Writer, Prompts(), writingPrompts...)
	if err = cmp.Or(o.Config.Validate(), err); err != nil {
		return nil, err
	}
	f, err := base.Open(ctx, path, "nemori", fmt.Sprintf("format %d, %s, %+v", format, author, o.Config.Writing), o.Options)
	if err != nil {
		return nil, err
	}
	n := &nemori{file: f, config: o.Config, writer: local{f, o.Config.Writing}}
	if o.Writer.Chat != nil {
		n.writer = chat{f, o.Config.Writing, o.Writer}
	}
	return base.NewStore(f, base.Method{Build: n.build, Load: n.load}), nil
}

// The ways to divide a conversation into episodes.
const (
	ByBatch    = "batch"    // group a batch of messages at once, as the full version does
	ByBoundary = "boundary" // judge each arrival, as the first version does
)

// The ways to rank episodes and statements.
const (
	Hybrid = "hybrid" // vectors and BM25, fused by rank
	Vector = "vector"
	BM25   = "bm25"
)

// Config holds the method's constants. Start from [Default].
type Config struct {
	Writing
	Ranking string `json:"ranking"`
	// Statements is how many a search returns beside its episodes.
	Statements int `json:"statements"`
	// VerbatimEpisodes is how many of the best episodes are shown with their messages.
	VerbatimEpisodes int `json:"verbatim_episodes"`
}

// Writing holds the constants that decide what is stored.
type Writing struct {
	Segmenter string `json:"segmenter"`
	// SegmentFrom is the fewest messages that [ByBatch] divides by topic.
	SegmentFrom int `json:"segment_from"`
	// No episode exceeds MaxEpisode messages or spans a silence over GapMinutes.
	MaxEpisode int `json:"max_episode"`
	GapMinutes int `json:"gap_minutes"`

	// Merge joins episodes of the same event. The local role does so from MergeCosine up.
	Merge       bool    `json:"merge"`
	MergeCosine float64 `json:"merge_cosine"`

	// Semantic draws statements. The local role takes one as predicted from PredictedCosine up.
	Semantic        bool    `json:"semantic"`
	PredictedCosine float64 `json:"predicted_cosine"`
	// From DuplicateCosine up, a statement that adds no word to an earlier one repeats it.
	DuplicateCosine float64 `json:"duplicate_cosine"`
}

// Default is the full version with its library's ranking.
func Default() Config {
	return Config{
		Ranking: Hybrid, Statements: 20, VerbatimEpisodes: 2,
		Writing: Writing{
			Segmenter: ByBatch, SegmentFrom: 20, MaxEpisode: 25, GapMinutes: 30,
			Merge: true, MergeCosine: 0.9, Semantic: true, PredictedCosine: 0.8, DuplicateCosine: 0.85,
		},
	}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	const year = 366 * 24 * 60
	cosines := []float64{c.MergeCosine, c.PredictedCosine, c.DuplicateCosine}
	switch {
	case c.Segmenter != ByBatch && c.Segmenter != ByBoundary:
		return fmt.Errorf("unknown segmenter %q; the choices are %s, %s", c.Segmenter, ByBatch, ByBoundary)
	case !slices.Contains([]string{Hybrid, Vector, BM25}, c.Ranking):
		return fmt.Errorf("unknown ranking %q; the choices are %s, %s, %s", c.Ranking, Hybrid, Vector, BM25)
	case c.MaxEpisode < 2 || c.MaxEpisode > batchSize:
		return fmt.Errorf("max_episode must be from 2 to %d", batchSize)
	case c.GapMinutes < 1 || c.GapMinutes > year:
		return fmt.Errorf("gap_minutes must be from 1 to %d", year)
	case min(c.SegmentFrom, c.Statements, c.VerbatimEpisodes) < 0:
		return errors.New("segment_from, statements and verbatim_episodes cannot be negative")
	case !(slices.Min(cosines) > 0 && slices.Max(cosines) <= 1):
		return errors.New("merge_cosine, predicted_cosine and duplicate_cosine must be above 0 and at most 1")
	}
	return nil
}

// An episode is a stretch of conversation, retold. It is dated by its first turn.
type episode struct {
	Title     string `json:"title"`
	Narrative string `json:"narrative"`
	Turns     []int  `json:"turns"` // positions, in order
	Serial    int    `json:"serial"`

	vector []float32
}

func (e episode) id() string   { return "episode-" + strconv.Itoa(e.Serial) }
func (e episode) text() string { return e.Title + "\n" + e.Narrative }

// A statement is a lasting fact. It is dated by the last turn that gave it.
type statement struct {
	Text  string        `json:"text"`
	Turns []int         `json:"turns"`
	Facts []memory.Fact `json:"facts,omitempty"` // its parts, if rules drew it
}

func statementID(i int) string { return "statement-" + strconv.Itoa(i) }

// records is all that is stored, with the vectors.
type records struct {
	*nemori
	episodes   []episode
	statements []statement
	known      *base.Index // of the statements
	narratives *base.Index // only for a search
	change     base.Change // what a build has yet to commit
}

func (n *nemori) read(ctx context.Context) (_ *records, err error) {
	r := &records{nemori: n}
	if r.episodes, err = base.Records[episode](ctx, n.file, "episode"); err == nil {
		r.statements, err = base.Records[statement](ctx, n.file, "statement")
	}
	for _, e := range r.episodes {
		err = cmp.Or(err, n.file.CheckPositions(e.Turns...))
	}
	for _, s := range r.statements {
		err = cmp.Or(err, n.file.CheckPositions(s.Turns...))
	}
	if err != nil {
		return nil, err
	}
	if r.known, err = n.file.Index(ctx, textsOf(r.statements)); err != nil {
		return nil, err
	}
	return r, n.embed(ctx, r.episodes)
}

func (n *nemori) embed(ctx context.Context, episodes []episode) error {
	vectors, err := n.file.Embed(ctx, lo.Map(episodes, func(e episode, _ int) string { return n.writer.passage(e) }))
	for i, v := range vectors {
		episodes[i].vector = v
	}
	return err
}

func textsOf(statements []statement) []string {
	return lo.Map(statements, func(s statement, _ int) string { return s.Text })
}

func (n *nemori) load(ctx context.Context) (memory.Retriever, error) {
	r, err := n.read(ctx)
	if err != nil {
		return nil, err
	}
	r.narratives = n.file.NewIndex()
	for _, e := range r.episodes {
		r.narratives.Put(e.weighted(), e.vector)
	}
	return r, nil
}

// weighted is the text for BM25: the title three times, the narrative, and its
// opening twice more.
func (e episode) weighted() string {
	return strings.Repeat(e.Title+"\n", 3) + e.Narrative + strings.Repeat("\n"+e.opening(), 2)
}

func (e episode) opening() string { return string(lo.Take([]rune(e.Narrative), 200)) }

// Retrieve returns q.Limit episodes, and then statements as linked evidence.
func (r *records) Retrieve(ctx context.Context, q memory.Query) (found []memory.Evidence, err error) {
	probe := base.Probe{Text: q.Text}
	if r.config.Ranking != BM25 {
		if probe, err = r.file.Probe(ctx, q); err != nil {
			return nil, err
		}
	}
	passing := base.NewMask(r.file.Turns(), q.Filter)
	narratives := r.narratives.Where(passing, func(i int) []int { return r.episodes[i].Turns })
	statements := r.known.Where(passing, func(i int) []int { return r.statements[i].Turns })
	for rank, hit := range r.rank(narratives, probe, q.Limit) {
		episode := r.episodes[hit.Index]
		e := r.file.Evidence(episode.id(), hit.Score, episode.Turns...)
		e.Text, e.Verbatim = episode.Title+": "+episode.Narrative, rank < r.config.VerbatimEpisodes
		found = append(found, e)
	}
	for _, hit := range r.rank(statements, probe, r.config.Statements) {
		s := r.statements[hit.Index]
		newestFirst := slices.Clone(s.Turns)
		slices.Reverse(newestFirst)
		e := r.file.Evidence(statementID(hit.Index), hit.Score, newestFirst...)
		e.Text, e.Facts, e.Linked = s.Text, s.Facts, true
		if len(s.Facts) > 0 {
			e.Text = s.Facts[0].String()
		}
		found = append(found, e)
	}
	return found, nil
}

func (r *records) rank(x *base.Index, p base.Probe, k int) []base.Scored {
	if r.config.Ranking != Hybrid || p.Vector == nil {
		return p.Nearest(x, k)
	}
	k = min(k, x.Len())
	return lo.Take(base.Fuse(p.Nearest(x, 2*k), x.Keywords(p.Text, 2*k)), k)
}
