# Each tests/unit/NAME_test.c and tests/integration/NAME_test.c is one Check program.

# TRANSPORT=tls, ws, wss or udp puts the players of the integration tests and of the chaos run on that transport.
export TYR_TRANSPORT := $(TRANSPORT)

CHECK_LIBS = $(shell pkg-config --libs check)
TEST_MAIN := $(call objects,tests/main.c)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))

$(BUILD)/obj/tests/%.o: private WARNINGS += -Wno-conversion -Wno-format-extra-args

# Under a sanitizer, optimising these takes longer than running them.
ifdef SANITIZE
$(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/tests/integration/%.o $(GEN)/%.o: private CFLAGS += -O0
endif

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_MAIN) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## run the unit tests
	@set -e; for test in $^; do $$test; done

INTEGRATION_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/integration/*_test.c))
INTEGRATION_RUNS := $(INTEGRATION_TESTS:$(BUILD)/tests/integration/%_test=test-integration-%)
HARNESS := $(TEST_MAIN) \
           $(call objects,$(filter-out %_test.c,$(wildcard tests/integration/*.c)) tools/listing.c tools/certificate.c \
                          tools/files.c)

$(INTEGRATION_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(HARNESS) $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@

# ThreadSanitizer would otherwise have every server sleep for a second as it ends.
$(INTEGRATION_RUNS): export TSAN_OPTIONS += atexit_sleep_ms=0

# Clusters keep their data in memory if there is room, and programs may run there: a busy disk stalls a sync for seconds.
ROOMY_MEMORY = $(shell findmnt -bnro avail,options /dev/shm | awk '$$1 > 2^31 && !/noexec/ { print "/dev/shm"; exit }')
IN_MEMORY = TMPDIR=$(or $(TMPDIR),$(ROOMY_MEMORY),/tmp)

# Programs run side by side, so each prints all it has to say at its end.
.PHONY: test-integration $(INTEGRATION_RUNS)
test-integration: $(INTEGRATION_RUNS) ## run the integration tests; test-integration-NAME runs one program
$(INTEGRATION_RUNS): test-integration-%: $(BUILD)/tests/integration/%_test all $(TEST_MODULES)
	@$(IN_MEMORY) $< >$<.out 2>&1; status=$$?; cat $<.out; exit $$status

# Valkey installs itself under Redis's names too.
VALKEY := $(abspath $(BUILD))/valkey
$(VALKEY)/bin/redis-server:
	micromamba create --quiet --yes --prefix $(VALKEY) --override-channels --channel conda-forge valkey-server

.PHONY: test-valkey
test-valkey: $(VALKEY)/bin/redis-server ## run the integration tests, or SUITES='…', with Valkey in place of Redis; needs micromamba
	$(call need,build run test postgres monitor)
	@$< --version | grep Valkey
	@PATH="$(VALKEY)/bin:$$PATH" $(MAKE) $(or $(SUITES:%=test-integration-%),test-integration)

# Apart from the others, because Mono cannot load a library that was built with a sanitizer.
CSHARP_TEST := $(BUILD)/tests/csharp/csharp_test
$(CSHARP_TEST): $(call objects,tests/csharp/*.c) $(HARNESS) $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@
$(BUILD)/tests/csharp/Play.exe: tests/csharp/Play.cs client/csharp/Tyr.cs
	$(call say,MCS) mcs -langversion:6 -warn:4 $(if $(WERROR),-warnaserror) -out:$@ $^

everything: $(CSHARP_TEST)

.PHONY: test-csharp
test-csharp: ## play through the C# binding, under Mono
	$(call need,build run test csharp)
	@$(MAKE) all $(CSHARP_TEST) $(BUILD)/tests/csharp/Play.exe
	@$(IN_MEMORY) $(CSHARP_TEST)

include tests/compat/compat.mk

include tests/fuzz/fuzz.mk

include tests/sim/sim.mk
