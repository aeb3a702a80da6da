//go:build !purego

#include "textflag.h"

// Each loop takes 16 elements at a time: AX is the index and CX the length.

#define NEXT(label) \
	ADDQ $16, AX; \
	CMPQ AX, CX; \
	JLT  label

// REDUCE folds the 16 lanes of Y0 and Y1 into X0, as laneSums.total does.
#define REDUCE \
	VADDPS       Y1, Y0, Y0; \
	VEXTRACTF128 $1, Y0, X1; \
	VADDPS       X1, X0, X0; \
	VMOVHLPS     X0, X0, X1; \
	VADDPS       X1, X0, X0; \
	VMOVSHDUP    X0, X1; \
	VADDPS       X1, X0, X0; \
	VZEROUPPER

// LOAD_SERIES spreads the seven coefficients at DX over Y9-Y15.
#define LOAD_SERIES \
	VBROADCASTSS (DX), Y9; \
	VBROADCASTSS 4(DX), Y10; \
	VBROADCASTSS 8(DX), Y11; \
	VBROADCASTSS 12(DX), Y12; \
	VBROADCASTSS 16(DX), Y13; \
	VBROADCASTSS 20(DX), Y14; \
	VBROADCASTSS 24(DX), Y15

#define POLYNOMIAL(x, sum) \
	VMULPS x, Y9, sum;  VADDPS Y10, sum, sum; \
	VMULPS x, sum, sum; VADDPS Y11, sum, sum; \
	VMULPS x, sum, sum; VADDPS Y12, sum, sum; \
	VMULPS x, sum, sum; VADDPS Y13, sum, sum; \
	VMULPS x, sum, sum; VADDPS Y14, sum, sum; \
	VMULPS x, sum, sum; VADDPS Y15, sum, sum

#define ADD_SUM(at, sum) \
	VMOVUPS at(SI)(AX*4), Y2; \
	VADDPS  at(BX)(AX*4), Y2, Y2; \
	VMOVUPS Y2, at(SI)(AX*4); \
	VADDPS  Y2, sum, sum

#define SUM_SQUARES(at, sum) \
	VSUBPS at(SI)(AX*4), Y8, Y2; \
	VMULPS Y2, Y2, Y2; \
	VADDPS Y2, sum, sum

#define EXP2_SUM(at, sum) \
	VMOVUPS   at(SI)(AX*4), Y2; \
	VSUBPS    Y6, Y2, Y2; \
	VMULPS    Y7, Y2, Y2; \
	VMAXPS    Y8, Y2, Y2; \
	VCVTPS2DQ Y2, Y3; \
	VCVTDQ2PS Y3, Y4; \
	VSUBPS    Y4, Y2, Y2; \
	POLYNOMIAL(Y2, Y4); \
	VPSLLD    $23, Y3, Y3; \
	VPADDD    Y3, Y4, Y4; \
	VMOVUPS   Y4, at(SI)(AX*4); \
	VADDPS    Y4, sum, sum

#define GELU(at) \
	VMOVUPS at(SI)(AX*4), Y0; \
	VANDPS  Y6, Y0, Y1; \
	VMINPS  Y8, Y1, Y1; \
	POLYNOMIAL(Y1, Y2); \
	VMULPS  Y2, Y2, Y2; \
	VMULPS  Y2, Y2, Y2; \
	VMULPS  Y2, Y2, Y2; \
	VMULPS  Y2, Y2, Y2; \
	VADDPS  Y2, Y2, Y2; \
	VDIVPS  Y2, Y1, Y1; \
	VMAXPS  Y7, Y0, Y0; \
	VSUBPS  Y1, Y0, Y0; \
	VMOVUPS Y0, at(SI)(AX*4)

TEXT ·roundAVX2(SB), NOSPLIT, $0-52
	MOVQ         dst_base+0(FP), DI
	MOVQ         x_base+24(FP), SI
	MOVQ         x_len+32(FP), CX
	VBROADCASTSS scale+48(FP), Y8
	XORQ         AX, AX

loop:
	VMULPS    (SI)(AX*4), Y8, Y0
	VMULPS    32(SI)(AX*4), Y8, Y1
	VCVTPS2DQ Y0, Y0
	VCVTPS2DQ Y1, Y1
	VPACKSSDW Y1, Y0, Y0
	VPERMQ    $0xD8, Y0, Y0 // packing interleaves the halves
	VMOVDQU   Y0, (DI)(AX*2)
	NEXT(loop)
	VZEROUPPER
	RET

TEXT ·addSumAVX2(SB), NOSPLIT, $0-52
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), BX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	XORQ   AX, AX

loop:
	ADD_SUM(0, Y0)
	ADD_SUM(32, Y1)
	NEXT(loop)
	REDUCE
	MOVSS X0, ret+48(FP)
	RET

