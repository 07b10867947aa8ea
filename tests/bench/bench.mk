# The benchmark. BENCH holds its arguments, as in: make bench BENCH='--seconds 1 --runs 1 echo-many buy'

BENCH_PROGRAM := $(BUILD)/bench/tyr-bench
RESULTS := $(BUILD)/bench/results

$(BENCH_PROGRAM): $(call objects,tests/bench/*.c tools/listing.c tools/bot/histogram.c \
                  tools/admin/access.c) $(CLIENT_LIB) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) -lenet -o $@

$(BUILD)/bench/tyr.yaml: tests/bench/tyr.yaml
	$(call say,COPY) cp $< $@

COUNTS_PROGRAM := $(BUILD)/bench/tyr-counts
BENCH_CLUSTER := all $(BUILD)/tests/modules/stage.so $(BUILD)/bench/tyr.yaml

$(COUNTS_PROGRAM): $(call objects,tests/bench/counts/counts.c $(addprefix tests/bench/,crowd.c floor.c process.c server.c) \
                   tools/listing.c) $(COMMON) $(MESSAGES)
	$(call say,LINK) $(LINK) $^ $(LIBS) -lenet -o $@

$(BUILD)/bench/marks.so: $(call objects,tests/bench/counts/marks.c)
	$(call say,LINK) $(LINK) -shared $^ -ldl -o $@

.PHONY: bench test-counts
test-counts: $(BENCH_CLUSTER) $(COUNTS_PROGRAM) $(BUILD)/bench/marks.so ## check the allocations and system calls for a batch of messages
	$(if $(SANITIZE),$(error test-counts needs the plain build: a sanitizer has an allocator of its own))
	@$(COUNTS_PROGRAM)

bench: $(BENCH_CLUSTER) $(BENCH_PROGRAM) $(BUILD)/chaos/postgres.sh ## measure the workloads beside their baselines; BENCH=--help
	@rm -f $(RESULTS).tsv $(RESULTS).svg; set -f; \
	$(BENCH_PROGRAM) --json $(RESULTS).json --ratios $(RESULTS).tsv $(BENCH); status=$$?; \
	if [ -s $(RESULTS).tsv ]; then gnuplot -c tests/bench/plot.gnuplot $(RESULTS).tsv $(RESULTS).svg || status=1; fi; \
	exit $$status
