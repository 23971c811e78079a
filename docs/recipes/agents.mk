# Several agents at work at once. Each NAME.task gets an agent called NAME, which works
# in the folder NAME.work and leaves its answer in NAME.answer:
#
#   make -f agents.mk -j 4 -k AGENT=codex
#
# An agent that asks fails its target, and waits. Answer with `agent-session approve` or
# `deny`, and run make again: NAME.sent keeps the task from being sent twice.

AGENT = codex
RULES = --preset edit

all: $(patsubst %.task,%.answer,$(wildcard *.task))

%.sent: %.task
	mkdir -p $*.work
	cd $*.work && agent-session start $* $(RULES) -- agent-pipe $(AGENT)
	agent-session send $* --no-wait < $< > $@

%.answer: %.sent
	agent-session wait $* | result-validate --turn -o $@
	agent-session stop $*

.PHONY: all
.SECONDARY:
.DELETE_ON_ERROR:
