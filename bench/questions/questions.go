// Package questions makes a benchmark of two plain files: turns, and questions
// about them. The built-in everyday benchmark is such a pair.
package questions

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // so that a zone's name means the same on every machine

	"github.com/samber/lo"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// sampleID is the same for all data, since a file's name can change from one export to the next.
const sampleID = "own"

// Benchmark returns the entry for --questions.
func Benchmark() datasets.Benchmark {
	return datasets.Benchmark{Name: "your questions", Read: read, Recognise: func(s datasets.Source) bool { return s.Questions.Path != "" }}
}

// read reads the conversation, which is an export or a memory's database, and the
// questions about it. If the machine's zone dates any turn, the data's source
// names that zone, and so reads alike on every machine.
func read(ctx context.Context, source datasets.Source) (*datasets.Data, error) {
	path, o := source.Path, source.Questions
	text, err := input.Encoding(o.Encoding).ReadFile(o.Path)
	if err != nil {
		return nil, err
	}
	s, err := readSheet(text, input.DateOrder(strings.ToLower(o.DateOrder)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Path, err)
	}
	all, err := conversations(ctx, path, o, s.namesConversations())
	if zone := anyOf(all).Zone; err == nil && zone != "" {
		o.Timezone = zone
		if info, failure := os.Stat(path); failure == nil && (info.IsDir() || info.Mode().IsRegular()) { // a pipe is read only once
			all, err = conversations(ctx, path, o, s.namesConversations())
		}
	}
	if err != nil {
		return nil, err
	}
	data, err := s.data(all, o.User)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Path, err)
	}
	turns := lo.FlatMap(data.Samples, func(sample datasets.Sample, _ int) []memory.Turn { return sample.Turns })
	source.Questions, source.SHA256 = o, checksum(turns, data.Cases())
	data.Source = source
	return data, nil
}

// anyOf returns one of the conversations of a file, for what they all share.
func anyOf(conversations map[string]importer.Conversation) importer.Conversation {
	return lo.FirstOrEmpty(lo.Values(conversations))
}

// data joins questions and turns, and warns of whatever was passed over.
func (s sheet) data(conversations map[string]importer.Conversation, user string) (_ *datasets.Data, err error) {
	data := new(datasets.Data)
	if data.Samples, err = s.samples(conversations, user); err != nil {
		return nil, err
	}
	warn := func(applies bool, format string, args ...any) {
		if applies {
			data.Warnings = append(data.Warnings, fmt.Sprintf(format, args...))
		}
	}
	unread, unnamed := anyOf(conversations).Unread, len(conversations[""].Turns)
	warn(len(s.unread) > 0, "these columns of the questions are not read: %s", strings.Join(s.unread, ", "))
	warn(len(unread) > 0, "these columns of the turns are not read: %s", strings.Join(unread, ", "))
	warn(s.namesConversations() && unnamed > 0 && len(conversations) == 1, "the questions name conversations but the turns do not, so each is asked of all the turns")
	warn(unnamed > 0 && len(conversations) > 1, "%d turns name no conversation, and are one of their own", unnamed)
	warn(slices.ContainsFunc(s.rows, func(r input.Record) bool { return items(r.Fields["answer"]) == nil }),
		"some questions have only patterns or a rubric, so their F1 means little")
	warn(slices.ContainsFunc(data.Cases(), func(c datasets.Case) bool { return c.Question.Asker == "" && english.FirstPerson(c.Question.Text) }),
		`a question says "I" or "my", but the conversation does not show who that is: give --user NAME`)

	// The name of a lone source is mostly the file's, which must not matter.
	for _, sample := range data.Samples {
		if !slices.ContainsFunc(sample.Turns, func(t memory.Turn) bool { return t.Source != sample.Turns[0].Source }) {
			for i := range sample.Turns {
				sample.Turns[i].Source = ""
			}
		}
	}
	return data, nil
}

// checksum covers what was said and asked, by whom and when, but not how a chat
// is named or writes its dates: a file that is only saved again still resumes its
// run. Runs record it, so what it digests must keep its form.
func checksum(turns []memory.Turn, cases []datasets.Case) string {
	said := make([]memory.Turn, len(turns))
	for i, t := range turns {
		said[i] = memory.Turn{ID: t.ID, Session: t.Session, Speaker: t.Speaker, Text: t.Text, Caption: t.Caption, At: t.At, Metadata: t.Metadata}
	}
	asked := make([]struct {
		ID       string
		Question struct {
			Text  string
			At    time.Time
			Asker string
		}
		Gold struct {
			Answer                string
			Numeric, Unanswerable bool
			Trap                  string
			Category              struct{ ID, Name string }
			Turns, Sessions       []string
			Rule, Why             string
			Labels                any `json:",omitzero"`
		}
	}, len(cases))
	for i, c := range cases {
		a := &asked[i]
		a.ID, a.Gold.Category.ID = c.ID, c.Gold.Category.ID
		a.Question.Text, a.Question.At, a.Question.Asker = c.Question.Text, c.Question.At, c.Question.Asker
		a.Gold.Answer, a.Gold.Unanswerable, a.Gold.Turns, a.Gold.Labels = c.Gold.Answer, c.Gold.Unanswerable, c.Gold.Turns, c.Gold.Labels
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(names.Digest(said)+names.Digest(asked))))
}

// IsConversation reports whether path holds an export or a database, rather than a benchmark.
func IsConversation(path string) bool {
	c, err := importer.ScanFile(path, importer.Options{}, func(memory.Message) error { return nil })
	return err == nil && c.Format != importer.LoCoMo && c.Format != importer.LongMemEval ||
		errors.Is(err, importer.ErrDateOrder) || errors.Is(err, input.ErrSQLite)
}

