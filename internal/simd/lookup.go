package simd

// The shape of the operands of [LookUp].
const (
	// LookUpRows rows lie side by side: first byte 0 of each, then byte 1, and so on.
	LookUpRows = 64
	// LookUpTables is the size of the two tables for one byte: 16 entries for its low half, and then 16 for its high.
	LookUpTables = 32
)

// LookUp sets each element of sums to the sum of the table entries that the half
// bytes of a row of codes select. Entries are below 128, and sums wrap around at 16 bits.
func LookUp(sums []uint16, codes, tables []byte) {
	width := len(tables) / LookUpTables
	if width == 0 || len(tables)%LookUpTables != 0 || len(sums)%LookUpRows != 0 || len(codes) != len(sums)*width {
		panic("simd: codes must be whole runs of rows, with two tables for each byte")
	}
	for at := 0; at < len(sums); at += LookUpRows {
		active.lookUp((*[LookUpRows]uint16)(sums[at:]), codes[at*width:][:LookUpRows*width], tables)
	}
}

func lookUp(sums *[LookUpRows]uint16, codes, tables []byte) {
	clear(sums[:])
	for ; len(codes) > 0; codes, tables = codes[LookUpRows:], tables[LookUpTables:] {
		table := (*[LookUpTables]byte)(tables)
		for r, code := range (*[LookUpRows]byte)(codes) {
			sums[r] += uint16(table[code&15] + table[16+code>>4])
		}
	}
}
