#!/bin/sh
# browser-act.sh SNIPPET.js
#
# Runs a snippet that returns a receipt. The browser CLI exits 0 for empty
# output, for `blocked` and for an exception in the page; this does not. A
# snippet that throws, returns nothing or loses its daemon may have clicked, so
# that is 5: inspect, and never replay.
set -u

guard-check --exec -- browser-harness-js --no-auto-allow <"$1"
