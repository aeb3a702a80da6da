package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/bench/beam"
	"github.com/evimem-go/evimem/bench/longmemeval"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/bench/realtalk"
	"github.com/evimem-go/evimem/bench/rhelm"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/locomo"
)

// benchmarks are asked in this order whether they recognise a source. The first
// takes whatever comes with --questions, and the last is the default.
var benchmarks = []datasets.Benchmark{
	questions.Benchmark(), questions.Everyday(), longmemeval.Benchmark(), realtalk.Benchmark(), beam.Benchmark(), rhelm.Benchmark(), locomo.Benchmark(),
}

func defaultBenchmark() datasets.Benchmark { return benchmarks[len(benchmarks)-1] }

// AddBenchmark registers a benchmark, ahead of the built-in ones.
func AddBenchmark(b datasets.Benchmark) error {
	if b.Name == "" || b.Recognise == nil || b.Read == nil || b.Chat != nil && b.Prompts == nil {
		return errors.New("a benchmark needs a Name, Recognise and Read, and Prompts if it has a Chat")
	}
	for _, other := range benchmarks {
		if strings.EqualFold(other.Name, b.Name) || slices.ContainsFunc(b.Downloads, func(d datasets.Download) bool { return downloadOf(other, d.Name) != nil }) {
			return fmt.Errorf("the benchmark %s, or one of its downloads, has a name that %s has", b.Name, other.Name)
		}
	}
	benchmarks = slices.Insert(benchmarks, 1, b)
	return nil
}

// DownloadNames lists the names that --data knows, the default first.
func DownloadNames() (names []string) {
	for _, b := range slices.Backward(benchmarks) {
		for _, d := range b.Downloads {
			names = append(names, d.Name)
		}
		names = append(names, b.Builtins...)
	}
	return names
}

// downloadOf finds the download that --data names, if any.
func downloadOf(b datasets.Benchmark, name string) *datasets.Download {
	for _, d := range b.Downloads {
		if d.Name == name || d.Copy != "" && filepath.Clean(name) == filepath.FromSlash(d.Copy) {
			return &d
		}
	}
	return nil
}

// ErrQuestionsAlone is the error for questions without a conversation.
var ErrQuestionsAlone = errors.New("--questions needs --data, which names the export or the memory that they are about")

// Source is the data that the settings name, as they name it.
func (q Questions) Source() datasets.Source {
	return datasets.Source{
		Path: q.Data, Builtin: q.Sample,
		Questions: datasets.QuestionFile{Path: q.File, DateOrder: q.DateOrder, Timezone: q.Timezone, Encoding: q.Encoding, User: q.User},
	}
}

// LoadData reads a source. A download's name stands for its files, unless a
// file or a clone has that name too, and no name at all for the default benchmark's.
func LoadData(ctx context.Context, s datasets.Source, offline bool, progress io.Writer) (_ *datasets.Data, err error) {
	if s.Questions.Path == "" {
		s.Questions = datasets.QuestionFile{} // the rest is about them
	}
	if s.Path == "" && !s.Builtin {
		s.Path = defaultBenchmark().Downloads[0].Name
	}
	info, absent := os.Stat(s.Path)
	for _, b := range benchmarks {
		if slices.Contains(b.Builtins, s.Path) && (s.Builtin || absent != nil || info.IsDir()) && s.Questions.Path == "" {
			return b.Load(ctx, datasets.Source{Path: s.Path, Builtin: true})
		}
		if d := downloadOf(b, s.Path); d != nil && (absent != nil || info.IsDir()) && !b.Recognise(s) {
			if s.Path, err = d.Fetch(ctx, offline, progress); err != nil {
				return nil, err
			}
			break
		}
	}

	var data *datasets.Data
	switch i := slices.IndexFunc(benchmarks, func(b datasets.Benchmark) bool { return b.Recognise(s) }); {
	case i >= 0:
		data, err = benchmarks[i].Load(ctx, s)
	case errors.Is(absent, fs.ErrNotExist):
		err = fmt.Errorf("the data file %s does not exist", s.Path)
	case absent != nil:
		err = absent
	default:
		err = fmt.Errorf("the folder %s is no benchmark's: name a file in it", s.Path)
	}
	if err != nil && s.Questions.Path == "" && questions.IsConversation(s.Path) {
		err = fmt.Errorf("%s is a conversation, not a benchmark: give your questions about it with --questions FILE", s.Path)
	}
	return data, err
}

// ReadErrata reads corrections in the benchmark's own form, or else in the default one's.
func ReadErrata(b datasets.Benchmark, path string) ([]datasets.Erratum, error) {
	if b.ReadErrata == nil {
		b = defaultBenchmark()
	}
	return b.ReadErrata(path)
}
