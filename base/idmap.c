#include "base/idmap.h"

#include "base/mem.h"

void idmap_clear(struct idmap *map)
{
	free(map->slots);
	*map = (struct idmap){};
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
			*idmap_slot(map, old.slots[i].id) = old.slots[i];
	free(old.slots);
}
