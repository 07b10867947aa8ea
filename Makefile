# `make help` lists the targets. The folders that have rules of their own keep them in a .mk file.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

VERSION := 1.0.0

# SANITIZE=address (with undefined behaviour) or SANITIZE=thread builds into a folder of its own. Its -g1
# gives a report its lines, in two thirds of the time; for a debugger, give CFLAGS=-g.
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
GEN := $(BUILD)/gen
CFLAGS ?= $(if $(SANITIZE),-O1 -g1,-O2 -D_FORTIFY_SOURCE=2 -g)
SANITIZE_address := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread := -fsanitize=thread
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla \
            -Wno-missing-field-initializers $(if $(WERROR),-Werror)
DEFINES := -std=gnu11 -D_GNU_SOURCE -DTY_VERSION='"$(VERSION)"'
GLIB_INCLUDES := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I glib-2.0 2>/dev/null))
INCLUDES := -Icommon/include -Icommon -I. -isystem $(GEN) $(GLIB_INCLUDES)
# The test library is made of the same objects as the programs, whose linker takes the indirections out again.
PIC := -fPIC -ftls-model=initial-exec
IS_GCC := $(if $(findstring clang,$(shell $(CC) --version 2>&1)),,yes)
# On x86, gcc would clear a request's structs with `rep stos`, which takes longer to start than libc does to finish.
FOR_x86_64 := -fcf-protection $(if $(IS_GCC),-mstringop-strategy=libcall)
FOR_aarch64 := -mbranch-protection=standard
FOR_MACHINE := $(FOR_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null))))
COMPILE = $(CC) $(DEFINES) $(INCLUDES) $(WARNINGS) $(PIC) -pthread -fvisibility=hidden -fno-plt \
          -fstack-protector-strong -fstack-clash-protection $(FOR_MACHINE) $(WHOLE) \
          $(SANITIZE_$(SANITIZE)) $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack $(or $(WHOLE),-fno-lto) \
       $(SANITIZE_$(SANITIZE)) $(CFLAGS) $(LDFLAGS)
WIRE_LIBS := -lprotobuf-c -ljansson -lutf8proc -llz4 -lisal -lsodium -lssl -lcrypto -lwslay -lhttp_parser -lm
LIBS := $(WIRE_LIBS) -levent_core -levent_extra -lhiredis -lpq -lyaml -ldl -lbacktrace -lcsv -llua5.4 -lglib-2.0 -lcurl -luring

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$@';) mkdir -p $(@D);
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

## Generated code: protobuf messages, and the stores' scripts as C strings.

MODULE_DIRS := $(wildcard login-svc/modules/* world-svc/modules/*)
TEST_MODULE_DIRS := $(wildcard tests/modules/* examples/*/modules/*)
PROTO_DIRS := proto $(MODULE_DIRS) $(TEST_MODULE_DIRS) tests/unit
PROTOS := $(notdir $(wildcard $(PROTO_DIRS:%=%/*.proto)))
GENERATED := $(PROTOS:%.proto=$(GEN)/%.pb-c.h) $(patsubst %,$(GEN)/%.h,$(wildcard common/*/*.lua common/*/*.sql *-svc/*.lua))
GENERATED += $(GEN)/backtrace.h
vpath %.proto $(PROTO_DIRS)

$(GEN)/%.pb-c.c $(GEN)/%.pb-c.h: %.proto
	$(call say,PROTO) protoc-c $(PROTO_DIRS:%=-I%) --c_out=$(GEN) $<

# gcc ships libbacktrace, with its header where clang does not look.
$(GEN)/backtrace.h:
	$(call say,LN) ln -sf "$$(gcc -print-file-name=include/backtrace.h)" $@

as_string = $(call say,TEXT) sed -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n"/' $< >$@
$(GEN)/%.lua.h: %.lua
	$(as_string)
$(GEN)/%.sql.h: %.sql
	$(as_string)

$(BUILD)/obj/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC) $(COMPILE) -MD -MP -c $< -o $@

$(GEN)/%.o: WARNINGS :=
$(GEN)/%.o: PIC := -fPIC
$(GEN)/%.o: $(GEN)/%.c | $(GENERATED)
	$(call say,CC) $(COMPILE) -MD -MP -c $< -o $@

## Archives, from which a program takes only what it uses.

MESSAGES := $(BUILD)/obj/messages.a
COMMON := $(BUILD)/obj/common.a

$(MESSAGES): $(PROTOS:%.proto=$(GEN)/%.pb-c.o)
$(COMMON): $(call objects,common/*/*.c)
%.a:
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/bin/%:
	$(call say,LINK) $(LINK) -pie $(EXPORT) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -o $@

