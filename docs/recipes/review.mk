# Reviews every *.diff into a schema-checked *.review.json, within a budget, and
# sums the runs up in summary.md, which suits a CI job's page:
#
#   make -j4 -k -f review.mk AGENT=claude
#
# A review that fails, or that does not fit the schema, leaves no target, so
# the next run does just those again.

AGENT = claude
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
REVIEWS := $(patsubst %.diff,%.review.json,$(wildcard *.diff))

summary.md: $(REVIEWS)
	cat $(REVIEWS:.json=.events) </dev/null | event-render --summary markdown >$@

%.review.json: %.diff
	rm -f $*.review.events
	agent-pipe --append-system-prompt-file $(HERE)review-prompt.txt --schema $(HERE)review.schema.json \
		--max-steps 20 --max-total-tokens 500000 --deadline 10m --events $*.review.events \
		--prompt 'Review this diff.' --require-stdin $(AGENT) <$< | result-validate --turn -o $@

reviews: $(REVIEWS)

.PHONY: reviews
.DELETE_ON_ERROR:
