package dumf

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// A view searches the two channels as they were when it was loaded.
type view struct {
	*dumf
	turns                []memory.Turn
	facts                []fact
	units                [][]int
	factIndex, unitIndex *base.Index
	holders              map[string]int // how many facts hold each word
	later                map[string]int // how many sessions follow each

	// The triples, whose Facts here index all the facts.
	ofFact   map[int][]*triple
	ofEntity map[string][]*triple // people apart
}

func (d *dumf) load(ctx context.Context) (memory.Retriever, error) {
	records, err := d.records(ctx)
	if err != nil {
		return nil, err
	}
	v := &view{
		dumf: d, turns: d.file.Turns()[:d.file.Mark("turns")],
		holders: map[string]int{}, ofFact: map[int][]*triple{}, ofEntity: map[string][]*triple{},
	}
	v.join(records)
	v.units, v.later = unitsOf(v.turns, 0, len(v.turns)), laterSessions(v.turns)
	vectors, err := d.vectors(ctx, v.facts, v.units)
	if err != nil {
		return nil, err
	}
	v.factIndex, v.unitIndex = d.file.NewIndex(), d.file.NewIndex()
	for i, f := range v.facts {
		v.factIndex.Put(f.Text, vectors[i])
		for _, word := range lo.Uniq(english.Words(f.Text)) {
			v.holders[word]++
		}
	}
	for i, unit := range v.units {
		lines := lo.Map(unit, func(at, _ int) string { return v.turns[at].Content() + "\n" })
		v.unitIndex.Put(strings.Join(lines, ""), vectors[len(v.facts)+i])
	}
	return v, nil
}

// join makes one graph of the sessions' records.
func (v *view) join(records []record) {
	for _, r := range records {
		for _, t := range r.Triples {
			for i := range t.Facts {
				t.Facts[i] += len(v.facts)
				v.ofFact[t.Facts[i]] = append(v.ofFact[t.Facts[i]], &t)
			}
			for _, name := range []string{t.Subject, t.Object} {
				v.ofEntity[name] = append(v.ofEntity[name], &t)
			}
		}
		v.facts = append(v.facts, r.Facts...)
	}
	for _, e := range lo.FlatMap(records, func(r record, _ int) []entity { return r.Entities }) {
		if e.Type == person {
			delete(v.ofEntity, e.Name)
		}
	}
}

// laterSessions goes by date, whatever the order in which sessions were added.
func laterSessions(turns []memory.Turn) map[string]int {
	openings := lo.UniqBy(turns, memory.Turn.SessionKey)
	slices.SortStableFunc(openings, func(a, b memory.Turn) int { return a.At.Compare(b.At) })
	return lo.AssociateI(openings, func(t memory.Turn, i int) (string, int) { return t.SessionKey(), len(openings) - 1 - i })
}

const (
	hopStarts   = 10 // the best facts, from which the graph is followed
	hopDiscount = 0.85
	// Of every keywordEvery places in the ranking, one is for a keyword hit.
	keywordEvery = 5

	consolidatedChannel, rawChannel = 1, 0.8
	unitPrefix                      = "unit-"
)

var aboutOrder = regexp.MustCompile(`(?i)\b(?:order|earliest|latest|first|last|before|after)\b`)

// Retrieve returns the q.Limit best facts and exchanges. Any keyword hit or
// exchange that is not among them follows as linked evidence.
func (v view) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	passing := base.NewMask(v.file.Turns(), q.Filter) // narrows only this copy of the view
	v.factIndex = v.factIndex.Where(passing, func(i int) []int { return v.facts[i].Turns })
	v.unitIndex = v.unitIndex.Where(passing, func(i int) []int { return v.units[i] })
	probe, err := v.file.Probe(ctx, q)
	if err != nil {
		return nil, err
	}
	nearest := probe.Nearest(v.factIndex, v.config.VectorFacts)
	keywords, err := v.keywordHits(ctx, q, nearest)
	if err != nil {
		return nil, err
	}
	scored := lo.Map(v.withHops(nearest, probe), func(hit base.Scored, _ int) memory.Evidence { return v.factEvidence(hit, q) })
	named := lo.Map(keywords, func(hit base.Scored, _ int) memory.Evidence { return v.factEvidence(base.Scored{Index: hit.Index}, q) })
	units := v.config.RawUnits
	if aboutOrder.MatchString(q.Text) {
		units += units / 2
	}
	for _, hit := range probe.Nearest(v.unitIndex, units) {
		unit := v.units[hit.Index]
		e := v.file.Evidence(unitPrefix+strconv.Itoa(unit[0]), 0, unit...)
		e.Score = v.score(hit.Score, plainConfidence, rawChannel, e.Turns[0], q)
		scored = append(scored, e)
	}
	slices.SortStableFunc(scored, func(a, b memory.Evidence) int { return cmp.Compare(b.Score, a.Score) })
	found := interleave(scored, named, q.Limit)
	label(found, v.config.VersionOverlap)
	return found, nil
}

