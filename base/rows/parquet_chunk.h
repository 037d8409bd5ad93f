/* One column of one Parquet row group: values gathered into compressed pages. */
#pragma once

#include <zstd.h>

#include "base/buf.h"
#include "base/rows/column.h"
#include "base/rows/parquet_format.h"

/* What the footer says about a chunk. */
struct chunk_summary {
	uint64_t values, nulls; /* nulls, and empty lists, count among the values */
	uint64_t plain_bytes;	/* of the pages before compression, with their headers */
	struct value min, max;	/* only of integers, numbers and times, as they are stored */
};

/* Levels as runs of equal ones; the last run is still open. */
struct level_runs {
	struct buf closed;
	uint32_t length;
	uint8_t level;
};

/* Shared by the chunks of one file. */
struct page_compressor {
	ZSTD_CCtx *context;
	struct buf plain, compressed;
};

/* Starts as zeros but for column and compressor. */
struct chunk {
	const struct column *column;
	struct page_compressor *compressor;
	struct buf pages;
	struct chunk_summary summary;

	/* The open page. */
	struct level_runs repetition, definition;
	struct buf values;
	uint32_t entries, booleans;
};

/* Returns about how many bytes the value takes before compression. */
size_t chunk_add(struct chunk *chunk, const struct value *value);
/* Makes `pages` and `summary` cover all that was added. */
void chunk_close_page(struct chunk *chunk);
/* Frees what it holds, and leaves it ready for the next row group. */
void chunk_clear(struct chunk *chunk);
