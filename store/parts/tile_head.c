/*
 * An encoded head is the version of the whole tile, a flag for host names, and one section
 * (base/section.h) with a record for each cell, in the order that tile_head_encode writes.
 */
#include "store/parts/tile_head.h"

#include "base/integer.h"
#include "base/section.h"
#include "base/timestamp.h"

#define FORMAT_VERSION 1

void tile_head_clear(struct tile_head *head)
{
	free(head->cells.items);
	free(head->units_ns.items);
	buf_clear(&head->storage);
	*head = (struct tile_head){};
}

void tile_head_add(struct tile_head *head, const struct cell *cell, uint64_t unit_ns)
{
	*LIST_ADD(&head->cells) = *cell;
	*LIST_ADD(&head->units_ns) = unit_ns;
}

struct cell_key {
	int64_t step;
	const char *host;
	uint32_t position;
};

static int compare_keys(const void *left, const void *right)
{
	const struct cell_key *a = left, *b = right;

	return a->step != b->step ? COMPARE(a->step, b->step) : strcmp(a->host, b->host);
}

static void add_to_last(struct tile_head *head, const struct cell *more, uint64_t unit_ns)
{
	size_t last = head->cells.count - 1;

	cell_merge(&head->cells.items[last], more);
	head->units_ns.items[last] = integer_gcd(head->units_ns.items[last], unit_ns);
}

uint32_t *tile_head_combine(const struct tile_head *parts, int64_t step_s, bool by_host,
			    struct tile_head *out)
{
	uint32_t *targets = xcalloc(parts->cells.count, sizeof(*targets));
	AUTO_FREE struct cell_key *keys = xcalloc(parts->cells.count, sizeof(*keys));
	size_t count = 0;

	for (uint32_t i = 0; i < parts->cells.count; i++) {
		const struct cell *cell = &parts->cells.items[i];

		targets[i] = TILE_NO_CELL;
		if (!by_host || cell->host)
			keys[count++] = (struct cell_key){ timestamp_floor(cell->start, step_s),
							   by_host ? cell->host : "", i };
	}
	mem_sort(keys, count, sizeof(*keys), compare_keys);
	for (size_t i = 0; i < count; i++) {
		uint32_t at = keys[i].position;

		if (i && !compare_keys(&keys[i - 1], &keys[i]))
			add_to_last(out, &parts->cells.items[at], parts->units_ns.items[at]);
		else
			tile_head_add(out, &parts->cells.items[at], parts->units_ns.items[at]);
		targets[at] = (uint32_t)out->cells.count - 1;
	}
	return targets;
}

void tile_head_encode(const struct tile_head *head, bool by_host, struct buf *out)
{
	AUTO_CLEAR(buf) struct buf records = {};
	int64_t previous = 0;

	for (size_t i = 0; i < head->cells.count; i++) {
		const struct cell *cell = &head->cells.items[i];
		uint64_t unit_ns = MAX(head->units_ns.items[i], 1);

		if (by_host)
			buf_add(&records, cell->host, strlen(cell->host) + 1);
		buf_add_uleb(&records, head->units_ns.items[i]);
		buf_add_uleb(&records, integer_zigzag((uint64_t)(cell->start - previous)));
		buf_add_uleb(&records, (uint64_t)(cell->end - cell->start));
		buf_add_uleb(&records, (uint64_t)cell->longest_s);
		buf_add_uleb(&records, cell->host_seconds);
		buf_add_uleb(&records, cell->samples);
		buf_add_uleb(&records, cell->cpu_ns / unit_ns);
		buf_add_uleb(&records, cell->truncated_ns / unit_ns);
		buf_add_uleb(&records, cell->unnamed_ns / unit_ns);
		previous = cell->start;
	}
	buf_add_u8(out, FORMAT_VERSION);
	buf_add_u8(out, by_host);
	/* GCPU takes the heads of every service, but not those by host. */
	(by_host ? section_write : section_write_plain)(out, &records);
}

int tile_head_decode(struct tile_head *head, const void *data, size_t size)
{
	struct cursor in = cursor_new(data, size);
	uint8_t version = cursor_u8(&in);
	bool by_host = cursor_u8(&in);
	uint64_t start = 0;

	head->cells.count = head->units_ns.count = 0;
	if (version != FORMAT_VERSION)
		return -EBADMSG;
	struct cursor records = section_read(&in, &head->storage);
	while (cursor_left(&records)) {
		struct cell *cell = LIST_ADD(&head->cells);

		cell->host = by_host ? cursor_string(&records) : NULL;

		uint64_t unit_ns = *LIST_ADD(&head->units_ns) = cursor_uleb(&records);
		start += integer_unzigzag(cursor_uleb(&records));
		cell->start = (int64_t)start;
		cell->end = (int64_t)(start + cursor_uleb(&records));
		cell->longest_s = (int64_t)cursor_uleb(&records);
		cell->host_seconds = cursor_uleb(&records);
		cell->samples = cursor_uleb(&records);
		cell->cpu_ns = cursor_uleb(&records) * unit_ns;
		cell->truncated_ns = cursor_uleb(&records) * unit_ns;
		cell->unnamed_ns = cursor_uleb(&records) * unit_ns;
	}
	return records.failed ? -EBADMSG : 0;
}
