package score

import "slices"

// A Cause says at which step a question was lost.
type Cause string

// The causes. A miss gets the first that fits, in the order of [Causes].
const (
	NoReply        Cause = "failed or missing"
	NotRefused     Cause = "answered the unanswerable"
	GoldWrong      Cause = "gold is wrong" // known only from errata
	NeverIndexed   Cause = "never indexed"
	NotRetrieved   Cause = "not retrieved"
	NotShown       Cause = "retrieved but not shown"
	WronglyRefused Cause = "wrongly refused"
	Misread        Cause = "shown but misread"
	Untraced       Cause = "wrong, evidence unknown" // the gold or the answers name no turns
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{NoReply, NotRefused, GoldWrong, NeverIndexed, NotRetrieved, NotShown, WronglyRefused, Misread, Untraced}
}

// Rightness is 1 for a right answer, by the first judge, or with no judge by an
// F1 of at least a half. In a run without answers it is having all the gold turns.
func (r *Result) Rightness() Metric {
	switch {
	case !r.HasAnswers():
		return Metric{"all gold retrieved", func(i Item) (float64, bool) {
			return share(len(lacking(i.Case.Gold.Turns, i.evidence())) == 0), hasGoldTurns(i) && !i.Case.Gold.Unanswerable
		}}
	case len(r.Judgements) > 0:
		return r.Judgements[0].Accuracy()
	}
	return Metric{"F1 of 50 or more", func(i Item) (float64, bool) { return share(i.F1 >= 0.5), true }}
}

// Misses gives, by question ID, the cause of every answer that is not right by
// [Result.Rightness]. An unjudged answer is not a miss.
func (r *Result) Misses() map[string]Cause {
	right, misses := r.Rightness(), map[string]Cause{}
	for _, item := range r.Items {
		if value, applies := right.Of(item); applies && value == 0 {
			misses[item.Case.ID] = r.cause(item)
		}
	}
	return misses
}

func (r *Result) cause(i Item) Cause {
	gold, found := i.Case.Gold.Turns, i.evidence()
	traced := len(gold) > 0 && found != nil
	unfound := lacking(gold, found)
	shown := found[:max(0, min(i.Record.EvidenceShown, len(found)))]
	unindexed := func(id string) bool { return r.Run != nil && slices.Contains(r.Run.NotIndexed[i.Sample()], id) }
	switch {
	case !i.Replied():
		return NoReply
	case i.Case.Gold.Unanswerable:
		return NotRefused
	case i.goldIsWrong():
		return GoldWrong
	case traced && slices.ContainsFunc(unfound, unindexed):
		return NeverIndexed
	case traced && len(unfound) > 0:
		return NotRetrieved
	case traced && len(lacking(gold, shown)) > 0 && (len(shown) > 0 || i.Status != Refused):
		// A loop that abstains shows the answerer nothing: the refusal is then the cause.
		return NotShown
	case i.Status == Refused:
		return WronglyRefused
	case traced:
		return Misread
	}
	return Untraced
}

func lacking(wanted, have []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(id string) bool { return slices.Contains(have, id) })
}
