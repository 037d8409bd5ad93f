/*
 * The one way to read bytes from outside. A read past the end yields zero and sets `failed`, which
 * stays set, so a parser reads a whole record and checks once. Integers are little-endian.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *start, *at, *end;
	bool failed;
};

static inline struct cursor cursor_new(const void *data, size_t size)
{
	const uint8_t *start = data ? data : (const void *)"";

	return (struct cursor){ .start = start, .at = start, .end = start + (data ? size : 0) };
}

static inline size_t cursor_left(const struct cursor *in)
{
	return (size_t)(in->end - in->at);
}

static inline size_t cursor_offset(const struct cursor *in)
{
	return (size_t)(in->at - in->start);
}

static inline void cursor_fail(struct cursor *in)
{
	in->failed = true;
	in->at = in->end;
}

static inline void cursor_seek(struct cursor *in, uint64_t offset)
{
	if (in->failed || offset > (size_t)(in->end - in->start))
		cursor_fail(in);
	else
		in->at = in->start + offset;
}

/* Steps over size bytes and returns them, or NULL. */
static inline const uint8_t *cursor_bytes(struct cursor *in, uint64_t size)
{
	if (size > cursor_left(in)) {
		cursor_fail(in);
		return NULL;
	}
	in->at += size;
	return in->at - size;
}

/* The next size bytes as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *in, uint64_t size)
{
	struct cursor part = cursor_new(cursor_bytes(in, size), size);

	part.failed = in->failed;
	return part;
}

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *in, size_t size)
{
	const uint8_t *bytes = cursor_bytes(in, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *in)
{
	return (uint8_t)cursor_uint(in, 1);
}

static inline uint16_t cursor_u16(struct cursor *in)
{
	return (uint16_t)cursor_uint(in, 2);
}

static inline uint32_t cursor_u32(struct cursor *in)
{
	return (uint32_t)cursor_uint(in, 4);
}

static inline uint64_t cursor_u64(struct cursor *in)
{
	return cursor_uint(in, 8);
}

static inline uint64_t cursor_leb(struct cursor *in, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
		uint8_t byte = *in->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor_fail(in);
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *in)
{
	/* Most numbers take one byte or two, in no order that a branch could predict. */
	if (cursor_left(in) >= 2 && !(in->at[0] & in->at[1] & 0x80)) {
		unsigned has_second = in->at[0] >> 7;
		uint64_t value = (in->at[0] & 0x7f) | (in->at[1] & -has_second) << 7;

		in->at += 1 + has_second;
		return value;
	}
	return cursor_leb(in, false);
}

static inline int64_t cursor_sleb(struct cursor *in)
{
	return (int64_t)cursor_leb(in, true);
}

/* A NUL-terminated string inside the input; "" on failure. */
static inline const char *cursor_string(struct cursor *in)
{
	size_t length = strnlen((const char *)in->at, cursor_left(in));
	const uint8_t *text = cursor_bytes(in, length + 1);

	return text ? (const char *)text : "";
}
