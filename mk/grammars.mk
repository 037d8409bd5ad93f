# The tree-sitter grammars, compiled from their makers' npm packages. They are tables that the
# generator wrote, so the sanitized build shares the plain build's objects.
NPM_DIR := $(patsubst %/sanitized,%,$(BUILD))/npm
GRAMMARS := c cpp rust go python java javascript typescript tsx
GRAMMAR_OBJECTS := $(GRAMMARS:%=$(NPM_DIR)/grammars/%.o)
GRAMMAR_CFLAGS ?= -O1 -fstack-protector-strong
LIBRARY_OBJECTS += $(GRAMMAR_OBJECTS)

grammar_package = $(if $(filter typescript tsx,$(1)),typescript/$(1),$(1))
grammar_sources = $(NPM_DIR)/node_modules/tree-sitter-$(call grammar_package,$(1))/src

# Without --ignore-scripts, npm would run the packages' code and build bindings for Node.
NPM_INSTALL := npm ci --ignore-scripts --legacy-peer-deps --no-audit --no-fund \
	--no-update-notifier --loglevel=error

$(NPM_DIR)/installed: package.json package-lock.json
	$(call say,NPM) cp $^ $(@D) && cd $(@D) && $(NPM_INSTALL) --omit=dev >/dev/null
	@touch $@

$(NPM_DIR)/grammars/%.o: $(NPM_DIR)/installed
	$(call say,CC) $(CC) -std=gnu11 -w $(GRAMMAR_CFLAGS) -I$(call grammar_sources,$*) \
		-r -nostdlib $(call grammar_sources,$*)/*.c -o $@
