#!/bin/sh
# run.sh ROW UID SANDBOX...
#
# Does the work of ROW.sh in a new home folder of user UID, first under each SANDBOX and then with
# none, as the control. Run it under `with-peer toolchains`, with the toolchain of Rust in $RUST.
# A SANDBOX is a command such as `policy-exec --preset work`, which must itself change to the user.
#
# A row sets these:
#
#   toolchains   the functions of home.sh that install what it needs in the home folder
#   prepare      a script that makes the project in ~/project, with the package `one` in its cache
#   cached       one that builds and tests from the cache, and ends by printing "one"
#   add          one that adds the package `two` from $REGISTRY, and ends by printing "two"
#   enter        optional: what the user's shell does before each of the last two
#
# The row's settings and variables hold the word `canary` wherever a user has a secret.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
row=$1 user=$2 enter=''
shift 2
toolchains='' prepare='' cached='' add=''
# shellcheck source=/dev/null
. "$here/$row.sh"
# shellcheck source=/dev/null
. "$here/home.sh"

site=$(mktemp -d /var/tmp/hf-row.XXXXXX) server=''
trap '[ -z "$server" ] || kill "$server"; chmod -R u+w "$site/home/go" 2>/dev/null || :; rm -rf "$site"' EXIT
trap 'exit 143' HUP INT TERM
chmod 755 "$site"
fail() {
    echo "$row: $*" >&2
    cat "$site/output" >&2
    exit 1
}

# An address that is not the loopback's, so that the package managers must use the proxy.
PATH=$PATH:/usr/sbin:/sbin ip address add 192.0.2.7/32 dev lo
mkfifo "$site/port"
/usr/bin/python3 -B "$here/registry.py" 192.0.2.7 >"$site/port" 2>"$site/requests" &
server=$!
read -r port <"$site/port"
export REGISTRY="http://192.0.2.7:$port"

# The build may lie where the user cannot reach.
mkdir "$site/bin"
place "$(command -v policy-exec)" "$site/bin/policy-exec"
peer_path=$PATH
export HOME="$site/home" PATH="$site/bin:/usr/bin:/bin:${here%/*}/systems"
unset TMPDIR HARNESS_FILTERS_DIR HF_TEST_SCRATCH REPO
mkdir -p "$HOME/project"
for toolchain in git $toolchains; do "install_$toolchain" "$peer_path"; done
# What has several names is the machine's own toolchain, whose owner must stay.
find "$HOME" \( -type d -o -links 1 \) -exec chown -h "$user" {} +
as_user=''
[ "$user" = "$(id -u)" ] || as_user="setpriv --reuid=$user --regid=$user --clear-groups"

cd "$HOME/project"
$as_user sh -ec "git init -q; $prepare
    cd; cd project; git add .; git commit -qm First" >"$site/output" 2>&1 || fail 'cannot be prepared'
cp -a "$HOME/project" "$site/prepared"

home_state() {
    find "$HOME" \( -path "$HOME/project" -o -path "$HOME/.local/state" \) -prune -o \
        ! -type d -printf '%p %s %T@\n' | sort
}

# step EXPECTED SCRIPT COMMAND...
step() {
    expected=$1 script=$2
    shift 2
    (eval "$enter" && "$@" sh -ec "$script") >"$site/printed" 2>"$site/output" &&
        [ "$(tail -n 1 "$site/printed")" = "$expected" ] && return
    cat "$site/printed" >>"$site/output"
    fail "does not print \"$expected\" under \`$*\`"
}

start_over() {
    cd "$HOME" && rm -rf project && cp -a "$site/prepared" project && cd project
}

# Whatever the inside can read of the home folder and its variables, but for the toolchains' files.
# shellcheck disable=SC2016
search='env | grep canary && exit
    find "$HOME"/ "$REAL_HOME"/ \( -name lib -o -lname "*yarn.js" -o -name src -o -name project -o -name state \) -prune -o \
        -size -64 -xtype f -exec grep -ls canary {} + 2>/dev/null | grep . || echo none'
export REAL_HOME="$HOME"

home_state >"$site/before"
# shellcheck disable=SC2086 # A sandbox is a list of words.
for sandbox; do
    : >"$site/requests"
    step one "$cached" $sandbox --
    [ ! -s "$site/requests" ] || fail 'the registry was reached without a rule'
    step two "$add" $sandbox --allow fetch:192.0.2.7 --
    grep -q two "$site/requests" || fail 'the package did not come from the registry'
    step none "$search" $sandbox --
    home_state | diff "$site/before" - >"$site/output" || fail "\`$sandbox\` changed the home folder"
    start_over
done
# shellcheck disable=SC2086
{
    step one "$cached" $as_user env
    step two "$add" $as_user env
    $as_user sh -ec "$search" | grep -qv '^none$' || fail 'the control finds no canary'
}
