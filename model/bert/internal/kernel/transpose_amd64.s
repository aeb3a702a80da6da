//go:build !purego

#include "textflag.h"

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
