/*
 * From 64-bit ids to positions in an array that the caller keeps. One flat allocation, for the
 * places where uthash's 56 bytes and one allocation per entry are too much. All zeros is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IDMAP_NONE UINT32_MAX

struct idmap_slot {
	uint64_t id;
	uint32_t position_plus_one; /* zero marks a free slot */
} __attribute__((packed));

struct idmap {
	struct idmap_slot *slots;
	size_t count, capacity;
};

void idmap_clear(struct idmap *map);
/* Makes room for `count` ids in all, which spares the work of growing step by step. */
void idmap_reserve(struct idmap *map, size_t count);

/* Ids may be small numbers or pairs of them, so they are mixed before use. */
static inline size_t idmap_home(const struct idmap *map, uint64_t id)
{
	return (size_t)(((id ^ id >> 32) * 0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

static inline struct idmap_slot *idmap_slot(const struct idmap *map, uint64_t id)
{
	size_t at = idmap_home(map, id);

	while (map->slots[at].position_plus_one && map->slots[at].id != id)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* A hint that id will be looked up soon. */
static inline void idmap_prefetch(const struct idmap *map, uint64_t id)
{
	if (map->count)
		__builtin_prefetch(&map->slots[idmap_home(map, id)]);
}

/* IDMAP_NONE if id is absent. */
static inline uint32_t idmap_get(const struct idmap *map, uint64_t id)
{
	return map->count ? idmap_slot(map, id)->position_plus_one - 1 : IDMAP_NONE;
}

/* Returns the position id already has, or gives it `position` and returns that. */
static inline uint32_t idmap_add(struct idmap *map, uint64_t id, uint32_t position)
{
	if (2 * map->count >= map->capacity)
		idmap_reserve(map, map->count + 1);

	struct idmap_slot *slot = idmap_slot(map, id);
	if (!slot->position_plus_one) {
		*slot = (struct idmap_slot){ id, position + 1 };
		map->count++;
	}
	return slot->position_plus_one - 1;
}
