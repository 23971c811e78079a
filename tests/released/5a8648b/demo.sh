#!/bin/sh
# A tour that needs no key and no network: `make demo` runs it against the
# bundled practice server and scripted agent.
set -u
folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
cd "$folder" || exit

# shows TITLE STATUS COMMAND: runs COMMAND, which must end with STATUS.
shows() {
    printf '\n== %s\n$ %s\n' "$1" "$3"
    sh -c "$3" >shown 2>&1
    status=$?
    sed 's/^\(.\{116\}\)....*/\1.../' shown
    echo "status $status"
    [ "$status" = "$2" ] || { echo "demo: expected status $2" >&2; exit 1; }
}

observe='observe {"scope":{"app":"Demo"}}'
settle='settle {"scope":{"@get":".look.result.scope"},"revision":{"@get":".look.result.revision"}}'
click() {
    printf 'act {"scope":{"@get":".look.result.scope"},'
    printf '"observationId":{"@get":".look.result.observationId"},"action":{"operation":"click",'
    printf '"targetId":{"@get":".look.result.candidates[?@.label==%s].id"}}}' "'$1'"
}
printf '%s\n' "look = $observe" "$(click Save)" "$settle" >save.steps
printf '%s\n' "look = $observe" "$observe" "$(click Save)" >stale.steps
printf '%s\n' "look = $observe" "$(click Allow)" >blocked.steps
printf '%s\n' "look = $observe" "$(click Flaky)" >unknown.steps
drive='rpc-pipe -- practice-server serve --app Demo'

printf '== save.steps\n'
cat save.steps
shows 'Observe, act, verify' 0 \
    "$drive <save.steps | guard-check --require '.candidates[?@.label==\"Saved\"]'"
shows 'A stale handle: nothing happened, so a retry is safe' 3 \
    "$drive <stale.steps 2>/dev/null | guard-check -q"
shows 'A blocked act' 4 \
    "$drive <blocked.steps 2>/dev/null | guard-check -q"
shows 'An unknown outcome: it may have happened, so it is never sent again' 5 \
    "$drive <unknown.steps 2>/dev/null | guard-check -q"

printf '%s\n' 'run echo hello' 'run curl example.test' 'say One call ran, and one did not.' >prompt
shows 'An agent turn under a policy: one call allowed, one denied' 0 \
    "fifo-verdict --preset read-only -- agent-pipe acp -- scripted-agent <prompt | event-render -v"

# Not under /tmp, of which a confined command has a copy of its own.
walled=$(mktemp -d /var/tmp/demo.XXXXXX) || exit
trap 'rm -rf "$folder" "$walled"' EXIT
mkdir "$walled/workspace" && cd "$walled/workspace" || exit
if refusal=$(policy-exec -- true 2>&1); then
    shows 'Walls: a write in the workspace lands, and one outside is stopped' 1 \
        'policy-exec --preset edit -- touch inside ../outside'
    if [ ! -e inside ] || [ -e ../outside ]; then
        echo 'demo: the walls did not hold' >&2
        exit 1
    fi
else
    printf '\n== Walls: not shown, since this machine cannot build them\n%s\n' "$refusal"
fi