TEXT ·sumSquaresAVX2(SB), NOSPLIT, $0-36
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS mean+24(FP), Y8
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	XORQ         AX, AX

loop:
	SUM_SQUARES(0, Y0)
	SUM_SQUARES(32, Y1)
	NEXT(loop)
	REDUCE
	MOVSS X0, ret+32(FP)
	RET

TEXT ·exp2SumAVX2(SB), NOSPLIT, $0-36
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VBROADCASTSS shift+24(FP), Y6
	VBROADCASTSS scale+28(FP), Y7
	VBROADCASTSS ·exp2Floor(SB), Y8
	LEAQ         ·exp2Series(SB), DX
	LOAD_SERIES
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	XORQ         AX, AX

loop:
	EXP2_SUM(0, Y0)
	EXP2_SUM(32, Y1)
	NEXT(loop)
	REDUCE
	MOVSS X0, ret+32(FP)
	RET

TEXT ·geluAVX2(SB), NOSPLIT, $0-24
	MOVQ         x_base+0(FP), SI
	MOVQ         x_len+8(FP), CX
	VPCMPEQD     Y6, Y6, Y6
	VPSRLD       $1, Y6, Y6       // every bit but the sign
	VXORPS       Y7, Y7, Y7
	VBROADCASTSS ·tailEnd(SB), Y8
	LEAQ         ·tailSeries(SB), DX
	LOAD_SERIES
	XORQ         AX, AX

loop:
	GELU(0)
	GELU(32)
	NEXT(loop)
	VZEROUPPER
	RET

// MEASURE adds the squares of x to Y8, and keeps the largest sum of a pair's sizes in Y9.
#define MEASURE(at, x) \
	VMOVUPS   at(SI), x; \
	VMULPS    x, x, Y10; \
	VADDPS    Y10, Y8, Y8; \
	VANDPS    Y15, x, Y10; \
	VPERMILPS $0xB1, Y10, Y11; \
	VADDPS    Y11, Y10, Y10; \
	VMAXPS    Y10, Y9, Y9

#define TO_INT(x) \
	VMULPS    Y8, x, x; \
	VCVTPS2DQ x, x

// TO_BYTES puts back in order what packing interleaves, by the indices in Y13.
#define TO_BYTES(p, q, r, s, at) \
	TO_INT(p); TO_INT(q); TO_INT(r); TO_INT(s); \
	VPACKSSDW q, p, p; \
	VPACKSSDW s, r, r; \
	VPACKSSWB r, p, p; \
	VPERMD    p, Y13, p; \
	VPXOR     Y14, p, p; \
	VMOVDQU   p, at(DI)

TEXT ·roundGroupsAVX2(SB), NOSPLIT, $0-49
	MOVQ         dst_base+0(FP), DI
	MOVQ         dst_len+8(FP), CX
	MOVQ         x_base+24(FP), SI
	MOVBLZX      flip+48(FP), AX
	VMOVD        AX, X14
	VPBROADCASTB X14, Y14
	MOVQ         $0x0703060205010400, AX
	VMOVQ        AX, X13
	VPMOVZXBD    X13, Y13
	VPCMPEQD     Y15, Y15, Y15
	VPSRLD       $1, Y15, Y15 // every bit but the sign
	VMOVSS       ·groupBounds+12(SB), X12

loop:
	VXORPS Y8, Y8, Y8
	VXORPS Y9, Y9, Y9
	MEASURE(0, Y0); MEASURE(32, Y1); MEASURE(64, Y2); MEASURE(96, Y3)
	MEASURE(128, Y4); MEASURE(160, Y5); MEASURE(192, Y6); MEASURE(224, Y7)
	VEXTRACTF128 $1, Y8, X10
	VADDPS       X10, X8, X8
	VMOVSHDUP    X8, X10
	VADDPS       X10, X8, X8
	VMOVHLPS     X8, X8, X10
	VMAXSS       X10, X8, X8
	VSQRTSS      X8, X8, X8
	VMULSS       ·groupBounds(SB), X8, X8
	VEXTRACTF128 $1, Y9, X10
	VMAXPS       X10, X9, X9
	VMOVHLPS     X9, X9, X10
	VMAXSS       X10, X9, X9
	VMULSS       ·groupBounds+4(SB), X9, X9
	VMAXSS       ·groupBounds+8(SB), X9, X9
	VMAXSS       X9, X8, X8
	VMOVSS       X8, 64(DI)
	VDIVSS       X8, X12, X8
	VBROADCASTSS X8, Y8
	TO_BYTES(Y0, Y1, Y2, Y3, 0)
	TO_BYTES(Y4, Y5, Y6, Y7, 32)
	ADDQ $256, SI
	ADDQ $72, DI
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
