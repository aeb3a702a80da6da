package locomo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

// A place is where a value stands in the file, as a JSON pointer into its list of samples.
type place string

func (p place) at(key any) place { return place(fmt.Sprint(p, "/", key)) }

func (p place) errorf(format string, args ...any) error {
	return fmt.Errorf("not LoCoMo at %s: %w", strings.Trim(strconv.Quote(string(p)), `"`), fmt.Errorf(format, args...))
}

var kinds = map[jsontext.Kind]string{'{': "an object", '[': "a list", '"': "text", '0': "a number"}

// decode refuses a repeated key, which would otherwise drop a value. An absent value is left zero.
func decode(raw []byte, p place, into any) error {
	if raw == nil {
		return nil
	}
	err := json.Unmarshal(raw, into, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return (p + place(wrong.JSONPointer)).errorf("%s does not belong here", cmp.Or(kinds[wrong.JSONKind], "this value"))
	} else if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return (p + place(wrong.JSONPointer)).errorf("%w", wrong.Err)
	}
	return err
}

// A text may be written as a number or a boolean too.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	field := input.FieldOf(raw)
	if field.JSON != nil {
		return errors.New("expected text")
	}
	*t = text(field.Text)
	return nil
}

func (t text) trimmed() string { return strings.TrimSpace(string(t)) }

// texts are a list, or a lone text.
type texts struct {
	items   []string
	numeric bool // it is a lone number
}

func (t *texts) UnmarshalJSON(raw []byte) error {
	if t.numeric = jsontext.Value(raw).Kind() == '0'; raw[0] != '[' && raw[0] != 'n' {
		raw = slices.Concat([]byte("["), raw, []byte("]"))
	}
	var list []text
	err := json.Unmarshal(raw, &list, jsontext.AllowInvalidUTF8(true))
	t.items = lo.Map(list, func(item text, _ int) string { return string(item) })
	return err
}

type rawSample struct {
	ID           text                      `json:"sample_id"`
	Conversation map[string]jsontext.Value `json:"conversation"`
	QA           []rawCase                 `json:"qa"` // a conversation alone is enough to build a memory from
}

type rawTurn struct {
	ID        text  `json:"dia_id"`
	Speaker   text  `json:"speaker"`
	Text      *text `json:"text"`
	Captions  texts `json:"blip_caption"`
	Timestamp text  `json:"timestamp"` // only in the flattened form
	place     place
}

type rawCase struct {
	Question text  `json:"question"`
	Category text  `json:"category"`
	Evidence texts `json:"evidence"`
	Answer   texts `json:"answer"`
	Trap     text  `json:"adversarial_answer"`
}

func parse(content []byte) (*datasets.Data, error) {
	values, err := input.JSONItems(content)
	switch {
	case err != nil:
		return nil, err
	case len(values) == 0:
		return nil, errors.New("the file holds no conversations")
	case len(values) == 1 && flattened.Match(values[0].JSON):
		return parseFlattened(values[0].JSON)
	}
	data, seen := new(datasets.Data), map[string]place{}
	for i, v := range values {
		p := place("").at(i)
		sample, err := parseSample(v.JSON, p)
		if err != nil {
			return nil, err
		}
		// Ids name files, and some file systems ignore case.
		key := strings.ToLower(sample.ID)
		if first, ok := seen[key]; ok {
			return nil, p.errorf("the sample_id %q is already used at %s", sample.ID, first)
		}
		data.Samples, seen[key] = append(data.Samples, sample), p
	}
	return data, nil
}

