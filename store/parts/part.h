/* What compaction makes of slices: the data of one kind, release and period, as bytes. */
#pragma once

#include "base/buf.h"
#include "store/store.h"

/* These values are stored. */
enum part_kind {
	PART_STEP_TILE = 1,
	PART_GRAIN_TILE = 2,
	PART_HOST_TILE = 3,
	PART_STEP_TREE = 4,
	PART_GRAIN_TREE = 5,
	PART_LONG_TREE = 6, /* of a grain tile's period; made when the grain's trees expire */
};

struct chunk {
	uint64_t first_function; /* 0 in a tree */
	struct buf bytes;
};

/* A tile has a head and a chunk for each run of functions; a tree has one chunk and no head. */
struct part {
	enum part_kind kind;
	int64_t period; /* its start */
	struct buf head;
	LIST(struct chunk) chunks;
};

struct part_list {
	struct part *items;
	size_t count, capacity;
};

void part_list_clear(struct part_list *list);
/* Both are of the head and the chunks. */
size_t part_size(const struct part *part);
uint64_t part_checksum(const struct part *part);

static inline bool part_is_tree(enum part_kind kind)
{
	return kind == PART_STEP_TREE || kind == PART_GRAIN_TREE || kind == PART_LONG_TREE;
}

/* The time that one cell of a tile covers. */
int64_t part_step_s(enum part_kind kind, struct store_layout layout);
/* The length of a period. Periods start at its multiples. */
int64_t part_period_s(enum part_kind kind, struct store_layout layout);
