package search

import "testing"

// UseAllCores has a search of any size shared among the cores, until the test ends.
func UseAllCores(t *testing.T) {
	before := manyDocuments
	manyDocuments = 0
	t.Cleanup(func() { manyDocuments = before })
}

// Cosines is CosinesIn for every row.
func (x *Vectors) Cosines(query, dst []float32) []float32 { return x.CosinesIn(0, x.Len(), query, dst) }
