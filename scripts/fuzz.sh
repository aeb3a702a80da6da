#!/usr/bin/env bash
# Fuzzes every Fuzz target in turn, and prints how many inputs each was given.
#
#   scripts/fuzz.sh [TIME [PACKAGE...]]    TIME is for each target (1m)
#
# A failing input is saved under the package's testdata/fuzz. Commit it with the fix.
set -euo pipefail
cd "$(dirname "$0")/.."
time=${1:-1m}
(($# > 1)) || set -- "$time" ./...

failed=0
for folder in $(go list -f '{{.Dir}}' "${@:2}"); do
	package=.${folder#"$PWD"}
	for target in $(sed -n 's/^func \(Fuzz[A-Za-z0-9]*\)(.*/\1/p' "$folder"/*.go); do
		# Shrinking each input that reaches new code would take most of a short run.
		if log=$(go test "$package" -run '^$' -fuzz "^$target\$" -fuzztime "$time" -fuzzminimizetime 50x 2>&1); then
			echo "$package $target: $(grep -o 'execs: [0-9]*' <<<"$log" | tail -n 1)"
		else
			printf '%s %s: FAILED\n%s\n' "$package" "$target" "$log"
			failed=1
		fi
	done
done
exit "$failed"
