//go:build !purego

#include "textflag.h"

// A tile of 6 rows by 16 columns lives in Y0-Y11, two registers a row.
// SI and R8 point into rows 0 and 3 of a, whose stride is R9; BX walks b.

#define ROW(MUL, ADD, from, lo, hi) \
	VBROADCASTSS from, Y14; \
	MUL          Y12, Y14, Y15; \
	MUL          Y13, Y14, Y14; \
	ADD          Y15, lo, lo; \
	ADD          Y14, hi, hi

// STEP adds the products of 4 bytes of each row of a and 64 bytes of b.
#define STEP(MUL, ADD, a, b) \
	VMOVUPS b(BX), Y12; \
	VMOVUPS (b+32)(BX), Y13; \
	ROW(MUL, ADD, a(SI), Y0, Y1); \
	ROW(MUL, ADD, a(SI)(R9*1), Y2, Y3); \
	ROW(MUL, ADD, a(SI)(R9*2), Y4, Y5); \
	ROW(MUL, ADD, a(R8), Y6, Y7); \
	ROW(MUL, ADD, a(R8)(R9*1), Y8, Y9); \
	ROW(MUL, ADD, a(R8)(R9*2), Y10, Y11)

#define EACH_ROW(DO) \
	DO(Y0, Y1); DO(Y2, Y3); DO(Y4, Y5); DO(Y6, Y7); DO(Y8, Y9); DO(Y10, Y11)

#define LOAD_BIAS(lo, hi) \
	VMOVUPS (AX), lo; \
	VMOVUPS 32(AX), hi

// START zeroes a row, and fetches its place at DI ahead of the store.
#define START(lo, hi) \
	VPXOR      lo, lo, lo; \
	VPXOR      hi, hi, hi; \
	PREFETCHT0 (DI); \
	LEAQ       (DI)(DX*4), DI

// STORE writes a row at DI and moves on by DX elements.
#define STORE(lo, hi) \
	VMOVUPS lo, (DI); \
	VMOVUPS hi, 32(DI); \
	LEAQ    (DI)(DX*4), DI

// RESCALE turns sums into floats: times the row's scale at SI, times the
// columns' in Y12 and Y13, plus the bias at AX.
#define RESCALE(lo, hi) \
	VBROADCASTSS (SI), Y14; \
	ADDQ         $4, SI; \
	VCVTDQ2PS    lo, lo; \
	VCVTDQ2PS    hi, hi; \
	VMULPS       Y14, lo, lo; \
	VMULPS       Y14, hi, hi; \
	VMULPS       Y12, lo, lo; \
	VMULPS       Y13, hi, hi; \
	VADDPS       (AX), lo, lo; \
	VADDPS       32(AX), hi, hi

TEXT ·tileFloatAVX2(SB), NOSPLIT, $0-128
	MOVQ a_base+32(FP), SI
	MOVQ aStride+56(FP), R9
	SHLQ $2, R9
	LEAQ (SI)(R9*2), R8
	ADDQ R9, R8
	MOVQ b_base+64(FP), BX
	MOVQ bStride+88(FP), R10
	SHLQ $2, R10
	MOVQ depth+96(FP), CX
	MOVQ bias_base+104(FP), AX
	EACH_ROW(LOAD_BIAS)
	PCALIGN $64

loop:
	STEP(VMULPS, VADDPS, 0, 0)
	ADDQ $4, SI
	ADDQ $4, R8
	ADDQ R10, BX
	DECQ CX
	JNZ  loop

	MOVQ c_base+0(FP), DI
	MOVQ cStride+24(FP), DX
	EACH_ROW(STORE)
	VZEROUPPER
	RET

TEXT ·tileIntAVX2(SB), NOSPLIT, $0-168
	MOVQ a_base+32(FP), SI
	MOVQ depth+56(FP), CX
	LEAQ (CX)(CX*1), R9
	LEAQ (SI)(R9*2), R8
	ADDQ R9, R8
	MOVQ b_base+64(FP), BX
	MOVQ ahead+160(FP), R10
	LEAQ (BX)(R10*2), R10
	MOVQ c_base+0(FP), DI
	MOVQ cStride+24(FP), DX
	EACH_ROW(START)
	PCALIGN $64

loop:
	PREFETCHT1 (R10) // never faults, so it may pass the end of the weights
	STEP(VPMADDWD, VPADDD, 0, 0)
	STEP(VPMADDWD, VPADDD, 4, 64)
	STEP(VPMADDWD, VPADDD, 8, 128)
	STEP(VPMADDWD, VPADDD, 12, 192)
	ADDQ $16, SI
	ADDQ $16, R8
	ADDQ $256, BX
	ADDQ $64, R10
	SUBQ $8, CX
	JNZ  loop

	MOVQ    rowScales_base+88(FP), SI
	MOVQ    colScales_base+112(FP), AX
	VMOVUPS (AX), Y12
	VMOVUPS 32(AX), Y13
	MOVQ    bias_base+136(FP), AX
	EACH_ROW(RESCALE)
	MOVQ    c_base+0(FP), DI
	EACH_ROW(STORE)
	VZEROUPPER
	RET

// In bytes, a register holds 16-bit sums: both halves of a group, for 8 columns. The
// tile's floats wait at R11. A group of a is 72 bytes long, and one of b 16 times that.

#define KEEP_BIAS(at) \
	VMOVAPS Y12, at(R11); \
	VMOVAPS Y13, (at+32)(R11)

