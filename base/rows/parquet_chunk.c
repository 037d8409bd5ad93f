/*
 * A data page (version 1) is a header and then, compressed together:
 *   repetition levels   for lists: 0 starts a row, 1 goes on with its list
 *   definition levels   how many of the optional or repeated nodes above the value are there
 *   values              PLAIN, without the nulls
 * There are no dictionary pages: zstd finds the same repeats.
 */
#include "base/rows/parquet_chunk.h"

#include <string.h>
#include <zlib.h>

#include "base/rows/thrift.h"

/* The size that other writers use. A row is never divided, so a page can be larger. */
#define PAGE_BYTES (1u << 20)
#define ZSTD_LEVEL 1
#define US_PER_S 1000000

static void close_run(struct level_runs *runs)
{
	if (!runs->length)
		return;
	buf_add_uleb(&runs->closed, (uint64_t)runs->length << 1);
	buf_add_u8(&runs->closed, runs->level);
	runs->length = 0;
}

static void add_level(struct level_runs *runs, uint8_t level)
{
	if (level != runs->level)
		close_run(runs);
	runs->level = level;
	runs->length++;
}

static void move_levels(struct level_runs *runs, bool is_stored, struct buf *page)
{
	close_run(runs);
	if (is_stored) {
		buf_add_u32(page, (uint32_t)runs->closed.size);
		buf_add(page, runs->closed.data, runs->closed.size);
	}
	runs->closed.size = 0;
}

static void add_entry(struct chunk *chunk, uint8_t repetition, uint8_t definition)
{
	add_level(&chunk->repetition, repetition);
	add_level(&chunk->definition, definition);
	chunk->entries++;
}

static void add_text(struct chunk *chunk, const char *text)
{
	size_t size = strlen(text);

	buf_add_u32(&chunk->values, (uint32_t)size);
	buf_add(&chunk->values, text, size);
}

static void add_list(struct chunk *chunk, const struct value *value)
{
	uint8_t list_level = !chunk->column->is_required;

	if (!value->texts.count) {
		add_entry(chunk, 0, list_level);
		chunk->summary.nulls++;
	}
	for (size_t i = 0; i < value->texts.count; i++) {
		add_entry(chunk, i > 0, list_level + 1);
		add_text(chunk, value->texts.items[i]);
	}
}

static void add_integer(struct chunk *chunk, int64_t integer)
{
	struct chunk_summary *summary = &chunk->summary;

	buf_add_u64(&chunk->values, (uint64_t)integer);
	if (!summary->min.is_set || integer < summary->min.integer)
		summary->min = value_integer(integer);
	if (!summary->max.is_set || integer > summary->max.integer)
		summary->max = value_integer(integer);
}

static void add_number(struct chunk *chunk, const struct value *value)
{
	struct chunk_summary *summary = &chunk->summary;
	double number = value->number;

	buf_add_u64(&chunk->values, (uint64_t)value->integer); /* the same bits */
	/* The format wants a bound of zero to take in both its signs. */
	if (!summary->min.is_set || number < summary->min.number)
		summary->min = value_number(number == 0 ? -0.0 : number);
	if (!summary->max.is_set || number > summary->max.number)
		summary->max = value_number(number == 0 ? 0.0 : number);
}

static void add_boolean(struct chunk *chunk, bool boolean)
{
	unsigned bit = chunk->booleans++ % 8;

	if (!bit)
		buf_add_u8(&chunk->values, 0);
	chunk->values.data[chunk->values.size - 1] |= (uint8_t)(boolean << bit);
}

static void add_scalar(struct chunk *chunk, const struct value *value)
{
	enum column_type type = chunk->column->type;

	add_entry(chunk, 0, !chunk->column->is_required);
	if (type == COLUMN_TEXT)
		add_text(chunk, value->text);
	else if (type == COLUMN_NUMBER)
		add_number(chunk, value);
	else if (type == COLUMN_BOOLEAN)
		add_boolean(chunk, value->boolean);
	else
		add_integer(chunk, value->integer * (type == COLUMN_TIME ? US_PER_S : 1));
}

size_t chunk_add(struct chunk *chunk, const struct value *value)
{
	size_t before = chunk->values.size;

	if (!value->is_set) {
		add_entry(chunk, 0, 0);
		chunk->summary.nulls++;
	} else if (chunk->column->type == COLUMN_TEXTS) {
		add_list(chunk, value);
	} else {
		add_scalar(chunk, value);
	}

	size_t added = chunk->values.size - before + 1;
	if (chunk->values.size >= PAGE_BYTES)
		chunk_close_page(chunk);
	return added;
}

static void compress_page(struct page_compressor *compressor)
{
	size_t bound = ZSTD_compressBound(compressor->plain.size);

	compressor->compressed.size = 0;
	size_t size = ZSTD_compressCCtx(compressor->context,
					buf_reserve(&compressor->compressed, bound), bound,
					compressor->plain.data, compressor->plain.size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		abort(); /* With room for the bound, only memory can run out. */
	compressor->compressed.size = size;
}

static void add_page_header(struct chunk *chunk)
{
	const struct buf *compressed = &chunk->compressor->compressed;
	struct thrift header = { &chunk->pages };

	thrift_i32(&header, 1, DATA_PAGE);
	thrift_i32(&header, 2, (int32_t)chunk->compressor->plain.size);
	thrift_i32(&header, 3, (int32_t)compressed->size);
	thrift_i32(&header, 4, (int32_t)crc32_z(0, compressed->data, compressed->size));

	struct thrift data = thrift_struct(&header, 5);
	thrift_i32(&data, 1, (int32_t)chunk->entries);
	thrift_i32(&data, 2, PARQUET_PLAIN);
	thrift_i32(&data, 3, PARQUET_RLE); /* of the definition levels */
	thrift_i32(&data, 4, PARQUET_RLE); /* of the repetition levels */
	thrift_end(&data);
	thrift_end(&header);
}

void chunk_close_page(struct chunk *chunk)
{
	struct page_compressor *compressor = chunk->compressor;
	bool is_list = chunk->column->type == COLUMN_TEXTS;
	size_t start = chunk->pages.size;

	if (!chunk->entries)
		return;
	compressor->plain.size = 0;
	move_levels(&chunk->repetition, is_list, &compressor->plain);
	move_levels(&chunk->definition, is_list || !chunk->column->is_required, &compressor->plain);
	buf_add(&compressor->plain, chunk->values.data, chunk->values.size);
	compress_page(compressor);

	add_page_header(chunk);
	chunk->summary.plain_bytes += chunk->pages.size - start + compressor->plain.size;
	chunk->summary.values += chunk->entries;
	buf_add(&chunk->pages, compressor->compressed.data, compressor->compressed.size);
	chunk->values.size = chunk->entries = chunk->booleans = 0;
}

void chunk_clear(struct chunk *chunk)
{
	buf_clear(&chunk->pages);
	buf_clear(&chunk->repetition.closed);
	buf_clear(&chunk->definition.closed);
	buf_clear(&chunk->values);
	*chunk = (struct chunk){ chunk->column, chunk->compressor };
}
