# The libFuzzer targets in tests/fuzz, built by clang under ASan and UBSan.
FUZZ_SECONDS ?= 3
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_FLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_CC ?= clang
FUZZERS = $(patsubst %.c,$(FUZZ_BUILD)/%,$(wildcard tests/fuzz/fuzz_*$(ONLY)*.c))

.PHONY: fuzz

fuzz: ## fuzz each parser for FUZZ_SECONDS; ONLY=word picks some
	@scripts/install-packages build fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(FUZZ_BUILD) NPM_DIR=$(NPM_DIR) \
		CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_FLAGS)' $(FUZZERS)
	@tests/fuzz/run $(FUZZ_SECONDS) $(FUZZERS)

$(BUILD)/tests/fuzz/fuzz_%: $(addprefix $(BUILD)/obj/tests/fuzz/,fuzz_%.o driver.o) \
		$(addprefix $(BUILD)/lib,agent.a stackshift.a)
	$(call say,LINK) $(LINK) -fsanitize=fuzzer $^ $(CLI_LIBS) $(AGENT_LIBS) -o $@
