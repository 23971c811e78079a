#!/bin/sh
# The examples of each tool's --help, with a fixture in the place of each real program.
# Run it in a copy of this folder. It stops at the first that fails.
set -eux

# agent-pipe and event-render
[ "$(agent-pipe acp -p 'say An answer.' -- scripted-agent </dev/null)" = 'An answer.' ]
echo 'say Summary' | agent-pipe acp -- scripted-agent | grep -q '"type":"session.finished"'
echo 'run cargo test --version' |
    fifo-verdict --preset edit --allow 'run:cargo test *' -- agent-pipe acp -- scripted-agent | event-render
agent-pipe acp --history-file chat.json --save-history -p 'say Plan' -- scripted-agent </dev/null
agent-pipe acp --history-file chat.json -p 'echo' -- scripted-agent </dev/null | grep -q Plan
echo 'say Kept' >prompt.txt
agent-pipe acp -- scripted-agent <prompt.txt | event-render >answer.md
[ "$(cat answer.md)" = Kept ]
sed '$d' events.jsonl >run.log
event-render --follow --thinking run.log | { read -r _ && tail -n 1 events.jsonl >>run.log && cat; }

# fifo-verdict
echo 'run echo hi' |
    fifo-verdict --preset edit --ask 'run:echo *' --decider true --audit-file new-audit.jsonl -- \
    agent-pipe acp -- scripted-agent | event-render
grep -q '"by":"decider"' new-audit.jsonl
fifo-verdict --allow 'run:make *' --explain 'run:make > build.log' | grep -q deny
fifo-verdict --policy policy.toml --dry-run <events.jsonl | grep -q '"decision":"allow"'

# guard-check
rpc-pipe -- practice-server serve --app Demo <save.steps | guard-check --require '.candidates[?@.label=="Saved"]'
status=0
echo '{"status":"stale"}' | guard-check -q || status=$?
[ $status = 3 ]
guard-check --audit server.trace

# jsonl-correlate
[ "$(jsonl-correlate server.trace | wc -l)" -eq 3 ]
echo '{"id":7,"method":"m","params":{"a":1}}' >requests.jsonl
# shellcheck disable=SC2094
scripted-server <requests.jsonl | jsonl-correlate --requests requests.jsonl --ordered | grep -q '"status":"ok"'
scripted-server <requests.jsonl | jsonl-correlate --id 7 --timeout 30s | grep -q '"a":1'
printf '%s\n' '{"message":{"content":[{"type":"tool_use","id":"t"}]}}' \
    '{"message":{"content":[{"tool_use_id":"t"}]}}' >stream.jsonl
jsonl-correlate --request-key '.message.content[?@.type=="tool_use"].id' \
    --response-key '.message.content[*].tool_use_id' stream.jsonl | grep -q '"id":"t"'

# result-validate
[ "$(echo '{"title":"T"}' | result-validate --timeout 15s --get .title -- cat)" = T ]
echo '{"required":["ok"]}' >review.schema.json
echo 'say {"ok":true}' | agent-pipe acp -- scripted-agent |
    result-validate --turn --schema review.schema.json -o review.json
[ "$(cat review.json)" = '{"ok":true}' ]
[ "$(echo 'tools/call {"content":[{"type":"text","text":"hi"}]}' | rpc-pipe --dialect mcp -- scripted-server |
    result-validate --reply --get '.content[0].text')" = hi ]
[ "$(echo '{"answers":{"next":{"choice":"look","confidence":0.5}}}' |
    result-validate --choose .answers.next --among stop,look --min-confidence 0.8 --otherwise ask)" = ask ]

# rpc-pipe
rpc-pipe --dialect codex --notifications --until turn/completed -- scripted-server <<'STEPS' | grep -q '"threadId":"t1"'
t = thread/start {"thread":{"id":"t1"}}
turn/start {"threadId":{"@get":".t.result.thread.id"}}
after {"lines":["{\"method\":\"turn/completed\"}"]}
STEPS
rpc-pipe open ui -- practice-server serve --app Demo
rpc-pipe call ui observe '{"scope":{"app":"Demo"}}' | grep -q observationId
rpc-pipe read ui --offset 0 | jsonl-correlate --pages --id 1 | grep -q observationId
rpc-pipe list | grep -q '"name":"ui"'
rpc-pipe stop ui
