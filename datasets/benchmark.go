package datasets

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A Benchmark is all that the commands know of one kind of data. Only Name,
// Recognise and Read are required: the rest replaces or adds to the usual scoring.
type Benchmark struct {
	Name string // as tables print it
	// Recognise reports, cheaply, whether a file or folder is meant to be this benchmark's.
	Recognise func(Source) bool
	// Read returns the samples and any warnings. Its errors name the file.
	Read func(context.Context, Source) (*Data, error)
	// Downloads are the published sets that --data knows by name.
	Downloads []Download
	// Builtins are the names of sets that are part of the program. Their Source is Builtin, with the name as its Path.
	Builtins []string
	// Categories are those that --category takes, beside any that the data has.
	Categories []Category
	// ReadErrata reads the file that --errata names.
	ReadErrata func(path string) ([]Erratum, error)

	// Local replaces the judge that needs no model, and Chat the default rubric of
	// a chat judge. Neither is asked about a blank answer, a bare "Not mentioned"
	// or a question's trap. Failing to reach a verdict is an error, never a "wrong".
	Local func(ctx context.Context, c Case, answer string) (Verdict, error)
	Chat  func(ctx context.Context, caller model.Caller, c Case, answer string) (Verdict, error)
	// Prompts holds Chat's templates, in a folder named prompts. Saved verdicts are
	// used only while those stay the same.
	Prompts fs.FS
	// CountsUnanswerable adds a table of accuracy in which unanswerable questions
	// count within their categories, with the unweighted mean of the categories.
	CountsUnanswerable bool

	// Tables join the scores of every run. The first metric of each is also
	// compared between runs, and shown in the report.
	Tables []MetricTable
	// Evidence replaces the table by session under --evidence, for the given depths.
	Evidence func(ks []int) []MetricTable
}

// A Source says where data is read from. A run records it.
type Source struct {
	Path    string `json:"path,omitempty"`    // a file, a folder or a name; empty for the sample
	Builtin bool   `json:"builtin,omitempty"` // it is built into the program
	// SHA256 is known once the data is read. Unless the benchmark sets it, it is of
	// a file's bytes, or else of the samples.
	SHA256    string       `json:"sha256"`
	Questions QuestionFile `json:"own,omitzero"`
}

// A QuestionFile is the user's own questions, with the flags that say how their conversation is read.
type QuestionFile struct {
	Path      string `json:"questions"`
	DateOrder string `json:"date_order,omitempty"`
	Timezone  string `json:"timezone,omitempty"` // as given, or the machine's if that was used
	Encoding  string `json:"encoding,omitempty"`
	User      string `json:"user,omitempty"`
}

