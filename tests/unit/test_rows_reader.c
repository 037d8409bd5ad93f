#include <string.h>

#include "base/file.h"
#include "base/rows/reader.h"
#include "base/text.h"
#include "tests/support/mutate.h"
#include "tests/support/random_rows.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/unit.h"

#define PATH "table"

static void save(const void *data, size_t size)
{
	FILE *file = fopen(PATH, "w");

	assert_int_equal(fwrite(data, 1, size, file), size);
	fclose(file);
}

static void assert_repaired(const char *read, const char *written)
{
	AUTO_CLEAR(buf) struct buf repaired = {};

	text_add_utf8(&repaired, written, strlen(written));
	assert_string_equal(read, buf_text(&repaired));
}

static void assert_same(enum column_type type, const struct value *read,
			const struct value *written)
{
	if (type == COLUMN_TEXTS) {
		assert_int_equal(read->texts.count, written->texts.count);
		for (size_t i = 0; i < read->texts.count; i++)
			assert_repaired(read->texts.items[i], written->texts.items[i]);
		return;
	}
	assert_int_equal(read->is_set, written->is_set);
	if (read->is_set && type == COLUMN_TEXT)
		assert_repaired(read->text, written->text);
	else if (type == COLUMN_BOOLEAN)
		assert_int_equal(read->boolean, written->boolean);
	else if (type == COLUMN_NUMBER)
		assert_true(read->number == written->number);
	else
		assert_int_equal(read->integer, written->integer);
}

static void check_round_trip(uint64_t seed, enum row_format format)
{
	AUTO_CLEAR(random_rows) struct random_rows rows = random_rows_new(seed, format);
	const struct row_layout *layout = &rows.layout;
	AUTO(row_reader) struct row_reader *reader = NULL;
	const struct value *values;
	struct error error;

	rows.layout.group_bytes = seed % 2 ? 0 : 3000;

	AUTO_CLEAR(buf) struct buf bytes = random_rows_written(&rows);
	save(bytes.data, bytes.size);
	assert_int_equal(
		row_reader_open(PATH, layout->columns, layout->column_count, &reader, &error), 0);
	for (size_t row = 0; row <= rows.count; row++) {
		if (row_reader_next(reader, &values, &error))
			fail_msg("%s", error.text);
		assert_int_equal(values != NULL, row < rows.count);
		for (size_t i = 0; values && i < layout->column_count; i++)
			assert_same(layout->columns[i].type, &values[i],
				    &rows.values[row * layout->column_count + i]);
	}
}

static void test_what_was_written_reads_back(void **state)
{
	check_round_trip(0, ROWS_PARQUET);
	for (uint64_t seed = 1; seed < 11; seed++) {
		check_round_trip(seed, ROWS_PARQUET);
		check_round_trip(seed, ROWS_JSONL);
	}
}

/* Returns the number of rows, or an error. */
static long read_all(const struct column *columns, size_t count, struct error *error)
{
	AUTO(row_reader) struct row_reader *reader = NULL;
	const struct value *values = NULL;
	int err = row_reader_open(PATH, columns, count, &reader, error);
	long rows = 0;

	while (!err && !(err = row_reader_next(reader, &values, error)) && values)
		rows++;
	return err ?: rows;
}

static void test_damage_is_an_error_and_never_a_crash(void **state)
{
	struct rng rng = { 1 };

	for (enum row_format format = ROWS_JSONL; format <= ROWS_PARQUET; format++) {
		AUTO_CLEAR(random_rows) struct random_rows rows = random_rows_new(2, format);

		rows.count = 4;

		AUTO_CLEAR(buf) struct buf bytes = random_rows_written(&rows);
		for (int round = 0; round < 300; round++) {
			struct error error = {};
			size_t size;
			AUTO_FREE uint8_t *damaged = mutate_copy(bytes.data, bytes.size, &rng,
								 &size);

			save(damaged, size);
			if (read_all(rows.layout.columns, rows.layout.column_count, &error) < 0)
				assert_true(text_starts_with(error.text, PATH ": "));
		}
	}
}

static void test_values_take_the_type_that_is_asked_for(void **state)
{
	static const struct column columns[] = {
		{ "release", COLUMN_TEXT },  { "time", COLUMN_TIME },
		{ "flag", COLUMN_BOOLEAN },  { "count", COLUMN_INTEGER },
		{ "commits", COLUMN_TEXTS }, { "absent", COLUMN_NUMBER },
	};
	static const char *const tables[] = {
		"{\"release\": 41.0, \"time\": 1767225600000, \"flag\": 1.0, \"count\": \"3\", "
		"\"commits\": \"[a, b]\"}",
		"Count;Flag;Time;Release;Commits\n3,0;True;01.01.2026 00:00;'41;['a' 'b']\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		AUTO(row_reader) struct row_reader *reader = NULL;
		const struct value *values;

		save(tables[i], strlen(tables[i]));
		assert_int_equal(row_reader_open(PATH, columns, ARRAY_SIZE(columns), &reader, NULL),
				 0);
		assert_int_equal(row_reader_next(reader, &values, NULL), 0);
		assert_string_equal(values[0].text, "41");
		assert_int_equal(values[1].integer, 1767225600);
		assert_true(values[2].boolean);
		assert_int_equal(values[3].integer, 3);
		assert_int_equal(values[4].texts.count, 2);
		assert_string_equal(values[4].texts.items[1], "b");
		assert_false(values[5].is_set);
	}
}

static void test_a_csv_of_several_blocks_loses_no_row_and_counts_its_lines(void **state)
{
	enum { ROWS = 700, PADDING = 100000 };
	static const struct column columns[] = { { "number", COLUMN_INTEGER, true },
						 { "text", COLUMN_TEXT, true } };
	AUTO(row_reader) struct row_reader *reader = NULL;
	FILE *file = fopen(PATH, "w");
	const struct value *values;
	struct error error;

	fputs("A title\r\nnumber,text\r\n", file);
	for (int row = 0; row < ROWS; row++)
		fprintf(file, "%d,\"a \"\"b\"\"\r\n%0*d\"\r\n", row, PADDING, row);
	fputs("many,x\r\n", file);
	fclose(file);

	assert_int_equal(row_reader_open(PATH, columns, ARRAY_SIZE(columns), &reader, NULL), 0);
	for (int row = 0; row < ROWS; row++) {
		assert_int_equal(row_reader_next(reader, &values, NULL), 0);
		assert_int_equal(values[0].integer, row);
		assert_int_equal(strlen(values[1].text), strlen("a \"b\"\n") + PADDING);
	}
	assert_int_equal(row_reader_next(reader, &values, &error), -EINVAL);
	assert_string_equal(error.text, PATH ": line 1403, column number: 'many' is not a number");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_what_was_written_reads_back),
		cmocka_unit_test(test_damage_is_an_error_and_never_a_crash),
		cmocka_unit_test(test_values_take_the_type_that_is_asked_for),
		cmocka_unit_test(test_a_csv_of_several_blocks_loses_no_row_and_counts_its_lines),
	};

	return cmocka_run_group_tests(tests, scratch_folder_enter, scratch_folder_leave);
}