// withHops adds the facts that lie one entity away from the best. A fact that
// is reached twice keeps its higher similarity.
func (v *view) withHops(nearest []base.Scored, p base.Probe) []base.Scored {
	reached := map[int]float64{}
	followed := map[string]bool{} // the best start comes first, so once is enough
	for _, start := range nearest[:min(hopStarts, len(nearest))] {
		for _, t := range v.ofFact[start.Index] {
			for _, name := range []string{t.Subject, t.Object} {
				if followed[name] {
					continue
				}
				followed[name] = true
				for _, other := range v.ofEntity[name] {
					for _, f := range other.Facts {
						if other != t && f != start.Index && v.factIndex.Has(f) {
							reached[f] = max(reached[f], hopDiscount*start.Score)
						}
					}
				}
			}
		}
	}
	hops := lo.MapToSlice(reached, func(f int, similarity float64) base.Scored { return base.Scored{Index: f, Score: similarity} })
	cosine := func(s base.Scored) float64 { return base.Cosine(p.Vector, v.factIndex.Vector(s.Index)) }
	slices.SortFunc(hops, func(a, b base.Scored) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(cosine(b), cosine(a)), cmp.Compare(a.Index, b.Index))
	})
	all := slices.Clone(nearest)
	for _, hop := range hops[:min(v.config.GraphFacts, len(hops))] {
		if i := slices.IndexFunc(all, func(s base.Scored) bool { return s.Index == hop.Index }); i >= 0 {
			all[i].Score = max(all[i].Score, hop.Score)
		} else {
			all = append(all, hop)
		}
	}
	return all
}

// factEvidence gives a fact, and after it the triples that it is linked to.
func (v *view) factEvidence(hit base.Scored, q memory.Query) memory.Evidence {
	f := v.facts[hit.Index]
	e := v.file.Evidence("fact-"+strconv.Itoa(hit.Index), 0, f.Turns...)
	e.Text, e.Facts = f.Text, []memory.Fact{f.Parts}
	e.Score = v.score(hit.Score, f.Confidence, consolidatedChannel, e.Turns[0], q)
	if f.Parts.Predicate == states { // otherwise its triples only repeat it
		for _, t := range v.ofFact[hit.Index] {
			e.Facts = append(e.Facts, memory.Fact{Subject: t.Subject, Predicate: strings.ToLower(strings.ReplaceAll(t.Relation, "_", " ")), Object: t.Object})
		}
	}
	return e
}

// score counts days from the question. Where either date is unknown, none have passed.
func (v *view) score(similarity, confidence, channel float64, said memory.Turn, q memory.Query) float64 {
	days := 0.0
	if !q.At.IsZero() && !said.At.IsZero() {
		days = math.Abs(float64(dates.DaysBetween(said.At, q.At)))
	}
	return (0.7*similarity + 0.2*confidence + 0.1*channel) *
		max(0.85, 1-v.config.DayDecay*days) * max(0.95, 1-v.config.SessionDecay*float64(v.later[said.SessionKey()]))
}

// interleave gives the keyword hits their share of the first places. One takes
// the score of what it follows, as BM25 is on no scale with the rest.
func interleave(scored, named []memory.Evidence, limit int) []memory.Evidence {
	var found []memory.Evidence
	placed := map[string]bool{}
	for len(found) < limit && len(scored)+len(named) > 0 {
		var e memory.Evidence
		if len(scored) == 0 || len(named) > 0 && len(found)%keywordEvery == keywordEvery-1 {
			if e, named = named[0], named[1:]; len(found) > 0 {
				e.Score = found[len(found)-1].Score
			}
		} else {
			e, scored = scored[0], scored[1:]
		}
		if !placed[e.ID] {
			placed[e.ID], found = true, append(found, e)
		}
	}
	for _, e := range append(named, slices.DeleteFunc(scored, func(e memory.Evidence) bool { return !isRaw(e) })...) {
		if e.Linked = true; !placed[e.ID] {
			found = append(found, e)
		}
	}
	return found
}

func isRaw(e memory.Evidence) bool { return strings.HasPrefix(e.ID, unitPrefix) }

const (
	expansions  = 12
	phraseWords = 3 // a longer keyword is dropped
	feedback    = 5 // the nearest facts, from which rules take their keywords
)

// generic holds words that shape a question without being its subject.
var generic = english.NewSet(`thing things something anything kind kinds type types time times total number amount
	mention mentioned remember remind conversation previous earlier recently currently likely information user assistant`)

type expandReply struct{ Keywords []string }

// keywordHits runs BM25 for the question's telling words and their expansions.
func (v *view) keywordHits(ctx context.Context, q memory.Query, nearest []base.Scored) ([]base.Scored, error) {
	if v.config.KeywordFacts == 0 || len(v.facts) == 0 || strings.TrimSpace(q.Text) == "" {
		return nil, nil
	}
	terms := specific(tellingWords(q.Text))
	switch {
	case !v.config.ExpandQuery:
	case v.expander.Chat == nil:
		terms = append(terms, v.feedbackTerms(nearest)...)
	default:
		reply, _, err := expandPrompt.Run(ctx, v.expander, questionBrief{Question: q.Text})
		if err != nil {
			return nil, err
		}
		terms = append(terms, specific(reply.Keywords[:min(expansions, len(reply.Keywords))])...)
	}
	return v.factIndex.Keywords(strings.Join(terms, " "), v.config.KeywordFacts), nil
}

