#!/usr/bin/env bash
# Shows each change to a published library's API, against its listing in api/.
#
#   scripts/check-api.sh [--update] [CRATE...]     --update rewrites the listings
#
# It also fails if an item is hidden or has two paths, or a signature names a private or foreign type.
set -euo pipefail
cd "$(dirname "$0")/.."

update=
if [ "${1:-}" = --update ]; then
    update=yes
    shift
fi

crates=("$@")
selection=("${@/#/--package=}")
if [ $# = 0 ]; then
    # As in lint.sh, so that the dependencies are not checked again.
    selection=(--workspace)
    for library in crates/*/src/lib.rs; do
        crate=${library%/src/lib.rs}
        grep -q '^publish = false' "$crate/Cargo.toml" || crates+=("${crate#crates/}")
    done
fi

RUSTDOC=$PWD/scripts/api/rustdoc RUSTDOCFLAGS='-Zunstable-options --output-format=json --document-hidden-items' \
    cargo doc --quiet --lib --no-deps --all-features "${selection[@]}"

doc=${CARGO_TARGET_DIR:-target}/doc
status=0
for crate in "${crates[@]}"; do
    listing=$doc/$crate.txt
    python3 -B scripts/api/listing.py "$doc/${crate//-/_}.json" >"$listing" || status=1
    if [ ! -s "$listing" ]; then
        continue
    elif [ -n "$update" ]; then
        cp "$listing" "api/$crate.txt"
    elif ! diff -u -F '^[a-z]' "api/$crate.txt" "$listing"; then
        printf 'error: the API of %s changed\nhint: %s\n' "$crate" \
            "run scripts/check-api.sh --update $crate; if a documented program breaks, add the upgrade step to CHANGELOG.md" >&2
        status=1
    fi
done
exit "$status"
