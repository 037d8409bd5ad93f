/*
 * Reads files back with a reader that shares nothing with the writer, and checks every count and
 * offset in them. tests/system/test_export.py has other people's readers do the same.
 */
#include <string.h>
#include <zlib.h>

#include "base/compress.h"
#include "base/cursor.h"
#include "base/json.h"
#include "tests/support/random_rows.h"
#include "tests/support/unit.h"

/* Any Thrift value as JSON. A struct is an array, in which a field's id is its position. */
static json_t *read_thrift(struct cursor *in, unsigned type)
{
	if (type <= 2)
		return json_boolean(type == 1);
	if (type == 5 || type == 6) {
		uint64_t zigzag = cursor_uleb(in);

		return json_integer((json_int_t)(zigzag >> 1 ^ -(zigzag & 1)));
	}
	if (type == 8) {
		uint64_t size = cursor_uleb(in);

		return json_stringn_nocheck((const char *)cursor_bytes(in, size), size);
	}

	json_t *items = json_array();
	if (type == 9) {
		uint8_t head = cursor_u8(in);

		for (uint64_t left = head >> 4 == 15 ? cursor_uleb(in) : head >> 4; left; left--)
			json_array_append_new(items, read_thrift(in, head & 15));
		return items;
	}
	assert_int_equal(type, 12);
	json_array_append_new(items, json_null());
	for (uint8_t head; (head = cursor_u8(in));) {
		assert_true(head >> 4);
		for (int skipped = 1; skipped < head >> 4; skipped++)
			json_array_append_new(items, json_null());
		json_array_append_new(items, read_thrift(in, head & 15));
	}
	assert_false(in->failed);
	return items;
}

static int64_t integer_at(const json_t *fields, size_t id)
{
	assert_true(json_is_integer(json_array_get(fields, id)));
	return json_integer_value(json_array_get(fields, id));
}

/* Levels that are not stored are all zero. */
static uint8_t *read_levels(struct cursor *page, size_t count, bool is_stored)
{
	uint8_t *levels = xcalloc(count, 1);
	struct cursor in = cursor_part(page, is_stored ? cursor_u32(page) : 0);
	size_t filled = 0;

	while (cursor_left(&in)) {
		uint64_t head = cursor_uleb(&in);

		assert_true(head % 2 == 0 && filled + head / 2 <= count);
		memset(levels + filled, cursor_u8(&in), head / 2);
		filled += head / 2;
	}
	assert_int_equal(filled, is_stored ? count : 0);
	return levels;
}

/* One chunk as it is read: a JSON value for each row, with 64-bit values as their bits. */
struct reading {
	const struct column *column;
	json_t *rows;
	int64_t values, nulls, plain_bytes, pages;
};

static json_t *read_value(struct cursor *page, enum column_type type, size_t index, uint8_t *bits)
{
	if (type == COLUMN_BOOLEAN) {
		*bits = index % 8 ? *bits >> 1 : cursor_u8(page);
		return json_boolean(*bits & 1);
	}
	if (type != COLUMN_TEXT && type != COLUMN_TEXTS)
		return json_integer((json_int_t)cursor_u64(page));

	uint32_t size = cursor_u32(page);
	return json_stringn((const char *)cursor_bytes(page, size), size);
}

static void read_entries(struct reading *reading, struct cursor page, size_t count)
{
	bool is_list = reading->column->type == COLUMN_TEXTS;
	unsigned optional = !reading->column->is_required, present = 0;
	AUTO_FREE uint8_t *repetition = read_levels(&page, count, is_list);
	AUTO_FREE uint8_t *definition = read_levels(&page, count, is_list || optional);
	json_t *target = reading->rows;
	uint8_t bits = 0;

	assert_int_equal(repetition[0], 0);
	for (size_t i = 0; i < count; i++) {
		if (definition[i] < optional)
			json_array_append_new(reading->rows, json_null());
		else if (is_list && !repetition[i])
			json_array_append_new(reading->rows, target = json_array());
		if (definition[i] == optional + is_list)
			json_array_append_new(target, read_value(&page, reading->column->type,
								 present++, &bits));
	}
	assert_true(!page.failed && !cursor_left(&page));
	reading->values += (int64_t)count;
	reading->nulls += (int64_t)(count - present);
}

static void read_page(struct reading *reading, struct cursor *in)
{
	size_t start = cursor_offset(in);
	AUTO(json) json_t *header = read_thrift(in, 12);
	AUTO_CLEAR(buf) struct buf plain = {};
	size_t size = (size_t)integer_at(header, 3);

	reading->plain_bytes += (int64_t)(cursor_offset(in) - start) + integer_at(header, 2);
	reading->pages++;

	const uint8_t *compressed = cursor_bytes(in, size);
	assert_int_equal(integer_at(header, 4), (int32_t)crc32_z(0, compressed, size));
	assert_int_equal(compress_expand(compressed, size, SIZE_MAX, &plain), 0);
	assert_int_equal(plain.size, integer_at(header, 2));
	read_entries(reading, cursor_new(plain.data, plain.size),
		     (size_t)integer_at(json_array_get(header, 5), 1));
}

