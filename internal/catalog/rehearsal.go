package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems"
)

// This file asks the real strategy with stand-ins for the models: to see that what the
// user sets takes effect or is refused, and to say what a run would cost.

// A recordingChat makes up replies in one role, and notes the role and the prompt in seen.
type recordingChat struct {
	role   string
	choice int // of any that a reply offers, such as the tier
	seen   *sync.Map
}

func (recordingChat) Name() string { return "rehearsal" }

func (c recordingChat) Complete(_ context.Context, req model.Request) (model.Reply, error) {
	c.seen.Store(req.Prompt+".tmpl", c.role)
	return (&filler{words: []string{"garden"}, choice: c.choice}).reply(req, 1), nil
}

// consulted returns the roles that the plan may call, local or not, and the templates that its chat
// models may be sent. It asks the real strategy a question under each verdict, with a stand-in
// for every model and the memory. Its error is that of a template which cannot be rendered.
func (p *Plan) consulted(ctx context.Context) (roles, templates []string, err error) {
	var seen sync.Map
	found := 0
	endless := memory.RetrieverFunc(func(context.Context, memory.Query) (evidence []memory.Evidence, _ error) {
		for range 10 {
			found++
			turn := memory.Turn{ID: fmt.Sprint(found), Speaker: "Imre", Text: fmt.Sprint("I have a garden, number ", found)}
			evidence = append(evidence, memory.Evidence{ID: turn.ID, Turns: []memory.Turn{turn}, Position: found, Score: 1})
		}
		return evidence, nil
	})
	const tiers = 4
	hasAnswerer := p.system().Answerer != nil && p.strategy() == strategyOnce && !p.Iris.NoAnswer
	for choice := 0; choice < tiers && !hasAnswerer; choice++ { // a system's own code may reach a server
		parts := systems.Parts{Config: p.config(p.System)}
		parts.Roles, parts.OneCall = map[string]model.Caller{}, p.oneCall()
		for _, role := range chatRoles {
			parts.Roles[role] = model.Caller{Chat: recordingChat{role, choice, &seen}, Overrides: p.overrides}
		}
		standIns := parts.WithChat(iris.Roles{})
		if !p.prompted("assess") { // it may leave the next query to the refiner
			standIns.Assessor = combiningAssessor{standIns.Assessor, false}
		}
		strategy, err := p.strategyWith(parts, standIns)
		if err == nil {
			_, err = strategy(ctx, endless, memory.Question{Text: "What is in the garden?"})
		}
		if model.IsFatal(err) {
			return nil, nil, err
		}
	}
	roles = slices.Clone(p.system().Roles)
	if hasAnswerer {
		roles = append(roles, "answer")
	}
	if hasAnswerer && p.system().Prompts == nil {
		seen.Store("answer.tmpl", "answer") // it can only pass the question on to the usual answerer
	} else if p.system().Prompts != nil && slices.ContainsFunc(roles, p.prompted) {
		hashes, _ := model.PromptHashes(nil, p.system().Prompts) // NewPlan has read them
		templates = slices.Collect(maps.Keys(hashes))
	}
	for template, role := range seen.Range {
		if roles = append(roles, role.(string)); p.prompted(role.(string)) {
			templates = append(templates, template.(string))
		}
	}
	return roles, templates, nil
}

// effects says, of each thing that the user set, why it has no effect, or "" if it has one.
type effects map[string]string

// note records a setting of one plan. An effect in any plan is enough.
func (e effects) note(setting string, effective bool, otherwise string) {
	if effective {
		e[setting] = ""
	} else if _, known := e[setting]; !known {
		e[setting] = otherwise
	}
}

func (e effects) faults() (faults []string) {
	for _, setting := range slices.Sorted(maps.Keys(e)) {
		if e[setting] != "" {
			faults = append(faults, setting+" has no effect, since "+e[setting])
		}
	}
	return faults
}

