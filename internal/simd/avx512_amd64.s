//go:build !purego

#include "textflag.h"

// SI and R8 point into rows 0 and 3 of a, whose stride is R9; BX walks b.

#define EACH_ROW(DO) \
	DO((SI), Z0, Z1, Z2, Z3); \
	DO((SI)(R9*1), Z4, Z5, Z6, Z7); \
	DO((SI)(R9*2), Z8, Z9, Z10, Z11); \
	DO((R8), Z12, Z13, Z14, Z15); \
	DO((R8)(R9*1), Z16, Z17, Z18, Z19); \
	DO((R8)(R9*2), Z20, Z21, Z22, Z23)

// A wide tile of 6 rows by 4 panels lives in Z0-Z23. The panels lie R11 bytes apart.

#define START(a, p, q, r, s) \
	VPXORD     p, p, p; VPXORD q, q, q; VPXORD r, r, r; VPXORD s, s, s; \
	PREFETCHT1 (DI); PREFETCHT1 64(DI); PREFETCHT1 128(DI); PREFETCHT1 192(DI); \
	LEAQ       (DI)(DX*4), DI

#define INT_ROW(a, p, q, r, s) \
	VPBROADCASTD a, Z28; \
	VPDPWSSD     Z24, Z28, p; \
	VPDPWSSD     Z25, Z28, q; \
	VPDPWSSD     Z26, Z28, r; \
	VPDPWSSD     Z27, Z28, s

// FINISH stores sums as floats: times the row's scale in Z28, times the columns', plus the bias at AX.
#define FINISH(sums, columns, at) \
	VCVTDQ2PS sums, sums; \
	VMULPS    Z28, sums, sums; \
	VMULPS    columns, sums, sums; \
	VADDPS    at(AX), sums, sums; \
	VMOVUPS   sums, at(DI)

#define FINISH_ROW(a, p, q, r, s) \
	VBROADCASTSS (SI), Z28; \
	FINISH(p, Z24, 0); FINISH(q, Z25, 64); FINISH(r, Z26, 128); FINISH(s, Z27, 192); \
	ADDQ         $4, SI; \
	LEAQ         (DI)(DX*4), DI

TEXT ·wideIntAVX512(SB), NOSPLIT, $0-168
	MOVQ  a_base+32(FP), SI
	MOVQ  depth+56(FP), CX
	LEAQ  (CX)(CX*1), R9
	LEAQ  (SI)(R9*2), R8
	ADDQ  R9, R8
	MOVQ  b_base+64(FP), BX
	IMUL3Q $32, CX, R11
	LEAQ  (R11)(R11*2), R12
	MOVQ  ahead+160(FP), R10
	LEAQ  (BX)(R10*2), R10
	MOVQ  c_base+0(FP), DI
	MOVQ  cStride+24(FP), DX
	EACH_ROW(START)
	PCALIGN $64

loop:
	PREFETCHT1 (R10) // never faults, so it may pass the end of the weights
	VMOVDQU32  (BX), Z24
	VMOVDQU32  (BX)(R11*1), Z25
	VMOVDQU32  (BX)(R11*2), Z26
	VMOVDQU32  (BX)(R12*1), Z27
	EACH_ROW(INT_ROW)
	ADDQ       $4, SI
	ADDQ       $4, R8
	ADDQ       $64, BX
	ADDQ       $64, R10
	SUBQ       $2, CX
	JNZ        loop

	MOVQ    rowScales_base+88(FP), SI
	MOVQ    colScales_base+112(FP), AX
	VMOVUPS (AX), Z24
	VMOVUPS 64(AX), Z25
	VMOVUPS 128(AX), Z26
	VMOVUPS 192(AX), Z27
	MOVQ    bias_base+136(FP), AX
	MOVQ    c_base+0(FP), DI
	EACH_ROW(FINISH_ROW)
	VZEROUPPER
	RET

// In bytes, a tile has 2 panels, which lie R11 bytes apart. Each row has their
// sums over a group in its first two registers, and their totals in the others.

#define START_TOTALS(a, p, q, r, s) \
	VMOVUPS    (AX), r; VMOVUPS 64(AX), s; \
	PREFETCHT1 (DI); PREFETCHT1 64(DI); \
	LEAQ       (DI)(DX*4), DI

