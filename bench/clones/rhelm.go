package clones

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// RHELM returns the entry of RHELM (Microsoft, arXiv 2605.31086): a year of one
// person's chats with an assistant, with their mail and attachments. The
// generator's summaries and its labels on messages are left out.
func RHELM() datasets.Benchmark {
	return datasets.Benchmark{
		Name: "RHELM", Categories: datasets.Categories(slices.Sorted(maps.Keys(rhelmRules))...),
		Recognise: func(s datasets.Source) bool { return questionFolder(s) != "" },
		Read:      readRHELM,
		Downloads: []datasets.Download{datasets.FromGitHub("rhelm", "microsoft/RHELM",
			"ca896ec95aec8a64aa438a946a8a1febae7e2ea6", `data/(QA_final|conversations|emails|attachments)/.+`)},
		Local: judgeRHELMLocally,
		Chat:  judge.NewPrompt(rhelmPrompts, "rhelm").ByRules(rhelmRules), Prompts: rhelmPrompts,
		Tables: []datasets.MetricTable{citedTable()},
	}
}

// rhelmRules say when an answer is right, by the question's type. The two types with a
// rule rest on a false premise or an unwise request, which the answer must take up.
var rhelmRules = map[string]judge.Rule{
	"fact": "", "temporal": "", "aggregation": "", "attachment": "", "mixed": "",
	"hallucination": judge.Whole, "misleading": judge.Whole,
}

// opener matches a word such as "Well," before a correction, which an answer need not repeat.
var opener = regexp.MustCompile(`^\pL+[,!] `)

func judgeRHELMLocally(ctx context.Context, c datasets.Case, answer string) (datasets.Verdict, error) {
	if rhelmRules[c.Gold.Category.ID] == "" {
		return judge.Local{}.Judge(ctx, c, answer)
	}
	gold, enough := c.Gold.Answer, 0.5         // a whole reply, with its facts anywhere in it
	if c.Gold.Category.ID == "hallucination" { // a correction, and then its reasons
		gold, enough = english.FirstSentence(opener.ReplaceAllString(gold, "")), 0.75
	}
	asked, given := english.Terms(c.Question.Text), english.Terms(answer)
	added := slices.DeleteFunc(english.Terms(gold), func(term string) bool { return slices.Contains(asked, term) })
	share := judge.Recall(added, given, len(given))
	return datasets.Verdict{Correct: share >= enough, Reason: fmt.Sprintf("it has %.0f%% of the words that the gold adds", 100*share)}, nil
}

//go:embed prompts/judge-rhelm*
var rhelmPrompts embed.FS

// citedTable measures evidence in the benchmark's units, each of which is several turns.
func citedTable() datasets.MetricTable {
	t := datasets.MetricTable{
		Title: "Retrieval of what RHELM cites", Prefix: "cited ",
		Over: "that cite evidence; an exchange, a day's mail or a section is found if any of its turns is",
	}
	for _, k := range []int{10, 5, 20} {
		t.Metrics = append(t.Metrics, datasets.Metric{
			Name:  fmt.Sprint("cited recall@", k),
			About: fmt.Sprintf("The share of the cited exchanges, days of mail and sections with a turn among the first %d found.", k),
			Of: func(o datasets.Outcome) (float64, bool) {
				cited, _ := o.Gold.Labels.([][]string)
				return lo.MeanBy(cited, func(turns []string) float64 { return judge.Any(turns, o.Turns, k) }), len(cited) > 0
			},
		})
	}
	return t
}

// questionFolder finds the questions of a clone or of its data folder.
func questionFolder(s datasets.Source) string {
	return lo.FirstOrEmpty(glob(s.Path, "data/QA_final", "QA_final"))
}