#define START_GROUP(lo, hi) \
	VMOVDQA Y12, lo; \
	VMOVDQA Y13, hi

#define FOUR_STEPS(a, b) \
	PREFETCHT1 (b/4)(R10); \
	STEP(VPMADDUBSW, VPADDW, a, b); \
	STEP(VPMADDUBSW, VPADDW, (a+4), (b+64)); \
	STEP(VPMADDUBSW, VPADDW, (a+8), (b+128)); \
	STEP(VPMADDUBSW, VPADDW, (a+12), (b+192))

// END_HALF joins the halves by the ones in Y15, and scales them by the row's Y14.
#define END_HALF(sums, columns, at) \
	VPMADDWD  Y15, sums, sums; \
	VCVTDQ2PS sums, sums; \
	VMULPS    Y14, sums, sums; \
	VMULPS    columns, sums, sums; \
	VADDPS    at(R11), sums, sums; \
	VMOVAPS   sums, at(R11)

#define END_GROUP(scale, lo, hi, at) \
	VBROADCASTSS scale, Y14; \
	END_HALF(lo, Y12, at); \
	END_HALF(hi, Y13, (at+32))

TEXT ·tileBytesAVX2(SB), NOSPLIT, $448-120
	MOVQ   a_base+32(FP), SI
	MOVQ   depth+56(FP), CX
	IMUL3Q $72, CX, R9
	LEAQ   (SI)(R9*2), R8
	ADDQ   R9, R8
	MOVQ   b_base+64(FP), BX
	MOVQ   ahead+112(FP), R10
	LEAQ   (BX)(R10*4), R10
	MOVQ   c_base+0(FP), DI
	MOVQ   cStride+24(FP), DX
	EACH_ROW(START)
	LEAQ   63(SP), R11
	ANDQ   $~63, R11
	MOVQ   bias_base+88(FP), AX
	LOAD_BIAS(Y12, Y13)
	KEEP_BIAS(0); KEEP_BIAS(64); KEEP_BIAS(128); KEEP_BIAS(192); KEEP_BIAS(256); KEEP_BIAS(320)
	PCALIGN $64

loop:
	// The inputs are 128 too high. A sum may wrap around on its way, but ends within range.
	VMOVDQU 1088(BX), Y12
	VMOVDQU 1120(BX), Y13
	VPSLLW  $7, Y12, Y12
	VPSLLW  $7, Y13, Y13
	EACH_ROW(START_GROUP)
	FOUR_STEPS(0, 0)
	FOUR_STEPS(16, 256)
	FOUR_STEPS(32, 512)
	FOUR_STEPS(48, 768)
	PREFETCHT1 256(R10)
	VMOVUPS  1024(BX), Y12
	VMOVUPS  1056(BX), Y13
	VPCMPEQW Y15, Y15, Y15
	VPSRLW   $15, Y15, Y15
	END_GROUP(64(SI), Y0, Y1, 0)
	END_GROUP(64(SI)(R9*1), Y2, Y3, 64)
	END_GROUP(64(SI)(R9*2), Y4, Y5, 128)
	END_GROUP(64(R8), Y6, Y7, 192)
	END_GROUP(64(R8)(R9*1), Y8, Y9, 256)
	END_GROUP(64(R8)(R9*2), Y10, Y11, 320)
	ADDQ $72, SI
	ADDQ $72, R8
	ADDQ $1152, BX
	ADDQ $288, R10
	DECQ CX
	JNZ  loop

	MOVQ c_base+0(FP), DI
	EACH_ROW(STORE)
	VZEROUPPER
	RET

// PAIR loads four elements of a row and of the row four below, which R8 points into.
#define PAIR(upper, lower, x, y) \
	VMOVUPS     upper, x; \
	VINSERTF128 $1, lower, y, y

// EIGHT transposes four columns of eight rows.
#define EIGHT(top, at) \
	LEAQ      (top)(R9*4), R8; \
	PAIR((top), (R8), X0, Y0); \
	PAIR((top)(R9*1), (R8)(R9*1), X1, Y1); \
	PAIR((top)(R9*2), (R8)(R9*2), X2, Y2); \
	PAIR((top)(R10*1), (R8)(R10*1), X3, Y3); \
	VUNPCKLPS Y1, Y0, Y4; \
	VUNPCKHPS Y1, Y0, Y5; \
	VUNPCKLPS Y3, Y2, Y6; \
	VUNPCKHPS Y3, Y2, Y7; \
	VUNPCKLPD Y6, Y4, Y0; \
	VUNPCKHPD Y6, Y4, Y1; \
	VUNPCKLPD Y7, Y5, Y2; \
	VUNPCKHPD Y7, Y5, Y3; \
	VMOVUPS   Y0, at(DI); \
	VMOVUPS   Y1, (at+64)(DI); \
	VMOVUPS   Y2, (at+128)(DI); \
	VMOVUPS   Y3, (at+192)(DI); \
	ADDQ      $16, top

TEXT ·transposeAVX2(SB), NOSPLIT, $0-64
	MOVQ panel_base+0(FP), DI
	MOVQ rows_base+24(FP), SI
	MOVQ depth+48(FP), CX
	MOVQ stride+56(FP), R9
	SHLQ $2, R9
	LEAQ (R9)(R9*2), R10
	LEAQ (SI)(R9*8), BX

loop:
	EIGHT(SI, 0)
	EIGHT(BX, 32)
	ADDQ $256, DI
	SUBQ $4, CX
	JNZ  loop
	VZEROUPPER
	RET
