# Everything that is built goes under $(BUILD). `make help` lists the targets.
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g -D_FORTIFY_SOURCE=2
JOBS ?= $(shell nproc)

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	-Wmissing-prototypes -Wno-unused-parameter -Wno-missing-field-initializers $(WERROR)
PREPROCESS := -std=gnu11 -D_GNU_SOURCE -I. -I$(BUILD)/gen
COMPILE = $(CC) $(PREPROCESS) $(CPPFLAGS) $(WARNINGS) -fstack-protector-strong $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
say = @printf '  %-6s %s\n' $(1) $@; mkdir -p $(@D);

COMMON_LIBS := -lprotobuf-c -lzstd -lz -lxxhash -linih -lcurl -lelf -ljansson -lm -pthread
AGENT_LIBS := -lbpf -lunwind-generic -lunwind -lmicrohttpd $(COMMON_LIBS)
CLI_LIBS := -lsqlite3 -lmicrohttpd -lgnutls -lgit2 -ltree-sitter -ldw -ldebuginfod -liberty -llzma \
	-lnettle $(COMMON_LIBS)

# The parts under mk/ add to these.
GENERATED := $(BUILD)/gen/schema/pprof.pb-c.h
LIBRARY_OBJECTS := $(BUILD)/gen/schema/pprof.pb-c.o \
	$(call objects,$(call sources,base schema profile store collector detector api))
AGENT_OBJECTS := $(call objects,$(filter-out agent/main.c,$(call sources,agent)))
BENCH_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))

PROGRAMS := $(BUILD)/stackshift $(BUILD)/stackshift-agent
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_SUPPORT := $(call objects,$(call sources,tests/support))

.PHONY: all demo test unit-tests bench lint format clean help FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS) ## build stackshift and stackshift-agent

include $(wildcard mk/*.mk)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	$(call say,PROTO) protoc-c --c_out=$(BUILD)/gen $<

# Changes when the flags do, so that no program mixes objects of two kinds.
$(BUILD)/flags: export FLAGS := $(strip $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))
$(BUILD)/flags: FORCE
	@mkdir -p $(@D); echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

$(BUILD)/gen/%.o: $(BUILD)/gen/%.c $(BUILD)/flags
	$(call say,CC) $(COMPILE) -c $< -o $@

$(BUILD)/obj/%.o: %.c $(BUILD)/flags | $(GENERATED)
	$(call say,CC) $(COMPILE) -c $< -o $@

$(BUILD)/libstackshift.a: $(LIBRARY_OBJECTS)
$(BUILD)/libagent.a: $(AGENT_OBJECTS)
$(BUILD)/libsupport.a: $(TEST_SUPPORT)
$(BUILD)/%.a:
	$(call say,AR) rm -f $@; $(AR) qcsT $@ $^

$(BUILD)/stackshift: $(call objects,$(call sources,cli)) $(BUILD)/libstackshift.a
	$(call say,LINK) $(LINK) $^ $(CLI_LIBS) -o $@

$(BUILD)/stackshift-agent: $(BUILD)/obj/agent/main.o $(BUILD)/libagent.a $(BUILD)/libstackshift.a
	$(call say,LINK) $(LINK) $^ $(AGENT_LIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(addprefix $(BUILD)/lib,support.a agent.a stackshift.a)
	$(call say,LINK) $(LINK) $^ $(CLI_LIBS) $(AGENT_LIBS) -lcmocka -o $@

unit-tests: $(UNIT_TESTS)

demo: ## install what is missing, build, and find a regression live (needs root)
	@scripts/install-packages build demo
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@demo/run $(BUILD)

test: ## install what is missing and run the tests; ONLY=word picks some (sampling needs root)
	@scripts/install-packages build demo test
	@$(MAKE) --no-print-directory -j$(JOBS) all
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' all unit-tests
	@python3 -B tests/run.py $(BUILD) $(ONLY)

bench: ## measure speed and memory beside peers; ONLY=word picks some (needs root)
	@scripts/install-packages build test bench
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BENCH_PROGRAMS)
	@set -e; for bench in tests/bench/bench_*$(ONLY)*.py; do \
		PYTHONPATH=tests/system STACKSHIFT_BUILD=$(BUILD) python3 -B $$bench; done

lint: $(GENERATED) ## run the formatters' checks and the linters; FILES=... picks some
	@scripts/lint '$(PREPROCESS)' $(FILES)

format: ## lay out the C code
	@git ls-files -co --exclude-standard '*.c' '*.h' | xargs clang-format -i

clean: ## remove everything that was built
	rm -rf $(BUILD)

help: ## show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile $(wildcard mk/*.mk) | expand -t 18

-include $(shell find $(wildcard $(BUILD)/obj) /dev/null -name '*.d')
