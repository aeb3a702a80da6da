#!/usr/bin/env bash
# Measures the figures of docs/results.md again, with no key or with a local chat model, and puts them in place.
#
#   scripts/figures.sh DATA [STEP...]
#
# DATA is the folder that docs/architecture.md describes under "Test data". Each step
# replaces what stands between "<!-- figures: NAME -->" and "<!-- end -->", and quotes no
# benchmark text. With no STEP all are taken: allow five hours on two otherwise idle cores.
# KEEP_CACHE=1 reuses the models' outputs from earlier runs, which is several times as fast.
set -euo pipefail
steps=(locomo loop ablations signals heldout remo approximations judge picture
	benchmarks unfitted chat context systems speed scale load page concurrency)

usage() {
	printf 'figures.sh: %s\nusage: scripts/figures.sh DATA [STEP...]\nsteps: %s\n' "$1" "${steps[*]}" >&2
	exit 2
}
[[ -f ${1:-}/locomo/locomo-dev.json ]] || usage "DATA must be a folder with locomo/locomo-dev.json"
EVIMEM_TEST_DATA=$(cd "$1" && pwd)
shift
for step; do
	[[ " ${steps[*]} " == *" $step "* ]] || usage "there is no step $step"
done
chosen=" ${*:-${steps[*]}} "
locomo=$EVIMEM_TEST_DATA/locomo/locomo-dev.json
published=$EVIMEM_TEST_DATA/locomo/published
longmemeval=$EVIMEM_TEST_DATA/longmemeval/s-dev.json.gz
[[ -f $longmemeval || $chosen != *" heldout "* ]] || usage "$longmemeval is missing"
[[ -d $EVIMEM_TEST_DATA/benchmarks || $chosen != *" heldout "* ]] || usage "$EVIMEM_TEST_DATA/benchmarks is missing"
[[ -d $published || $chosen != *" judge "* ]] || usage "$published is missing"
cd "$(dirname "$0")/.."
root=$PWD

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
dev=(--provider local --data "$locomo")
iris() { (cd "$work" && ./iris "$@"); }
figures() { python3 "$root/scripts/figures.py" "$@"; }
benchmark() { go test "$1" -run '^$' -bench "^Benchmark$2\$" -benchtime 1x -timeout 30m; }

# Only the weights are shared with the user's cache, so nothing is left from older code.
# The steps keep their order: a timed run comes before those that reuse its model outputs.
prepare() {
	export EVIMEM_TEST_DATA EVIMEM_TEST_STRICT=1
	local caches=${XDG_CACHE_HOME:-$HOME/.cache}
	[[ $OSTYPE != darwin* ]] || caches=$HOME/Library/Caches
	go run ./scripts/fetchmodels
	go build -o "$work/" ./cmd/iris
	[[ -z ${KEEP_CACHE:-} ]] || return 0
	mkdir "$work/cache"
	ln -s "$(cd "${IRIS_CACHE:-$caches/evimem}/models" && pwd)" "$work/cache/models"
	export IRIS_CACHE=$work/cache
}

# save NAME COMMAND... replaces a summary only with a finished one.
save() {
	"${@:2}" >"$work/summary"
	cat "$work/summary"
	figures place "$1" <"$work/summary"
}

# save_columns NAME COLUMNS COMMAND... keeps the COLUMNS, with commas, of the command's tables.
save_columns() {
	local names
	IFS=, read -ra names <<<"$2"
	"${@:3}" >"$work/tables"
	save "$1" figures columns "${names[@]}" <"$work/tables"
}

timed() { (cd "$work" && figures timed ./iris run --output-dir "$@"); }

clones=$work/clones
unpack() {
	mkdir -p "$clones"
	local name
	for name in realtalk beam rhelm; do tar -xzf "$EVIMEM_TEST_DATA/benchmarks/$name-dev.tar.gz" -C "$clones"; done
}

categories() {
	iris score locomo --judge none --format markdown | grep -v '^| 1-4' | figures columns category "n F1" F1 recall@10 rounds | sed '1s/n F1/n/'
	echo
	cat "$work/time"
}

step_locomo() {
	timed locomo "${dev[@]}" >"$work/time"
	save locomo categories
	iris score locomo --diagnose --json >"$work/locomo.json"
	save misses figures misses "$work/locomo.json"
}

step_loop() {
	iris run "${dev[@]}" --no-answer --output-dir loop >&2
	iris run "${dev[@]}" --no-answer --output-dir deep --max-iterations 1 --top-k 40 >&2
	iris compare deep loop -k 20 --by-category --judge none --json >"$work/loop.json"
	save loop figures loop "$work/loop.json"
}

step_ablations() {
	save_columns ablations "configuration,F1,F1 change,Holm p,recall@10,false refusals,right refusals" \
		iris sweep "${dev[@]}" --ablations --format markdown
}

step_signals() {
	save_columns signals "configuration,recall@10,recall@10 change,Holm p" iris sweep "${dev[@]}" --signals --no-answer --format markdown
}

