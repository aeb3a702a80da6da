#!/usr/bin/env bash
# Measures the figures of the docs again, with no key, and puts them in place.
#
#   scripts/figures.sh LOCOMO_DEV.json LONGMEMEVAL_S_DEV.json.gz [STEP...]
#
# Each step writes results/NAME.md, which quotes no benchmark text. The docs hold
# those files between "<!-- results/NAME.md -->" and "<!-- end -->". With no STEP,
# all are taken: allow two hours on two otherwise idle cores.
set -euo pipefail
all=(locomo loop ablations signals heldout longmemeval systems speed)
if (($# < 2)) || [[ ! -f $1 || ! -f $2 ]]; then
	echo "usage: scripts/figures.sh LOCOMO_DEV.json LONGMEMEVAL_S_DEV.json.gz [${all[*]} docs]" >&2
	exit 2
fi
locomo=$(realpath "$1") longmemeval=$(realpath "$2")
shift 2
cd "$(dirname "$0")/.."
root=$PWD
models=${IRIS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/evimem}/models

# Answers and memories are made afresh, so that none is left from older code.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/" ./cmd/iris
iris() { (cd "$work" && ./iris "$@"); }
dev=(--provider local --data "$locomo")

# save NAME COMMAND... replaces a summary only with a finished one.
save() {
	"${@:2}" >"$work/summary"
	tee "results/$1.md" <"$work/summary"
}

# timed FOLDER FLAGS... runs with no remembered model outputs, and prints time and memory.
timed() {
	mkdir -p "$work/$1-cache"
	ln -s "$models" "$work/$1-cache/models"
	(cd "$work" && IRIS_CACHE=$work/$1-cache python3 "$root/scripts/figures.py" timed ./iris run --output-dir "$1" "${@:2}")
}

step_locomo() {
	go run ./scripts/fetchmodels
	timed locomo "${dev[@]}" >"$work/time"
	iris score locomo --evidence --diagnose -k 10,20 --json >"$work/locomo.json"
	save locomo python3 scripts/figures.py targets "$work/locomo.json" "$work/time"
	save locomo-categories iris score locomo --judge none --format markdown
	save locomo-misses python3 scripts/figures.py misses "$work/locomo.json"
}

step_loop() {
	iris run "${dev[@]}" --no-answer --output-dir loop >&2
	iris run "${dev[@]}" --no-answer --output-dir deep --max-iterations 1 --top-k 40 >&2
	iris compare deep loop -k 20 --by-category --judge none --json >"$work/loop.json"
	save loop python3 scripts/figures.py loop "$work/loop.json"
}

step_ablations() { save ablations iris sweep "${dev[@]}" --ablations --format markdown; }

step_signals() { save signals iris sweep "${dev[@]}" --signals --no-answer --format markdown; }

step_heldout() {
	go run ./scripts/fit -data "$locomo" >"$work/fit"
	save heldout sed -n -e '/^loop, first round/i```text' -e '/^loop, first round/,$p' -e '$a```' "$work/fit"
}

step_longmemeval() {
	timed longmemeval --provider local --data "$longmemeval" >"$work/time"
	iris score longmemeval --format markdown >"$work/scores"
	save longmemeval cat "$work/scores" <(echo) "$work/time"
}

step_systems() { IRIS=$work/iris scripts/systems.sh "$locomo" "$longmemeval"; }

step_speed() { save speed scripts/bench.sh -data "$locomo"; }

step_docs() { python3 scripts/figures.py place docs/*.md; }

(($#)) || set -- "${all[@]}"
for step in "$@" docs; do
	declare -F "step_$step" >/dev/null || { echo "figures.sh: there is no step $step" >&2; exit 2; }
done
for step in "$@" docs; do
	"step_$step"
done
