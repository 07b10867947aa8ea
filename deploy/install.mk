# Installing. The build's bin/, include/, lib/ and share/ are laid out as the prefix is, so a game can be made against
# either, and whatever a rule puts there is installed.

PREFIX ?= /usr/local

# $(call mirror,FROM,TO,FILES): has FILES, which are in the folder FROM, copied to the folder TO of the build.
define mirror
all: $(patsubst $(1)/%,$(BUILD)/$(2)/%,$(3))
$(patsubst $(1)/%,$(BUILD)/$(2)/%,$(3)): $(BUILD)/$(2)/%: $(1)/%
	@mkdir -p $$(@D) && cp $$< $$@
endef
mirror_folder = $(eval $(call mirror,$(1),$(2),$(shell find $(1) -type f)))

# A game sees the stock modules' headers and messages, and may start its own from their code.
PRIVATE_PROTOS := proto/link.proto proto/settings.proto proto/storage.proto
$(eval $(call mirror,proto,share/tyr/proto,$(filter-out $(PRIVATE_PROTOS),$(wildcard proto/*.proto))))
$(foreach folder,$(wildcard *-svc/modules),$(call mirror_folder,$(folder),share/tyr/modules))
$(call mirror_folder,common/include,include)
$(foreach folder,client/js client/web,$(call mirror_folder,$(folder),share/tyr/web))
$(call mirror_folder,client/admin,share/tyr/admin)
$(call mirror_folder,tools/new/sdk,share/tyr)
$(call mirror_folder,tools/new/templates,share/tyr/templates)
$(call mirror_folder,client/csharp,share/tyr/csharp)
$(eval $(call mirror,deploy,share/tyr,deploy/admin-get.sh))

all: $(patsubst deploy/%.in,$(BUILD)/lib/%,$(wildcard deploy/pkgconfig/*.pc.in))
$(BUILD)/lib/pkgconfig/%.pc: deploy/pkgconfig/%.pc.in Makefile
	$(call say,SED) sed -e 's/@VERSION@/$(VERSION)/' -e 's/@WIRE_LIBS@/$(WIRE_LIBS)/' $< >$@

.PHONY: install deb test-install
# Programs and modules are replaced, never written into: that would kill a process that runs them.
install: all ## install under PREFIX (/usr/local), within DESTDIR if that is given
	@set -e; to='$(DESTDIR)$(PREFIX)'; umask 022; \
	mkdir -p "$$to/lib/systemd/system" "$$to/share/doc/tyr/docs"; \
	cp -R --remove-destination $(addprefix $(BUILD)/,bin include lib share) "$$to"; \
	find examples -name build -prune -o -name .tyr -prune -o -type f -exec cp --parents -t "$$to/share/doc/tyr" {} +; \
	cp README.md SECURITY.md "$$to/share/doc/tyr"; cp docs/*.md docs/*.jpg "$$to/share/doc/tyr/docs"; cp LICENSE "$$to/share/doc/tyr/copyright"; \
	deploy/manuals.sh $(BUILD)/bin "$$to/share/man/man1"; \
	for service in $(notdir $(SERVICES)); do \
	    sed -e 's|@PREFIX@|$(PREFIX)|' -e "s/@PROGRAM@/$$service/" deploy/systemd.service.in \
	        >"$$to/lib/systemd/system/$$service.service"; \
	done; \
	echo "Installed in $$to."

deb: all ## build the Debian package into build/deb
	$(call need,deb)
	@deploy/deb.sh $(BUILD) $(VERSION)

test-install: ## install from a clone and from its package, delete the clone, and run both
	$(call need,build run deb test)
	@tests/install.sh
