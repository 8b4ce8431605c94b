#!/bin/sh
# Installs the pinned toolchains whose test suites the second tier finds and runs. Those that come
# from Debian are in scripts/install-tier2.sh.
#
#   scripts/install-toolchains.sh [DIR]     DIR defaults to $LH_TEST_TOOLCHAINS, then target/toolchains
#
# Afterwards DIR/bin holds their programs. The pins are below and in scripts/toolchains/.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
pins=$root/scripts/toolchains
dir=${1:-${LH_TEST_TOOLCHAINS:-$root/target/toolchains}}
. "$root/scripts/lib/fail.sh"

# conda NAME [OPTION...] PACKAGE=VERSION...
conda() {
    prefix=$dir/$1
    shift
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" ||
        fail "could not install $*" 'check that conda-forge can be reached'
}

# link FOLDER PROGRAM...
link() {
    folder=$1
    shift
    for program; do
        [ -x "$dir/$folder/$program" ] || fail "$program was not installed" "check that it has a build for $(uname -sm)"
        ln -s "../$folder/$program" "$dir/bin/$program"
    done
}

mkdir -p "$dir"
dir=$(cd "$dir" && pwd -P)
stamp=$(cat "$root/scripts/install-toolchains.sh" "$pins"/* | cksum)

if [ "$(cat "$dir/.installed" 2>/dev/null)" != "$stamp" ]; then
    command -v micromamba >/dev/null || fail "micromamba is needed to install the toolchains" 'see https://mamba.readthedocs.io'
    # The install replaces these folders, so the one around them must be this script's own.
    [ -e "$dir/.installed" ] || [ -z "$(ls -A "$dir")" ] || fail "$dir holds other files" "name a new or empty folder"
    : >"$dir/.installed"
    cd "$dir"
    rm -rf bin bun conda gradle node_modules venv wheels
    mkdir bin
    PATH=$dir/conda/bin:$PATH

    conda conda dotnet-runtime dotnet-sdk=10.0.401 go-nocgo=1.26.3 just=1.48.1 nodejs=26.10.0 python=3.12.15 pip uv=0.12.21
    link conda/bin go just node npm uv
    link conda/lib/dotnet dotnet
    # It needs another ICU than Node does.
    conda bun bun=1.3.11
    link bun/bin bun
    # Debian's Java serves it.
    conda gradle --no-deps gradle=9.3.1
    link gradle/bin gradle

    cp "$pins/package.json" .
    npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
    link node_modules/.bin ava jest mocha pnpm vitest yarn

    uv venv --quiet --python conda/bin/python venv
    uv pip install --quiet --python venv/bin/python -r "$pins/requirements.txt"
    link venv/bin hatch pdm poetry
    # The tests' projects install from here, with no network.
    python -m pip download --quiet --dest wheels --constraint "$pins/requirements.txt" colorama django pytest
    echo "$stamp" >.installed
fi
echo "The pinned toolchains are in $dir/bin"
