package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems"
)

// This file sees that what the user sets for a chat role takes effect, or is refused.

// prompted reports whether a chat model fills a role, rather than rules or an outside program.
func (p *Plan) prompted(role string) bool {
	return p.roles[role].Provider != Local && !p.roles[role].isOutside()
}

// hasOwn reports whether the user gave a role a model, a sampling or a prompt of its own.
func (p *Plan) hasOwn(role string) bool {
	return *p.Roles.all()[slices.Index(allRoles, role)] != Role{} || slices.Contains(p.edited, role+".tmpl")
}

// oneCall reports whether the answering model also judges the evidence, in the same call.
func (p *Plan) oneCall() bool {
	return p.Iris.CombineCalls && p.strategy() == strategyIris && !p.Iris.SinglePass && p.prompted("assess") && p.prompted("answer") &&
		p.SmallModel == "" && p.env.Get(python.ModelVariable) == "" && !slices.ContainsFunc(foldedRoles, p.hasOwn)
}

// calledApart reports whether a role gets a call of its own although the settings
// fold it into the call of another. It does once the user gives it anything of its own.
func (p *Plan) calledApart(role, foldedInto string) bool {
	return p.hasOwn(role) && p.Iris.CombineCalls && p.strategy() == strategyIris && p.prompted(foldedInto)
}

// A combiningAssessor overrules the loop on whether the verdict is to carry the next query.
type combiningAssessor struct {
	iris.Assessor
	combine bool
}

func (a combiningAssessor) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	s.Config.CombineCalls = a.combine
	return a.Assessor.Assess(ctx, s)
}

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
	ownAnswerer := p.system().Answerer != nil && p.strategy() == strategyOnce && !p.Iris.NoAnswer
	for choice := 0; choice < tiers && !ownAnswerer; choice++ { // a system's own code may reach a server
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
	if ownAnswerer {
		roles = append(roles, "answer")
	}
	if ownAnswerer && p.system().Prompts == nil {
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

// effects says, of each thing that the user set for the chat roles, why it has no effect, or "" if it has one.
func (p *Plan) effects(ctx context.Context) (map[string]string, error) {
	why := map[string]string{}
	if p.Roles == (Roles{}) && p.Sampling == (model.Sampling{}) && len(p.edited) == 0 {
		return why, nil
	}
	called, templates, err := p.consulted(ctx)
	unless := func(effective bool, setting, reason string) {
		if why[setting] = reason; effective {
			why[setting] = ""
		}
	}
	chats := func(role string) bool { return slices.Contains(called, role) && p.prompted(role) }
	for i, role := range p.Roles.all() {
		name := allRoles[i]
		if name != "embed" && role.namesModel() && role.Model != Local && role.Provider != Local {
			unless(slices.Contains(called, name), strings.TrimSpace("the "+name+" role's model "+role.Model), "this system, with these settings, never calls that role")
		}
		if role.Sampling != (model.Sampling{}) {
			unless(chats(name), fmt.Sprintf("%s for the %s role", role.Sampling, name), "no chat model is called in that role")
		}
	}
	if p.Sampling != (model.Sampling{}) {
		unless(slices.ContainsFunc(chatRoles, chats), p.Sampling.String(), "no chat model is called")
	}
	for _, name := range p.edited {
		unless(slices.Contains(templates, name), fmt.Sprintf("the edit of %s in %s", name, p.Prompts), "no chat model is sent that prompt; --role-model gives a local role a model")
	}
	return why, err
}

// unusedConstants is [Plan.effects] for the constants of a loop, a search or a system that is not in use.
func (p *Plan) unusedConstants(context.Context) (map[string]string, error) {
	why := map[string]string{}
	for _, f := range p.departures() {
		setting := fmt.Sprintf("%s=%v", f.key, f.value)
		switch group, name, _ := strings.Cut(f.key, "."); {
		case group == "iris" && p.strategy() != strategyIris && !slices.Contains([]string{"top_k", "context_tokens", "no_answer", "single_pass"}, name):
			why[setting] = "only --strategy iris has a loop"
		case group == "search" && !p.system().LaceMem, p.Configs[group] != nil && group != configKey(p.System):
			why[setting] = "it is no setting of the system " + p.System
		default:
			why[setting] = ""
		}
	}
	return why, nil
}

// withoutEffect lists the settings that have an effect in none of the plans that have them.
func withoutEffect(ctx context.Context, plans []*Plan, effects func(*Plan, context.Context) (map[string]string, error)) (faults []string, _ error) {
	why := map[string]string{}
	for _, p := range plans {
		ofPlan, err := effects(p, ctx)
		if err != nil {
			return nil, err
		}
		for setting, reason := range ofPlan {
			if _, known := why[setting]; !known || reason == "" {
				why[setting] = reason
			}
		}
	}
	for _, setting := range slices.Sorted(maps.Keys(why)) {
		if why[setting] != "" {
			faults = append(faults, setting+" has no effect, since "+why[setting])
		}
	}
	return faults, nil
}

// checkEffects refuses a model, a sampling or a prompt that no run would use. A constant
// only gets a warning, as one script or file often holds those of several systems.
func checkEffects(ctx context.Context, plans []*Plan) error {
	faults, err := withoutEffect(ctx, plans, (*Plan).effects)
	if len(faults) > 0 {
		err = errors.New(faults[0])
	}
	if err != nil {
		return UsageError{err}
	}
	faults, err = withoutEffect(ctx, plans, (*Plan).unusedConstants)
	for _, p := range plans {
		p.Warnings = append(p.Warnings, faults...)
	}
	return err
}
