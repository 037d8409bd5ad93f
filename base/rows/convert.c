#include "base/rows/convert.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"
#include "base/rows/literal.h"
#include "base/timestamp.h"

/* A double holds every integer up to here. */
#define MAX_WHOLE 0x1p53

static const char *as_text(struct cell cell, struct arena *arena)
{
	AUTO_CLEAR(buf) struct buf text = {};
	char time[TIMESTAMP_TEXT_SIZE];

	if (cell.type == COLUMN_TEXT)
		return cell.value.text;
	if (cell.type == COLUMN_TIME)
		return arena_copy_text(arena, timestamp_format(cell.value.integer, time));
	if (cell.type == COLUMN_NUMBER && fabs(cell.value.number) < MAX_WHOLE &&
	    cell.value.number == rint(cell.value.number))
		cell = (struct cell){ COLUMN_INTEGER, value_integer((int64_t)cell.value.number) };
	literal_add(&text, cell.type, &cell.value);
	return arena_copy_text(arena, buf_text(&text));
}

/* A JSON array, or else a list as DuckDB, NumPy or a person writes one: [a, b], ['a' 'b'], a b. */
static struct value split_list(const char *text, struct arena *arena)
{
	AUTO(json) json_t *array = json_loads(text, 0, NULL);
	const char **items = ARENA_NEW(arena, const char *, strlen(text) / 2 + 1);
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_is_string(json_array_get(array, i)))
			items[count++] =
				arena_copy_text(arena, json_string_value(json_array_get(array, i)));
	if (count)
		return value_texts(items, count);
	for (char *rest = (char *)arena_copy_text(arena, text), *item;
	     (item = strsep(&rest, "[]'\",; \t\n"));)
		if (*item)
			items[count++] = item;
	return value_texts(items, count);
}

static int read_number(const char *text, enum column_type type, struct value *out,
		       struct error *error)
{
	double number;

	if (!number_parse(text, '.', &number))
		return error_set(error, -EINVAL, "'%.60s' is not a number", text);
	if (type == COLUMN_INTEGER && (number != rint(number) || fabs(number) >= MAX_WHOLE))
		return error_set(error, -EINVAL, "'%.60s' is not a whole number", text);
	*out = type == COLUMN_INTEGER ? value_integer((int64_t)number) : value_number(number);
	return 0;
}

static int read_boolean(const char *text, struct value *out, struct error *error)
{
	static const char *const words[] = { "false", "true", "0", "1",	 "0.0",
					     "1.0",   "f",    "t", "no", "yes" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!strcasecmp(text, words[i])) {
			*out = value_boolean(i % 2);
			return 0;
		}
	}
	return error_set(error, -EINVAL, "'%.60s' is neither true nor false", text);
}

/* An age, such as 2h, would mean another time at each reading; here it falls before 1970. */
static int read_time(const char *text, struct value *out, struct error *error)
{
	int64_t time;
	int err = timestamp_parse(text, -1, DATE_ORDER_UNKNOWN, &time, error);

	if (!err && time < 0)
		return error_set(error, -EINVAL, "'%.60s' is not a time since 1970", text);
	if (!err)
		*out = value_integer(time);
	return err;
}

int cell_convert(const struct cell *cell, enum column_type type, struct arena *arena,
		 struct value *out, struct error *error)
{
	if (!cell->value.is_set || cell->type == type) {
		*out = cell->value;
		return 0;
	}
	if (cell->type == COLUMN_TEXTS)
		return error_set(error, -EINVAL, "it holds a list instead of one value");

	const char *text = as_text(*cell, arena);
	if (type == COLUMN_TEXT)
		*out = value_text(text);
	else if (number_is_missing(text))
		*out = (struct value){};
	else if (type == COLUMN_TEXTS)
		*out = split_list(text, arena);
	else if (type == COLUMN_BOOLEAN)
		return read_boolean(text, out, error);
	else if (type == COLUMN_TIME)
		return read_time(text, out, error);
	else
		return read_number(text, type, out, error);
	return 0;
}
