#!/usr/bin/env bash
# Installs what the second tier of tests needs: Debian's packages with apt-get where they are missing,
# and pinned agent CLIs, Temporal, Harbor and toolchains under target/.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/lib/fail.sh
. scripts/lib/conda.sh

[ "$(uname -s)" = Linux ] && [ "$(id -u)" = 0 ] ||
    fail "the second tier needs Linux and root" "run it in a virtual machine or a privileged container"

missing=()
need() {
    local package=$1
    shift
    "$@" >/dev/null 2>&1 || missing+=("$package")
}
need at-spi2-core test -e /usr/share/defaults/at-spi2/accessibility.conf
need bsdutils script --version
need bubblewrap bwrap --version
need bundler bundle --version
need chromium chromium --version
need cmake cmake --version
need dbus-x11 command -v dbus-launch
need default-jdk-headless javac --version
need fonts-wqy-microhei test -d /usr/share/fonts/truetype/wqy
need gcc gcc --version
need git git --version
need gpg gpg --version
need gpg-agent gpg-agent --version
need gzip gzip --version
need iproute2 ip -V
need junit4 test -e /usr/share/java/junit4.jar
need libmaven-compiler-plugin-java test -d /usr/share/maven-repo/org/apache/maven/plugins/maven-compiler-plugin
need libmaven-resources-plugin-java test -d /usr/share/maven-repo/org/apache/maven/plugins/maven-resources-plugin
need libreoffice-calc test -e /usr/lib/libreoffice/program/libsclo.so
need libreoffice-gtk3 test -e /usr/lib/libreoffice/program/libvclplug_gtk3lo.so
need libsurefire-java test -d /usr/share/maven-repo/org/apache/maven/plugins/maven-surefire-plugin
need make make --version
need maven mvn --version
need mousepad command -v mousepad
need npm npm --version
need openbox command -v openbox
need phpunit phpunit --version
need openssh-client ssh -V
need procps ps --version
need python3-pytest /usr/bin/python3 -m pytest --version
need ruby-rspec rspec --version
need util-linux unshare --version
need x11-utils command -v xev
need xvfb command -v Xvfb
if [ "${#missing[@]}" -gt 0 ]; then
    command -v apt-get >/dev/null || fail "these packages are missing: ${missing[*]}" "install them, and run this again"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
fi

scripts/install-agents.sh
scripts/install-temporal.sh
scripts/install-eval.sh
scripts/install-toolchains.sh
