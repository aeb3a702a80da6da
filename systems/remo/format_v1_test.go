package remo

import (
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/systems/internal/formattest"
)

// The root package's tests search and export the same file.
func TestFormat1RecordsAreReadWhole(t *testing.T) {
	path := testenv.Format1(t, "remo.db")
	formattest.Keeps[node](t, path, system, nodeKind, 35)
	formattest.Keeps[style](t, path, system, styleKind, 1)
}
