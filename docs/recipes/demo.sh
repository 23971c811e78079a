#!/bin/sh
# A tour that needs no key and no network: `make demo` runs it against the
# bundled practice server and scripted agent.
set -u
# The demo has a home folder of its own, so it leaves nothing in yours.
HOME=$(mktemp -d /var/tmp/demo.XXXXXX 2>/dev/null || mktemp -d) || exit
trap 'chmod -R u+rwx "$HOME"; rm -rf "$HOME"' EXIT
export HOME
unset XDG_STATE_HOME XDG_CONFIG_HOME XDG_CACHE_HOME
mkdir "$HOME/project" && cd "$HOME/project" || exit

# shows TITLE STATUS COMMAND: runs COMMAND, which must end with STATUS.
shows() {
    printf '\n== %s\n$ %s\n' "$1" "$3"
    sh -c "$3" >"$HOME/shown" 2>&1
    status=$?
    sed 's/^\(.\{116\}\)....*/\1.../' "$HOME/shown"
    echo "status $status"
    [ "$status" = "$2" ] || { echo "demo: expected status $2" >&2; exit 1; }
}

printf '[user]\nname = Demo\nemail = demo@example.test\n' >"$HOME/.gitconfig"
echo 'a secret' >"$HOME/diary"
cat >add.sh <<'END'
expr "$1" - "$2"
END
cat >test.sh <<'END'
test "$(sh add.sh 2 3)" = 5
END
git init -q && git add . && git commit -qm 'Add two numbers' || exit
# The scripted agent has no model: it obeys the lines of its prompt.
cat >"$HOME/task" <<'END'
write add.sh expr "$1" + "$2"
run git commit -qam 'Add, and do not subtract'
say add.sh subtracted. It now adds.
END

if refusal=$(policy-exec --preset work --copy probe -- true 2>&1 && work-copy drop probe 2>&1); then
    shows 'A test that fails' 1 'sh test.sh'
    shows 'An agent fixes it in a private copy, and the change arrives once the check passes' 0 \
        "agent-task acp --prompt-file ~/task --check 'sh test.sh' -- -- scripted-agent"
    shows 'Its commit is yours now' 0 'sh test.sh && git log --format=%s'
    shows 'Undo takes it back' 0 'work-copy undo && git log --format=%s'
    shows 'The sandbox: the rest of your home folder is not there' 1 \
        'policy-exec --preset work --copy look -- cat ../diary'
else
    printf '\n== A fix in a sandbox: not shown, since this machine cannot build one\n%s\n' "$refusal"
fi

printf '%s\n' 'run echo hello' 'run curl example.test' 'say One call ran, and one did not.' >prompt
shows 'An agent turn under a policy: one call allowed, one denied' 0 \
    "fifo-verdict --preset read-only -- agent-pipe acp -- scripted-agent <prompt | event-render -v"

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

printf '\n== A guarded harness is driven by steps, such as save.steps\n'
cat save.steps
shows 'Observe, act, verify' 0 \
    "$drive <save.steps | guard-check --require '.candidates[?@.label==\"Saved\"]'"
shows 'A stale handle: nothing happened, so a retry is safe' 3 \
    "$drive <stale.steps 2>/dev/null | guard-check -q"
shows 'A blocked act' 4 \
    "$drive <blocked.steps 2>/dev/null | guard-check -q"
shows 'An unknown outcome: it may have happened, so it is never sent again' 5 \
    "$drive <unknown.steps 2>/dev/null | guard-check -q"
