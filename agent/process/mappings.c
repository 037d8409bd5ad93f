#include "agent/process/mappings.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "agent/limits.h"

void mappings_clear(struct mappings *mappings)
{
	LIST_EACH(mapping, &mappings->sorted)
		image_release(mapping->image);
	free(mappings->sorted.items);
	*mappings = (struct mappings){};
}

void mappings_copy(struct mappings *to, const struct mappings *from)
{
	mappings_clear(to);
	LIST_EACH(mapping, &from->sorted) {
		*LIST_ADD(&to->sorted) = *mapping;
		image_hold(mapping->image);
	}
}

/* The position of the first mapping that ends above address. */
static size_t position_of(const struct mappings *mappings, uint64_t address)
{
	size_t low = 0, high = mappings->sorted.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (mappings->sorted.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert(struct mappings *mappings, size_t at, struct mapping mapping)
{
	LIST_ADD(&mappings->sorted);

	struct mapping *items = mappings->sorted.items;
	memmove(items + at + 1, items + at, (mappings->sorted.count - 1 - at) * sizeof(*items));
	items[at] = mapping;
}

/* Splits the mapping around address, if any. Returns the position of the first from there on. */
static size_t split_at(struct mappings *mappings, uint64_t address)
{
	size_t at = position_of(mappings, address);

	if (at == mappings->sorted.count || mappings->sorted.items[at].start >= address)
		return at;

	struct mapping upper = mappings->sorted.items[at];
	mappings->sorted.items[at].end = address;
	upper.offset += address - upper.start;
	upper.start = address;
	image_hold(upper.image);
	insert(mappings, at + 1, upper);
	return at + 1;
}

/* A JIT maps and unmaps pieces without end. The gaps between them are given up to save room. */
static void join_generated(struct mappings *mappings)
{
	struct mapping *items = mappings->sorted.items;
	size_t kept = 0;

	LIST_EACH(mapping, &mappings->sorted)
		if (kept && !mapping->image && !items[kept - 1].image)
			items[kept - 1].end = mapping->end;
		else
			items[kept++] = *mapping;
	mappings->sorted.count = kept;
}

bool mappings_add(struct mappings *mappings, struct mapping mapping)
{
	if (mappings->sorted.count >= AGENT_MAX_MAPPINGS)
		join_generated(mappings);
	if (mappings->sorted.count >= AGENT_MAX_MAPPINGS || mapping.start >= mapping.end) {
		image_release(mapping.image);
		return false;
	}

	size_t first = split_at(mappings, mapping.start), after = split_at(mappings, mapping.end);
	if (first < after) {
		struct mapping *items = mappings->sorted.items;

		for (size_t i = first; i < after; i++)
			image_release(items[i].image);
		memmove(items + first, items + after,
			(mappings->sorted.count - after) * sizeof(*items));
		mappings->sorted.count -= after - first;
	}
	insert(mappings, first, mapping);
	return true;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
	size_t at = position_of(mappings, address);

	if (at == mappings->sorted.count || mappings->sorted.items[at].start > address)
		return NULL;
	return &mappings->sorted.items[at];
}

struct image *mappings_find_file(const struct mappings *mappings, uint64_t device, uint64_t inode)
{
	LIST_EACH(mapping, &mappings->sorted)
		if (inode && mapping->inode == inode && mapping->device == device)
			return mapping->image;
	return NULL;
}

bool mapping_parse(char *line, struct mapping *out, char **path)
{
	unsigned major, minor;
	char permissions[5];
	int used = 0;

	*out = (struct mapping){};
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &out->start, &out->end, permissions, &out->offset, &major, &minor, &out->inode,
		   &used) != 7 ||
	    !strchr(permissions, 'x'))
		return false;
	out->device = makedev(major, minor);
	*path = line + used;
	*strchrnul(*path, '\n') = 0;
	return true;
}
