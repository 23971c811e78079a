#!/bin/sh
# mcp-smoke.sh TOOL ARGUMENTS-JSON SERVER...
#
# The server must shake hands, list TOOL on any page, and run it without `isError`.
# With --strict, a debug line on its stdout or a failing exit fails the test too.
set -eu
tool=$1 arguments=$2
shift 2

rpc-pipe --dialect mcp --strict --all-pages --timeout 30s \
    --arg tool "$tool" --argjson arguments "$arguments" -- "$@" >/dev/null <<'STEPS'
all = tools/list
tools/call {"name":{"@get":".all.result.tools[?@.name==:tool].name"},"arguments":{"@get":".arguments"}}
STEPS
echo "$tool works"
