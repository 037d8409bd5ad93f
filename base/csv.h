/*
 * A table of text as people and spreadsheets save it: UTF-8 or UTF-16, any line ends, comma,
 * semicolon, tab or pipe between cells, a `sep=` line, quotes, and title, comment or blank rows.
 *
 * Rows are numbered from 0 and count data only: not the header, nor what is above it, nor blank
 * lines. Errors name the line and the column but not the file, which is left to the caller.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/mem.h"

struct csv;

/* A column that the reader is after. A list of them ends with {}. */
struct csv_column {
	/*
	 * Its names, the best first, with '|' between them: "time|timestamp|date". Case, spaces,
	 * punctuation and a trailing "(unit)" play no part. The first is used in messages.
	 */
	const char *names;
	bool required;
};

struct csv_options {
	const struct csv_column *columns;
	/*
	 * Columns that no header names are taken from the left, in the order of `columns`, and the
	 * header may be missing: the first row that starts with a number or a time is then data.
	 * More columns than are wanted would leave a guess, which is an error.
	 */
	bool by_position;
	/* For a later part of a long file: its lines between the header and these rows. */
	size_t skipped_lines;
};

/* The options must outlive the table. -EBADMSG if a required column is missing. */
int csv_parse(const void *data, size_t size, const struct csv_options *options, struct csv **out,
	      struct error *error);
/* The same for a file; "-" is standard input. Here the errors do name the file. */
int csv_read(const char *path, size_t max_bytes, const struct csv_options *options,
	     struct csv **out, struct error *error);
void csv_free(struct csv *csv);
DEFINE_AUTO(csv, struct csv, csv_free)

size_t csv_row_count(const struct csv *csv);
/* The line of the file, from 1, on which the row starts. */
size_t csv_line(const struct csv *csv, size_t row);

/* Below, `column` is a position in options->columns. */
bool csv_has_column(const struct csv *csv, size_t column);
/* Without quotes and surrounding space; "" for an empty cell or a missing column. */
const char *csv_text(const struct csv *csv, size_t row, size_t column);
/*
 * Reads 1234.5, 1,234.5, 1.234,5, 1 234,5, 1e-3 and 5% (0.05); a column's numbers settle what
 * 1,234 means. An empty cell, NA, N/A, NaN, null and "-" give NAN. -EINVAL for anything else.
 */
int csv_number(struct csv *csv, size_t row, size_t column, double *out, struct error *error);
/* As timestamp_parse, with the column's dates settling day or month first. Empty is -ENODATA. */
int csv_time(struct csv *csv, size_t row, size_t column, int64_t now, int64_t *out,
	     struct error *error);
/* Puts the cell's line and column in front of the error, for the caller's own checks. */
void csv_locate(const struct csv *csv, size_t row, size_t column, struct error *error);
