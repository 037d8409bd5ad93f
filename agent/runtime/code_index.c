#include "agent/runtime/code_index.h"

#include <string.h>

#define MAX_RECENT 4096

void code_index_clear(struct code_index *index)
{
	free(index->settled.items);
	free(index->recent.items);
	*index = (struct code_index){};
}

/* How many start at or before the address. */
static size_t count_until(const struct code_ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->items[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool holds(const struct code_range *range, uint64_t address)
{
	return address - range->start < range->size;
}

/* Returns the position of the first that the range overlaps, and of the one after the last. */
static size_t find_overlapped(const struct code_ranges *ranges, struct code_range range,
			      size_t *end)
{
	size_t first = count_until(ranges, range.start);

	*end = count_until(ranges, range.start + range.size - 1);
	return first - (first && holds(&ranges->items[first - 1], range.start));
}

/* Merges the recent into the settled, less those that are gone. */
static void settle(struct code_index *index)
{
	struct code_ranges *settled = &index->settled, *recent = &index->recent;
	size_t kept = 0;

	LIST_EACH(range, settled)
		if (range->size)
			settled->items[kept++] = *range;
	settled->count = settled->capacity = kept + recent->count;
	settled->items = xreallocarray(settled->items, settled->count, sizeof(*settled->items));
	for (size_t to = settled->count; recent->count;) {
		bool is_later = kept && settled->items[kept - 1].start >
						recent->items[recent->count - 1].start;

		settled->items[--to] = is_later ? settled->items[--kept] :
						  recent->items[--recent->count];
	}
	index->visits = 0;
}

static void widen(struct code_span *span, const struct code_ranges *ranges, size_t first,
		  size_t end)
{
	if (first == end)
		return;

	const struct code_range *last = &ranges->items[end - 1];
	span->start = MIN(span->start, ranges->items[first].start);
	span->end = MAX(span->end, last->start + last->size);
}

struct code_span code_index_add(struct code_index *index, struct code_range range)
{
	struct code_span changed = { range.start, range.start + range.size };
	struct code_ranges *recent = &index->recent;
	size_t end, first = find_overlapped(&index->settled, range, &end);

	widen(&changed, &index->settled, first, end);
	index->visits += end - first;
	while (first < end)
		index->settled.items[first++].size = 0;

	first = find_overlapped(recent, range, &end);
	widen(&changed, recent, first, end);
	LIST_RESERVE(recent, 1);
	memmove(recent->items + first + 1, recent->items + end,
		(recent->count - end) * sizeof(range));
	recent->count += 1 - (end - first);
	recent->items[first] = range;
	if (recent->count >= MAX_RECENT || index->visits > index->settled.count + MAX_RECENT)
		settle(index);
	return changed;
}

static struct code_range *find_in(const struct code_ranges *ranges, uint64_t address)
{
	size_t count = count_until(ranges, address);

	return count && holds(&ranges->items[count - 1], address) ? &ranges->items[count - 1] :
								    NULL;
}

const struct code_range *code_index_find(struct code_index *index, uint64_t address)
{
	struct code_range *range = find_in(&index->recent, address) ?:
					   find_in(&index->settled, address);

	if (range)
		range->was_found = true;
	return range;
}

void code_index_forget_older(struct code_index *index)
{
	uint64_t least = CODE_MAX_OFFSET, most = 0;
	size_t found = 0;

	settle(index);
	LIST_EACH(range, &index->settled)
		found += range->was_found;

	bool spares_found = found <= index->settled.count / 2;
	LIST_EACH(range, &index->settled) {
		range->was_found &= spares_found;
		least = range->was_found ? least : MIN(least, (uint64_t)range->offset);
		most = range->was_found ? most : MAX(most, (uint64_t)range->offset);
	}
	LIST_EACH(range, &index->settled)
		if (!range->was_found && range->offset <= (least + most) / 2)
			range->size = 0;
	settle(index);
}
