# The fuzzers. See docs/development.md.

# Optimising triples the time of the build, which only a long run repays.
FUZZ_LEVEL := $(if $(SECONDS),O1,O0)
FUZZER := $(BUILD)/fuzz/tyr-fuzz-$(FUZZ_LEVEL)
FUZZ_OBJ := $(BUILD)/obj/fuzz-$(FUZZ_LEVEL)
FUZZ_CC := clang-14 $(SANITIZE_address) -fsanitize=fuzzer -gline-tables-only

# Only what the targets are for is built again, with coverage and the sanitizers. What else it calls comes from the
# ordinary archives, and must not append to a buffer, whose room it would leave poisoned.
FUZZED := $(wildcard tests/fuzz/*.c common/base/arena.c common/base/buf.c common/base/error.c common/base/file.c \
                     common/base/memory.c common/wire/*.c common/space/map.c common/admin/tokens.c \
                     common/cluster/redis_url.c common/cluster/resp.c \
                     $(patsubst %,common/net/%.c,address http_server link socket) \
                     $(patsubst %,common/store/%.c,postgres_url redis_store) \
                     $(patsubst %,common/runtime/%.c,http_text items saved) common/settings/*.c common/table/*.c \
                     gateway-svc/web.c client/*.c)
FUZZED := $(filter-out common/wire/tls.c client/system.c,$(FUZZED))

$(FUZZ_OBJ)/%.o: %.c Makefile tests/fuzz/fuzz.mk | $(GENERATED)
	$(call say,CLANG) $(FUZZ_CC) $(DEFINES) $(INCLUDES) -pthread $(CPPFLAGS) -$(FUZZ_LEVEL) -MD -MP -c $< -o $@

# Of two definitions of a function the first counts, and the stand-ins come first.
$(FUZZER): $(FUZZED:%.c=$(FUZZ_OBJ)/%.o) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(FUZZ_CC) -pthread -Wl,--as-needed,-z,muldefs $^ $(LIBS) -o $@

.PHONY: fuzz
fuzz: ## fuzz every parser, or FUZZ=name: with a fixed set of inputs, or for SECONDS=… each
	$(call need,build fuzz)
	@$(MAKE) $(FUZZER)
	@tests/fuzz/run.sh $(FUZZER) '$(FUZZ)' '$(SECONDS)'