// tellingWords returns those that are quoted, capitalised, numeric or long.
func tellingWords(question string) []string {
	const long = 5
	var words []string
	quoted := false
	for _, t := range english.Tokens(question) {
		switch {
		case strings.ContainsAny(t.Text, `"“”`):
			quoted = !quoted
		case quoted || t.Capitalized() || utf8.RuneCountInString(t.Text) >= long || strings.ContainsFunc(t.Text, unicode.IsDigit):
			words = append(words, t.Text)
		}
	}
	return words
}

// specific drops the keywords that are generic or wordy.
func specific(keywords []string) []string {
	return slices.DeleteFunc(keywords, func(k string) bool { return generic[normal(k)] || len(strings.Fields(k)) > phraseWords })
}

// feedbackTerms returns the terms of the nearest facts that are highest by TF-IDF.
func (v *view) feedbackTerms(nearest []base.Scored) []string {
	weights := map[string]float64{}
	for _, hit := range nearest[:min(feedback, len(nearest))] {
		for _, term := range english.Words(v.facts[hit.Index].Text) {
			if !english.IsFunctionWord(term) {
				weights[term] += math.Log(float64(len(v.facts)) / float64(v.holders[term]))
			}
		}
	}
	terms := slices.SortedFunc(maps.Keys(weights), func(a, b string) int {
		return cmp.Or(cmp.Compare(weights[b], weights[a]), cmp.Compare(a, b))
	})
	return terms[:min(expansions, len(terms))]
}

// label follows each fact's text with its source, its event's date and its version.
func label(found []memory.Evidence, overlap float64) {
	versions := map[int]string{}
	for _, chain := range chains(found, overlap) {
		for n, i := range chain {
			versions[i] = fmt.Sprintf("version %d of %d", n+1, len(chain))
		}
	}
	for i, e := range found {
		if isRaw(e) {
			continue
		}
		notes := []string{"from " + cmp.Or(e.Turns[0].Speaker, "the speaker")}
		if f := e.Facts[0]; f.Time != "" {
			notes = append(notes, "event date "+f.Time)
		} else if f.TimeText != "" {
			notes = append(notes, f.TimeText)
		}
		if version, ok := versions[i]; ok {
			notes = append(notes, version)
		}
		found[i].Text += " (" + strings.Join(notes, "; ") + ")"
	}
}

// sentence is a fact's text without its labels. It is empty for an exchange.
func sentence(e memory.Evidence) string {
	switch {
	case len(e.Facts) == 0:
		return ""
	case e.Facts[0].Predicate == states:
		return e.Facts[0].Object
	}
	return e.Facts[0].Statement()
}

// chains returns the runs of facts that are versions of one, as indices into
// found, each with its oldest first.
func chains(found []memory.Evidence, overlap float64) (all [][]int) {
	const bucketTerms = 2 // whom it is about, and the verb
	var facts []int
	buckets, words := map[int]string{}, map[int][]string{}
	for i, e := range found {
		terms := english.Terms(sentence(e))
		// One picture does not replace another.
		if overlap > 0 && len(terms) > bucketTerms && !strings.Contains(e.Facts[0].Predicate, "image") {
			facts = append(facts, i)
			buckets[i], words[i] = strings.Join(terms[:bucketTerms], " "), names.Union(english.Words(sentence(e)))
		}
	}
	versions := func(i, j int) bool {
		changed := !slices.Equal(words[i], words[j]) || found[i].Facts[0].Time != found[j].Facts[0].Time
		return changed && found[i].Position != found[j].Position && alike(words[i], words[j], overlap)
	}
	older := func(i, j int) int {
		a, b := found[i], found[j]
		return cmp.Or(a.Turns[0].At.Compare(b.Turns[0].At), cmp.Compare(a.Position, b.Position), cmp.Compare(i, j))
	}
	for _, bucket := range lo.PartitionBy(facts, func(i int) string { return buckets[i] }) {
		var runs [][]int
		for _, i := range bucket {
			touched, apart := lo.FilterReject(runs, func(run []int, _ int) bool {
				return slices.ContainsFunc(run, func(j int) bool { return versions(i, j) })
			})
			runs = append(apart, slices.SortedFunc(slices.Values(append(slices.Concat(touched...), i)), older))
		}
		all = append(all, runs...)
	}
	return slices.DeleteFunc(all, func(run []int) bool { return len(run) == 1 })
}

// alike compares two sets of words by Jaccard's index. A short fact falls below
// any useful threshold by changing one word, so that much is always allowed.
func alike(a, b []string, overlap float64) bool {
	const fewestShared = 3
	both := shared(a, b)
	oneWord := both >= fewestShared && max(len(a), len(b))-both <= 1
	return oneWord || float64(both) >= overlap*float64(len(a)+len(b)-both)
}

// shared counts the words of a that b has.
func shared(a, b []string) int {
	return lo.CountBy(a, func(w string) bool { return slices.Contains(b, w) })
}
