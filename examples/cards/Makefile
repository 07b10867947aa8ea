# `make help` lists the targets.
TYR ?= tyr
IMAGE ?= cards
IMAGE_FILES = tyr.yaml

include $(or $(shell $(TYR) --prefix),$(error Tyr was not found: put tyr on the PATH, or name it with TYR=))/share/tyr/game.mk
