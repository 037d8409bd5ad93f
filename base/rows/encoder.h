/* What each format gives the row writer. Encoders append to a buffer and cannot fail. */
#pragma once

#include "base/buf.h"
#include "base/rows/writer.h"

struct row_encoder {
	const char *media_type;
	/* Returns the state that the others are passed. */
	void *(*begin)(const struct row_layout *layout, struct buf *out);
	/* Text is UTF-8 here, and required columns are set. */
	void (*add)(void *state, const struct value *values, struct buf *out);
	void (*end)(void *state, struct buf *out); /* may be NULL */
	void (*free)(void *state);
};

extern const struct row_encoder jsonl_encoder, csv_encoder, parquet_encoder;
