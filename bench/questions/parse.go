package questions

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"
	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

var columns = []string{
	"question query q prompt",
	"answer gold gold_answer expected expected_answer correct_answer reference a",
	"category type question_type kind",
	"evidence quote source",
	"date question_date asked asked_at time at",
	"id question_id",
	"conversation conversation_id", "asker user asked_by", "choices options", "rubric", "accept", "reject",
}

// refusals are the answers that mark a question as unanswerable.
var refusals = []string{"not mentioned", "unanswerable"}

// A sheet is a file of questions.
type sheet struct {
	rows   []input.Record
	unread []string // its columns that mean nothing here
	order  input.DateOrder
}

func readSheet(text []byte, order input.DateOrder) (s sheet, err error) {
	reader := input.NewRecordReader(columns...)
	if s.rows, err = readRows(reader, text); err == nil && len(s.rows) == 0 {
		err = errors.New("the file holds no questions")
	}
	var clues input.OrderClues
	for _, r := range s.rows {
		if stamp, err := input.ParseStamp(r.Text("date")); err == nil {
			clues.Add(stamp)
		}
	}
	s.unread, s.order = reader.Unread(), cmp.Or(order, clues.Order(false))
	return s, err
}

func readRows(reader *input.RecordReader, text []byte) (rows []input.Record, err error) {
	if !input.IsJSON(text[:min(len(text), 4096)]) {
		table, ok := reader.FindTable(input.Tidy(text), []string{"question"}, []string{"answer", "rubric", "accept"})
		if !ok {
			return nil, errors.New("expected JSON Lines, or CSV whose header has question and answer")
		}
		err = reader.Rows(table, input.Tidied(bytes.NewReader(text)), func(r input.Record) error {
			rows = append(rows, r)
			return nil
		})
		return rows, err
	}
	values, err := input.JSONItems(text)
	for _, v := range values {
		members, err := input.Members(v)
		if err != nil {
			return nil, err
		}
		record := reader.Object(v.Line, members)
		// Patterns that are given as none say that there is no answer.
		if _, given := members["accept"]; given && items(record.Fields["accept"]) == nil && len(record.Fields["answer"].Text)+len(record.Fields["answer"].JSON) == 0 {
			record.Fields["answer"] = input.Field{Text: refusals[0]}
		}
		rows = append(rows, record)
	}
	return rows, err
}

// namesConversations reports whether any question says which conversation it is about.
func (s sheet) namesConversations() bool {
	return slices.ContainsFunc(s.rows, func(r input.Record) bool { return r.Text("conversation") != "" })
}

// samples puts each question to its conversation. One that has no name takes them all.
func (s sheet) samples(conversations map[string]importer.Conversation, user string) (samples []datasets.Sample, err error) {
	parsers, lines, categories := map[string]*parser{}, map[string]int{}, map[string]string{}
	_, pooled := conversations[""]
	for n, r := range s.rows {
		name := r.Text("conversation")
		if pooled && len(conversations) == 1 {
			name = ""
		}
		c, known := conversations[name]
		switch err = r.Scalars("question", "category", "date", "id", "conversation", "asker"); {
		case !known:
			err = fmt.Errorf("no turn has the conversation %.60q; there are %s", name, names.List(slices.Sorted(maps.Keys(conversations)), 10))
		case parsers[name] == nil:
			parsers[name] = newParser(c, len(samples), s.order, categories)
			samples = append(samples, datasets.Sample{ID: cmp.Or(name, sampleID), Turns: c.Turns})
		}
		var question datasets.Case
		if err == nil {
			question, err = parsers[name].parse(r, user)
		}
		question.ID = cmp.Or(r.Text("id"), fmt.Sprintf("%s:%d", sampleID, n))
		if first, taken := lines[question.ID]; taken {
			err = fmt.Errorf("the id %.60q is already used on line %d", question.ID, first)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.Line, err)
		}
		sample := &samples[parsers[name].sample]
		sample.Cases, lines[question.ID] = append(sample.Cases, question), r.Line
	}
	return samples, nil
}

// A parser holds what the questions about one conversation are read against.
type parser struct {
	importer.Conversation
	sample     int // its place
	ids        map[string]bool
	numericIDs bool              // so a number is an ID, and never a place
	askers     map[string]string // by the names given for them
	categories map[string]string // as first spelt, by their folded form
	folded     []string          // the turns' text, once a quotation needs it
	end        time.Time         // of the conversation
	order      input.DateOrder
}

func newParser(c importer.Conversation, sample int, order input.DateOrder, categories map[string]string) *parser {
	q := &parser{Conversation: c, sample: sample, order: order, categories: categories, ids: map[string]bool{}, askers: map[string]string{}}
	for _, t := range c.Turns {
		_, err := strconv.ParseInt(t.ID, 10, 32)
		q.numericIDs = q.numericIDs || err == nil
		if q.ids[t.ID] = true; t.At.After(q.end) {
			q.end = t.At
		}
	}
	return q
}

