package nemori

import (
	"cmp"
	"context"
	"strconv"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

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
	episodes   []episode
	statements []statement
	known      *base.Index // of the statements
}

func (n *nemori) read(ctx context.Context) (r records, err error) {
	if r.episodes, err = base.Records[episode](ctx, n.file, "episode"); err != nil {
		return r, err
	}
	if r.statements, err = base.Records[statement](ctx, n.file, "statement"); err != nil {
		return r, err
	}
	for _, e := range r.episodes {
		err = cmp.Or(err, n.file.CheckPositions(e.Turns...))
	}
	for _, s := range r.statements {
		err = cmp.Or(err, n.file.CheckPositions(s.Turns...))
	}
	if err != nil {
		return r, err
	}
	if r.known, err = n.file.Index(ctx, textsOf(r.statements)); err != nil {
		return r, err
	}
	return r, n.embed(ctx, r.episodes)
}

func (n *nemori) embed(ctx context.Context, episodes []episode) error {
	texts := make([]string, len(episodes))
	for i, e := range episodes {
		texts[i] = n.writer.passage(e)
	}
	vectors, err := n.file.Embed(ctx, texts)
	for i, v := range vectors {
		episodes[i].vector = v
	}
	return err
}

func textsOf(statements []statement) []string {
	texts := make([]string, len(statements))
	for i, s := range statements {
		texts[i] = s.Text
	}
	return texts
}
