#!/usr/bin/env bash
# Checks that the last commit works once installed: by "go install" from a clone, and from the host's release archive.
# Each runs the sample in an empty folder after the clone is gone. Arguments go to builddb and iris run,
# so "--rerank-model none --reader-model none" makes it quicker.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export IRIS_PROVIDER=local # whatever keys are set

commit=$(git rev-parse HEAD)
git clone --quiet --depth 1 "file://$PWD" "$work/clone"
cd "$work/clone"
GOBIN=$work/installed go install ./cmd/...
# The host's own cgo setting lets this reuse the build cache. A release has none.
CGO_ENABLED=$(go env CGO_ENABLED) DIST=$work/dist scripts/release.sh host
cd "$work"
rm -rf clone
mkdir unpacked
tar -C unpacked --strip-components 1 -xzf dist/*.tar.gz

for bin in installed unpacked; do
	printf '\n%s (at %ss)\n' "$bin" "$SECONDS"
	mkdir "$work/desk-$bin"
	cd "$work/desk-$bin"
	PATH=$work/$bin:$PATH
	for program in iris builddb precompute; do
		"$work/$bin/$program" --version
	done
	builddb --sample --no-embed "$@"
	precompute
	iris run --sample --output-dir out "$@" | tail -n 12
	iris report out
	iris prompts prompts >/dev/null
	test -s report.html
	test -s prompts/assess.tmpl
	test -s out/*/answers.jsonl
done

cd "$work"
cmp desk-installed/out/*/answers.jsonl desk-unpacked/out/*/answers.jsonl
grep -q "$commit" desk-unpacked/out/*/run.json
grep -q modernc.org/sqlite unpacked/THIRD_PARTY_LICENSES
printf '\nBoth run the sample, with the same answers (at %ss).\n' "$SECONDS"
