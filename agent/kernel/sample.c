#include "agent/kernel/sample.h"

#include "base/cursor.h"
#include "base/mem.h"

static void read_section(uint32_t tag, struct cursor in, struct sample *sample)
{
	size_t size = cursor_left(&in);

	if (tag == SECTION_KERNEL_STACK) {
		sample->kernel_stack = (const uint64_t *)in.at;
		sample->kernel_depth = MIN(size / sizeof(uint64_t), KERNEL_MAX_FRAMES);
	} else if (tag == SECTION_REGISTERS) {
		sample->has_registers = arch_read_registers(in.at, size, &sample->registers);
	} else if (tag == SECTION_FRAME_CHAIN) {
		sample->chain = (const struct chain_link *)in.at;
		sample->chain_length = size / sizeof(struct chain_link);
	} else if (tag == SECTION_USER_STACK) {
		sample->stack_address = cursor_u64(&in);
		sample->stack = in.at;
		sample->stack_size = cursor_left(&in);
	} else if (tag == SECTION_PYTHON) {
		sample->python = in.at;
		sample->python_size = size;
	} else if (tag == SECTION_CODE) {
		sample->code = in.at;
		sample->code_size = size;
	}
}

bool sample_parse(const void *record, size_t size, struct sample *out)
{
	struct cursor in = cursor_new(record, size);
	const void *header = cursor_bytes(&in, sizeof(out->header));

	if (!header)
		return false;
	*out = (struct sample){ .header = *(const struct record_header *)header };
	while (cursor_left(&in)) {
		uint32_t tag = cursor_u32(&in), section_size = cursor_u32(&in);

		if (section_size % sizeof(uint64_t))
			return false;
		read_section(tag, cursor_part(&in, section_size), out);
	}
	return !in.failed;
}
