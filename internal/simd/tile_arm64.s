//go:build !purego

#include "textflag.h"

// A tile of 6 rows by 16 columns lives in V8-V31, four registers a row.
// R10-R15 walk the rows of a, and R1 walks b, which is loaded into V4-V7.

// Go's assembler lacks these instructions. Operands are register numbers, the
// destination first, and results have four 32-bit lanes.
#define SMLAL(d, n, m, lane)  WORD $(0x0F402000 | (lane)<<20 | (m)<<16 | (n)<<5 | (d))
#define SMLAL2(d, n, m, lane) WORD $(0x4F402000 | (lane)<<20 | (m)<<16 | (n)<<5 | (d))
#define SDOT(d, n, m)         WORD $(0x4E809400 | (m)<<16 | (n)<<5 | (d))
#define SMULL(d, n, m)        WORD $(0x0E20C000 | (m)<<16 | (n)<<5 | (d))
#define SMULL2(d, n, m)       WORD $(0x4E20C000 | (m)<<16 | (n)<<5 | (d))
#define ADDP16(d, n, m)       WORD $(0x4E60BC00 | (m)<<16 | (n)<<5 | (d))
#define SADALP(d, n)          WORD $(0x4E606800 | (n)<<5 | (d))
#define FMUL_LANE0(d, n, m)   WORD $(0x4F809000 | (m)<<16 | (n)<<5 | (d))
#define FMUL(d, n, m)         WORD $(0x6E20DC00 | (m)<<16 | (n)<<5 | (d))
#define FADD(d, n, m)         WORD $(0x4E20D400 | (m)<<16 | (n)<<5 | (d))
#define SCVTF(d, n)           WORD $(0x4E21D800 | (n)<<5 | (d))
#define ZERO(d)               WORD $(0x4F000400 | (d))
#define LOAD4(d, base)        WORD $(0x4C402800 | (base)<<5 | (d))
#define STORE4(d, base)       WORD $(0x4C002800 | (base)<<5 | (d))

#define EACH_ROW(DO) \
	DO(8, R10); DO(12, R11); DO(16, R12); DO(20, R13); DO(24, R14); DO(28, R15)

// POINT sets a row's pointer to R0 and moves R0 on by R2 bytes.
#define POINT(v, row) \
	MOVD R0, row; \
	ADD  R2, R0

// STORE writes a row at R0 and moves on by R2 elements.
#define STORE(v, row) \
	STORE4(v, 0); \
	ADD R2<<2, R0

#define LOAD_BIAS(v, row) LOAD4(v, 4)

#define FLOAT_ROW(v, row) \
	FMOVS.P 4(row), F0; \
	FMUL_LANE0(1, 4, 0); FADD(v, v, 1); \
	FMUL_LANE0(2, 5, 0); FADD(v+1, v+1, 2); \
	FMUL_LANE0(3, 6, 0); FADD(v+2, v+2, 3); \
	FMUL_LANE0(1, 7, 0); FADD(v+3, v+3, 1)

#define ZERO_ROW(v, row) ZERO(v); ZERO(v+1); ZERO(v+2); ZERO(v+3)

// INT_ROW takes two elements of a row. V4 and V6 hold the first one's weights,
// and V5 and V7 the second's.
#define INT_ROW(v, row) \
	FMOVS.P 4(row), F0; \
	SMLAL(v, 4, 0, 0); SMLAL2(v+1, 4, 0, 0); SMLAL(v+2, 6, 0, 0); SMLAL2(v+3, 6, 0, 0); \
	SMLAL(v, 5, 0, 1); SMLAL2(v+1, 5, 0, 1); SMLAL(v+2, 7, 0, 1); SMLAL2(v+3, 7, 0, 1)

#define SCALE(v, columns) SCVTF(v, v); FMUL_LANE0(v, v, 0); FMUL(v, v, columns)

// RESCALE turns sums into floats: times the row's scale at R0, times the columns' in V4-V7.
#define RESCALE(v, row) \
	FMOVS.P 4(R0), F0; \
	SCALE(v, 4); SCALE(v+1, 5); SCALE(v+2, 6); SCALE(v+3, 7)

#define ADD_BIAS(v, row) FADD(v, v, 4); FADD(v+1, v+1, 5); FADD(v+2, v+2, 6); FADD(v+3, v+3, 7)

