//go:build !purego

#include "textflag.h"

TEXT ·dotBytesAVX2(SB), NOSPLIT, $0-72
	MOVQ dst_base+0(FP), DI
	MOVQ dst_len+8(FP), DX
	MOVQ query_base+24(FP), BX
	MOVQ query_len+32(FP), CX
	MOVQ rows_base+48(FP), SI

row:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	XORQ  AX, AX
	PCALIGN $64

step:
	PREFETCHT0 2048(SI) // never faults, so it may pass the last row
	VPMOVSXBW  (SI), Y2
	VPMOVSXBW  16(SI), Y3
	VPMADDWD   (BX)(AX*2), Y2, Y2
	VPMADDWD   32(BX)(AX*2), Y3, Y3
	VPADDD     Y2, Y0, Y0
	VPADDD     Y3, Y1, Y1
	ADDQ       $32, SI
	ADDQ       $32, AX
	CMPQ       AX, CX
	JLT        step

	VPADDD       Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0x4E, X0, X1
	VPADDD       X1, X0, X0
	VPSHUFD      $0xB1, X0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, (DI)
	ADDQ         $4, DI
	DECQ         DX
	JNZ          row
	VZEROUPPER
	RET
