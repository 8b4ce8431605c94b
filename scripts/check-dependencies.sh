#!/usr/bin/env bash
# Holds the dependencies to deny.toml: their licences, and one version of each.
#
# The version is pinned, since each release of cargo-deny reads licences a little differently.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib/fail.sh
. scripts/lib/conda.sh

prefix=$(conda_install cargo-deny cargo-deny=0.19.0)
deny() { "$prefix/bin/cargo-deny" --workspace --locked --log-level error "$@"; }

deny --all-features --target x86_64-unknown-linux-gnu --target aarch64-apple-darwin --target x86_64-pc-windows-msvc check licenses
# In the default build only. Temporal's SDK and the other systems' screen libraries bring dozens of doubles that we cannot choose.
deny --exclude lh-temporal --exclude-dev --target x86_64-unknown-linux-gnu check bans
