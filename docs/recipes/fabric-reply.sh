#!/bin/sh
# fabric-reply.sh ID PAGES.jsonl
#
# Prints the result of one request from the pages that Fabric's `sessions.read`
# has given so far, one to a line. A reply may span pages. Status 75 says to
# read the next page, append it, and run this again.
set -u

reply=$(jsonl-correlate --pages --id "$1" "$2") || exit
printf '%s\n' "$reply" | result-validate --reply
