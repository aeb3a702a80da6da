#!/usr/bin/env bash
# Times EviMem and its peers on the same inputs, for the table in docs/results.md.
# Needs Go and Python 3. Arguments go to scripts/bench: see -help.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$root/cache/bench

if [ ! -x "$work/python/bin/python" ]; then
	python3 -m venv "$work/python"
fi
"$work/python/bin/pip" install --quiet --disable-pip-version-check -r "$root/scripts/bench/requirements.txt" >&2
go build -C "$root" -o "$work/" ./cmd/iris ./scripts/bench
go build -C "$root/scripts/bench" -modfile chromem.mod -o "$work/chromem" chromem.go contender.go
exec "$work/bench" -work "$work" -peers "$root/scripts/bench/peers.py" "$@"
