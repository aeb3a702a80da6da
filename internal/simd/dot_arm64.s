//go:build !purego

#include "textflag.h"

// Go's assembler lacks these instructions. Operands are register numbers, the
// destination first, and results have four 32-bit lanes unless noted.
#define SXTL(d, n)      WORD $(0x0F08A400 | (n)<<5 | (d)) // eight 16-bit lanes
#define SXTL2(d, n)     WORD $(0x4F08A400 | (n)<<5 | (d)) // likewise
#define SMLAL(d, n, m)  WORD $(0x0E608000 | (m)<<16 | (n)<<5 | (d))
#define SMLAL2(d, n, m) WORD $(0x4E608000 | (m)<<16 | (n)<<5 | (d))
#define FADDP(d, n, m)  WORD $(0x6E20D400 | (m)<<16 | (n)<<5 | (d))

#define ZERO(a, b, c, d) VMOVI $0, a.B16; VMOVI $0, b.B16; VMOVI $0, c.B16; VMOVI $0, d.B16

TEXT ·dotNEON(SB), NOSPLIT, $0-52
	MOVD a_base+0(FP), R0
	MOVD a_len+8(FP), R2
	MOVD b_base+24(FP), R1
	ZERO(V0, V1, V2, V3)

step:
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4]
	VFMLA  V4.S4, V8.S4, V0.S4
	VFMLA  V5.S4, V9.S4, V1.S4
	VFMLA  V6.S4, V10.S4, V2.S4
	VFMLA  V7.S4, V11.S4, V3.S4
	SUBS   $16, R2
	BNE    step

	FADDP(0, 0, 1); FADDP(2, 2, 3); FADDP(0, 0, 2); FADDP(0, 0, 0); FADDP(0, 0, 0)
	FMOVS F0, ret+48(FP)
	RET

TEXT ·dotBytes(SB), NOSPLIT, $0-72
	MOVD dst_base+0(FP), R0
	MOVD dst_len+8(FP), R4
	MOVD rows_base+48(FP), R2

row:
	MOVD query_base+24(FP), R1
	MOVD query_len+32(FP), R3
	ZERO(V0, V1, V2, V3)

step:
	VLD1.P 32(R2), [V4.B16, V5.B16]
	VLD1.P 64(R1), [V8.H8, V9.H8, V10.H8, V11.H8]
	SXTL(12, 4); SXTL2(13, 4); SXTL(14, 5); SXTL2(15, 5)
	SMLAL(0, 12, 8); SMLAL2(1, 12, 8); SMLAL(2, 13, 9); SMLAL2(3, 13, 9)
	SMLAL(0, 14, 10); SMLAL2(1, 14, 10); SMLAL(2, 15, 11); SMLAL2(3, 15, 11)
	SUBS   $32, R3
	BNE    step

	VADD    V1.S4, V0.S4, V0.S4
	VADD    V3.S4, V2.S4, V2.S4
	VADD    V2.S4, V0.S4, V0.S4
	VADDV   V0.S4, V0
	FMOVS.P F0, 4(R0)
	SUBS    $1, R4
	BNE     row
	RET

// LOOK_UP adds the entries for 16 rows, from the tables in V8 and V9, to two registers of sums.
#define LOOK_UP(first, second) \
	VLD1.P  16(R1), [V10.B16]; \
	VUSHR   $4, V10.B16, V11.B16; \
	VAND    V12.B16, V10.B16, V10.B16; \
	VTBL    V10.B16, [V8.B16], V10.B16; \
	VTBL    V11.B16, [V9.B16], V11.B16; \
	VADD    V11.B16, V10.B16, V10.B16; \
	VUADDW  V10.B8, first.H8, first.H8; \
	VUADDW2 V10.B16, second.H8, second.H8

#define CLEAR(first, second) \
	VMOVI $0, first.B16; \
	VMOVI $0, second.B16

#define EACH_SIXTEEN(DO) DO(V0, V1); DO(V2, V3); DO(V4, V5); DO(V6, V7)

TEXT ·lookUpNEON(SB), NOSPLIT, $0-56
	MOVD  sums+0(FP), R0
	MOVD  codes_base+8(FP), R1
	MOVD  codes_len+16(FP), R2
	MOVD  tables_base+32(FP), R3
	VMOVI $15, V12.B16
	EACH_SIXTEEN(CLEAR)

loop:
	VLD1.P 32(R3), [V8.B16, V9.B16]
	EACH_SIXTEEN(LOOK_UP)
	SUBS   $64, R2
	BNE    loop

	VST1.P [V0.H8, V1.H8, V2.H8, V3.H8], 64(R0)
	VST1   [V4.H8, V5.H8, V6.H8, V7.H8], (R0)
	RET
