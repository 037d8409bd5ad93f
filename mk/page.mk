# The web page: web/ is bundled into one script and one style sheet, which are compiled in.
PAGE_DIR := $(NPM_DIR)/page
PAGE_SOURCES := $(shell find web -type f)
PAGE_LIBRARIES := preact uplot
PAGE_FILES := page.js page.js.gz page.css page.css.gz
LIBRARY_OBJECTS += $(BUILD)/gen/page/assets.o

# The checkers and the browser's driver, which `make` alone does not need.
TOOLS_DIR := $(NPM_DIR)-tools

# The libraries' licences ask that their texts go wherever their code goes.
$(PAGE_DIR)/page.js: $(PAGE_SOURCES) tsconfig.json $(NPM_DIR)/installed
	$(call say,BUNDLE) NODE_PATH=$(NPM_DIR)/node_modules $(NPM_DIR)/node_modules/.bin/esbuild \
		web/main.tsx --bundle --minify --target=chrome111,firefox121,safari16.4 \
		--log-level=warning --outfile=$@
	@(echo '/*!'; for name in $(PAGE_LIBRARIES); do echo "$$name:"; \
		tr -d '\r' <$(NPM_DIR)/node_modules/$$name/LICENSE; echo; done; echo '*/') >>$@

$(PAGE_DIR)/page.css: $(PAGE_DIR)/page.js ;

$(PAGE_DIR)/%.gz: $(PAGE_DIR)/%
	@gzip -9nc $< >$@

$(BUILD)/gen/page/assets.c: $(addprefix $(PAGE_DIR)/,$(PAGE_FILES))
	$(call say,GEN) (echo '#include "api/page/assets.h"'; for file in $^; do \
		name=$$(basename $$file | tr . _); \
		echo "static const unsigned char $${name}_data[] = {"; \
		od -An -v -tu1 $$file | sed 's/[0-9][0-9]*/&,/g'; \
		echo "}; const struct asset $$name = { $${name}_data, sizeof($${name}_data) };"; \
	done) >$@

$(TOOLS_DIR)/installed: package.json package-lock.json
	$(call say,NPM) cp $^ $(@D) && cd $(@D) && $(NPM_INSTALL) --include=dev >/dev/null
	@touch $@

.PHONY: page-tools lint-page format-page

page-tools:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -s $(TOOLS_DIR)/installed

test: page-tools
lint: lint-page
format: format-page

lint-page: page-tools
	@scripts/lint-page $(TOOLS_DIR) $(FILES)

format-page: page-tools
	@$(TOOLS_DIR)/node_modules/.bin/prettier --log-level=warn --write web tests/page tests/cluster/chdb/*.mjs *.mjs
