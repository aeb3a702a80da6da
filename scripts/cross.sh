#!/usr/bin/env bash
# Tests the NEON kernels under emulation, and cross-compiles the commands.
# Arguments choose the steps:
#   neon           needs Linux and qemu-aarch64, from the qemu-user package
#   windows/amd64  or any other target: compiles and links
set -euo pipefail
cd "$(dirname "$0")/.."

# Nearly all the time goes on other people's packages, so those are not optimised.
# Ours are, since the optimiser's fused multiply-add is one thing that the tests look for.
flags=('-gcflags=all=-N -l -dwarf=false' '-gcflags=github.com/evimem-go/evimem/...=-dwarf=false' '-ldflags=-s -w')
export CGO_ENABLED=0

if [ $# = 0 ]; then
	set -- neon linux/arm64 darwin/arm64 windows/amd64
fi
for step in "$@"; do
	printf '%s (at %ss)\n' "$step" "$SECONDS"
	if [ "$step" = neon ]; then
		emulate=(env GOOS=linux GOARCH=arm64 go test "${flags[@]}" -vet=asmdecl -exec qemu-aarch64)
		"${emulate[@]}" ./internal/simd
		QEMU_CPU=cortex-a72 "${emulate[@]}" -count 1 -run Linear ./internal/simd # which has no dot product
		"${emulate[@]}" -run 'BitsArePinned|VectorsMatchPlain|MarginHolds' ./model/bert ./internal/search
	else
		GOOS=${step%/*} GOARCH=${step#*/} go build "${flags[@]}" ./cmd/...
	fi
done
