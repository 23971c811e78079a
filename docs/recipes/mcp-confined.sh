#!/bin/sh
# mcp-confined.sh SERVER [ARG...]
#
# Runs an MCP server in a sandbox, where it can read the current folder and change nothing, has no
# network and sees no secret. Give this script as the server's command, to mcp-call or in any
# client's settings:
#
#   mcp-call read_text_file path=notes.txt -- sh mcp-confined.sh mcp-server-filesystem .
#
# For a server that needs an API, add --secret NAME=HOST: it then gets a stand-in for that key.
exec policy-exec --preset read-only -- "$@"