// Head returns the first 64 KiB of a file's text, unzipped and in UTF-8. It is
// empty for anything else, and for a file whose damage its reader will report.
func (s Source) Head() []byte {
	if !isFile(s.Path) {
		return nil
	}
	r, err := input.Open(s.Path)
	if err != nil {
		return nil
	}
	defer r.Close() //nolint:errcheck // only read from
	head, _ := io.ReadAll(io.LimitReader(r, 64<<10))
	return head
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Load reads the source, checks its IDs and completes the data.
func (b Benchmark) Load(ctx context.Context, s Source) (*Data, error) {
	d, err := b.Read(ctx, s)
	if err != nil {
		return nil, err
	}
	d.Benchmark = b
	if d.Source.SHA256 == "" {
		d.Source = s
		d.Source.SHA256, err = d.checksum()
	}
	for _, path := range []*string{&d.Source.Path, &d.Source.Questions.Path} {
		if _, absent := os.Stat(*path); absent == nil && err == nil && !s.Builtin {
			*path, err = filepath.Abs(*path)
		}
	}
	if err != nil {
		return nil, err
	}
	return d, d.checkIDs()
}

func (d *Data) checksum() (string, error) {
	if isFile(d.Source.Path) && !d.Source.Builtin {
		return fetch.Checksum(d.Source.Path)
	}
	sum := sha256.New()
	for _, s := range d.Samples {
		fmt.Fprintln(sum, s.ID, s.Digest(), names.Digest(s.Cases))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// checkIDs keeps two conversations from sharing a memory, and two questions an answer.
func (d *Data) checkIDs() error {
	samples, cases := IDs{"": true}, IDs{"": true}
	for _, s := range d.Samples {
		if samples.Add(s.ID) != s.ID {
			return fmt.Errorf("%s: the sample id %.60q is empty or used twice", d, s.ID)
		}
		for _, c := range s.Cases {
			if cases.Add(c.ID) != c.ID {
				return fmt.Errorf("%s: the question id %.60q is empty or used twice", d, c.ID)
			}
		}
	}
	return nil
}

// A Download is a published set of files, pinned by their checksums.
type Download struct {
	Name   string            // as --data takes it
	Folder string            // in the cache
	Files  map[string]string // the SHA-256 of each, by its path below URL and Folder
	// URL ends in a slash, and names a commit. Files on the Hugging Face hub have
	// its repository and revision instead, so that HF_ENDPOINT applies.
	URL                  string
	Repository, Revision string
	// Copy, if set, is where a user's own copy is looked for first.
	Copy string

	// Tree, for files whose checksums are not known, is the URL of GitHub's listing of
	// the commit. The files are then those whose paths Match; see [FromGitHub].
	Tree  string
	Match *regexp.Regexp
}

// FromGitHub returns the download of a commit's files whose whole paths match a
// regular expression. Their folder is laid out like a clone.
func FromGitHub(name, repository, commit, paths string) Download {
	return Download{
		Name: name, Folder: filepath.Join(name, commit), Repository: "https://github.com/" + repository,
		URL:   "https://raw.githubusercontent.com/" + repository + "/" + commit + "/",
		Tree:  "https://api.github.com/repos/" + repository + "/git/trees/" + commit + "?recursive=1",
		Match: regexp.MustCompile("^(?:" + paths + ")$"),
	}
}

// Fetch returns the path of the only file, or else of the folder. It downloads
// whatever the cache has no good copy of.
func (d Download) Fetch(ctx context.Context, offline bool, progress io.Writer) (string, error) {
	if _, err := os.Stat(d.Copy); err == nil {
		return d.Copy, nil
	}
	cache, err := fetch.CacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, d.Folder)
	if d.Tree != "" {
		tree := fetch.Tree{Listing: d.Tree, URL: d.URL, Match: d.Match, Folder: folder, Offline: offline, Progress: progress}
		if err := tree.Fetch(ctx); err != nil {
			return "", fmt.Errorf("no %s data (%w): clone %s and name the folder with --data", d.Name, err, d.Repository)
		}
	}
	path := folder
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		request := fetch.Request{URL: d.URL + name, Path: filepath.Join(folder, name), SHA256: d.Files[name], Progress: progress}
		switch {
		case offline || d.Repository != "" && fetch.HubOffline():
			if sum, _ := fetch.Checksum(request.Path); sum != request.SHA256 {
				err = fmt.Errorf("offline, with no good copy of %s in the cache", name)
			}
		case d.Repository != "":
			err = fetch.FromHub(ctx, fetch.HubFile{Repository: d.Repository, Revision: d.Revision, Name: name}, request)
		default:
			err = fetch.File(ctx, request)
		}
		if err != nil {
			return "", fmt.Errorf("no %s data (%w): %s name your copy with --data", d.Name, err, d.advice(name))
		}
		if len(d.Files) == 1 {
			path = request.Path
		}
	}
	return path, nil
}

func (d Download) advice(file string) string {
	switch {
	case d.Repository != "":
		return "get " + file + " from the Hugging Face hub's " + d.Repository + " and"
	case d.Copy != "":
		return "get it from " + d.URL + file + " and save it as " + d.Copy + ", or"
	}
	return "get it from " + d.URL + " and"
}

// A Verdict is a judge's decision on one answer.
type Verdict struct {
	Correct bool `json:"correct"` // decides what counts as a miss
	// Credit, from 0 to 1, is what the answer adds to the judge's score. Left nil, it is all or nothing.
	Credit *float64 `json:"credit,omitempty"`
	Rating int      `json:"rating,omitempty"` // from 1 to 5, under a rubric that rates
	Reason string   `json:"reason,omitempty"`
}

// An Outcome is a question with what a system made of it. One that failed has only its Case and Turn.
type Outcome struct {
	Case
	Answer          string
	Turns, Sessions []string // the evidence that was found, best first
	// Turn looks up a turn that the gold or the evidence names. At the end of a run,
	// which does not read its data again, it finds none of a streamed sample.
	Turn func(id string) (memory.Turn, bool)
}

// SessionsOf returns the session of each turn that exists.
func (o Outcome) SessionsOf(turnIDs []string) (sessions []string) {
	for _, id := range turnIDs {
		if turn, ok := o.Turn(id); ok {
			sessions = append(sessions, turn.Session)
		}
	}
	return sessions
}

// A Metric scores an outcome from 0 to 1, or says that it does not apply.
type Metric struct {
	Name  string
	About string // a sentence for the report
	Of    func(Outcome) (value float64, applies bool)
}

// A MetricTable shows, by category, metrics that apply to the same answerable questions.
type MetricTable struct {
	Title   string
	Over    string // ends the note "Over the 5 of 9 questions"
	Prefix  string // of the metrics' names, which the headings leave out
	Metrics []Metric
	// OfAnswers shows it for runs that wrote answers, rather than for those that name their evidence.
	OfAnswers bool
}
