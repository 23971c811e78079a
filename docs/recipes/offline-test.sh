#!/bin/sh
# offline-test.sh record|replay AGENT TASK
#
# A pipeline that is its own test. `record` runs it once with the real AGENT, and keeps
# AGENT.trace. `replay` runs it again from that, with no model and no key, and fails if
# policy.toml now gives another verdict. A trace holds prompts and outputs: read it
# before you commit it.
set -eu
agent=$2 task=$3

case $1 in
record) : >"$agent.trace" && set -- --trace "$agent.trace" ;;
replay) set -- -- trace-replay "$agent.trace" ;;
*) echo "usage: offline-test.sh record|replay AGENT TASK" >&2 && exit 2 ;;
esac
fifo-verdict --policy policy.toml -- agent-pipe "$agent" --prompt "$task" "$@" </dev/null |
    result-validate --turn
