#!/usr/bin/env bash
# Lints all Python, and tests the evaluation tasks and the benchmark agents. Arguments go to pytest.
#
# It needs Linux, user namespaces, and Debian's bubblewrap, iproute2, procps, python3, xvfb and
# x11-utils. It tests the programs that `cargo test --workspace` leaves in target/debug. No key or login
# is used, and the tests have no network but loopback.
set -euo pipefail
cd "$(dirname "$0")/.."

export LH_TEST_AGENTS=${LH_TEST_AGENTS:-$PWD/target/agents} LH_TEST_EVAL=${LH_TEST_EVAL:-$PWD/target/eval}
scripts/install-agents.sh
scripts/install-eval.sh
LH_TEST_AGENTS=$(realpath "$LH_TEST_AGENTS")
tools=$(realpath "$LH_TEST_EVAL")/venv/bin

[ -x target/debug/lh-harness ] && [ -x target/debug/examples/scripted_model ] ||
    cargo build --bin lh-harness --example scripted_model

"$tools/ruff" check --no-cache
"$tools/ruff" format --no-cache --check
"$tools/mypy" --strict --cache-dir target/mypy scripts/api
"$tools/mypy" --strict --cache-dir target/mypy --ignore-missing-imports scripts/local_model
cd eval
"$tools/mypy" --cache-dir ../target/mypy

# Xvfb finds a free display through the network, so with a private one it needs private sockets too.
prepare='ip link set lo up && mkdir -p -m 1777 /tmp/.X11-unix && mount -t tmpfs none /tmp/.X11-unix'
isolate=(unshare --net --mount)
[ "$(id -u)" = 0 ] || isolate+=(--map-root-user)
env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LANG=C.UTF-8 LH_TEST_AGENTS="$LH_TEST_AGENTS" \
    "${isolate[@]}" sh -c "$prepare"' && exec "$@"' sh "$tools/pytest" -q -p no:cacheprovider "$@"
