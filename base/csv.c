#include "base/csv.h"

#include <math.h>
#include <string.h>

#include "base/csv_layout.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"

/* Cells are found by 32-bit offsets, and one byte may become three when it is decoded. */
#define MAX_BYTES (1u << 30)

/* What a column's cells prove about each other. */
struct column_style {
	bool has_mark, has_order;
	char decimal_mark; /* 0 if the column leaves it open */
	enum date_order order;
};

struct csv {
	const struct csv_column *columns;
	struct csv_layout layout;
	struct csv_cells cells; /* with the data rows only */
	struct column_style *styles;
};

void csv_free(struct csv *csv)
{
	if (!csv)
		return;
	csv_cells_clear(&csv->cells);
	free(csv->layout.positions);
	free(csv->styles);
	free(csv);
}

static bool is_same_record(const struct csv_cells *cells, const struct csv_record *a,
			   const struct csv_record *b)
{
	for (size_t at = 0; at < MAX(a->width, b->width); at++)
		if (strcmp(csv_cells_get(cells, a, at), csv_cells_get(cells, b, at)) != 0)
			return false;
	return true;
}

/* Files that were joined repeat their header. */
static int keep_data_rows(struct csv *csv, struct error *error)
{
	struct csv_cells *cells = &csv->cells;
	struct csv_record header = {};
	size_t kept = 0;

	if (cells->unclosed_line)
		return error_set(error, -EBADMSG, "line %zu: a quote opens and never closes",
				 cells->unclosed_line);
	if (csv->layout.header != CSV_ABSENT)
		header = cells->records.items[csv->layout.header];
	for (size_t i = csv->layout.first_row; i < cells->records.count; i++) {
		struct csv_record record = cells->records.items[i];

		if (record.is_comment || is_same_record(cells, &record, &header))
			continue;
		if (record.width > csv->layout.width)
			return error_set(error, -EBADMSG,
					 "line %u has %u cells, but the table has %zu columns; put "
					 "quotes around a value that holds '%c'",
					 record.line, record.width, csv->layout.width,
					 csv->layout.delimiter);
		cells->records.items[kept++] = record;
	}
	cells->records.count = kept;
	return 0;
}

static void count_skipped_lines(struct csv_cells *cells, size_t lines)
{
	LIST_EACH(record, &cells->records)
		record->line += (uint32_t)lines;
	cells->unclosed_line += cells->unclosed_line ? lines : 0;
}

int csv_parse(const void *data, size_t size, const struct csv_options *options, struct csv **out,
	      struct error *error)
{
	AUTO(csv) struct csv *csv = xcalloc(1, sizeof(*csv));
	size_t count = 0;

	if (size > MAX_BYTES)
		return error_set(error, -EFBIG, "a table may have at most %u bytes", MAX_BYTES);
	if (size >= 4 && (!memcmp(data, "PK\3\4", 4) || !memcmp(data, "\320\317\021\340", 4)))
		return error_set(error, -EBADMSG, "this is a workbook; save it as CSV");

	AUTO_FREE char *text = text_decode(data, size);
	int err = csv_layout_find(text, options, &csv->layout, error);
	if (err)
		return err;
	csv_cells_split(&csv->cells, text, csv->layout.delimiter, SIZE_MAX);
	count_skipped_lines(&csv->cells, options->skipped_lines);
	err = keep_data_rows(csv, error);
	if (err)
		return err;
	while (options->columns[count].names)
		count++;
	csv->columns = options->columns;
	csv->styles = xcalloc(count, sizeof(*csv->styles));
	*out = MOVE(csv);
	return 0;
}

int csv_read(const char *path, size_t max_bytes, const struct csv_options *options,
	     struct csv **out, struct error *error)
{
	AUTO_CLEAR(buf) struct buf bytes = {};
	int err = file_read(path, max_bytes, &bytes, error);

	if (err)
		return err;
	err = csv_parse(bytes.data, bytes.size, options, out, error);
	return err ? error_wrap(error, err, "%s", path) : 0;
}

size_t csv_row_count(const struct csv *csv)
{
	return csv->cells.records.count;
}

size_t csv_line(const struct csv *csv, size_t row)
{
	return csv->cells.records.items[row].line;
}

bool csv_has_column(const struct csv *csv, size_t column)
{
	return csv->layout.positions[column] != CSV_ABSENT;
}

