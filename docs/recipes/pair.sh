#!/bin/sh
# pair.sh TASK
#
# One agent implements TASK in a Git checkout, and another reviews the diff, until
# the review approves (status 0) or three rounds have gone by (status 1).
# AUTHOR and REVIEWER are split into words, so that each may be `acp -- COMMAND`.
# shellcheck disable=SC2086
set -eu
here=$(dirname "$0") task=$1 notes=$(mktemp -d)
trap 'rm -rf "$notes"' EXIT

for _ in 1 2 3; do
    fifo-verdict --preset edit -- agent-pipe -n --prompt "$task" \
        --history-file "$notes/chat.json" --save-history ${AUTHOR:-codex} | event-render
    git add --intent-to-add .
    git diff | agent-pipe --prompt "Review this change. Its task was: $1" --require-stdin \
        --schema "$here/review.schema.json" ${REVIEWER:-claude} | result-validate --turn -o "$notes/review"
    [ "$(result-validate --get .verdict <"$notes/review")" != approve ] || exit 0
    task=$(echo 'Mend what this review found:' && cat "$notes/review")
done
echo 'pair.sh: the review still does not approve' >&2
exit 1
