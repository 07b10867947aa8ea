# The JavaScript client and the browser demo: their tests, their lint, and the README's picture.

# Only Debian's own Node looks for Debian's packages by itself.
WITH_NODE := NODE_PATH=/usr/share/nodejs$${NODE_PATH:+:$$NODE_PATH} TYR=$(abspath $(TYR))
JS_RUNS := $(patsubst tests/js/%_test.mjs,test-js-%,$(wildcard tests/js/*_test.mjs))

.PHONY: test-js $(JS_RUNS) lint-js screenshot
test-js: $(JS_RUNS) ## run the tests of the JavaScript client, and those of the demo and the admin page in Chromium
$(JS_RUNS): test-js-%: all
	@mkdir -p $(BUILD)/tests; out=$(BUILD)/tests/js-$*.out; \
	$(IN_MEMORY) $(WITH_NODE) node tests/js/$*_test.mjs >$$out 2>&1; status=$$?; cat $$out; exit $$status

lint-files: lint-js
lint-js:
	@$(WITH_NODE) eslint --format unix --ext .js,.mjs $(sort $(dir $(shell find $(LINTED_DIRS) -name '*.js' -o -name '*.mjs')))
	@tsc --project client

screenshot: ## play the demo in Chromium, and make docs/demo.jpg of it
	$(call need,build run js)
	@$(MAKE) all
	@$(WITH_NODE) node tests/js/screenshot.mjs docs/demo.jpg
