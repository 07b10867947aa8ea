# Formatting and static checks. A file is checked again only when it, or what it includes, has changed.

LINTED_DIRS := $(wildcard .ci client common deploy docs examples tests tools *-svc)
# A release's folder under tests/compat never changes, so it cannot follow later rules.
linted = $(shell find $(LINTED_DIRS) -name '$(1)' -not -path 'tests/compat/[0-9]*')
C_FILES := $(call linted,*.[ch])
SCRIPTS := .ci/run $(call linted,*.sh)
TIDY_FLAGS = $(DEFINES) $(INCLUDES) -Iworld-svc/modules -Ilogin-svc/modules $(CPPFLAGS) -isystem $(LINT)/include
LINT := $(BUILD)/lint

# How many states the static analyzer explores from one function. Its own default, 225000, takes six times as long.
ANALYZER_NODES ?= 25000

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D) && clang-format --dry-run --Werror $< && touch $@

# This one is among gcc's own headers, and clang cannot use the others there.
$(LINT)/include/backtrace.h:
	@mkdir -p $(@D) && ln -sf "$$(gcc -print-file-name=include/backtrace.h)" $@

# The object file stands for every header that the source includes.
$(LINT)/%.c.tidy: %.c $(BUILD)/obj/%.o .clang-tidy | $(LINT)/include/backtrace.h
	$(call say,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) && touch $@

$(LINT)/%.shellcheck: %
	$(call say,SHELL) shellcheck --external-sources $< && touch $@

.PHONY: lint lint-files format
lint: ## check the formatting and the direction of includes, and run clang-tidy, shellcheck, eslint and tsc
	$(call need,build test lint)
	@.ci/layers.sh
	@$(MAKE) --keep-going --output-sync lint-files

lint-files: $(C_FILES:%=$(LINT)/%.format) $(SCRIPTS:%=$(LINT)/%.shellcheck) \
            $(patsubst %,$(LINT)/%.tidy,$(filter %.c,$(C_FILES)))

format: ## format every C file
	$(call need,lint)
	@clang-format -i $(C_FILES)

# Once this is made, tests and linters write nothing that the other reads, and can run side by side.
.PHONY: everything
everything: all $(TEST_MODULES) $(UNIT_TESTS) $(MODULE_TESTS) $(INTEGRATION_TESTS) \
            $(if $(SANITIZE),,$(call objects,$(filter %.c,$(C_FILES)))) ## build all that the tests need, and run nothing