// noteRoles notes the models, samplings and prompts of a plan's chat roles.
func (e effects) noteRoles(ctx context.Context, p *Plan) error {
	if p.Roles == (Roles{}) && p.Sampling == (model.Sampling{}) && len(p.edited) == 0 {
		return nil
	}
	called, templates, err := p.consulted(ctx)
	if err != nil {
		return err
	}
	chats := func(role string) bool { return slices.Contains(called, role) && p.prompted(role) }
	for i, role := range p.Roles.all() {
		name := allRoles[i]
		if name != "embed" && role.namesModel() && role.Model != Local && role.Provider != Local {
			e.note(strings.TrimSpace("the "+name+" role's model "+role.Model), slices.Contains(called, name), "this system, with these settings, never calls that role")
		}
		if role.Sampling != (model.Sampling{}) {
			e.note(fmt.Sprintf("%s for the %s role", role.Sampling, name), chats(name), "no chat model is called in that role")
		}
	}
	if p.Sampling != (model.Sampling{}) {
		e.note(p.Sampling.String(), slices.ContainsFunc(chatRoles, chats), "no chat model is called")
	}
	for _, name := range p.edited {
		e.note(fmt.Sprintf("the edit of %s in %s", name, p.Prompts), slices.Contains(templates, name), "no chat model is sent that prompt; --role-model gives a local role a model")
	}
	return nil
}

// noteConstants notes those of a plan's loop, search and systems.
func (e effects) noteConstants(p *Plan) {
	for _, f := range p.departures() {
		setting := fmt.Sprintf("%s=%v", f.key, f.value)
		if group, name, _ := strings.Cut(f.key, "."); group == "iris" {
			e.note(setting, p.strategy() == strategyIris || slices.Contains([]string{"top_k", "context_tokens", "no_answer", "single_pass"}, name), "only --strategy iris has a loop")
		} else {
			e.note(setting, group == "search" && p.system().UsesSearch || group == configKey(p.System), "it is no setting of the system "+p.System)
		}
	}
}

// checkEffects refuses a model, a sampling or a prompt that no run would use. A constant
// only gets a warning, as one script or file often holds those of several systems.
func checkEffects(ctx context.Context, plans []*Plan) error {
	ofRoles, ofConstants := effects{}, effects{}
	for _, p := range plans {
		if err := ofRoles.noteRoles(ctx, p); err != nil {
			return AsUsage(err)
		}
		ofConstants.noteConstants(p)
	}
	if faults := ofRoles.faults(); len(faults) > 0 {
		return Usagef("%s", faults[0])
	}
	plans[0].Warnings = append(plans[0].Warnings, ofConstants.faults()...)
	return nil
}

// An Estimate is the usage to expect if every question is settled in its first
// round, and if every one takes all its rounds. It is made by rehearsing: the
// system is built and asked in a scratch folder, with models that only count
// their requests and make up their replies.
type Estimate struct {
	Least, Most *model.Meter
	built       map[string]bool // the files whose building is counted already
}

// NewEstimate returns an estimate of nothing.
func NewEstimate(prices model.Prices) *Estimate {
	return &Estimate{model.NewMeter(prices), model.NewMeter(prices), map[string]bool{}}
}

// Certain returns a context whose calls count towards both the least and the most.
func (e *Estimate) Certain(ctx context.Context) context.Context {
	return model.WithMeter(model.WithMeter(ctx, e.Least), e.Most)
}

// So many questions of a conversation stand for all of them, and so many
// conversations where each question has one of its own.
const questionsRehearsed, historiesRehearsed = 8, 20

