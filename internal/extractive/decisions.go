package extractive

import "github.com/evimem-go/evimem/internal/nlp/question"

// A Candidate is a possible answer.
type Candidate struct {
	Text     string
	Features []Feature
}

// A Decision is a choice that weights make, laid open for fitting them.
type Decision struct {
	Kind       string // ChoosePhrase, ChooseItem or ChooseDate
	Name       string // the key in Weights
	Candidates []Candidate
}

// Decisions returns the choices that lie between the draft and its answer.
func (d *Draft) Decisions() []Decision {
	if d.query.Kind == question.When && len(d.moments) > 0 {
		dates := Decision{Kind: ChooseDate, Name: ChooseDate}
		for _, m := range d.moments {
			dates.Candidates = append(dates.Candidates, Candidate{d.dateText(m), m.features})
		}
		return []Decision{dates}
	}
	return []Decision{d.among(ChoosePhrase, d.phrases), d.among(ChooseItem, d.items())}
}

func (d *Draft) among(kind string, phrases []phrase) Decision {
	decision := Decision{Kind: kind, Name: d.decision(kind)}
	for _, p := range phrases {
		decision.Candidates = append(decision.Candidates, Candidate{d.wording(p), p.features})
	}
	return decision
}

func (d *Draft) decision(kind string) string {
	if d.read {
		return kind
	}
	return kind + withoutReader
}
