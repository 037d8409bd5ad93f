/* One ring record (bpf/records.h), taken apart. It points into the record. */
#pragma once

#include <string.h>

#include "agent/arch/arch.h"
#include "bpf/records.h"

struct sample {
	struct record_header header;
	const uint64_t *kernel_stack; /* the leaf first */
	size_t kernel_depth;
	bool has_registers; /* false where there is no user stack, as in the kernel's threads */
	struct registers registers;
	const struct chain_link *chain;
	size_t chain_length;
	const uint8_t *stack;
	uint64_t stack_address, stack_size;
	const uint8_t *python; /* see bpf/python.h */
	size_t python_size;
	const uint8_t *code; /* the next instructions */
	size_t code_size;
};

/* record is aligned to 8 bytes. Unknown sections are skipped. False if it is malformed. */
bool sample_parse(const void *record, size_t size, struct sample *out);

/* False, leaving *word as it is, if address lies outside the copied stack. */
static inline bool sample_read_stack(const struct sample *sample, uint64_t address, uint64_t *word)
{
	uint64_t at = address - sample->stack_address;

	if (at >= sample->stack_size || sample->stack_size - at < sizeof(*word))
		return false;
	memcpy(word, sample->stack + at, sizeof(*word));
	return true;
}
