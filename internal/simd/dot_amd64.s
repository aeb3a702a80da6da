//go:build !purego

#include "textflag.h"

// STEP adds the products of 32 bytes of a row and the query's part in Y4 and Y5.
#define STEP(row, sum) \
	PREFETCHT0 512 row; \
	VPMOVSXBW  row, Y6; \
	VPMOVSXBW  16 row, Y7; \
	VPMADDWD   Y4, Y6, Y6; \
	VPMADDWD   Y5, Y7, Y7; \
	VPADDD     Y7, Y6, Y6; \
	VPADDD     Y6, sum, sum

// SI walks the first quarter of the rows and DI that of dst. A quarter of the
// rows is R8 bytes long, and one of dst R10; R9 and R11 are three quarters.
TEXT ·dotBytesAVX2(SB), NOSPLIT, $0-72
	MOVQ  dst_base+0(FP), DI
	MOVQ  dst_len+8(FP), R10
	MOVQ  query_base+24(FP), BX
	MOVQ  query_len+32(FP), CX
	MOVQ  rows_base+48(FP), SI
	MOVQ  R10, DX
	SHRQ  $2, DX
	MOVQ  DX, R8
	IMULQ CX, R8
	LEAQ  (R8)(R8*2), R9
	LEAQ  (R10)(R10*2), R11

rows:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	XORQ  AX, AX

step:
	VMOVDQU (BX)(AX*2), Y4
	VMOVDQU 32(BX)(AX*2), Y5
	STEP((SI), Y0)
	STEP((SI)(R8*1), Y1)
	STEP((SI)(R8*2), Y2)
	STEP((SI)(R9*1), Y3)
	ADDQ    $32, SI
	ADDQ    $32, AX
	CMPQ    AX, CX
	JLT     step

	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y3, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, (DI)
	VPEXTRD      $1, X0, (DI)(R10*1)
	VPEXTRD      $2, X0, (DI)(R10*2)
	VPEXTRD      $3, X0, (DI)(R11*1)
	ADDQ         $4, DI
	DECQ         DX
	JNZ          rows
	VZEROUPPER
	RET

// LOOK_UP adds the entries for 32 rows, from the tables in Y4 and Y5, to two registers of sums.
#define LOOK_UP(at, first, second) \
	VMOVDQU      at(SI), Y6; \
	VPSRLW       $4, Y6, Y7; \
	VPAND        Y8, Y6, Y6; \
	VPAND        Y8, Y7, Y7; \
	VPSHUFB      Y6, Y4, Y6; \
	VPSHUFB      Y7, Y5, Y7; \
	VPADDB       Y7, Y6, Y6; \
	VPUNPCKLBW   Y9, Y6, Y7; \
	VPUNPCKHBW   Y9, Y6, Y6; \
	VPADDW       Y7, first, first; \
	VPADDW       Y6, second, second

// STORE_SUMS puts back in order what unpacking interleaves.
#define STORE_SUMS(at, first, second) \
	VPERM2I128 $0x20, second, first, Y6; \
	VPERM2I128 $0x31, second, first, Y7; \
	VMOVDQU    Y6, at(DI); \
	VMOVDQU    Y7, (at+32)(DI)

TEXT ·lookUpAVX2(SB), NOSPLIT, $0-56
	MOVQ         sums+0(FP), DI
	MOVQ         codes_base+8(FP), SI
	MOVQ         codes_len+16(FP), CX
	MOVQ         tables_base+32(FP), BX
	MOVL         $15, AX
	VMOVD        AX, X8
	VPBROADCASTB X8, Y8
	VPXOR        Y9, Y9, Y9
	VPXOR        Y0, Y0, Y0
	VPXOR        Y1, Y1, Y1
	VPXOR        Y2, Y2, Y2
	VPXOR        Y3, Y3, Y3

loop:
	PREFETCHT0     2048(SI)
	VBROADCASTI128 (BX), Y4
	VBROADCASTI128 16(BX), Y5
	LOOK_UP(0, Y0, Y1)
	LOOK_UP(32, Y2, Y3)
	ADDQ           $64, SI
	ADDQ           $32, BX
	SUBQ           $64, CX
	JNZ            loop

	STORE_SUMS(0, Y0, Y1)
	STORE_SUMS(64, Y2, Y3)
	VZEROUPPER
	RET
