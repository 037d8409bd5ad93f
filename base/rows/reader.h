/*
 * Reads a table row by row, from what base/rows/writer.h wrote or from what other programs make of
 * that. The format is told by content. Memory grows with a row, a block or a page, not the table.
 */
#pragma once

#include "base/error.h"
#include "base/mem.h"
#include "base/rows/column.h"

/* One row's text. A function, its old version and its diff, from source files at their limit. */
#define ROWS_MAX_ROW_BYTES (128u << 20)
/* Before or after compression. pyarrow aims at 1 MiB, and DuckDB at 100 MiB. */
#define ROWS_MAX_PAGE_BYTES (1u << 30)
/* A Parquet footer takes about 10 KB for each row group. */
#define ROWS_MAX_FOOTER_BYTES (32u << 20)

struct row_reader;

/*
 * Columns are found by name, and others are passed over. Here is_required means that the table must
 * have the column; any value may be null. "-" is standard input. Errors name the file.
 */
int row_reader_open(const char *path, const struct column *columns, size_t column_count,
		    struct row_reader **out, struct error *error);
void row_reader_free(struct row_reader *reader);
DEFINE_AUTO(row_reader, struct row_reader, row_reader_free)

/*
 * Sets *values to one value for each column, converted to its type, or to NULL after the last row.
 * They last until the next call. Text may not be UTF-8.
 */
int row_reader_next(struct row_reader *reader, const struct value **values, struct error *error);
/* Puts the file and the last row's place in front of the error, for the caller's own checks. */
void row_reader_locate(const struct row_reader *reader, struct error *error);