#define START_GROUP(a, p, q, r, s) VMOVDQA32 Z24, p; VMOVDQA32 Z25, q

#define BYTE_ROW(a, p, q, r, s) \
	VPBROADCASTD a, Z28; \
	VPDPBUSD     Z24, Z28, p; \
	VPDPBUSD     Z25, Z28, q

#define END_GROUP(a, p, q, r, s) \
	VBROADCASTSS a, Z28; \
	VCVTDQ2PS    p, p; VMULPS Z28, p, p; VMULPS Z24, p, p; VADDPS p, r, r; \
	VCVTDQ2PS    q, q; VMULPS Z28, q, q; VMULPS Z25, q, q; VADDPS q, s, s

#define STORE_TOTALS(a, p, q, r, s) \
	VMOVUPS r, (DI); VMOVUPS s, 64(DI); \
	LEAQ    (DI)(DX*4), DI

// CELL takes the next cell of every row and column.
#define CELL(DO) \
	VMOVDQU32 (BX), Z24; \
	VMOVDQU32 (BX)(R11*1), Z25; \
	EACH_ROW(DO); \
	ADDQ      $4, SI; \
	ADDQ      $4, R8; \
	ADDQ      $64, BX

TEXT ·wideBytesAVX512(SB), NOSPLIT, $0-120
	MOVQ         a_base+32(FP), SI
	MOVQ         depth+56(FP), CX
	IMUL3Q       $72, CX, R9
	LEAQ         (SI)(R9*2), R8
	ADDQ         R9, R8
	MOVQ         b_base+64(FP), BX
	IMUL3Q       $1152, CX, R11
	MOVQ         ahead+112(FP), R10
	LEAQ         (BX)(R10*4), R10
	MOVL         $0x00800080, AX // the inputs are 128 too high
	VPBROADCASTD AX, Z29
	MOVQ         bias_base+88(FP), AX
	MOVQ         c_base+0(FP), DI
	MOVQ         cStride+24(FP), DX
	EACH_ROW(START_TOTALS)

group:
	VPMADDWD 1088(BX), Z29, Z24
	VPMADDWD 1088(BX)(R11*1), Z29, Z25
	EACH_ROW(START_GROUP)
	MOVQ     $8, AX

cells:
	PREFETCHT1 (R10)
	ADDQ       $72, R10
	CELL(BYTE_ROW)
	CELL(BYTE_ROW)
	DECQ       AX
	JNZ        cells

	CELL(END_GROUP)
	ADDQ $4, SI
	ADDQ $4, R8
	ADDQ $64, BX
	DECQ CX
	JNZ  group

	MOVQ c_base+0(FP), DI
	EACH_ROW(STORE_TOTALS)
	VZEROUPPER
	RET

// A float tile has one panel, so it needs only the first register of each row.

#define LOAD_BIAS(a, p, q, r, s) VMOVUPS (AX), p

#define FLOAT_ROW(a, p, q, r, s) \
	VMULPS.BCST a, Z24, q; \
	VADDPS      q, p, p

#define STORE(a, p, q, r, s) \
	VMOVUPS p, (DI); \
	LEAQ    (DI)(DX*4), DI

TEXT ·tileFloatAVX512(SB), NOSPLIT, $0-128
	MOVQ a_base+32(FP), SI
	MOVQ aStride+56(FP), R9
	SHLQ $2, R9
	LEAQ (SI)(R9*2), R8
	ADDQ R9, R8
	MOVQ b_base+64(FP), BX
	MOVQ bStride+88(FP), R10
	MOVQ depth+96(FP), CX
	MOVQ bias_base+104(FP), AX
	EACH_ROW(LOAD_BIAS)
	PCALIGN $64

loop:
	VMOVUPS (BX), Z24
	EACH_ROW(FLOAT_ROW)
	ADDQ    $4, SI
	ADDQ    $4, R8
	LEAQ    (BX)(R10*4), BX
	DECQ    CX
	JNZ     loop

	MOVQ c_base+0(FP), DI
	MOVQ cStride+24(FP), DX
	EACH_ROW(STORE)
	VZEROUPPER
	RET

