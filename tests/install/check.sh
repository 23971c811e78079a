#!/bin/sh
# check.sh TARBALL FIXTURES
#
# Installs the tools in each documented way, outside the checkout, and runs the
# main pipelines from each. FIXTURES is the folder with the practice server and
# the scripted agent. Under root, the tools are run as the user `nobody`.
set -eu
repo=$PWD
work=$(mktemp -d /tmp/hf-install.XXXXXX)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir "$work/fixtures"
cp "$2/practice-server" "$2/scripted-agent" docs/recipes/demo.sh "$work/fixtures"
tools=$(ls tools)

try() {
    # shellcheck disable=SC2086
    [ "$(ls "$1")" = "$(printf '%s\n' $tools)" ] || { echo "$1 does not hold just the tools" >&2; exit 1; }
    set -- env -i PATH="$1:$work/fixtures:/usr/bin:/bin" sh "$work/fixtures/demo.sh"
    [ "$(id -u)" != 0 ] || set -- setpriv --reuid nobody --regid nogroup --clear-groups "$@"
    (cd "$work" && "$@" >/dev/null)
}

make -s install DESTDIR="$work/a stage" PREFIX=/opt/hf
try "$work/a stage/opt/hf/bin"
[ "$(find "$work/a stage" -type f | wc -l)" -eq $(($(echo "$tools" | wc -l) * 4 + $(find man -name '*.[157]' | wc -l))) ]
make -s uninstall DESTDIR="$work/a stage" PREFIX=/opt/hf
[ -z "$(find "$work/a stage" -type f)" ]
echo 'make install and make uninstall work'

(cd "$(dirname "$1")" && shasum -a 256 -c "$(basename "$1").sha256")
tar -xzf "$1" -C "$work"
try "$work/$(basename "$1" .tar.gz)/bin"
echo 'the tarball works'

# shellcheck disable=SC2086
(cd "$work" && CARGO_TARGET_DIR="$work/target" cargo install --quiet --debug --locked --root "$work/cargo" --git "file://$repo" $tools)
try "$work/cargo/bin"
echo 'cargo install works'