## Services. Those that load modules hold the whole runtime, and export its public functions.

SERVICES := $(patsubst %-svc/main.c,$(BUILD)/bin/tyr-%,$(wildcard *-svc/main.c))
RUNTIME := $(call objects,common/runtime/*.c)

$(BUILD)/bin/tyr-gateway: $(call objects,gateway-svc/*.c) $(COMMON) $(MESSAGES)
$(BUILD)/bin/tyr-login: $(call objects,login-svc/*.c) $(RUNTIME) $(COMMON) $(MESSAGES)
$(BUILD)/bin/tyr-world: $(call objects,world-svc/*.c) $(RUNTIME) $(COMMON) $(MESSAGES)
$(BUILD)/bin/tyr-login $(BUILD)/bin/tyr-world: private EXPORT := -rdynamic -Wl,--exclude-libs,libbacktrace.a

# A request passes through some twenty files, so these two are optimised as a whole. The objects also hold ordinary
# code, which all else links at no such cost. LTO= turns it off.
LTO ?= $(if $(SANITIZE),,$(if $(IS_GCC),-flto=auto -ffat-lto-objects))
$(BUILD)/bin/tyr-gateway $(BUILD)/bin/tyr-world $(RUNTIME) \
    $(call objects,common/base/*.c common/wire/*.c common/net/*.c gateway-svc/*.c world-svc/*.c): private WHOLE := $(LTO)

## Modules: a folder becomes a shared object. They see the public headers and each other's, and nothing else of Tyr.

define module
$(2)/$(notdir $(1)).so: $(filter-out %_test.o,$(call objects,$(1)/*.c)) $(MESSAGES)
$(BUILD)/obj/$(1)/%.o: private PIC := -fPIC
$(BUILD)/obj/$(1)/%.o: private INCLUDES := -Icommon/include -Iworld-svc/modules -Ilogin-svc/modules -isystem $(GEN)
endef
$(foreach dir,$(MODULE_DIRS),$(eval $(call module,$(dir),$(BUILD)/lib/tyr)))
$(foreach dir,$(TEST_MODULE_DIRS),$(eval $(call module,$(dir),$(BUILD)/tests/modules)))
MODULES := $(foreach dir,$(MODULE_DIRS),$(if $(wildcard $(dir)/*.c),$(BUILD)/lib/tyr/$(notdir $(dir)).so))
TEST_MODULES := $(patsubst %,$(BUILD)/tests/modules/%.so,$(notdir $(TEST_MODULE_DIRS)))

$(MODULES) $(TEST_MODULES):
	$(call say,LINK) $(LINK) -shared -Wl,-Bsymbolic $^ -lprotobuf-c -lsodium -ljansson -o $@

$(BUILD)/share/tyr/tyr.yaml: deploy/tyr.yaml
	$(call say,COPY) cp $< $@

TABLES := $(patsubst world-svc/%,$(BUILD)/share/tyr/%,$(wildcard world-svc/tables/*))
$(TABLES): $(BUILD)/share/tyr/%: world-svc/%
	$(call say,COPY) cp $< $@

.PHONY: all clean help
all: $(SERVICES) $(MODULES) $(TABLES) $(BUILD)/share/tyr/tyr.yaml ## build the programs, the modules and the client library

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter Makefile %.mk,$(MAKEFILE_LIST)) | expand -t 16

-include client/client.mk tools/tools.mk tests/tests.mk tests/harness/harness.mk tests/bench/bench.mk tests/chaos/chaos.mk \
         deploy/deploy.mk docs/docs.mk .ci/lint.mk tests/js/js.mk
-include $(shell find $(BUILD)/obj $(GEN) -name '*.d' 2>/dev/null)
