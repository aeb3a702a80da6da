package nemori

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

const (
	batchSize       = 80 // messages segmented, and committed, together
	mergeCandidates = 5
	mergeWindow     = time.Hour
	knownStatements = 10 // from which an episode is predicted
)

// build makes episodes of the turns that have none. Batches are narrated side
// by side but absorbed in order, so the result does not depend on timing.
func (n *nemori) build(ctx context.Context) error {
	runs := base.Runs(n.file.Turns(), n.file.Mark("turns"), batchSize)
	if len(runs) == 0 {
		return nil
	}
	r, err := n.read(ctx)
	if err != nil {
		return err
	}
	serial := n.file.Mark("episodes")
	return base.InOrder(ctx, n.file, "episodes", runs, n.narrate, func(run []int, episodes []episode) error {
		r.change = base.Change{}
		for _, e := range episodes {
			e.Serial = serial
			serial++
			if err := r.absorb(ctx, e); err != nil {
				return err
			}
		}
		r.change.Mark("turns", run[len(run)-1]+1)
		r.change.Mark("episodes", serial)
		return n.file.Commit(ctx, &r.change)
	})
}

func (n *nemori) narrate(ctx context.Context, run []int) ([]episode, error) {
	groups, err := n.groups(ctx, run)
	if err != nil {
		return nil, err
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return base.Blank(base.Pick(n.file.Turns(), g.turns)) })
	episodes, err := lo.MapErr(groups, func(g group, _ int) (episode, error) { return n.writer.narrate(ctx, g) })
	if err != nil {
		return nil, err
	}
	return episodes, n.embed(ctx, episodes)
}

func (r *records) absorb(ctx context.Context, e episode) error {
	kept, err := r.merged(ctx, e)
	if err != nil {
		return err
	}
	r.episodes = append(r.episodes, kept)
	r.change.Put("episode", kept.id(), kept)
	if !r.config.Semantic {
		return nil
	}
	// What e was merged with has been learnt from already.
	nearest := base.Probe{Text: e.text(), Vector: e.vector}.Nearest(r.known, knownStatements)
	known := lo.Map(nearest, func(hit base.Scored, _ int) string { return r.statements[hit.Index].Text })
	learnt, err := r.writer.learn(ctx, e, known)
	if err != nil {
		return err
	}
	vectors, err := r.file.Embed(ctx, textsOf(learnt))
	for i, vector := range vectors {
		r.note(learnt[i], vector)
	}
	return err
}

// merged returns e, or e joined with an episode of the same event, which it removes.
func (r *records) merged(ctx context.Context, e episode) (episode, error) {
	candidates := r.candidates(e)
	if len(candidates) == 0 {
		return e, nil
	}
	chosen, both, err := r.writer.merge(ctx, e, candidates)
	if err != nil || chosen < 0 {
		return e, err
	}
	earlier := candidates[chosen]
	both.Serial, both.Turns = e.Serial, base.Union(earlier.Turns, e.Turns)
	r.episodes = slices.DeleteFunc(r.episodes, func(x episode) bool { return x.Serial == earlier.Serial })
	r.change.Delete("episode", earlier.id())
	embedded := []episode{both}
	err = r.embed(ctx, embedded)
	return embedded[0], err
}

// candidates returns the nearest of the episodes that e may be merged with.
func (r *records) candidates(e episode) []episode {
	if !r.config.Merge {
		return nil
	}
	turns := r.file.Turns()
	var near []episode
	for _, x := range slices.Backward(r.episodes) {
		if len(x.Turns)+len(e.Turns) <= r.config.MaxEpisode && within(turns[x.Turns[0]], turns[e.Turns[0]], mergeWindow) {
			near = append(near, x)
		}
	}
	slices.SortStableFunc(near, func(x, y episode) int {
		return cmp.Compare(base.Cosine(y.vector, e.vector), base.Cosine(x.vector, e.vector))
	})
	return near[:min(len(near), mergeCandidates)]
}

