#include "base/idmap.h"

#include "base/mem.h"

struct idmap_slot {
	uint64_t id;
	uint32_t position_plus_one; /* zero marks a free slot */
} __attribute__((packed));

void idmap_clear(struct idmap *map)
{
	free(map->slots);
	*map = (struct idmap){};
}

/* Ids may be small numbers or pairs of them, so they are mixed before use. */
static struct idmap_slot *find_slot(const struct idmap *map, uint64_t id)
{
	size_t mask = map->capacity - 1;
	size_t at = (size_t)(((id ^ id >> 32) * 0x9e3779b97f4a7c15) >> 32) & mask;

	while (map->slots[at].position_plus_one && map->slots[at].id != id)
		at = (at + 1) & mask;
	return &map->slots[at];
}

void idmap_reserve(struct idmap *map, size_t count)
{
	struct idmap old = *map;

	if (2 * count <= old.capacity)
		return;
	for (map->capacity = 16; map->capacity < 2 * count;)
		map->capacity *= 2;
	map->slots = xcalloc(map->capacity, sizeof(*map->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].position_plus_one)
			*find_slot(map, old.slots[i].id) = old.slots[i];
	free(old.slots);
}

uint32_t idmap_get(const struct idmap *map, uint64_t id)
{
	return map->count ? find_slot(map, id)->position_plus_one - 1 : IDMAP_NONE;
}

uint32_t idmap_add(struct idmap *map, uint64_t id, uint32_t position)
{
	if (2 * map->count >= map->capacity)
		idmap_reserve(map, map->count + 1);

	struct idmap_slot *slot = find_slot(map, id);
	if (!slot->position_plus_one) {
		*slot = (struct idmap_slot){ id, position + 1 };
		map->count++;
	}
	return slot->position_plus_one - 1;
}
