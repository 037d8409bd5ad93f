# The tests that need ClickHouse.
STORE_SUITE := $(addprefix tests/unit/test_store_,catalog ingest records retention sums) \
	tests/cluster/test_protocol

.PHONY: test-cluster cluster-tools store-suite

$(BUILD)/tests/cluster/test_protocol: CLI_LIBS += -Wl,--wrap=http_client_send

$(BUILD)/chdb/installed: tests/cluster/chdb/package.json tests/cluster/chdb/package-lock.json
	$(call say,NPM) cp $^ $(@D) && cd $(@D) && $(NPM_INSTALL) >/dev/null
	@touch $@

cluster-tools:
	@scripts/install-packages build test cluster
	@$(MAKE) --no-print-directory -s $(BUILD)/chdb/installed

store-suite: $(addprefix $(BUILD)/,$(STORE_SUITE))

test-cluster: cluster-tools ## test the ClickHouse back end, also as a cluster whose parts are killed; ONLY=word
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' all store-suite
	@python3 -B tests/run.py --cluster $(BUILD) $(ONLY)