const char *csv_text(const struct csv *csv, size_t row, size_t column)
{
	return csv_cells_get(&csv->cells, &csv->cells.records.items[row],
			     csv->layout.positions[column]);
}

void csv_locate(const struct csv *csv, size_t row, size_t column, struct error *error)
{
	const char *names = csv->columns[column].names;

	error_prefix(error, "line %zu, column %.*s", csv_line(csv, row), (int)strcspn(names, "|"),
		     names);
}

static int cell_error(const struct csv *csv, size_t row, size_t column, int err,
		      const char *problem, struct error *error)
{
	error_format(error, "'%.60s' %s", csv_text(csv, row, column), problem);
	csv_locate(csv, row, column, error);
	return err;
}

static char find_decimal_mark(const struct csv *csv, size_t column)
{
	bool has_comma = false, has_plain = false;
	double number;

	for (size_t row = 0; row < csv_row_count(csv); row++) {
		const char *text = csv_text(csv, row, column);
		bool by_point = number_parse(text, '.', &number);
		bool by_comma = number_parse(text, ',', &number);

		if (by_point != by_comma)
			return by_point ? '.' : ',';
		has_comma |= by_point && strchr(text, ',');
		has_plain |= by_point && !strpbrk(text, ".,");
	}
	/* 1.234 is a fraction, but for beside 987 in the files of decimal-comma countries. */
	return has_comma || (has_plain && csv->layout.delimiter == ';') ? 0 : '.';
}

int csv_number(struct csv *csv, size_t row, size_t column, double *out, struct error *error)
{
	struct column_style *style = &csv->styles[column];
	const char *text = csv_text(csv, row, column);

	if (!style->has_mark)
		style->decimal_mark = find_decimal_mark(csv, column);
	style->has_mark = true;
	if (number_is_missing(text)) {
		*out = NAN;
		return 0;
	}

	char mark = style->decimal_mark ? style->decimal_mark : '.';
	double number;
	if (!number_parse(text, mark, &number))
		return cell_error(csv, row, column, -EINVAL,
				  number_parse(text, mark == '.' ? ',' : '.', &number) ?
					  "has another decimal mark than the numbers above it" :
					  "is not a number",
				  error);
	if (!style->decimal_mark && strpbrk(text, ".,"))
		return cell_error(csv, row, column, -EINVAL,
				  "could be thousands or a fraction; save the table without "
				  "thousands separators",
				  error);
	*out = number;
	return 0;
}

/* A spreadsheet shows 1767571260 as 1.76757E+09, and saves what it shows. */
static bool is_rounded_time(const char *text)
{
	size_t mantissa = strspn(text, "0123456789.,");

	return mantissa && mantissa < strlen("1.767571260") &&
	       !strncasecmp(text + mantissa, "E+", 2);
}

/* Unix time with group marks or a decimal comma. */
static int parse_written_number(const char *text, int64_t *out)
{
	double number;

	if ((!number_parse(text, '.', &number) && !number_parse(text, ',', &number)) ||
	    number < 1e8)
		return -EINVAL;

	AUTO_FREE char *plain = xasprintf("%.0f", floor(number));
	return timestamp_parse(plain, 0, DATE_ORDER_UNKNOWN, out, NULL);
}

int csv_time(struct csv *csv, size_t row, size_t column, int64_t now, int64_t *out,
	     struct error *error)
{
	struct column_style *style = &csv->styles[column];
	const char *text = csv_text(csv, row, column);

	for (size_t i = 0; !style->has_order && !style->order && i < csv_row_count(csv); i++)
		style->order = timestamp_date_order(csv_text(csv, i, column));
	style->has_order = true;
	if (number_is_missing(text))
		return cell_error(csv, row, column, -ENODATA, "is not a time", error);
	if (is_rounded_time(text))
		return cell_error(csv, row, column, -EINVAL,
				  "has lost digits; save the times in full, or as dates", error);
	if (timestamp_date_order(text) && timestamp_date_order(text) != style->order)
		return cell_error(csv, row, column, -EINVAL,
				  "has day and month in another order than the dates above it",
				  error);

	int err = timestamp_parse(text, now, style->order, out, error);
	if (!err || !parse_written_number(text, out))
		return 0;
	csv_locate(csv, row, column, error);
	return err;
}
