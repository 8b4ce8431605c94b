#!/usr/bin/env bash
# Records what this version stores, as the fixtures of format N that every later version must open and resume.
#
#   scripts/record-format.sh N      for a new format
#   scripts/record-format.sh N.M    for additions to one
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib/fail.sh

format=format-${1:?give the number of the format}
runs=crates/lh-cli/tests/cli/released/$format
journals=crates/lh-core/tests/run/released/$format.jsonl.gz
[ ! -e "$runs" ] && [ ! -e "$journals" ] ||
    fail "$format has been recorded" "a released format's fixtures never change, so give the next number"

mkdir "$runs"
export LH_HARNESS_RECORD=$PWD/$runs TAR_OPTIONS='--owner=0 --group=0 --numeric-owner'
cargo test --workspace --all-features --test run -- --test-threads 1 --skip released::
gzip -9n <"$runs/journals.jsonl" >"$journals"
rm "$runs/journals.jsonl"
cargo test --workspace --all-features --test cli released::

unset LH_HARNESS_RECORD
cargo test --workspace --all-features --test run released::
