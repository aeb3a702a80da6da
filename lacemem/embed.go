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
	PrecomputeOptions
	file       *file
	generation int64 // when the run began
	workers    *workerGroup
}

// embed makes the vectors that are missing, or all of them, and returns how many.
func (f *file) embed(ctx context.Context, opts PrecomputeOptions) (int, error) {
	job := &embedJob{PrecomputeOptions: opts, file: f}
	job.BatchSize = cmp.Or(job.BatchSize, DefaultBatchSize)
	var resuming bool
	var tables []string
	total, err := readValue(ctx, f, func(tx *transaction) int {
		resuming, tables = tx.meta.Reembedding != "", tx.embedded()
		job.Force = job.Force && !model.SameSpace(tx.meta.Reembedding, job.Embedder.Name())
		job.generation = tx.meta.Generation
		if !job.Force {
			tx.checkEmbedder(job.Embedder, job.EmbedderNamed)
		}
		return tx.countToEmbed(job.Force)
	})
	done := 0
	if total > 0 {
		job.workers = newWorkers(Embedding, total, job.Concurrency, job.Progress)
		for _, table := range tables {
			job.workers.abort(job.dispatch(ctx, table))
		}
		err, done = job.workers.wait(ctx), job.workers.done
	}
	if err == nil && (job.Force || resuming) {
		err = f.write(ctx, func(tx *transaction) { tx.meta.Reembedding = "" })
	}
	return done, err
}

// dispatch hands a table's passages to the workers, a batch at a time.
func (j *embedJob) dispatch(ctx context.Context, table string) error {
	next := (*transaction).tuplePassages
	if table == turnTable {
		next = (*transaction).turnPassages
	}
	for after, unindexed := int64(math.MinInt64), 0; ; {
		batch, err := readValue(ctx, j.file, func(tx *transaction) []passage {
			return next(tx, `WHERE rowid > ? AND `+toEmbed(j.Force)+` ORDER BY rowid LIMIT ?`, after, j.BatchSize)
		})
		if len(batch) == 0 || !j.workers.start(ctx, func() error { return j.embedBatch(ctx, batch) }) {
			return err
		}
		// Other processes search meanwhile, and would each have to read every vector so far.
		if after, unindexed = batch[len(batch)-1].row, unindexed+len(batch); unindexed >= largeBuild {
			if _, err := j.file.index(ctx, signSegments, nil); err != nil {
				return err
			}
			unindexed = 0
		}
	}
}

// embedBatch halves a batch that fails, so that one bad text holds up no other.
func (j *embedJob) embedBatch(ctx context.Context, batch []passage) error {
	texts := make([]string, len(batch))
	for i, p := range batch {
		texts[i] = p.text
	}
	vectors, err := embedTexts(ctx, j.Embedder, model.ForPassage, texts)
	switch {
	case err == nil:
		return j.store(ctx, batch, vectors)
	case model.IsFatal(err):
		return err
	case len(batch) == 1 || errors.Is(err, errVectorCount):
		j.workers.fail(fmt.Errorf("%s: %w", batch[0].label, err))
		return nil
	}
	for half := range slices.Chunk(batch, (len(batch)+1)/2) {
		if j.workers.stopped(ctx) {
			break
		}
		if err := j.embedBatch(ctx, half); err != nil {
			return err
		}
	}
	return nil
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

// vectorOf reads the embedding column of the row with the given id.
func (tx *transaction) vectorOf(id string, value []byte) []float32 {
	v, ok := decodeVector(value, tx.meta.Width)
	if !ok {
		tx.Failf("the vector of %s is not %d numbers like the others: make them anew with precompute --force", id, tx.meta.Width)
		return nil
	}
	return v
}

// vectors yields those of the rows that meet an SQL condition, in order and with their positions.
func (tx *transaction) vectors(table, condition string, args ...any) iter.Seq2[int64, []float32] {
	return func(yield func(int64, []float32) bool) {
		for r := range sqlite.Rows[tupleRow](tx.Tx, `SELECT position, embedding FROM `+table+` WHERE `+condition+` ORDER BY position`, args...) {
			v, ok := decodeVector(r.Embedding, tx.meta.Width)
			if !ok {
				tx.Get(&r.ID, `SELECT id FROM `+table+` WHERE position = ?`, r.Position)
				v = tx.vectorOf(r.ID, r.Embedding)
			}
			if !yield(r.Position, v) {
				return
			}
		}
	}
}

func finite(v []float32) bool {
	return !slices.ContainsFunc(v, func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) })
}

