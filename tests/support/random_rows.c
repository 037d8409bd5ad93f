#include "tests/support/random_rows.h"

#include <string.h>

#include "tests/support/unit.h"

static const struct column columns[] = {
	{ "text", COLUMN_TEXT },       { "some_text", COLUMN_TEXT, true },
	{ "texts", COLUMN_TEXTS },     { "some_texts", COLUMN_TEXTS, true },
	{ "integer", COLUMN_INTEGER }, { "some_integer", COLUMN_INTEGER, true },
	{ "number", COLUMN_NUMBER },   { "some_number", COLUMN_NUMBER, true },
	{ "boolean", COLUMN_BOOLEAN }, { "some_boolean", COLUMN_BOOLEAN, true },
	{ "time", COLUMN_TIME },       { "some_time", COLUMN_TIME, true },
};

const char *random_text(struct rng *rng, size_t max_pieces, struct arena *arena)
{
	static const char *const pieces[] = {
		"=",
		"+",
		"-",
		"@",
		"'",
		"\"",
		",",
		";",
		"\n",
		"\r",
		"\t",
		" ",
		"\\",
		"/",
		"\b",
		"\f",
		"\x01",
		"\x7f",
		"null",
		"\u00e9",
		"\u2028",
		"\u2026",
		"\U0001f525",
		"\xc2",
		"\x85",
		"\xe2\x80",
		"\xff",
		"\xed\xa0\x80",
		"for (size_t i = 0; i < count; i++)",
	};
	AUTO_CLEAR(buf) struct buf text = {};

	for (size_t left = rng_below(rng, max_pieces + 1); left; left--)
		buf_add_text(&text, pieces[rng_below(rng, ARRAY_SIZE(pieces))]);
	return memcpy(arena_alloc(arena, text.size + 1, 1), buf_text(&text), text.size);
}

double random_number(struct rng *rng)
{
	struct value bits = { .integer = (int64_t)rng_next(rng) };
	double digits = (double)(bits.integer >> rng_below(rng, 64));

	if (rng_below(rng, 4))
		return digits / pow(10, (double)rng_below(rng, 30));
	return isfinite(bits.number) ? bits.number : 0;
}

static struct value random_value(struct rng *rng, enum column_type type, size_t max_pieces,
				 struct arena *arena)
{
	size_t count = rng_below(rng, 4);
	const char **items = ARENA_NEW(arena, const char *, count);

	switch (type) {
	case COLUMN_TEXT:
		return value_text(random_text(rng, max_pieces, arena));
	case COLUMN_TEXTS:
		for (size_t i = 0; i < count; i++)
			items[i] = random_text(rng, max_pieces, arena);
		return value_texts(items, count);
	case COLUMN_INTEGER:
		return value_integer((int64_t)rng_next(rng) >> rng_below(rng, 64));
	case COLUMN_NUMBER:
		return value_number(random_number(rng));
	case COLUMN_BOOLEAN:
		return value_boolean(count % 2);
	default:
		return value_integer((int64_t)rng_below(rng, UINT32_MAX));
	}
}

struct random_rows random_rows_new(uint64_t seed, enum row_format format)
{
	struct rng rng = { seed };
	struct random_rows rows = { { format, columns, ARRAY_SIZE(columns), "test version 1" } };
	bool is_large = seed % 10 == 1;
	double null_rate = rng_uniform(&rng) * 1.1;

	rows.count = is_large ? 300 : seed ? 1 + rng_below(&rng, 400) : 0;
	rows.values = ARENA_NEW(&rows.arena, struct value, rows.count * ARRAY_SIZE(columns));
	for (size_t i = 0; i < rows.count * ARRAY_SIZE(columns); i++) {
		const struct column *column = &columns[i % ARRAY_SIZE(columns)];

		if (column->is_required || rng_uniform(&rng) >= null_rate)
			rows.values[i] = random_value(&rng, column->type, is_large ? 4000 : 5,
						      &rows.arena);
	}
	return rows;
}

void random_rows_clear(struct random_rows *rows)
{
	arena_clear(&rows->arena);
}

struct buf rows_written(const struct row_layout *layout, const struct value *values, size_t count,
			struct row_totals *totals)
{
	char *bytes;
	size_t size;
	FILE *stream = open_memstream(&bytes, &size);
	AUTO(row_writer) struct row_writer *writer = row_writer_new(layout, stream);

	for (size_t row = 0; row < count; row++)
		assert_int_equal(row_writer_add(writer, values + row * layout->column_count, NULL),
				 0);
	assert_int_equal(row_writer_finish(writer, totals, NULL), 0);
	fclose(stream);
	assert_int_equal(totals->rows, count);
	assert_int_equal(totals->bytes, size);
	return (struct buf){ (uint8_t *)bytes, size, size };
}

struct buf random_rows_written(const struct random_rows *rows)
{
	return rows_written(&rows->layout, rows->values, rows->count, &(struct row_totals){});
}
