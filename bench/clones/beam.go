package clones

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// BEAM returns the entry of BEAM (Tavakoli et al., arXiv 2510.27246): chats with an
// assistant, of 100 thousand to 10 million tokens, that test ten abilities. Of a
// message only the role, ID, text and day are read. The rest is the generator's.
func BEAM() datasets.Benchmark {
	b := datasets.Benchmark{
		Name: "BEAM", Categories: datasets.Categories(abilities...),
		Recognise: func(s datasets.Source) bool { return len(beamChats(s.Path)) > 0 },
		Read:      readBEAM,
		Local:     judgeBEAMLocally, Chat: judgeBEAMByChat, Prompts: beamPrompts, CountsUnanswerable: true,
	}
	for _, size := range []string{"100K", "500K", "1M", "10M"} {
		b.Downloads = append(b.Downloads, datasets.FromGitHub("beam-"+strings.ToLower(size), "mohammadtavakoli78/BEAM",
			"b2a3ee8ba12d68f83143dda191097dc3e028ddd3", "chats/"+size+`/\d+/(chat|probing_questions/probing_questions)\.json`))
	}
	return b
}

// The abilities that are not scored like the rest.
const (
	abstention  = "abstention"
	ordering    = "event_ordering"
	instruction = "instruction_following"
	preference  = "preference_following"
)

var abilities = []string{
	abstention, "contradiction_resolution", ordering, "information_extraction", instruction,
	"knowledge_update", "multi_session_reasoning", preference, "summarization", "temporal_reasoning",
}

// beamChats returns the folders of the chats in a clone, in its chats folder or in
// one size's, or the one that is named. Either file is enough, so that the lack of the other is reported.
func beamChats(path string) (folders []string) {
	for _, pattern := range []string{"chats/[0-9]*[KM]/[0-9]*/", "[0-9]*[KM]/[0-9]*/", "[0-9]*/"} {
		for _, found := range slices.Concat(glob(path, pattern+"chat.json"), glob(path, pattern+"probing_questions")) {
			folders = append(folders, filepath.Dir(found))
		}
		if len(folders) > 0 {
			return slices.Compact(sortNumbered(folders))
		}
	}
	if len(glob(path, "probing_questions")) > 0 {
		return []string{path}
	}
	return nil
}

// longestHeld is how many turns a chat may have and stay in memory. The largest
// size is streamed, as a clone holds many hundreds of megabytes of it.
const longestHeld = 5000

func readBEAM(ctx context.Context, s datasets.Source) (*datasets.Data, error) {
	root, err := filepath.Abs(s.Path) // a chat is named after its folders
	if err != nil {
		return nil, err
	}
	data, flawed, sizes := new(datasets.Data), flaws{}, []string{}
	for _, folder := range beamChats(root) {
		size := filepath.Base(filepath.Dir(folder))
		sample, err := readBEAMSample(size+"-"+filepath.Base(folder), folder, flawed)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		data.Samples, sizes = append(data.Samples, sample), append(sizes, size)
	}
	if sizes = slices.Compact(sizes); len(sizes) > 1 {
		data.Warnings = []string{fmt.Sprintf("the data has the sizes %s, and a figure over several compares with no published one: name one size's folder, such as --data %s",
			strings.Join(sizes, ", "), filepath.Dir(beamChats(s.Path)[0]))}
	}
	data.Warnings = append(data.Warnings, flawed.warnings()...)
	return data, nil
}

func readBEAMSample(id, folder string, flawed flaws) (datasets.Sample, error) {
	path := filepath.Join(folder, "chat.json")
	c, err := readBEAMChat(id, path, flawed)
	if err != nil {
		return datasets.Sample{}, err
	}
	sample := datasets.Sample{ID: id, Turns: c.turns}
	if len(c.turns) > longestHeld {
		sample.Turns, sample.Stream = nil, datasets.NewStream(path, c.turns, func() (datasets.History, error) {
			again, err := readBEAMChat(id, path, flaws{})
			return datasets.History{Turns: again.turns}, err
		})
	}
	err = datasets.ReadJSON(filepath.Join(folder, "probing_questions", "probing_questions.json"), func(file map[string][]beamQuestion) error {
		for _, ability := range slices.Sorted(maps.Keys(file)) {
			for i, q := range file[ability] {
				asked, err := q.asCase(ability)
				if err != nil {
					return fmt.Errorf("%s[%d] %w", ability, i, err)
				}
				asked.ID = fmt.Sprint(id, ":", ability, ":", i)
				asked.Gold.Turns = flawed.evidence(asked.ID, q.Evidence, c.ids)
				sample.Cases = append(sample.Cases, asked)
			}
		}
		if len(sample.Cases) == 0 {
			return errors.New("the file holds no questions")
		}
		return nil
	})
	return sample, err
}

// A beamChat is one whose batches are being read. Each batch is a session.
type beamChat struct {
	id       string
	turns    []memory.Turn
	ids      datasets.IDs
	sessions int
	flawed   flaws
}

