#!/bin/sh
# browser-act.sh SNIPPET.js
#
# Runs a snippet that returns a receipt. The browser CLI exits 0 for empty
# output, for `blocked` and for an exception in the page; this does not.
set -u

receipt=$(result-validate --timeout 15s -- browser-harness-js --no-auto-allow <"$1") || exit
printf '%s\n' "$receipt" | guard-check
