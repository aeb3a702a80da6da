package score

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/internal/run"
)

// Options say what answers are scored against.
type Options struct {
	// Data is the benchmark. Left nil, a run uses the data that it recorded, which
	// must be unchanged, and files that hold their own gold use that.
	Data *datasets.Data
	// Load reads a source. The zero Source is the data that a run would use.
	Load func(datasets.Source) (*datasets.Data, error)

	// Samples and Category narrow the questions. For an answers file they also
	// say what it should cover, as does All. Without them it should cover every
	// question of the samples and categories that it touches.
	Samples  []string
	Category string
	All      bool

	K int // see [Result.K]; 0 is [DefaultK]

	// Encoding is the character set of an answers file that is not UTF-8. Empty means to detect it.
	Encoding string

	previous *datasets.Data // of the result before, which the next most likely shares
}

// A SelectionError means that the options name something that the data lacks.
type SelectionError struct{ error }

// A SeveralRunsError means that [Open] was given more than one run.
type SeveralRunsError struct{ error }

func (o Options) selects(s datasets.Sample, c datasets.Case) bool {
	return (len(o.Samples) == 0 || slices.ContainsFunc(o.Samples, s.Is)) && (o.Category == "" || o.Category == c.Gold.Category.ID)
}

// Open reads one set of answers: a run's folder, a folder with just one run in
// it, or any number of answers files.
func Open(o Options, paths ...string) (*Result, error) {
	sets, err := o.locateAll(paths)
	first, anyRun := lo.Find(sets, func(s set) bool { return s.run != "" })
	files := lo.FlatMap(sets, func(s set, _ int) []string { return s.files })
	switch {
	case err != nil:
		return nil, err
	case len(sets) == 0:
		return nil, errors.New("no answers to score")
	case !anyRun:
		return o.openFiles(files)
	case len(files) > 0:
		return nil, SeveralRunsError{fmt.Errorf("a run is scored apart from the answers in %s: name either those or a run, such as %s, or use iris compare", some(files), first.run)}
	case len(sets) > 1:
		return nil, SeveralRunsError{fmt.Errorf("there are %d runs in %s: name one, such as %s, or use iris compare", len(sets), some(paths), first.run)}
	}
	return o.openRun(first.run)
}

// OpenEach reads every path as a set of answers of its own, and a folder as one for each run and one for any other answers.
func OpenEach(o Options, paths ...string) (results []*Result, err error) {
	sets, err := o.locateAll(paths)
	if err != nil {
		return nil, err
	}
	for _, s := range sets {
		var r *Result
		if s.run != "" {
			r, err = o.openRun(s.run)
		} else {
			r, err = o.openFiles(s.files)
		}
		if err != nil {
			return nil, err
		}
		if r.Data.Source.SHA256 != "" {
			o.previous = r.Data
		}
		results = append(results, r)
	}
	tellApart(results)
	return results, nil
}

// tellApart makes the names distinct. Configurations that share a label, as after
// a second edit of a prompt, get the start of their digest, and whatever is left a number.
func tellApart(results []*Result) {
	series := map[string][]string{}
	for _, r := range results {
		if r.Run != nil {
			series[r.Label()] = names.Union(series[r.Label()], []string{r.Run.Series})
		}
	}
	for _, r := range results {
		if label := r.Label(); len(series[label]) > 1 && r.Run != nil {
			digest := r.Run.Series[strings.LastIndex(r.Run.Series, "_")+1:]
			r.Name = fmt.Sprintf("%s [%.6s]%s", label, digest, r.Name[len(label):])
		}
	}
	named := lo.CountValuesBy(results, func(r *Result) string { return r.Name })
	for i, r := range results {
		if named[r.Name] > 1 {
			r.Name = fmt.Sprintf("%s #%d", r.Name, i+1)
		}
	}
}

// A set is answers that are scored together: a run's folder, or else files.
type set struct {
	run   string
	files []string
	in    string // the path that stands for it
}

// locateAll leaves out the shards of any run that is also there whole, as iris merge
// leaves them beside it. Any other shard is a part of a result, and must be alone or named.
func (o Options) locateAll(paths []string) (sets []set, _ error) {
	for _, path := range paths {
		runs, files, err := o.locate(path)
		if err != nil {
			return nil, err
		}
		for _, dir := range runs {
			sets = append(sets, set{run: dir, in: path})
		}
		if len(files) > 0 {
			sets = append(sets, set{files: files, in: path})
		}
	}
	sets = lo.Reject(sets, func(s set, _ int) bool {
		name, _, isShard := strings.Cut(filepath.Base(s.run), run.ShardMark)
		return isShard && slices.ContainsFunc(sets, func(other set) bool { return filepath.Base(other.run) == name })
	})
	unmerged := lo.FilterMap(sets, func(s set, _ int) (string, bool) {
		return s.in, strings.Contains(filepath.Base(s.run), run.ShardMark) && filepath.Dir(s.run) == filepath.Clean(s.in)
	})
	if len(unmerged) > 0 && len(sets) > 1 {
		return nil, fmt.Errorf("found %d shards in %s without their whole run: iris merge joins them", len(unmerged), some(lo.Uniq(unmerged)))
	}
	return sets, nil
}

