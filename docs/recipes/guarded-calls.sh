#!/bin/sh
# A guarded macOS workflow in which each line is a separate pi.bash call:
#
#   guarded-calls.sh observe com.apple.TextEdit   # prints the observation
#   guarded-calls.sh click Save                   # status 5: never repeat it
#   guarded-calls.sh expect Saved                 # waits, for $WAIT or 10s
#   guarded-calls.sh stop
#
# A workflow is a folder: the server is held under a name made from its path,
# and the observation is kept there, in look.json.
set -eu
ui=ui-$(pwd -P | cksum | cut -d ' ' -f 1)
look='{"scope":{"app":{"@get":".app"}}}'

case ${1-} in
observe)
    rpc-pipe open "$ui" -- macos-harness serve --app "$2"
    rpc-pipe call "$ui" --arg app "$2" observe "$look" | result-validate --reply -o look.json
    cat look.json
    ;;
click)
    app=$(result-validate --get .scope.app <look.json)
    guard-check -q --retry-stale 3 --exec -- \
        rpc-pipe call "$ui" --arg app "$app" --arg label "$2" <"$(dirname "$0")/click.steps"
    ;;
expect)
    app=$(result-validate --get .scope.app <look.json)
    guard-check -q --wait "${WAIT:-10s}" --arg label "$2" --require '.candidates[?@.label==:label]' \
        --exec -- rpc-pipe call "$ui" --arg app "$app" observe "$look" </dev/null
    ;;
stop) rpc-pipe stop "$ui" ;;
*)
    echo "usage: $0 observe APP | click LABEL | expect LABEL | stop" >&2
    exit 2
    ;;
esac
