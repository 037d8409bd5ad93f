#include "base/csv_layout.h"

#include <ctype.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"

/* The header is among these, with enough rows below it to tell the delimiter. */
#define SAMPLED_RECORDS 200
/* Where two split the rows equally well the earlier wins: "1;2,5" holds a decimal comma. */
#define DELIMITERS "\t;|,"

/* One reading of the first rows. */
struct attempt {
	struct csv_cells cells;
	struct csv_layout layout;
	size_t named;	/* wanted columns that the header names */
	size_t regular; /* rows of the usual width, if that is more than one cell */
};

static void attempt_clear(struct attempt *attempt)
{
	csv_cells_clear(&attempt->cells);
	free(attempt->layout.positions);
}

static const char *skip_punctuation(const char *text, const char *stops)
{
	while (*text && isascii(*text) && !isalnum((unsigned char)*text) && !strchr(stops, *text))
		text++;
	return text;
}

/* name ends at '|' or a NUL. */
static bool is_same_name(const char *heading, const char *name)
{
	for (;; heading++, name++) {
		heading = skip_punctuation(heading, "([");
		name = skip_punctuation(name, "|");
		if (strchr("([", *heading) || strchr("|", *name))
			return strchr("([", *heading) && strchr("|", *name);
		if (tolower((unsigned char)*heading) != tolower((unsigned char)*name))
			return false;
	}
}

static size_t find_heading(const struct csv_cells *cells, const struct csv_record *record,
			   const char *names)
{
	for (; *names; names += strcspn(names, "|"), names += *names == '|')
		for (size_t at = 0; at < record->width; at++)
			if (is_same_name(csv_cells_get(cells, record, at), names))
				return at;
	return CSV_ABSENT;
}

static bool is_value(const char *text)
{
	double number;
	int64_t time;

	return number_parse(text, '.', &number) || number_parse(text, ',', &number) ||
	       (strpbrk(text, "0123456789") &&
		!timestamp_parse(text, INT32_MAX, DATE_ORDER_DAY_FIRST, &time, NULL));
}

static bool holds_value(const struct csv_cells *cells, const struct csv_record *record)
{
	for (size_t at = 0; at < record->width; at++)
		if (is_value(csv_cells_get(cells, record, at)))
			return true;
	return false;
}

/* The header is the first row that names the most columns. "Date: 2026-01-05" is a title. */
static void find_named_header(struct attempt *attempt, const struct csv_column *columns)
{
	const struct csv_cells *cells = &attempt->cells;

	LIST_EACH(record, &cells->records) {
		size_t named = 0;

		for (const struct csv_column *column = columns; column->names; column++)
			named += find_heading(cells, record, column->names) != CSV_ABSENT;
		if (named > attempt->named && (named > 1 || !holds_value(cells, record))) {
			attempt->named = named;
			attempt->layout.header = (size_t)(record - cells->records.items);
		}
	}
}

static void find_usual_width(struct attempt *attempt)
{
	size_t best = 0;

	LIST_EACH(record, &attempt->cells.records) {
		size_t alike = 0;

		LIST_EACH(other, &attempt->cells.records)
			alike += other->width == record->width && !other->is_comment;
		/* Rows whose last cells are empty are narrower, however many they are. */
		alike = record->width > 1 ? alike * 2 : MIN(alike, 1);
		if (alike > best || (alike == best && record->width > attempt->layout.width)) {
			best = alike;
			attempt->layout.width = record->width;
		}
	}
	attempt->regular = best / 2;
}

static bool is_data(const struct attempt *attempt, const struct csv_record *record)
{
	size_t at = 0;

	while (!*csv_cells_get(&attempt->cells, record, at))
		at++;
	return !record->is_comment && is_value(csv_cells_get(&attempt->cells, record, at));
}

/* Without a known name to go by, the header is the row above the data, if it is as wide. */
static void find_first_row(struct attempt *attempt)
{
	const struct csv_record *records = attempt->cells.records.items;
	struct csv_layout *layout = &attempt->layout;
	size_t row = 0;

	while (row < attempt->cells.records.count && !is_data(attempt, &records[row]))
		row++;
	layout->first_row = row;
	if (row && records[row - 1].width == layout->width && !records[row - 1].is_comment)
		layout->header = row - 1;
}

static struct attempt attempt_new(const char *text, char delimiter,
				  const struct csv_options *options)
{
	struct attempt attempt = { .layout = { delimiter, CSV_ABSENT } };

	csv_cells_split(&attempt.cells, text, delimiter, SAMPLED_RECORDS);
	find_usual_width(&attempt);
	find_named_header(&attempt, options->columns);
	if (attempt.named)
		attempt.layout.first_row = attempt.layout.header + 1;
	else if (options->by_position)
		find_first_row(&attempt);
	if (attempt.layout.header != CSV_ABSENT)
		attempt.layout.width = attempt.cells.records.items[attempt.layout.header].width;
	return attempt;
}

