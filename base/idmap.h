/*
 * From 64-bit ids to positions in an array that the caller keeps. One flat allocation, for the
 * places where uthash's 56 bytes and one allocation per entry are too much. All zeros is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define IDMAP_NONE UINT32_MAX

struct idmap {
	struct idmap_slot *slots;
	size_t count, capacity;
};

void idmap_clear(struct idmap *map);
/* Makes room for `count` ids in all, which spares the work of growing step by step. */
void idmap_reserve(struct idmap *map, size_t count);
/* IDMAP_NONE if id is absent. */
uint32_t idmap_get(const struct idmap *map, uint64_t id);
/* Returns the position id already has, or gives it `position` and returns that. */
uint32_t idmap_add(struct idmap *map, uint64_t id, uint32_t position);
