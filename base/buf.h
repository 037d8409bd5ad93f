/* A growing run of bytes. All zeros is an empty buffer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/mem.h"

struct buf {
	uint8_t *data;
	size_t size, capacity;
};

void buf_clear(struct buf *buf);
/* Returns room for `more` bytes past the end; add what was written to buf->size. */
uint8_t *buf_reserve(struct buf *buf, size_t more);
void buf_add(struct buf *buf, const void *data, size_t size);
void buf_add_text(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Little-endian. */
void buf_add_u32(struct buf *buf, uint32_t value);
void buf_add_u64(struct buf *buf, uint64_t value);
/* The contents with a NUL after them, which size does not count. */
char *buf_text(struct buf *buf);
/* The same, handed to the caller to free; the buffer is left empty. */
char *buf_take_text(struct buf *buf);

static inline void buf_add_u8(struct buf *buf, uint8_t value)
{
	if (buf->size == buf->capacity)
		buf_reserve(buf, 1);
	buf->data[buf->size++] = value;
}

/* Unsigned LEB128, which is also protobuf's varint. */
static inline void buf_add_uleb(struct buf *buf, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buf_add_u8(buf, (uint8_t)(value | 0x80));
	buf_add_u8(buf, (uint8_t)value);
}