type beamMessage struct {
	ID      json.Number `json:"id"`
	Role    memory.Role `json:"role"`
	Content string      `json:"content"`
	Day     string      `json:"time_anchor"`
}

func readBEAMChat(id, path string, flawed flaws) (*beamChat, error) {
	c := &beamChat{id: id, ids: datasets.IDs{}, flawed: flawed}
	err := datasets.ReadJSON(path, c.addEntry)
	if err == nil && len(c.turns) == 0 {
		err = fmt.Errorf("%s holds no messages", path)
	}
	return c, err
}

// addEntry reads a batch or, in the largest size, a plan's list of batches.
func (c *beamChat) addEntry(entry map[string]json.RawMessage) error {
	if entry["turns"] != nil {
		var exchanges [][]beamMessage
		if err := input.Unmarshal(entry["turns"], &exchanges, "the entry"); err != nil {
			return fmt.Errorf("turns: %w", err)
		}
		return c.addBatch(slices.Concat(exchanges...))
	}
	for _, key := range sortNumbered(slices.Collect(maps.Keys(entry))) {
		var batches []map[string]json.RawMessage
		if !strings.HasPrefix(key, "plan") || json.Unmarshal(entry[key], &batches) != nil {
			return errors.New(`expected a batch with "turns", or a plan with a list of batches`)
		}
		for _, batch := range batches {
			if err := c.addEntry(batch); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}

// mark matches the generator's note of the part of its plan that a message is
// from. The assistant sometimes echoes it.
var mark = regexp.MustCompile(`\s*->->(?: *[\w/]+ *, *[\w/]+\)?| *\d+)?`)

func (c *beamChat) addBatch(messages []beamMessage) error {
	c.sessions++
	var day time.Time
	for i, m := range messages {
		if m.ID == "" || m.Role != memory.User && m.Role != memory.Assistant {
			return fmt.Errorf("message %d of the batch needs an id, and the role user or assistant", i+1)
		}
		if m.Day != "" {
			var err error
			if day, err = time.Parse("January-2-2006", strings.TrimSpace(m.Day)); err != nil {
				c.flawed.add("a batch whose time_anchor is no day is left undated", c.id, m.Day)
			}
		}
		id := c.ids.Add(m.ID.String())
		if id != m.ID.String() {
			c.flawed.add("a message id is used again, and evidence is taken to mean its first use", c.id, m.ID.String())
		}
		c.turns = append(c.turns, memory.Turn{
			ID: id, Session: fmt.Sprint("batch_", c.sessions), Speaker: string(m.Role), Role: m.Role,
			Text: mark.ReplaceAllString(m.Content, ""), At: day,
		})
	}
	return nil
}

// A beamQuestion has its gold under one of five keys, by ability.
type beamQuestion struct {
	Question   string         `json:"question"`
	Answer     datasets.Texts `json:"answer"`
	Ideal      datasets.Texts `json:"ideal_answer"`
	Response   datasets.Texts `json:"ideal_response"`
	Summary    datasets.Texts `json:"ideal_summary"`
	Compliance datasets.Texts `json:"expected_compliance"`
	Why        string         `json:"why_unanswerable"`
	Rubric     datasets.Texts `json:"rubric"`
	Evidence   datasets.Texts `json:"source_chat_ids"`
}

func (q beamQuestion) asCase(ability string) (datasets.Case, error) {
	c := datasets.Case{Question: memory.Question{Text: strings.TrimSpace(q.Question), Asker: string(memory.User)}}
	c.Gold = datasets.Gold{Category: datasets.Category{ID: ability}, Labels: []string(q.Rubric)}
	if ability == abstention {
		c.Gold.Unanswerable, c.Gold.Why = true, q.Why
	} else {
		c.Gold.Answer = cmp.Or(q.Answer.String(), q.Ideal.String(), q.Response.String(), q.Summary.String(), q.Compliance.String(), q.Rubric.String())
	}
	switch {
	case !slices.Contains(abilities, ability):
		return c, fmt.Errorf("is of no ability; they are %s", strings.Join(abilities, ", "))
	case c.Question.Text == "" || q.Rubric.String() == "":
		return c, errors.New("needs a question and a rubric")
	}
	return c, nil
}

//go:embed prompts/judge-beam*
var beamPrompts embed.FS

// lists are a rubric's events and an answer's items, each by its number from 1.
type lists struct{ Events, Items map[int]string }

// A matching gives, for each item of an answer, the number of its event or 0.
type matching struct{ Events []int }

func (m matching) Check(in lists) error {
	if len(m.Events) != len(in.Items) || slices.ContainsFunc(m.Events, func(n int) bool { return n < 0 || n > len(in.Events) }) {
		return fmt.Errorf("events must hold %d numbers, each from 0 to %d", len(in.Items), len(in.Events))
	}
	return nil
}

var (
	linePrompt  = judge.NewScorePrompt(beamPrompts, "beam", 0, 0.5, 1) // its gold is one line of the rubric
	matchPrompt = model.NewPrompt[lists, matching](beamPrompts, model.Spec{
		Name: "judge-beam-order", Role: "judge", MaxTokens: 1000,
		Schema: `{"type":"object","properties":{"events":{"type":"array","items":{"type":"integer"}}},"required":["events"]}`,
	})
)

func judgeBEAMByChat(ctx context.Context, caller model.Caller, c datasets.Case, answer string) (datasets.Verdict, error) {
	rubric, _ := c.Gold.Labels.([]string)
	if c.Gold.Category.ID == ordering {
		m, _, err := matchPrompt.Run(ctx, caller, lists{numbered(rubric), numbered(items(answer))})
		if err != nil {
			return datasets.Verdict{}, err
		}
		return byOrder(len(rubric), m.Events), nil
	}
	return byLines(rubric, func(line string, _ int) (float64, error) {
		verdict, err := linePrompt.Judge(ctx, caller, datasets.Case{Question: c.Question, Gold: datasets.Gold{Answer: line}}, answer, "")
		return lo.FromPtr(verdict.Credit), err
	})
}

func numbered(list []string) map[int]string {
	return lo.AssociateI(list, func(text string, i int) (int, string) { return i + 1, text })
}

// preamble is how a rubric's line begins, before what it asks for.
var preamble = regexp.MustCompile(`^[^:]*\bshould \w+:\s*`)

// judgeBEAMLocally treats each line of the rubric as a gold answer, which is met or not.
func judgeBEAMLocally(ctx context.Context, c datasets.Case, answer string) (datasets.Verdict, error) {
	rubric, _ := c.Gold.Labels.([]string)
	rule := judge.Whole
	switch c.Gold.Category.ID {
	case abstention:
		return judge.Local{}.Judge(ctx, c, answer)
	case ordering:
		return byOrder(len(rubric), matchByWords(rubric, items(answer))), nil
	case instruction, preference: // their lines describe a reply
		rule = judge.Preference
	}
	return byLines(rubric, func(line string, _ int) (float64, error) {
		c.Gold.Answer = preamble.ReplaceAllString(line, "")
		verdict, err := rule.Judge(ctx, c, answer)
		return fitted.Flag(verdict.Correct), err
	})
}

// byLines gives an answer the mean of its scores on the rubric's lines.
func byLines(rubric []string, score func(line string, i int) (float64, error)) (datasets.Verdict, error) {
	scores, err := lo.MapErr(rubric, score)
	if err != nil {
		return datasets.Verdict{}, err
	}
	mean := lo.Mean(scores)
	return datasets.Verdict{Correct: mean >= 0.5, Credit: &mean, Reason: fmt.Sprint("the rubric's lines score ", scores)}, nil
}

// separators part an answer's items: by lines if it has several, else by their numbers, and so on.
var separators = []*regexp.Regexp{
	regexp.MustCompile(`\n`), regexp.MustCompile(`(?:^[^:]*:\s+|^|\s)\(?\d{1,2}[.)]\s`), regexp.MustCompile(`;|\.\s`), regexp.MustCompile(`,`),
}

func items(answer string) (list []string) {
	for _, separator := range separators {
		list = slices.DeleteFunc(separator.Split(answer, -1), func(item string) bool { return strings.TrimSpace(item) == "" })
		if len(list) > 1 {
			break
		}
	}
	return list
}

// matchByWords gives each item the free event of which it has most words, if that is half or more.
func matchByWords(events, items []string) []int {
	matches := make([]int, len(items))
	for i, item := range items {
		words, best := english.Terms(item), 0.0
		for n, event := range events {
			if share := judge.Recall(english.Terms(event), words, len(words)); share >= 0.5 && share > best && !slices.Contains(matches[:i], n+1) {
				matches[i], best = n+1, share
			}
		}
	}
	return matches
}

// byOrder scores an answer, given the event of each of its items, by Kendall's
// tau-b moved to 0 to 1. The two rankings cover all events and all items that are
// no event or repeat one. Whatever a ranking lacks is tied for its last place.
func byOrder(events int, matches []int) datasets.Verdict {
	last := events + len(matches)
	gold, given := lo.Range(events), slices.Repeat([]int{last}, events)
	for place, n := range matches {
		if n > 0 && given[n-1] == last {
			given[n-1] = place
		} else {
			gold, given = append(gold, last), append(given, place)
		}
	}
	credit := (tauB(gold, given) + 1) / 2
	// A random order of the right events scores a half, so more is asked here.
	return datasets.Verdict{Correct: credit >= 0.75, Credit: &credit, Reason: fmt.Sprint("its items are the events ", matches)}
}

// tauB is 1 for a single item, which cannot be out of order.
func tauB(a, b []int) float64 {
	var agreement, untiedA, untiedB int
	for i := range a {
		for j := range i {
			x, y := cmp.Compare(a[i], a[j]), cmp.Compare(b[i], b[j])
			agreement, untiedA, untiedB = agreement+x*y, untiedA+x*x, untiedB+y*y
		}
	}
	if len(a) == 1 {
		return 1
	}
	return float64(agreement) / math.Sqrt(float64(max(1, untiedA*untiedB)))
}
