# Builds each release's modules, client and bot against this build. Their messages come from their own .proto files.

COMPAT_TEST := $(BUILD)/tests/compat/compat_test
$(COMPAT_TEST): $(call objects,tests/compat/*.c) $(HARNESS) $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) $(CHECK_LIBS) -o $@

# Each source is compiled twice: as it is, and behind built.h, which makes it what the release's headers made of it.
# Only a warning about an interface is an error, as a frozen source cannot follow later compilers.
FROZEN = $(CC) -std=gnu11 -Icommon/include -isystem $(@D) -Werror=implicit-function-declaration \
         -Werror=incompatible-pointer-types -Werror=int-conversion -Werror=discarded-qualifiers
define build_frozen
$(call say,FROZEN) $(FROZEN) -fsyntax-only $<
@$(FROZEN) -include $(filter %/built.h,$^) -fPIC -fvisibility=hidden $(SANITIZE_$(SANITIZE)) $(filter %.c,$^) $(1) \
    -lprotobuf-c -o $@
endef

define release
$(BUILD)/$(1)/%.pb-c.c: $(wildcard $(1)/modules/*/*.proto)
	$$(call say,PROTO) protoc-c $(addprefix -I,$(wildcard $(1)/modules/*)) --c_out=$$(@D) $$*.proto

NEEDS_$(1) := $(1)/built.h $(wildcard common/include/tyr/*.h) tests/compat/compat.mk \
              $(patsubst %.proto,$(BUILD)/$(1)/%.pb-c.c,$(notdir $(wildcard $(1)/modules/*/*.proto)))
$(BUILD)/$(1)/client: $(1)/client.c $$(NEEDS_$(1)) | $(BUILD)/lib/libtyr-client.so
	$$(call build_frozen,-L$(BUILD)/lib -ltyr-client -Xlinker -rpath=$(abspath $(BUILD))/lib)
$(BUILD)/$(1)/bot.so: $(1)/bot.c $$(NEEDS_$(1))
	$$(call build_frozen,-shared)
$(BUILD)/$(1)/%.so: $(1)/modules/$$$$*/$$$$*.c $$(NEEDS_$(1))
	$$(call build_frozen,-shared)

COMPAT_PARTS += $(addprefix $(BUILD)/$(1)/,client bot.so $(addsuffix .so,$(notdir $(wildcard $(1)/modules/*))))
endef
$(foreach folder,$(wildcard tests/compat/[0-9]*),$(eval $(call release,$(folder))))

.PHONY: compat-parts test-compat
compat-parts: all $(COMPAT_TEST) $(COMPAT_PARTS)
everything: compat-parts
test-integration: test-compat
test-compat: export TSAN_OPTIONS += atexit_sleep_ms=0
test-compat: compat-parts ## run what each release left in tests/compat against this build
	@$(IN_MEMORY) $(COMPAT_TEST) >$(COMPAT_TEST).out 2>&1; status=$$?; cat $(COMPAT_TEST).out; exit $$status