static json_t *expected_json(enum column_type type, const struct value *value)
{
	if (!value->is_set)
		return json_null();
	if (type == COLUMN_TEXT)
		return json_text(value->text);
	if (type == COLUMN_BOOLEAN)
		return json_boolean(value->boolean);
	if (type != COLUMN_TEXTS)
		return json_integer(value->integer * (type == COLUMN_TIME ? 1000000 : 1));

	json_t *items = json_array();
	for (size_t i = 0; i < value->texts.count; i++)
		json_array_append_new(items, json_text(value->texts.items[i]));
	return items;
}

/* sign is 1 for the maximum and -1 for the minimum. */
static void check_bound(const struct reading *reading, const json_t *stated, int sign)
{
	enum column_type type = reading->column->type;
	struct value bound, value;
	bool is_reached = false;

	if (type == COLUMN_TEXT || type == COLUMN_TEXTS || type == COLUMN_BOOLEAN ||
	    reading->nulls == reading->values) {
		assert_null(stated);
		return;
	}
	assert_int_equal(json_string_length(stated), 8);
	memcpy(&bound.integer, json_string_value(stated), 8);
	for (size_t i = 0; i < json_array_size(reading->rows); i++) {
		if (json_is_null(json_array_get(reading->rows, i)))
			continue;
		value.integer = integer_at(reading->rows, i);

		int order = type == COLUMN_NUMBER ? COMPARE(value.number, bound.number) :
						    COMPARE(value.integer, bound.integer);
		assert_int_not_equal(order, sign);
		is_reached |= !order;
	}
	assert_true(is_reached);
}

/* Returns how many pages it has. */
static int64_t check_chunk(struct cursor *file, const json_t *meta, const struct random_rows *rows,
			   size_t column, size_t first_row, size_t row_count)
{
	AUTO(json) json_t *read = json_array();
	struct reading reading = { &rows->layout.columns[column], read };
	const json_t *statistics = json_array_get(meta, 12);

	assert_int_equal(cursor_offset(file), integer_at(meta, 9));
	for (struct cursor in = cursor_part(file, (uint64_t)integer_at(meta, 7)); cursor_left(&in);)
		read_page(&reading, &in);
	assert_int_equal(reading.values, integer_at(meta, 5));
	assert_int_equal(reading.plain_bytes, integer_at(meta, 6));
	assert_int_equal(reading.nulls, integer_at(statistics, 3));
	check_bound(&reading, json_array_get(statistics, 5), 1);
	check_bound(&reading, json_array_get(statistics, 6), -1);

	assert_int_equal(json_array_size(read), row_count);
	for (size_t i = 0; i < row_count; i++) {
		size_t at = (first_row + i) * rows->layout.column_count + column;
		AUTO(json)
		json_t *expected = expected_json(reading.column->type, &rows->values[at]);

		assert_true(json_equal(json_array_get(read, i), expected));
	}
	return reading.pages;
}

struct shape {
	size_t groups;
	int64_t most_pages; /* in one chunk */
};

static struct shape check_file(const struct random_rows *rows)
{
	AUTO_CLEAR(buf) struct buf bytes = random_rows_written(rows);
	struct cursor file = cursor_new(bytes.data, bytes.size), tail = file;
	size_t done = 0;

	cursor_seek(&tail, bytes.size - 8);
	size_t footer_start = bytes.size - 8 - cursor_u32(&tail);
	assert_memory_equal(cursor_bytes(&tail, 4), "PAR1", 4);
	assert_memory_equal(cursor_bytes(&file, 4), "PAR1", 4);
	cursor_seek(&tail, footer_start);

	AUTO(json) json_t *footer = read_thrift(&tail, 12);
	struct shape shape = { json_array_size(json_array_get(footer, 4)) };
	assert_int_equal(cursor_left(&tail), 8);
	for (size_t g = 0; g < shape.groups; g++) {
		const json_t *group = json_array_get(json_array_get(footer, 4), g);
		size_t count = (size_t)integer_at(group, 3);

		for (size_t c = 0; c < rows->layout.column_count; c++) {
			const json_t *chunk = json_array_get(json_array_get(group, 1), c);
			int64_t pages = check_chunk(&file, json_array_get(chunk, 3), rows, c, done,
						    count);

			shape.most_pages = MAX(shape.most_pages, pages);
		}
		assert_int_equal(cursor_offset(&file), integer_at(group, 5) + integer_at(group, 6));
		done += count;
	}
	assert_int_equal(cursor_offset(&file), footer_start);
	assert_int_equal(done, rows->count);
	assert_int_equal(integer_at(footer, 3), rows->count);
	return shape;
}

static void test_random_tables_read_back_at_any_group_size(void **state)
{
	size_t most_groups = 0;

	for (uint64_t seed = 0; seed < 40; seed++) {
		AUTO_CLEAR(random_rows)
		struct random_rows rows = random_rows_new(seed, ROWS_PARQUET);

		rows.layout.group_bytes = (size_t)100 << seed % 12;

		size_t groups = check_file(&rows).groups;
		most_groups = MAX(most_groups, groups);
	}
	/* From 15 items on, a Thrift list has another header. */
	assert_true(most_groups > 15);
}

static void test_a_large_chunk_has_several_pages(void **state)
{
	AUTO_CLEAR(random_rows) struct random_rows rows = random_rows_new(1, ROWS_PARQUET);
	struct shape shape = check_file(&rows);

	assert_int_equal(shape.groups, 1);
	assert_true(shape.most_pages > 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_tables_read_back_at_any_group_size),
		cmocka_unit_test(test_a_large_chunk_has_several_pages),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
