/* The text formats and the writer around them. test_rows_parquet.c has the binary one. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "tests/support/random_rows.h"
#include "tests/support/unit.h"

static char *write_one(enum row_format format, enum column_type type, struct value value)
{
	const struct row_layout layout = { format, &(struct column){ "x", type }, 1 };
	struct buf file = rows_written(&layout, &value, 1, &(struct row_totals){});

	return buf_take_text(&file);
}

static void expect(enum row_format format, enum column_type type, struct value value,
		   const char *expected)
{
	AUTO_FREE char *file = write_one(format, type, value);

	assert_string_equal(file, expected);
}

static void check_json(const json_t *json, enum column_type type, const struct value *value)
{
	char time[TIMESTAMP_TEXT_SIZE];

	assert_non_null(json);
	if (!value->is_set) {
		assert_true(json_is_null(json));
	} else if (type == COLUMN_TEXT) {
		AUTO(json) json_t *repaired = json_text(value->text);

		assert_true(json_equal(json, repaired));
	} else if (type == COLUMN_TEXTS) {
		assert_true(json_is_array(json));
		assert_int_equal(json_array_size(json), value->texts.count);
		for (size_t i = 0; i < value->texts.count; i++)
			check_json(json_array_get(json, i), COLUMN_TEXT,
				   &(struct value){ true, .text = value->texts.items[i] });
	} else if (type == COLUMN_INTEGER) {
		assert_true(json_is_integer(json) && json_integer_value(json) == value->integer);
	} else if (type == COLUMN_NUMBER) {
		assert_true(json_is_real(json) && json_real_value(json) == value->number);
	} else if (type == COLUMN_BOOLEAN) {
		assert_ptr_equal(json, json_boolean(value->boolean));
	} else {
		assert_string_equal(json_string_value(json),
				    timestamp_format(value->integer, time));
	}
}

static void test_json_lines_read_back_as_the_same_values(void **state)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		AUTO_CLEAR(random_rows) struct random_rows rows = random_rows_new(seed, ROWS_JSONL);
		AUTO_CLEAR(buf) struct buf file = random_rows_written(&rows);
		const struct value *value = rows.values;
		char *rest = buf_text(&file);

		for (size_t row = 0; row < rows.count; row++) {
			AUTO(json) json_t *json = json_loads(text_next_line(&rest), 0, NULL);

			assert_int_equal(json_object_size(json), rows.layout.column_count);
			for (size_t i = 0; i < rows.layout.column_count; i++)
				check_json(json_object_get(json, rows.layout.columns[i].name),
					   rows.layout.columns[i].type, value++);
		}
		assert_null(text_next_line(&rest));
	}
}

/* Strictly by RFC 4180. NULL for an empty field without quotes. */
static char *next_cell(const char **at, char separator)
{
	struct buf cell = {};

	if (**at != '"') {
		buf_add(&cell, *at, strcspn(*at, ",\n\""));
		*at += cell.size;
	} else {
		buf_reserve(&cell, 1);
		for (++*at; **at != '"' || *++*at == '"'; ++*at) {
			assert_true(**at);
			buf_add_u8(&cell, (uint8_t)(*at)[0]);
		}
	}
	assert_int_equal(*(*at)++, separator);
	return cell.data ? buf_take_text(&cell) : NULL;
}

static json_t *cell_to_json(const char *cell, enum column_type type)
{
	if (!cell)
		return json_null();
	if (type != COLUMN_TEXT && type != COLUMN_TIME)
		return json_loads(cell, JSON_DECODE_ANY, NULL);
	assert_false(*cell && strchr("=+-@\t\r\n ", *cell));
	return json_string(cell + (*cell == '\''));
}

static void test_csv_reads_back_once_one_apostrophe_is_removed(void **state)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		AUTO_CLEAR(random_rows) struct random_rows rows = random_rows_new(seed, ROWS_CSV);
		AUTO_CLEAR(buf) struct buf file = random_rows_written(&rows);
		const char *at = strchr(buf_text(&file), '\n') + 1;
		const struct value *value = rows.values;
		size_t width = rows.layout.column_count;

		assert_true(text_starts_with(buf_text(&file), "text,some_text,texts,"));
		for (size_t row = 0; row < rows.count; row++) {
			for (size_t i = 0; i < width; i++) {
				enum column_type type = rows.layout.columns[i].type;
				AUTO_FREE char *cell = next_cell(&at, i + 1 < width ? ',' : '\n');
				AUTO(json) json_t *json = cell_to_json(cell, type);

				check_json(json, type, value++);
			}
		}
		assert_string_equal(at, "");
	}
}

