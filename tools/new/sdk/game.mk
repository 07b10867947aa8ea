# The rules of a game, for its Makefile to include. Each folder under modules/ becomes build/modules/NAME.so.
#
#   CFLAGS, CPPFLAGS, LDFLAGS   as usual
#   NAME_LIBS                   more libraries for the module NAME
#   IMAGE, BASE                 the name of the image, and that of its base
#   IMAGE_FILES                 what goes into the image beside the modules

TYR_SHARE := $(patsubst %/,%,$(dir $(lastword $(MAKEFILE_LIST))))
TYR_PREFIX := $(abspath $(TYR_SHARE)/../..)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

GEN := build/gen
CFLAGS ?= -O2 -D_FORTIFY_SOURCE=2 -g
WARNINGS ?= -Wall -Wextra -Wno-missing-field-initializers -Wno-unused-parameter -Werror=implicit-function-declaration
# Those that the stock modules may use, so that a copy of one links. Only what is used is kept.
MODULE_LIBS ?= -lprotobuf-c -lsodium -ljansson -lm
IMAGE_FILES ?= tyr.yaml tables
COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fstack-protector-strong -fstack-clash-protection \
          -Imodules -I$(TYR_SHARE)/modules -I$(TYR_PREFIX)/include -isystem $(GEN) $(CPPFLAGS) $(CFLAGS)
LINK_SHARED = $(CC) -shared -Wl,-Bsymbolic,--as-needed,-z,relro,-z,now $(CFLAGS) $(LDFLAGS)

# V=1 shows whole commands.
say = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$@';) mkdir -p $(@D);

MODULES := $(patsubst modules/%/,build/modules/%.so,$(sort $(dir $(wildcard modules/*/*.c))))
OWN_PROTOS := $(wildcard modules/*/*.proto)
ALL_PROTOS := $(OWN_PROTOS) $(wildcard $(TYR_SHARE)/proto/*.proto $(TYR_SHARE)/modules/*/*.proto)
PROTOS := $(addprefix $(GEN)/,$(sort $(notdir $(ALL_PROTOS))))
ifneq ($(words $(OWN_PROTOS)),$(words $(sort $(notdir $(OWN_PROTOS)))))
$(error each .proto needs a file name of its own: $(OWN_PROTOS))
endif

.PHONY: all run test image clean help always
# What was built from a deleted folder goes too, or it would still stand in for a stock module of its name.
all: $(MODULES) ## build the modules
	@rm -f $(filter-out $(MODULES),$(wildcard build/modules/*.so))

# These two go by content, since the files of an upgraded Tyr, or of a stock module that is no longer replaced, may be
# older than what was built. The game's own .proto stands in for a stock one of its name.
$(PROTOS): $(GEN)/%: always
	@mkdir -p $(@D); from=$(firstword $(filter %/$*,$(ALL_PROTOS))); cmp -s $$from $@ || cp $$from $@
build/inputs: always
	@mkdir -p $(@D); { echo $(COMPILE) $(LINK_SHARED); cat $(TYR_PREFIX)/include/tyr/*.h $(TYR_SHARE)/modules/*/*.h; } \
	    | cksum >$@.new; cmp -s $@.new $@ || cp $@.new $@

# No file gets newer when a source is deleted or a library is added, so a module is linked again when this changes.
build/obj/modules/%.inputs: always
	@mkdir -p $(@D); echo $(call module_objects,$*) $(MODULE_LIBS) $($*_LIBS) >$@.new; cmp -s $@.new $@ || cp $@.new $@

$(GEN)/%.pb-c.c $(GEN)/%.pb-c.h: $(GEN)/%.proto | $(PROTOS)
	@protoc-c -I$(GEN) --c_out=$(GEN) $<

$(GEN)/%.o: $(GEN)/%.c build/inputs | $(PROTOS:.proto=.pb-c.h)
	@$(COMPILE) -O0 -MD -MP -c $< -o $@

build/obj/%.o: %.c build/inputs | $(PROTOS:.proto=.pb-c.h)
	$(call say,CC) $(COMPILE) $(WARNINGS) -MD -MP -c $< -o $@

build/messages.a: $(PROTOS:.proto=.pb-c.o)
	@rm -f $@ && $(AR) rcs $@ $^

# Put in place by a rename, so that a running server never sees half of one.
module_objects = $(patsubst %.c,build/obj/%.o,$(filter-out %_test.c,$(wildcard modules/$(1)/*.c)))
$(MODULES): build/modules/%.so: $$(call module_objects,$$*) build/messages.a build/obj/modules/%.inputs
	$(call say,LINK) $(LINK_SHARED) $(filter %.o %.a,$^) $(MODULE_LIBS) $($*_LIBS) -o $@.new && mv $@.new $@

# Each bots/NAME.c is a scenario, for `tyr bot --scenario build/bots/NAME.so`.
SCENARIOS := $(patsubst %.c,build/%.so,$(wildcard bots/*.c))
all: $(SCENARIOS)
$(SCENARIOS): build/%.so: build/obj/%.o build/messages.a
	$(call say,LINK) $(LINK_SHARED) $^ $(MODULE_LIBS) -o $@
-include $(wildcard build/obj/bots/*.d)

run: all ## run the game on this machine, with its data in .tyr; UP='…' adds options of tyr up
	@exec $(TYR_PREFIX)/bin/tyr up --dir .tyr $(UP)

TESTS := $(patsubst %.c,build/tests/%,$(wildcard tests/*_test.c modules/*/*_test.c))
$(TESTS): build/tests/%: build/obj/%.o build/messages.a
	$(call say,LINK) $(CC) $(CFLAGS) $(LDFLAGS) $^ -L$(TYR_PREFIX)/lib -Wl,-rpath,$(TYR_PREFIX)/lib -ltyr-test -lprotobuf-c \
	    $$(pkg-config --libs check) -o $@

test: all $(TESTS) ## run tests/*_test.c and modules/*/*_test.c
	@failed=0; for test in $(TESTS); do $$test || failed=1; done; exit $$failed

# The image gets the very Tyr that the modules were built against, and the packages that own the libraries they need.
image: all ## build the image that compose runs; BASE=… names its base
	@rm -rf build/image && mkdir -p $(addprefix build/image/,tyr/bin tyr/lib tyr/share game/build/modules)
	@cp $(TYR_PREFIX)/bin/tyr $(TYR_PREFIX)/bin/tyr-* build/image/tyr/bin
	@install $(TYR_SHARE)/admin-get.sh build/image/tyr/bin/admin-get
	@cp -R $(TYR_PREFIX)/lib/tyr build/image/tyr/lib && cp -R $(TYR_SHARE) build/image/tyr/share
	@cp -R --parents $(IMAGE_FILES) $(MODULES) build/image/game && chmod -R a+rX build/image
	@bash $(TYR_SHARE)/libraries.sh build/image/tyr/bin/tyr* build/image/tyr/lib/tyr/*.so $(MODULES) >build/image/libraries
	docker build --force-rm --file Dockerfile $(if $(BASE),--build-arg BASE=$(BASE)) --tag $(IMAGE) build/image

clean: ## remove what was built
	rm -rf build

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter Makefile %.mk,$(MAKEFILE_LIST)) | expand -t 16

-include $(wildcard $(GEN)/*.d build/obj/tests/*.d build/obj/modules/*/*.d)
