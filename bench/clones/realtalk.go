package clones

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// RealTalk returns the entry of REALTALK (Lee et al., arXiv 2502.13270): real
// people's messages over 21 days. Only the turns and the questions are read. The
// events that the files list for each session are annotations, so they are left out.
func RealTalk() datasets.Benchmark {
	return datasets.Benchmark{
		Name: "REALTALK", Categories: realtalkCategories,
		Recognise: func(s datasets.Source) bool { return len(realtalkChats(s)) > 0 },
		Read:      readRealTalk,
		// No licence is stated, so none of the data is part of this repository.
		Downloads: []datasets.Download{
			datasets.FromGitHub("realtalk", "danny911kr/REALTALK", "b903e06a9770bf4e5fe9018c3e132889666d3b4a", `data/Chat_[^/]+\.json`),
		},
		Chat: judge.NewScorePrompt(realtalkPrompts, "realtalk").ByRules(nil), Prompts: realtalkPrompts,
	}
}

// realtalkCategories tell F1 what LoCoMo's first three do, as the benchmark's scorer is LoCoMo's.
var realtalkCategories = []datasets.Category{
	{ID: "1", Name: "multi-hop", List: true},
	{ID: "2", Name: "temporal"},
	{ID: "3", Name: "commonsense", Explained: true},
}

var (
	turnKey    = regexp.MustCompile(`[{,]\s*"clean_text"\s*:`)
	sessionKey = regexp.MustCompile(`^session_\d+$`)
	// citation forgives stray spaces, a semicolon and a lost D.
	citation = regexp.MustCompile(`(\d+)\s*[:;]\s*(\d+)`)
)

// realtalkChats returns the files of a clone or of its data folder, or the one that is named.
func realtalkChats(s datasets.Source) []string {
	if turnKey.Match(s.Head()) {
		return []string{s.Path}
	}
	return glob(s.Path, "data/Chat_*_*_*.json", "Chat_*_*_*.json")
}

// A realtalkFile is one chat, with a key for each session.
type realtalkFile map[string]json.RawMessage

