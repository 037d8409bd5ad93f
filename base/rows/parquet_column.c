/* base/rows/parquet_chunk.c explains the levels. */
#include "base/rows/parquet_column.h"

#include <math.h>

#include "base/timestamp.h"

#define MAX_CODE_BITS 32
#define JULIAN_DAY_OF_1970 2440588
#define NS_PER_SECOND 1000000000
/* The end of the year 9999. */
#define MAX_TIME INT64_C(253402300799)

static struct run_reader runs_new(struct cursor in, unsigned width)
{
	return (struct run_reader){ in, width };
}

static uint32_t runs_next(struct run_reader *runs)
{
	while (runs->width && !runs->left && !runs->in.failed) {
		uint64_t head = cursor_uleb(&runs->in);

		runs->is_packed = head & 1;
		runs->left = runs->is_packed ? (head >> 1) * 8 : head >> 1;
		runs->bits = runs->is_packed ? 0 : cursor_uint(&runs->in, (runs->width + 7) / 8);
		runs->bit_count = 0;
	}
	if (!runs->width || runs->in.failed)
		return 0;
	runs->left--;
	if (!runs->is_packed)
		return (uint32_t)runs->bits;
	for (; runs->bit_count < runs->width; runs->bit_count += 8)
		runs->bits |= (uint64_t)cursor_u8(&runs->in) << runs->bit_count;

	uint32_t number = (uint32_t)(runs->bits & ((UINT64_C(1) << runs->width) - 1));
	runs->bits >>= runs->width;
	runs->bit_count -= runs->width;
	return number;
}

static unsigned bits_for(unsigned max_level)
{
	return max_level ? 32 - (unsigned)__builtin_clz(max_level) : 0;
}

void column_reader_clear(struct column_reader *column)
{
	page_reader_clear(&column->pages);
	buf_clear(&column->dictionary);
	free(column->dictionary_offsets.items);
}

int column_reader_begin(struct column_reader *column, const struct thrift_node *chunk, int fd,
			uint64_t file_size, struct error *error)
{
	const struct thrift_node *meta = thrift_get(chunk, 3);
	uint64_t size = (uint64_t)thrift_get_integer(meta, 7, -1);	 /* compressed */
	uint64_t start = (uint64_t)thrift_get_integer(meta, 9, -1);	 /* data_page_offset */
	uint64_t dictionary = (uint64_t)thrift_get_integer(meta, 11, 0); /* likewise */

	start = dictionary && dictionary < start ? dictionary : start;
	if (start > file_size || size > file_size - start)
		return PARQUET_DAMAGED(error);
	column->pages.fd = fd;
	column->pages.offset = start;
	column->pages.end = start + size;
	column->pages.codec = thrift_get_integer(meta, 4, -1);
	column->pages.has_repetition = column->leaf.max_repetition;
	column->pages.has_definition = column->leaf.max_definition;
	column->entries_left = (uint64_t)thrift_get_integer(meta, 5, 0);
	column->page.entries = column->dictionary_offsets.count = 0;
	column->has_looked_ahead = false;
	return 0;
}

/* The bytes of one PLAIN value other than a boolean. */
static struct cursor next_plain(const struct leaf *leaf, struct cursor *in)
{
	static const uint8_t sizes[] = {
		[BOOLEAN] = 1, [INT32] = 4, [INT64] = 8, [INT96] = 12, [FLOAT] = 4, [DOUBLE] = 8
	};

	return cursor_part(in, leaf->type == BYTE_ARRAY ? cursor_u32(in) : sizes[leaf->type]);
}

static int keep_dictionary(struct column_reader *column, struct error *error)
{
	struct cursor in = column->page.values;

	column->dictionary.size = column->dictionary_offsets.count = 0;
	buf_add(&column->dictionary, in.at, cursor_left(&in));
	for (; column->page.entries && !in.failed; column->page.entries--) {
		*LIST_ADD(&column->dictionary_offsets) = (uint32_t)cursor_offset(&in);
		next_plain(&column->leaf, &in);
	}
	return in.failed ? PARQUET_DAMAGED(error) : 0;
}

static bool uses_dictionary(const struct page *page)
{
	return page->encoding == PARQUET_RLE_DICTIONARY ||
	       page->encoding == PARQUET_PLAIN_DICTIONARY;
}

static int open_values(struct column_reader *column, struct error *error)
{
	struct cursor *values = &column->page.values;
	bool is_boolean = column->leaf.type == BOOLEAN;

	if (uses_dictionary(&column->page)) {
		unsigned width = cursor_u8(values);

		column->codes = runs_new(*values, width);
		return width > MAX_CODE_BITS ? PARQUET_DAMAGED(error) : 0;
	}
	if (is_boolean && column->page.encoding == PARQUET_RLE)
		column->codes = runs_new(cursor_part(values, cursor_u32(values)), 1);
	else if (column->page.encoding == PARQUET_PLAIN) /* booleans are one long packed run */
		column->codes = (struct run_reader){ *values, 1, UINT64_MAX, true };
	else
		return error_set(error, -ENOTSUP,
				 "its encoding is neither plain nor a dictionary; " PARQUET_REMEDY);
	return 0;
}

/* Makes sure that the open page has an entry left. */
static int reach_entry(struct column_reader *column, struct error *error)
{
	struct page *page = &column->page;

	while (!page->entries) {
		int err = page_reader_next(&column->pages, page, error);

		if (!err && page->is_dictionary)
			err = keep_dictionary(column, error);
		else if (!err)
			err = page->entries > column->entries_left ? PARQUET_DAMAGED(error) :
								     open_values(column, error);
		if (err)
			return err;
		column->entries_left -= page->entries;
		column->repetition = runs_new(page->repetition,
					      bits_for(column->leaf.max_repetition));
		column->definition = runs_new(page->definition,
					      bits_for(column->leaf.max_definition));
	}
	return 0;
}

