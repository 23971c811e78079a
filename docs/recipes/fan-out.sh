#!/bin/sh
# fan-out.sh 'HOST...' FILE...
#
# Deals jobs out with GNU parallel, one on each host at a time:
#
#   NAME.task   is a prompt for agent-task, which works on HEAD of the repository here until
#               CHECK passes. Its change comes back as the branch task/NAME.
#   NAME.diff   is reviewed as by review.mk, into NAME.review.json.
#
# The tools and the agent run on the host, which needs them on its PATH, with git, perl and rsync.
# AGENT is the agent and its flags, as agent-pipe takes them, and SSH the ssh command. The job log
# is fan-out.log.
#
# A job goes to another host only if ssh could not connect for its first step, so that it never
# started. The status is the number of jobs that failed, up to 100, and each of those is named on
# stderr. A task that failed leaves its clone and its attempt on the host.
set -eu
logins=$1 start=$PWD
shift

# The jobs get numbers for names, in a folder that holds all that they need.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 101' HUP INT TERM
cp "$(dirname "$0")/review-prompt.txt" "$(dirname "$0")/review.schema.json" "$work"
printf '%s\n' "${CHECK:-make test}" >"$work/check"
: >"$work/head.bundle"
count=0
for file; do
    count=$((count + 1))
    cp -- "$file" "$work/$count.input"
    echo "$count" >>"$work/unstarted"
    case $file in
    *.task)
        [ -s "$work/head.bundle" ] || git bundle create -q "$work/head.bundle" HEAD
        echo "task $count" >"$work/$count.sh"
        ;;
    *) echo "review $count" >"$work/$count.sh" ;;
    esac
done

cat >"$work/jobs.sh" <<END
review() {
    agent-pipe --timeout 10m --prompt-file review-prompt.txt --prompt-file "\$1.input" ${AGENT:-claude} |
        result-validate --turn --schema review.schema.json
}
task() {
    input=\$1.input clone=\$(mktemp -d "\$HOME/fan-out.XXXXXX")
    set -- ${AGENT:-claude}
    agent=\$1
    shift
    git -c advice.detachedHead=false clone -q head.bundle "\$clone" &&
        agent-task "\$agent" -C "\$clone" --prompt-file "\$input" --check "\$(cat check)" --branch task -- "\$@" >&2 &&
        git -C "\$clone" bundle create -q - HEAD..task && rm -rf "\$clone"
}
END

cd "$work"
: >"$start/fan-out.log"
for host in $logins; do echo "1/$host"; done >hosts
while [ -s unstarted ] && [ -s hosts ]; do
    rm -f round.log
    parallel --ssh "${SSH:-ssh} -o BatchMode=yes" --sshloginfile ./hosts --joblog round.log \
        --workdir ... --cleanup --results 'job{}' --transferfile {}.input --transferfile {}.sh \
        --transferfile jobs.sh --transferfile check --transferfile head.bundle \
        --transferfile review-prompt.txt --transferfile review.schema.json \
        "sh -c '. ./jobs.sh; . ./{}.sh'" :::: unstarted >/dev/null 2>parallel.err || [ $? -le 101 ] || {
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
    result=$work/job$job
    case $file in
    *.task)
        undone='done' branch=task/$(basename -- "$file" .task)
        [ -e "$result.done" ] && git fetch -q "$result" task && git branch -- "$branch" FETCH_HEAD && continue
        ;;
    *)
        undone=reviewed
        [ -e "$result.done" ] && result-validate -o "${file%.diff}.review.json" <"$result" && continue
        ;;
    esac
    failed=$((failed + 1))
    printf 'fan-out.sh: %s was not %s\n' "$file" "$undone" >&2
    sed 's/^/  | /' "$result.err" >&2 || :
done
exit $((failed > 100 ? 100 : failed))