// store keeps what has been paid for, even after an interrupt.
func (j *embedJob) store(ctx context.Context, batch []passage, vectors [][]float32) error {
	err := j.file.write(context.WithoutCancel(ctx), func(tx *transaction) {
		j.admit(tx, vectors)
		blocked, encode := 0, encodeVector
		if batch[0].table == turnTable && tx.meta.Width > 1 {
			encode = encodeBytes
		}
		for i, p := range batch {
			tx.Exec(`UPDATE `+p.table+` SET embedding = ? WHERE rowid = ?`, encode(vectors[i]), p.row)
			if vectors[i] == nil && p.text != "" {
				blocked++
			}
		}
		tx.addToCount(blockedTextsNote, blocked)
	})
	if err == nil {
		j.workers.succeed(len(batch))
	}
	return err
}

// admit sees to it that the file never holds vectors of two models.
func (j *embedJob) admit(tx *transaction, vectors [][]float32) {
	if !slices.ContainsFunc(vectors, func(v []float32) bool { return v != nil }) {
		return // blanks are no sign that the embedder works, and suit any
	}
	if j.Force && tx.meta.Generation == j.generation {
		tx.clearVectors()
		tx.meta.Reembedding = j.Embedder.Name()
	}
	tx.checkEmbedder(j.Embedder, j.EmbedderNamed)
	for _, v := range vectors {
		if v != nil {
			tx.Fail(j.file.checkWidth(tx.meta, j.Embedder, len(v)))
			tx.meta.Embedder, tx.meta.Width = j.Embedder.Name(), len(v)
		}
	}
}

// clearVectors leaves the empty vectors of blank rows.
func (tx *transaction) clearVectors() {
	tx.meta.Embedder, tx.meta.Width, tx.meta.Linked = "", 0, 0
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
	switch {
	case tx.file.python:
		return []string{tupleTable}
	case !tx.hasEdgeLayer():
		return []string{turnTable}
	}
	return []string{turnTable, tupleTable}
}

// A passage is the text that stands for a row. It is empty if the row is blank
// or an assistant's. Those are most of a chat's text and seldom the evidence, so
// they are found by keyword, and embedded by the search that finds them.
type passage struct {
	table string
	row   int64
	label string // for messages
	text  string
}

// toEmbed is the SQL condition on the rows to embed.
func toEmbed(all bool) string {
	if all {
		return "true"
	}
	return "embedding IS NULL"
}

func (tx *transaction) countToEmbed(all bool) (total int) {
	for _, table := range tx.embedded() {
		total += int(tx.Int(`SELECT count(*) FROM ` + table + ` WHERE ` + toEmbed(all)))
	}
	return total
}

func (tx *transaction) tuplePassages(clauses string, args ...any) (batch []passage) {
	for r := range sqlite.Rows[tupleRow](tx.Tx, `SELECT `+tupleColumns+` FROM memory_index `+clauses, args...) {
		p := passage{table: tupleTable, row: r.Position, label: fmt.Sprintf("tuple %.60q", r.Statement()), text: r.Statement()}
		if _, turns := tx.selectTurns(`id = ?`, r.Raw); slices.ContainsFunc(turns, memory.Turn.ByAssistant) {
			p.text = ""
		}
		batch = append(batch, p)
	}
	return batch
}

func (tx *transaction) turnPassages(clauses string, args ...any) (batch []passage) {
	var wanted []int64
	chosen := `SELECT position FROM raw_memory ` + clauses
	tx.Select(&wanted, chosen, args...)
	// A passage may draw on the turn before, so that is read too.
	rows, turns := tx.selectTurns(`position IN (WITH chosen AS (`+chosen+`) SELECT position FROM chosen
		UNION SELECT (SELECT max(position) FROM raw_memory WHERE position < chosen.position) FROM chosen)`, args...)
	for i, turn := range turns {
		if _, ok := slices.BinarySearch(wanted, rows[i].Position); !ok {
			continue
		}
		p := passage{table: turnTable, row: rows[i].Position, label: fmt.Sprintf("turn %.80q", turn.ID)}
		if strings.TrimSpace(turn.Content()) != "" && !turn.ByAssistant() {
			p.text = search.Passage(previousTurn(turns, i), turn)
		}
		batch = append(batch, p)
	}
	return batch
}

