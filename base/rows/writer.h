/*
 * Writes a table row by row, in memory that does not grow with it. Every format holds the same
 * values, and the same rows give the same bytes. Text that is not UTF-8 is repaired.
 */
#pragma once

#include <stdio.h>

#include "base/mem.h"
#include "base/rows/column.h"
#include "base/settings.h"

enum row_format { ROWS_JSONL, ROWS_CSV, ROWS_PARQUET };

/* enum row_format */
setting_parser parse_row_format;
const char *row_format_name(enum row_format format);
const char *row_format_media_type(enum row_format format);
/* False if the file name's extension is none of the formats'. */
bool row_format_of_path(const char *path, enum row_format *out);

struct row_layout {
	enum row_format format;
	const struct column *columns; /* must outlive the writer */
	size_t column_count;
	const char *program; /* "NAME version N", which Parquet records */
	size_t group_bytes;  /* of values in a Parquet row group; 0 for 32 MiB */
};

struct row_totals {
	uint64_t rows, bytes;
	char sha256[65];
};

struct row_writer;

/* The stream stays the caller's, and need not seek. */
struct row_writer *row_writer_new(const struct row_layout *layout, FILE *stream);
void row_writer_free(struct row_writer *writer);
DEFINE_AUTO(row_writer, struct row_writer, row_writer_free)

/* One value for each column. Fails only if the stream does. */
int row_writer_add(struct row_writer *writer, const struct value *values, struct error *error);
/* Completes the file; nothing may be added afterwards. */
int row_writer_finish(struct row_writer *writer, struct row_totals *totals, struct error *error);