static void test_formulas_are_guarded_and_numbers_are_not(void **state)
{
	static const char *const guarded[] = {
		"=1+1", "+1",  "-1",	    "@SUM(A1)",	  "\t=1",
		"\r=1", " =1", "\uff1d1+1", "\u00a0=1+1", "'quoted"
	};

	for (size_t i = 0; i < ARRAY_SIZE(guarded); i++) {
		AUTO_FREE char *expected = xasprintf("x\n\"'%s\"\n", guarded[i]);

		expect(ROWS_CSV, COLUMN_TEXT, value_text(guarded[i]), expected);
	}
	expect(ROWS_CSV, COLUMN_TEXT, value_text("a=\"b\""), "x\n\"a=\"\"b\"\"\"\n");
	expect(ROWS_CSV, COLUMN_TEXT, value_text("\u691c\u7d22"), "x\n\"\u691c\u7d22\"\n");
	expect(ROWS_CSV, COLUMN_NUMBER, value_number(-0.25), "x\n-0.25\n");
	expect(ROWS_CSV, COLUMN_INTEGER, value_integer(-3), "x\n-3\n");
}

static void test_numbers_are_short_and_never_look_like_integers(void **state)
{
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(0.1), "{\"x\":0.1}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(1.2345e-9), "{\"x\":1.2345e-09}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(0.1 + 0.2), "{\"x\":0.30000000000000004}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(0), "{\"x\":0.0}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(-42), "{\"x\":-42.0}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(NAN), "{\"x\":null}\n");
	expect(ROWS_JSONL, COLUMN_NUMBER, value_number(-INFINITY), "{\"x\":null}\n");
}

static void test_numbers_of_up_to_15_digits_are_written_as_printf_does(void **state)
{
	struct rng rng = { 1 };

	for (int i = 0; i < 20000; i++) {
		uint64_t digits = rng_below(&rng, 1000000000000000) >> rng_below(&rng, 50);
		AUTO_FREE char *text = xasprintf("%s%" PRIu64 "e-%d", i % 2 ? "-" : "", digits,
						 i % 23);
		double number = strtod(text, NULL);
		AUTO_FREE char *printed = xasprintf("%.15g", number);
		AUTO_FREE char *expected = xasprintf("x\n%s%s\n", printed,
						     strpbrk(printed, ".e") ? "" : ".0");

		expect(ROWS_CSV, COLUMN_NUMBER, value_number(number), expected);
	}
}

static void test_text_stays_on_its_line_and_becomes_utf8(void **state)
{
	expect(ROWS_JSONL, COLUMN_TEXT, value_text("a\u2028b\u2029\xc2\x85\x1c\u2026\u00a9"),
	       "{\"x\":\"a\\u2028b\\u2029\\u0085\\u001c\u2026\u00a9\"}\n");
	expect(ROWS_JSONL, COLUMN_TEXT, value_text("caf\xe9 \xe2"),
	       "{\"x\":\"caf\u00e9 \u00e2\"}\n");
}

static void test_totals_give_the_sha256_of_the_bytes(void **state)
{
	const struct row_layout layout = { ROWS_CSV, &(struct column){ "abc" }, 1 };
	struct row_totals totals;
	AUTO_CLEAR(buf) struct buf file = rows_written(&layout, NULL, 0, &totals);

	assert_string_equal(buf_text(&file), "abc\n");
	assert_string_equal(totals.sha256,
			    "edeaaff3f1774ad2888673770c6d64097e391bc362d7d6fb34982ddf0efd18cb");
}

static void test_a_full_disk_is_reported_by_every_format(void **state)
{
	for (enum row_format format = ROWS_JSONL; format <= ROWS_PARQUET; format++) {
		const struct row_layout layout = { format, &(struct column){ "x" }, 1, "test" };
		FILE *full = fopen("/dev/full", "w");
		AUTO(row_writer) struct row_writer *writer = row_writer_new(&layout, full);
		struct value value = value_text("text");
		struct error error;

		setbuf(full, NULL);
		assert_int_equal(row_writer_add(writer, &value, &error), 0);
		assert_int_equal(row_writer_finish(writer, &(struct row_totals){}, &error),
				 -ENOSPC);
		fclose(full);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_json_lines_read_back_as_the_same_values),
		cmocka_unit_test(test_csv_reads_back_once_one_apostrophe_is_removed),
		cmocka_unit_test(test_formulas_are_guarded_and_numbers_are_not),
		cmocka_unit_test(test_numbers_are_short_and_never_look_like_integers),
		cmocka_unit_test(test_numbers_of_up_to_15_digits_are_written_as_printf_does),
		cmocka_unit_test(test_text_stays_on_its_line_and_becomes_utf8),
		cmocka_unit_test(test_totals_give_the_sha256_of_the_bytes),
		cmocka_unit_test(test_a_full_disk_is_reported_by_every_format),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
