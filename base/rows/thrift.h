/*
 * Writes Thrift's compact protocol, in which Parquet keeps its metadata. A field starts with its
 * type and the step from the previous field's id, so fields go in rising order.
 */
#pragma once

#include <string.h>

#include "base/buf.h"

enum thrift_type {
	THRIFT_TRUE = 1,
	THRIFT_FALSE = 2,
	THRIFT_I8 = 3,
	THRIFT_I16 = 4,
	THRIFT_I32 = 5,
	THRIFT_I64 = 6,
	THRIFT_DOUBLE = 7,
	THRIFT_BINARY = 8,
	THRIFT_LIST = 9,
	THRIFT_SET = 10,
	THRIFT_STRUCT = 12,
};

/* One open struct. An item of a list of structs is begun like the outermost: { out }. */
struct thrift {
	struct buf *out;
	unsigned last_id;
};

/* These two also write the items of lists. */
static inline void thrift_add_integer(struct buf *out, int64_t value)
{
	buf_add_uleb(out, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static inline void thrift_add_binary(struct buf *out, const void *data, size_t size)
{
	buf_add_uleb(out, size);
	buf_add(out, data, size);
}

/* The long form, for a step of more than 15, is not needed for Parquet. */
static inline void thrift_field(struct thrift *thrift, unsigned id, enum thrift_type type)
{
	buf_add_u8(thrift->out, (uint8_t)((id - thrift->last_id) << 4 | type));
	thrift->last_id = id;
}

static inline void thrift_i32(struct thrift *thrift, unsigned id, int32_t value)
{
	thrift_field(thrift, id, THRIFT_I32);
	thrift_add_integer(thrift->out, value);
}

static inline void thrift_i64(struct thrift *thrift, unsigned id, int64_t value)
{
	thrift_field(thrift, id, THRIFT_I64);
	thrift_add_integer(thrift->out, value);
}

static inline void thrift_binary(struct thrift *thrift, unsigned id, const void *data, size_t size)
{
	thrift_field(thrift, id, THRIFT_BINARY);
	thrift_add_binary(thrift->out, data, size);
}

static inline void thrift_text(struct thrift *thrift, unsigned id, const char *text)
{
	thrift_binary(thrift, id, text, strlen(text));
}

/* `count` items must follow. */
static inline void thrift_list(struct thrift *thrift, unsigned id, enum thrift_type item,
			       size_t count)
{
	thrift_field(thrift, id, THRIFT_LIST);
	buf_add_u8(thrift->out, (uint8_t)(MIN(count, 15) << 4 | item));
	if (count >= 15)
		buf_add_uleb(thrift->out, count);
}

/* Opens a struct in a field; end it before the next field. */
static inline struct thrift thrift_struct(struct thrift *thrift, unsigned id)
{
	thrift_field(thrift, id, THRIFT_STRUCT);
	return (struct thrift){ thrift->out };
}

static inline void thrift_end(struct thrift *thrift)
{
	buf_add_u8(thrift->out, 0);
}

/* Fills a field with a union whose chosen member is an empty struct. */
static inline void thrift_choice(struct thrift *thrift, unsigned id, unsigned member)
{
	struct thrift choice = thrift_struct(thrift, id), empty = thrift_struct(&choice, member);

	thrift_end(&empty);
	thrift_end(&choice);
}