TEXT ·tileFloatNEON(SB), NOSPLIT, $0-128
	MOVD a_base+32(FP), R0
	MOVD aStride+56(FP), R2
	LSL  $2, R2
	EACH_ROW(POINT)
	MOVD b_base+64(FP), R1
	MOVD bStride+88(FP), R2
	MOVD depth+96(FP), R3
	MOVD bias_base+104(FP), R4
	EACH_ROW(LOAD_BIAS)

loop:
	LOAD4(4, 1)
	ADD  R2<<2, R1
	EACH_ROW(FLOAT_ROW)
	SUBS $1, R3
	BNE  loop

	MOVD c_base+0(FP), R0
	MOVD cStride+24(FP), R2
	EACH_ROW(STORE)
	RET

TEXT ·tileIntNEON(SB), NOSPLIT, $0-168
	MOVD a_base+32(FP), R0
	MOVD depth+56(FP), R3
	LSL  $1, R3, R2
	EACH_ROW(POINT)
	MOVD b_base+64(FP), R1
	EACH_ROW(ZERO_ROW)

loop:
	VLD2.P 32(R1), [V4.H8, V5.H8]
	VLD2.P 32(R1), [V6.H8, V7.H8]
	EACH_ROW(INT_ROW)
	SUBS   $2, R3
	BNE    loop

	MOVD rowScales_base+88(FP), R0
	MOVD colScales_base+112(FP), R4
	LOAD4(4, 4)
	EACH_ROW(RESCALE)
	MOVD bias_base+136(FP), R4
	LOAD4(4, 4)
	EACH_ROW(ADD_BIAS)
	MOVD c_base+0(FP), R0
	MOVD cStride+24(FP), R2
	EACH_ROW(STORE)
	RET

// WIDENED is SDOT for a processor that lacks it.
#define WIDENED(d, n, m) SMULL(1, n, m); SMULL2(2, n, m); ADDP16(1, 1, 2); SADALP(d, 1)

#define BYTE_ROW(DOT, v, row) \
	VLD1R.P 4(row), [V0.S4]; \
	DOT(v, 4, 0); DOT(v+1, 5, 0); DOT(v+2, 6, 0); DOT(v+3, 7, 0)
#define DOT_ROW(v, row)     BYTE_ROW(SDOT, v, row)
#define WIDENED_ROW(v, row) BYTE_ROW(WIDENED, v, row)

// END_GROUP scales a row's sums by its own scale and the columns', and leaves it at its next group.
#define END_GROUP(v, row) \
	FMOVS.P 8(row), F0; \
	SCALE(v, 4); SCALE(v+1, 5); SCALE(v+2, 6); SCALE(v+3, 7)

// ADD_TOTAL adds to a row what is at R4, and moves that on by R5 elements.
#define ADD_TOTAL(v, row) \
	LOAD4(4, 4); \
	ADD R5<<2, R4; \
	ADD_BIAS(v, row)

// The totals wait in c. The first group adds the bias in their place.
TEXT ·tileBytesNEON(SB), NOSPLIT, $0-120
	MOVD  a_base+32(FP), R0
	MOVD  depth+56(FP), R3
	MOVD  $72, R2
	MUL   R3, R2
	EACH_ROW(POINT)
	MOVD  b_base+64(FP), R1
	MOVD  cStride+24(FP), R2
	MOVD  bias_base+88(FP), R4
	MOVD  ZR, R5
	MOVBU ·hasDotProduct(SB), R7

group:
	EACH_ROW(ZERO_ROW)
	MOVD $16, R6
	CBZ  R7, widened

dots:
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]
	EACH_ROW(DOT_ROW)
	SUBS   $1, R6
	BNE    dots
	B      scale

widened:
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]
	EACH_ROW(WIDENED_ROW)
	SUBS   $1, R6
	BNE    widened

scale:
	LOAD4(4, 1)
	ADD  $128, R1
	EACH_ROW(END_GROUP)
	EACH_ROW(ADD_TOTAL)
	MOVD c_base+0(FP), R0
	MOVD R0, R4
	MOVD R2, R5
	EACH_ROW(STORE)
	SUBS $1, R3
	BNE  group
	RET
