# Observe, act and verify in three recipes, each of which is a new shell:
#
#   make -f guarded.mk APP=com.apple.TextEdit
#
# Only status 3 is tried again, since only that says that nothing took effect.

APP = com.apple.TextEdit
SCOPE = "scope":{"app":"$(APP)"}
CALL = rpc-pipe call ui --argjson look "$$(cat look.json)"

OBSERVE = rpc-pipe call ui observe '{$(SCOPE)}' | result-validate --reply -o look.json
CLICK = $(CALL) --arg label Save act '{$(SCOPE),"observationId":{"@get":".look.observationId"},\
	"action":{"operation":"click","targetId":{"@get":".look.candidates[?@.label==$$.label].id"}}}'

.PHONY: verify act observe

verify: act
	$(CALL) settle '{$(SCOPE),"revision":{"@get":".look.revision"}}' | \
		guard-check -q --require '.candidates[?@.label=="Saved"]'
	rpc-pipe stop ui

act: observe
	$(CLICK) || { [ $$? = 3 ] && $(OBSERVE) && $(CLICK); }

observe:
	rpc-pipe open ui -- macos-harness serve --app $(APP)
	$(OBSERVE)
