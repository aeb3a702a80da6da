// Package datasets says what a [Benchmark] is, and holds the form that every
// one is read into. Memory systems never import it: they get a sample's turns
// and a case's question, and nothing else.
package datasets

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// Data is a benchmark's conversations and questions. [Benchmark.Load] fills in where they came from.
type Data struct {
	Samples []Sample
	// Warnings say why scores on this data may not compare with published ones.
	Warnings []string

	Benchmark Benchmark
	Source    Source
}

func (d *Data) String() string {
	if questions := d.Source.Questions.Path; questions != "" {
		return d.Source.Path + " with " + questions
	}
	return cmp.Or(d.Source.Path, "the built-in data")
}

// Name is short, for tables: that of a built-in set, or else the benchmark's.
func (d *Data) Name() string {
	if d.Source.Builtin {
		return cmp.Or(d.Source.Path, "sample")
	}
	return d.Benchmark.Name
}

// With returns the same data with other samples, such as a selection of its own.
func (d *Data) With(samples []Sample) *Data {
	part := *d
	part.Samples = samples
	return &part
}

// Cases returns every question, in order.
func (d *Data) Cases() []Case { return Cases(d.Samples...) }

// Cases returns the samples' questions, in order.
func Cases(samples ...Sample) []Case {
	return lo.FlatMap(samples, func(s Sample, _ int) []Case { return s.Cases })
}

// Check refuses a sample or a category that there is none of. The empty category means all.
func (d *Data) Check(samples []string, category string) error {
	const listed = 20
	for _, name := range samples {
		if !slices.ContainsFunc(d.Samples, func(s Sample) bool { return s.Is(name) }) {
			known := lo.Map(d.Samples, func(s Sample, _ int) string { return s.Name() })
			return fmt.Errorf("no sample is called %q; the data has %s", name, names.List(known, listed))
		}
	}
	categories := slices.Concat(d.Benchmark.Categories, lo.Map(d.Cases(), func(c Case, _ int) Category { return c.Gold.Category }))
	if category == "" || slices.ContainsFunc(categories, func(c Category) bool { return c.ID == category }) {
		return nil
	}
	choices := lo.Map(categories, func(c Category, _ int) string { return strings.TrimSuffix(c.ID+" ("+c.Name+")", " ()") })
	return fmt.Errorf("unknown category %q; the choices are %s", category, names.List(names.Distinct(choices), listed))
}

// A Sample is one conversation with the questions asked about it.
type Sample struct {
	ID     string        // names its memory, so it tells nothing of the gold
	Turns  []memory.Turn // in the order spoken; nil if streamed, see [Sample.History]
	Stream *Stream
	Cases  []Case
}

// A Case is one question with what is known about its answer.
type Case struct {
	ID       string // such as conv-26:12
	Question memory.Question
	Gold     Gold
}

// A Category is a kind of question.
type Category struct {
	ID   string // as --category takes it, such as 2
	Name string // such as temporal; empty if ID says it all

	List      bool // its answers are lists with commas, which F1 matches item by item
	Explained bool // what follows a semicolon in its answers only explains them
}

func (c Category) String() string { return strings.TrimSpace(c.ID + " " + c.Name) }

// Categories returns categories whose IDs say it all.
func Categories(ids ...string) []Category {
	return lo.Map(ids, func(id string, _ int) Category { return Category{ID: id} })
}

// Gold is what scoring needs and a memory system must never see.
type Gold struct {
	Answer       string // empty if Unanswerable
	Numeric      bool   // the data file gives Answer as a number
	Unanswerable bool   // the right reply is to abstain
	Trap         string // the tempting wrong answer to an unanswerable question
	Category     Category
	Turns        []string // the evidence, as IDs of turns that exist
	Sessions     []string // the evidence sessions, if the data names them apart from Turns
	Why          string   // the reason that the question is unanswerable, if the data gives one
	// Labels is what else the benchmark's own judges and metrics need, such as the
	// lines of a rubric. It is plain data, which JSON can hold.
	Labels any
}

// Reference is the answer without any explanation.
func (g Gold) Reference() string {
	if g.Category.Explained {
		answer, _, _ := strings.Cut(g.Answer, ";")
		return answer
	}
	return g.Answer
}

// A History is a sample's conversation.
type History struct {
	Turns []memory.Turn // in the order spoken; all that a memory system may see
	// Names holds the data file's IDs of turns and sessions, by their IDs in
	// Turns. It is nil unless the file's own would give the evidence away.
	Names map[string]string
}

// Name returns what the data file, and so [Gold], calls a turn or a session.
func (h History) Name(id string) string { return cmp.Or(h.Names[id], id) }

