/* What each format gives the row reader. */
#pragma once

#include <stdio.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/rows/reader.h"

/* A value with the type that the file gives it. */
struct cell {
	enum column_type type;
	struct value value;
};

struct row_source {
	FILE *stream;
	struct buf pending; /* read from the stream and not yet used up */
	bool is_at_end;	    /* of the stream */
	const struct column *columns;
	size_t column_count;
	struct arena arena; /* emptied before each row */
	uint64_t place;	    /* of the last row, in the decoder's unit */
};

/* Appends up to `size` bytes to source->pending. */
int row_source_fill(struct row_source *source, size_t size, struct error *error);

struct row_decoder {
	const char *unit; /* "line" or "row" */
	size_t state_size;
	/* The state starts as zeros, and is cleared also if this fails. May be NULL. */
	int (*open)(void *state, struct row_source *source, struct error *error);
	/* Fills the cells, which start as null, and returns 1; or 0 after the last row. */
	int (*next)(void *state, struct row_source *source, struct cell *cells,
		    struct error *error);
	void (*clear)(void *state);
};

extern const struct row_decoder jsonl_decoder, csv_decoder, parquet_decoder;
