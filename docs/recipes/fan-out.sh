#!/bin/sh
# fan-out.sh 'HOST...' FILE.diff...
#
# The reviews of review.mk, dealt out by GNU parallel with one job on each host.
# The filters run here, and only the agent runs there. The status is the number
# of reviews that failed.
set -eu

if [ "$1" = --slot ]; then
    host=$(echo "$HOSTS" | awk -v slot="$2" '{ print $slot }')
    here=$(dirname "$0")
    # AGENT is what the host runs, as words, and has to speak ACP.
    # shellcheck disable=SC2086
    agent-pipe --timeout 10m --prompt-file "$here/review-prompt.txt" --prompt-file "$3" \
        acp -- ssh -T -o BatchMode=yes "$host" ${AGENT:-gemini --acp} |
        result-validate --turn --schema "$here/review.schema.json" -o "${3%.diff}.review.json"
    exit
fi

export HOSTS="$1"
shift
parallel --quote --jobs "$(echo "$HOSTS" | awk '{ print NF }')" sh "$0" --slot '{%}' '{}' ::: "$@"
