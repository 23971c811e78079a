#!/bin/sh
# A guarded macOS workflow in which each line is a separate pi.bash call:
#
#   guarded-calls.sh observe com.apple.TextEdit   # prints the observation
#   guarded-calls.sh click Save                   # status 3: observe again; 5: never repeat it
#   guarded-calls.sh expect Saved
#   guarded-calls.sh stop
#
# The server is held as `ui`, so the handles of one call still work in the next.
# The latest observation is kept in look.json.
set -eu

case $1 in
observe)
    rpc-pipe open ui -- macos-harness serve --app "$2"
    rpc-pipe call ui --arg app "$2" observe '{"scope":{"app":{"@get":".app"}}}' |
        result-validate --reply -o look.json
    cat look.json
    ;;
click)
    rpc-pipe call ui --argjson look "$(cat look.json)" --arg label "$2" act '{
        "scope": {"@get": ".look.scope"},
        "observationId": {"@get": ".look.observationId"},
        "action": {"operation": "click", "targetId": {"@get": ".look.candidates[?@.label==$.label].id"}}
    }'
    ;;
expect)
    rpc-pipe call ui --argjson look "$(cat look.json)" settle \
        '{"scope": {"@get": ".look.scope"}, "revision": {"@get": ".look.revision"}}' |
        guard-check -q --require ".candidates[?@.label=='$2']"
    ;;
stop) rpc-pipe stop ui ;;
*)
    echo "usage: $0 observe APP | click LABEL | expect LABEL | stop" >&2
    exit 2
    ;;
esac
