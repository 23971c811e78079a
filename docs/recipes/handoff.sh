#!/bin/sh
# handoff.sh TASK
#
# One agent plans and another reviews, in one conversation. chat.json holds it
# as OpenAI chat messages, and gains a turn only when that turn completes.
# FIRST and SECOND are split into words, so that each may be `acp -- COMMAND`.
# shellcheck disable=SC2086
set -eu

agent-pipe -n --history-file chat.json --save-history -p "$1" ${FIRST:-claude}
agent-pipe -n --history-file chat.json --save-history -p 'Review that plan.' ${SECOND:-codex}