func readRealTalk(_ context.Context, s datasets.Source) (*datasets.Data, error) {
	data, flawed := new(datasets.Data), flaws{}
	for _, path := range realtalkChats(s) {
		id, _, _ := strings.Cut(filepath.Base(path), ".json")
		err := datasets.ReadJSON(path, func(f realtalkFile) error {
			sample, ids := datasets.Sample{ID: id}, datasets.IDs{}
			if err := f.addTurns(&sample, ids); err != nil {
				return err
			}
			if err := f.addCases(&sample, ids, flawed); err != nil {
				return err
			}
			if speaker, name := otherName(sample); name != "" {
				for i, t := range sample.Turns {
					if t.Speaker == speaker {
						sample.Turns[i].Speaker = name
					}
				}
				data.Warnings = append(data.Warnings, fmt.Sprintf("the speaker %s of %s is stored as %s, the name that its questions use", speaker, id, name))
			}
			data.Samples = append(data.Samples, sample)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	data.Warnings = append(data.Warnings, flawed.warnings()...)
	return data, nil
}

func (f realtalkFile) addTurns(sample *datasets.Sample, ids datasets.IDs) error {
	capitalise := cases.Title(language.English, cases.NoLower)
	for _, session := range sortNumbered(slices.Collect(maps.Keys(f))) {
		if !sessionKey.MatchString(session) {
			continue
		}
		var messages []struct {
			ID      string `json:"dia_id"`
			Speaker string `json:"speaker"`
			Text    string `json:"clean_text"`
			Caption string `json:"blip_caption"`
			Time    string `json:"date_time"`
		}
		if err := input.Unmarshal(f[session], &messages, "the entry"); err != nil {
			return fmt.Errorf("%s: %w", session, err)
		}
		for i, m := range messages {
			at, err := time.Parse("2.1.2006, 15:04:05", m.Time)
			if err != nil || m.ID == "" || m.Speaker == "" {
				return fmt.Errorf("%s[%d] needs a dia_id, a speaker and a date_time such as 29.12.2023, 22:42:04", session, i)
			}
			sample.Turns = append(sample.Turns, memory.Turn{
				ID: ids.Add(m.ID), Session: session, Speaker: capitalise.String(strings.TrimSpace(m.Speaker)), Text: m.Text, Caption: m.Caption, At: at,
			})
		}
	}
	if len(sample.Turns) == 0 {
		return errors.New("the chat has no turns: expected them under session_1 and so on")
	}
	return nil
}

func (f realtalkFile) addCases(sample *datasets.Sample, turns datasets.IDs, flawed flaws) error {
	var questions []struct {
		Question string         `json:"question"`
		Answer   datasets.Texts `json:"answer"`
		Category datasets.Texts `json:"category"`
		Evidence datasets.Texts `json:"evidence"`
	}
	if err := input.Unmarshal(f["qa"], &questions, "the entry"); f["qa"] != nil && err != nil {
		return fmt.Errorf("qa: %w", err)
	}
	if len(questions) == 0 {
		return errors.New("the chat has no questions: expected them under qa")
	}
	for i, q := range questions {
		c := datasets.Case{ID: fmt.Sprint(sample.ID, ":", i), Question: memory.Question{Text: strings.TrimSpace(q.Question)}}
		category := slices.IndexFunc(realtalkCategories, func(c datasets.Category) bool { return c.ID == q.Category.String() })
		if c.Question.Text == "" || q.Answer == nil || category < 0 {
			return fmt.Errorf("qa[%d] needs a question, an answer and a category from 1 to 3", i)
		}
		if q.Answer.String() == "" {
			flawed.add(flawBlankAnswer, sample.ID, q.Question)
			continue
		}
		c.Gold = datasets.Gold{Answer: q.Answer.String(), Category: realtalkCategories[category], Turns: flawed.evidence(c.ID, cited(q.Evidence), turns)}
		sample.Cases = append(sample.Cases, c)
	}
	return nil
}

// cited returns the IDs in each entry of evidence, or the entry itself if it has none.
func cited(evidence []string) (ids []string) {
	for _, entry := range evidence {
		matches := citation.FindAllStringSubmatch(entry, -1)
		if len(matches) == 0 {
			ids = append(ids, entry)
		}
		for _, m := range matches {
			ids = append(ids, "D"+m[1]+":"+m[2])
		}
	}
	return ids
}

// innerName matches a capitalised word that does not begin its sentence.
var innerName = regexp.MustCompile(`[\pL,] (\p{Lu}\p{Ll}+)`)

// otherName finds a speaker whom the questions call something else: fewer than a
// fifth of them name that speaker, and more use a name that is no speaker's. It
// reads no gold, and does not guess between two such speakers.
func otherName(s datasets.Sample) (speaker, name string) {
	uses := map[string]int{}
	for _, c := range s.Cases {
		for _, m := range innerName.FindAllStringSubmatch(c.Question.Text, -1) {
			uses[m[1]]++
		}
	}
	often, unnamed := max(2, len(s.Cases)/5), []string{}
	for _, speaker := range lo.Uniq(lo.Map(s.Turns, func(t memory.Turn, _ int) string { return t.Speaker })) {
		count := 0
		for _, word := range strings.Fields(speaker) {
			count += uses[word]
			delete(uses, word)
		}
		if count < often {
			unnamed = append(unnamed, speaker)
		}
	}
	name = lo.MaxBy(slices.Sorted(maps.Keys(uses)), func(a, b string) bool { return uses[a] > uses[b] })
	if len(unnamed) != 1 || uses[name] < often {
		return "", ""
	}
	return unnamed[0], name
}

//go:embed prompts/judge-realtalk*
var realtalkPrompts embed.FS