// locate returns the run folders that a path stands for, and its answers files that no run wrote.
func (o Options) locate(path string) (runs, files []string, err error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s does not exist", path)
	} else if err != nil {
		return nil, nil, err
	}
	if dir, name := filepath.Dir(path), filepath.Base(path); !info.IsDir() {
		if run.IsFolder(dir) && (name == run.HeaderFile || name == run.AnswersFile && o.Data == nil) {
			return []string{dir}, nil, nil
		}
		return nil, []string{path}, nil
	}
	if runs, err = run.Find(path); err != nil || run.IsFolder(path) {
		return runs, nil, err
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		file := filepath.Join(path, e.Name())
		if e.Name() == run.AnswersFile || python.IsResultFile(file, len(runs) > 0) {
			files = append(files, file)
		}
	}
	if err == nil && len(runs)+len(files) == 0 {
		err = fmt.Errorf("%s holds no run and no answers files", path)
	}
	return runs, files, err
}

// openRun reads a run's folder, finished or not.
func (o Options) openRun(dir string) (*Result, error) {
	log, err := run.Read(dir)
	if err != nil {
		return nil, err
	}
	header := &log.Run
	data, err := o.recordedData(header.Data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w: name the data with --data%s", dir, err, lo.Ternary(header.Data.Questions.Path != "", " and --questions", ""))
	}
	due := lo.Keyify(header.Selection.Questions)
	if absent := lo.Without(header.Selection.Questions, lo.Keys(casesByID(data))...); len(absent) > 0 {
		return nil, fmt.Errorf("%s was run on other data: %s has no question %q", dir, data, absent[0])
	}
	r, err := o.join(data, log.Records, func(_ datasets.Sample, c datasets.Case) bool { return lo.HasKey(due, c.ID) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	r.attach(log)
	return r, nil
}

// FromLog is [New] for a run that has just been made on the data.
func FromLog(data *datasets.Data, log *run.Log) *Result {
	r := New(data, log.Records)
	r.attach(log)
	return r
}

// attach names the result after its run, and warns of what qualifies the run's scores.
func (r *Result) attach(log *run.Log) {
	header := &log.Run
	r.Name, r.Dir, r.Run = cmp.Or(header.Label, filepath.Base(log.Dir)), log.Dir, header
	if header.Series == "" { // the first release recorded none
		recipe, _ := json.Marshal([]any{header.Build.Rules, header.Settings, header.Models, header.Prompts, header.Data, header.Selection}) // all were read from JSON
		header.Series = fmt.Sprintf("%x", sha256.Sum256(recipe))
	}
	if r.Data.Source.SHA256 != header.Data.SHA256 {
		r.warnf("%s is not the file that this run read (the checksums differ), though its questions match.", r.Data)
	}
	if header.Shard != nil && header.Shard.Count > 1 {
		r.warnf("This is only shard %d/%d of a run.", header.Shard.Index, header.Shard.Count)
	}
	if header.UpperBound {
		r.warnf("This run searched nothing: %s", run.UpperBoundNote)
	}
	for _, fallback := range header.Fallbacks {
		r.warnf("The run fell back: %s", fallback)
	}
}

func (o Options) recordedData(recorded datasets.Source) (*datasets.Data, error) {
	if o.Data != nil || o.previous != nil && o.previous.Source == recorded {
		return cmp.Or(o.Data, o.previous), nil
	}
	if recorded.Questions.Path != "" {
		recorded.Questions.Timezone = cmp.Or(recorded.Questions.Timezone, "UTC") // never this machine's
	}
	data, err := o.Load(recorded)
	if err == nil && data.Source.SHA256 != recorded.SHA256 {
		err = fmt.Errorf("%s has changed since the run (the checksums differ)", data)
	}
	return data, err
}

func casesByID(data *datasets.Data) map[string]datasets.Case {
	return lo.KeyBy(data.Cases(), func(c datasets.Case) string { return c.ID })
}

// join scores records against the expected questions that the options select.
func (o Options) join(data *datasets.Data, records []run.Record, expected func(datasets.Sample, datasets.Case) bool) (*Result, error) {
	if err := data.Check(o.Samples, o.Category); err != nil {
		return nil, SelectionError{err}
	}
	cases := casesByID(data)
	for _, record := range records {
		if c, known := cases[record.QuestionID]; known && record.Question != "" && !c.Asks(record.Question) {
			return nil, fmt.Errorf("the answers belong to other data: they give %s as %.80q, and %s as %.80q", c.ID, record.Question, data, c.Question.Text)
		}
	}
	r := join(data, records, func(s datasets.Sample, c datasets.Case) bool { return o.selects(s, c) && expected(s, c) })
	if len(r.Items) == 0 {
		return nil, errors.New("no question is selected")
	}
	r.K = cmp.Or(o.K, r.K)
	if err := r.ReadCited(); err != nil {
		return nil, err
	}
	// Turn IDs that the data lacks would otherwise pass for poor retrieval.
	var strays []string
	for _, item := range r.Items {
		strays = append(strays, slices.DeleteFunc(slices.Clone(item.Turns), func(id string) bool { _, ok := item.Turn(id); return ok })...)
	}
	if r.Warnings = slices.Clone(data.Warnings); len(strays) > 0 {
		r.warnf("%d of the evidence ids name no turn of their conversation: %s.", len(strays), some(strays))
	}
	return r, nil
}

// answerFiles is what was read from answers files, before it meets the data.
type answerFiles struct {
	lines  run.Lines
	python python.Results
}

func (o Options) openFiles(paths []string) (*Result, error) {
	var files answerFiles
	for _, path := range paths {
		text, err := input.Encoding(o.Encoding).ReadFile(path)
		if err != nil {
			return nil, err
		}
		if err := files.add(text); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	data, err := o.dataFor(files.lines.Records)
	if err != nil {
		return nil, err
	}
	r, err := o.joinFiles(data, files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", some(paths), err)
	}
	name := strings.TrimSuffix(filepath.Base(paths[0]), ".gz")
	if r.Name = strings.TrimSuffix(name, filepath.Ext(name)); name == run.AnswersFile && filepath.Dir(paths[0]) != "." {
		r.Name = filepath.Base(filepath.Dir(paths[0]))
	}
	r.Warnings = append(r.Warnings, files.lines.Warnings...)
	if len(paths) > 1 && len(r.duplicates()) > 0 {
		r.warnf("These %d files are scored as one set of answers; iris compare scores each apart.", len(paths))
	}
	return r, nil
}

func (f *answerFiles) add(text []byte) error {
	values, err := input.JSONItems(text)
	if err == nil && len(values) == 0 {
		err = errors.New("the file holds no answers")
	}
	if err != nil {
		return err
	}
	for _, v := range values {
		taken, err := f.python.Add(v.JSON)
		if !taken {
			err = f.lines.Add(v.JSON)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", v.Line, err)
		}
	}
	return nil
}

// dataFor finds the benchmark that lines of answers belong to. With no lines it may be nil.
func (o Options) dataFor(lines []run.Record) (*datasets.Data, error) {
	if o.Data != nil || len(lines) == 0 {
		return o.Data, nil
	}
	sample, err := o.Load(datasets.Source{Builtin: true})
	switch {
	case err != nil || casesByID(sample)[lines[0].QuestionID].ID != "":
		return sample, err
	case o.previous != nil:
		return o.previous, nil
	}
	return o.Load(datasets.Source{})
}

func (o Options) joinFiles(data *datasets.Data, files answerFiles) (*Result, error) {
	data, converted, due := files.python.Convert(data)
	records, cases := slices.Concat(files.lines.Records, converted), casesByID(data)
	if len(records) == 0 || len(cases) == 0 {
		return nil, errors.New("there are no answers, or no questions")
	}
	if !slices.ContainsFunc(records, func(r run.Record) bool { return lo.HasKey(cases, r.QuestionID) }) {
		return nil, fmt.Errorf("none of the %d answers is to a question of %s: the first id is %.80q, and the data's look like %q",
			len(records), data, records[0].QuestionID, data.Cases()[0].ID)
	}
	samples, categories := map[string]bool{}, map[string]bool{}
	for _, item := range New(data, files.lines.Records).Answers {
		samples[item.Sample], categories[item.Gold.Category.ID] = true, true
	}
	var absent []string // the sample or category of each question that is left out
	r, err := o.join(data, records, func(s datasets.Sample, c datasets.Case) bool {
		// Where each question is a sample, leaving one out must not shrink the denominator.
		name, inSample := s.ID, samples[s.ID] || len(o.Samples) > 0 || s.IsQuestion()
		if o.All || due[c.ID] || inSample && (categories[c.Gold.Category.ID] || o.Category != "") {
			return true
		}
		if inSample {
			name = "category " + c.Gold.Category.ID
		}
		absent = append(absent, name)
		return false
	})
	if err == nil && len(absent) > 0 && len(files.lines.Records) > 0 {
		r.warnf("%d questions are left out, since nothing answers %s; --all counts them as missing.", len(absent), some(names.Distinct(absent)))
	}
	return r, err
}
