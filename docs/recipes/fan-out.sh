#!/bin/sh
# fan-out.sh 'HOST...' FILE.diff...
#
# The reviews of review.mk, dealt out by GNU parallel with one job on each host.
# The filters and the agent run on the host, which needs them on its PATH, with
# perl and rsync. AGENT is the agent as agent-pipe takes it, and SSH the ssh
# command. The job log is fan-out.log.
#
# A job goes to another host only if ssh could not connect for its first step,
# so that it never started. The status is the number of reviews that failed, up
# to 100, and each of those is named on stderr.
set -eu
logins=$1 start=$PWD
shift

# The jobs get numbers for names, in a folder that holds all that they need.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 101' HUP INT TERM
cp "$(dirname "$0")/review-prompt.txt" "$(dirname "$0")/review.schema.json" "$work"
count=0
for file; do
    count=$((count + 1))
    cp -- "$file" "$work/$count.diff"
    echo "$count" >>"$work/unstarted"
done

review="agent-pipe --timeout 10m --prompt-file review-prompt.txt --prompt-file {}.diff ${AGENT:-claude} |
    result-validate --turn --schema review.schema.json"

cd "$work"
: >"$start/fan-out.log"
for host in $logins; do echo "1/$host"; done >hosts
while [ -s unstarted ] && [ -s hosts ]; do
    rm -f round.log
    parallel --ssh "${SSH:-ssh} -o BatchMode=yes" --sshloginfile ./hosts --joblog round.log \
        --workdir ... --cleanup --results 'job{}' --transferfile {}.diff \
        --transferfile review-prompt.txt --transferfile review.schema.json \
        "$review" :::: unstarted >/dev/null 2>parallel.err || [ $? -le 101 ] || {
        cat parallel.err >&2
        exit 101
    }
    cat round.log >>"$start/fan-out.log"
    mv unstarted round
    : >unstarted
    # Its columns are the job's place in the round, its host, and later its status and signal.
    awk -F '\t' '$1 ~ /^[0-9]+$/ { print $1, $2, $7 + $8 }' round.log >ended
    while read -r place host status; do
        job=$(sed -n "${place}p" round)
        if [ "$status" = 0 ]; then
            : >"job$job.done"
        elif head -n 1 "job$job.err" | grep -Eq '^ssh: (connect to host|Could not resolve)'; then
            echo "$job" >>unstarted
            grep -vxF "1/$host" hosts >others || :
            mv others hosts
        fi
    done <ended
done

cd "$start"
job=0 failed=0
for file; do
    job=$((job + 1))
    if [ -e "$work/job$job.done" ] && result-validate -o "${file%.diff}.review.json" <"$work/job$job"; then
        continue
    fi
    failed=$((failed + 1))
    printf 'fan-out.sh: %s was not reviewed\n' "$file" >&2
    sed 's/^/  | /' "$work/job$job.err" >&2 || :
done
exit $((failed > 100 ? 100 : failed))
