# An unattended fix, with every verdict in audit.jsonl. The agent may run anything,
# and the kernel holds it to the workspace:
#
#   make -f fix.mk AGENT=codex CHECK='cargo test' TASK=task.txt
#
# The agent's word is not the proof: the last line runs the check itself. That
# runs code which the agent wrote, so it is confined too.

AGENT = codex
CHECK = cargo test
TASK = task.txt

fix:
	fifo-verdict --preset work --audit-file audit.jsonl -- \
		agent-pipe --deadline 30m --max-steps 200 -n --prompt-file $(TASK) $(AGENT) | event-render
	policy-exec --preset edit --deny write:audit.jsonl -- sh -c '$(subst ','\'',$(CHECK))'

.PHONY: fix
