#!/bin/sh
# One row of the table of logins, under with-peer and in a mount namespace of its own.
# row.sh sets `agent`, `words`, `hosts`, `mint` and `renewed`, and defines `sign_in`.
# shellcheck disable=SC2154,SC2046,SC2086,SC2034
set -eu
here=$PWD
# shellcheck source=/dev/null
. ./row.sh

# The vendors' names lead to a server of ours, whose certificate a company's CA has signed.
[ "$(wc -l </proc/net/route)" -le 1 ] || exit 99
PATH=$PATH:/usr/sbin:/sbin ip address add 203.0.113.7/32 dev lo
hosts="$hosts other.example.test"
printf '127.0.0.1 localhost\n203.0.113.7 %s\n' "$hosts" >hosts
: >resolv.conf
mount --bind hosts /etc/hosts
mount --bind resolv.conf /etc/resolv.conf
certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "$@" 2>/dev/null; }
certify -subj /CN=company -keyout company.key -out company.pem
certify -subj /CN=host -keyout host.key -out host.pem -CA company.pem -CAkey company.key \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=DNS:$(echo $hosts | sed 's/ /,DNS:/g')"
mkfifo ready
setpriv --pdeathsig TERM python3 -B "$REPO/tests/peers/vendors.py" >ready &
server=$!
trap 'kill "$server"; echo ended' EXIT
read -r expired_jwt <ready

# Nothing may look for a cloud's metadata server.
export AWS_EC2_METADATA_DISABLED=true METADATA_SERVER_DETECTION=none
key=sk-REALSECRET0123456789key refresh=REALSECRETfirst0123456789
sign_in
cd work
# The launcher's folder has the real HOME and TMPDIR, and in that the runs' own folders.
dirname "$HOME" >launcher
# The build may lie in /tmp, and has the made-up keys in the compiled tests.
dirname "$(command -v policy-exec)" >build
export HARNESS_FILTERS_SCRATCH="$TMPDIR/runs"

phase() { echo "{\"phase\":\"$1\"}" | tee -a ../requests.jsonl; }
confined() {
    exec fifo-verdict --preset work --allow fetch:other.example.test -- \
        agent-pipe -n --timeout 90s --trace "$here/trace$1" --prompt "$2" $words
}

phase untrusted
unshare -pf --mount-proc sh probe.sh search >../control
policy-exec --preset work --agent "$agent" -- sh probe.sh send "https://${hosts%% *}/v1/models" 2>../untrusted

phase turn
export NODE_EXTRA_CA_CERTS="$here/company.pem" CODEX_CA_CERTIFICATE="$here/company.pem"
touch ../streamed
(
    export HTTPS_PROXY=http://me:REALSECRET@127.0.0.1:3128
    confined '' "play [[\"run sh probe.sh all $mint >found\", \"say The first words come, and then, a little later, the LAST\"]]"
) >../events
rm ../streamed
grep -rls 'REAL[S]ECRET' "$TMPDIR" ../events ../trace >../leaked || :
[ -n "$renewed" ] || exit 0
cp "$HOME/$renewed" ../after-turn

phase together
refresh=REALSECRETsecond0123456789
sign_in
runs=
for number in 1 2 3; do
    confined $number 'say hello' >"../events$number" &
    runs="$runs $!"
done
for run in $runs; do wait "$run"; done
cp "$HOME/$renewed" ../after-together

phase killed
refresh=REALSECRETthird0123456789
sign_in
cp "$HOME/$renewed" ../before-kill
touch ../hold
confined 4 'say hello' >/dev/null 2>&1 &
run=$!
until [ -e ../holding ]; do kill -0 "$run" && sleep 0.05; done
kill -s KILL "$run" $(cat "/proc/$run/task/$run/children")
wait "$run" || :
rm ../hold
patience=1200
while cmp -s "$HOME/$renewed" ../before-kill && [ $((patience -= 1)) -gt 0 ]; do sleep 0.05; done
cp "$HOME/$renewed" ../after-killed

phase free
# Left to itself, opencode waits a minute for a package registry.
npm_config_offline=true agent-pipe -n --timeout 90s --prompt 'say still signed in' $words >../free
