# From a fresh machine to a running cluster: packages, the demo, the images.

# Installs what is missing of these groups of packages.txt. Whatever needs them is then built by a make of its own,
# because the prerequisites of one target are built side by side.
need = @deploy/packages.sh install $(1)

# All C files wait for the generated code, so these checks come before any compiler's complaint.
$(filter-out $(CLIENT_GENERATED),$(GENERATED) $(PROTOS:%.proto=$(GEN)/%.pb-c.c)): | $(BUILD)/build.checked
$(CLIENT_GENERATED): | $(BUILD)/client.checked
$(BUILD)/%.checked: deploy/packages.txt
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS)' deploy/packages.sh check $*
	@mkdir -p $(@D) && touch $@

.PHONY: run test image test-compose test-hosts test-kubernetes
run: ## install what is missing, build, and run the demo with a few bots; UP='…' adds options of tyr up
	$(call need,build run)
	@$(MAKE) all
	@exec $(TYR) up --dir .tyr --gateways 2 --worlds 2 --bots 5 $(UP)

test: ## install what is missing, build, and run the unit and integration tests
	$(call need,build run test postgres monitor $(if $(SANITIZE),,js))
	@$(MAKE) all test-unit test-modules
	@$(MAKE) test-integration $(if $(SANITIZE),,test-js)

image: ## build the images that compose runs; BASE=… names the base image, and CFLAGS and LTO apply
	@deploy/image.sh $(BASE)

test-hosts: image ## kill, cut off, scale and roll out containers under bots that keep books; needs root
	@tests/hosts.sh

test-kubernetes: all image ## have an API server check deploy/kubernetes, and Docker run its pods; needs root and micromamba
	@tests/kubernetes.sh $(BUILD)

test-compose: image ## run bots against the compose stack while it is scaled; STORE=postgres
	@tests/compose.sh

include deploy/install.mk
