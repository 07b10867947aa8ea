# Faults at random, under players who keep books. See docs/chaos.md.

CHAOS_PROGRAM := $(BUILD)/chaos/tyr-chaos

$(CHAOS_PROGRAM): $(call objects,tests/chaos/*.c tools/gateways.c tools/listing.c \
                  tools/bot/histogram.c) $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) -o $@

$(BUILD)/chaos/tyr.yaml: tests/chaos/tyr.yaml
	$(call say,COPY) cp $< $@

$(BUILD)/chaos/postgres.sh: tests/postgres.sh
	$(call say,COPY) cp $< $@

.PHONY: chaos chaos-mutants soak
chaos: all $(CHAOS_PROGRAM) $(BUILD)/chaos/tyr.yaml $(BUILD)/chaos/postgres.sh ## kill, freeze, drain and reload processes while bots play; SEED=… FAULTS=… STORE=postgres
	@$(CHAOS_PROGRAM) $(if $(SEED),--seed $(SEED)) $(if $(FAULTS),--faults $(FAULTS)) $(if $(STORE),--store $(STORE))

chaos-mutants: ## show that chaos fails when a safeguard is removed; MUTANTS=… picks some
	+@tests/chaos/mutants.sh

soak: all $(BUILD)/chaos/tyr.yaml ## check that memory, descriptors and Redis's keys stay flat while bots come and go; MINUTES=30
	@tests/soak.sh $(BUILD) $(or $(MINUTES),30)