// previousTurn returns a copy of the turn that was stored just before turns[i], if
// it was also said before it in its session. Forget relies on no other being used.
func previousTurn(turns []memory.Turn, i int) *memory.Turn {
	if i == 0 || !turns[i].Follows(turns[i-1]) || saidAfter(turns[i-1], turns[i]) {
		return nil
	}
	return new(turns[i-1])
}

// passagesNote holds the [search.PassageVersion] behind the vectors of the turns.
const passagesNote = "lacemem.passages"

// dropStaleVectors takes away the vectors of turns if they stand for other texts
// than this version would embed, so that they are made again.
func (f *file) dropStaleVectors(ctx context.Context, opts PrecomputeOptions) error {
	current := search.PassageVersion()
	if stored, err := f.note(ctx, passagesNote); err != nil || stored == current {
		return err
	}
	stale, err := readValue(ctx, f, func(tx *transaction) []passage {
		if !opts.Force {
			tx.checkEmbedder(opts.Embedder, opts.EmbedderNamed)
		}
		return tx.turnPassages(`WHERE length(embedding) > 0 ORDER BY rowid DESC LIMIT 1`)
	})
	if len(stale) > 0 && err == nil { // they are better than none, so the embedder must first prove to work
		_, err = embedTexts(ctx, opts.Embedder, model.ForPassage, []string{stale[0].text})
	}
	if err != nil {
		return err
	}
	return f.write(ctx, func(tx *transaction) {
		if tx.Exec(`UPDATE raw_memory SET embedding = NULL WHERE embedding IS NOT NULL`) > 0 {
			tx.meta.Generation++
		}
		tx.setNote(passagesNote, current)
	})
}

// languageSample is how many of the newest turns tell a memory's language.
const languageSample = 200

// chooseEmbedder settles which of a [model.ByLanguage] is to make the vectors. A
// memory leaves the English one when its turns prove to be in another language,
// unless that would cost far more than the present build does anyway. It never goes back.
func (f *file) chooseEmbedder(ctx context.Context, opts PrecomputeOptions) (PrecomputeOptions, error) {
	pair, ok := opts.Embedder.(model.ByLanguage)
	if !ok {
		return opts, nil
	}
	var stored string
	other, err := readValue(ctx, f, func(tx *transaction) bool {
		if stored = cmp.Or(tx.meta.Reembedding, tx.meta.embedder()); !opts.Force && stored != "" && !model.SameSpace(stored, pair.Name()) {
			return model.SameSpace(stored, pair.OtherName)
		}
		waiting := tx.Int(`SELECT count(*) FROM raw_memory WHERE embedding IS NULL`)
		if !opts.Force && (waiting == 0 || tx.Bool(`SELECT EXISTS (SELECT 1 FROM raw_memory LIMIT 1 OFFSET ?)`, languageSample+2*waiting)) {
			return false
		}
		var texts []string
		tx.Select(&texts, `SELECT substr(raw_text, 1, 300) FROM raw_memory ORDER BY position DESC LIMIT ?`, languageSample)
		return !english.Is(strings.Join(texts, "\n"))
	})
	if opts.Embedder = pair.Embedder; err != nil || !other {
		return opts, err
	}
	embedder, err := pair.Other(ctx)
	if embedder != nil {
		opts.Embedder, opts.Force = embedder, opts.Force || model.SameSpace(stored, pair.Name())
	}
	return opts, err
}

// queryEmbedder returns the embedder whose vectors a view holds.
func (m *Memory) queryEmbedder(ctx context.Context, v *view) (model.Embedder, error) {
	pair, ok := m.opts.Embedder.(model.ByLanguage)
	if !ok || !model.SameSpace(v.meta.Embedder, pair.OtherName) {
		return m.opts.Embedder, nil
	}
	embedder, err := pair.Other(ctx)
	if embedder == nil && err == nil {
		err = fmt.Errorf("%s has the vectors of %s, which cannot be had", m.file.path, pair.OtherName)
	}
	return embedder, err
}
