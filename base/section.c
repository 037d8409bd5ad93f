#include "base/section.h"

#include "base/compress.h"

/* Below this, zstd's own header outweighs what it saves. */
#define MIN_COMPRESSED_BYTES 48
/* SQLite's largest value, so nothing that was stored can be longer. */
#define MAX_EXPANDED_BYTES (1u << 30)

static void add_section(struct buf *out, const struct buf *bytes, bool is_packed)
{
	buf_add_uleb(out, bytes->size << 1 | is_packed);
	buf_add(out, bytes->data, bytes->size);
}

void section_write(struct buf *out, const struct buf *content)
{
	AUTO_CLEAR(buf) struct buf packed = {};

	if (content->size >= MIN_COMPRESSED_BYTES)
		compress_counts(content->data, content->size, &packed);

	bool is_packed = packed.size && packed.size < content->size;
	add_section(out, is_packed ? &packed : content, is_packed);
}

void section_write_plain(struct buf *out, const struct buf *content)
{
	add_section(out, content, false);
}

struct cursor section_read(struct cursor *in, struct buf *storage)
{
	uint64_t header = cursor_uleb(in);
	const uint8_t *bytes = cursor_bytes(in, header >> 1);

	storage->size = 0;
	if (bytes && !(header & 1))
		buf_add(storage, bytes, header >> 1);
	else if (bytes && compress_expand(bytes, header >> 1, MAX_EXPANDED_BYTES, storage))
		cursor_fail(in);
	memset(buf_reserve(storage, SECTION_SLACK), 0, SECTION_SLACK);

	struct cursor section = cursor_new(storage->data, storage->size);
	if (in->failed)
		cursor_fail(&section);
	return section;
}