// Each step of GELU waits for the one before, so four vectors go through it side by side.
#define FOUR(DO, with) \
	DO(Z0, Z16, Z20, with); DO(Z1, Z17, Z21, with); DO(Z2, Z18, Z22, with); DO(Z3, Z19, Z23, with)
#define ONE(DO, with) DO(Z0, Z16, Z20, with)

#define SIZE(x, size, p, first)   VPANDD Z6, x, size; VMINPS Z8, size, size; VMOVAPS first, p
#define TERM(x, size, p, c)       VMULPS size, p, p; VADDPS c, p, p
#define SQUARE(x, size, p, _)     VMULPS p, p, p
#define RESULT(x, size, p, zero)  VADDPS p, p, p; VDIVPS p, size, size; VMAXPS zero, x, x; VSUBPS size, x, x

#define GELU(EACH) \
	EACH(SIZE, Z9); \
	EACH(TERM, Z10); EACH(TERM, Z11); EACH(TERM, Z12); EACH(TERM, Z13); EACH(TERM, Z14); EACH(TERM, Z15); \
	EACH(SQUARE, Z7); EACH(SQUARE, Z7); EACH(SQUARE, Z7); EACH(SQUARE, Z7); \
	EACH(RESULT, Z7)

TEXT ·geluAVX512(SB), NOSPLIT, $0-24
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	MOVL         $0x7fffffff, AX // every bit but the sign
	VPBROADCASTD AX, Z6
	VPXORD       Z7, Z7, Z7
	VBROADCASTSS ·tailEnd(SB), Z8
	LEAQ         ·tailSeries(SB), DX
	VBROADCASTSS (DX), Z9
	VBROADCASTSS 4(DX), Z10
	VBROADCASTSS 8(DX), Z11
	VBROADCASTSS 12(DX), Z12
	VBROADCASTSS 16(DX), Z13
	VBROADCASTSS 20(DX), Z14
	VBROADCASTSS 24(DX), Z15

four:
	CMPQ    CX, $64
	JLT     one
	VMOVUPS (SI), Z0
	VMOVUPS 64(SI), Z1
	VMOVUPS 128(SI), Z2
	VMOVUPS 192(SI), Z3
	GELU(FOUR)
	VMOVUPS Z0, (SI)
	VMOVUPS Z1, 64(SI)
	VMOVUPS Z2, 128(SI)
	VMOVUPS Z3, 192(SI)
	ADDQ    $256, SI
	SUBQ    $64, CX
	JMP     four

one:
	SUBQ    $16, CX
	JLT     done
	VMOVUPS (SI), Z0
	GELU(ONE)
	VMOVUPS Z0, (SI)
	ADDQ    $64, SI
	JMP     one

done:
	VZEROUPPER
	RET

TEXT ·lookUpAVX512(SB), NOSPLIT, $0-56
	MOVQ         sums+0(FP), DI
	MOVQ         codes_base+8(FP), SI
	MOVQ         codes_len+16(FP), CX
	MOVQ         tables_base+32(FP), BX
	MOVL         $15, AX
	VPBROADCASTB AX, Z8
	VPXORD       Z0, Z0, Z0
	VPXORD       Z1, Z1, Z1

loop:
	PREFETCHT0      2048(SI)
	VBROADCASTI32X4 (BX), Z4
	VBROADCASTI32X4 16(BX), Z5
	VMOVDQU32       (SI), Z6
	VPSRLW          $4, Z6, Z7
	VPANDD          Z8, Z6, Z6
	VPANDD          Z8, Z7, Z7
	VPSHUFB         Z6, Z4, Z6
	VPSHUFB         Z7, Z5, Z7
	VPADDB          Z7, Z6, Z6
	VEXTRACTI64X4   $1, Z6, Y7
	VPMOVZXBW       Y6, Z6
	VPMOVZXBW       Y7, Z7
	VPADDW          Z6, Z0, Z0
	VPADDW          Z7, Z1, Z1
	ADDQ            $64, SI
	ADDQ            $32, BX
	SUBQ            $64, CX
	JNZ             loop

	VMOVDQU32 Z0, (DI)
	VMOVDQU32 Z1, 64(DI)
	VZEROUPPER
	RET
