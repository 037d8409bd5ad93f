/* The pages of one Parquet column chunk, read from the file and expanded one at a time. */
#pragma once

#include <snappy-c.h>

#include "base/buf.h"
#include "base/cursor.h"
#include "base/library.h"
#include "base/rows/parquet_format.h"

#define PARQUET_DAMAGED(error) error_set(error, -EBADMSG, "the Parquet data is damaged")
#define PARQUET_REMEDY "save the table with the default options of DuckDB, pandas or pyarrow"

struct page_reader {
	int fd;
	uint64_t offset, end; /* of what is left of the chunk */
	int64_t codec;
	bool has_repetition, has_definition;
	struct buf stored, plain;
	LIBRARY_MEMBER(snappy_uncompress);
};

/* The cursors are good until the next page is read. */
struct page {
	bool is_dictionary;
	int64_t encoding;
	uint64_t entries;
	struct cursor repetition, definition, values;
};

int page_reader_next(struct page_reader *reader, struct page *out, struct error *error);
void page_reader_clear(struct page_reader *reader);
/* Replaces out's contents with exactly that part of the file. */
int parquet_read_at(int fd, uint64_t offset, size_t size, struct buf *out, struct error *error);
