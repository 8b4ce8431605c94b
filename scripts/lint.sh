#!/usr/bin/env bash
# Everything that is checked in the Rust code and the workflows without running them.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib/step.sh

step cargo fmt --all --check
step cargo clippy --workspace --all-features --all-targets -- -D warnings
step env RUSTDOCFLAGS=-Dwarnings cargo doc --workspace --all-features --no-deps
step scripts/check-api.sh
step cargo clippy -p lh-core --no-default-features -- -D warnings
step cargo clippy -p lh-project -- -D warnings
step scripts/check-dependencies.sh
step scripts/check-targets.sh
step scripts/check-workflows.sh
