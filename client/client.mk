# The client library. It holds its own position-independent copy of what it uses of base and wire, so that a game links
# nothing else of Tyr, and may link it into a shared object. It needs none of the servers' dependencies.

CLIENT_LIB := $(BUILD)/lib/libtyr-client.a
CLIENT_SONAME := libtyr-client.so.0
CLIENT_GENERATED := $(foreach name,session account role,$(GEN)/$(name).pb-c.c $(GEN)/$(name).pb-c.h)
CLIENT_WEB_SOURCES := common/wire/http.c common/wire/websocket.c
CLIENT_SOURCES := $(wildcard client/*.c common/wire/circuit*.c) $(GEN)/session.pb-c.c $(GEN)/account.pb-c.c \
                  $(patsubst %,common/base/%.c,arena buf error memory) $(CLIENT_WEB_SOURCES) \
                  $(patsubst %,common/wire/%.c,base64 binder body compression field flat frame json_read json_write \
                                               layers scalar screen text tls value)
CLIENT_OBJECTS := $(CLIENT_SOURCES:%.c=$(BUILD)/obj/pic/%.o)

$(BUILD)/obj/pic/%.o: private PIC := -fPIC -ffunction-sections -fdata-sections
$(BUILD)/obj/pic/$(GEN)/%.o $(BUILD)/obj/windows/$(GEN)/%.o: private WARNINGS :=
$(BUILD)/obj/pic/%.o: %.c Makefile client/client.mk | $(CLIENT_GENERATED)
	$(call say,CC) $(COMPILE) -MD -MP -c $< -o $@

$(CLIENT_LIB): $(CLIENT_OBJECTS)

$(BUILD)/lib/$(CLIENT_SONAME): $(CLIENT_OBJECTS)
	$(call say,LINK) $(LINK) -shared -Wl,--gc-sections,-soname,$(CLIENT_SONAME) $(if $(SANITIZE),,-z defs) $^ \
	    $(WIRE_LIBS) -o $@

$(BUILD)/lib/libtyr-client.so: $(BUILD)/lib/$(CLIENT_SONAME)
	$(call say,LN) ln -sf $(CLIENT_SONAME) $@

.PHONY: client client-windows
client: $(CLIENT_LIB) $(BUILD)/lib/libtyr-client.so ## build only the client library
all: client
$(BUILD)/bin/tyr: $(CLIENT_LIB)
$(BUILD)/tests/unit/client_test: $(call objects,tests/unit/fake_gateway.c) $(CLIENT_LIB)
$(BUILD)/tests/unit/histogram_test: $(call objects,tools/bot/histogram.c)

## For 64-bit Windows, without WebSocket.

MINGW := x86_64-w64-mingw32-gcc-win32
WINDOWS_DLL := $(BUILD)/windows/tyr-client.dll
WINDOWS_DEPS := $(BUILD)/windows-deps
WINDOWS_OBJECTS := $(patsubst %.c,$(BUILD)/obj/windows/%.o,$(filter-out $(CLIENT_WEB_SOURCES),$(CLIENT_SOURCES)))

$(WINDOWS_DEPS)/small.a: client/windows-deps.sh
	$(call say,FETCH) CC=$(MINGW) $< $(@D)

# The isnan and isinf of mingw-w64 themselves set off the warning that is off here.
$(BUILD)/obj/windows/%.o: %.c Makefile client/client.mk $(WINDOWS_DEPS)/small.a | $(CLIENT_GENERATED)
	$(call say,CC) $(MINGW) $(DEFINES) -DTY_BUILDING_DLL -DTY_HAS_WEBSOCKET=0 -DUTF8PROC_STATIC -Icommon/include -Icommon \
	    -I. $(addprefix -isystem ,$(GEN) $(WINDOWS_DEPS)/include $(WINDOWS_DEPS)/conda/Library/include) $(WARNINGS) \
	    -Wno-float-conversion -O2 -fstack-protector-strong -MD -MP -c $< -o $@

$(WINDOWS_DLL): $(WINDOWS_OBJECTS) $(WINDOWS_DEPS)/small.a
	$(call say,LINK) $(MINGW) -shared -static -s -fstack-protector-strong -Wl,--gc-sections,--out-implib,$(@:.dll=.lib) $^ \
	    $(patsubst %,$(WINDOWS_DEPS)/conda/Library/lib/lib%.lib,ssl crypto sodium) -lws2_32 -lcrypt32 -o $@
	@cp $(addprefix $(WINDOWS_DEPS)/conda/Library/bin/,libssl-*.dll libcrypto-*.dll libsodium.dll) $(@D)

client-windows: ## cross-compile the client library into build/windows; needs micromamba
	$(call need,client windows)
	@$(MAKE) $(WINDOWS_DLL)
