# The client library. It holds its own position-independent copy of base and wire, so that a game links nothing else of
# Tyr, and may link it into a shared object.

CLIENT_LIB := $(BUILD)/lib/libtyr-client.a
CLIENT_SONAME := libtyr-client.so.0
pic_objects = $(patsubst %.c,$(BUILD)/obj/pic/%.o,$(wildcard $(1)))
CLIENT_OBJECTS := $(call pic_objects,client/*.c)

$(BUILD)/obj/pic/%.o: private PIC := -fPIC
$(BUILD)/obj/pic/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC) $(COMPILE) -MD -MP -c $< -o $@

$(CLIENT_LIB): $(CLIENT_OBJECTS) $(call pic_objects,common/base/*.c common/wire/*.c) \
               $(GEN)/session.pb-c.o $(GEN)/account.pb-c.o

$(BUILD)/lib/$(CLIENT_SONAME): $(CLIENT_OBJECTS) $(CLIENT_LIB)
	$(call say,LINK) $(LINK) -shared -Wl,-soname,$(CLIENT_SONAME) $(if $(SANITIZE),,-z defs) $^ $(WIRE_LIBS) -o $@

$(BUILD)/lib/libtyr-client.so: $(BUILD)/lib/$(CLIENT_SONAME)
	$(call say,LN) ln -sf $(CLIENT_SONAME) $@

all: $(CLIENT_LIB) $(BUILD)/lib/libtyr-client.so
$(BUILD)/bin/tyr: $(CLIENT_LIB)
$(BUILD)/tests/unit/client_test: $(call objects,tests/unit/fake_gateway.c) $(CLIENT_LIB)
$(BUILD)/tests/unit/histogram_test: $(call objects,tools/bot/histogram.c)
