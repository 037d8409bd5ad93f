/*
 * Stored form: "SSAT", a 32-bit version, and one zstd frame of LEB128 numbers:
 *
 *   level, has_binary
 *   the size of the strings, and the strings, each with its NUL
 *   the number of segments;  for each: offset, size, address
 *   the number of functions; for each: name, variant, file, line
 *   the number of scopes;    for each: function, 2 * (distance back to the parent or 0) + is_part
 *   the number of ranges;    all their starts, then all their scopes
 *
 * Names, the functions of scopes and both columns of the ranges are zigzag differences from the
 * previous row. They were numbered in order of address, so most differences take one byte.
 */
#include "profile/symbols/address_table.h"

#include "base/compress.h"
#include "base/cursor.h"
#include "profile/function.h"

#define MAGIC "SSAT"
#define VERSION 1
#define COMPRESSION_LEVEL 6
#define SEARCHES_IN_STEP 16
/* Twenty times the table of a browser, and few enough rows for 31 bits. */
#define MAX_EXPANDED_BYTES (1u << 30)

struct address_table *address_table_new(void)
{
	struct address_table *table = xcalloc(1, sizeof(*table));

	atomic_init(&table->references, 1);
	buf_add_u8(&table->strings, 0);
	return table;
}

struct address_table *address_table_retain(struct address_table *table)
{
	atomic_fetch_add(&table->references, 1);
	return table;
}

void address_table_release(struct address_table *table)
{
	if (!table || atomic_fetch_sub(&table->references, 1) > 1)
		return;
	free(table->segments.items);
	free(table->functions.items);
	free(table->scopes.items);
	free(table->ranges.items);
	buf_clear(&table->strings);
	free(table->function_ids);
	free(table);
}

/* A binary search for each, in step, with no branch that depends on an address. */
static void search(const struct address_table *table, const uint64_t *addresses, size_t count,
		   uint32_t *scopes)
{
	const struct table_range *ranges = table->ranges.items;
	size_t at[SEARCHES_IN_STEP] = {};

	for (size_t left = table->ranges.count; left > 1; left -= left / 2)
		for (size_t i = 0; i < count; i++)
			at[i] += left / 2 &
				 -(size_t)(ranges[at[i] + left / 2].start <= addresses[i]);
	for (size_t i = 0; i < count; i++)
		scopes[i] = table->ranges.count && ranges[at[i]].start <= addresses[i] ?
				    ranges[at[i]].scope :
				    0;
}

uint32_t address_table_find_linked(const struct address_table *table, uint64_t address)
{
	uint32_t scope;

	search(table, &address, 1, &scope);
	return scope;
}

/* Outside the segments, an address that lies in the last range, which is a gap. */
static uint64_t linked_address(const struct address_table *table, uint64_t offset)
{
	LIST_EACH(segment, &table->segments)
		if (offset - segment->offset < segment->size)
			return offset - segment->offset + segment->address;
	return UINT64_MAX;
}

uint32_t address_table_find(const struct address_table *table, uint64_t offset)
{
	return address_table_find_linked(table, linked_address(table, offset));
}

void address_table_find_many(const struct address_table *table, const uint64_t *offsets,
			     size_t count, uint32_t *scopes)
{
	for (size_t first = 0; first < count; first += SEARCHES_IN_STEP) {
		size_t some = MIN(count - first, SEARCHES_IN_STEP);
		uint64_t addresses[SEARCHES_IN_STEP];

		for (size_t i = 0; i < some; i++)
			addresses[i] = linked_address(table, offsets[first + i]);
		search(table, addresses, some, scopes + first);
	}
}

uint32_t address_table_find_outermost(const struct address_table *table, uint64_t offset)
{
	uint32_t scope = address_table_find(table, offset);

	while (scope && address_table_scope(table, scope)->parent)
		scope = address_table_scope(table, scope)->parent;
	return scope;
}

uint64_t address_table_function_id(struct address_table *table, uint32_t function)
{
	_Atomic uint64_t *ids = table->function_ids;

	if (!ids) {
		_Atomic uint64_t *fresh = xcalloc(table->functions.count, sizeof(*fresh));

		if (atomic_compare_exchange_strong(&table->function_ids, &ids, fresh))
			ids = fresh;
		else
			free(fresh);
	}

	const struct table_function *texts = &table->functions.items[function];
	if (!ids[function])
		ids[function] = function_id(address_table_text(table, texts->name),
					    address_table_text(table, texts->variant));
	return ids[function];
}

size_t address_table_memory(const struct address_table *table)
{
	return sizeof(*table) + table->strings.capacity +
	       table->segments.capacity * sizeof(struct table_segment) +
	       table->functions.capacity * (sizeof(struct table_function) + sizeof(uint64_t)) +
	       table->scopes.capacity * sizeof(struct table_scope) +
	       table->ranges.capacity * sizeof(struct table_range);
}

static void add_difference(struct buf *out, uint64_t value, uint64_t *previous)
{
	uint64_t difference = value - *previous;

	buf_add_uleb(out, difference << 1 ^ -(difference >> 63));
	*previous = value;
}

static uint64_t read_difference(struct cursor *in, uint64_t *previous)
{
	uint64_t zigzag = cursor_uleb(in);

	return *previous += zigzag >> 1 ^ -(zigzag & 1);
}

