package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// An embedJob is one run of the embedding stage.
type embedJob struct {
	*workerGroup
	began meta
}

// embed makes the vectors that some tables are missing, or all of them.
func (b *build) embed(chooseTables func(*transaction) []string) {
	var job embedJob
	var tables []string
	var total int
	if !b.read(func(tx *transaction) {
		if b.Force = b.Force && !model.SameSpace(tx.meta.Reembedding, b.Embedder.Name()); !b.Force {
			tx.checkEmbedder(b.Embedder, b.EmbedderNamed)
		}
		tables = chooseTables(tx)
		job.began, total = tx.meta, tx.countToEmbed(tables, b.Force)
	}) {
		return
	}
	job.workerGroup = b.newWorkers(Embedding, total, b.Concurrency)
	for _, table := range tables {
		job.dispatch(table)
	}
	if job.wait() && (b.Force || job.began.Reembedding != "") {
		b.write(func(tx *transaction) { tx.meta.Reembedding = "" })
	}
	b.embedded = job.done
}

// dispatch hands a table's passages to the workers, a batch at a time.
func (j embedJob) dispatch(table string) {
	next := `SELECT position FROM ` + table + ` WHERE position > ? AND ` + toEmbed(j.Force) + ` ORDER BY position LIMIT ?`
	for after, unindexed := int64(math.MinInt64), 0; j.total > 0 && !j.stopped(); {
		var batch []passage
		j.read(func(tx *transaction) { batch = tx.passages(table, next, after, cmp.Or(j.BatchSize, DefaultBatchSize)) })
		if len(batch) == 0 {
			return
		}
		j.start(func() { j.embedBatch(table, batch) })
		// Other processes search meanwhile, and would each have to read every vector so far.
		if after, unindexed = batch[len(batch)-1].position, unindexed+len(batch); unindexed >= largeBuild {
			j.index(signSegments, nil)
			unindexed = 0
		}
	}
}

// embedBatch halves a batch that fails, so that one bad text holds up no other.
func (j embedJob) embedBatch(table string, batch []passage) {
	texts := make([]string, len(batch))
	for i, p := range batch {
		texts[i] = p.text
	}
	switch vectors, err := embedTexts(j.ctx, j.Embedder, model.ForPassage, texts); {
	case err == nil:
		j.store(len(batch), func(tx *transaction) { j.save(tx, table, batch, vectors) })
	case model.IsFatal(err):
		j.check(err)
	case len(batch) == 1 || errors.Is(err, errVectorCount):
		j.fail(fmt.Errorf("%s: %w", batch[0].label, err))
	default:
		for half := range slices.Chunk(batch, (len(batch)+1)/2) {
			if !j.stopped() {
				j.embedBatch(table, half)
			}
		}
	}
}

var errVectorCount = errors.New("the embedder did not return one vector per text")

// embedTexts holds an embedder to its contract. An empty text is not sent, and gets
// a nil vector. So does one that a safety filter blocks: keywords still find it.
func embedTexts(ctx context.Context, embedder model.Embedder, purpose model.Purpose, texts []string) ([][]float32, error) {
	vectors, sent := make([][]float32, len(texts)), slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	if len(sent) == 0 {
		return vectors, nil
	}
	made, err := embedder.Embed(ctx, purpose, sent)
	switch blocked := errors.Is(err, model.ErrBlocked); {
	case blocked && len(sent) == 1:
		model.Record(ctx, model.Usage{Role: model.EmbedRole, Model: embedder.Name(), Blocked: 1})
		return vectors, nil
	case blocked:
		half := (len(texts) + 1) / 2
		first, err := embedTexts(ctx, embedder, purpose, texts[:half])
		if err != nil {
			return nil, err
		}
		second, err := embedTexts(ctx, embedder, purpose, texts[half:])
		return append(first, second...), err
	case err != nil:
		return nil, err
	case len(made) != len(sent):
		return nil, fmt.Errorf("%w (%d for %d)", errVectorCount, len(made), len(sent))
	case slices.ContainsFunc(made, func(v []float32) bool { return len(v) == 0 || !finite(v) }):
		return nil, fmt.Errorf("%s returned a vector that is empty or not finite", embedder.Name())
	}
	for i, text := range texts {
		if text != "" {
			vectors[i], made = made[0], made[1:]
		}
	}
	return vectors, nil
}

// encodeVector returns the value of an embedding column: empty, not NULL, if v is nil.
func encodeVector(v []float32) []byte { return append([]byte{}, sqlite.EncodeVector(v)...) }

