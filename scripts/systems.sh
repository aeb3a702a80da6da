#!/usr/bin/env bash
# Measures each system in one pass and with the loop.
#
#   scripts/systems.sh LOCOMO.json [LONGMEMEVAL_S.json] [-- more flags for iris sweep]
#
# The same command resumes. The tables quote no benchmark text.
#
#   SYSTEMS  the rows, with commas; external installs mem0ai from PyPI and serves it on loopback
#   ONLY     locomo or longmemeval, to write that table alone
#   EVERY    LongMemEval's subset is the first of each EVERY questions (12)
#   OUT      the folder of the tables (results)
#   RUNS     the folder of the runs behind them ($OUT/memory_retrieval/systems, which Git ignores)
#   IRIS     the program, in place of one built from this checkout
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
systems=${SYSTEMS:-evimem,hybrid,bm25,dense,nemori,dumf,remo,external,gold}
every=${EVERY:-12}
out=${OUT:-$root/results}
runs=${RUNS:-$out/memory_retrieval/systems}

files=()
while (($#)) && [[ $1 != -- ]]; do
  [[ -f $1 ]] || { echo "systems.sh: $1 is not a file" >&2; exit 2; }
  files+=("$1")
  shift
done
if ((${#files[@]} < 1 || ${#files[@]} > 2)); then
  echo "usage: scripts/systems.sh LOCOMO.json [LONGMEMEVAL_S.json] [-- more flags for iris sweep]" >&2
  exit 2
fi
case ${ONLY:-} in
  '' | locomo) ;;
  longmemeval) ((${#files[@]} == 2)) || { echo "systems.sh: ONLY=longmemeval needs LONGMEMEVAL_S.json" >&2; exit 2; } ;;
  *) echo "systems.sh: ONLY is locomo or longmemeval, not $ONLY" >&2; exit 2 ;;
esac
# A key in the environment must not turn a free measurement into a bill; a later --provider overrules this.
flags=(--provider local --output-dir "$runs" --format markdown)
mkdir -p "$out" "$runs"

iris=${IRIS:-$runs/iris}
[[ -n ${IRIS:-} ]] || go build -C "$root" -o "$(cd "$runs" && pwd)/iris" ./cmd/iris

if [[ ,$systems, == *,external,* && ${ONLY:-} != longmemeval ]]; then
  # The port is part of a memory's identity, so resuming needs the same one.
  venv=$runs/mem0-venv port=${MEM0_PORT:-18888}
  if [[ ! -e $venv/installed ]]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install -q -r "$root/scripts/mem0-example/requirements.txt"
    touch "$venv/installed"
  fi
  exec 3< <(exec "$venv/bin/python" "$root/scripts/mem0-example/server.py" "$runs/mem0" "$port")
  mem0=$!
  trap 'kill "$mem0" 2>/dev/null || true' EXIT
  read -r _ <&3 || { echo "systems.sh: the mem0 server did not start; SYSTEMS can leave external out" >&2; exit 1; }
  flags+=(--set "external.url=http://127.0.0.1:$port")
fi
flags+=("${@:2}")
extra= # names the further flags but not their values, which may hold a key
for word in "${@:2}"; do
  [[ $word != --* ]] || extra+=" ${word%%=*}"
done

# table NAME FILE FLAGS... replaces a table only with a finished one.
table() {
  local target=$out/systems-$1.md file=$2 scores
  shift 2
  scores=$("$iris" sweep --data "$file" "$@" "${flags[@]}") || { printf '%s\n' "$scores"; return 1; }
  {
    printf 'Written by scripts/systems.sh from %s, with %s.\n\n' "${file##*/}" "$*${extra:+, and with further flags:$extra}"
    [[ $* != *external* ]] || printf 'external is %s with no inference, which is not the method that mem0 published.\n\n' "$(grep mem0ai "$root/scripts/mem0-example/requirements.txt")"
    printf '%s\n' "$scores"
  } | tee "$target"
}

[[ ${ONLY:-} == longmemeval ]] || table locomo "${files[0]}" --systems "$systems"
if [[ ${#files[@]} == 2 && ${ONLY:-} != locomo ]]; then
  # external is left out, for the time that mem0 needs to store such long histories.
  table longmemeval-subset "${files[1]}" --systems "${systems/,external/}" --every "$every" --no-answer
fi
