/* The numbers and texts of a model file, beside those of base/buf.h and base/cursor.h. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"

static inline void store_float(struct buf *out, float number)
{
	uint32_t bits;

	memcpy(&bits, &number, sizeof(bits));
	buf_add_u32(out, bits);
}

static inline void store_text(struct buf *out, const char *text)
{
	buf_add(out, text, strlen(text) + 1);
}

/* Fails the cursor unless the number is within the bounds, which NAN is not. */
static inline float stored_float(struct cursor *in, float least, float most)
{
	uint32_t bits = cursor_u32(in);
	float number;

	memcpy(&number, &bits, sizeof(number));
	if (number >= least && number <= most)
		return number;
	cursor_fail(in);
	return least;
}

/* A count of items of at least that size. Fails the cursor, and is 0, if they cannot follow. */
static inline uint32_t stored_count(struct cursor *in, size_t item_bytes)
{
	uint32_t count = cursor_u32(in);

	if (count <= cursor_left(in) / item_bytes)
		return count;
	cursor_fail(in);
	return 0;
}
