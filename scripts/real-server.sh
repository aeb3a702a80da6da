#!/usr/bin/env bash
# Runs the sample through a real OpenAI-compatible server on loopback. Opt-in:
#
#   pip install 'transformers[serving]' torch requests
#   scripts/real-server.sh [more flags for iris run]
#
# The model is so small that it writes nonsense, which is the test: the run must
# end, count unreadable replies as failures, and not panic. MODEL names another.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
model=${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}

command -v transformers >/dev/null || { echo "transformers is missing: pip install 'transformers[serving]' torch requests" >&2; exit 1; }

work=$(mktemp -d)
server=
finish() {
  if [[ -n $server ]]; then kill "$server" 2>/dev/null && wait "$server" 2>/dev/null || true; fi
  echo "Logs and results are in $work"
}
trap finish EXIT

(cd "$root" && go build -o "$work/iris" ./cmd/iris)
cd "$work"
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
transformers serve --host 127.0.0.1 --port "$port" >server.log 2>&1 &
server=$!
for ((waited = 0; ; waited++)); do
  if (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then break; fi
  if ((waited == 300)) || ! kill -0 "$server" 2>/dev/null; then
    tail -n 20 server.log >&2
    echo "the server did not start" >&2
    exit 1
  fi
  sleep 1
done

# Extraction stays local unless --role-model extract=NAME is given: a memory that
# cannot be built fails every question before any other role is tried.
status=0
env -u OPENAI_API_KEY ./iris run --sample --provider openai --base-url "http://127.0.0.1:$port/v1" --model "$model" \
  --role-model extract=local --questions-per-case 2 --context-tokens 600 \
  --concurrency 1 --timeout 900 --no-cache --output-dir out "$@" 2>&1 | tee run.log || status=$?

python3 - "$status" <<'PYTHON'
import glob, json, pathlib, sys
status = int(sys.argv[1])
[folder] = [pathlib.Path(path).parent for path in glob.glob("out/*/run.json")]
run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
with open(folder / "answers.jsonl", encoding="utf-8") as file:
    lines = [json.loads(line) for line in file]
failed = [line for line in lines if "error" in line]
calls = sum(usage["calls"] for usage in run["usage"])
assert len(lines) == len(run["selection"]["questions"]), "the run stopped early"
assert calls > 0, "the server answered no call"
assert status == (1 if failed else 0), f"exit status {status} with {len(failed)} failures"
for line in failed:
    assert not line["hypothesis"] and not line["abstained"], f"a failure passes for an answer: {line}"
    assert "internal error" not in line["error"], f"a panic: {line['error']}"
print(f"OK: {calls} calls, {len(lines)} questions, {len(failed)} counted as failed")
PYTHON