// note stores a statement, or adds its sources to the one that it repeats.
func (r *records) note(s statement, vector []float32) {
	for _, hit := range (base.Probe{Text: s.Text, Vector: vector}).Nearest(r.known, knownStatements) {
		if old := &r.statements[hit.Index]; hit.Score >= r.config.DuplicateCosine && repeats(s, *old) {
			old.Turns = base.Union(old.Turns, s.Turns)
			r.change.Put("statement", statementID(hit.Index), *old)
			return
		}
	}
	r.change.Put("statement", statementID(len(r.statements)), s)
	r.statements = append(r.statements, s)
	r.known.Put(s.Text, vector)
}

// repeats asks for more than a high cosine, which a statement also has with its
// own update or denial, and with the same event on another day.
func repeats(s, old statement) bool {
	return lo.Every(english.Terms(old.Text), english.Terms(s.Text)) && denies(s.Text) == denies(old.Text) && s.when() == old.when()
}

func denies(text string) bool { return lo.Some(english.Words(text), []string{"not", "no", "never"}) }

func (s statement) when() string { return lo.FirstOrEmpty(s.Facts).Time }

// groups divides a run so that every turn is in an episode, whatever the role says.
func (n *nemori) groups(ctx context.Context, run []int) (groups []group, err error) {
	turns := n.file.Turns()
	if !base.Blank(base.Pick(turns, run)) && (n.config.Segmenter == ByBoundary || len(run) >= n.config.SegmentFrom) {
		if groups, err = n.writer.segment(ctx, run); err != nil {
			return nil, err
		}
	}
	groups = n.config.groupLoneTurns(turns, run, groups)
	return lo.FlatMap(groups, func(g group, _ int) []group { return n.config.bound(turns, g) }), nil
}

// groupLoneTurns puts a turn that is in no group, or alone in one, with the turn
// before it. If it follows a silence or opens the run, it goes with the turn after.
func (w Writing) groupLoneTurns(turns []memory.Turn, run []int, groups []group) []group {
	groups = slices.DeleteFunc(groups, func(g group) bool { return len(g.turns) < 2 })
	home := map[int]int{}
	for i, g := range groups {
		for _, at := range g.turns {
			home[at] = i
		}
	}
	var waiting []int
	for _, at := range run {
		i, placed := home[at]
		if !placed && at > run[0] && !w.silence(turns[at-1], turns[at]) {
			i, placed = home[at-1]
		}
		if waiting = append(waiting, at); placed {
			groups[i].turns, home[at], waiting = base.Union(groups[i].turns, waiting), i, nil
		}
	}
	if waiting != nil {
		groups = append(groups, group{turns: waiting})
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.turns[0], b.turns[0]) })
	return groups
}

// bound cuts a group at its silences, and into equal parts where it is too long.
func (w Writing) bound(turns []memory.Turn, g group) []group {
	var parts []group
	start := 0
	for end := 1; end <= len(g.turns); end++ {
		if end < len(g.turns) && !w.silence(turns[g.turns[end-1]], turns[g.turns[end]]) {
			continue
		}
		size := end - start
		count := (size + w.MaxEpisode - 1) / w.MaxEpisode
		for i := range count {
			parts = append(parts, group{g.turns[start+i*size/count : start+(i+1)*size/count], g.topic})
		}
		start = end
	}
	return parts
}

func (w Writing) silence(a, b memory.Turn) bool {
	return !within(a, b, time.Duration(w.GapMinutes)*time.Minute)
}

// within reports whether two turns were said close together in one source.
// Where a time is unknown, the session decides.
func within(a, b memory.Turn, limit time.Duration) bool {
	if a.At.IsZero() || b.At.IsZero() {
		return a.SessionKey() == b.SessionKey()
	}
	return a.Source == b.Source && a.At.Sub(b.At).Abs() <= limit
}
