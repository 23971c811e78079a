#!/bin/sh
# mcp-bridge.sh URL [OPTION...] [TOOL [ARG...]]
#
# mcp-call for a server at a URL. These tools open no connections, so the
# server's place is taken by a bridge from stdio to HTTP: mcp-remote, from npm.
set -eu
url=$1
shift

exec mcp-call "$@" -- mcp-remote "$url"
