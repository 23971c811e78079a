#!/bin/sh
# The examples of the tools that this release added, with a fixture in the place of each real
# program. Run it in a copy of this folder. It stops at the first that fails.
set -eux

# agent-session
echo true >tool
chmod +x tool
agent-session start fix --preset edit -- agent-pipe acp -- scripted-agent
[ "$(agent-session send fix 'say Fixed' | event-render)" = Fixed ]
status=0
agent-session send fix 'run ./tool' >asked.jsonl || status=$?
[ $status = 75 ]
agent-session approve fix "$(agent-session status fix | result-validate --get '.requests[0].id')"
agent-session wait fix | result-validate --turn
agent-session stop fix
[ "$(agent-pipe acp -n -p 'say Served' -- agent-session serve --policy policy.toml -- agent-pipe acp -- scripted-agent)" = Served ]

# mcp-call
mcp-call -- scripted-mcp | grep -q '^echo text=STRING'
rpc-pipe open fs --dialect mcp -- scripted-mcp
echo draft >draft.txt
mcp-call --held fs echo text@draft.txt list:='["a.txt","b.txt"]' | grep -q b.txt
rpc-pipe stop fs
echo '{"mcpServers":{"browser":{"command":"scripted-mcp"}}}' >.mcp.json
mcp-call --server browser --save shots give result:='{"content":[{"type":"image","mimeType":"image/png","data":"AAAA"}]}'
[ -s shots/give-1.png ]

# policy-draft
echo 'run ./tool' |
    fifo-verdict --preset edit --audit-file day.jsonl -- agent-pipe acp -- scripted-agent >/dev/null
policy-draft --preset edit day.jsonl >day.toml
fifo-verdict --policy day.toml --dry-run --fail-on-deny day.jsonl
mkdir .claude
echo '{"permissions":{"allow":["Bash(npm test:*)"]}}' >.claude/settings.json
policy-draft --preset read-only .claude/settings.json | grep -q 'run:npm test'

# policy-exec
policy-exec --policy policy.toml --print-plan | result-validate --require .writable >/dev/null

# policy-hook
policy-hook claude --preset edit --deny 'read:**/.env' --print-settings | grep -q PreToolUse
echo '{"cwd":".","tool_name":"Bash","tool_input":{"command":"git push"}}' |
    policy-hook claude --deny 'run:git push *' | grep -q '"deny"'

# trace-replay
fifo-verdict --policy policy.toml -- agent-pipe acp --trace run.trace --prompt 'run echo hi' -- scripted-agent </dev/null >/dev/null
fifo-verdict --policy policy.toml -- agent-pipe acp --prompt 'run echo hi' -- trace-replay run.trace </dev/null | result-validate --turn
