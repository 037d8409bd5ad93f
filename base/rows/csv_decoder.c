/*
 * CSV of any length. base/csv.h knows how people and spreadsheets save a table, but holds it whole,
 * so the file is cut between rows into blocks, and each is read with the file's first lines on top.
 */
#include <math.h>
#include <string.h>

#include "base/csv.h"
#include "base/number.h"
#include "base/rows/decoder.h"

/* More than a spreadsheet saves, so that all of such a file settles its dates and numbers. */
#define BLOCK_BYTES (64u << 20)
#define READ_BYTES (1u << 20)

struct csv_state {
	struct csv_column *columns;
	struct csv_options options;
	struct csv *block;
	size_t next_row;
	size_t head_bytes; /* at the start of source->pending: all that is above the first row */
};

/* Just past the last line end that is outside quotes; `from` if there is none. */
static size_t end_of_whole_rows(const struct buf *text, size_t from)
{
	size_t end = from;
	bool is_quoted = false;

	for (size_t at = from; at < text->size; at++) {
		is_quoted ^= text->data[at] == '"';
		end = text->data[at] == '\n' && !is_quoted ? at + 1 : end;
	}
	return end;
}

static bool ends_line(const uint8_t *at)
{
	return *at == '\n' || (*at == '\r' && at[1] != '\n');
}

/* Drops the rows that were parsed, and keeps the head for the next block. */
static void drop_block(struct csv_state *csv, struct buf *text, size_t end)
{
	if (!csv->head_bytes && csv_row_count(csv->block))
		for (size_t line = 1; line < csv_line(csv->block, 0) && csv->head_bytes < end;)
			line += ends_line(&text->data[csv->head_bytes++]);
	for (size_t at = csv->head_bytes; at < end; at++)
		csv->options.skipped_lines += ends_line(&text->data[at]);
	memmove(text->data + csv->head_bytes, text->data + end, text->size - end);
	text->size -= end - csv->head_bytes;
}

static int find_block_end(const struct csv_state *csv, struct row_source *source, size_t *end,
			  struct error *error)
{
	struct buf *text = &source->pending;

	for (size_t wanted = BLOCK_BYTES; wanted <= ROWS_MAX_ROW_BYTES; wanted *= 2) {
		while (!source->is_at_end && text->size < wanted + csv->head_bytes) {
			int err = row_source_fill(source, READ_BYTES, error);

			if (err)
				return err;
		}
		if (!source->is_at_end && memchr(buf_text(text), 0, 4))
			return error_set(error, -EFBIG,
					 "UTF-16 is read only up to %u MiB; save it as UTF-8",
					 BLOCK_BYTES >> 20);
		*end = source->is_at_end ? text->size : end_of_whole_rows(text, csv->head_bytes);
		if (*end > csv->head_bytes || source->is_at_end)
			return 0;
	}
	return error_set(error, -EFBIG, "a row is over %u MiB long, or a quote never closes",
			 ROWS_MAX_ROW_BYTES >> 20);
}

static int read_block(struct csv_state *csv, struct row_source *source, struct error *error)
{
	size_t end = 0;

	csv_free(MOVE(csv->block));
	csv->next_row = 0;

	int err = find_block_end(csv, source, &end, error);
	err = err ?: csv_parse(buf_text(&source->pending), end, &csv->options, &csv->block, error);
	if (!err && !source->is_at_end)
		drop_block(csv, &source->pending, end);
	return err;
}

static int csv_open(void *state, struct row_source *source, struct error *error)
{
	struct csv_state *csv = state;

	csv->columns = xcalloc(source->column_count + 1, sizeof(*csv->columns));
	for (size_t i = 0; i < source->column_count; i++)
		csv->columns[i] = (struct csv_column){ source->columns[i].name,
						       source->columns[i].is_required };
	csv->options.columns = csv->columns;
	return read_block(csv, source, error);
}

static int read_cell(struct csv *block, size_t row, size_t column, enum column_type type,
		     struct cell *out, struct error *error)
{
	const char *text = csv_text(block, row, column);
	double number = NAN;
	int64_t time = 0;
	int err = 0;

	if (type == COLUMN_NUMBER || type == COLUMN_INTEGER) {
		err = csv_number(block, row, column, &number, error);
		*out = (struct cell){ COLUMN_NUMBER, value_number(number) };
		return err;
	}
	/* Text that the writer guarded against spreadsheets starts with an apostrophe. */
	*out = (struct cell){ COLUMN_TEXT, value_text(*text ? text + (*text == '\'') : NULL) };
	if (type == COLUMN_TIME && !number_is_missing(text))
		err = csv_time(block, row, column, -1, &time, error);
	if (!err && time > 0)
		*out = (struct cell){ COLUMN_TIME, value_integer(time) };
	return err;
}

static int csv_next(void *state, struct row_source *source, struct cell *cells, struct error *error)
{
	struct csv_state *csv = state;
	int err = 0;

	while (!err && csv->next_row == csv_row_count(csv->block)) {
		if (source->is_at_end)
			return 0;
		err = read_block(csv, source, error);
	}
	for (size_t i = 0; !err && i < source->column_count; i++)
		err = read_cell(csv->block, csv->next_row, i, source->columns[i].type, &cells[i],
				error);
	if (err)
		return err;
	source->place = csv_line(csv->block, csv->next_row++);
	return 1;
}

static void csv_clear(void *state)
{
	struct csv_state *csv = state;

	csv_free(csv->block);
	free(csv->columns);
}

const struct row_decoder csv_decoder = { "line", sizeof(struct csv_state), csv_open, csv_next,
					 csv_clear };
