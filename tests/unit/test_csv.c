#include <inttypes.h>
#include <string.h>

#include "base/csv.h"
#include "base/number.h"
#include "tests/support/mutate.h"
#include "tests/support/unit.h"

#define NOW 1800000000
#define TWO_POINTS "1767571200=1234.5 1768435200=2 "

enum { TIME, VALUE };
static const struct csv_column columns[] = { { "time|date" }, { "value", .required = true }, {} };
static const struct csv_options series = { columns, .by_position = true };

/* "TIME=VALUE " for each row, or the first error. */
static char *describe(const void *data, size_t size)
{
	AUTO(csv) struct csv *csv = NULL;
	AUTO_CLEAR(buf) struct buf out = {};
	struct error error = {};

	if (csv_parse(data, size, &series, &csv, &error))
		return xstrdup(error.text);
	for (size_t row = 0; row < csv_row_count(csv); row++) {
		int64_t time = 0;
		double value;

		if ((csv_has_column(csv, TIME) && csv_time(csv, row, TIME, NOW, &time, &error)) ||
		    csv_number(csv, row, VALUE, &value, &error))
			return xstrdup(error.text);
		buf_printf(&out, "%" PRId64 "=%.10g ", time, value);
	}
	return buf_take_text(&out);
}

static void assert_table(const char *text, const char *expected)
{
	AUTO_FREE char *got = describe(text, strlen(text));

	if (strcmp(got, expected) != 0)
		fail_msg("%s\ngave '%s', not '%s'", text, got, expected);
}

