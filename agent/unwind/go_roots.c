/* profile/symbols/go_table.c describes the layout. */
#include "agent/unwind/go_roots.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define RECORD_NAME 4
#define RECORD_FLAGS_1_18 37
#define RECORD_FLAGS_1_20 41
#define FLAG_TOP_FRAME 1

/* The offsets count from the header. */
struct header {
	uint32_t magic, sizes;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, programs, functions;
};

struct function_entry {
	uint32_t text_offset, record;
};

static bool read_table(struct image *image, uint64_t at, void *out, size_t size)
{
	const struct elf_range *table = &image->layout.go_table;

	return at < table->size && image_read(image, table->offset + at, out, size) == size;
}

/* The offset of the function's record in the table, or 0. */
static uint64_t find_record(struct image *image, const struct header *header, uint64_t text_offset)
{
	uint64_t low = 0, high = header->function_count + 1, record = 0;
	struct function_entry entry;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (!read_table(image, header->functions + middle * sizeof(entry), &entry,
				sizeof(entry)))
			return 0;
		if (entry.text_offset > text_offset) {
			high = middle;
			continue;
		}
		low = middle + 1;
		/* The last entry only marks the end of the text. */
		record = middle < header->function_count ? header->functions + entry.record : 0;
	}
	return record;
}

bool go_is_root(struct image *image, uint64_t address)
{
	struct header header;
	char name[sizeof("runtime.morestack")];
	uint32_t name_offset;
	uint8_t flags;

	if (!read_table(image, 0, &header, sizeof(header)) ||
	    (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20))
		return false;
	/*
	 * Go's text is the first in the section unless C code, which has .eh_frame, is linked in.
	 */
	if (!header.text_start && image->layout.eh_frame.size)
		return false;

	uint64_t record = find_record(image, &header,
				      address - (header.text_start ?: image->layout.text.address));
	uint64_t flags_at = header.magic == MAGIC_1_18 ? RECORD_FLAGS_1_18 : RECORD_FLAGS_1_20;
	if (!record || !read_table(image, record + flags_at, &flags, sizeof(flags)) ||
	    !read_table(image, record + RECORD_NAME, &name_offset, sizeof(name_offset)) ||
	    !read_table(image, header.names + name_offset, name, sizeof(name)))
		return false;
	return flags & FLAG_TOP_FRAME || !strncmp(name, "runtime.mcall", sizeof(name)) ||
	       !strncmp(name, "runtime.morestack", sizeof(name));
}