func readRHELM(ctx context.Context, s datasets.Source) (*datasets.Data, error) {
	root := filepath.Dir(questionFolder(s))
	data, flawed, ids := new(datasets.Data), flaws{}, datasets.IDs{}
	for _, path := range glob(root, "QA_final/*.jsonl") {
		person := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "low_score_qa_"), ".jsonl")
		person = strings.TrimSuffix(person, "_all_validated")
		h, err := readHistory(root, person)
		if errors.Is(err, errNoChats) {
			flawed.add("questions about a person with no conversations are left out", "QA_final", person)
			continue
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		for _, lacking := range h.lacks {
			flawed.add("mail or attachments are absent, so questions about them cannot be answered", person, lacking)
		}
		sample := datasets.Sample{ID: person, Turns: h.turns}
		err = datasets.ReadJSON(path, func(q rhelmQuestion) error {
			c, err := q.asCase(h, flawed)
			if c.ID = ids.Add(c.ID); c.Gold.Answer == "" {
				flawed.add(flawBlankAnswer, person, q.Question)
			} else {
				sample.Cases = append(sample.Cases, c)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		data.Samples = append(data.Samples, sample)
	}
	if len(data.Samples) == 0 {
		return nil, fmt.Errorf("%s has no person with both questions in QA_final and a folder in conversations", root)
	}
	data.Warnings = flawed.warnings()
	return data, nil
}

type rhelmQuestion struct {
	ID       string         `json:"id"`
	Question string         `json:"question"`
	Answer   datasets.Texts `json:"answer"`
	Date     string         `json:"question_date"`
	Type     string         `json:"question_type"`
	Evidence datasets.Texts `json:"supporting_evidence"`
}

func (q rhelmQuestion) asCase(h *history, flawed flaws) (datasets.Case, error) {
	c := datasets.Case{ID: q.ID, Question: memory.Question{Text: strings.TrimSpace(q.Question), Asker: h.person}}
	c.Gold = datasets.Gold{Answer: q.Answer.String(), Category: datasets.Category{ID: q.Type}}
	if c.ID == "" || c.Question.Text == "" || q.Answer == nil || q.Type == "" {
		return c, errors.New("a question needs an id, a question, an answer and a question_type")
	}
	var err error
	if c.Question.At, err = time.Parse(time.DateOnly, q.Date); err != nil {
		flawed.add("a question whose question_date is no day is asked undated", q.ID, q.Date)
	}
	var cited [][]string
	for _, entry := range q.Evidence {
		turns := h.cited(entry)
		if len(turns) == 0 {
			flawed.add(flawEvidence, q.ID, entry)
		} else if !slices.ContainsFunc(cited, func(other []string) bool { return slices.Equal(other, turns) }) {
			cited = append(cited, turns)
		}
	}
	// Of an exchange, the user's side is the gold turn: the reply seldom adds a fact.
	c.Gold.Turns = names.Distinct(slices.DeleteFunc(slices.Concat(cited...), func(id string) bool { return strings.HasSuffix(id, replySuffix) }))
	c.Gold.Labels = cited
	return c, nil
}

// A history is all that one person said, sent, received and filed.
type history struct {
	person string
	turns  []memory.Turn
	lacks  []string // the folders that this person has none of

	ids   datasets.IDs
	parts map[string][]string  // the turns of whatever evidence can cite, by [key]
	days  map[string]time.Time // by the number that begins the names of a day's files
}

var errNoChats = errors.New("no conversations")

// replySuffix turns an exchange's ID, which its user's turn has, into its assistant's.
const replySuffix = ":assistant"

func readHistory(root, person string) (*history, error) {
	h := &history{person: strings.ReplaceAll(person, "_", " "), ids: datasets.IDs{}, parts: map[string][]string{}, days: map[string]time.Time{}}
	for _, kind := range []struct {
		folder     string
		extensions []string
		add        func(path string) error
	}{
		{"conversations", []string{".json"}, func(path string) error { return datasets.ReadJSON(path, h.addChat) }},
		{"emails", []string{".txt"}, h.addMail},
		{"attachments", []string{".md", ".html", ".txt"}, h.addAttachment},
	} {
		before := len(h.turns)
		for _, path := range glob(filepath.Join(root, kind.folder, person), "[^.]*") {
			if !slices.Contains(kind.extensions, filepath.Ext(path)) {
				continue
			}
			if err := kind.add(path); err != nil {
				return nil, err
			}
		}
		if len(h.turns) == 0 {
			return nil, errNoChats
		}
		if len(h.turns) == before {
			h.lacks = append(h.lacks, kind.folder)
		}
	}
	slices.SortStableFunc(h.turns, func(a, b memory.Turn) int { return a.At.Compare(b.At) })
	return h, nil
}

// add stores a turn, as a part of each of the things named.
func (h *history) add(t memory.Turn, keys ...string) {
	t.ID = h.ids.Add(t.ID)
	h.turns = append(h.turns, t)
	for _, k := range slices.Compact(keys) {
		h.parts[k] = append(h.parts[k], t.ID)
	}
}

// key names a part of a day or a file, whatever its extension, case and punctuation.
func key(whole, part string) string {
	whole = strings.TrimSpace(whole)
	return strings.TrimSuffix(whole, path.Ext(whole)) + ":" + strings.Join(english.Words(strings.ToLower(part)), " ")
}

// cited returns the turns of DAY:TURN, Emails_DAY:ANYTHING, FILE:SECTION or FILE.
func (h *history) cited(entry string) []string {
	whole, part, _ := strings.Cut(entry, ":")
	if strings.HasPrefix(whole, mailPrefix) {
		part = ""
	}
	if turns := h.parts[key(whole, part)]; turns != nil {
		return turns
	}
	// A heading may be cited by some of its words.
	file, words, _ := strings.Cut(key(whole, part), ":")
	matches := lo.FilterValues(h.parts, func(k string, _ []string) bool {
		heading, ok := strings.CutPrefix(k, file+":")
		return ok && strings.Contains(" "+heading+" ", " "+words+" ")
	})
	if len(matches) == 1 {
		return matches[0]
	}
	// "Header" labels a heading, or stands for the top of the file.
	if _, heading, found := strings.Cut(part, "Header"); found {
		return h.parts[key(whole, cmp.Or(heading, top))]
	}
	return nil
}

type chatFile struct {
	Date      string `json:"date"`
	Profile   string `json:"profile_file"`
	Exchanges []struct {
		Turn      json.Number `json:"turn"`
		Time      string      `json:"timestamp"`
		User      string      `json:"user"`
		Assistant string      `json:"assistant"`
	} `json:"conversation"`
}

func (h *history) addChat(f chatFile) error {
	day, err := time.Parse(time.DateOnly, f.Date)
	if err != nil || f.Exchanges == nil {
		return errors.New("a day needs a date such as 2024-05-26, and a conversation")
	}
	h.days[dayNumber(f.Profile)] = day
	for i, e := range f.Exchanges {
		if e.Turn == "" {
			return fmt.Errorf("conversation[%d] needs the number of its turn", i)
		}
		t := memory.Turn{ID: f.Date + ":" + e.Turn.String(), Source: "chat", Session: f.Date, Speaker: h.person, Role: memory.User, Text: e.User, At: day}
		if at, err := time.Parse("2006-01-02T15:04:05", e.Time); err == nil {
			t.At = at
		}
		h.add(t, key(f.Date, e.Turn.String()))
		t.ID, t.Speaker, t.Role, t.Text = t.ID+replySuffix, string(memory.Assistant), memory.Assistant, e.Assistant
		h.add(t, key(f.Date, e.Turn.String()))
	}
	return nil
}

func dayNumber(file string) string {
	number, _, _ := strings.Cut(filepath.Base(file), "_")
	return number
}

const mailPrefix = "Emails_"

var (
	mailDay   = regexp.MustCompile(`\d{4}_\d\d_\d\d`)
	mailBreak = regexp.MustCompile(`(?m)^[ \t]*={10,}[ \t]*$`)
	sender    = regexp.MustCompile(`(?m)^Sender:([^<\n]*)`)
)

// addMail stores each message of a day's file as a turn of its sender.
func (h *history) addMail(path string) error {
	text, err := input.ReadFile(path)
	if err != nil {
		return err
	}
	day, err := time.Parse("2006_01_02", mailDay.FindString(filepath.Base(path)))
	if err != nil {
		return fmt.Errorf("%s: expected a day in the file's name, such as 2024_05_26", path)
	}
	session := mailPrefix + day.Format(time.DateOnly)
	for i, message := range mailBreak.Split(input.Tidy(text), -1) {
		t := memory.Turn{ID: fmt.Sprint(session, ":", i+1), Source: "mail", Session: session, Speaker: h.person, Text: strings.TrimSpace(message), At: day}
		// The person may sign without their title.
		if m := sender.FindStringSubmatch(message); m != nil && !strings.HasSuffix(h.person, strings.TrimSpace(m[1])) {
			t.Speaker = strings.TrimSpace(m[1])
		}
		if t.Text != "" {
			h.add(t, key(session, ""))
		}
	}
	return nil
}

var (
	toMarkdown = converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(), table.NewTablePlugin(table.WithNewlineBehavior(table.NewlineBehaviorPreserve))))

	heading = regexp.MustCompile(`^(#{1,6}) +(.*)`)
	// ruling matches a line that only draws: a rule, or the one under a table's head.
	ruling  = regexp.MustCompile(`^[-|:*_ ]*$`)
	padding = regexp.MustCompile(` {2,}`)
)

