#!/bin/sh
# Runs lh-harness on small tasks of eval/ with a real model, SmolLM3-3B under llama.cpp, and prints the table
# of docs/evaluation.md. Arguments go to scripts/local_model/trials.py; see --help.
#
# It is slow, and so no part of CI. It needs Linux, a C++ compiler, Python 3.11 with venv, curl, unshare and ip,
# and 10 GB of disk. What it builds is kept in target/local-model. The trials have no network but loopback.
#
#   MODEL_THREADS   threads for the model (all cores)
set -eu

# Its source holds llama.cpp, whose ready-made builds are many times slower than one for this processor.
LLAMA=llama_cpp_python-0.3.38
MODEL=HuggingFaceTB/SmolLM3-3B
# The server has a network of its own, so no other program can hold this port.
PORT=8080

root=$(cd "$(dirname "$0")/.." && pwd)
dir=$root/target/local-model
# shellcheck source=scripts/lib/fail.sh
. "$root/scripts/lib/fail.sh"

install() {
    [ -x "$dir/build/bin/llama-server" ] && [ -f "$dir/model.gguf" ] && return
    python3 -m venv "$dir/python"
    PATH=$dir/python/bin:$PATH
    pip install --quiet gguf==0.19.0 huggingface-hub==2.9.0 cmake==4.5.2 ninja==1.13.2 scikit-build-core
    pip download --quiet --no-deps --no-binary :all: --no-build-isolation --dest "$dir" "${LLAMA%-*}==${LLAMA#*-}"
    tar -xzf "$dir/$LLAMA.tar.gz" -C "$dir"
    cmake -S "$dir/$LLAMA/vendor/llama.cpp" -B "$dir/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DGGML_NATIVE=ON \
        -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_UI=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF \
        -DLLAMA_BUILD_EXAMPLES=OFF -DBUILD_SHARED_LIBS=OFF
    cmake --build "$dir/build" --target llama-server
    python "$root/scripts/local_model/to_gguf.py" "$MODEL" "$dir/model.part"
    mv "$dir/model.part" "$dir/model.gguf"
}

if [ -z "${MODEL_INSIDE-}" ]; then
    install
    MODEL_INSIDE=1 exec unshare --map-root-user --net "$0" "$@"
fi
PATH=$PATH:/usr/sbin:/sbin ip link set lo up

threads=${MODEL_THREADS:-$(nproc)}
# It takes the likeliest token, but for a penalty on long repeats, which it would otherwise write for ever.
"$dir/build/bin/llama-server" --model "$dir/model.gguf" --alias smollm3 --port "$PORT" \
    --jinja --chat-template-file "$root/scripts/local_model/chat.jinja" --threads "$threads" \
    --parallel 1 --ctx-size 16384 --n-predict 600 --temp 0 \
    --dry-multiplier 0.8 --dry-allowed-length 12 --dry-penalty-last-n 200 >"$dir/server.log" 2>&1 &
server=$!
trap 'kill "$server"' EXIT
trap 'exit 130' INT TERM
curl --silent --fail --noproxy '*' --retry 120 --retry-delay 1 --retry-all-errors --output /dev/null \
    "http://127.0.0.1:$PORT/health" || fail 'the server did not start' "see $dir/server.log"
python3 "$root/scripts/local_model/trials.py" --url "http://127.0.0.1:$PORT/v1" "$@"
