package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/viterin/vek/vek32"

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
	turnSeconds = 0.15
	// rest lets one contender's idle threads stop spinning before the next starts.
	rest = 100 * time.Millisecond
)

// A contender is a command that follows the protocol in contender.go.
type contender struct {
	name      string
	args, env []string
	tolerance float64 // how far its answer may lie from the first contender's
}

// contest checks that the contenders agree, and lets them take turns. It returns each one's
// median seconds, and a list of the times of all but the first, each with its ratio to the first's.
func contest(contenders []contender, threads, rounds int) (medians []float64, peers string) {
	n := len(contenders)
	in, out, answers, times := make([]io.WriteCloser, n), make([]*json.Decoder, n), make([][]float64, n), make([][]float64, n)
	read := func(i int, reply any) {
		if err := out[i].Decode(reply); err != nil {
			check(fmt.Errorf("%s gave no reply: %w", contenders[i].name, err))
		}
	}
	for i, c := range contenders {
		command := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
		command.Stderr, command.Env = os.Stderr, append(os.Environ(), c.env...)
		for _, name := range []string{"GOMAXPROCS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS"} {
			command.Env = append(command.Env, fmt.Sprint(name, "=", threads))
		}
		in[i], out[i] = must(command.StdinPipe()), json.NewDecoder(must(command.StdoutPipe()))
		check(command.Start())
		defer func() { _, _ = in[i].Close(), command.Wait() }() // a failure has shown as a missing reply
		read(i, &answers[i])
		near := func(x, y float64) bool { return math.Abs(x-y) <= c.tolerance }
		if len(answers[i]) == 0 || !slices.EqualFunc(answers[i], answers[0], near) {
			check(fmt.Errorf("%s answers %.4g, but %s answers %.4g", c.name, answers[i], contenders[0].name, answers[0]))
		}
		times[i] = make([]float64, rounds)
	}
	for round := range rounds {
		for i := range contenders {
			time.Sleep(rest)
			fmt.Fprintln(in[i], turnSeconds)
			read(i, &times[i][round])
		}
	}
	var cells []string
	for i, c := range contenders {
		medians = append(medians, median(times[i]))
		cells = append(cells, fmt.Sprintf("%s %s (%.2f×)", c.name, duration(medians[i]), medians[i]/medians[0]))
	}
	return medians, strings.Join(cells[1:], ", ")
}

const (
	searchQueries = 200
	realRows      = 10_000
)

func timeSearch(samples []datasets.Sample) {
	for _, width := range []int{384, 1536} {
		all := randomVectors(searchQueries+100_000, width)
		for _, n := range []int{1000, 10_000, 100_000} {
			searchRows("random vectors", all[searchQueries:][:n], all[:searchQueries])
		}
	}
	rows, queries := realVectors(samples)
	searchRows("real embeddings", lo.Take(rows, 1000), queries)
	searchRows("real embeddings", rows, queries)
}

func searchRows(kind string, rows, queries [][]float32) {
	args := []string{filepath.Join(scratch, "rows"), filepath.Join(scratch, "queries"), strconv.Itoa(len(rows[0]))}
	writeMatrix(args[0], rows)
	writeMatrix(args[1], queries)
	const tolerance = 1e-5
	contenders := []contender{
		{name: "EviMem", args: ours("search", args...)},
		{name: "FAISS", args: python("faiss", args...), tolerance: tolerance},
		{name: "numpy", args: python("numpy", args...), tolerance: tolerance},
		{name: "chromem-go", args: append([]string{filepath.Join(*workDir, "chromem")}, args...), tolerance: tolerance},
	}
	target := 1.0
	if len(rows) >= 10_000 {
		target = 2.5
	}
	work := fmt.Sprintf("top %d of %s %s of %s", topK, grouped(len(rows)), kind, grouped(len(rows[0])))
	for threads := 1; threads <= 2; threads++ {
		t, peers := contest(contenders, threads, 5)
		printRow(work, threads, t[0], peers, fmt.Sprintf("%g×, and 4× in Go", target), min(t[1], t[2]) >= target*t[0] && t[3] >= 4*t[0])
	}
}

func serveSearch(args []string) {
	var vectors search.Vectors
	for _, row := range readMatrix(args[0], args[2]) {
		vectors.Add(row)
	}
	queries := readMatrix(args[1], args[2])
	serve(func(n int) (cosines []float32) {
		for _, found := range vectors.Top(queries[n%len(queries)], topK, -1) {
			cosines = append(cosines, float32(found.Score))
		}
		return cosines
	})
}

func randomVectors(n, width int) [][]float32 {
	random, all := rand.New(rand.NewPCG(1, uint64(width))), make([][]float32, n)
	for i := range all {
		all[i] = normal(random, width)
		vek32.DivNumber_Inplace(all[i], vek32.Norm(all[i]))
	}
	return all
}