/* The delimiter that a first line such as "sep=;" states, or 0. */
static char take_stated_delimiter(char *text)
{
	const char *key = text + (*text == '"');

	if (strncasecmp(key, "sep=", 4) != 0 || !key[4] || strchr("\n\"", key[4]))
		return 0;

	char delimiter = key[4];
	memset(text, ' ', strcspn(text, "\n"));
	return delimiter;
}

static struct attempt best_attempt(char *text, const struct csv_options *options)
{
	const char stated[] = { take_stated_delimiter(text), 0 };
	const char *delimiter = *stated ? stated : DELIMITERS;
	struct attempt best = attempt_new(text, *delimiter, options);

	while (*++delimiter) {
		struct attempt next = attempt_new(text, *delimiter, options);
		/* One name may also be a whole header that this delimiter failed to split. */
		size_t named = next.named > 1 ? next.named : 0;
		size_t best_named = best.named > 1 ? best.named : 0;
		bool is_better = named != best_named ? named > best_named :
						       next.regular > best.regular;

		attempt_clear(is_better ? &best : &next);
		best = is_better ? next : best;
	}
	return best;
}

static int column_error(const struct attempt *attempt, const char *problem, const char *names,
			struct error *error)
{
	const struct csv_cells *cells = &attempt->cells;
	AUTO_CLEAR(buf) struct buf found = {};

	if (!cells->records.count)
		return error_set(error, -EBADMSG, "the table is empty");

	size_t header = attempt->layout.header;
	const struct csv_record *record = &cells->records.items[header == CSV_ABSENT ? 0 : header];
	for (size_t at = 0; at < MIN(record->width, 12); at++)
		buf_printf(&found, "%s'%.30s'", at ? ", " : "", csv_cells_get(cells, record, at));
	return error_set(error, -EBADMSG, "%s '%.*s'; line %u has %s", problem,
			 (int)strcspn(names, "|"), names, record->line, buf_text(&found));
}

/* Whether no wanted column has this position, and it is neither a margin nor an unnamed index. */
static bool is_spare(const struct attempt *attempt, size_t count, size_t at)
{
	const struct csv_cells *cells = &attempt->cells;
	const struct csv_layout *layout = &attempt->layout;

	for (size_t i = 0; i < count; i++)
		if (layout->positions[i] == at)
			return false;
	if (layout->header != CSV_ABSENT)
		return *csv_cells_get(cells, &cells->records.items[layout->header], at);
	for (size_t row = layout->first_row; row < cells->records.count; row++)
		if (*csv_cells_get(cells, &cells->records.items[row], at))
			return true;
	return false;
}

static int place_by_position(struct attempt *attempt, const struct csv_column *columns,
			     size_t count, struct error *error)
{
	size_t *positions = attempt->layout.positions;
	size_t spare = 0, unplaced = 0, required = 0, at = 0;

	for (size_t i = 0; i < attempt->layout.width; i++)
		spare += is_spare(attempt, count, i);
	for (size_t i = 0; i < count; i++) {
		unplaced += positions[i] == CSV_ABSENT;
		required += positions[i] == CSV_ABSENT && columns[i].required;
	}
	for (size_t i = 0; i < count && spare; i++) {
		if (positions[i] != CSV_ABSENT || (!columns[i].required && spare <= required))
			continue;
		if (spare > unplaced)
			return column_error(attempt, "several columns could be meant; name one",
					    columns[i].names, error);
		while (!is_spare(attempt, count, at))
			at++;
		positions[i] = at;
		required -= columns[i].required;
		unplaced--;
		spare--;
	}
	return 0;
}

static int place_by_name(struct attempt *attempt, const struct csv_column *columns,
			 struct error *error)
{
	const struct csv_cells *cells = &attempt->cells;
	const struct csv_record *header = &cells->records.items[attempt->layout.header];

	for (size_t i = 0; columns[i].names; i++) {
		size_t at = find_heading(cells, header, columns[i].names);

		attempt->layout.positions[i] = at;
		for (size_t twin = at + 1; at != CSV_ABSENT && twin < header->width; twin++)
			if (!strcasecmp(csv_cells_get(cells, header, at),
					csv_cells_get(cells, header, twin)))
				return column_error(attempt, "two columns are named",
						    columns[i].names, error);
	}
	return 0;
}

int csv_layout_find(char *text, const struct csv_options *options, struct csv_layout *out,
		    struct error *error)
{
	AUTO_CLEAR(attempt) struct attempt attempt = best_attempt(text, options);
	const struct csv_column *columns = options->columns;
	size_t count = 0;

	while (columns[count].names)
		count++;
	attempt.layout.positions = xcalloc(count, sizeof(size_t));
	for (size_t i = 0; i < count; i++)
		attempt.layout.positions[i] = CSV_ABSENT;

	int err = attempt.named ? place_by_name(&attempt, columns, error) : 0;
	if (!err && options->by_position)
		err = place_by_position(&attempt, columns, count, error);
	for (size_t i = 0; !err && i < count; i++)
		if (columns[i].required && attempt.layout.positions[i] == CSV_ABSENT)
			err = column_error(&attempt, "no column is named", columns[i].names, error);
	if (err)
		return err;
	*out = attempt.layout;
	attempt.layout.positions = NULL;
	return 0;
}
