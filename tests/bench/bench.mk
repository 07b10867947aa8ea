# The benchmark. BENCH holds its arguments, as in: make bench BENCH='--seconds 1 --runs 1 echo-many buy'

BENCH_PROGRAM := $(BUILD)/bench/tyr-bench

$(BENCH_PROGRAM): $(call objects,tests/bench/*.c tools/arguments.c tools/listing.c tools/bot/histogram.c) \
                  $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) -lenet -o $@

$(BUILD)/bench/tyr.yaml: tests/bench/tyr.yaml
	$(call say,COPY) cp $< $@

.PHONY: bench
bench: all $(BENCH_PROGRAM) $(BUILD)/tests/modules/stage.so $(BUILD)/bench/tyr.yaml ## measure the workloads beside their baselines; BENCH=--help
	@$(BENCH_PROGRAM) --json $(BUILD)/bench/results.json $(BENCH)