// safeID matches what can be part of a file name, a question id and a
// comma-separated flag, on any system.
var safeID = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_ .+@-]*$`)

var sessionKey = regexp.MustCompile(`^session_(\d{1,9})$`)

// A session is a list of turns with its date, both still unchecked.
type session struct {
	name   string
	number int
	date   text
	place  place // of the date
	turns  []rawTurn
}

func parseSample(raw []byte, p place) (sample datasets.Sample, err error) {
	var r rawSample
	if err := decode(raw, p, &r); err != nil {
		return sample, err
	}
	id, conversation := r.ID.trimmed(), p.at("conversation")
	if id == "" {
		return sample, p.errorf("expected an object with sample_id, conversation and qa")
	}
	if utf8.RuneCountInString(id) > 100 || !safeID.MatchString(id) || strings.Contains(id, "..") {
		return sample, p.at("sample_id").errorf("%.60q cannot be part of a file name: use up to 100 letters, digits, - and _", id)
	}
	members := map[string]jsontext.Value{}
	for key, value := range r.Conversation {
		if key = strings.ToLower(strings.TrimSpace(key)); members[key] != nil {
			return sample, conversation.errorf("the key %.60q occurs twice", key)
		}
		members[key] = value
	}
	var sessions []session
	for _, key := range slices.Sorted(maps.Keys(members)) {
		match := sessionKey.FindStringSubmatch(key)
		if match == nil && members[key].Kind() == '[' && strings.HasPrefix(key, "session") {
			return sample, conversation.at(key).errorf("a session must be named session_1, session_2 and so on")
		} else if match == nil {
			continue
		}
		s := session{name: key, number: number(match[1]), place: conversation.at(key + "_date_time")}
		if err := cmp.Or(decode(members[key], conversation.at(key), &s.turns), decode(members[key+"_date_time"], s.place, &s.date)); err != nil {
			return sample, err
		}
		for i := range s.turns {
			s.turns[i].place = conversation.at(key).at(i)
		}
		if len(s.turns) > 0 {
			sessions = append(sessions, s)
		}
	}
	slices.SortStableFunc(sessions, func(a, b session) int { return cmp.Compare(a.number, b.number) })
	return newSample(id, conversation, sessions, p.at("qa"), r.QA)
}

func newSample(id string, conversation place, sessions []session, qa place, cases []rawCase) (sample datasets.Sample, err error) {
	if len(sessions) == 0 {
		return sample, conversation.errorf("no turns: expected lists named session_1, session_2 and so on")
	}
	order, err := dateOrder(sessions)
	if err != nil {
		return sample, err
	}
	sample.ID = id
	index := turnIndex{}
	for _, s := range sessions {
		turns, err := s.parse(order, index)
		if err != nil {
			return sample, err
		}
		sample.Turns = append(sample.Turns, turns...)
	}
	for i, raw := range cases {
		c, err := raw.parse(qa.at(i), index)
		if err != nil {
			return sample, err
		}
		c.ID = fmt.Sprintf("%s:%d", id, i)
		sample.Cases = append(sample.Cases, c)
	}
	return sample, nil
}

// parse also adds the turns to seen. Those of an undated session get the zero time.
func (s session) parse(order input.DateOrder, seen turnIndex) ([]memory.Turn, error) {
	at, err := input.ReadTime(s.date.trimmed(), order)
	if err != nil && s.date.trimmed() != "" {
		return nil, s.place.errorf("cannot read the date %.60q: %w", s.date.trimmed(), err)
	}
	return lo.MapErr(s.turns, func(raw rawTurn, position int) (memory.Turn, error) {
		turn := memory.Turn{
			ID: cmp.Or(raw.ID.trimmed(), fmt.Sprintf("D%d:%d", s.number, position+1)), Session: s.name, At: at,
			Speaker: raw.Speaker.trimmed(), Text: string(lo.FromPtr(raw.Text)), Caption: strings.Join(raw.Captions.items, "; "),
		}
		switch first, repeated := seen[turn.ID]; {
		case turn.Speaker == "":
			return turn, raw.place.errorf("the speaker is missing")
		case raw.Text == nil && len(raw.Captions.items) == 0: // an image may be sent without words
			return turn, raw.place.errorf("the text is missing")
		case repeated:
			return turn, raw.place.errorf("the dia_id %.60q is already used at %s", turn.ID, first)
		}
		seen[turn.ID] = raw.place
		return turn, nil
	})
}

// number reads digits that a pattern has matched.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// dateOrder returns the order that the sessions' dates prove, if any. Without
// one, a date such as 03/04/2024 cannot be read.
func dateOrder(sessions []session) (input.DateOrder, error) {
	var stamps input.OrderClues
	var unordered session // one whose date needs an order
	for _, s := range sessions {
		if stamp, err := input.ParseStamp(s.date.trimmed()); err == nil {
			if stamps.Add(stamp); stamp.NeedsOrder() {
				unordered = s
			}
		}
	}
	if stamps.MayBeYearFirst() {
		return "", unordered.place.errorf("%.60q may start with its year: write the year in four digits", unordered.date)
	}
	return stamps.Order(false), nil
}

func (r rawCase) parse(p place, turns turnIndex) (c datasets.Case, err error) {
	id := strings.TrimSuffix(r.Category.trimmed(), ".0")
	category, known := lo.Find(Categories(), func(c datasets.Category) bool { return c.ID == id })
	if !known {
		return c, p.at("category").errorf("expected a number from 1 to 5, found %.40q", r.Category)
	}
	c.Question.Text, c.Gold = r.Question.trimmed(), datasets.Gold{Category: category, Turns: turns.resolve(r.Evidence.items)}
	switch answer := strings.Join(r.Answer.items, ", "); {
	case c.Question.Text == "":
		return c, p.errorf("the question is missing")
	case c.Gold.Category == Adversarial:
		// Some copies of the file move the trap into "answer".
		c.Gold.Unanswerable, c.Gold.Trap = true, cmp.Or(string(r.Trap), answer)
	case strings.TrimSpace(answer) == "":
		return c, p.at("answer").errorf("a question of category %s needs an answer", c.Gold.Category.ID)
	default:
		c.Gold.Answer, c.Gold.Numeric = answer, r.Answer.numeric
	}
	return c, nil
}

// citation matches a turn id however it was mistyped: D3:4, D:3:4, d3:04.
var citation = regexp.MustCompile(`(?i)D:?\s*0*(\d+)\s*:\s*0*(\d+)`)

// A turnIndex says where each of a conversation's turns stands, by its id.
type turnIndex map[string]place

// resolve returns the distinct real turns that the evidence names. One entry
// may name several, and some name none.
func (index turnIndex) resolve(evidence []string) (ids []string) {
	for _, entry := range evidence {
		if id := strings.TrimSpace(entry); index[id] != "" {
			ids = append(ids, id)
		} else {
			ids = append(ids, citedIDs(entry)...)
		}
	}
	return names.Distinct(slices.DeleteFunc(ids, func(id string) bool { return index[id] == "" }))
}

// citedIDs returns every id that an entry of evidence may mean.
func citedIDs(entry string) []string {
	ids := lo.Map(citation.FindAllStringSubmatch(entry, -1), func(match []string, _ int) string { return "D" + match[1] + ":" + match[2] })
	return append(ids, strings.FieldsFunc(entry, func(r rune) bool { return strings.ContainsRune(";, ", r) })...)
}

// flattened recognises mem0's locomo10_rag.json: an object keyed by each
// sample's position in the published file, with the turns in one list.
var flattened = regexp.MustCompile(`^\{\s*"\d+"\s*:\s*\{`)

func parseFlattened(raw []byte) (*datasets.Data, error) {
	var flat map[string]struct {
		Turns []rawTurn `json:"conversation"`
		Cases []rawCase `json:"question"`
	}
	if err := decode(raw, "", &flat); err != nil {
		return nil, err
	}
	data := &datasets.Data{Warnings: []string{
		"this is mem0's flattened form of LoCoMo: it has no image captions, and turn ids were rebuilt from the timestamps, so scores will differ from those on locomo10.json",
	}}
	for _, key := range slices.Sorted(maps.Keys(flat)) {
		p, position := place("").at(key), number(key)
		if position < 0 || position >= len(publishedOrder) || strconv.Itoa(position) != key {
			return nil, p.errorf("the flattened form is keyed by position in locomo10.json, from 0 to %d", len(publishedOrder)-1)
		}
		var sessions []session // one starts wherever the timestamp changes
		for i, turn := range flat[key].Turns {
			turn.place = p.at("conversation").at(i)
			if n := len(sessions); n == 0 || sessions[n-1].date != turn.Timestamp {
				sessions = append(sessions, session{name: fmt.Sprint("session_", n+1), number: n + 1, date: turn.Timestamp, place: turn.place.at("timestamp")})
			}
			last := &sessions[len(sessions)-1]
			last.turns = append(last.turns, turn)
		}
		sample, err := newSample(publishedOrder[position], p.at("conversation"), sessions, p.at("question"), flat[key].Cases)
		if err != nil {
			return nil, err
		}
		data.Samples = append(data.Samples, sample)
	}
	return data, nil
}
