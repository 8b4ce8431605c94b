#!/usr/bin/env bash
# Packages the crates as for publishing, and uses them as a stranger would, outside the checkout: the
# wheel must install with no Rust and run `demo`, lh-core alone must run the loop and bring at most 50
# crates, and lh-project with no feature must be enough for a program that does real work.
set -euo pipefail
cd "$(dirname "$0")/.."

repo=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repo/target}
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT

# Cargo's own verification would compile the dependencies once for each crate.
rm -f "$CARGO_TARGET_DIR"/package/*.crate
cargo package --quiet --workspace --no-verify --allow-dirty \
    --exclude lh-eval --exclude lh-examples --exclude lh-mock-model

mkdir -p "$outside"/{crates,embedder/src,project/src,home}
patches=
for archive in "$CARGO_TARGET_DIR"/package/*.crate; do
    tar -xmzf "$archive" -C "$outside/crates"
    folder=$(basename "$archive" .crate)
    for file in LICENSE-APACHE LICENSE-MIT README.md; do
        [ -s "$outside/crates/$folder/$file" ] || { echo "error: $folder has no $file" >&2; exit 1; }
    done
    patches+="${folder%-*} = { path = \"crates/$folder\" }"$'\n'
done

cat >"$outside/Cargo.toml" <<TOML
[workspace]
resolver = "3"
members = ["crates/*", "embedder", "project"]

[patch.crates-io]
$patches
# As in the checkout, so that what it has compiled can be used again.
$(sed -n '/^\[profile\./,$p' Cargo.toml)
TOML
cat >"$outside/embedder/Cargo.toml" <<'TOML'
[package]
name = "embedder"
edition = "2024"

[dependencies]
lh-core = "*"
TOML
cp examples/embed.rs "$outside/embedder/src/main.rs"
cat >"$outside/project/Cargo.toml" <<'TOML'
[package]
name = "project"
edition = "2024"

[dependencies]
lh-project = "*"
tokio = { version = "1", features = ["macros", "rt"] }
TOML
cp examples/project.rs "$outside/project/src/main.rs"
cp Cargo.lock LICENSE-* README.md "$outside"
sed "s|crates/lh-cli|$(cd "$outside" && echo crates/lh-cli-*)|" pyproject.toml >"$outside/pyproject.toml"
python3 -m venv "$outside/maturin"
"$outside/maturin/bin/pip" install --quiet --disable-pip-version-check -r scripts/wheel/requirements.txt
cd "$outside"

crates=$(cargo tree --package lh-core --edges normal,build --prefix none | cut -d' ' -f1,2 | sort -u | wc -l)
echo "lh-core brings $crates crates, itself included"
[ "$crates" -le 50 ]

# A folder of its own for the binaries, which would otherwise replace the checkout's.
export CARGO_BUILD_BUILD_DIR=$CARGO_TARGET_DIR CARGO_TARGET_DIR=$outside/target
cargo run --quiet --package embedder
cargo build --quiet --package project
maturin/bin/maturin build --quiet --profile dev --compatibility linux --out wheels
python3 -m venv fresh
stranger() { env -i PATH="$outside/fresh/bin:/usr/bin:/bin" HOME="$outside/home" "$@" </dev/null; }
stranger pip install --quiet --disable-pip-version-check --no-index wheels/lh_harness-*.whl
stranger sh -c '! command -v cargo'
harness() { stranger lh-harness "$@"; }
harness demo

# The tests run with every feature, so this is the one build that lacks Temporal.
refusal=$(harness worker --temporal 'no address' --runs-root runs 2>&1) && exit 1
grep -e '--features temporal' <<<"$refusal"
