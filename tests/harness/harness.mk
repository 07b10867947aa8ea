# The library behind tyr/test.h, and the tests that stock and example modules keep in their own folders.

TEST_SONAME := libtyr-test.so.0
TEST_LIB := $(BUILD)/lib/libtyr-test.so

# Of two definitions of a function the first counts, and the harness's stand-ins come first.
$(BUILD)/lib/$(TEST_SONAME): $(call objects,tests/harness/*.c tools/listing.c) \
                             $(filter-out %/main.o,$(call objects,world-svc/*.c login-svc/*.c)) $(RUNTIME) $(COMMON) \
                             $(MESSAGES) $(BUILD)/lib/libtyr-client.so
	$(call say,LINK) $(LINK) -shared -Wl,-soname,$(TEST_SONAME),-z,muldefs,-rpath,'$$ORIGIN' \
	    -Wl,--exclude-libs,libbacktrace.a $^ $(LIBS) -o $@

$(TEST_LIB): $(BUILD)/lib/$(TEST_SONAME)
	$(call say,LN) ln -sf $(TEST_SONAME) $@

all: $(TEST_LIB)

MODULE_TESTS := $(patsubst %.c,$(BUILD)/tests/%,$(wildcard *-svc/modules/*/*_test.c examples/*/modules/*/*_test.c \
                                                             tests/harness/own/*_test.c))
MODULE_TEST_RUNS := $(MODULE_TESTS:%=%.run)

$(MODULE_TESTS): $(BUILD)/tests/%: $(BUILD)/obj/%.o $(MESSAGES) $(TEST_LIB)
	$(call say,LINK) $(LINK) $^ -Wl,-rpath,$(abspath $(BUILD)/lib) -lprotobuf-c $(CHECK_LIBS) -o $@

# Each runs in its game's folder, as `make test` would run it there.
.PHONY: test-modules $(MODULE_TEST_RUNS)
test-modules: $(MODULE_TEST_RUNS) ## run the tests in the folders of the stock and example modules
$(MODULE_TEST_RUNS): export TYR_PROCESS__MODULE_PATH := ["$(abspath $(BUILD))/tests/modules"]
$(MODULE_TEST_RUNS): $(BUILD)/tests/%.run: $(BUILD)/tests/% all $(TEST_MODULES)
	@cd $(dir $*)../.. && $(abspath $<)

# A sanitizer exports functions of its own.
.PHONY: test-interface
test-modules: $(if $(SANITIZE),,test-interface)
test-interface: all
	@tests/harness/own/interface.sh $(BUILD)
