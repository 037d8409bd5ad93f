/* Reads and writes protobuf fields in place, for the few messages that come in thousands. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

enum protobuf_type { PROTOBUF_VARINT, PROTOBUF_FIXED64, PROTOBUF_BYTES, PROTOBUF_FIXED32 = 5 };

/* A field's number and type together, as they are on the wire. */
#define PROTOBUF_TAG(number, type) ((number) << 3 | PROTOBUF_##type)

struct protobuf_field {
	uint64_t tag;
	uint64_t value;	      /* of a varint */
	const uint8_t *start; /* the content, or a varint's own bytes: a packed list of one */
	size_t size;
};

static inline struct cursor protobuf_content(const struct protobuf_field *field)
{
	return (struct cursor){ field->start, field->start, field->start + field->size };
}

/* False at the end, and if the message is damaged, which fails the cursor. */
static inline __attribute__((always_inline)) bool protobuf_next(struct cursor *in,
								struct protobuf_field *field)
{
	if (!cursor_left(in))
		return false;
	field->tag = cursor_uleb(in);
	field->value = 0;

	const uint8_t *start = in->at;
	unsigned type = field->tag & 7;
	if (type == PROTOBUF_VARINT) {
		field->value = cursor_uleb(in);
	} else if (type == PROTOBUF_BYTES) {
		uint64_t size = cursor_uleb(in);

		start = in->at;
		cursor_bytes(in, size);
	} else if (type == PROTOBUF_FIXED64 || type == PROTOBUF_FIXED32) {
		cursor_bytes(in, type == PROTOBUF_FIXED64 ? 8 : 4);
	} else {
		cursor_fail(in);
	}
	field->start = start;
	field->size = (size_t)(in->at - start);
	if (field->tag < PROTOBUF_TAG(1, VARINT))
		cursor_fail(in);
	return !in->failed;
}

/* Zero is the default, and is left out. */
static inline void protobuf_add_varint(struct buf *out, uint64_t tag, uint64_t value)
{
	if (!value)
		return;
	buf_add_uleb(out, tag);
	buf_add_uleb(out, value);
}

/* Adds a message or a packed list, and empties `content` for the next. */
static inline void protobuf_move_bytes(struct buf *out, uint64_t tag, struct buf *content)
{
	buf_add_uleb(out, tag);
	buf_add_uleb(out, content->size);
	buf_add(out, content->data, content->size);
	content->size = 0;
}
