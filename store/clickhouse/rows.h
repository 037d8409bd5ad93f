/*
 * RowBinary: each row's values one after the other, little-endian, with a length before each string
 * and array. An answer is received in full before any of it is used, a long one into a file.
 */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "base/cursor.h"

/* All zeros is empty. */
struct ch_rows {
	struct cursor in;
	struct buf memory;
	const char *folder;
	bool is_in_file;
	int fd, err;
	uint8_t *mapped;
	size_t file_size, released; /* of the mapping's start */
};

/* A stream that fills the rows, which are empty, and may use a nameless file in `folder`. */
FILE *ch_rows_receive(struct ch_rows *rows, const char *folder);
/* Closes that stream, and makes the rows ready to be read. */
int ch_rows_finish(struct ch_rows *rows, FILE *stream);
void ch_rows_clear(struct ch_rows *rows);
bool ch_rows_next(struct ch_rows *rows);

static inline uint64_t ch_u64(struct ch_rows *rows)
{
	return cursor_u64(&rows->in);
}

static inline int64_t ch_i64(struct ch_rows *rows)
{
	return (int64_t)cursor_u64(&rows->in);
}

static inline uint32_t ch_u32(struct ch_rows *rows)
{
	return cursor_u32(&rows->in);
}

static inline uint8_t ch_u8(struct ch_rows *rows)
{
	return cursor_u8(&rows->in);
}

/* Lasts until the next row. */
const char *ch_text(struct ch_rows *rows);
/* A view, not to be cleared, which lasts as long as the rows. */
struct buf ch_bytes(struct ch_rows *rows);
/* An array of 64-bit numbers, for cursor_u64. */
struct cursor ch_array(struct ch_rows *rows);

/* Numbers are written with buf_add_u8, _u32 and _u64. */
void ch_add_bytes(struct buf *rows, const void *data, size_t size);
void ch_add_text(struct buf *rows, const char *text);
void ch_add_array(struct buf *rows, const uint64_t *numbers, size_t count);
/* Several 64-bit columns in a row. */
#define ch_add_numbers(rows, ...)                               \
	ch_add_columns(rows, (const uint64_t[]){ __VA_ARGS__ }, \
		       sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))
void ch_add_columns(struct buf *rows, const uint64_t *numbers, size_t count);