static void every_way_to_save_a_table_reads_alike(void **state)
{
	static const char *const tables[] = {
		"time,value\n1767571200,1234.5\n1768435200,2\n",
		"\xef\xbb\xbftime,value\r\n1767571200,1234.5\r\n1768435200,2",
		"Time;Value\r2026-01-05;1.234,5\r2026-01-15;2\r",
		"\"sep=|\"\n VALUE (ms) | time \n1 234,5|05.01.2026\n2|15.01.2026\n",
		"date\tvalue\n1/5/2026\t1,234.5\n1/15/2026\t2\n",
		"date,value\n5/1/2026,\"1,234.5\"\n15/1/2026,=\"2\"\n",
		"CPU, by day\nDate,2026-02-01\n,,\n\ntime,value,\n1767571200,1234.5,\n,,\n1768435200,2,",
		",note,time,value\n0,\"a \"\"b\"\",\nc\",1767571200,1234.5\n1,,1768435200,2\n",
		"# time,value\n1767571200,1.2345e3\n# 1767571260,9\n1768435200,200%\n",
		"time,value\n1767571200,1234.5\ntime,value\n\"1,768,435,200\",2\n",
		"| time | value |\n|---|--:|\n| 1767571200 | 1234.5 |\n| 1768435200 | 2 |\n",
		"1767571200,1234.5\n1768435200,2\n",
		"1767571200;1234,5\n1768435200;2\n",
		"Weekly report\n\nwhen,cpu\n1767571200,1234.5\n1768435200,2\n",
		",date,cpu\n0,1767571200,1234.5\n1,1768435200,2\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		assert_table(tables[i], TWO_POINTS);
}

static void values_and_columns_may_be_missing(void **state)
{
	assert_table("time,value\n1,\n2,NA\n3,#N/A\n4,5\n", "1=nan 2=nan 3=nan 4=5 ");
	assert_table("1,\n2,\n3,\n4,5\n", "1=nan 2=nan 3=nan 4=5 ");
	assert_table("value\n3\n4\n", "0=3 0=4 ");
	assert_table("3\n4.5\n", "0=3 0=4.5 ");
	assert_table("time,value\n", "");
}

static void a_column_settles_its_decimal_mark(void **state)
{
	assert_table("time;value\n1;1,234\n2;0,5\n", "1=1.234 2=0.5 ");
	assert_table("time;value\n1;1,234\n2;0.5\n", "1=1234 2=0.5 ");
	assert_table("time;value\n1;1.234\n2;1.234.567\n", "1=1234 2=1234567 ");
	assert_table("time,value\n1,1.234\n2,987\n", "1=1.234 2=987 ");
}

static void doubts_are_errors_that_name_the_place(void **state)
{
	static const char *const cases[][2] = {
		{ "", "the table is empty" },
		{ "time,value\n\n1,x\n", "line 3, column value: 'x' is not a number" },
		{ "time;value\n1;1.234\n2;987\n", "line 2, column value: '1.234' could be" },
		{ "time,value\n1,\"1,234\"\n", "'1,234' could be thousands or a fraction" },
		{ "time;value\n1;0,5\n2;0.5\n", "line 3, column value: '0.5' has another decimal" },
		{ "time,value\n1,0,5\n", "line 2 has 3 cells, but the table has 2" },
		{ "time,value\n1,2\n\"3,4\n5,6\n", "line 3: a quote opens and never closes" },
		{ "time,value\n1/5/2026,1\n",
		  "line 2, column time: '1/5/2026' could have the day" },
		{ "time,value\n13/1/2026,1\n1/14/2026,1\n", "line 3, column time" },
		{ "time,value\n1.76757E+09,1\n", "has lost digits" },
		{ "time,value\n,1\n", "line 2, column time" },
		{ "date,id,cpu\n1,2,3\n", "name one 'value'; line 1 has 'date', 'id', 'cpu'" },
		{ "time,value,value\n1,2,3\n", "two columns are named 'value'" },
		{ "PK\3\4", "save it as CSV" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *got = describe(cases[i][0], strlen(cases[i][0]));

		if (!strstr(got, cases[i][1]))
			fail_msg("'%s' lacks '%s'", got, cases[i][1]);
	}
}

static void numbers_need_regular_groups(void **state)
{
	static const char *const bad[] = { "",	   "1,23",  "1,2345", "0,123", "1234,567", "1..2",
					   "0x10", "1e999", "inf",    "1e",    "--1",	   "1 2" };
	double number;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(number_parse(bad[i], '.', &number));
	assert_true(number_parse("\u221212,34,567.5", '.', &number));
	assert_near(number, -1234567.5, 0);
	assert_true(number_parse("1'234\u00a0%", ',', &number));
	assert_near(number, 12.34, 1e-12);
}

static char *random_cell(struct rng *rng)
{
	static const char *const parts[] = { "a", "7",	",",  ";", "\t",
					     "|", "\"", "\n", " ", "\u00e9" };
	struct buf cell = {};

	buf_add_u8(&cell, '<');
	for (size_t left = rng_below(rng, 8); left; left--)
		buf_add_text(&cell, parts[rng_below(rng, ARRAY_SIZE(parts))]);
	buf_add_u8(&cell, '>');
	return buf_take_text(&cell);
}

static void quoted_cells_read_back_whatever_they_hold(void **state)
{
	for (uint64_t seed = 0; seed < 300; seed++) {
		struct rng writing = { seed }, reading = { seed };
		AUTO_CLEAR(buf) struct buf text = {};
		AUTO(csv) struct csv *csv = NULL;
		char delimiter = ",;\t|"[seed % 4];
		size_t rows = 1 + seed % 9;

		buf_printf(&text, "time%cvalue\r\n", delimiter);
		for (size_t i = 0; i < 2 * rows; i++) {
			AUTO_FREE char *cell = random_cell(&writing);

			buf_add_u8(&text, '"');
			for (const char *c = cell; *c; c++)
				buf_add(&text, (char[]){ *c, *c }, 1 + (*c == '"'));
			buf_printf(&text, "\"%c", i % 2 ? '\n' : delimiter);
		}
		assert_int_equal(csv_parse(text.data, text.size, &series, &csv, NULL), 0);
		assert_int_equal(csv_row_count(csv), rows);
		for (size_t i = 0; i < 2 * rows; i++) {
			AUTO_FREE char *cell = random_cell(&reading);

			assert_string_equal(csv_text(csv, i / 2, i % 2), cell);
		}
	}
}

static void damaged_tables_are_read_or_refused(void **state)
{
	const char *good = "sep=;\nReport\n\nTime;\"Value (ms)\";x\n05.01.2026 10:00;1.234,5;a\n"
			   "2026-01-15T00:00:00+01:00;-2e3;\"b\nc\"\n1768435200;5 %\n";
	size_t read = 0, refused = 0;

	for (uint64_t seed = 0; seed < 5000; seed++) {
		size_t size, skipped = seed % 2 * strlen("sep=;\n");
		AUTO_FREE uint8_t *bad = mutate_copy(good + skipped, strlen(good) - skipped,
						     &(struct rng){ seed }, &size);
		AUTO_FREE char *got = describe(bad, size);

		read += strchr(got, '=') != NULL;
		refused += strstr(got, "line ") != NULL;
	}
	assert_true(read > 300 && refused > 300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_way_to_save_a_table_reads_alike),
		cmocka_unit_test(values_and_columns_may_be_missing),
		cmocka_unit_test(a_column_settles_its_decimal_mark),
		cmocka_unit_test(doubts_are_errors_that_name_the_place),
		cmocka_unit_test(numbers_need_regular_groups),
		cmocka_unit_test(quoted_cells_read_back_whatever_they_hold),
		cmocka_unit_test(damaged_tables_are_read_or_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
