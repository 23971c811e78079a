# An unattended fix under a policy, with every verdict in audit.jsonl:
#
#   make -f fix.mk AGENT=codex CHECK='cargo test' TASK=task.txt
#
# The agent's word is not the proof: the last line runs the check itself.

AGENT = codex
CHECK = cargo test
TASK = task.txt

fix:
	fifo-verdict --preset edit --allow 'run:$(CHECK) *' --audit-file audit.jsonl -- \
		agent-pipe --timeout 30m --prompt-file $(TASK) $(AGENT) | event-render
	$(CHECK)

.PHONY: fix