// encodeBytes is encodeVector in 8 bits an element. It keeps only the direction.
func encodeBytes(v []float32) []byte {
	value, largest := make([]byte, len(v)), math.SmallestNonzeroFloat32
	for _, x := range v {
		largest = max(largest, math.Abs(float64(x)))
	}
	for i, x := range v {
		value[i] = byte(int8(math.RoundToEven(float64(x) / largest * math.MaxInt8)))
	}
	return value
}

// decodeVector reads an embedding column, and reports whether it is empty or a vector of the width.
func decodeVector(value []byte, width int) (v []float32, ok bool) {
	if width > 1 && len(value) == width {
		v = make([]float32, width)
		for i, x := range value {
			v[i] = float32(int8(x))
		}
		return v, true
	}
	v, err := sqlite.DecodeVector(value)
	return v, len(value) == 0 || err == nil && len(v) == width && finite(v)
}

// vectorOf reads the embedding column of a row.
func (tx *transaction) vectorOf(table string, r tupleRow) []float32 {
	v, ok := decodeVector(r.Embedding, tx.meta.Width)
	if !ok {
		id := tx.Text(`SELECT id FROM `+table+` WHERE position = ?`, r.Position)
		tx.Failf("the vector of %s is not %d numbers like the others: make them anew with precompute --force", id, tx.meta.Width)
		return nil
	}
	return v
}

// vectors yields those of the rows that meet an SQL condition, in order and with their positions.
func (tx *transaction) vectors(table, condition string, args ...any) iter.Seq2[int64, []float32] {
	return func(yield func(int64, []float32) bool) {
		for r := range sqlite.Rows[tupleRow](tx.Tx, `SELECT position, embedding FROM `+table+` WHERE `+condition+` ORDER BY position`, args...) {
			if !yield(r.Position, tx.vectorOf(table, r)) {
				return
			}
		}
	}
}

func finite(v []float32) bool {
	return !slices.ContainsFunc(v, func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) })
}

// save sees to it that the file never holds vectors of two models.
func (j embedJob) save(tx *transaction, table string, batch []passage, vectors [][]float32) {
	// Blanks are no sign that the embedder works, and suit any.
	if slices.ContainsFunc(vectors, func(v []float32) bool { return v != nil }) {
		if j.Force && tx.meta.Generation == j.began.Generation {
			tx.clearVectors(j.Embedder.Name())
		}
		tx.checkEmbedder(j.Embedder, j.EmbedderNamed)
	}
	for i, v := range vectors {
		if v != nil {
			tx.Fail(j.file.checkWidth(tx.meta, j.Embedder, len(v)))
			tx.meta.Embedder, tx.meta.Width = j.Embedder.Name(), len(v)
		} else if batch[i].text != "" {
			tx.addToCount(blockedTextsNote, 1)
		}
		encode := encodeVector
		if table == turnTable && len(v) > 1 {
			encode = encodeBytes
		}
		tx.Exec(`UPDATE `+table+` SET embedding = ? WHERE position = ?`, encode(v), batch[i].position)
	}
}

// clearVectors makes way for those of an embedder. It leaves the empty vectors of blank rows.
func (tx *transaction) clearVectors(embedder string) {
	tx.meta.Embedder, tx.meta.Reembedding, tx.meta.Width, tx.meta.Linked = "", embedder, 0, 0
	tx.meta.Generation++
	for _, table := range []string{turnTable, tupleTable} {
		tx.Exec(`UPDATE ` + table + ` SET embedding = NULL WHERE embedding <> x''`)
	}
	tx.setNote(blockedTextsNote, "")
	tx.Exec(`DELETE FROM memory_index_edge WHERE edge_type = ?`, similar)
}

const turnTable, tupleTable = "raw_memory", "memory_index"

// embedded lists the tables whose rows get vectors.
func (tx *transaction) embedded() []string {
	if !tx.hasEdgeLayer() {
		return []string{turnTable}
	}
	return []string{turnTable, tupleTable}
}

// A passage is the text that stands for a row. It is empty if the row is blank
// or an assistant's. Those are most of a chat's text and seldom the evidence, so
// they are found by keyword, and embedded by the search that finds them.
type passage struct {
	position int64
	label    string // for messages
	text     string
}

// toEmbed is the SQL condition on the rows to embed.
func toEmbed(all bool) string {
	if all {
		return "true"
	}
	return "embedding IS NULL"
}

func (tx *transaction) countToEmbed(tables []string, all bool) (total int) {
	for _, table := range tables {
		total += int(tx.Int(`SELECT count(*) FROM ` + table + ` WHERE ` + toEmbed(all)))
	}
	return total
}

