# The `tyr` command.

TYR := $(BUILD)/bin/tyr

$(TYR): $(call objects,tools/*.c tools/*/*.c) $(COMMON) $(MESSAGES)
all: $(TYR)