/* One that no calendar holds stays an integer, which is then refused as a time. */
static struct cell time_cell(int64_t seconds)
{
	return (struct cell){ seconds >= 0 && seconds <= MAX_TIME ? COLUMN_TIME : COLUMN_INTEGER,
			      value_integer(seconds) };
}

static struct cell integer_cell(const struct leaf *leaf, int64_t integer)
{
	if (leaf->ticks_per_second)
		return time_cell(integer / leaf->ticks_per_second);
	if (leaf->is_date)
		return time_cell((int32_t)integer * DAY_S);
	if (leaf->decimals)
		return (struct cell){ COLUMN_NUMBER,
				      value_number((double)integer /
						   pow(10, (double)leaf->decimals)) };
	return (struct cell){ COLUMN_INTEGER, value_integer(integer) };
}

static struct cell cell_of(const struct leaf *leaf, struct cursor bytes, struct arena *arena)
{
	size_t size = cursor_left(&bytes);

	if (leaf->type == BYTE_ARRAY)
		return (struct cell){ COLUMN_TEXT,
				      value_text(memcpy(arena_alloc(arena, size + 1, 1), bytes.at,
							size)) };

	union {
		uint64_t bits;
		double wide;
		float narrow;
	} number = { cursor_uint(&bytes, MIN(size, sizeof(uint64_t))) };
	switch (leaf->type) {
	case FLOAT:
		return (struct cell){ COLUMN_NUMBER, value_number(number.narrow) };
	case DOUBLE:
		return (struct cell){ COLUMN_NUMBER, value_number(number.wide) };
	case INT96: /* Spark's time: nanoseconds into a Julian day */
		return time_cell((int64_t)(number.bits / NS_PER_SECOND) +
				 ((int64_t)cursor_u32(&bytes) - JULIAN_DAY_OF_1970) * DAY_S);
	default:
		return integer_cell(leaf, leaf->type == INT32 ? (int32_t)number.bits :
								(int64_t)number.bits);
	}
}

static int read_value(struct column_reader *column, struct arena *arena, struct cell *out,
		      struct error *error)
{
	struct cursor entry = cursor_new(column->dictionary.data, column->dictionary.size);
	struct cursor *in = uses_dictionary(&column->page) ? &entry : &column->page.values;

	if (column->leaf.type == BOOLEAN && in != &entry) {
		*out = (struct cell){ COLUMN_BOOLEAN, value_boolean(runs_next(&column->codes)) };
		return column->codes.in.failed ? PARQUET_DAMAGED(error) : 0;
	}
	if (in == &entry) {
		uint32_t code = runs_next(&column->codes);

		if (column->codes.in.failed || code >= column->dictionary_offsets.count ||
		    column->leaf.type == BOOLEAN)
			return PARQUET_DAMAGED(error);
		cursor_seek(in, column->dictionary_offsets.items[code]);
	}

	struct cursor bytes = next_plain(&column->leaf, in);
	if (bytes.failed)
		return PARQUET_DAMAGED(error);
	if (cursor_left(&bytes) + arena->total_bytes > ROWS_MAX_ROW_BYTES)
		return error_set(error, -EFBIG, "the row is over %u MiB long",
				 ROWS_MAX_ROW_BYTES >> 20);
	*out = cell_of(&column->leaf, bytes, arena);
	return 0;
}

/* Leaves out alone if the entry is null. */
static int read_entry(struct column_reader *column, struct arena *arena, struct cell *out,
		      struct error *error)
{
	uint32_t level = runs_next(&column->definition);

	column->page.entries--;
	if (column->definition.in.failed || column->repetition.in.failed ||
	    level > column->leaf.max_definition)
		return PARQUET_DAMAGED(error);
	return level == column->leaf.max_definition ? read_value(column, arena, out, error) : 0;
}

/* A list ends where the next one starts, which may be on another page. A null one is empty. */
static int read_list(struct column_reader *column, struct arena *arena, struct cell *out,
		     struct error *error)
{
	LIST(const char *) texts = {};
	int err = 0;

	if (!column->has_looked_ahead)
		runs_next(&column->repetition);
	column->has_looked_ahead = false;
	for (size_t entries = 0; !err && !column->has_looked_ahead; entries++) {
		struct cell item = {};

		err = entries > ROWS_MAX_ROW_BYTES / sizeof(char *) ?
			      PARQUET_DAMAGED(error) :
			      read_entry(column, arena, &item, error);
		if (item.value.is_set && item.type == COLUMN_TEXT)
			*LIST_ADD(&texts) = item.value.text;
		if (!column->page.entries && !column->entries_left)
			break;
		err = err ?: reach_entry(column, error);
		column->has_looked_ahead = !err && !runs_next(&column->repetition);
	}

	const char **items = ARENA_NEW(arena, const char *, texts.count);
	for (size_t i = 0; i < texts.count; i++)
		items[i] = texts.items[i];
	*out = (struct cell){ COLUMN_TEXTS, value_texts(items, texts.count) };
	free(texts.items);
	return err;
}

int column_reader_next(struct column_reader *column, struct arena *arena, struct cell *out,
		       struct error *error)
{
	return reach_entry(column, error) ?:
		       (column->leaf.max_repetition ? read_list : read_entry)(column, arena, out,
									      error);
}
