package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"

	"github.com/viterin/vek/vek32"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

const (
	searchQueries = 200
	realRows      = 10_000
)

func (b *bench) search(ctx context.Context) error {
	for _, width := range []int{384, 1536} {
		all := randomVectors(searchQueries+100_000, width)
		for _, n := range []int{1000, 10_000, 100_000} {
			if err := b.searchRows(ctx, "random vectors", all[searchQueries:][:n], all[:searchQueries]); err != nil {
				return err
			}
		}
	}
	rows, queries, err := b.realVectors(ctx)
	if err != nil {
		return err
	}
	if err := b.searchRows(ctx, "real embeddings", rows[:min(1000, len(rows))], queries); err != nil {
		return err
	}
	return b.searchRows(ctx, "real embeddings", rows, queries)
}

func (b *bench) searchRows(ctx context.Context, kind string, rows, queries [][]float32) error {
	args := []string{filepath.Join(b.scratch, "rows"), filepath.Join(b.scratch, "queries"), strconv.Itoa(len(rows[0]))}
	for i, vectors := range [][][]float32{rows, queries} {
		if err := writeMatrix(args[i], vectors); err != nil {
			return err
		}
	}
	const tolerance = 1e-5
	contenders := []contender{
		b.ours("search", args...),
		b.python("FAISS", "faiss", tolerance, args...),
		b.python("numpy", "numpy", tolerance, args...),
		{name: "chromem-go", args: append([]string{filepath.Join(b.work, "chromem")}, args...), tolerance: tolerance},
	}
	target := 1.0
	if len(rows) >= 10_000 {
		target = 2.5
	}
	work := fmt.Sprintf("top %d of %s %s of %s", topK, grouped(len(rows)), kind, grouped(len(rows[0])))
	for threads := 1; threads <= 2; threads++ {
		t, err := contest(ctx, contenders, threads, 5)
		if err != nil {
			return err
		}
		printRow(work, threads, t[0], against(t[0], contenders[1:], t[1:]),
			fmt.Sprintf("%g×, and 4× in Go", target), min(t[1], t[2]) >= target*t[0] && t[3] >= 4*t[0])
	}
	return nil
}

func grouped(n int) string { return message.NewPrinter(language.English).Sprint(n) }

func searchTask(args []string) (task, error) {
	rows, queries, err := readMatrices(args)
	var vectors search.Vectors
	for _, row := range rows {
		vectors.Add(row)
	}
	return func(n int) (cosines []float32, _ error) {
		for _, found := range vectors.Top(queries[n%len(queries)], topK, -1) {
			cosines = append(cosines, float32(found.Score))
		}
		return cosines, nil
	}, err
}

func randomVectors(n, width int) [][]float32 {
	random, all := rand.New(rand.NewPCG(1, uint64(width))), make([][]float32, n)
	for i := range all {
		all[i] = make([]float32, width)
		for j := range width {
			all[i][j] = float32(random.NormFloat64())
		}
		vek32.DivNumber_Inplace(all[i], vek32.Norm(all[i]))
	}
	return all
}

// realVectors embeds the data's questions, and its turns and their sentences.
// The default embedder crowds them together, which is hard on the sketches.
func (b *bench) realVectors(ctx context.Context) (rows, queries [][]float32, err error) {
	var texts, questions []string
	seen := map[string]bool{}
	for _, sample := range b.samples {
		for _, turn := range sample.Turns {
			texts = append(texts, turn.Text)
			for _, s := range english.Sentences(turn.Text) {
				texts = append(texts, turn.Text[s.Start:s.End], turn.Speaker+": "+turn.Text[s.Start:s.End])
			}
		}
		for _, c := range sample.Cases {
			questions = append(questions, c.Question.Text)
		}
	}
	texts = slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated || len(english.Words(text)) == 0
	})
	embedder, err := bert.OpenEmbedder(ctx, bert.DefaultEmbedder, bert.Options{Progress: os.Stderr})
	if err != nil {
		return nil, nil, err
	}
	if rows, err = embedder.Embed(ctx, model.ForPassage, texts[:min(realRows, len(texts))]); err != nil {
		return nil, nil, err
	}
	queries, err = embedder.Embed(ctx, model.ForQuery, questions[:min(searchQueries, len(questions))])
	return rows, queries, err
}

