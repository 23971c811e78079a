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

# Each job gets a numbered folder with all that it needs, since each transfer takes a login.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 101' HUP INT TERM
cat >"$work/review.sh" <<END
agent-pipe --timeout 10m --prompt-file review-prompt.txt --prompt-file input ${AGENT:-claude} |
    result-validate --turn --schema review.schema.json
END
cat >"$work/task.sh" <<END
clone=\$(mktemp -d "\$HOME/fan-out.XXXXXX")
set -- ${AGENT:-claude}
agent=\$1
shift
git -c advice.detachedHead=false -c init.defaultBranch=main clone -q head.bundle "\$clone" &&
    agent-task "\$agent" -C "\$clone" --prompt-file input --check "\$(cat check)" --branch task -- "\$@" >&2 &&
    git -C "\$clone" bundle create -q - HEAD..task && rm -rf "\$clone"
END
count=0
for file; do
    count=$((count + 1))
    folder=$work/$count
    mkdir "$folder"
    cp -- "$file" "$folder/input"
    echo "$count" >>"$work/unstarted"
    case $file in
    *.task)
        [ -s "$work/head.bundle" ] || git bundle create -q "$work/head.bundle" HEAD
        ln "$work/head.bundle" "$folder"
        printf '%s\n' "${CHECK:-make test}" >"$folder/check"
        cp "$work/task.sh" "$folder/job.sh"
        ;;
    *)
        cp "$(dirname "$0")/review-prompt.txt" "$(dirname "$0")/review.schema.json" "$folder"
        cp "$work/review.sh" "$folder/job.sh"
        ;;
    esac
done

cd "$work"
: >"$start/fan-out.log"
for host in $logins; do echo "1/$host"; done >hosts
while [ -s unstarted ] && [ -s hosts ]; do
    rm -f round.log
    parallel --ssh "${SSH:-ssh} -o BatchMode=yes" --sshloginfile ./hosts --joblog round.log \
        --workdir ... --cleanup --results 'job{}' --transferfile {} \
        'cd {} && sh job.sh' :::: unstarted >/dev/null 2>parallel.err || [ $? -le 101 ] || {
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