// conversations reads the turns: apart, if the questions are, and else all under the empty name.
func conversations(ctx context.Context, path string, o datasets.QuestionFile, apart bool) (all map[string]importer.Conversation, err error) {
	opts, err := Options(o)
	if err != nil {
		return nil, err
	}
	pooled := map[string]bool{}
	all, err = importer.Split(func(yield func(memory.Message) error) (importer.Conversation, error) {
		c, err := importer.ScanFile(path, opts, func(m memory.Message) error {
			if !apart {
				pooled[m.Conversation], m.Conversation = true, ""
			}
			return yield(m)
		})
		if len(pooled) > 1 {
			c.Unread = append(c.Unread, "conversation (no question names one, so all the turns are one memory)")
		}
		return c, err
	})
	if errors.Is(err, input.ErrSQLite) {
		all[""], err = readMemory(ctx, path)
	} else if err != nil && len(pooled) > 1 {
		err = fmt.Errorf("%w; to keep the conversations apart, give each question its conversation", err)
	}
	return all, err
}

func readMemory(ctx context.Context, path string) (c importer.Conversation, err error) {
	m, err := evimem.Open(ctx, path, evimem.Options{MustExist: true, Models: &evimem.Models{}})
	if err != nil {
		return c, err
	}
	if c.Turns, err = m.Turns(ctx); err == nil {
		c.User, err = m.User(ctx)
	}
	if err == nil && len(c.Turns) == 0 {
		err = fmt.Errorf("%s holds no turns", filepath.Base(path))
	}
	return c, errors.Join(err, m.Close())
}

// Options turns the flags' text into the importer's options.
func Options(o datasets.QuestionFile) (importer.Options, error) {
	opts := importer.Options{DateOrder: importer.DateOrder(strings.ToLower(o.DateOrder)), Encoding: o.Encoding}
	if !slices.Contains([]importer.DateOrder{"", importer.DayFirst, importer.MonthFirst, importer.YearFirst}, opts.DateOrder) {
		return opts, fmt.Errorf("unknown date order %q: %w", o.DateOrder, importer.ErrDateOrder)
	}
	if err := input.Encoding(o.Encoding).Check(); err != nil || o.Timezone == "" {
		return opts, err
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		if t, err := time.ParseInLocation(layout, o.Timezone, time.UTC); err == nil {
			opts.Zone = t.Location()
			return opts, nil
		}
	}
	var err error
	if opts.Zone, err = time.LoadLocation(o.Timezone); err != nil {
		return opts, fmt.Errorf("unknown --timezone %q: write it like Europe/Lisbon or +05:30", o.Timezone)
	}
	return opts, nil
}

// askerOf returns the speaker whose name or first name is given or, without a
// name, the likely user. It is empty if there is no telling.
func askerOf(c importer.Conversation, name string) (string, error) {
	if name == "" {
		return cmp.Or(c.User, likelyUser(c.Turns)), nil
	}
	speakers := speakersOf(c.Turns)
	matches := slices.DeleteFunc(slices.Clone(speakers), func(s string) bool { return !names.Fits(name, s) })
	if len(matches) == 1 {
		return matches[0], nil
	}
	if !slices.Contains(matches, name) {
		return "", fmt.Errorf("--user %q is not one of the speakers: %.200s", name, strings.Join(speakers, ", "))
	}
	return name, nil
}

// likelyUser returns the speaker who is called "user" or the like, or else the only person.
func likelyUser(turns []memory.Turn) string {
	people := speakersOf(slices.DeleteFunc(slices.Clone(turns), memory.Turn.ByAssistant))
	if len(people) == 1 {
		return people[0]
	}
	return names.Unnamed(people...)
}

func speakersOf(turns []memory.Turn) []string {
	return names.Union(lo.UniqMap(turns, func(t memory.Turn, _ int) string { return t.Speaker }))
}

//go:embed everyday
var everydayFiles embed.FS

// everydayParts lists the files behind each name that --data takes.
var everydayParts = map[string][]string{
	"everyday":          {"dev", "held-out"},
	"everyday-dev":      {"dev"},
	"everyday-held-out": {"held-out"},
}

// Everyday returns the entry of our own benchmark: chats as people type them, with
// questions about them. All of it is model-written and model-labelled.
//
// A third of the chats was set aside before any tuning. Fit and study failures
// on everyday-dev alone, and report from everyday-held-out.
func Everyday() datasets.Benchmark {
	return datasets.Benchmark{
		Name: "everyday", Builtins: slices.Sorted(maps.Keys(everydayParts)), Read: readEveryday,
		Recognise: func(s datasets.Source) bool { return s.Builtin && everydayParts[s.Path] != nil },
	}
}

func readEveryday(_ context.Context, source datasets.Source) (*datasets.Data, error) {
	joined := func(kind string) (text []byte) {
		for _, part := range everydayParts[source.Path] {
			more, _ := everydayFiles.ReadFile("everyday/" + part + "." + kind + ".jsonl") // it is built in
			text = append(text, more...)
		}
		return text
	}
	return fromContents(bytes.NewReader(joined("turns")), joined("questions"))
}

// fromContents makes a benchmark of two files' contents.
func fromContents(turns io.Reader, questions []byte) (*datasets.Data, error) {
	s, sheetErr := readSheet(questions, input.UnknownOrder)
	all, err := importer.Split(func(yield func(memory.Message) error) (importer.Conversation, error) {
		return importer.Scan(turns, importer.Options{Zone: time.UTC}, yield)
	})
	if err := cmp.Or(sheetErr, err); err != nil {
		return nil, err
	}
	return s.data(all, "")
}
