# The reference in docs/configuration.md is made from the comments in proto/settings.proto.

$(BUILD)/docs/configuration.md: docs/settings.awk proto/settings.proto docs/configuration.md
	$(call say,DOCS) awk -f $^ >$@

.PHONY: docs docs-check
docs: $(BUILD)/docs/configuration.md ## rewrite the generated part of the docs
	@cmp -s $< docs/configuration.md || cp $< docs/configuration.md

docs-check: $(BUILD)/docs/configuration.md ## fail if the generated part of the docs is stale
	@diff -u docs/configuration.md $< || { echo 'docs/configuration.md is stale: run `make docs`' >&2; exit 1; }
