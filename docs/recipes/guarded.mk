# Open, act and verify in three recipes, each of which is a new shell:
#
#   make -f guarded.mk APP=com.apple.TextEdit
#
# Only status 3 is tried again, since only that says that nothing took effect.
# The server is held under a name of this run's own, and stopped however the run
# ends; after a KILL its TTL does that.

APP = com.apple.TextEdit
SELF := $(lastword $(MAKEFILE_LIST))
UI := make-$(shell echo $$PPID)
CALL = rpc-pipe call $(UI) --arg app '$(APP)'

.PHONY: all verify act open

all:
	trap 'rpc-pipe stop $(UI)' EXIT; trap 'exit 1' HUP INT TERM; $(MAKE) -f $(SELF) UI=$(UI) verify

verify: act
	guard-check -q --wait 10s --require '.candidates[?@.label=="Saved"]' --exec -- \
		$(CALL) observe '{"scope":{"app":{"@get":".app"}}}' </dev/null

act: open
	guard-check -q --retry-stale 3 --exec -- $(CALL) --arg label Save <$(dir $(SELF))click.steps

open:
	rpc-pipe open $(UI) --ttl 1m -- macos-harness serve --app '$(APP)'
