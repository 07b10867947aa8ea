# A cluster in one process, on a simulated network and clock. See docs/chaos.md.

SIM_PROGRAM := $(BUILD)/sim/tyr-sim
SIM_HEAP := $(if $(SANITIZE),,$(foreach name,malloc calloc realloc free,-Xlinker --wrap=$(name)))

$(BUILD)/obj/tests/sim/server.o: $(GEN)/tests/sim/commands.lua.h

$(BUILD)/sim/gateway_main.o: $(BUILD)/obj/gateway-svc/main.o
	$(call say,COPY) objcopy --redefine-sym main=gateway_main $< $@

# Of two definitions of a function the first counts, and the stand-ins come first. Lua takes half of the time, and is faster
# from its archive.
$(SIM_PROGRAM): $(call objects,tests/sim/*.c) $(BUILD)/sim/gateway_main.o \
                $(filter-out %/main.o,$(call objects,gateway-svc/*.c world-svc/*.c)) $(RUNTIME) $(COMMON) $(CLIENT_LIB) \
                $(MESSAGES)
	$(call say,LINK) $(LINK) -rdynamic -Wl,-z,muldefs $(SIM_HEAP) $^ -l:liblua5.4.a $(LIBS) -o $@

everything: $(if $(SANITIZE),,$(SIM_PROGRAM))

.PHONY: sim
sim: $(SIM_PROGRAM) $(BUILD)/tests/modules/deeds.so ## run a simulated cluster through faults; SEED=… SCHEDULES=…
	@$< $(if $(SEED),--seed $(SEED)) $(if $(SCHEDULES),--schedules $(SCHEDULES)) tests/sim/tyr.yaml \
	    $(abspath $(BUILD))/tests/modules