// passages returns those of a table's rows whose positions a query selects.
func (tx *transaction) passages(table, positions string, args ...any) (batch []passage) {
	if table == tupleTable {
		for r := range sqlite.Rows[tupleRow](tx.Tx, `SELECT `+tupleColumns+` FROM memory_index WHERE position IN (`+positions+`) ORDER BY position`, args...) {
			p := passage{position: r.Position, label: fmt.Sprintf("tuple %.60q", r.Statement())}
			if !tx.turnAt(r.Position / tuplesPerTurn).ByAssistant() {
				p.text = r.Statement()
			}
			batch = append(batch, p)
		}
		return batch
	}
	var before turnRow
	for row := range tx.turns(`position IN (`+positions+`)`, args...) {
		if before.Position != row.Position-1 {
			before = tx.turnAt(tx.Int(`SELECT position FROM raw_memory WHERE position < ? ORDER BY position DESC LIMIT 1`, row.Position))
		}
		p := passage{position: row.Position, label: fmt.Sprintf("turn %.80q", row.ID)}
		if strings.TrimSpace(row.Content()) != "" && !row.ByAssistant() {
			p.text = search.Passage(previousTurn(before, row.Turn), row.Turn)
		}
		batch, before = append(batch, p), row
	}
	return batch
}

// previousTurn returns the turn that was stored just before t, if it was also
// said before it in its session. Forget relies on no other being used.
func previousTurn(before turnRow, t memory.Turn) *memory.Turn {
	if before.Position == 0 || !t.Follows(before.Turn) || saidAfter(before.Turn, t) {
		return nil
	}
	return &before.Turn
}

// passagesNote holds the [search.PassageVersion] behind the vectors of the turns.
const passagesNote = "lacemem.passages"

// dropStaleVectors takes away the vectors of turns if they stand for other texts
// than this version would embed, so that they are made again.
func (b *build) dropStaleVectors() {
	var stale bool
	var sample []passage
	if !b.read(func(tx *transaction) {
		if stale = tx.note(passagesNote) != search.PassageVersion(); !stale {
			return
		}
		if !b.Force {
			tx.checkEmbedder(b.Embedder, b.EmbedderNamed)
		}
		sample = tx.passages(turnTable, `SELECT position FROM raw_memory WHERE length(embedding) > 0 ORDER BY position DESC LIMIT 1`)
	}) || !stale {
		return
	}
	for _, p := range sample { // they are better than none, so the embedder must first prove to work
		_, err := embedTexts(b.ctx, b.Embedder, model.ForPassage, []string{p.text})
		b.check(err)
	}
	b.write(func(tx *transaction) {
		if tx.Exec(`UPDATE raw_memory SET embedding = NULL WHERE embedding IS NOT NULL`) > 0 {
			tx.meta.Generation++
		}
		tx.setNote(passagesNote, search.PassageVersion())
	})
}

// languageSample is how many of the newest turns tell a memory's language.
const languageSample = 200

// chooseEmbedder settles which of a [model.ByLanguage] is to make the vectors. A
// memory leaves the English one when its turns prove to be in another language,
// unless that would cost far more than the present build does anyway. It never goes back.
func (b *build) chooseEmbedder() {
	pair, ok := b.Embedder.(model.ByLanguage)
	if !ok {
		return
	}
	var stored string
	var other bool
	b.read(func(tx *transaction) {
		stored = cmp.Or(tx.meta.Reembedding, tx.meta.embedder())
		switch waiting := tx.Int(`SELECT count(*) FROM raw_memory WHERE embedding IS NULL`); {
		case !b.Force && stored != "" && !model.SameSpace(stored, pair.Name()):
			other = model.SameSpace(stored, pair.OtherName)
		case b.Force || waiting > 0 && !tx.Bool(`SELECT 1 FROM raw_memory LIMIT 1 OFFSET ?`, languageSample+2*waiting):
			texts := sqlite.All[string](tx.Tx, `SELECT substr(raw_text, 1, 300) FROM raw_memory ORDER BY position DESC LIMIT ?`, languageSample)
			other = !english.Is(strings.Join(texts, "\n"))
		}
	})
	if b.Embedder = pair.Embedder; !other || !b.goesOn() {
		return
	}
	if embedder, err := pair.Other(b.ctx); b.check(err) && embedder != nil {
		b.Embedder, b.Force = embedder, b.Force || model.SameSpace(stored, pair.Name())
	}
}
