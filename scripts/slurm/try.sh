#!/usr/bin/env bash
# Tries array.sbatch under a real Slurm: starts a private one-node cluster on
# loopback, runs three conversations as three tasks, and checks that the merged
# shards equal an unsharded run. Opt-in: it needs root and Debian's slurm-wlm.
# It uses no model, key or system-wide configuration, and stops what it starts.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)

for program in munged mungekey slurmctld slurmd sbatch python3; do
  command -v "$program" >/dev/null || { echo "$program is missing: apt-get install slurm-wlm python3" >&2; exit 1; }
done
[[ $EUID -eq 0 ]] || { echo "slurmd must run as root" >&2; exit 1; }

work=$(mktemp -d)
chmod 755 "$work" # munged insists
daemons=()
finish() {
  local status=$?
  if ((status)); then tail -n 15 "$work"/*.log >&2 || true; fi
  if ((${#daemons[@]} == 3)); then timeout 20 scancel --user root || true; fi
  for ((i = ${#daemons[@]} - 1; i >= 0; i--)); do
    kill "${daemons[i]}" 2>/dev/null || true
    wait "${daemons[i]}" 2>/dev/null || true
  done
  rm -rf "$work"
}
trap finish EXIT

(cd "$root" && go build -o "$work/iris" ./cmd/iris)
cd "$work"
mkdir state spool

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }
export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=evimem
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$work/munge.socket
SlurmUser=root
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
CONF

# Slurm's daemons bind to the address of the host's name. In a namespace of
# their own that name is localhost, so they listen on loopback alone.
on_loopback() { exec unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$@"; }

mungekey --create --keyfile munge.key
munged --foreground --socket "$work/munge.socket" --key-file "$work/munge.key" \
  --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" >munged.log 2>&1 &
daemons+=($!)
for _ in $(seq 100); do [[ -S munge.socket ]] || sleep 0.1; done
on_loopback slurmctld -D >slurmctld.log 2>&1 &
daemons+=($!)
on_loopback slurmd -D -N localhost >slurmd.log 2>&1 &
daemons+=($!)
for _ in $(seq 60); do [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]] && break; sleep 1; done

python3 - "$root/locomo/sample.json" >data.json <<'PYTHON'
import json, sys
with open(sys.argv[1], encoding="utf-8") as file:
    sample = json.load(file)[0]
json.dump([{**sample, "sample_id": f"copy-{n}"} for n in range(3)], sys.stdout)
PYTHON
export IRIS_CACHE=$work/models
run=("$work/iris" run --data data.json --provider local --embed-model none --rerank-model none --reader-model none)

timeout 300 sbatch --wait --array=1-3 "$root/scripts/slurm/array.sbatch" "${run[@]}" --output-dir sharded
grep -h '^This is shard' evimem-*.log
merged=$(./iris merge sharded)
"${run[@]}" --output-dir whole --db 'whole-dbs/{sample_id}.db' >whole.log 2>&1
cmp "$merged/answers.jsonl" "whole/$(basename "$merged")/answers.jsonl"
echo "$(sbatch --version): the merged shards equal the unsharded run ($(wc -l <"$merged/answers.jsonl") answers)"
