# The BPF program, compiled and embedded in a header that the agent includes.
BPF_CC ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)

GENERATED += $(BUILD)/gen/bpf/sampler.skel.h
AGENT_LIBS += -lZydis

# Version 3 of the instruction set has the atomic operations, and needs Linux 5.12.
$(BUILD)/gen/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
	$(call say,BPF) $(BPF_CC) -target bpf -mcpu=v3 -O2 -g -Wall $(WERROR) -I. \
		-D__TARGET_ARCH_x86 -idirafter /usr/include/$(shell $(CC) -print-multiarch) \
		-fdebug-prefix-map=$(CURDIR)=. -c $< -o $@.debug
	@$(BPFTOOL) gen object $@ $@.debug

$(BUILD)/gen/bpf/%.skel.h: $(BUILD)/gen/bpf/%.bpf.o
	$(call say,SKEL) (echo '#pragma GCC system_header'; \
		$(BPFTOOL) gen skeleton $< name $*_bpf) > $@
