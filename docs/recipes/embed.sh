#!/bin/sh
# embed.sh PROMPT.json AGENT...
#
# A host for an agent, in little: it tails the log, answers the FIFO, steers
# after a denial, and interrupts a turn that keeps asking. PROMPT.json is a
# control line, {"type":"prompt","text":"..."}. Only reads are allowed.
set -eu
prompt=$1
shift

run=$(mktemp -d)
mkfifo "$run/control" "$run/events" "$run/verdicts"
: >"$run/log"
tail -n +1 -f "$run/log" >"$run/events" &
tail=$!
# GNU tail ends by itself once its reader has gone.
trap 'kill "$tail" 2>/dev/null || :; rm -rf "$run"' EXIT

agent-pipe --persistent --log-file "$run/log" --response-fifo "$run/verdicts" "$@" <"$run/control" &
agent=$!
exec 3>"$run/control"
cat "$prompt" >&3

member() { printf '%s\n' "$event" | result-validate --get ".$1"; }
answer() { printf '{"id":"%s","decision":"%s","reason":"%s"}\n' "$(member id)" "$1" "$2" >"$run/verdicts"; }
# Once the control stream is closed there is nobody left to tell.
control() { [ -n "$closed" ] || printf '%s\n' "$1" >&3; }

denials=0 closed=
while IFS= read -r event; do
    case $(member type) in
    permission.requested)
        if [ "$(member kind)" = read ]; then
            answer allow 'Reading is fine.'
        elif [ $((denials += 1)) -lt 3 ] || [ -n "$closed" ]; then
            answer deny 'This host only reads.'
            [ "$denials" -gt 1 ] || control '{"type":"steer","text":"Go on without changing anything."}'
        else
            control '{"type":"interrupt"}'
        fi
        ;;
    turn.finished)
        echo "turn $(member turn): $(member status)"
        closed=yes
        exec 3>&-
        ;;
    session.finished) break ;;
    esac
done <"$run/events"
wait "$agent"
