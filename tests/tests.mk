# Each tests/unit/NAME_test.c and tests/integration/NAME_test.c is one Check program.

CHECK_LIBS = $(shell pkg-config --libs check)
TEST_MAIN := $(call objects,tests/main.c)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))

$(BUILD)/obj/tests/%.o: private WARNINGS += -Wno-conversion -Wno-format-extra-args

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_MAIN) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## run the unit tests
	@set -e; for test in $^; do $$test; done