func (q *parser) parse(r input.Record, user string) (c datasets.Case, err error) {
	c.Question = memory.Question{Text: r.Text("question"), At: q.end}
	if c.Question.Text == "" {
		return c, errors.New("the question is missing")
	}
	for _, column := range []string{"answer", "evidence", "choices", "rubric", "accept", "reject"} {
		if raw := r.Fields[column].JSON; raw != nil && !isFlatList(raw) {
			return c, fmt.Errorf("the %s must be text or a list of texts, with no object or list in it", column)
		}
	}
	if err := readGold(r, &c); err != nil {
		return c, err
	}
	key := fold(c.Gold.Category.ID)
	q.categories[key] = cmp.Or(q.categories[key], c.Gold.Category.ID)
	c.Gold.Category.ID = q.categories[key]

	if user = cmp.Or(r.Text("asker"), user); q.askers[user] == "" {
		if q.askers[user], err = askerOf(q.Conversation, user); err != nil {
			return c, err
		}
	}
	c.Question.Asker = q.askers[user]
	if date := r.Text("date"); date != "" {
		if c.Question.At, err = input.ReadTime(date, q.order); errors.Is(err, input.ErrAmbiguousDate) {
			return c, fmt.Errorf("%.60q could be day first or month first: %w", date, importer.ErrDateOrder)
		} else if err != nil {
			return c, fmt.Errorf("cannot read the date %.60q: %w", date, err)
		}
	}
	c.Gold.Turns, err = q.evidence(r.Fields["evidence"])
	return c, err
}

// readGold reads the answer, the category and any labels. Choices join the question.
func readGold(r input.Record, c *datasets.Case) error {
	labels := judge.Labels{Choices: list(r.Fields["choices"]), Rubric: list(r.Fields["rubric"]), Accept: items(r.Fields["accept"]), Reject: items(r.Fields["reject"])}
	answer := norm.NFC.String(strings.Join(items(r.Fields["answer"]), ", "))
	for i, choice := range labels.Choices {
		labels.Choices[i] = strings.ReplaceAll(choice, "\n", " ") // or it could not be told from the question
	}
	c.Question.Text += labels.ListChoices()
	if slices.Contains(refusals, strings.TrimSuffix(strings.ToLower(answer), ".")) {
		c.Gold = datasets.Gold{Unanswerable: true, Category: datasets.Category{ID: cmp.Or(r.Text("category"), "unanswerable")}}
		return nil
	}
	c.Gold.Category.ID = cmp.Or(r.Text("category"), "answerable")
	if c.Gold.Answer = cmp.Or(answer, strings.Join(slices.Concat(labels.Rubric, labels.Accept), "; ")); c.Gold.Answer == "" {
		return errors.New(`the answer is missing: write "Not mentioned" if the conversation holds none`)
	}
	if len(labels.Choices) > 0 {
		right := labels.Chosen(answer)
		if right < 0 {
			return fmt.Errorf("the answer %.60q is not one of the choices: give its letter or its words", answer)
		}
		c.Gold.Answer = labels.Choices[right]
	}
	if len(labels.Choices)+len(labels.Rubric)+len(labels.Accept)+len(labels.Reject) > 0 {
		c.Gold.Labels = labels
	}
	return labels.Validate()
}

func isFlatList(raw json.RawMessage) bool {
	var all []json.RawMessage
	return json.Unmarshal(raw, &all) == nil && !slices.ContainsFunc(all, func(item json.RawMessage) bool { return input.FieldOf(item).JSON != nil })
}

// items reads a JSON list of texts, or a lone one.
func items(f input.Field) []string {
	var listed []json.RawMessage
	_ = json.Unmarshal(f.JSON, &listed) // a lone text has no JSON, and an object holds no texts
	texts := lo.Map(listed, func(item json.RawMessage, _ int) string { return input.FieldOf(item).Text })
	return filled(append(texts, f.Text))
}

// list is [items], but a lone text may hold several between semicolons.
func list(f input.Field) []string {
	return append(items(input.Field{JSON: f.JSON}), filled(strings.Split(f.Text, ";"))...)
}

// filled trims the texts, and drops the blank ones.
func filled(texts []string) (kept []string) {
	for _, text := range texts {
		if text = strings.TrimSpace(text); text != "" {
			kept = append(kept, text)
		}
	}
	return kept
}

// evidence returns the IDs of the turns that a field names, numbers or quotes.
func (q *parser) evidence(f input.Field) ([]string, error) {
	numbered := json.Unmarshal(f.JSON, new([]int)) == nil
	ids, err := lo.MapErr(list(f), func(entry string, _ int) (string, error) {
		switch n, _ := strconv.Atoi(entry); {
		case q.ids[entry]:
			return entry, nil
		case numbered && q.numericIDs:
			return "", fmt.Errorf("no turn has the id %d; where ids are numbers, evidence is not counted from 0", n)
		case numbered && n >= 0 && n < len(q.Turns):
			return q.Turns[n].ID, nil
		}
		return q.turnWith(entry)
	})
	return names.Distinct(ids), err
}

var plainQuotes = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`)

func fold(text string) string {
	return plainQuotes.Replace(strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(text))), " "))
}

// turnWith returns the ID of the one turn that has the words.
func (q *parser) turnWith(words string) (string, error) {
	for _, t := range q.Turns[len(q.folded):] {
		q.folded = append(q.folded, fold(t.Content()))
	}
	quote := fold(words)
	found := lo.FilterMap(q.Turns, func(t memory.Turn, i int) (string, bool) { return t.ID, strings.Contains(q.folded[i], quote) })
	if len(found) != 1 {
		return "", fmt.Errorf("the evidence %.60q is in %d turns: give a turn's id, or words that only it has", words, len(found))
	}
	return found[0], nil
}
