# Reviews every *.diff into a schema-checked *.review.json:
#
#   make -j4 -k -f review.mk AGENT=claude
#
# A review that fails, or that does not fit the schema, leaves no target, so
# the next run does just those again.

AGENT = claude
HERE := $(dir $(lastword $(MAKEFILE_LIST)))

reviews: $(patsubst %.diff,%.review.json,$(wildcard *.diff))

%.review.json: $(HERE)review-prompt.txt %.diff
	agent-pipe --timeout 10m $(^:%=--prompt-file %) $(AGENT) | \
		result-validate --turn --schema $(HERE)review.schema.json -o $@

.PHONY: reviews
