#include "base/rows/reader.h"
#include "base/rows/writer.h"
#include "tests/fuzz/fuzz.h"

/* A few bytes of Parquet can stand for billions of nulls. */
#define MAX_ROWS 1000

static const struct column columns[] = {
	{ "id", COLUMN_TEXT, true }, { "commits", COLUMN_TEXTS }, { "line", COLUMN_INTEGER },
	{ "share", COLUMN_NUMBER },  { "final", COLUMN_BOOLEAN }, { "time", COLUMN_TIME },
};

static void add_written(enum row_format format)
{
	const struct row_layout layout = { format, columns, ARRAY_SIZE(columns), "fuzz version 1" };
	const struct value full[] = {
		value_text("=a\n"),  value_texts((const char *[]){ "b", "c" }, 2),
		value_integer(7),    value_number(0.5),
		value_boolean(true), value_integer(1767225600),
	};
	const struct value nulls[ARRAY_SIZE(columns)] = { value_text("d") };
	AUTO_FREE char *bytes = NULL;
	size_t size;
	FILE *stream = open_memstream(&bytes, &size);
	AUTO(row_writer) struct row_writer *writer = row_writer_new(&layout, stream);

	row_writer_add(writer, full, NULL);
	row_writer_add(writer, nulls, NULL);
	row_writer_finish(writer, &(struct row_totals){}, NULL);
	fclose(stream);
	fuzz_add(bytes, size);
}

void fuzz_seed(void)
{
	/*
	 * Pages without checksums or compression, which let damage through to the values: a
	 * dictionary of one text, and a page of the second version that has it twice and a null.
	 */
	static const char plain[] =
		"PAR1"
		"\x15\x04\x15\x0a\x15\x0a\x4c\x15\x02\x15\x00\x00\x00"
		"\x01\x00\x00\x00x"
		"\x15\x06\x15\x0a\x15\x0a\x5c\x15\x06\x15\x02\x15\x06\x15\x10\x15\x04\x15\x00\x00\x00"
		"\x03\x03\x01\x04\x00"
		"\x29\x2c\x55\x02\x00\x15\x0c\x25\x02\x18\x02id\x00"
		"\x29\x1c\x19\x1c\x3c\x45\x00\x16\x06\x26\x58\x26\x08\x00\x00\x26\x06\x00\x00"
		"\x21\x00\x00\x00PAR1";
	AUTO(row_reader) struct row_reader *reader = NULL;
	const struct value *values;

	assert(!row_reader_open(fuzz_file(plain, sizeof(plain) - 1), columns, 1, &reader, NULL));
	assert(!row_reader_next(reader, &values, NULL) && !strcmp(values->text, "x"));
	fuzz_add(plain, sizeof(plain) - 1);
	for (enum row_format format = ROWS_JSONL; format <= ROWS_PARQUET; format++)
		add_written(format);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	AUTO(row_reader) struct row_reader *reader = NULL;
	const struct value *values = NULL;
	struct error error = {};
	int err = row_reader_open(fuzz_file(data, size), columns, ARRAY_SIZE(columns), &reader,
				  &error);

	for (int row = 0; !err && row < MAX_ROWS; row++) {
		err = row_reader_next(reader, &values, &error);
		if (err || !values)
			break;
		assert(!values[0].is_set || strlen(values[0].text) <= ROWS_MAX_ROW_BYTES);
		for (size_t i = 0; i < values[1].texts.count; i++)
			assert(strlen(values[1].texts.items[i]) <= ROWS_MAX_ROW_BYTES);
	}
	assert(!err || *error.text);
}