static void encode_rows(const struct address_table *table, struct buf *out)
{
	uint64_t name = 0, function = 0, start = 0, scope = 0, number = 0;

	buf_add_uleb(out, table->segments.count);
	LIST_EACH(row, &table->segments) {
		buf_add_uleb(out, row->offset);
		buf_add_uleb(out, row->size);
		buf_add_uleb(out, row->address);
	}
	buf_add_uleb(out, table->functions.count);
	LIST_EACH(row, &table->functions) {
		add_difference(out, row->name, &name);
		buf_add_uleb(out, row->variant);
		buf_add_uleb(out, row->file);
		buf_add_uleb(out, row->line);
	}
	buf_add_uleb(out, table->scopes.count);
	LIST_EACH(row, &table->scopes) {
		number++;
		add_difference(out, row->function, &function);
		buf_add_uleb(out, 2 * (row->parent ? number - row->parent : 0) + row->is_part);
	}
	buf_add_uleb(out, table->ranges.count);
	LIST_EACH(row, &table->ranges)
		add_difference(out, row->start, &start);
	LIST_EACH(row, &table->ranges)
		add_difference(out, row->scope, &scope);
}

void address_table_encode(const struct address_table *table, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf plain = {};

	buf_add_uleb(&plain, table->level);
	buf_add_uleb(&plain, table->has_binary);
	buf_add_uleb(&plain, table->strings.size);
	buf_add(&plain, table->strings.data, table->strings.size);
	encode_rows(table, &plain);
	buf_add_text(out, MAGIC);
	buf_add_u32(out, VERSION);
	compress_zstd(plain.data, plain.size, COMPRESSION_LEVEL, out);
}

static uint64_t require_below(struct cursor *in, uint64_t value, uint64_t bound)
{
	if (value < bound)
		return value;
	cursor_fail(in);
	return 0;
}

/* Reads the number of rows and makes room for them. Every row takes at least two bytes. */
#define READ_COUNT(in, list)                                                        \
	do {                                                                        \
		uint64_t count_ = cursor_uleb(in);                                  \
		(list)->count = require_below(in, count_, cursor_left(in) / 2 + 1); \
		(list)->capacity = (list)->count;                                   \
		(list)->items = xcalloc((list)->count, sizeof(*(list)->items));     \
	} while (0)

static void decode_strings(struct cursor *in, struct address_table *table)
{
	uint64_t size = cursor_uleb(in);
	const uint8_t *strings = cursor_bytes(in, size);

	if (!strings || !size || strings[0] || strings[size - 1])
		cursor_fail(in);
	else
		buf_add(&table->strings, strings + 1, size - 1);
}

static void decode_segments(struct cursor *in, struct address_table *table)
{
	READ_COUNT(in, &table->segments);
	require_below(in, table->segments.count, TABLE_MAX_SEGMENTS + 1);
	LIST_EACH(row, &table->segments) {
		row->offset = cursor_uleb(in);
		row->size = cursor_uleb(in);
		row->address = cursor_uleb(in);
	}
}

static void decode_functions(struct cursor *in, struct address_table *table)
{
	uint64_t name = 0, size = table->strings.size;

	READ_COUNT(in, &table->functions);
	LIST_EACH(row, &table->functions) {
		row->name = require_below(in, read_difference(in, &name), size);
		row->variant = require_below(in, cursor_uleb(in), size);
		row->file = require_below(in, cursor_uleb(in), size);
		row->line = (uint32_t)cursor_uleb(in);
		if (!*address_table_text(table, row->name))
			cursor_fail(in);
	}
}

static void decode_scopes(struct cursor *in, struct address_table *table)
{
	uint64_t function = 0, number = 0;

	READ_COUNT(in, &table->scopes);
	AUTO_FREE uint8_t *depths = xcalloc(table->scopes.count + 1, 1);
	LIST_EACH(row, &table->scopes) {
		row->function = require_below(in, read_difference(in, &function),
					      table->functions.count);
		uint64_t link = cursor_uleb(in), distance = require_below(in, link / 2, ++number);

		row->parent = distance ? number - distance : 0;
		row->is_part = link & 1;
		depths[number] = require_below(in, depths[row->parent], TABLE_MAX_DEPTH) + 1;
	}
}

static void decode_ranges(struct cursor *in, struct address_table *table)
{
	uint64_t start = 0, scope = 0;

	READ_COUNT(in, &table->ranges);
	LIST_EACH(row, &table->ranges) {
		row->start = read_difference(in, &start);
		if (row > table->ranges.items && row->start <= row[-1].start)
			cursor_fail(in);
	}
	LIST_EACH(row, &table->ranges)
		row->scope = require_below(in, read_difference(in, &scope),
					   table->scopes.count + 1);
	if (scope)
		cursor_fail(in);
}

int address_table_decode(const void *data, size_t size, struct address_table **out,
			 struct error *error)
{
	AUTO(address_table) struct address_table *table = address_table_new();
	AUTO_CLEAR(buf) struct buf plain = {};
	struct cursor in = cursor_new(data, size);
	const uint8_t *magic = cursor_bytes(&in, strlen(MAGIC));
	uint32_t version = cursor_u32(&in);

	if (!magic || in.failed || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return error_set(error, -EBADMSG, "not an address table");
	if (version > VERSION)
		return error_set(error, -EPROTONOSUPPORT,
				 "an address table of version %u needs a later stackshift",
				 version);
	if (compress_expand(in.at, cursor_left(&in), MAX_EXPANDED_BYTES, &plain))
		return error_set(error, -EBADMSG, "the address table is damaged or too large");

	in = cursor_new(plain.data, plain.size);
	table->level = require_below(&in, cursor_uleb(&in), TABLE_SOURCE + 1);
	table->has_binary = cursor_uleb(&in);
	decode_strings(&in, table);
	decode_segments(&in, table);
	decode_functions(&in, table);
	decode_scopes(&in, table);
	decode_ranges(&in, table);
	if (in.failed)
		return error_set(error, -EBADMSG, "the address table is damaged");
	*out = MOVE(table);
	return 0;
}