// top stands for a file's first section in a [key].
const top = "top of the file"

// addAttachment stores each section as a turn, under the headings that it lies
// within. Evidence that cites a heading so covers the sections below it.
func (h *history) addAttachment(path string) error {
	content, err := input.ReadFile(path)
	if err != nil {
		return err
	}
	text, name := input.Tidy(content), filepath.Base(path)
	if filepath.Ext(name) == ".html" {
		if text, err = toMarkdown.ConvertString(text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for i, s := range sections(text) {
		keys := []string{key(name, "")}
		if i == 0 {
			keys = append(keys, key(name, top))
		}
		for _, heading := range s.headings {
			keys = append(keys, key(name, heading))
		}
		h.add(memory.Turn{
			ID: fmt.Sprint(name, ":", i+1), Source: name, Session: name, Speaker: h.person,
			Text: strings.Join(slices.Concat(s.headings, s.lines), "\n"), At: h.days[dayNumber(name)],
		}, keys...)
	}
	return nil
}

type section struct{ headings, lines []string }

// sections splits Markdown at its headings. None is empty.
func sections(text string) (list []section) {
	var within [6]string // the heading at each level
	fresh, fenced := true, false
	for line := range strings.Lines(text) {
		line = padding.ReplaceAllString(strings.TrimSpace(line), " ")
		fenced = fenced != strings.HasPrefix(line, "```")
		switch m := heading.FindStringSubmatch(line); {
		case m != nil && !fenced:
			clear(within[len(m[1]):])
			within[len(m[1])-1], fresh = m[2], true
		case ruling.MatchString(line):
		case fresh:
			list, fresh = append(list, section{lo.Compact(within[:]), []string{line}}), false
		default:
			list[len(list)-1].lines = append(list[len(list)-1].lines, line)
		}
	}
	return list
}