func normal(random *rand.Rand, width int) []float32 {
	v := make([]float32, width)
	for i := range v {
		v[i] = float32(random.NormFloat64())
	}
	return v
}

// realVectors embeds the data's questions, and its turns and their sentences.
// The default embedder crowds them together, which is hard on the sketches.
func realVectors(samples []datasets.Sample) (rows, queries [][]float32) {
	var texts, questions []string
	for _, sample := range samples {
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
	texts = slices.DeleteFunc(lo.Uniq(texts), func(text string) bool { return len(english.Words(text)) == 0 })
	embedder := must(bert.OpenEmbedder(ctx, bert.DefaultEmbedder, bert.Options{Progress: os.Stderr}))
	rows = must(embedder.Embed(ctx, model.ForPassage, lo.Take(texts, realRows)))
	return rows, must(embedder.Embed(ctx, model.ForQuery, lo.Take(questions, searchQueries)))
}

func writeMatrix(path string, rows [][]float32) {
	data := make([]byte, 0, 4*len(rows)*len(rows[0]))
	for _, row := range rows {
		data = must(binary.Append(data, binary.LittleEndian, row))
	}
	check(os.WriteFile(path, data, 0o644))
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

// timeRetrieve times a whole retrieval of the reference preset, but for embedding the query.
func timeRetrieve([]datasets.Sample) {
	// A shared part puts every cosine near 0.5, above the preset's floor, so that each search finds its fill.
	vectors := randomVectors(referenceTuples+1, 1536)
	models, turns := numbered(vectors[1:]), make([]memory.Turn, referenceTuples)
	for i, v := range models {
		vek32.Add_Inplace(v, vectors[0])
		vek32.DivNumber_Inplace(v, vek32.Norm(v))
		turns[i] = memory.Turn{ID: strconv.Itoa(i), Speaker: "Ann", Text: strconv.Itoa(i)}
	}
	m := must(lacemem.Open(ctx, filepath.Join(scratch, "reference.db"),
		lacemem.Options{Extractor: models, Embedder: models, Search: lacemem.ReferenceSearch()}))
	check(m.Add(ctx, turns))
	work := func(n int) []float32 {
		turn := turns[n%len(turns)]
		found := must(m.Retrieve(ctx, memory.Query{Text: turn.Text, Limit: topK}))
		if len(found) < topK || found[0].Turns[0].ID != turn.ID {
			check(errors.New("the search missed its tuples"))
		}
		return nil
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	times := make([]float64, 5)
	for i := range times {
		times[i] = secondsEach(work, turnSeconds)
	}
	printRow("one `reference` retrieval over 1,000 tuples of 1,536", 1, median(times), "", "1 ms", median(times) < 1e-3)
	check(m.Close())
}

const (
	miniLM     = "sentence-transformers/all-MiniLM-L6-v2"
	miniLMONNX = "Xenova/all-MiniLM-L6-v2"
	embedTurns = 100
)

func timeEmbed(samples []datasets.Sample) {
	var texts []string
	for _, turn := range lo.Take(samples[0].Turns, embedTurns) {
		texts = append(texts, turn.Text)
	}
	path, tokenizer := filepath.Join(scratch, "texts.json"), download("tokenizer.json")
	writeJSON(path, texts)
	contenders := []contender{
		{name: "EviMem", args: ours("embed", path)},
		{name: "onnxruntime float32", args: python("onnx", path, download("onnx/model.onnx"), tokenizer), tolerance: 0.02},
		{name: "onnxruntime 8-bit", args: python("onnx", path, download("onnx/model_quantized.onnx"), tokenizer), tolerance: 0.05},
	}
	if bert.Kernel() == "avx512" {
		older := contender{name: "our `avx2` kernel", args: ours("embed", path), env: []string{"GODEBUG=cpu.avx512f=off"}}
		contenders = append(contenders, older)
	}
	for threads := 1; threads <= 2; threads++ {
		t, peers := contest(contenders, threads, 7)
		printRow(fmt.Sprintf("embed %d turns with all-MiniLM-L6-v2", len(texts)), threads, t[0], peers, "1.5× on 8-bit", t[2] >= 1.5*t[0])
	}
}

func download(file string) (path string) {
	path = filepath.Join(*workDir, file)
	check(fetch.FromHub(ctx, fetch.HubFile{Repository: miniLMONNX, Name: file}, fetch.Request{Path: path, Progress: os.Stderr}))
	return path
}

func serveEmbed(args []string) {
	texts := decode[[]string](must(os.ReadFile(args[0])))
	embedder := must(bert.OpenEmbedder(ctx, miniLM, bert.Options{Progress: os.Stderr}))
	serve(func(int) []float32 { return must(embedder.Embed(ctx, model.ForPassage, texts))[0] })
}
