#!/bin/sh
# Installs the pinned agent CLIs that the second tier of tests runs, and Playwright's MCP server.
#
#   scripts/install-agents.sh [DIR]     DIR defaults to $LH_TEST_AGENTS, then target/agents
#
# Afterwards DIR/bin holds each program named in AGENTS below, and node. Node comes from
# conda-forge where micromamba is on PATH; otherwise the Node on PATH is copied, if it is new enough.
#
# To change a pin, edit scripts/agents/package.json, and in that folder run
#   npm install --package-lock-only --legacy-peer-deps --omit-lockfile-registry-resolved
set -eu

NODE_VERSION=26.10.0
AGENTS="claude codex opencode dsh pi gemini qwen copilot playwright-mcp"

root=$(cd "$(dirname "$0")/.." && pwd)
pins=$root/scripts/agents
dir=${1:-${LH_TEST_AGENTS:-$root/target/agents}}
# shellcheck source=scripts/lib/fail.sh
. "$root/scripts/lib/fail.sh"

install_node() {
    [ "$("$dir/node/bin/node" --version 2>/dev/null)" = "v$NODE_VERSION" ] && return
    rm -rf "$dir/node"
    if command -v micromamba >/dev/null; then
        # Copies, since links into this user's package cache would be closed to other users.
        micromamba create --quiet --yes --always-copy --prefix "$dir/node" \
            --override-channels --channel conda-forge "nodejs=$NODE_VERSION"
    elif node -e 'process.exit(parseInt(process.versions.node) < 24 ? 1 : 0)' 2>/dev/null; then
        echo "micromamba was not found, so Node $(node --version) stands in for v$NODE_VERSION" >&2
        mkdir -p "$dir/node/bin"
        cp "$(node -p process.execPath)" "$dir/node/bin/node"
    else
        fail "dsh and pi need a newer Node than this machine has" \
            "install micromamba, or Node 24 or later"
    fi
}

install_packages() {
    cp "$pins/package.json" "$pins/package-lock.json" "$dir"
    cd "$dir"
    rm -rf node_modules
    # Not `npm ci`, which refuses a lock file that lacks any other platform's optional builds.
    npm install --no-save --legacy-peer-deps --ignore-scripts --no-audit --no-fund --loglevel=error
    # These two put their native binary in place. No other install script is needed, or run.
    (cd node_modules/@anthropic-ai/claude-code && node install.cjs)
    (cd node_modules/opencode-ai && node postinstall.mjs)
}

link_programs() {
    rm -rf "$dir/bin"
    mkdir "$dir/bin"
    ln -s ../node/bin/node "$dir/bin/node"
    for agent in $AGENTS; do
        [ -x "$dir/node_modules/.bin/$agent" ] ||
            fail "$agent was not installed" "check that it has a build for $(uname -sm)"
        ln -s "../node_modules/.bin/$agent" "$dir/bin/$agent"
    done
}

umask 022
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
stamp=$(cat "$root/scripts/install-agents.sh" "$pins/package-lock.json" | cksum)

if [ "$(cat "$dir/.installed" 2>/dev/null)" != "$stamp" ]; then
    # The install replaces bin, node and node_modules, so the folder must be this script's own.
    [ -e "$dir/.installed" ] || [ -z "$(ls -A "$dir")" ] ||
        fail "$dir holds other files" "name a new or empty folder"
    : >"$dir/.installed"
    install_node
    PATH=$dir/node/bin:$PATH
    install_packages
    link_programs
    chmod -R a+rX "$dir"
    echo "$stamp" >"$dir/.installed"
fi
echo "The pinned agents are in $dir/bin"
