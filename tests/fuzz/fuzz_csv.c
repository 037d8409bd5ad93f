#include "base/csv.h"
#include "tests/fuzz/fuzz.h"

static const struct csv_column columns[] = { { "time|date", true }, { "value" }, {} };

void fuzz_seed(void)
{
	fuzz_add_text("time,value\n2026-01-02T03:04:05Z,1.5\n\"13/04/2026\",\"1,234.5\"\n");
	fuzz_add_text(
		"\xef\xbb\xbfsep=;\r\nA title\r\n\r\nDate;Value (ms)\r\n1.2.2026;1.234,5\r\n");
	fuzz_add_text("| time | value |\n|---|---|\n| 1767225600 | 5% |\n# end\n");
	fuzz_add_text("1767225600\tNA\n1767225660\t1e-3\n");
}

static void read_table(const uint8_t *data, size_t size, bool by_position)
{
	const struct csv_options options = { columns, by_position };
	AUTO(csv) struct csv *csv = NULL;
	struct error error = {};
	double value;
	int64_t time;

	if (csv_parse(data, size, &options, &csv, &error)) {
		assert(*error.text);
		return;
	}
	for (size_t row = 0; row < csv_row_count(csv); row++) {
		assert(csv_line(csv, row) > row);
		csv_time(csv, row, 0, 1767225600, &time, &error);
		csv_number(csv, row, 1, &value, &error);
	}
}

void fuzz_one(const uint8_t *data, size_t size)
{
	read_table(data, size, false);
	read_table(data, size, true);
}
