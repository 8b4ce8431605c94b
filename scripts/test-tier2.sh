#!/usr/bin/env bash
# The second tier of tests, which `cargo test` reports as ignored. It installs what they need, then
# runs them: the sandbox at every level, the real agent CLIs against a scripted model, real test
# runners and desktop programs, a Temporal server, the workbench in a browser, the evaluation kit in Harbor, and the benchmark.
#
# It needs Linux and root, since it tests as root and as an ordinary user. No key or login is used,
# and the agents have no network but loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib/step.sh

step scripts/install-tier2.sh
step cargo test --workspace --all-features --no-fail-fast --tests -- --ignored
step scripts/check-workbench.sh
step scripts/check-eval.sh
step scripts/check-benchmark.sh
