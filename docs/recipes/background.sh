#!/bin/sh
# background.sh start NAME TASK | check NAME | approve NAME ID | collect NAME
#
# An agent that works on while the shell that started it is long gone. `check` prints
# the answer (status 0), the request that it waits for (75), or that it is still at work
# (124). `collect` also ends the agent, but only once its answer is out.
# AGENT is split into words, so that it may be `acp -- COMMAND`.
# shellcheck disable=SC2086
set -eu
name=$2

check() {
    agent-session wait "$name" --timeout "${PATIENCE:-20s}" 2>/dev/null | result-validate --turn
}

case $1 in
start)
    agent-session start "$name" --preset edit -- agent-pipe ${AGENT:-claude}
    agent-session send "$name" --no-wait -- "$3"
    ;;
check) check ;;
approve) agent-session approve "$name" "$3" ;;
collect)
    check
    agent-session stop "$name"
    ;;
*) echo "usage: background.sh start|check|approve|collect NAME [TASK|ID]" >&2 && exit 2 ;;
esac