func writeMatrix(path string, rows [][]float32) (err error) {
	data := make([]byte, 0, 4*len(rows)*len(rows[0]))
	for _, row := range rows {
		if data, err = binary.Append(data, binary.LittleEndian, row); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o644)
}

const referenceTuples = 1000

// numbered stands in for the models. A turn's text is a number, which is also
// its one tuple and chooses its vector.
type numbered [][]float32

func (numbered) Name() string { return "numbered" }

func (numbered) Extract(_ context.Context, batch lacemem.Batch) (tuples []lacemem.Tuple, _ error) {
	for _, turn := range batch.Turns {
		tuples = append(tuples, lacemem.Tuple{Fact: memory.Fact{Subject: "Ann", Predicate: "said", Object: turn.Text}, TurnID: turn.ID})
	}
	return tuples, nil
}

func (n numbered) Embed(_ context.Context, _ model.Purpose, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		i := 0
		for _, c := range text {
			if '0' <= c && c <= '9' {
				i = (10*i + int(c-'0')) % len(n)
			}
		}
		vectors = append(vectors, n[i])
	}
	return vectors, nil
}

// retrieve times a whole retrieval of the reference preset, but for embedding the query.
func (b *bench) retrieve(ctx context.Context) (err error) {
	// A shared part puts every cosine near 0.5, above the preset's floor, so that each search finds its fill.
	vectors := randomVectors(referenceTuples+1, 1536)
	models, turns := numbered(vectors[1:]), make([]memory.Turn, referenceTuples)
	for i, v := range models {
		vek32.Add_Inplace(v, vectors[0])
		vek32.DivNumber_Inplace(v, vek32.Norm(v))
		turns[i] = memory.Turn{ID: strconv.Itoa(i), Speaker: "Ann", Text: strconv.Itoa(i)}
	}
	m, err := lacemem.Open(ctx, filepath.Join(b.scratch, "reference.db"),
		lacemem.Options{Extractor: models, Embedder: models, Search: lacemem.ReferenceSearch()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	if err := m.Add(ctx, turns); err != nil {
		return err
	}
	work := func(n int) ([]float32, error) {
		turn := turns[n%len(turns)]
		found, err := m.Retrieve(ctx, memory.Query{Text: turn.Text, Limit: topK})
		if err == nil && (len(found) < topK || found[0].Turns[0].ID != turn.ID) {
			err = errors.New("the search missed its tuples")
		}
		return nil, err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	times := make([]float64, 5)
	for i := range times {
		if times[i], err = secondsEach(work, turnSeconds); err != nil {
			return err
		}
	}
	printRow("one `reference` retrieval over 1,000 tuples of 1,536", 1, median(times), "", "1 ms", median(times) < 1e-3)
	return nil
}

const (
	miniLM     = "sentence-transformers/all-MiniLM-L6-v2"
	miniLMONNX = "Xenova/all-MiniLM-L6-v2"
	embedTurns = 100
)

func (b *bench) embed(ctx context.Context) error {
	var texts []string
	for _, turn := range b.samples[0].Turns[:min(embedTurns, len(b.samples[0].Turns))] {
		texts = append(texts, turn.Text)
	}
	path := filepath.Join(b.scratch, "texts.json")
	if err := writeJSON(path, texts); err != nil {
		return err
	}
	files, err := b.download(ctx, "onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json")
	if err != nil {
		return err
	}
	contenders := []contender{
		b.ours("embed", path),
		b.python("onnxruntime float32", "onnx", 0.02, path, files[0], files[2]),
		b.python("onnxruntime 8-bit", "onnx", 0.05, path, files[1], files[2]),
	}
	if bert.Kernel() == "avx512" {
		older := contenders[0]
		older.name, older.env = "our `avx2` kernel", []string{"GODEBUG=cpu.avx512f=off"}
		contenders = append(contenders, older)
	}
	for threads := 1; threads <= 2; threads++ {
		t, err := contest(ctx, contenders, threads, 7)
		if err != nil {
			return err
		}
		printRow(fmt.Sprintf("embed %d turns with all-MiniLM-L6-v2", len(texts)), threads, t[0],
			against(t[0], contenders[1:], t[1:]), "1.5× on 8-bit", t[2] >= 1.5*t[0])
	}
	return nil
}

func (b *bench) download(ctx context.Context, files ...string) (paths []string, err error) {
	for _, file := range files {
		r := fetch.Request{Path: filepath.Join(b.work, file), Progress: os.Stderr}
		if err := fetch.FromHub(ctx, fetch.HubFile{Repository: miniLMONNX, Name: file}, r); err != nil {
			return nil, err
		}
		paths = append(paths, r.Path)
	}
	return paths, nil
}

func embedTask(ctx context.Context, path string) (task, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var texts []string
	if err := json.Unmarshal(data, &texts); err != nil {
		return nil, err
	}
	embedder, err := bert.OpenEmbedder(ctx, miniLM, bert.Options{Progress: os.Stderr})
	return func(int) ([]float32, error) {
		vectors, err := embedder.Embed(ctx, model.ForPassage, texts)
		if err != nil {
			return nil, err
		}
		return vectors[0], nil
	}, err
}

const (
	conversation = "conv-26"
	// Each round starts from nothing, which takes long, and then repeats the quick commands.
	commandRounds, repeats = 2, 3
)

// A sandbox is a folder in which iris has nothing but the models' weights.
type sandbox struct {
	ctx       context.Context
	iris, dir string
	peak      int64 // the most bytes that a command had resident
	err       error // the first failure; later commands are skipped
}

func (b *bench) newSandbox(ctx context.Context) *sandbox {
	s := &sandbox{ctx: ctx, iris: filepath.Join(b.work, "iris")}
	cache, err := fetch.CacheDir()
	if err == nil {
		cache, err = filepath.Abs(cache)
	}
	if err == nil {
		s.dir, err = os.MkdirTemp(b.scratch, "sandbox")
	}
	if err == nil {
		err = os.Symlink(filepath.Join(cache, "models"), filepath.Join(s.dir, "models"))
	}
	s.err = err
	return s
}

// time returns the seconds from a command's start to its end.
func (s *sandbox) time(name string, args ...string) float64 {
	return s.run(nil, append([]string{s.iris, name, "--provider", "local"}, args...)...)
}

func (b *bench) commands(ctx context.Context) error {
	at := slices.IndexFunc(b.samples, func(s datasets.Sample) bool { return s.Is(conversation) })
	if at < 0 {
		return fmt.Errorf("%s has no %s", b.data, conversation)
	}
	if _, err := evimem.LocalModels(ctx, bert.Options{Progress: os.Stderr}); err != nil { // downloads are not timed
		return err
	}
	job := []string{"--data", b.data, "--indices", conversation, "--category", "2", "--db", "memory.db"}
	var cold, repeated, anew, asked, swept []float64
	for round := range commandRounds {
		s := b.newSandbox(ctx)
		cold = append(cold, s.time("run", job...))
		for i := range repeats {
			repeated = append(repeated, s.time("run", job...))
			anew = append(anew, s.time("run", append([]string{"--output-dir", fmt.Sprint("again", i)}, job...)...))
			question := b.samples[at].Cases[round*repeats+i].Question.Text
			asked = append(asked, s.time("ask", "--db", "memory.db", "--no-cache", question))
		}
		if s.err != nil {
			return s.err
		}
		s = b.newSandbox(ctx)
		if swept = append(swept, s.time("sweep", append([]string{"--ablations"}, job...)...)); s.err != nil {
			return s.err
		}
	}
	row := func(work string, times []float64, limit float64) {
		printRow(work, runtime.GOMAXPROCS(0), median(times), "", fmt.Sprintf("%g s", limit), median(times) <= limit)
	}
	row("`iris run --indices conv-26 --category 2`, from nothing", cold, 20)
	row("the same, repeated", repeated, 1)
	row("the same, into a new folder, from cached model outputs", anew, 1)
	runs := median(swept) / median(cold)
	printRow(fmt.Sprintf("the same as `iris sweep --ablations`, from nothing: %.1f runs", runs), runtime.GOMAXPROCS(0), median(swept), "", "3 runs", runs <= 3)
	row("`iris ask --no-cache` on that memory, from start to exit", asked, 1.5)
	return nil
}
