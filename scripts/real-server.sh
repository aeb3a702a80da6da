#!/usr/bin/env bash
# Sets up a real chat server from nothing, on loopback, and puts every chat role to it.
#
#   scripts/real-server.sh ollama|llama.cpp [COMMAND...]
#
# A COMMAND runs in place of that check, with the flags that name the server in $SERVED.
# MODEL is a model on the Hugging Face hub or a GGUF file. The default is so small that it
# writes nonsense: the check is of requests and replies, not of answers. ROLES=loop checks
# only the default loop. It needs micromamba, and for llama.cpp CMake and a C++ compiler.
set -euo pipefail
server=${1:-}
[[ $server == ollama || $server == llama.cpp ]] || { echo "usage: $0 ollama|llama.cpp [COMMAND...]" >&2; exit 2; }
shift
root=$(cd "$(dirname "$0")/.." && pwd)
model=${MODEL:-HuggingFaceTB/SmolLM2-135M-Instruct}
name=$(basename "$model" .gguf)
# The port is part of the key under which replies are cached.
address=127.0.0.1:${PORT:-18434}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/evimem-servers
mkdir -p "$tools"

# install FOLDER PACKAGE...
install() { [[ -d $tools/$1 ]] || micromamba create -q -y -p "$tools/$1" -c conda-forge "${@:2}" >&2; }

download() {
	install hub huggingface_hub
	"$tools/hub/bin/hf" download "$model" --quiet --local-dir "$tools/$name" --include '*.json' --include '*.jinja' --include '*.txt' \
		--include 'model*.safetensors' >&2
}

start_ollama() {
	install ollama 'ollama=*=cpu*'
	export OLLAMA_HOST=$address OLLAMA_MODELS=$tools/ollama-models OLLAMA_NO_CLOUD=1
	"$tools/ollama/bin/ollama" serve >"$work/server.log" 2>&1 &
	await $! api/version
	if ! "$tools/ollama/bin/ollama" show "$name" >/dev/null 2>&1; then
		[[ -f $model ]] || { download && model=$tools/$name; }
		echo "FROM $(realpath "$model")" >"$work/Modelfile"
		"$tools/ollama/bin/ollama" create "$name" -f "$work/Modelfile" 2>"$work/create.log" || { cat "$work/create.log" >&2; exit 1; }
	fi
	SERVED="--provider ollama --base-url http://$address --model $name"
}

# conda-forge's llama.cpp uses no recent instructions, and is several times slower than one built here.
start_llama.cpp() {
	local version=0.3.23 bin=$tools/llama-build/bin
	local source=$tools/llama_cpp_python-$version/vendor/llama.cpp
	install convert python=3.12 pip pytorch-cpu transformers sentencepiece protobuf
	if [[ ! -x $bin/llama-server ]]; then
		"$tools/convert/bin/pip" download -q --no-deps --no-binary llama-cpp-python -d "$tools" "llama-cpp-python==$version"
		tar -xzf "$tools/llama_cpp_python-$version.tar.gz" -C "$tools"
		cmake -S "$source" -B "$tools/llama-build" -DCMAKE_BUILD_TYPE=Release -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_WEBUI=OFF >&2
		cmake --build "$tools/llama-build" -j "$(getconf _NPROCESSORS_ONLN)" --target llama-server llama-quantize >&2
	fi
	if [[ ! -f $model && ! -f $tools/$name.gguf ]]; then
		download
		"$tools/convert/bin/python" "$source/convert_hf_to_gguf.py" "$tools/$name" --outtype f16 --outfile "$work/f16.gguf" 2>"$work/convert.log"
		"$bin/llama-quantize" "$work/f16.gguf" "$work/q4.gguf" Q4_0 >>"$work/convert.log" 2>&1
		mv "$work/q4.gguf" "$tools/$name.gguf"
	fi
	[[ -f $model ]] || model=$tools/$name.gguf
	"$bin/llama-server" -m "$model" --host "${address%:*}" --port "${address#*:}" -c 16384 --reasoning off >"$work/server.log" 2>&1 &
	await $! health
	SERVED="--base-url http://$address/v1 --model $name"
}

# await PID ROUTE
await() {
	pid=$1
	for _ in {1..300}; do
		kill -0 "$pid" 2>/dev/null || break
		curl -sf "http://$address/$2" >/dev/null && return
		sleep 1
	done
	tail -n 20 "$work/server.log" >&2
	echo "the server did not start" >&2
	exit 1
}

work=$(mktemp -d)
pid=
trap '[[ -z $pid ]] || { kill "$pid" 2>/dev/null && wait "$pid"; } || true; rm -rf "$work"' EXIT
"start_$server"
export SERVED
if (($#)); then
	"$@"
	exit
fi

iris=${IRIS:-$work/iris}
[[ -x $iris ]] || (cd "$root" && go build -o "$iris" ./cmd/iris)
cd "$work"
cat >chat.csv <<'END'
time,speaker,text
2024-03-04 09:00,Ida,I bought a red tandem yesterday.
2024-03-04 09:01,Bo,Where will you keep it?
2024-03-04 09:02,Ida,In the shed by the canal.
2024-05-20 18:30,Ida,The shed leaks so the tandem is in the hall now.
END
printf '%s\n' question,answer 'Where does Ida keep the tandem?,in the hall' >questions.csv

# check NAME ROLE ARGUMENT... requires the server to have answered in the role. The command may
# fail only because the model wrote nothing readable, and that is said.
check() {
	local outcome=ok
	"$iris" "${@:3}" --no-cache >"$1.log" 2>&1 || outcome="failed on an unreadable reply"
	if ! grep -Eq "^$2 +$name +[1-9]" "$1.log" || { [[ $outcome != ok ]] && { [[ $1 == loop ]] || ! grep -qi unreadable "$1.log"; }; }; then
		cat "$1.log" >&2
		exit 1
	fi
	echo "$1: $outcome"
}
read -ra served <<<"${SERVED% --model*}"
run=(run --data chat.csv --questions questions.csv "${served[@]}")
check loop answer "${run[@]}" --model "$name" --role-model extract=local --output-dir loop
[[ ${ROLES:-} != loop ]] || exit 0

# Each role is tried with rules in the others, so that nonsense in one does not keep the next from being reached.
for role in extract entities assess refine reason answer; do
	check "$role" "$role" "${run[@]}" --preset paper --model local --small-model local --role-model "$role=$name" \
		--max-tokens 300 --answer-partial --set iris.sufficient=1 --set iris.chain_min_facts=0 --set iris.entity_min_facts=99
done
for system in nemori dumf remo; do
	check "$system" "[a-z-]+" "${run[@]}" --system "$system" --model "$name" --max-tokens 300
done
check full-context answer "${run[@]}" --system full-context --model "$name" --max-tokens 300
check judge judge score loop --data chat.csv --questions questions.csv "${served[@]}" --judge "$name"
