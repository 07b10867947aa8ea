# The `tyr` command.

TYR := $(BUILD)/bin/tyr

$(TYR): $(call objects,tools/*.c tools/*/*.c) $(COMMON) $(MESSAGES)
$(TYR): private EXPORT := -rdynamic # for a game's bot scenarios
all: $(TYR)
