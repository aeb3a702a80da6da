package main

import (
	"reflect"
	"testing"

	"github.com/evimem-go/evimem/internal/extractive"
)

// favouring is a choice between a right candidate with one feature and a wrong one with another.
func favouring(kind, right, wrong string) example {
	return example{
		kind: kind, name: kind, features: []string{right, wrong},
		rows: [][]cell{{{0, 1}}, {{1, 1}}}, gains: []float64{1, 0},
	}
}

func TestFitLearnsFromAllButTheConversationLeftOut(t *testing.T) {
	for _, kind := range []string{extractive.ChoosePhrase, extractive.ChooseItem} {
		var trials []trial
		for range 20 {
			trials = append(trials,
				trial{conversation: "a", examples: []example{favouring(kind, "short", "long")}},
				trial{conversation: "b", examples: []example{favouring(kind, "secret", "long")}})
		}
		weights := fit(trials, "b")
		if w := weights[kind]; w["short"] <= 0 || w["long"] >= 0 || w["secret"] != 0 {
			t.Errorf("%s: got %v", kind, w)
		}
		if again := fit(trials, "b"); !reflect.DeepEqual(weights, again) {
			t.Errorf("%s: a second fit gave %v, not %v", kind, again, weights)
		}
	}
}