// Estimate counts in e the building of the memories that do not exist yet, and the
// asking of their questions. The models must be a dry run's. It leaves no file.
func (m *Models) Estimate(ctx context.Context, w Work, e *Estimate) error {
	samples := w.Mine
	if run.SideBySide(samples) {
		samples = spread(samples, historiesRehearsed)
	}
	for _, p := range w.Plans {
		ms, err := m.memories(ctx, p, w, ToAdd)
		for i := 0; i < len(samples) && len(p.hostedRoles()) > 0 && err == nil; i++ {
			untilNext := (i+1)*len(w.Mine)/len(samples) - i*len(w.Mine)/len(samples)
			err = e.rehearse(ctx, ms, samples[i], float64(untilNext))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// spread returns at most n items, evenly spaced.
func spread[T any](items []T, n int) []T {
	chosen := make([]T, min(n, len(items)))
	for i := range chosen {
		chosen[i] = items[i*len(items)/len(chosen)]
	}
	return chosen
}

// rehearse counts one sample, which stands for weight of them.
func (e *Estimate) rehearse(ctx context.Context, ms *memories, sample datasets.Sample, weight float64) error {
	history, err := sample.History()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "iris-dry-run-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	p, parts, f := ms.plan, ms.parts, ms.files[sample.ID]
	open := p.system().Open
	if p.system().Server != nil || p.system().UpperBound {
		open, f = systems.OpenBM25, &file{}
	}
	parts.Embedder, parts.Search.MinCosine = f.embedder, -1
	if parts.Embedder == nil && p.storeEmbeds() && p.roles["embed"].Model != none {
		parts.Embedder = randomEmbedder{endpoint{Provider: Local}}
	}
	var strategy memory.Strategy // which changes while the store is open
	parts.Strategy = func(ctx context.Context, r memory.Retriever, q memory.Question) (memory.Answer, error) {
		return strategy(ctx, r, q)
	}
	store, err := open(ctx, filepath.Join(dir, "scratch"+databaseExt), parts)
	if err != nil {
		return err
	}
	defer func() { _ = store.Close() }()
	building := model.NewMeter(nil)
	if err := store.Add(model.WithMeter(ctx, building), history.Turns); err != nil {
		return err
	}
	if !e.built[f.path] {
		e.built[f.path] = true
		writing, embedding := ms.leftToBuild(ctx, f)
		for _, u := range building.Usage() {
			share := writing
			if u.Role == model.EmbedRole {
				share = embedding
			}
			addTimes(e.Least, u, share*weight)
			addTimes(e.Most, u, share*weight)
		}
	}
	cases := spread(sample.Cases, questionsRehearsed)
	for total, rounds := range map[*model.Meter]int{e.Least: 1, e.Most: p.Iris.MaxIterations} {
		r, meter := rehearsal{parts.WithChat(parts.LocalRoles()), rounds}, model.NewMeter(nil)
		strategy, err = p.strategyWith(parts, iris.Roles{Entities: r, Assessor: r, Refiner: r, Reasoner: r.Reasoner, Answerer: r.Answerer})
		for i := 0; i < len(cases) && err == nil; i++ {
			_, err = systemOf(store, strategy).Ask(model.WithMeter(ctx, meter), cases[i].Question)
		}
		if err != nil {
			return err
		}
		for _, u := range meter.Usage() {
			addTimes(total, u, weight*float64(len(sample.Cases)*p.Repeats)/float64(len(cases)))
		}
	}
	return nil
}

// leftToBuild returns the shares of a build's chat calls and embeddings that a file still needs.
func (ms *memories) leftToBuild(ctx context.Context, f *file) (writing, embedding float64) {
	if _, err := os.Stat(f.path); ms.work.Rebuild || err != nil {
		return 1, 1
	}
	info, err := lacemem.Inspect(ctx, f.path)
	switch {
	case err != nil || f.builder != "": // only our own LaceMem databases tell how far they have got
		return 0, 0
	case info.Turns == 0:
		return 1, 1
	}
	writing = float64(info.Unextracted) / float64(info.Turns)
	return writing, max(writing, float64(info.Unembedded)/float64(info.Turns+info.Tuples))
}

func addTimes(total *model.Meter, u model.Usage, times float64) {
	scale := func(n int) int { return int(math.Round(float64(n) * times)) }
	if times > 0 {
		total.Add(model.Usage{Role: u.Role, Model: u.Model, Calls: max(1, scale(u.Calls)), Tokens: model.Tokens{Input: scale(u.Tokens.Input), Output: scale(u.Tokens.Output)}})
	}
}

// A rehearsal lets the roles do their work, and then overrules their verdicts,
// so that a question takes the given number of rounds.
type rehearsal struct {
	iris.Roles
	rounds int
}

// FindEntities finds none, as a made-up one would be missing from the evidence.
func (r rehearsal) FindEntities(ctx context.Context, q memory.Question) ([]string, error) {
	_, err := r.Entities.FindEntities(ctx, q)
	return nil, err
}

func (r rehearsal) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	v, err := r.Assessor.Assess(ctx, s)
	v.Tier, v.Confidence, v.Support, v.Gap, v.Missing = memory.Exact, 1, 1, "", ""
	v.Searches = nil
	switch {
	case s.Round < r.rounds:
		v.Tier, v.Missing = memory.Partial, "more"
		if s.Config.CombineCalls {
			v.Searches = []iris.Search{{Move: memory.MovePart, Text: s.Queries[len(s.Queries)-1] + " more"}}
		}
	case r.rounds > 1:
		v.Tier = memory.Inferrable // which calls for a chain as well
	}
	return v, err
}

func (r rehearsal) Refine(ctx context.Context, s iris.State) (iris.Refinement, error) {
	_, err := r.Refiner.Refine(ctx, s)
	return iris.Refinement{Query: s.Queries[len(s.Queries)-1] + " more"}, err
}

// A randomEmbedder stands in for an embedder. With its vectors a search fills its top-k,
// as with real ones, which keywords alone would not.
type randomEmbedder struct{ endpoint }

func (randomEmbedder) Name() string { return "noise" }

func (e randomEmbedder) Embed(ctx context.Context, _ model.Purpose, texts []string) ([][]float32, error) {
	const width, component = 64, 0.125 // of unit length
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		bits := sha256.Sum256([]byte(text))
		for n := range width {
			vectors[i] = append(vectors[i], component*(float32(bits[n/8]>>(n%8)&1)*2-1))
		}
	}
	if e.Provider != Local {
		tokens := model.Tokens{Input: english.EstimateTokens(strings.Join(texts, " "))}
		model.Record(ctx, model.Usage{Role: model.EmbedRole, Model: e.Model, Calls: 1, Tokens: tokens})
	}
	return vectors, nil
}

// A countingChat stands in for a chat model.
type countingChat struct {
	name string
	seen *sync.Map // if set, a request that is repeated counts once
}

func (c countingChat) Name() string { return c.name }

// Complete guesses that a reply takes a quarter of its room, and at most half as much as the request.
func (c countingChat) Complete(ctx context.Context, req model.Request) (reply model.Reply, err error) {
	tokens := model.Tokens{Input: english.EstimateTokens(req.System + req.User + string(req.Schema))}
	tokens.Output = min(req.MaxTokens/4, tokens.Input/2)
	repeated := false
	if c.seen != nil {
		_, repeated = c.seen.LoadOrStore(req.System+req.User, true)
	}
	if !repeated {
		model.Record(ctx, model.Usage{Role: req.Role, Model: c.name, Calls: 1, Tokens: tokens})
	}
	// The request's own words make a reply that a search can find. A judge's must be a verdict.
	for _, f := range []*filler{{words: english.Words(req.User)}, {words: []string{"yes"}}} {
		reply = f.reply(req, tokens.Output)
		if req.Accept == nil || req.Accept(reply) == nil {
			return reply, nil
		}
	}
	err = fmt.Errorf("a dry run cannot make up a reply that the prompt %s accepts", req.Prompt)
	if req.Role == "judge" { // no later request depends on a verdict
		return reply, err
	}
	return reply, model.Fatal(err)
}

// A replySchema is the part of a JSON Schema that a made-up reply follows.
type replySchema struct {
	Type       any // a name or a list of them
	Properties map[string]replySchema
	Items      *replySchema
	Enum       []any
}

// A filler makes up values. It takes its words from the end, and counts up for whole numbers.
type filler struct {
	words        []string
	choice       int // which of a list of choices it takes
	taken, count int
}

func (f *filler) reply(req model.Request, tokens int) model.Reply {
	var schema replySchema
	if json.Unmarshal(req.Schema, &schema) != nil { // without one, the reply is plain text
		return model.Reply{Text: fmt.Sprint(f.fill(schema, tokens))}
	}
	text, _ := json.Marshal(f.fill(schema, tokens)) // of maps, lists and plain values
	return model.Reply{Text: string(text)}
}

// itemTokens is a guess at the size of one item of a list in a reply.
const itemTokens = 80

// fill returns a value of about so many tokens.
func (f *filler) fill(s replySchema, tokens int) any {
	kind := fmt.Sprint(s.Type)
	switch {
	case len(s.Enum) > 0:
		return s.Enum[f.choice%len(s.Enum)]
	case len(s.Properties) > 0:
		object := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
			object[key] = f.fill(s.Properties[key], tokens/len(s.Properties))
		}
		return object
	case s.Items != nil:
		list := make([]any, max(2, tokens/itemTokens))
		for i := range list {
			list[i] = f.fill(*s.Items, tokens/len(list))
		}
		return list
	case strings.Contains(kind, "boolean"):
		return false
	case strings.Contains(kind, "integer"):
		f.count++
		return f.count
	case strings.Contains(kind, "number"):
		return 1
	}
	words := make([]string, min(len(f.words), max(1, tokens*3/4)))
	for i := range words {
		words[i] = f.words[len(f.words)-1-f.taken%len(f.words)]
		f.taken++
	}
	return strings.Join(words, " ")
}