// Named returns the turn under the data file's IDs.
func (h History) Named(t memory.Turn) memory.Turn {
	t.ID, t.Session = h.Name(t.ID), h.Name(t.Session)
	return t
}

// A Stream stands for a conversation that is left in its file until it is needed.
type Stream struct {
	Digest string // of the turns
	// Read is safe for concurrent use, and quickest in the order of the file.
	Read func() (History, error)
}

// NewStream stands for turns that read can get from a file again. It is an error if they then differ.
func NewStream(path string, turns []memory.Turn, read func() (History, error)) *Stream {
	digest := names.Digest(turns)
	return &Stream{Digest: digest, Read: func() (History, error) {
		h, err := read()
		if err == nil && names.Digest(h.Turns) != digest {
			return History{}, fmt.Errorf("%s has changed since it was first read", path)
		}
		return h, err
	}}
}

// History returns the conversation, from the file if the sample is streamed.
func (s Sample) History() (History, error) {
	if s.Stream != nil {
		return s.Stream.Read()
	}
	return History{Turns: s.Turns}, nil
}

// Digest changes when the turns do. It reads no file.
func (s Sample) Digest() string {
	if s.Stream != nil {
		return s.Stream.Digest
	}
	return names.Digest(s.Turns)
}

// Is reports whether name is the sample's ID or, if it is streamed, its only question's.
func (s Sample) Is(name string) bool { return name == s.ID || name == s.Name() }

// Name is what users know the sample by. Unlike ID, it may give the gold away.
func (s Sample) Name() string {
	if s.IsQuestion() {
		return s.Cases[0].ID
	}
	return s.ID
}

// IsQuestion reports whether the sample is one question with a history of its own.
func (s Sample) IsQuestion() bool { return s.Stream != nil && len(s.Cases) == 1 }

// An Erratum says that a case's gold is wrong.
type Erratum struct {
	CaseID   string
	Question string // the case's question, as a check on CaseID; may be empty

	WrongAnswer bool     // false if only the evidence is wrong
	Answer      string   // the right answer, if WrongAnswer and one is known
	Turns       []string // the right evidence, if known; some IDs may not exist
}

// Fits reports whether the erratum is about this case.
func (e Erratum) Fits(c Case) bool {
	return e.CaseID == c.ID && (e.Question == "" || c.Asks(e.Question))
}

// Correct returns an outcome's gold as it should be.
func (e Erratum) Correct(o Outcome) Gold {
	if e.Answer != "" {
		o.Gold.Answer, o.Gold.Numeric = e.Answer, false
	}
	if turns := slices.DeleteFunc(slices.Clone(e.Turns), func(id string) bool { _, ok := o.Turn(id); return !ok }); len(turns) > 0 {
		o.Gold.Turns = turns
	}
	return o.Gold
}

// Asks reports whether question is this case's, but for spacing, capitals, curly quotes and how accents are encoded.
func (c Case) Asks(question string) bool {
	words := func(text string) []string { return strings.Fields(straightQuotes.Replace(norm.NFC.String(text))) }
	return slices.EqualFunc(words(c.Question.Text), words(question), strings.EqualFold)
}

var straightQuotes = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`)

// ReadJSON decodes each value of a file: the items of a list, its lines, or its only
// object. It is an error if there is none. Errors name the file and the line.
func ReadJSON[T any](path string, visit func(T) error) error {
	text, err := input.ReadFile(path)
	if err != nil {
		return err
	}
	values, err := input.JSONItems(text)
	if err == nil && len(values) == 0 {
		err = errors.New("the file is empty")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, v := range values {
		var value T
		if err = input.Unmarshal(v.JSON, &value, "the entry"); err == nil {
			err = visit(value)
		}
		if err != nil {
			return fmt.Errorf("%s: from line %d: %w", path, v.Line, err)
		}
	}
	return nil
}

// Texts are the strings and numbers of a JSON value, however they are nested.
type Texts []string

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Texts) UnmarshalJSON(raw []byte) error {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	t.add(value)
	return err
}

func (t *Texts) add(value any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			t.add(item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			t.add(value[key])
		}
	default:
		*t = append(*t, strings.TrimSpace(fmt.Sprint(value)))
	}
}

func (t Texts) String() string { return strings.Join(t, ", ") }

// IDs are the IDs of turns or questions that are in use.
type IDs map[string]bool

// Add returns id, or id#2 and so on if it is in use.
func (used IDs) Add(id string) string {
	free := id
	for n := 2; used[free]; n++ {
		free = fmt.Sprint(id, "#", n)
	}
	used[free] = true
	return free
}