fit() {
	unpack
	go run ./scripts/fit -data "$locomo" -data "$longmemeval" -data "$clones/realtalk" \
		-data "$clones/beam/chats/100K" -data "$clones/rhelm" -data everyday-dev -data scripts/fit/data/practice.turns.jsonl "$@"
}

step_heldout() { save heldout fit search assessor reader report; }

step_unfitted() {
	go run ./scripts/fit -data scripts/fit/data/styles.turns.jsonl.gz -data scripts/fit/data/oblique.turns.jsonl.gz report >"$work/tables"
	save unfitted grep -v 'session recall' "$work/tables"
}

step_context() { save context go run ./scripts/fit -data everyday-dev -data everyday-held-out context; }

step_remo() {
	cat >"$work/remo.yaml" <<-'END'
		indices: conv-26
		no_answer: true
		runs:
		  - {label: beam=3, system: remo}
		  - {label: beam=1, system: remo, beam: 1}
		  - {label: beam=10, system: remo, beam: 10}
		  - {label: beam=1000, system: remo, beam: 1000}
		  - {label: "beam=3, embed_pairs=true", system: remo, embed_pairs: true}
		  - {label: dense, system: dense}
	END
	save_columns remo "configuration,recall@10,recall in 2500 tokens" iris sweep remo.yaml "${dev[@]}" --format markdown
}

# build_short builds an iris that shortlists a tenth as many turns, and so has to estimate even in LoCoMo.
build_short() {
	local source=$root/internal/search/search.go
	sed 's/shortlistSize = 1000$/shortlistSize = 100/' "$source" >"$work/search.go"
	grep -q 'shortlistSize = 100$' "$work/search.go"
	printf '{"Replace": {"%s": "%s"}}' "$source" "$work/search.go" >"$work/overlay.json"
	go build -overlay "$work/overlay.json" -o "$work/iris-short" ./cmd/iris
}

step_approximations() {
	build_short
	iris run "${dev[@]}" --no-answer --output-dir loop >&2
	(cd "$work" && ./iris-short run "${dev[@]}" --no-answer --output-dir short >&2)
	iris compare loop short --judge none --json >"$work/short.json"
	iris run "${dev[@]}" --output-dir locomo >&2
	iris run "${dev[@]}" --output-dir int16 --precision int16 >&2
	iris compare int16 locomo --judge none --json >"$work/int8.json"
	save approximations figures approximations "$work/int8.json" "$work/short.json"
}

step_judge() {
	save_columns judge "answers,conversation left out" go run ./scripts/fit -data "$locomo" -judged "$published" judge
	iris score "$published/mem0.jsonl" --data "$locomo" --judge none --json >"$work/mem0.json"
	save mem0 figures mem0 "$work/mem0.json"
}

step_picture() { scripts/report_picture.sh; }

step_benchmarks() {
	local name data runs=()
	while read -r name data; do
		iris run --provider local --data "$data" --output-dir "$name" >&2
		iris run --provider local --data "$data" --output-dir "$name-bm25" --system bm25 --no-answer >&2
		runs+=("$name" "$name-bm25")
	done <<-END
		held-out everyday-held-out
		locomo $locomo
	END
	iris score --summary "${runs[@]}" --format markdown >"$work/tables"
	save benchmarks figures benchmarks <"$work/tables"
	local english
	english=$(grep -o '"conversation":"[^"]*"' bench/questions/everyday/held-out.questions.jsonl | cut -d'"' -f4 | grep -Ev '^(de|es|zh)-' | sort -u | paste -sd, -)
	iris run --provider local --data everyday-held-out --indices "$english" --output-dir english >&2
	iris score --summary english --format markdown | figures columns run "n right" right wrong refused "n unanswerable" "of these, refused" >"$work/tables"
	save english sed '1s/n right/answerable/' "$work/tables"
}

served() { (cd "$work" && MODEL=HuggingFaceTB/SmolLM3-3B "$root/scripts/real-server.sh" llama.cpp "$@"); }

step_chat() { save chat served python3 "$root/scripts/chat.py" ./iris "$locomo"; }

step_systems() {
	save_columns systems "configuration,F1,recall@10,recall in 2500 tokens" env IRIS="$work/iris" OUT="$work" scripts/systems.sh "$locomo"
}

step_speed() {
	scripts/bench.sh -data "$locomo" >"$work/tables"
	save speed figures speed <"$work/tables"
}

step_scale() {
	scripts/bench.sh -data "$locomo" -only scale >"$work/tables"
	save scale tail -n +3 "$work/tables"
}

step_load() {
	EVIMEM_TEST_LOAD=1m go test ./internal/server -run SixteenClients -count 1 -v >"$work/log"
	save load figures load "$work/log"
}

step_page() {
	benchmark ./internal/report LargePage >"$work/log"
	save page figures page "$work/log"
}

step_concurrency() {
	benchmark ./internal/cli Concurrency >"$work/log"
	save concurrency figures concurrency "$work/log"
}

prepare
for step in "${steps[@]}"; do
	[[ $chosen == *" $step "* ]] || continue
	echo "== $step" >&2
	SECONDS=0
	"step_$step"
	figures record "$step" "$SECONDS"
done
